"""What the parts of one export share: names, classes, and a record of what its formulas have used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Tree
from rulekit.formats.pddl.names import Slot, Spelling, function_slots, legal, slots_of
from rulekit.formats.pddl.writing.fluents import Usage
from rulekit.formats.pddl.writing.ranges import Ranges
from rulekit.formats.pddl.writing.spares import Pool
from rulekit.logic.checking import typer_of
from rulekit.logic.dependencies import recursive_definitions, writes
from rulekit.logic.formulas import Variable
from rulekit.logic.rules import Theory
from rulekit.logic.substitution import expand, fresh
from rulekit.logic.types import BOOL, SYMBOL, Int, Objects, Type, Value
from rulekit.runtime.state import Id


@dataclass(frozen=True)
class Encoding:
    name: str
    derived: bool = False
    """Whether definitions and quantified tests are derived predicates, rather than written out."""
    recursive: bool = False
    numeric: bool = False
    """Whether integers are numeric fluents, rather than objects with tables of arithmetic."""
    probabilistic: bool = False
    needs_effect: bool = False
    """Whether every action gets an effect, if an idle one. plado fails on an action that has none."""

    @property
    def whole(self) -> bool:
        """Whether even costs are whole numbers."""
        return not (self.numeric or self.probabilistic)


ENCODINGS = {
    encoding.name: encoding
    for encoding in (
        Encoding("pddl", derived=True, recursive=True),
        Encoding("pddl-inline", needs_effect=True),
        Encoding("pddl-numeric", numeric=True),
        Encoding("ppddl", recursive=True, probabilistic=True, needs_effect=True),
    )
}


class Context:
    def __init__(self, model: Theory, encoding: Encoding, usage: Usage) -> None:
        self.model, self.schema, self.encoding = model, model.schema, encoding
        self.usage = usage
        self.spelling = Spelling(model, encoding.numeric, usage.prices)
        slots = self.spelling.slots
        self.fluents = {slot for slot in slots if slot.is_number and (encoding.numeric or slot.key in usage.prices)}
        self.flagged = {
            slot
            for slot in slots
            if (slot.optional or isinstance(slot.type, Objects))
            and not (slot in self.fluents and slot.key in usage.unguarded)
        }
        """The slots with a predicate that says where they have no value. It also tells references from relations."""
        self.line_cells = 0
        """How many cells a `first` looks at, if there is a task."""
        self.population: dict[str, int] = {}
        """How many objects the task has of each class that no rule creates."""
        self.pools: list[Pool] = []
        self.debts: list[tuple[str, list[tuple[str, str]], Tree]] = []
        """Each predicate for a cost that is owed, with its parameters and the effect that pays it."""
        self.charged: set[str | None] = set()
        """The labels of the actions that have a cost of their own."""
        self.recursive = recursive_definitions(model)
        typer = typer_of(model)
        self.conditions = {
            d.name for d in model.definitions if typer.infer(d.body, typer.with_variables(d.parameters, {}))[1] == BOOL
        }
        """The definitions that are conditions. The others are terms, and are always written out."""
        self.bodies = {
            name: expand(model.definition_named[name].body, model, self.conditions) for name in self.conditions
        }
        self.transient = {feature.name for feature in writes(model, model) if feature.kind == "objects"}
        """The classes whose objects may be deleted or created."""
        self.objects: dict[Id, tuple[str, str]] = {
            named.name: (self.spelling.objects[named.name], named.cls) for named in self.schema.objects
        }
        """The PDDL name and the class of each object that has a name."""
        self.values: dict[str, str] = {}
        """The objects that stand for values, with their types."""
        self.ranges = Ranges()
        self.derives = encoding.derived
        """Whether a formula may add derived predicates. A goal may not: it must suit any export of the model."""
        self.derived: dict[object, str] = {}
        """The name of each derived predicate, by what it stands for."""
        self.declarations: list[Tree] = []
        self.sections: list[Tree] = []
        """The `:derived` and `:action` sections so far, with their comments."""
        owned = [(cls, slot) for cls in self.schema.class_named for slot in slots_of(self.schema, cls)]
        owned += [("", slot) for slot in function_slots(self.schema)]
        self._slots = {(cls, slot.name, slot.index or 0): slot for cls, slot in owned}
        self._variables: dict[str, str] = {}

    def slot(self, cls: str, name: str, index: int) -> Slot:
        return self._slots[cls, name, index]

    def words(self, variable: Variable) -> list[tuple[str, str]]:
        """The PDDL variables for a variable, with their types. A vector has one for each component."""
        word, kind = self.variable(variable.name), variable.type
        words = [f"{word}-{n}" for n in range(kind.size)] if isinstance(kind, Int) and kind.size > 1 else [word]
        return [(word, self.type(kind)) for word in words]

    def variable(self, name: str) -> str:
        """The PDDL name of a variable. Those for values have a `-`, or are `?old`, `?new`, `?cost` and `?v`."""
        if name not in self._variables:
            word = legal(name).replace("-", "_")
            if word in ("old", "new", "v", "cost") and (self.spelling.value_types or self.flagged):
                word += "_"
            self._variables[name] = fresh(f"?{word}", self._variables.values())
        return self._variables[name]

    def value(self, value: Value) -> str:
        """The object that stands for an integer, a truth value or a symbol."""
        if isinstance(value, bool):
            word, kind = reserved.TRUTH[value], reserved.BOOL
        elif isinstance(value, int):
            word, kind = reserved.number(value), reserved.INT
        else:
            symbols = self.spelling.symbols
            if (name := str(value)) not in symbols:
                symbols[name] = self.spelling.claim(name, name)
            word, kind = symbols[name], reserved.SYMBOL
        self.values[word] = kind
        return word

    def type(self, kind: Type) -> str:
        """The narrowest one type that takes in `kind`."""
        if not isinstance(kind, Objects):
            return reserved.BOOL if kind == BOOL else reserved.SYMBOL if kind == SYMBOL else reserved.INT
        lineages = [self.schema.lineage(cls) for cls in kind.classes]
        common = (cls for cls in lineages[0] if all(cls in lineage for lineage in lineages))
        return next((self.spelling.types[cls] for cls in common), "object")

    def below(self, kind: Objects) -> set[str]:
        return set(self.schema.with_subclasses(kind.classes))

    def splits(self, variables: Sequence[Variable]) -> Iterator[tuple[Variable, ...]]:
        """Each way to give every variable a single class, as planners need."""
        options = [
            [replace(v, type=Objects((cls,))) for cls in self.schema.topmost(v.classes)] if v.classes else [v]
            for v in variables
        ]
        if prod(map(len, options)) > limits.NORMAL_FORM_CLAUSES:
            raise RulekitError(f"these variables have over {limits.NORMAL_FORM_CLAUSES:,} combinations of classes")
        return product(*options)

    def refusal(self, what: str, way_out: str = "", span: Span | None = None) -> RulekitError:
        """Without another way out, only rule files carry it."""
        return RulekitError(f"{self.encoding.name} cannot carry {what}: {way_out or 'only rules can'}", span)
