"""A conjunction in the making, in which variables name the values of attributes and of sums."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Tree
from rulekit.formats.pddl.names import Slot
from rulekit.formats.pddl.writing.context import Context
from rulekit.formats.pddl.writing.ranges import Applied, Sum
from rulekit.formats.pddl.writing.spares import Spare
from rulekit.formats.pddl.writing.trees import conjunction, existential
from rulekit.logic import formulas as f
from rulekit.logic.formulas import Apply, Attr, Const, Expr, Index, Named, Operation, Var, Variable, without_index
from rulekit.logic.linear import Linear
from rulekit.logic.nodes import Node
from rulekit.logic.numbers import Rational
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import free_variables, fresh
from rulekit.logic.types import INT, NUMBER, Int, Objects, Type, size_of, type_of_value

_MOST_SUMMANDS = 100
_LARGEST_FACTOR = 4
"""A product with a larger constant is looked up, rather than added up."""


class Clause:
    """Its tests hold for some binding of its variables. An attribute has one value, so naming it loses nothing."""

    def __init__(
        self,
        context: Context,
        scope: Mapping[str, Variable],
        label: str | None = None,
        bound: tuple[Variable, ...] = (),
    ) -> None:
        self.context = context
        self.scope = scope
        self.label = label
        """What derived predicates that are made for its quantified tests are called after, if any are made."""
        self.bound = bound
        """The variables in scope that are no parameters."""
        self.variables: list[tuple[str, str]] = []
        self.tests: list[Tree] = []
        self.gathers = False
        """Whether it names values for the clauses within it. Planners would try each copy of a value apart."""
        self._own: set[str] = set()
        self._outer: Clause | None = None
        self._known: dict[object, str] = {}
        self._shares = False
        self._within: Clause | None = None

    def inner(self, variables: Sequence[Variable] = (), shares: bool = True) -> Clause:
        """A clause for a part, over more objects. If it `shares`, it uses the values that this one names."""
        inner = Clause(
            self.context, {**self.scope, **{v.name: v for v in variables}}, self.label, (*self.bound, *variables)
        )
        inner._own, inner._outer, inner._shares = {v.name for v in variables}, self, shares
        self._within = inner
        for variable in variables:
            inner.variables.append((self.context.variable(variable.name), self.context.type(variable.type)))
            inner.tests += [variable.test] if isinstance(variable, Spare) else self.alive(variable)
        return inner

    def alive(self, variable: Variable) -> list[Tree]:
        transient = not self.context.transient.isdisjoint(self.context.schema.with_subclasses(variable.classes))
        return [("not", (reserved.DELETED, self.context.variable(variable.name)))] if transient else []

    @property
    def closed(self) -> Tree:
        return existential(self.variables, conjunction(self.tests))

    def type_of(self, term: Expr) -> Type:
        """The type of a term in which no definition is left. A `number` counts as an `int`."""
        kind: Type
        match term:
            case Const(value):
                kind = type_of_value(value)
            case Var(name):
                kind = self.scope[name].type
            case Named(name):
                kind = Objects((self.context.objects[name][1],))
            case Attr(owner, name):
                kind = self.context.schema.attributes(self.objects(owner).classes[0])[name]
            case Apply(name):
                kind = self.context.schema.function_named[name].type
            case f.Vector(items):
                kind = Int(len(items))
            case f.Add(part) | f.Sub(part) | f.Neg(part) | f.First(_, part):
                kind = self.type_of(part)
            case Operation(_, operands):
                kind = Int(max(len(self.components(operand)) for operand in operands))
            case Index() | f.Count() | f.Sum() | f.Extreme():
                kind = INT
            case _:
                kind = type_of_value(True)
        return INT if kind == NUMBER else kind

    def objects(self, term: Expr) -> Objects:
        kind = self.type_of(term)
        assert isinstance(kind, Objects)
        return kind

    def components(self, term: Expr) -> list[Linear]:
        """An integer or a vector, as a sum of attributes and arguments for each component."""
        match term:
            case Const(tuple(values)):
                return [Linear({}, value) for value in values]
            case f.Vector(items):
                return [self.components(item)[0] for item in items]
            case Index(vector, index):
                return [self.components(vector)[index]]
            case f.Add(left, right):
                return [a + b for a, b in zip(self.components(left), self.components(right))]
            case f.Sub(left, right):
                return [a - b for a, b in zip(self.components(left), self.components(right))]
            case f.Neg(inner):
                return [-component for component in self.components(inner)]
            case Const(Rational()) | Operation("/") if self.context.encoding.whole:
                raise self.context.refusal("decimals or `/`", "use pddl-numeric", term.span)
            case Operation("div" | "mod" as op) if self.context.encoding.numeric:
                raise self.context.refusal(f"`{op}`", "use pddl", term.span)
            case Operation(op, operands):
                parts = [self.components(operand) for operand in operands]
                width = max(map(len, parts))
                return [self._applied(op, row) for row in zip(*(part * (width // len(part)) for part in parts))]
            case f.Count() | f.Sum():
                return [Linear({term: 1})]
        kind = self.type_of(term)
        size = size_of(kind)
        return [Linear.of(term)] if size == 1 else [Linear({Index(term, index): 1}) for index in range(size)]

    def _applied(self, op: str, operands: Sequence[Linear]) -> Linear:
        for factor, other in (
            zip(operands, reversed(operands)) if op == "*" and not self.context.encoding.numeric else ()
        ):
            if not factor.terms and abs(times := factor.constant) <= _LARGEST_FACTOR:
                return sum([other if times > 0 else -other] * abs(times), Linear({}))
        return Linear.of(simplify(Operation(op, tuple(operand.expr for operand in operands))))

    def slot(self, term: Expr) -> Slot | None:
        """The slot that a scalar term reads, or the first of a vector's. None for a constant or an argument."""
        field, index = (term.vector, term.index) if isinstance(term, Index) else (term, 0)
        if isinstance(field, Apply):
            return self.context.slot("", field.function, index)
        if not isinstance(field, Attr):
            return None
        slots = {self.context.slot(cls, field.name, index) for cls in self.objects(field.owner).classes}
        if len(slots) > 1:
            raise self.context.refusal(f"`{field.name}` through a reference to one of several classes")
        return slots.pop()

    def is_fluent(self, term: Expr) -> bool:
        return self.slot(term) in self.context.fluents

    def has_unset_predicate(self, term: Expr) -> bool:
        """Whether a predicate says where the attribute or function has no value."""
        return (slot := self.slot(term)) in self.context.flagged and slot.optional

    def field(self, term: Expr) -> tuple[str, ...]:
        """The predicate or fluent of an attribute or a function, and the objects that it is of."""
        slot, field = self.slot(term), without_index(term)
        assert slot is not None and isinstance(field, Attr | Apply)
        owners = field.owners
        return self.context.spelling.slots[slot], *map(self.word, owners)

    def unset(self, term: Expr) -> tuple[str, ...]:
        slot = self.slot(term)
        assert slot is not None
        return self.context.spelling.unset(slot), *self.field(term)[1:]

    def known(self, key: object) -> str | None:
        """The word that already names a term, or a step of arithmetic."""
        if key in self._known or self._outer is None or self._hides(key):
            return self._known.get(key)
        return self._outer.known(key)

    def _hides(self, key: object) -> bool:
        return not self._shares or (isinstance(key, Node) and bool(self._own & free_variables(key)))

    def word(self, term: Expr, name: str | None = None) -> str:
        """The variable or the object that stands for a scalar term."""
        match term:
            case Const(Rational()) | Operation("/"):
                raise self.context.refusal("decimals or `/` outside rewards and probabilities", "use pddl-numeric")
            case Const(value):
                return self.context.value(value)
            case Named(id):
                return self.context.objects[id][0]
            case Var(variable):
                return self.context.variable(variable)
            case Index(Var(variable), index):
                return f"{self.context.variable(variable)}-{index}"
        if word := self.known(term):
            return word
        if self._outer and self._outer.gathers and not self._hides(term):
            return self._outer.word(term, name)
        if isinstance(term, Operation):
            return self._looked_up(term, name)
        slot, (_, *owners) = self.slot(term), self.field(term)
        assert slot is not None
        word = self.new(name or f"?{owners[0].lstrip('?') if owners else 'the'}-{slot.part}", slot.type)
        self.state(term, word)
        return word

    def _looked_up(self, term: Operation, name: str | None) -> str:
        operands = [self.number(self.components(operand)[0]) for operand in term.operands]
        self.context.ranges.terms[self.reach(Linear({term: 1}))] = None
        word = self._known[term] = self.new(name or "?v", INT)
        self.tests.append((reserved.TABLES[term.op], *operands, word))
        return word

    def state(self, term: Expr, word: str) -> None:
        """Require that an attribute has this value."""
        self.tests.append((*self.field(term), word))
        self._known[term] = word

    def number(self, term: Linear, name: str = "") -> str:
        """The word for a sum, which the tables work out a step at a time. `name` is for a new variable."""
        parts, rest = self._summands(term), term.constant
        if not parts or parts[0][0] < 0:
            word, sofar, rest = self.context.value(rest), Linear({}, rest), 0
        else:
            first = parts.pop(0)[1]
            word, sofar = self.word(first), Linear({first: 1})
        steps: list[tuple[int, Expr | None]] = [*parts, *([(rest, None)] if rest else [])]
        for place, (sign, part) in enumerate(steps, 1):
            sofar += Linear({}, sign) if part is None else Linear({part: sign})
            self.context.ranges.terms[self.reach(sofar)] = None
            operand = None if part is None else self.word(part)
            word = self._step(word, sign, operand, name if place == len(steps) else "")
        return word

    def _step(self, start: str, amount: int, operand: str | None, name: str) -> str:
        """`start + amount`, or with an operand, `start + amount * operand` for an amount of 1 or -1."""
        if known := self.known(key := (start, amount, operand)):
            return known
        result = self._known[key] = self.new(name or "?v", INT)
        low, high = (start, result) if amount > 0 else (result, start)
        row = (reserved.SUM, low, operand, high) if operand else (reserved.plus(abs(amount)), low, high)
        self.tests.append(self.context.ranges.use(*row))
        return result

    def new(self, name: str, kind: Type) -> str:
        """One more variable for a value, under a name like this one that no clause around or within has."""
        taken: set[str] = set()
        for step in ("_outer", "_within"):
            clause: Clause | None = self
            while clause:
                taken.update(word for word, _ in clause.variables)
                clause = getattr(clause, step)
        word = name if name not in taken else fresh(f"{name}-", {f"{name}-", *taken})
        self.variables.append((word, self.context.type(kind)))
        return word

    def reach(self, term: Linear) -> Sum:
        def source(part: Expr) -> Slot | Applied | None:
            if not isinstance(part, Operation):
                return self.slot(part)
            return Applied(part.op, *(self.reach(self.components(operand)[0]) for operand in part.operands))

        return Sum(term.constant, tuple((sign, source(part)) for sign, part in term.summands))

    def fluents(self, term: Linear) -> Tree:
        """A sum as arithmetic over numeric fluents."""
        signed = [(sign, self._arithmetic(part)) for sign, part in self._summands(term)]
        signed.append((term.constant, str(abs(term.constant))))
        first = next((n for n, (sign, _) in enumerate(signed) if sign > 0), None)
        tree = "0" if first is None else signed.pop(first)[1]
        for sign, part in signed:
            if sign:
                tree = ("+" if sign > 0 else "-", tree, part)
        return tree

    def _arithmetic(self, term: Expr) -> Tree:
        match term:
            case Const(Rational() as value):
                size = ("/", *str(abs(value)).split("/")) if "/" in str(value) else str(abs(value))
                return ("-", "0", size) if value < 0 else size
            case Operation("*" | "/" as op, operands):
                return (op, *(self.fluents(self.components(operand)[0]) for operand in operands))
        return self.field(term) if self.is_fluent(term) else (reserved.VALUE, self.word(term))

    def _summands(self, term: Linear) -> list[tuple[int, Expr]]:
        if sum(map(abs, term.terms.values())) > _MOST_SUMMANDS:
            raise self.context.refusal(f"a sum of over {_MOST_SUMMANDS} terms")
        return term.summands
