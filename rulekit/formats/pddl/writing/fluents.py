"""Which attributes and functions an export can leave to PDDL's own numeric fluents, and to its rules for unset ones."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rulekit.logic import formulas as f
from rulekit.logic.formulas import NONE, TRUE, Expr
from rulekit.logic.linear import Linear
from rulekit.logic.nodes import Node, walk
from rulekit.logic.rules import Assign, Reward, Theory
from rulekit.logic.schema import Given
from rulekit.logic.types import INT, NUMBER

Key = tuple[bool, str]
"""Whether it is an attribute rather than a function, and its name."""


class Usage(NamedTuple):
    unused: set[Key]
    prices: set[Key]
    """Nothing but costs and rewards reads them, so they need no tables."""
    unguarded: set[Key]
    """They are only read where an unset value makes the action inapplicable, or the goal false, in PDDL too."""


def usage(model: Theory, goal: Expr | None, arithmetic: bool) -> Usage:
    """`arithmetic` says whether a cost may be more than one fluent."""
    everywhere = _counted([*model.schema.actions, *model.definitions, *model.rules, *model.endings, goal or TRUE])
    everywhere.update((True, node.name) for rule in model.rules for node in walk(rule) if isinstance(node, Given))
    rewards = [node for rule in model.rules for node in walk(rule) if isinstance(node, Reward)]
    if arithmetic:
        paid = _counted(term for reward in rewards for term in _factors(reward.amount))
    else:
        sums = (Linear.of(f.Neg(reward.gain)).terms.items() for reward in rewards)
        paid = _counted(t for terms in sums for t, times in terms if times == 1 and isinstance(t, f.Attr | f.Apply))
    sure = [
        rule.outcomes[0] for rule in model.rules if not (rule.variables or rule.stochastic) and rule.context == TRUE
    ]
    terms = [
        term for condition in (goal or TRUE, *(a.requires for a in model.schema.actions)) for term in _tested(condition)
    ]
    for effect in (effect for outcome in sure for effect in outcome.effects):
        if isinstance(effect, Reward):
            terms.append(effect.amount)
        elif isinstance(effect, Assign) and effect.value != NONE:
            terms += [effect.target, effect.value]
    # What is read through a reference ends up under a `when` or an `exists`.
    safe = _counted(factor for term in terms for factor in _factors(term) if _counted([factor]).total() == 1)

    schema = model.schema
    attributes = [attribute for cls in schema.classes for attribute in cls.attributes]
    numbers = {(False, function.name) for function in schema.functions if function.type in (INT, NUMBER)}
    numbers |= {(True, a.name) for a in attributes} - {(True, a.name) for a in attributes if a.type != NUMBER}
    whole = {(False, function.name) for function in schema.functions if function.type == INT}
    prices = {key for key in numbers if everywhere[key] == paid[key] and (paid[key] or key not in whole)}
    # A fluent of one object is read back as an attribute, and as an optional one only if it is a price.
    plain = {(False, function.name) for function in schema.functions if len(function.places) != 1}
    plain |= {key for key in prices if key[0] and everywhere[key]}
    return Usage(
        {key for key in numbers if not everywhere[key]},
        prices,
        {key for key in numbers & plain if everywhere[key] == safe[key]},
    )


def _counted(tops: Iterable[Node]) -> Counter[Key]:
    nodes = (node for top in tops for node in walk(top) if isinstance(node, f.Attr | f.Apply))
    return Counter(node.key for node in nodes)


def _factors(term: Expr) -> Iterator[Expr]:
    """The fluents that PDDL's own arithmetic combines."""
    if isinstance(term, f.Arithmetic) and term.op in ("+", "-", "*", "/"):
        yield from (factor for operand in term.operands for factor in _factors(operand))
    elif isinstance(term, f.Attr | f.Apply):
        yield term


def _tested(condition: Expr) -> Iterator[Expr]:
    """The sides of the comparisons that stand under no negation."""
    match condition:
        case f.And(parts) | f.Or(parts):
            yield from (side for part in parts for side in _tested(part))
        case f.Exists(_, body) | f.Forall(_, body):
            yield from _tested(body)
        case f.Compare(_, left, right) if NONE not in (left, right):
            yield from (left, right)
