"""The steps by which values change, and the one that each action stands for: `action up with step = (0, -1)`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import gcd, log, sqrt

import numpy as np

from rulekit.learners.induction.dataset import Dataset
from rulekit.learners.induction.evaluate import distinct
from rulekit.learners.induction.grammar.scope import Term
from rulekit.logic.formulas import Const
from rulekit.logic.types import SYMBOL, Int
from rulekit.runtime.transition import Transition

Step = tuple[int, ...]
Moves = dict[tuple[str, str, Int], dict[str, Counter[Step]]]
"""For each integer attribute of each class, and each action: how often it changed by each step."""

OFFSET = 1.6
"""A constant step that was seen, or one cell along an axis."""
MOST_OFFSETS = 8
STEADY = 0.7
"""The share of an action's changes to a number that must be one step, for that to be the action's."""
LEANING = 0.3
"""How much more of an action's changes must go its way than those of other actions do."""
SURE = 3.0
"""The standard deviations by which they must do so: what wanders at random leans some way under every action."""


def moves_in(data: Dataset) -> Moves:
    found: Moves = {}
    actions = data.encoded((transition.action.name for transition in data.transitions), SYMBOL)
    for cls in data.schema.class_named:
        rows = data.own_objects(cls)
        rows = rows[data.later[rows] >= 0]
        times, later = data.time_of[data.state_of[rows]], data.later[rows]
        for name, type in data.schema.attributes(cls).items():
            if isinstance(type, Int):
                column = data.attribute(name, type).reshape(-1, type.size)
                deltas = np.nan_to_num(column[later] - column[rows])
                changed = np.flatnonzero(deltas.any(axis=1))
                found[cls, name, type] = {
                    action: Counter(
                        {
                            tuple(map(int, d)): n
                            for d, n in distinct(deltas[changed[actions[times[changed]] == data.code(action)]])
                        }
                    )
                    for action in data.schema.action_named
                }
    return found


def offsets(moves: Moves) -> dict[str, list[Term]]:
    """For each attribute: one cell along each axis, and the commonest changes."""
    seen: dict[tuple[str, Int], Counter[Step]] = defaultdict(Counter)
    for (_, name, type), by_action in moves.items():
        seen[name, type] += sum(by_action.values(), Counter())
    found: dict[str, list[Term]] = defaultdict(list)
    for (name, type), counts in seen.items():
        pitch = _pitch(counts)
        axes = [
            tuple(way * (n == axis) for n in range(type.size)) for axis in range(type.size) for way in (pitch, -pitch)
        ]
        common = [step for step, count in counts.most_common(MOST_OFFSETS) if count > counts.total() / 20]
        steps = [*dict.fromkeys([*axes[: 2 * MOST_OFFSETS], *common])]
        found[name] += [Term(constant(step), type, OFFSET + log(len(steps)) / 2, frozenset()) for step in steps]
    return found


def constant(step: Step) -> Const:
    return Const(step if len(step) > 1 else step[0])


def _pitch(counts: Counter[Step]) -> int:
    """The size of a cell. Rare changes may be slips."""
    return gcd(*(part for step, count in counts.items() if count > counts.total() / 50 for part in step)) or 1


def action_steps(moves: Moves, transitions: Iterable[Transition]) -> dict[str, Step]:
    """A step for each action that leans one way, where other actions lean other ways with the same attribute."""
    taken = Counter(transition.action.name for transition in transitions)
    proposals = []
    for n, ((_, _, type), by_action) in enumerate(moves.items()):
        dominant = dict(_dominant_steps(by_action, taken))
        if type.size == 1:  # Recipes add and take all kinds of amounts, which are no steps.
            dominant = {a: way for a, way in dominant.items() if by_action[a][way[0]] > STEADY * by_action[a].total()}
        if len({step for step, _ in dominant.values()}) > 1:
            total = sum(share for _, share in dominant.values())
            proposals += [(type.size > 1, total, -n, action, step) for action, (step, _) in dominant.items()]
    size = len(max(proposals)[-1]) if proposals else 0
    return {action: step for *_, action, step in sorted(proposals) if len(step) == size}


def _dominant_steps(
    by_action: dict[str, Counter[Step]], taken: Counter[str]
) -> Iterator[tuple[str, tuple[Step, float]]]:
    pitch = _pitch(sum(by_action.values(), Counter()))
    rates: dict[str, dict[Step, float]] = {action: defaultdict(float) for action in taken}
    for action in taken:
        common = by_action[action].most_common(MOST_OFFSETS)
        for step, count in (pair for pair in common if pair[1] > common[0][1] / 4):
            rates[action][tuple(part // gcd(*step) * pitch for part in step)] += count / taken[action]
    for action, own in rates.items():
        others = [rate for other, rate in rates.items() if other != action]
        excess = {step: rate - sum(o.get(step, 0) for o in others) / max(1, len(others)) for step, rate in own.items()}
        agreement = {step: sum(rate * _cosine(step, other) for other, rate in excess.items()) for step in excess}
        if agreement:
            best, total = max(agreement, key=lambda step: agreement[step] + excess[step]), sum(own.values())
            if max(map(abs, best)) == pitch and by_action[action][best] < by_action[action].total() / 2:
                # A drift across the way makes a slant of many steps.
                straight = [step for step in agreement if np.count_nonzero(step) == 1 and _cosine(step, best) > 0]
                best = max(straight, key=lambda step: agreement[step] + excess[step], default=best)
            variance = sum((own[step] - excess[step]) * _cosine(best, step) ** 2 for step in own) / taken[action]
            least = max(LEANING * total / sqrt(len(own)), SURE * sqrt(variance))
            # Jumps to one place run in all sorts of slants, none of which is a step.
            share = by_action[action][best] / by_action[action].total()
            plausible = np.count_nonzero(best) == 1 or share > STEADY * (max(map(abs, best)) > pitch)
            if plausible and excess[best] > 0 and agreement[best] > least:
                yield action, (best, agreement[best])


def _cosine(one: Step, other: Step) -> float:
    return sum(a * b for a, b in zip(one, other)) / sqrt(sum(a * a for a in one) * sum(b * b for b in other))
