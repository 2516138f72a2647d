"""Moves in a random direction. What stops a move is learned once, for all directions, and goes into the outcomes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulekit.learners.induction.changes import Slot, same
from rulekit.learners.induction.dataset import Column, Mask
from rulekit.learners.induction.evaluate import distinct, equal, known
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.grammar.scope import Term
from rulekit.learners.induction.outcomes import Candidate
from rulekit.learners.induction.scopes import STEP, among
from rulekit.learners.induction.steps import OFFSET, constant
from rulekit.learners.induction.targets import Fit, Target, yes_or_no
from rulekit.logic.formulas import TRUE, Apply, Attr, Const, Expr, Index, Neg, Options, Var, Variable
from rulekit.logic.rules import Assign, Choose, When
from rulekit.logic.substitution import free_variables, substitute
from rulekit.logic.types import Int

WAY = "the way"
CHOICE = 2.0
_COMMON = 0.03
_FEWEST, _MOST_ROWS = 30, 1_000


def has_several_moves(target: Target, slot: Slot) -> bool:
    """Whether there are several common moves, and no one effect accounts for nearly all changes."""
    best = max(candidate.likelihood[slot.changed].mean() for candidate in target.candidates)
    return bool(best < 1 - _COMMON) and len([*_common_moves(slot)]) > 1


def with_guarded_moves(fit: Fit, slot: Slot, fitting: Fitting) -> Target | None:
    """The target with more candidates: each random move where it is possible, and a choice among those that are."""
    target, random = fit.target, fit.random_entries
    numbers = {number for entry in random for number in entry.distribution.weights if number}
    stepping = any(STEP in target.candidates[number].names for number in numbers)
    candidates = [target.candidates[number] for number in sorted(numbers)] if stepping else _common_moves(slot)
    moves = [(candidate, way) for candidate in candidates for way in _way_of(candidate)]
    rows = np.flatnonzero(
        slot.changed & np.logical_or.reduce([np.zeros(len(slot.rows), bool), *(e.rows for e in random)])
    )
    if len(moves) < 2 or not len(rows):
        return None
    guard, price = _guard(slot, rows[:: 1 + len(rows) // _MOST_ROWS], [way for _, way in moves], fitting)
    table, unchanged = slot.scope.table, same(slot.old, slot.new)
    guards = [substitute(guard, {WAY: way}) for _, way in moves]
    possible = np.array([table.mask(own) for own in guards])
    added = [
        move._replace(effects=(When(move.effects[0], own),), likelihood=np.where(mask, move.likelihood, unchanged))
        for (move, _), own, mask in zip(moves, guards, possible)
    ]
    choices = _choices(slot, moves, guard, possible)
    extended = replace(target, candidates=[*target.candidates, *(added if guard != TRUE else ()), *choices])
    return replace(extended, paid=price)


def _common_moves(slot: Slot) -> Iterator[Candidate]:
    """Taken from the data, since in a small level the places themselves may crowd moves out of the candidates."""
    if not (isinstance(slot.term.type, Int) and isinstance(place := slot.term.expr, Attr | Apply | Index)):
        return
    moved = (slot.new - slot.old).reshape(len(slot.rows), -1)
    for step, count in distinct(moved[slot.changed]):
        if count > _COMMON * slot.changed.sum():
            move = Assign("+=", place, constant(tuple(map(int, step))))
            yield Candidate((move,), OFFSET + 1, slot.term.names, (moved == step).all(axis=1).astype(float))


def _way_of(candidate: Candidate) -> Iterator[Expr]:
    match candidate.effects:
        case [Assign("+=" | "-=" as op, _, value)] if free_variables(value) <= {STEP}:
            negated = Const(-value.value) if isinstance(value, Const) and isinstance(value.value, int) else Neg(value)
            yield value if op == "+=" else negated


def _guard(slot: Slot, rows: np.ndarray, ways: Sequence[Expr], fitting: Fitting) -> tuple[Expr, float]:
    """The condition on a way outside which it is never taken, and its length."""
    scope, moved = slot.scope, (slot.new - slot.old)[rows]
    options: Column = np.concatenate([scope.table.column(way)[rows] for way in ways])
    table = scope.table.select(np.tile(rows, len(ways)), {WAY: options})
    variables = [term for term in scope.variables if term.expr != Var(STEP)]
    inner = replace(scope, table=table, variables=(*variables, Term.of(Variable(WAY, slot.term.type), 0.2)))
    taken: Mask = equal(options, np.concatenate([moved] * len(ways)))
    candidates = yes_or_no(taken)
    setting = slot.setting._replace(actions=frozenset())
    fit = fitting.fit(
        Target(f"the ways of {slot.feature}", setting, inner, candidates, np.full(len(table), 5.0), known(options)),
        thorough=False,
    )
    guard = fit.condition()
    barring = [entry for entry in fit.entries if entry.idle]
    return (
        (guard, sum(5.0 * len(entry.literals) for entry in barring))
        if barring and WAY in free_variables(guard)
        else (TRUE, 0.0)
    )


def _choices(slot: Slot, moves: Sequence[tuple[Candidate, Expr]], guard: Expr, possible: Mask) -> Iterator[Candidate]:
    """A way is drawn from all and then may be barred, or it is drawn from those that are possible.

    An action may have its own ways, as on ice that never sends one backwards.
    """
    (assignment,) = moves[0][0].effects
    assert isinstance(assignment, Assign)
    move, unchanged = Assign("+=", assignment.target, Var(WAY)), same(slot.old, slot.new)
    groups = [[(STEP in m.names) == stepping for m, _ in moves] for stepping in (False, True)]
    for _, rows in action_groups(slot):
        groups.append([STEP not in m.names and bool(m.likelihood[rows].any()) for m, _ in moves])
    for own in dict.fromkeys(tuple(np.flatnonzero(group).tolist()) for group in groups):
        if len(own) < 2:
            continue
        way = Variable(WAY, slot.term.type, Options(tuple(moves[n][1] for n in own)))
        names = frozenset().union(*(moves[n][0].names for n in own))
        price = CHOICE + sum(moves[n][0].price for n in own) / 2
        fitting, open_ways = np.array([moves[n][0].likelihood for n in own]), possible[[*own]]
        count = open_ways.sum(axis=0)
        among_open = np.where(count > 0, (fitting * open_ways).sum(axis=0) / np.maximum(count, 1), unchanged)
        yield Candidate((Choose((way,), guard, (move,)),), price, names, among_open)
        if guard != TRUE:
            among_all = np.where(open_ways, fitting, unchanged).mean(axis=0)
            yield Candidate((Choose((way,), TRUE, (When(move, guard),)),), price, names, among_all)


def action_groups(slot: Slot) -> list[tuple[frozenset[str], Mask]]:
    """The actions that have the same common moves, and their rows. None unless each was tried enough to tell."""
    moves, found = [*_common_moves(slot)], defaultdict(set)
    for action in sorted(slot.setting.actions):
        if (rows := slot.changed & slot.scope.table.mask(among([action]))).sum() < _FEWEST:
            return []
        found[tuple(move.likelihood[rows].any() for move in moves)].add(action)
    return [(frozenset(actions), slot.rows & slot.scope.table.mask(among(actions))) for actions in found.values()]
