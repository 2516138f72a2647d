"""Costs and rewards.

For Fast Downward an action has one cost, a number or a static fluent. So any other is noted as a debt, which an
action of its own pays before anything else may happen.
"""

from collections.abc import Iterator
from dataclasses import replace

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Row, Tree, typed
from rulekit.formats.pddl.writing.clause import Clause
from rulekit.formats.pddl.writing.context import Context
from rulekit.formats.pddl.writing.trees import ALWAYS, conjunction, existential, negation
from rulekit.logic.formulas import TRUE, Const, Expr, Operation
from rulekit.logic.linear import Linear
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Outcome, Reward, Rule


def with_summed_costs(rules: list[Rule]) -> list[Rule]:
    """An action's rules, with the costs that it always has added up in the first that has any."""
    sure = [n for n, r in enumerate(rules) if not (r.variables or r.stochastic) and r.context == TRUE]
    gains = {n: found for n in sure if (found := [e for e in rules[n].possible[0].effects if isinstance(e, Reward)])}
    total = sum((Linear.of(reward.gain) for found in gains.values() for reward in found), Linear({}))
    rules = [*rules]
    for n, found in gains.items() if sum(map(len, gains.values())) > 1 else ():
        others = tuple(effect for effect in rules[n].possible[0].effects if not isinstance(effect, Reward))
        price = [Reward(total.expr, span=found[0].span)] if n == min(gains) else []
        rules[n] = replace(rules[n], outcomes=(Outcome((*others, *price)),))
    return rules


def payments(cost: Expr, clause: Clause) -> Iterator[Tree]:
    """The effects that pay a cost, once for each binding of the clause."""
    context, (amount,) = clause.context, clause.components(cost)
    if context.encoding.numeric:
        yield ("increase", (reserved.COST,), clause.fluents(amount))
    elif context.encoding.probabilistic:
        gains = amount.constant <= 0 and all(times < 0 for times in amount.terms.values())
        yield ("increase" if gains else "decrease", (reserved.REWARD,), clause.fluents(-amount if gains else amount))
    else:
        yield from (effect for part in _parts(amount, clause) for effect in _paid(part, clause))


def _parts(amount: Linear, clause: Clause) -> list[Linear]:
    """Each price on its own, and the rest."""
    prices = [term for term in amount.terms if clause.is_fluent(term)]
    rest = Linear({term: times for term, times in amount.terms.items() if term not in prices}, amount.constant)
    if any(amount.terms[price] < 0 for price in prices) or (rest != Linear({}) and _is_gain(rest)):
        raise clause.context.refusal("a reward or a negative cost", "use pddl-numeric or ppddl")
    parts = [Linear({price: 1}) for price in prices for _ in range(amount.terms[price])]
    return parts + ([rest] if rest != Linear({}) or not parts else [])


def _is_gain(cost: Linear) -> bool:
    """Whether it looks never to be positive, if its attributes are not negative."""

    def falls(term: Expr, times: int) -> bool:
        factors = [node.value for node in walk(term) if isinstance(node, Const)] if isinstance(term, Operation) else []
        return (times < 0) != (sum(isinstance(value, int) and value < 0 for value in factors) % 2 == 1)

    return cost.constant <= 0 and all(falls(*entry) for entry in cost.terms.items())


def _paid(part: Linear, clause: Clause) -> list[Tree]:
    context = clause.context
    if not part.terms or clause.is_fluent(next(iter(part.terms))):
        amount = clause.fluents(part)
    else:
        amount = (reserved.VALUE, clause.number(part, "?cost"))
    increase = ("increase", (reserved.COST,), amount)
    if not clause.variables and conjunction(clause.tests) == ALWAYS and clause.label not in context.charged:
        context.charged.add(clause.label)
        return [increase]
    kinds = dict(clause.variables) | {word: kind for v in clause.scope.values() for word, kind in context.words(v)}
    named = (word for word in (amount[1:] if isinstance(amount, tuple) else ()) if word in kinds)
    words = dict.fromkeys([*(context.variable(variable.name) for variable in clause.bound), *map(str, named)])
    name = f"{reserved.OWES}{len(context.debts) + 1}"
    context.debts.append((name, [(word, kinds[word]) for word in words], increase))
    return [(name, *words), (reserved.IN_DEBT,)]


def paying_actions(context: Context) -> Iterator[Tree]:
    """An action for each kind of debt, and one that finds that none is left."""
    none_left = []
    for name, parameters, increase in context.debts:
        context.declarations.append((name, *typed(parameters)))
        debt = (name, *(word for word, _ in parameters))
        none_left.append(negation(existential(parameters, debt)))
        yield from (
            Comment(),
            _action(name.replace(reserved.OWES, reserved.PAY), parameters, debt, ("not", debt), increase),
        )
    if none_left:
        in_debt = (reserved.IN_DEBT,)
        yield from (Comment(), _action(reserved.SETTLE, [], conjunction([in_debt, *none_left]), ("not", in_debt)))


def _action(name: str, parameters: list[tuple[str, str]], precondition: Tree, *effects: Tree) -> Tree:
    fields = {":parameters": typed(parameters), ":precondition": precondition, ":effect": ("and", *effects)}
    return (":action", name, *map(Row, fields.items()))
