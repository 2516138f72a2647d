"""The decision lists for one changing part of the state: whole, by component, by action, or as a random move."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.changes import Slot
from rulekit.learners.induction.choices import narrowed
from rulekit.learners.induction.directions import action_groups, has_several_moves, with_guarded_moves
from rulekit.learners.induction.effects import target_of
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.scopes import among
from rulekit.learners.induction.targets import Fit, Target
from rulekit.logic.types import SYMBOL, Int

_LONG = 45.0
"""A vector whose list is longer than this is also tried one component at a time."""


def slot_fits(slot: Slot, fitting: Fitting) -> list[Fit]:
    if not slot.changed.any():
        return []
    if slot.term.is_vector and _holds_flags(slot):
        return [fit for own in _components(slot) for fit in slot_fits(own, fitting)]
    target = target_of(slot, fitting.scopes, fitting.budget)
    moving = _random_moves(target, slot, fitting) if has_several_moves(target, slot) else []
    if sum(slot.changed[fit.random_rows()].sum() for fit in moving) > slot.changed.sum() / 2:
        return moving
    fits = _plain_fits(target, slot, fitting)
    return moving if moving and sum(fit.length for fit in moving) < sum(fit.length for fit in fits) else fits


def _plain_fits(target: Target, slot: Slot, fitting: Fitting) -> list[Fit]:
    fit = fitting.fit(target)
    if narrower := narrowed(fit, slot):
        fit = min(fit, fitting.fit(narrower), key=lambda fit: fit.length)
    type = slot.term.type
    spread = fit.certain or any(None in e.distribution.weights or len(e.distribution.weights) > 3 for e in fit.entries)
    if isinstance(type, Int) and type.size > 1 and fit.length > _LONG and spread and not fitting.budget.spent:
        parts = []
        for own in _components(slot):
            parts += _plain_fits(target_of(own, fitting.scopes, fitting.budget), own, fitting)
            if sum(part.length for part in parts) > fit.length:
                return [fit]
        return parts
    if not slot.term.is_vector and (parts := _by_action(fit, slot, fitting)):
        return parts
    return fitting.by_family(fit) if fit.length < constants.HARD else [fit]


def _holds_flags(slot: Slot) -> bool:
    """Whether a vector is a row of three or more bits, and so no place to step from."""
    return slot.old.shape[1] > 2 and bool(np.isin([slot.old[slot.rows], slot.new[slot.rows]], (0, 1)).all())


def _components(slot: Slot) -> Iterator[Slot]:
    """Those of a vector that ever change."""
    for n in range(slot.old.shape[1]):
        term = slot.term.component(n)
        if (own := slot._replace(term=term, old=slot.old[:, n], new=slot.new[:, n])).changed.any():
            yield own


def _by_action(fit: Fit, slot: Slot, fitting: Fitting) -> list[Fit]:
    """A fit for each action, if that is shorter. Terms for several actions at once are hard to find, and limited."""
    outcomes = {number for entry in fit.entries for number in entry.distribution.weights}
    crowded = len(outcomes) > len(fit.actions) + 1 or (slot.term.type == SYMBOL and len(outcomes) > 3)
    if len(fit.actions) < 2 or fit.length < _LONG or not (None in outcomes or (crowded and fit.certain)):
        return []
    parts: list[Fit] = []
    for action in sorted(fit.actions):
        own = slot._replace(rows=slot.rows & slot.scope.table.mask(among([action])))
        if own.changed.any():
            part = fitting.fit(target_of(own, fitting.scopes, fitting.budget))
            parts.append(replace(part, actions=frozenset([action])))
        if sum(part.length + constants.CLAUSE for part in parts) > fit.length or fitting.budget.spent:
            return []
    return parts


def _random_moves(target: Target, slot: Slot, fitting: Fitting) -> list[Fit]:
    """The fits with guarded moves, if they beat plain ones at a first look and are still random at a second."""
    plain = fitting.fit(target, thorough=False)
    guarded = None if plain.certain else with_guarded_moves(plain, slot, fitting)
    if not guarded:
        return []
    ways = [[(slot.setting.actions, guarded)]]
    if len(apart := action_groups(slot)) > 1:
        ways.append([(own, replace(guarded, rows=rows, paid=guarded.paid / len(apart))) for own, rows in apart])
    lengths = [sum(fitting.fit(part, thorough=False).length for _, part in way) for way in ways]
    if min(lengths) >= plain.length:
        return []
    fits = [replace(fitting.fit(part), actions=actions) for actions, part in ways[int(np.argmin(lengths))]]
    return fits if any(fit.random_rows().any() for fit in fits) else []
