"""A value that changes by the same random amount as another, as a passenger's position does with its taxi's.

Two rules would draw independently, so the follower's change is added to each outcome of the leader.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulekit.learners.induction.changes import Slot, same
from rulekit.learners.induction.dataset import Index as RowIndex
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.grammar.scope import Names
from rulekit.learners.induction.scopes import TIME, Scopes, among
from rulekit.learners.induction.targets import Fit, Target, yes_or_no
from rulekit.logic.formulas import TRUE, Apply, Attr, Expr, Index, Sub, all_of
from rulekit.logic.rules import Assign, Choose, Effect, ForEach, When
from rulekit.logic.types import Int

_SPELLING = 5.0

Fitted = tuple[Slot, list[Fit]]


def with_followers(fitted: Sequence[Fitted], fitting: Fitting, refit: Callable[[Slot], list[Fit]]) -> list[Fit]:
    """The fits of all slots. A follower keeps fits of its own only for the actions under which it does not follow."""
    fits = [own for _, own in fitted]
    for n, (follower, _) in enumerate(fitted):
        for m, (leader, _) in enumerate(fitted[:n]):
            actions = _left_to_chance(fits[n]) & _left_to_chance(fits[m])
            if actions and (condition := _when_following(follower, leader, actions, fitting)):
                fits[m] = [_leading(fit, leader, follower, condition, fitting.scopes) for fit in fits[m]]
                rest = follower._replace(rows=follower.rows & ~follower.scope.table.mask(among(actions)))
                fits[n] = [replace(fit, actions=fit.actions - actions) for fit in refit(rest)]
                break
    return [fit for own in fits for fit in own]


def _left_to_chance(fits: Sequence[Fit]) -> frozenset[str]:
    """The actions under which some outcome is random."""
    actions = set()
    for fit in fits:
        table, rows = fit.target.scope.table, fit.random_rows()
        actions |= {action for action in fit.actions if rows.any() and (rows & table.mask(among([action]))).any()}
    return frozenset(actions)


def _when_following(follower: Slot, leader: Slot, actions: frozenset[str], fitting: Fitting) -> Expr | None:
    """The condition under which it follows, if that explains all its changes under these actions."""
    type, table = leader.term.type, follower.scope.table
    if leader.setting.subjects or follower.earlier or not isinstance(type, Int) or follower.term.type != type:
        return None
    beside = RowIndex(leader.scope.table.variable(TIME)).first(table.variable(TIME))
    rows = follower.rows & table.mask(among(actions)) & (beside >= 0)
    moved, changed = rows & leader.changed[beside], rows & follower.changed
    alike = moved & same(follower.new - follower.old, (leader.new - leader.old)[beside])
    if not changed.any() or (changed & ~alike).any():
        return None
    candidates = yes_or_no(changed)
    noise = np.full(len(table), _SPELLING)
    fit = fitting.fit(Target(str(follower.feature), follower.setting, follower.scope, candidates, noise, moved))
    following = fit.condition()
    return all_of([among(actions), following]) if fit.certain else None


def _leading(fit: Fit, leader: Slot, follower: Slot, condition: Expr, scopes: Scopes) -> Fit:
    """The leader's fit, with the follower's change beside each of its own."""
    place, subjects = follower.term.expr, follower.setting.variables
    assert isinstance(place, Attr | Apply)
    unique = {name for name in follower.term.names & scopes.links.keys() if scopes.links[name].condition == TRUE}

    def extended(effects: Sequence[Effect], bound: Names) -> Iterator[Effect]:
        for effect in effects:
            match effect:
                case When(inner):
                    yield from (replace(effect, effect=part) for part in extended([inner], bound))
                case Choose(effects=chosen):
                    yield replace(effect, effects=(*extended(chosen, bound),))
                case Assign(op, target, value) if leader.term.expr in (target, getattr(target, "vector", None)):
                    own = Index(place, target.index) if isinstance(target, Index) else place
                    change = Assign("+=", own, Sub(value, target)) if op == ":=" else Assign(op, own, value)
                    closed = scopes.closed_effect(When(change, condition), follower.term.names - bound)
                    yield from (effect, ForEach(subjects, (closed,)) if subjects else closed)
                case _:
                    yield effect

    candidates = [
        own._replace(effects=(*extended(own.effects, own.names | unique),), names=own.names | unique)
        for own in fit.target.candidates
    ]
    return replace(fit, target=replace(fit.target, candidates=candidates))
