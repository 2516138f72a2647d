"""Preconditions that keep plans safe without a recorded failure: what an action could have met, and never did.

Nothing is known of the action there, so a safe plan stays out. A planner's traces also avoid what is merely
useless, which is why the evidence must mostly be strong.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import log, prod
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.budget import Budget
from rulekit.learners.mdl.traces.operators import fact_effects, own_rules
from rulekit.learners.mdl.traces.steps import Steps, batches
from rulekit.logic.formulas import Atom, Compare, Expr, Var, conjuncts
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition

_STRONG = 15.0
"""In nats: random play would avoid the condition for so long once in three million times."""
_FAIR = 4.0
"""Enough against an action that would relate an object to itself, as in stacking a block on itself."""
_MOST_STATES = 100
_MOST_OPTIONS = 300
"""The ways to take one action that are looked at."""
_MOST_GROUNDINGS = 20_000
"""A state is passed over if one action may apply in more ways than this."""


class Option(NamedTuple):
    """An action that applied, and the chance that random play would have taken it."""

    state: State
    action: Action
    chance: float


def avoided(
    model: Model, worked: dict[str, list[Transition]], transitions: Sequence[Transition], budget: Budget
) -> dict[str, list[Expr]]:
    """For each action, given the steps in which it worked, the conditions under which no plan should take it."""
    options: dict[str, list[Option]] = defaultdict(list)
    for state in (t.state for t in transitions[:: 1 + len(transitions) // _MOST_STATES] if worked):
        if not budget.spent and all(_groundings(model, a, state) <= _MOST_GROUNDINGS for a in model.schema.actions):
            actions = model.evaluator.actions(state)
            for action in actions:
                options[action.name].append(Option(state, action, 1 / len(actions)))
    declared = model.schema.action_named
    return {name: [*_avoided(model, declared[name], worked[name], options[name], budget)] for name in worked}


def _avoided(
    model: Model, action: ActionType, worked: Sequence[Transition], options: Sequence[Option], budget: Budget
) -> Iterator[Expr]:
    sample = options[:: 1 + len(options) // _MOST_OPTIONS] if worked else ()
    useful = [o for o in sample if not budget.spent and _is_useful(o, model)]
    if not useful:
        return
    unmet = Steps(model, action, [Transition(o.state, o.action, o.state) for o in useful]).conditions
    for batch in batches(worked):
        if budget.spent or not unmet:
            return
        met = Steps(model, action, batch).conditions
        unmet = {condition: rows for condition, rows in unmet.items() if condition not in met}
    chances = np.array([option.chance for option in useful])

    def evidence(condition: Expr) -> float:
        """How unlikely it is that random play never met the condition, in nats."""
        rest = chances[~unmet[condition]].sum()
        return len(worked) * log(chances.sum() / rest) if rest else 0

    needed = {condition: _needed(condition, model, action) for condition in unmet}
    while convincing := [condition for condition in unmet if evidence(condition) > needed[condition]]:
        best = max(convincing, key=lambda condition: evidence(condition) - needed[condition])
        yield best
        chances[unmet.pop(best)] = 0


def _is_useful(option: Option, model: Model) -> bool:
    try:
        return model.evaluator.predict(option.state, option.action).most_likely() != option.state
    except ConflictError:
        return True


def _needed(condition: Expr, model: Model, action: ActionType) -> float:
    """The evidence that it takes. Two arguments that were always one object leave it open which an effect means."""
    effects = fact_effects(own_rules(model, action))
    names = free_variables(condition)
    match condition:
        case Compare("!=") if any(names & free_variables(effect) for effect in effects):
            return 0
        case Compare("=") if any(effect.holds and names <= free_variables(effect) for effect in effects):
            return _FAIR
    return _STRONG


def _groundings(model: Model, action: ActionType, state: State) -> float:
    """An estimate of the ways in which an action applies: each atom multiplies them by its mean fan-out."""
    free = {parameter.name: parameter for parameter in action.parameters}
    count = 1.0
    for atom in conjuncts(action.requires):
        if isinstance(atom, Atom):
            names = [term.name if isinstance(term, Var) else "" for term in atom.arguments]
            table = state.table(atom.relation)
            keys = table.index(tuple(place for place, name in enumerate(names) if name not in free))
            count *= len(table) / max(1, len(keys))
            free = {name: parameter for name, parameter in free.items() if name not in names}
    below = model.schema.with_subclasses
    return count * prod(max(1, sum(len(state.group(cls)) for cls in below(p.classes))) for p in free.values())
