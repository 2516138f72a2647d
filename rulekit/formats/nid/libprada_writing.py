"""Literals and symbols in the forms that libPRADA reads and computes rightly.

It matches literals from left to right, and wants the negated ones last. A variable must first stand in a positive
predicate of which it lists no fact twice. The variables of a two-place conjunction are always different objects.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import combinations

from rulekit.formats.nid.clamping import Bounds
from rulekit.formats.nid.literals import Derived, Scope, Symbols, letter, parameters_of
from rulekit.formats.nid.syntax import LETTERS, ONLY_CLASS
from rulekit.logic import formulas as f
from rulekit.logic.formulas import TRUE, Compare, Const, Expr, Var, all_of, any_of, conjuncts
from rulekit.logic.linear import Linear
from rulekit.logic.normalize import nnf
from rulekit.logic.rules import Definition
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import free_variables

_SPARE = "`spare"
_MOST_EQUATIONS = 32


class LibpradaSymbols(Symbols):
    """What has no such form is written as in the dialect, and noted among the `extensions`."""

    def __init__(self, schema: Schema, definitions: dict[str, Definition], bounds: dict[str, Bounds]) -> None:
        super().__init__(schema, definitions, bounds)
        self.taken.add("doNothing")  # An action for which libPRADA ignores the rules.

    def spelling(self, name: str) -> str:
        """libPRADA halts on a symbol that starts with a capital."""
        return name.lower() if name.isupper() else name[0].lower() + name[1:]

    def conjunction(self, condition: Expr, scope: Scope, given: Collection[str] = ()) -> list[str]:
        facts = [part for part in conjuncts(condition) if isinstance(part, f.Atom)]
        bound = {*given, *free_variables(all_of(facts))}
        literals = [
            *(self.literal(fact, scope) for fact in facts),
            *self.class_tests(scope, bound),
            *(self.literal(part, scope) for part in conjuncts(condition)),
        ]
        return sorted(dict.fromkeys(literals), key=lambda literal: literal.startswith("-"))

    def class_test(self, classes: Sequence[str], argument: str) -> str:
        """A positive literal. `All` tries every object, also in a state of libPRADA's own, which has no classes."""
        everything = len(classes) == len(self.schema.classes)
        if len(classes) == 1 and not (everything and classes[0] == ONLY_CLASS):
            return super().class_test(classes, argument)
        name, tests = "_or_".join(classes), [f"-{self.cls(cls)}(X)" for cls in classes]
        if everything:
            name, tests = "object", [tests[0].removeprefix("-"), tests[0]]
        others = self.derived(f"no_{name}", Derived(1, f"All Y {' '.join(tests)}"))
        return f"{self.derived(name, Derived(1, f'All Y -{others}(X)'))}({argument})"

    def predicate(self, head: Scope, condition: Expr) -> Derived:
        """A two-place conjunction whose variables may be equal gets a third place, which says nothing."""
        if len(head) < 2 and (universal := self.universal(head, condition)):
            return universal
        bound, body = (condition.variables, condition.body) if isinstance(condition, f.Exists) else ((), condition)
        scope = {**head, **{variable.name: variable for variable in bound}}
        if len(head) == 1 and (difference := self._difference(body, scope)):
            return Derived(1, " ".join([*self.conjunction(TRUE, head), difference]))
        if len(head) != 2:
            return self.existential(head, condition)
        if self._all_distinct(body, scope):
            rest = all_of(part for part in conjuncts(body) if not _is_inequality(part))
            return self.existential(head, f.Exists(bound, rest))
        if len(scope) == len(LETTERS):
            self.extensions["two-place conjunctions whose variables may be equal"] = None
            return self.existential(head, condition)
        spare = replace(next(iter(head.values())), name=_SPARE)
        return self.existential({**head, _SPARE: spare}, condition)

    def _all_distinct(self, body: Expr, scope: Scope) -> bool:
        differing = [free_variables(part) for part in conjuncts(body) if _is_inequality(part) or self._differ(part)]
        return all(
            {one.name, other.name} in differing or set(one.classes).isdisjoint(other.classes)
            for one, other in combinations(scope.values(), 2)
        )

    def _differ(self, test: Expr) -> bool:
        """Whether it is a two-place conjunction."""
        return (
            isinstance(test, f.Call)
            and not self.closed(test.definition)
            and self.arities[self.defined(test.definition)] == 2
        )

    def _difference(self, body: Expr, scope: Scope) -> str | None:
        """A test of a `function_difference`, if the body compares one function of two objects and negates nothing."""
        for test in conjuncts(body):
            if not isinstance(test, Compare) or test.op == "!=":
                continue
            gap = Linear.of(test.left) - Linear.of(test.right)
            terms = sorted(gap.terms, key=gap.terms.__getitem__)
            if sorted(gap.terms.values()) != [-1, 1] or not all(isinstance(t, f.Attr | f.Count) for t in terms):
                continue
            values = [self.value(term, scope) for term in terms]
            restrictions = self.conjunction(all_of(part for part in conjuncts(body) if part != test), scope)
            one_function = len({value.partition("(")[0] for value in values}) == 1
            if one_function and len(free_variables(terms[0])) == 1 and not restrictions[-1].startswith("-"):
                definition = Derived(1, " ".join(values + restrictions), "function_difference integers")
                op, bound = _inclusive(test.op, -gap.constant)
                return f"{self.derived('gap', definition)}(X){op}{bound}"
        return None

    def comparison(self, term: Expr, op: f.Comparison, rest: Expr, scope: Scope) -> str:
        if op in ("=", "!=") or not (isinstance(rest, Const) and isinstance(rest.value, int)):
            return super().comparison(term, op, rest, scope)
        op, bound = _inclusive(op, rest.value)
        if isinstance(term, f.Count | f.Sum) and not free_variables(term):  # A `sum` can only be compared by `=`.
            if isinstance(term, f.Count) and bound < _MOST_EQUATIONS:
                fewer = any_of(Compare("=", term, Const(n)) for n in range(bound + (op == "<=")))
                return self.literal(nnf(fewer, holds=op == "<="), scope)
            self.extensions["a sum in another comparison than `=`"] = None
        return super().comparison(term, op, Const(bound), scope)

    def count(self, term: f.Count, scope: Scope) -> str:
        """libPRADA's `count` is right only with one argument. Without arguments, `sum` counts facts."""
        head = parameters_of(term, scope)
        inner = {**head, **{variable.name: variable for variable in term.variables}}
        if len(head) == 1 and self._lists_each_once(term, inner):
            counted = self.literal(term.body, inner)
        else:
            tested = self.named_symbol(nnf(term.body), inner, term.variables)
            if len(head) > 1 or self.arities[tested] != len(inner):
                self.extensions["counts that libPRADA gets wrong"] = None
            if not head:
                return f"{self.derived(f'number_{tested}', Derived(0, f'Sum {tested}', 'sum integers'))}()"
            counted = f"{tested}({' '.join(LETTERS[: len(inner)])})"
        return self.applied(self.number_of(counted, len(head), len(inner)), [letter(name, scope) for name in head])

    def _lists_each_once(self, term: f.Count, inner: Scope) -> bool:
        """Whether the facts of one relation, or of its closure, are the very bindings that are counted."""
        match term.body:
            case f.Atom(relation, arguments):
                places = self.schema.relation_named[relation].places
            case f.Call(name, arguments) if isinstance(step := self.closed(name), f.Atom):
                places = self.schema.relation_named[step.relation].places
            case _:
                return False
        allowed = {argument: set(place.classes) for argument, place in zip(arguments, places)}
        each_once = len(arguments) == len(inner) and set(arguments) == set(map(Var, inner))
        return each_once and all(allowed[Var(variable.name)] <= set(variable.classes) for variable in term.variables)


def _inclusive(op: f.Comparison, bound: int) -> tuple[f.Comparison, int]:
    """Without `<` and `>`, since libPRADA may carry such a sign over into the next predicate that it reads."""
    return ("<=", bound - 1) if op == "<" else (">=", bound + 1) if op == ">" else (op, bound)


def _is_inequality(test: Expr) -> bool:
    return isinstance(test, Compare) and test.op == "!=" and all(isinstance(side, Var) for side in test.operands)
