"""From transitions to a model.

1. `changes` finds the parts of the state that change, and the terms that name them.
2. `effects`, `creation`, `payoffs` and `arrivals` make a target of each, with the few outcomes that may explain it.
3. `search` finds each target's decision list, from the literals of `grammar`, by the lengths of `outcomes`.
4. `ways`, `following` and `joint` find the structure of chance.
5. `writing` turns the lists into rules.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from rulekit.learners.induction import constants
from rulekit.learners.induction.arrivals import with_arrivals
from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.changes import Changes, Slot
from rulekit.learners.induction.choices import narrowed
from rulekit.learners.induction.coordinates import Coordinates
from rulekit.learners.induction.creation import creation_targets
from rulekit.learners.induction.dataset import Dataset
from rulekit.learners.induction.effects import target_of
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.following import with_followers
from rulekit.learners.induction.frames.engine import frame_rules
from rulekit.learners.induction.grammar.definitions import closures
from rulekit.learners.induction.joint import with_joint_draws
from rulekit.learners.induction.noise import noise_fits
from rulekit.learners.induction.payoffs import endings, reward_fits
from rulekit.learners.induction.scopes import Scopes, among
from rulekit.learners.induction.targets import Fit, Target
from rulekit.learners.induction.ways import families, has_several_moves, with_guarded_moves
from rulekit.learners.induction.writing import written
from rulekit.logic.checking import checked
from rulekit.logic.formulas import Expr, Index
from rulekit.logic.prettify import prettified
from rulekit.logic.types import INT, SYMBOL, Int
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_LONG = 45.0
"""A vector whose list is longer than this is also tried one component at a time."""


def induce(
    vocabulary: Model, transitions: Sequence[Transition], budget: Budget | None = None, urgent: int = 0
) -> Model:
    """The vocabulary, with the rules and endings that describe the transitions most briefly.

    The last `urgent` transitions are never left out of a sample. When the budget is spent, or at Ctrl-C, which marks
    it as interrupted, the result is the best model so far.
    """
    budget = budget or Budget()
    if are_frames(transitions):
        with threadpool_limits(1):
            model = frame_rules(vocabulary, transitions, budget)
    elif not vocabulary.definitions and (coordinates := Coordinates.of(vocabulary.schema, transitions)):
        model = _rules(*coordinates.joined(vocabulary, transitions), budget, urgent)
        model = checked(coordinates.parted(model, vocabulary.schema.classes))
    else:
        model = _rules(vocabulary, transitions, budget, urgent)
    return prettified(model, keep=len(vocabulary.definitions))


def are_frames(transitions: Sequence[Transition]) -> bool:
    return bool(transitions) and all(t.state.is_frame and not t.action.arguments for t in transitions)


def _rules(vocabulary: Model, transitions: Sequence[Transition], budget: Budget, urgent: int) -> Model:
    extended = replace(vocabulary, definitions=(*vocabulary.definitions, *closures(vocabulary)))
    scopes = Scopes(Dataset(transitions, extended), urgent)
    fitting, fits, final = Fitting(scopes, budget), list[Fit](), list[Expr]()
    threads = threadpool_limits(1)  # The matrices are small, and threads would only wait for one another.
    try:
        changes, by_slot = Changes(scopes), []
        noise = [*noise_fits(changes, fitting, lambda slot: _slot_fits(slot, fitting))]
        for slot in changes.slots(excused=[action for fit in noise for action in fit.actions]):
            by_slot.append((slot, [*map(fitting.adopt, _slot_fits(slot, fitting) if not budget.spent else ())]))
            fits += by_slot[-1][1]
        fits = with_followers(by_slot, fitting, lambda slot: _slot_fits(slot, fitting))
        for target in creation_targets(scopes) if not budget.spent else ():
            fits.append(fitting.adopt(fitting.fit(target)))
        if not budget.spent:
            final, ending = endings(fitting)
            fits, rewards = with_arrivals(fits, [slot for slot, _ in by_slot], fitting)
            fits += [*ending, *reward_fits(fitting, rewards)]
        fits = fits if budget.spent else with_joint_draws(fits, noise, fitting)
    except KeyboardInterrupt:
        budget.interrupted = True
    finally:
        threads.restore_original_limits()
    return written(vocabulary, fits, final, scopes)


def _slot_fits(slot: Slot, fitting: Fitting) -> list[Fit]:
    if not slot.changed.any():
        return []
    if slot.term.is_vector and _holds_flags(slot):
        return [fit for own in _components(slot) for fit in _slot_fits(own, fitting)]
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
        term = slot.term._replace(expr=Index(slot.term.expr, n), type=INT, label=f"{slot.term.label}[{n}]")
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
    if len(apart := families(slot)) > 1:
        ways.append([(own, replace(guarded, rows=rows, paid=guarded.paid / len(apart))) for own, rows in apart])
    lengths = [sum(fitting.fit(part, thorough=False).length for _, part in way) for way in ways]
    if min(lengths) >= plain.length:
        return []
    fits = [replace(fitting.fit(part), actions=actions) for actions, part in ways[int(np.argmin(lengths))]]
    return fits if any(fit.random_rows().any() for fit in fits) else []
