"""Negative preconditions without recorded failures: what an action could often have met, and never did.

Nothing is known of the action there, so a safe plan stays out. A planner's traces also avoid what is merely
useless, which is why the evidence must be strong.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import log, prod

from rulekit.learners.mdl.relational.masks import members
from rulekit.learners.mdl.relational.scope import Scope
from rulekit.logic.formulas import Atom, Var, conjuncts
from rulekit.logic.schema import ActionType
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_STRONG = 15.0
"""In nats: random play would avoid the atom for so long once in three million times."""
_MOST_STATES = 100
_MOST_OPTIONS = 300
"""The ways to take one action that are looked at."""
_MOST_GROUNDINGS = 20_000
"""A state is passed over if one action may apply in more ways than this."""

Option = tuple[State, Action, float]
"""An action that applied, and the chance that random play would have taken it."""


def avoided(model: Model, taken: dict[str, Scope], states: Sequence[State]) -> dict[str, list[Atom]]:
    """For each action, given the rows in which it was taken, the atoms that it must have needed to be false."""
    options: dict[str, list[Option]] = defaultdict(list)
    for state in states[:: 1 + len(states) // _MOST_STATES] if taken else ():
        if all(_groundings(model, action, state) <= _MOST_GROUNDINGS for action in model.schema.actions):
            actions = model.evaluator.actions(state)
            for action in actions:
                options[action.name].append((state, action, 1 / len(actions)))
    return {name: list(_avoided(model, scope, options[name])) for name, scope in taken.items() if options[name]}


def _avoided(model: Model, taken: Scope, options: Sequence[Option]) -> Iterator[Atom]:
    useful = [
        (state, action, chance)
        for state, action, chance in options[:: 1 + len(options) // _MOST_OPTIONS]
        if len(set(action.arguments)) == len(action.arguments) and model.evaluator.successor(state, action) != state
    ]
    parameters = model.schema.action_named[options[0][1].name].parameters
    scope = Scope.of(model, [state for state, _, _ in useful], parameters, [a.arguments for _, a, _ in useful])
    met = {pattern.atom() for pattern in taken.atoms}
    unmet = {pattern.atom(): mask for pattern, mask in scope.atoms.items() if pattern.atom() not in met}

    def weight(rows: int) -> float:
        return sum(useful[row][2] for row in members(rows)) + 1e-9

    left = scope.everything
    while unmet:
        atom = max(unmet, key=lambda atom: weight(left & unmet[atom]))
        rest = left & ~unmet.pop(atom)
        if not rest or len(taken.states) * log(weight(left) / weight(rest)) < _STRONG:
            return
        yield atom
        left = rest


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
