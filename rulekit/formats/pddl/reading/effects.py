"""A PDDL effect as a flat list of changes and random draws, each with its own variables and condition."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from rulekit import limits
from rulekit.errors import RulekitError, Span, warn
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.reading.formulas import Formulas, Scope, is_number
from rulekit.formats.pddl.reading.signature import check_arity
from rulekit.formats.pddl.reading.syntax import Form, Item, Word, error, function_name, head
from rulekit.logic.formulas import (
    NONE,
    TRUE,
    Apply,
    Atom,
    Attr,
    Compare,
    Const,
    Expr,
    Index,
    Neg,
    Operation,
    Variable,
    all_of,
)
from rulekit.logic.nodes import Node
from rulekit.logic.rules import Assign, Create, Delete, End, Reward, SetFact
from rulekit.logic.simplify import simplify


@dataclass(frozen=True)
class Retraction(Node):
    """`(not (player-color ?p ?old))`: the half of an assignment that takes the old value away."""

    target: Attr | Apply | Index


@dataclass(frozen=True)
class Noise(Node):
    """`(rk-noise)`."""


@dataclass(frozen=True)
class Activation(Node):
    """`(not (rk-deleted ?new))`: a spare comes to life."""

    spare: Expr


@dataclass(frozen=True)
class Change(Node):
    """One effect, for each binding of the variables under which the condition holds.

    An assignment with `+=` is PDDL's `increase`, which adds up with others.
    """

    effect: Assign | SetFact | Delete | Reward | End | Create | Activation | Retraction | Noise
    variables: tuple[Variable, ...] = ()
    condition: Expr = TRUE


@dataclass(frozen=True)
class Branch(Node):
    probability: Fraction
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Draw(Node):
    """One branch, for each binding of the variables under which the condition holds."""

    branches: tuple[Branch, ...]
    variables: tuple[Variable, ...] = ()
    condition: Expr = TRUE


def flattened(form: Item, scope: Scope, formulas: Formulas) -> list[Change | Draw]:
    match form:
        case Word():
            return flattened(formulas.signature.bare_atom(form, "an effect"), scope, formulas)
        case [] | ["not", [reserved.NEVER]] | [reserved.OVERFLOW | reserved.IN_DEBT] | [reserved.REACHED, _]:
            return []
        case ["not", [Word() as name, *_]] if name.startswith(reserved.SPARE) or name in formulas.signature.flags:
            return []
        case [Word() as name, *_] if name.startswith(reserved.SPARE):
            return []
        case ["and", *parts]:
            return [found for part in parts for found in flattened(part, scope, formulas)]
        case ["forall", written, body]:
            formulas.needs.setdefault(":conditional-effects", form)
            variables, inner = formulas.variables(written, scope)
            return [replace(e, variables=variables + e.variables) for e in flattened(body, inner, formulas)]
        case ["when", written, body]:
            formulas.needs.setdefault(":conditional-effects", form)
            condition = formulas.condition(written, scope)
            found = flattened(body, scope, formulas)
            return [replace(e, condition=all_of([condition, e.condition])) for e in found]
        case ["probabilistic", *pairs]:
            formulas.needs.setdefault(":probabilistic-effects", form)
            return [Draw(_branches(form, pairs, scope, formulas), span=form.span)]
        case ["oneof", *options] if options:
            if formulas.needs.setdefault(":non-deterministic", form) is form:
                warn("`oneof` gives no probabilities, so its effects are taken to be equally likely", form.span)
            cases = (multiplied(Fraction(1, len(options)), flattened(o, scope, formulas), form.span) for o in options)
            return [Draw(tuple(branch for branches in cases for branch in branches), span=form.span)]
        case ["assign" | "increase" | "decrease" | "scale-up" | "scale-down" as op, fluent, amount]:
            return [Change(effect, span=form.span) for effect in _numeric(form, op, fluent, amount, scope, formulas)]
        case ["not", negated] if negated:
            atom = negated if isinstance(negated, Form) else formulas.signature.bare_atom(negated, "a fact")
            return [Change(_literal(atom, False, scope, formulas), span=form.span)]
    return [Change(_literal(form, True, scope, formulas), span=form.span)]


def _numeric(
    form: Form, op: str, fluent: Item, amount: Item, scope: Scope, formulas: Formulas
) -> Iterator[Assign | Reward]:
    target, value, name = formulas.number(fluent, scope), formulas.number(amount, scope), function_name(fluent)
    if not isinstance(target, Attr | Apply | Index):
        raise error(f"`{op}` needs a function such as `(fuel ?t)` here", fluent)
    if op.startswith("scale"):
        value = Operation("*" if op == "scale-up" else "/", (target, value), span=form.span)
    step = op in ("increase", "decrease")
    value = Neg(value) if op == "decrease" else value
    if step and (name == reserved.COST or name in formulas.signature.tallies):
        yield Reward(simplify(value), cost=name == reserved.COST, span=form.span)
    if name not in formulas.signature.tallies:
        yield Assign("+=" if step else ":=", target, value, span=form.span)


def _literal(
    form: Form, holds: bool, scope: Scope, formulas: Formulas
) -> Assign | SetFact | Delete | End | Activation | Retraction | Noise:
    word, span = head(form), form.span
    if word == reserved.NOISE and holds:
        check_arity(form, 0)
        return Noise(span=span)
    if word == reserved.OVER and holds:
        return End(span=span)
    if word == reserved.DELETED:
        (thing,) = formulas.arguments(form, (formulas.signature.types.exact["object"],), scope)
        return Delete(thing, span=span) if holds else Activation(thing, span=span)
    if word in formulas.signature.flags:
        return Assign(":=", formulas.unset(form, scope), NONE, span=span)
    if word in ("and", "or", "=") or word.startswith(reserved.PREFIX):
        raise error(f"`{word}` cannot be {'an' if holds else 'negated in an'} effect", form)
    match formulas.atom(form, scope):
        case Atom() as atom:
            return SetFact(atom, holds, span=span)
        case Attr() | Apply() as target:
            return Assign(":=", target, Const(holds), span=span)
        case Compare(_, Attr() | Apply() | Index() as target, value):
            return Assign(":=", target, value, span=span) if holds else Retraction(target, span=span)
    raise error(f"`{word}` is a derived predicate, so no effect can set it", form)


def _branches(form: Form, pairs: list[Item], scope: Scope, formulas: Formulas) -> tuple[Branch, ...]:
    if not pairs or len(pairs) % 2:
        raise error("`probabilistic` takes pairs of a probability and an effect", form)
    branches: list[Branch] = []
    for written, body in zip(pairs[::2], pairs[1::2]):
        if not isinstance(written, Word) or not is_number(written) or not 0 <= Fraction(written) <= 1:
            raise error("expected a probability, such as 0.25 or 1/4", written)
        branches += multiplied(Fraction(written), flattened(body, scope, formulas), form.span)
    rest = 1 - sum(branch.probability for branch in branches)
    if rest < -Fraction(1, 100):
        raise error(f"these probabilities sum to {float(1 - rest):g}, which is more than 1", form)
    return (*branches, Branch(Fraction(rest), ())) if rest > 0 else tuple(branches)


def multiplied(probability: Fraction, effects: Sequence[Change | Draw], span: Span | None) -> list[Branch]:
    """A branch that holds further draws, as one branch for each way in which they can fall."""
    branches = [Branch(probability, tuple(e for e in effects if isinstance(e, Change)))]
    for draw in (effect for effect in effects if isinstance(effect, Draw)):
        if draw.variables:
            raise RulekitError("a draw for each object, inside a branch of another draw, is not supported", span)
        if len(branches) * len(draw.branches) > limits.NORMAL_FORM_CLAUSES:
            raise RulekitError(f"this effect has more than {limits.NORMAL_FORM_CLAUSES:,} outcomes", span)
        branches = [
            Branch(
                outer.probability * inner.probability,
                outer.changes
                + tuple(replace(c, condition=all_of([draw.condition, c.condition])) for c in inner.changes),
            )
            for outer in branches
            for inner in draw.branches
        ]
    return branches
