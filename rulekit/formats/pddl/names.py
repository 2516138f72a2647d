"""How a model's names are spelled in PDDL, and the comments that keep the original spelling."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from rulekit.errors import Span
from rulekit.formats.parsing import Source, symbol
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import WIDTH, Comment
from rulekit.logic.formulas import Apply, Attr, Const, Expr, Extreme, First, Index, Operation
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Theory
from rulekit.logic.schema import Schema
from rulekit.logic.types import BOOL, INT, NUMBER, SYMBOL, Int, Objects, Type, Value
from rulekit.runtime.state import Id, State

_KEYWORDS = re.compile(
    "and|or|not|imply|exists|forall|when|either|oneof|probabilistic|define|domain|problem|object|number"
    "|assign|increase|decrease|scale-up|scale-down|minimize|maximize|total-cost|total-time"
)
_LEGAL = re.compile(r"(?!rk-)[a-z][a-z0-9_-]*")
_NAMES_LINE = re.compile(r"\s*;+ *names:", re.IGNORECASE)
_NAMES_ENTRY = re.compile(r'(?<![\w-])([\w-]+) *= *("(?:[^"\\]|\\.)*")')


@dataclass(frozen=True)
class Slot:
    """One component of an attribute or a function: what a predicate such as `player-position-0` stands for."""

    cls: str
    """The class that declares the attribute. It is empty for a function."""
    name: str
    index: int | None
    type: Type
    places: tuple[Objects, ...]
    optional: bool = False

    def of(self, owners: Sequence[Expr], span: Span | None = None) -> Attr | Apply | Index:
        whole = Attr(owners[0], self.name, span=span) if self.cls else Apply(self.name, tuple(owners), span=span)
        whole = replace(whole, type=self.type) if isinstance(self.type, Objects) else whole
        return whole if self.index is None else Index(whole, self.index, span=span)

    @property
    def key(self) -> tuple[bool, str]:
        """Whether it is of an attribute, and the name of that or of its function."""
        return bool(self.cls), self.name

    @property
    def is_number(self) -> bool:
        return self.type in (INT, NUMBER)

    @property
    def part(self) -> str:
        """As a part of a longer name: `position0`."""
        return legal_part(self.name) + ("" if self.index is None else str(self.index))

    def __str__(self) -> str:
        return self.name if self.index is None else f"{self.name}[{self.index}]"


def slots_of(schema: Schema, cls: str) -> list[Slot]:
    """The slots that an object of the class has, the inherited ones first."""
    return [
        slot
        for owner in reversed(schema.lineage(cls))
        for attribute in schema.class_named[owner].attributes
        for slot in _components(owner, attribute.name, attribute.type, (Objects((owner,)),), attribute.optional)
    ]


def function_slots(schema: Schema) -> list[Slot]:
    return [slot for f in schema.functions for slot in _components("", f.name, f.type, f.places, True)]


def _components(cls: str, name: str, type: Type, places: tuple[Objects, ...], optional: bool) -> list[Slot]:
    if isinstance(type, Int) and type.size > 1:
        return [Slot(cls, name, index, INT, places, optional) for index in range(type.size)]
    return [Slot(cls, name, None, type, places, optional)]


def is_legal(name: str) -> bool:
    return bool(_LEGAL.fullmatch(name)) and not _KEYWORDS.fullmatch(name)


def legal(name: str) -> str:
    """The nearest name that every PDDL tool takes: lower-case ASCII, a letter first, and no keyword."""
    plain = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    word = re.sub(r"[^a-z0-9_-]+", "_", plain).strip("_-")
    word = re.sub(r"^rk-", "rk_", word if word[:1].isalpha() else f"x{word}")
    return word if is_legal(word) else f"{word}_"


def legal_part(name: str) -> str:
    """The name as a part of a longer one, whose parts are joined by `-`."""
    return name if name.isascii() and name.isalnum() and name.islower() else legal(name).replace("-", "_")


class Spelling:
    """The PDDL name of everything in a model. No two are equal, save where an imported domain had it so."""

    def __init__(self, model: Theory, numeric: bool, prices: Container[tuple[bool, str]] = ()) -> None:
        """Numbers are fluents if `numeric`, and else only the `prices` are."""
        schema = model.schema
        self.originals: dict[str, str] = {}
        """The model's name for each PDDL name that differs from it."""
        own = [s for cls in schema.class_named for s in slots_of(schema, cls) if s.cls == cls]
        symbols = sorted({n.value for n in walk(model) if isinstance(n, Const) and isinstance(n.value, str)})
        tabled = [slot for slot in (*own, *function_slots(schema)) if slot.key not in prices]
        self.value_types = _value_types(model, tabled, numeric, bool(symbols))
        """The `rk-` types that the domain declares."""

        # Legal names are settled first, so that no other name can take their place.
        self._taken: set[str] = set()
        kinds = [
            [("type", name) for name in schema.class_named],
            [("predicate", name) for name in (*schema.relation_named, *model.definition_named)],
            [*(("object", name) for name in schema.object_named), *(("symbol", name) for name in symbols)],
            [("action", name) for name in schema.action_named],
        ]
        lookalikes = tuple(f"{legal(cls)}-" for cls in schema.class_named if self.value_types)
        spelled: dict[tuple[str, str], str] = {}
        for kind in kinds:
            used = set() if model.domain else set(self._taken)
            for what, name in sorted(kind, key=lambda key: key[1] != key[1].lower()):
                word = name.lower()
                misleads = what == "predicate" and word.startswith(lookalikes)
                if is_legal(word) and self._is_free(word, used) and not misleads:
                    spelled[what, name] = word
                    used.add(word)
            self._taken |= used
        spellings = Counter(word for word, _ in {(word, name) for (_, name), word in spelled.items()})
        self.originals |= {word: name for (_, name), word in spelled.items() if word != name and spellings[word] == 1}
        for what, name in (key for kind in kinds for key in kind if key not in spelled):
            spelled[what, name] = self.claim(legal_part(name) if what == "predicate" else name, name)

        self.types, self.predicates, self.objects, self.symbols, self.actions = (
            {name: spelled[what, name] for kind in kinds for what, name in kind if what == wanted}
            for wanted in ("type", "predicate", "object", "symbol", "action")
        )
        roots = [cls for cls in schema.classes if not cls.parents]
        if [cls.name for cls in roots] == [reserved.ROOT_CLASS] and not self.value_types:
            plain = all(numeric and slot.index is None for slot in own if slot.cls == reserved.ROOT_CLASS)
            self.types |= {reserved.ROOT_CLASS: "object"} if plain else {}
        self.slots = self._spell_slots([*own, *function_slots(schema)], numeric)

    def claim(self, wanted: str, original: str | None = None) -> str:
        """A free, legal name near the wanted one. The files will say that it stands for `original`."""
        base = legal(wanted)
        candidates = (base if n == 1 else f"{base}_{n}" for n in count(1))
        name = next(candidate for candidate in candidates if self._is_free(candidate, self._taken))
        self._taken.add(name)
        if original is not None and original != name:
            self.originals[name] = original
        return name

    def name_objects(self, schema: Schema, state: State) -> dict[Id, tuple[str, str]]:
        """The PDDL name and the class of each named object, and of each other one of a state."""
        named: dict[Id, tuple[str, str]] = {o.name: (self.objects[o.name], o.cls) for o in schema.objects}
        for thing in (thing for cls in schema.class_named for thing in state.group(cls) if thing.id not in named):
            word = self.claim(thing.id, thing.id) if isinstance(thing.id, str) else self.claim(f"{thing.cls}{thing.id}")
            named[thing.id] = word, thing.cls
        return named

    def unset(self, slot: Slot) -> str:
        """The predicate that says where the attribute or function of a slot has no value."""
        stem = self.slots[slot] if slot.index is None else self.slots[slot].rpartition("-")[0]
        return f"{reserved.NONE if slot.cls else reserved.UNSET}{stem}"

    def _is_free(self, name: str, taken: set[str]) -> bool:
        return name not in taken and not (reserved.INT in self.value_types and reserved.NUMBER.fullmatch(name))

    def _spell_slots(self, slots: list[Slot], numeric: bool) -> dict[Slot, str]:
        """`class-attribute-index`. A numeric fluent that only one class has keeps its bare name."""
        owners = Counter(slot.name for slot in slots if slot.is_number and slot.index is None)
        stems: dict[tuple[str, str], str] = {}
        for slot in slots:
            if (slot.cls, slot.name) in stems:
                continue
            fluent = (slot.type == NUMBER or (numeric and slot.type == INT)) and slot.index is None
            prefix = f"{self.types[slot.cls]}-" if slot.cls else ""
            if not slot.cls or (fluent and (owners[slot.name] == 1 or prefix == "object-")):
                stem = self.claim(slot.name, slot.name)
            else:
                stem = self.claim(prefix + legal_part(slot.name))
                if stem != prefix + slot.name:
                    self.originals[stem] = slot.name
            stems[slot.cls, slot.name] = stem
        spelled = {s: stems[s.cls, s.name] + ("" if s.index is None else f"-{s.index}") for s in slots}
        self._taken.update(spelled.values())
        return spelled


def _value_types(model: Theory, slots: list[Slot], numeric: bool, has_symbols: bool) -> list[str]:
    passed = [p.type for action in model.schema.actions for p in action.parameters]
    passed = [INT if isinstance(kind, Int) else kind for kind in passed if not isinstance(kind, Objects)]
    held = {INT if slot.is_number else slot.type for slot in slots}
    computed = any(isinstance(node, Operation | Extreme | First) for node in walk(model))
    needed = {
        reserved.INT: INT in passed or ((INT in held or computed) and not numeric),
        reserved.SYMBOL: SYMBOL in passed or SYMBOL in held or has_symbols,
    }
    # Only in a domain with an `rk-` type is `(door-open ?d)` read as an attribute.
    needed[reserved.BOOL] = BOOL in passed or (BOOL in held and not any(needed.values()))
    return [name for name, wanted in needed.items() if wanted]


def names_comment(originals: Mapping[str, str]) -> list[Comment]:
    """Lines such as `; names: move_left = "MOVE_LEFT"`."""
    lines: list[str] = []
    for name, original in originals.items():
        entry = f"{name} = {json.dumps(original, ensure_ascii=not original.isprintable())}"
        if lines and len(lines[-1]) + len(entry) < WIDTH - 4:
            lines[-1] += f", {entry}"
        else:
            lines.append(f"names: {entry}")
    return [Comment("\n".join(lines))] if lines else []


def read_names(source: Source) -> dict[str, str]:
    """What the `; names:` comments of a file say."""
    return {
        name.lower(): symbol(quoted, Span(source.file, number))
        for number, line in enumerate(source.lines, 1)
        if _NAMES_LINE.match(line)
        for name, quoted in _NAMES_ENTRY.findall(line)
    }


def vector(components: Iterable[Value]) -> tuple[int, ...]:
    return tuple(component for component in components if isinstance(component, int))
