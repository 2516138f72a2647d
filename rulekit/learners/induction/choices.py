"""Candidates with a uniform choice in them: any value of a range, or the value of any object of a class."""

from collections.abc import Iterator
from dataclasses import replace
from math import log

import numpy as np

from rulekit.learners.induction.changes import Slot, same
from rulekit.learners.induction.dataset import Column, Mask
from rulekit.learners.induction.evaluate import TooLarge, known
from rulekit.learners.induction.grammar.attributes import attribute_of, shared_attributes
from rulekit.learners.induction.grammar.scope import Term
from rulekit.learners.induction.outcomes import Candidate
from rulekit.learners.induction.scopes import Scopes
from rulekit.learners.induction.targets import Fit, Target
from rulekit.logic.formulas import TRUE, Apply, Attr, Const, Expr, Index, Range, Var, Variable, Vector
from rulekit.logic.rules import Assign, Assignment, Choose
from rulekit.logic.types import INT, Int

CHOICE = 6.0
_MOST_VALUES = 1_000
_FEWEST = 30
"""Fewer changes may not show the ends of their range."""


def random_values(slot: Slot, scopes: Scopes) -> Iterator[Candidate]:
    target = slot.term.expr
    if not isinstance(target, Attr | Apply | Index) or slot.earlier:
        return
    yield from _ranges(slot, slot.changed)
    for variable, term in _holders(slot):
        try:
            joined = slot.scope.table.join([variable], TRUE)
        except TooLarge:
            continue
        size = len(slot.rows)
        fitting = np.bincount(joined.origin, same(joined.column(term.expr), slot.new[joined.origin]), size)
        options = np.bincount(joined.origin, minlength=size)
        likelihood = np.where(options > 0, fitting / np.maximum(options, 1), same(slot.old, slot.new))
        effect = Choose((variable,), TRUE, (Assign(":=", target, term.expr),))
        yield Candidate((effect,), CHOICE + log(len(scopes.data.schema.classes)), slot.term.names, likelihood)


def narrowed(fit: Fit, slot: Slot) -> Target | None:
    """If the fit chooses from a range, its target with the ranges of each line of its list, where those are new."""
    candidates = fit.target.candidates
    used = (candidates[number] for entry in fit.entries for number in entry.distribution.weights if number)
    if slot.term.type != INT or not any(isinstance(candidate.effects[0], Choose) for candidate in used):
        return None
    random = (entry.rows & slot.changed for entry in fit.entries if not entry.idle)
    found = {new.effects: new for rows in random if rows.sum() >= _FEWEST for new in _ranges(slot, rows)}
    news = [new for effects, new in found.items() if all(effects != old.effects for old in candidates)]
    return replace(fit.target, candidates=[*candidates, *news]) if news else None


def _ranges(slot: Slot, seen: Mask) -> Iterator[Candidate]:
    if isinstance(target := slot.term.expr, Attr | Apply | Index) and isinstance(slot.term.type, Int):
        goals: dict[Assignment, Column] = {":=": slot.new, "+=": slot.new - slot.old}
        for op, goal in goals.items():
            if found := any_in_range(goal, seen, "value"):
                variables, value, likelihood = found
                effect = Choose(variables, TRUE, (Assign(op, target, value),))
                yield Candidate((effect,), CHOICE + len(variables), slot.term.names, likelihood)


def any_in_range(values: Column, seen: np.ndarray, name: str) -> tuple[tuple[Variable, ...], Expr, Column] | None:
    """Variables that range over the integers `seen`, the term for them all, and how likely that makes each value."""
    parts = values.reshape(len(values), -1)
    if not (seen := seen & known(values)).any():
        return None
    lows, highs = parts[seen].min(axis=0), parts[seen].max(axis=0)
    if not 1 < (count := (highs - lows + 1).prod()) <= _MOST_VALUES:
        return None
    ranges = {
        n: Range(Const(int(low)), Const(int(high))) for n, (low, high) in enumerate(zip(lows, highs)) if low < high
    }
    variables = {n: Variable(f"{name} {n}", INT, among) for n, among in ranges.items()}
    items = tuple(Var(variables[n].name) if n in variables else Const(int(low)) for n, low in enumerate(lows))
    inside = ((parts >= lows) & (parts <= highs)).all(axis=1)
    return tuple(variables.values()), Vector(items) if len(items) > 1 else items[0], inside / count


def _holders(slot: Slot) -> Iterator[tuple[Variable, Term]]:
    scope = slot.scope
    for cls in scope.data.schema.class_named:
        if scope.data.population((cls,)).max(initial=0) > 1:
            thing = Term.of(variable := Variable.of("chosen", cls))
            if cls in slot.term.classes:
                yield variable, thing
            for attribute in shared_attributes(scope, [cls]):
                if (attribute.name, attribute.type, attribute.optional) == (slot.term.label, slot.term.type, False):
                    yield variable, attribute_of(thing, attribute)
