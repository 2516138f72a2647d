"""Preconditions that keep plans safe without a recorded failure: what an action could have met, and never did.

Nothing is known of the action there, so a safe plan stays out. A planner's traces also avoid what is merely
useless, which is why the evidence must mostly be strong.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from math import log, prod
from typing import NamedTuple

from rulekit.learners.mdl.relational.features import overlap
from rulekit.learners.mdl.relational.masks import Mask, mask_of, members
from rulekit.learners.mdl.relational.scope import Scope
from rulekit.logic.formulas import Atom, Compare, Expr, Var, conjuncts
from rulekit.logic.nodes import walk
from rulekit.logic.rules import SetFact
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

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


def avoided(model: Model, taken: dict[str, Scope], states: Sequence[State]) -> dict[str, list[Expr]]:
    """For each action, given the rows in which it worked, the conditions under which no plan should take it."""
    options: dict[str, list[Option]] = defaultdict(list)
    for state in states[:: 1 + len(states) // _MOST_STATES] if taken else ():
        if all(_groundings(model, action, state) <= _MOST_GROUNDINGS for action in model.schema.actions):
            actions = model.evaluator.actions(state)
            for action in actions:
                options[action.name].append(Option(state, action, 1 / len(actions)))
    declared = model.schema.action_named
    return {name: list(_avoided(model, declared[name], scope, options[name])) for name, scope in taken.items()}


def _avoided(model: Model, action: ActionType, taken: Scope, options: Sequence[Option]) -> Iterator[Expr]:
    sample = options[:: 1 + len(options) // _MOST_OPTIONS]
    useful = [option for option in sample if model.evaluator.successor(option.state, option.action) != option.state]
    scope = Scope.of(model, [o.state for o in useful], action.parameters, [o.action.arguments for o in useful])
    met = _circumstances(taken)
    unmet = {condition: rows for condition, rows in _circumstances(scope).items() if condition not in met}
    left = scope.everything

    def evidence(condition: Expr) -> float:
        """How unlikely it is that random play never met the condition, in nats."""
        rest = sum(useful[row].chance for row in members(left & ~unmet[condition]))
        return len(taken.states) * log(sum(useful[row].chance for row in members(left)) / rest) if rest else 0

    needed = {condition: _needed(condition, model, action) for condition in unmet}
    while convincing := [condition for condition in unmet if evidence(condition) > needed[condition]]:
        best = max(convincing, key=lambda condition: evidence(condition) - needed[condition])
        yield best
        left &= ~unmet.pop(best)


def _circumstances(scope: Scope) -> dict[Expr, Mask]:
    """The rows in which each atom holds, and those in which two arguments are one object or two, if there are any."""
    found: dict[Expr, Mask] = {}
    for one, other in combinations((term for term in scope.terms if not term.named), 2):
        if overlap(scope, one.variable, other.variable):
            same = mask_of([row for row, (a, b) in enumerate(zip(one.values, other.values)) if a is b])
            found[Compare("=", one.expr, other.expr)] = same
            found[Compare("!=", one.expr, other.expr)] = scope.everything & ~same
    found |= {pattern.atom(): rows for pattern, rows in scope.atoms.items()}
    return {condition: rows for condition, rows in found.items() if rows}


def _needed(condition: Expr, model: Model, action: ActionType) -> float:
    """The evidence that it takes. Two arguments that were always one object leave it open which an effect means."""
    effects = [node for rule in model.rules_about[action.name] for node in walk(rule) if isinstance(node, SetFact)]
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
