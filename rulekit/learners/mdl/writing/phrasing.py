"""Says the learner's terms and formulas in the rule language, as a person would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from rulekit.learners.mdl.language import (
    Atom,
    Effect,
    Formula,
    Gate,
    Join,
    Many,
    Nearest,
    Query,
    Ref,
    Role,
    Sort,
    Term,
    Test,
    Use,
    free_roles,
    gate,
)
from rulekit.learners.mdl.observations.data import Data
from rulekit.logic import formulas as ast
from rulekit.logic.formulas import Expr, Variable
from rulekit.logic.rules import Assign, Delete
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import fresh


@dataclass(frozen=True)
class Scope:
    data: Data
    initials: Mapping[str, str]
    """The usual name of a variable of each class."""
    names: Mapping[Role, str]
    taken: frozenset[str] = frozenset()

    def declare(self, role: Role, classes: Sequence[str]) -> tuple[Variable, "Scope"]:
        usual = self.initials[classes[0]] if len(classes) == 1 else "o"
        name = usual if usual not in self.taken else fresh("other", self.taken)
        return Variable.of(name, *classes), replace(self, names={**self.names, role: name}, taken=self.taken | {name})

    def bind(self, query: Query) -> tuple[list[Variable], list[Expr], "Scope"]:
        """The variables of a query, its conditions, and the scope inside it. Single objects are bound too."""
        variables, parts, scope = [], [], self
        for role in free_roles(Test(query)):
            if role not in scope.names:
                variable, scope = scope.declare(role, [str(role.which)])
                variables.append(variable)
        for item in query:
            if isinstance(item, Join):
                variable, scope = scope.declare(item.role, item.classes)
                variables.append(variable)
            match item:
                case Join(_, _, Atom() as condition) | (Atom() | Use() as condition):
                    parts.append(scope.condition(condition))
                case Nearest(Term([(sign, distance)])):
                    rivals, conditions, inner = scope.bind(query[:-1])
                    nearer = ast.Compare("<" if sign > 0 else ">", inner.ref(distance), scope.ref(distance))
                    parts.append(ast.Not(ast.Exists(tuple(rivals), ast.all_of([*conditions, nearer]))))
        return variables, parts, scope

    def formula(self, formula: Formula) -> Expr:
        if isinstance(formula, Gate):
            return (ast.all_of if formula.conjunctive else ast.any_of)(map(self.formula, formula.parts))
        assert not isinstance(formula.query, Gate)
        variables, parts, _ = self.bind(formula.query)
        if isinstance(last := formula.query[-1], Many):
            count = ast.Count(tuple(variables), ast.all_of(parts))
            return ast.Compare(">=" if formula.holds else "<", count, ast.Const(last.least))
        if variables:
            found = ast.Exists(tuple(variables), ast.all_of(parts))
            return found if formula.holds else ast.Not(found)
        return ast.all_of(parts) if formula.holds else negate(ast.all_of(parts))

    def condition(self, item: Atom | Use) -> Expr:
        if isinstance(item, Use):
            return ast.Call(item.name, tuple(self.term(term, "int") for term in item.arguments))
        op, left, right, also = item
        sort = left.parts[0][1].sort
        if len(left.constant) > 1 and self._bundled(left, right):
            places = range(len(left.constant))
            equal = ast.any_of(
                ast.all_of(self.condition(Atom("=", left.component(n), other.component(n))) for n in places)
                for other in (right, *also)
            )
            return equal if op == "=" else ast.Not(equal)
        if also:
            return ast.In(self.term(left, sort), tuple(self.term(term, sort) for term in (right, *also)))
        if sort == "bool" and not right.parts:
            return self.term(left, sort) if (op == "=") == bool(right.constant[0]) else ast.Not(self.term(left, sort))
        moved = tuple((-times, ref) for times, ref in left.parts if times < 0 and len(left.parts) == 2)
        right = Term((*moved, *right.parts), right.constant).shifted(-number for number in left.constant)
        left = Term(tuple(part for part in left.parts if not moved or part[0] > 0), (0,) * len(left.constant))
        if op in ("<=", ">") and (right.constant[0] + 1) % 10 == 0:  # A round bound reads better.
            op, right = "<" if op == "<=" else ">=", right.shifted((1,))
        return ast.Compare(op, self.term(left, sort), self.term(right, sort))

    def term(self, term: Term, sort: Sort) -> Expr:
        added, taken = ([self.ref(r) for n, r in term.parts for _ in range(sign * n)] for sign in (1, -1))
        if sort == "bool" and taken:
            return ast.Not(taken[0])
        if len(term.constant) == 1 and term.constant[0] < 0 and added:
            taken.append(ast.Const(-term.constant[0]))
        elif any(term.constant) or not term.parts:
            added.append(ast.Const(self.data.value(term.constant, sort)))
        total: Expr = reduce(ast.Add, added) if added else ast.Neg(taken.pop(0))
        return reduce(ast.Sub, taken, total)

    def ref(self, ref: Ref) -> Expr:
        variable = ast.Var(self.names[ref.role])
        whole = ast.Attr(variable, ref.attribute) if ref.attribute else variable
        bundle = self.data.bundles.get(ref.attribute, ())
        view = ref.view or [(n, 1) for n in range(len(bundle))]
        read = [(ast.Attr(variable, bundle[n]) if bundle else ast.Index(whole, n), sign) for n, sign in view]
        items = [item if sign > 0 else ast.Neg(item) for item, sign in read]
        return ast.Vector(tuple(items)) if len(items) > 1 else items[0] if items else whole

    def _bundled(self, *terms: Term) -> bool:
        return any(ref.attribute in self.data.bundles for term in terms for _, ref in term.parts)

    def effects(self, effect: Effect) -> list[Assign | Delete]:
        """One effect, or for a bundle one for each number that it may change."""
        target, value, _ = effect
        if value is None or target.size == 1 or not self._bundled(target.term()):
            return [self._effect(effect)]
        parts = (Effect(target.component(n), value.component(n)) for n in range(target.size))
        return [self._effect(part) for part in parts if part.value != part.target.term()]

    def _effect(self, effect: Effect) -> Assign | Delete:
        target, value = self.ref(effect.target), effect.value
        if value is None:
            return Delete(target)
        assert isinstance(target, ast.Attr | ast.Index)
        if value.parts[:1] != ((1, effect.target),):
            return Assign(":=", target, self.term(value, effect.target.sort))
        rest, constant = value.parts[1:], value.constant
        if all(times < 0 for times, _ in rest) and max(constant) <= 0 and (rest or len(constant) == 1):
            opposite = Term(tuple((-times, ref) for times, ref in rest), tuple(-number for number in constant))
            return Assign("-=", target, self.term(opposite, "int"))
        return Assign("+=", target, self.term(Term(rest, constant), "int"))


def class_initials(data: Data) -> dict[str, str]:
    """A letter for each class, or its whole name if another has the letter. Classes that change choose first."""
    names: dict[str, str] = {}
    changing = [cls for cls, table in data.tables.items() if table.touched.any()]
    for cls in dict.fromkeys([*sorted(changing, key=lambda cls: cls not in data.single), *data.schema.class_named]):
        letter = cls[:1].lower() if cls[:1].isalpha() else "x"
        whole = cls.isidentifier() and (letter in names.values() or len(cls) == 2)
        names[cls] = fresh(cls.lower() if whole else letter, [*names.values(), "step", "heading"])
    return names


def condensed(formula: Formula, classes: Sequence[str]) -> Formula:
    """The formula with alternatives that differ only in a class or a constant said at once."""
    if isinstance(formula, Test):
        return formula
    parts: list[Formula] = []
    for part in (condensed(part, classes) for part in formula.parts):
        for n, earlier in enumerate(parts):
            if (
                isinstance(part, Test)
                and isinstance(earlier, Test)
                and part.holds == earlier.holds != formula.conjunctive
            ):
                assert not isinstance(part.query, Gate) and not isinstance(earlier.query, Gate)
                if either := _either(earlier.query, part.query, classes):
                    parts[n] = Test(either, part.holds)
                    break
        else:
            parts.append(part)
    return gate(formula.conjunctive, sorted(parts, key=_order))


def _order(formula: Formula) -> tuple[int, ...]:
    """What must be there comes before what must not, and the short before the long."""
    if isinstance(formula, Gate):
        return (2, len(formula.parts))
    assert not isinstance(formula.query, Gate)
    return (int(not formula.holds and isinstance(formula.query[0], Join)), len(formula.query))


def _either(one: Query, other: Query, classes: Sequence[str]) -> Query | None:
    differing = [n for n, (first, second) in enumerate(zip(one, other)) if first != second]
    if len(one) != len(other) or len(differing) != 1:
        return None
    joined: Join | Atom
    match one[differing[0]], other[differing[0]]:
        case Join(_, [_, *_]) as first, Join(_, [_, *_]) as second if first.key == second.key:
            joined = first._replace(classes=tuple(cls for cls in classes if cls in first.classes + second.classes))
        case Atom("=", left, Term(())) as first, Atom("=", _, Term(())) as second if left == second.left:
            options = sorted({first.right, *first.also, second.right, *second.also})
            joined = Atom("=", left, options[0], tuple(options[1:]))
        case _:
            return None
    return (*one[: differing[0]], joined, *one[differing[0] + 1 :])
