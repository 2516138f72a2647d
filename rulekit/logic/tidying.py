"""Conditions and effects that were read from another format, as a person would write them in a rule file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rulekit.logic.formulas import (
    NONE,
    And,
    Apply,
    Attr,
    Compare,
    Comparison,
    Const,
    Exists,
    Expr,
    Forall,
    In,
    Index,
    Named,
    Not,
    Operation,
    Or,
    Var,
    Variable,
    all_of,
    any_of,
    conjuncts,
    disjuncts,
)
from rulekit.logic.linear import Linear
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import nnf
from rulekit.logic.operators import MIRRORED
from rulekit.logic.printer import show
from rulekit.logic.rules import Assign, Effect
from rulekit.logic.schema import Schema
from rulekit.logic.simplify import adds_up, negate, simplify
from rulekit.logic.substitution import free_variables
from rulekit.logic.types import INT, Int, Number, Objects, Type
from rulekit.logic.unions import with_unions
from rulekit.logic.vectors import whole_assignments, whole_comparisons


@dataclass(frozen=True)
class Tidier:
    schema: Schema
    class_of: Mapping[str, str]
    """The class of each named object."""
    scope: tuple[Variable, ...] = ()

    def within(self, variables: Sequence[Variable]) -> Tidier:
        return replace(self, scope=(*self.scope, *variables))

    def condition(self, condition: Expr) -> Expr:
        tidy: Expr = simplify(self._tidied(simplify(condition)))
        return tidy

    def effects(self, effects: Sequence[Effect]) -> list[Effect]:
        """The effects with those on integers by whole vectors, and as increments where they are that."""
        numbers = [e for e in effects if isinstance(e, Assign) and self._is_number(e.target) and e.value != NONE]
        first = effects.index(numbers[0]) if numbers else 0
        later = [effect for effect in effects[first:] if effect not in numbers]
        listed = [*effects[:first], *whole_assignments(numbers, self.size_of), *later]
        return [effect for n, effect in enumerate(listed) if adds_up(effect) or effect not in listed[:n]]

    def _is_number(self, term: Expr) -> bool:
        return isinstance(self.type_of(term), Int | Number)

    def type_of(self, term: Expr) -> Type:
        match term:
            case Var(name):
                return next(variable.type for variable in reversed(self.scope) if variable.name == name)
            case Named(name):
                return Objects((self.class_of[name],))
            case Attr(owner, name) if isinstance(kind := self.type_of(owner), Objects):
                return self.schema.attributes(kind.classes[0]).get(name, INT)
            case Apply(name) if name in self.schema.function_named:
                return self.schema.function_named[name].type
        return INT

    def size_of(self, term: Expr) -> int:
        return kind.size if isinstance(kind := self.type_of(term), Int) else 1

    def _tidied(self, condition: Expr) -> Expr:
        match condition:
            case Compare():
                return self._comparison(condition)
            case Not(body):
                return negate(self._tidied(body))
            case And():
                parts = _paired(conjuncts(all_of(map(self._tidied, condition.parts))), "<=", "=")
                return all_of(with_unions(whole_comparisons(parts, "=", self.size_of), self.schema, conjunction=True))
            case Or():
                parts = _paired(disjuncts(any_of(map(self._tidied, condition.parts))), "<", "!=")
                whole = whole_comparisons(parts, "!=", self.size_of)
                return any_of(_memberships(with_unions(whole, self.schema, conjunction=False)))
            case Forall(variables, body) if _reads_better_negated(body):
                return Not(self._tidied(Exists(variables, nnf(body, False), span=condition.span)))
            case Exists(variables, body) | Forall(variables, body):
                return replace(condition, body=self.within(variables)._tidied(body))
        return condition

    def _comparison(self, comparison: Compare) -> Expr:
        """With the innermost variable's attribute alone on the left."""
        if (
            comparison.right == NONE
            or isinstance(self.type_of(comparison.left), Objects)
            or self.size_of(comparison.left) > 1
        ):
            return comparison
        if not isinstance(comparison.left, Index) and any(isinstance(n, Apply | Operation) for n in walk(comparison)):
            return comparison  # Moving terms about could cancel one that has no value.
        difference = Linear.of(comparison.left) - Linear.of(comparison.right)
        sides = (Linear.of(side).terms for side in (comparison.left, comparison.right))
        if any(isinstance(term, Attr) and term not in difference.terms for terms in sides for term in terms):
            return comparison  # A problem may leave that attribute unset.
        depth = {variable.name: place for place, variable in enumerate(self.scope)}

        def rank(term: Expr) -> tuple[bool, int, str]:
            innermost = max((depth[name] for name in free_variables(term)), default=-1)
            return isinstance(term, Const | Var), -innermost, show(term)

        ordered = sorted(difference.terms, key=rank)
        ordered = sorted(ordered, key=lambda term: _attribute(term) != _attribute(ordered[0]))
        difference = Linear({term: difference.terms[term] for term in ordered}, difference.constant)
        if not ordered:
            return replace(comparison, left=Const(difference.constant), right=Const(0))
        subject, op = ordered[0], comparison.op
        if difference.terms[subject] < 0:
            difference, op = -difference, MIRRORED[op]
        left, right = Linear({subject: difference.terms[subject]}), -difference.without(subject)
        alone = right.constant == 0 and [*right.terms.values()] == [1]  # Perhaps a symbol, which is no sum.
        return Compare(op, left.expr, next(iter(right.terms)) if alone else right.expr, span=comparison.span)


def _attribute(term: Expr) -> str | None:
    return next((node.name for node in walk(term) if isinstance(node, Attr)), None)


def _paired(parts: Sequence[Expr], op: Comparison, both: Comparison) -> list[Expr]:
    """`a < b or a > b` is `a != b`, and `a <= b and a >= b` is `a = b`."""
    present = set(parts)
    merged = (
        replace(part, op=both)
        if isinstance(part, Compare)
        and part.op in (op, MIRRORED[op])
        and replace(part, op=MIRRORED[part.op]) in present
        else part
        for part in parts
    )
    return [*dict.fromkeys(merged)]


def _reads_better_negated(body: Expr) -> bool:
    """Whether the body reads better as its opposite, as `w.at != p.at` does."""
    return any(isinstance(part, Compare) and part.op != "=" for part in disjuncts(body)) or (
        isinstance(body, Not) and isinstance(body.body, Exists)
    )


def _memberships(parts: Sequence[Expr]) -> list[Expr]:
    """`t = "a" or t = "b"` is `t in {"a", "b"}`."""
    options: dict[Expr, list[Expr]] = {}
    for part in parts:
        if isinstance(part, Compare) and part.op == "=" and isinstance(part.right, Const) and part.right != NONE:
            options.setdefault(part.left, []).append(part.right)
    return [
        *dict.fromkeys(
            In(part.left, tuple(options[part.left]))
            if isinstance(part, Compare) and part.op == "=" and part.right in options.get(part.left, ())
            else part
            for part in parts
        )
    ]
