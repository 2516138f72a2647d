"""Endings as the searches see them: `end` sets a fact, and a task without a goal asks for an ending."""

from dataclasses import replace
from itertools import islice

from rulekit.logic.formulas import Atom, Expr
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.numbers import Exact
from rulekit.logic.rules import End, Ending, SetFact
from rulekit.logic.schema import Relation
from rulekit.planning.budget import Budget
from rulekit.runtime.model import Model
from rulekit.runtime.state import State

ENDED = Atom("`ended")
"""No model can have a relation of this name."""

_SURVEYED_STEPS = 2_000
_SURVEYED_OUTCOMES = 8


def _uses_end(model: Model) -> bool:
    return any(isinstance(node, End) for rule in model.rules for node in walk(rule))


def can_end(model: Model) -> bool:
    return bool(model.endings) or _uses_end(model)


def with_end_as_fact(model: Model) -> Model:
    """`end` becomes the fact `ENDED`, which is final. Whether an episode is over is then a matter of the state."""

    def change(node: Node) -> Node:
        return SetFact(ENDED, True, span=node.span) if isinstance(node, End) else node

    if not _uses_end(model):
        return model
    schema = replace(model.schema, relations=(*model.schema.relations, Relation(ENDED.relation)))
    rules = tuple(rewrite(rule, change) for rule in model.rules)
    return replace(model, schema=schema, rules=rules, endings=(*model.endings, Ending(ENDED)))


def without_end_fact(state: State) -> State:
    return state.updated(remove=[(ENDED.relation,)]) if ENDED.relation in state.tables else state


def winning_condition(model: Model) -> Expr | None:
    """What a task without a goal asks for, if the state alone tells: no ending is an `end`, or may be a loss."""
    return model.final_condition if model.endings and not (model.has_rewards or _uses_end(model)) else None


def ordinary_reward(model: Model, start: State, budget: Budget) -> Exact | float:
    """The least that a step near the start earns without ending the episode, or 0. An ending that earns less is a loss.

    Where every step costs 1, so does the last, and that shows no loss.
    """
    evaluator, states, seen = model.evaluator, [start], {start}
    least: Exact | float = 0
    for state, action in islice(((s, a) for s in states for a in evaluator.candidates(s)), _SURVEYED_STEPS):
        budget.check_time()
        prediction = evaluator.attempt(state, action)
        for result in islice(prediction.results(by_reward=True), _SURVEYED_OUTCOMES) if prediction else ():
            if not evaluator.ended(result.state):
                least = min(least, result.reward)
                if result.state not in seen:
                    seen.add(result.state)
                    states.append(result.state)
    return least
