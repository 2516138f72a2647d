"""What is learned once the cells are explained: endings, rewards, and the reversals of headings.

A frame's first cell stands for the whole.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from rulekit.learners.induction.budget import Budget
from rulekit.learners.induction.dataset import Mask
from rulekit.learners.induction.frames.cells import Moves, remembered
from rulekit.learners.induction.frames.events import EFFECT, Event, Result, observed
from rulekit.learners.induction.frames.fitting import Fit, chances, fitted, pruned
from rulekit.learners.induction.frames.grids import Layout
from rulekit.learners.induction.frames.memory import Heading, Hidden, Memory, Timer
from rulekit.learners.induction.frames.stage import Case, FrameRule, Reading, Stage
from rulekit.logic.formulas import TRUE, Const, Expr, any_of
from rulekit.logic.nodes import walk
from rulekit.logic.numbers import exact
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition

_PLAIN = 16.0
"""An exact condition of this length is taken as it is."""
_FINAL = 4.0
"""How much likelier it is beforehand that an ending is a matter of the frame, which a planner can aim for."""
_AMOUNTS = 8
"""More amounts than this depend on something that is not seen, and are learned as their mean."""

_RISKS = 5
"""So many endings must be unforeseen, for their chance to be learned."""

Payoff = tuple[Stage, FrameRule]


def endings(
    transitions: Sequence[Transition], stages: Sequence[Stage], budget: Budget
) -> tuple[list[Expr], list[Payoff]]:
    """A condition on final frames, unless a rule with `end` is much shorter."""
    terminal = np.array([transition.terminal for transition in transitions])
    if not terminal.any():
        return [], []
    # The agent acted in every frame that starts a transition, so none of those is final.
    votes = Counter[State]()
    for transition in transitions:
        votes[transition.next] += 1 if transition.terminal else -1
    final = {frame: vote > 0 for frame, vote in votes.items()} | {t.state: False for t in transitions}
    grids = Layout.of([*final]).grids([*final])
    hiding = Memory(stages[0].moves.memory.attributes)  # Without values or tests.
    frames = Stage(
        grids, grids, Moves([""], np.zeros(len(final), np.int64), {}, memory=hiding), stages[0].sets, stages[-1]
    )
    by_frame = _ending(frames, np.array([*final.values()]), budget)
    if not (by_frame and by_frame.cost < _PLAIN):
        options = [(stage, fit) for stage in stages[:-1] or stages if (fit := _ending(stage, terminal, budget))]
        stage, by_step = min(options, key=lambda option: option[1].cost)
        if not by_frame or by_step.cost + _FINAL < by_frame.cost:
            return [], [(stage, by_step.rule)]
    return [any_of(case.context for case in by_frame.rule.cases)], []


def _ending(stage: Stage, ends: Mask, budget: Budget) -> Fit | None:
    return _fit(Reading("end"), stage, ~ends, [Result(None, EFFECT, ends)], budget)


def risks(transitions: Sequence[Transition], stage: Stage, final: Sequence[Expr], budget: Budget) -> list[Payoff]:
    """The chances of the endings that the rules do not lead to, by where the agent is after the last stage."""
    if not (stage.noisy and stage.agent) or budget.spent:
        return []
    cells = stage.cells(stage.start.cells(stage.agent))
    ended = np.array([transition.terminal for transition in transitions])[stage.start.layout.frame(cells.here)]
    foreseen = cells.mask(any_of(final))
    unforeseen = Result(None, EFFECT, ended & ~foreseen)
    if unforeseen.explains.sum() < _RISKS:
        return []
    event = Event(Reading("end", stage.agent), cells, ~ended & ~foreseen, [unforeseen], frozenset(stage.moves.names))
    return [(stage, chances(event, stage, budget))]


def rewards(transitions: Sequence[Transition], stages: Sequence[Stage], budget: Budget) -> list[Payoff]:
    """The list of the stage in which it is shortest. It is about the frame, or else about the agent's cell.

    Where frames hide something and no list tells any reward, every step earns their mean. Elsewhere more data will
    tell, and an explorer that played for a mean would hardly find it.
    """
    earned = np.array([float(transition.reward or 0) for transition in transitions])
    amounts = {amount: earned == amount for amount in np.unique(earned[earned != 0]).tolist()}
    if len(amounts) > _AMOUNTS:
        amounts = {float(f"{earned[rows].mean():.3g}"): rows for rows in (earned < 0, earned > 0) if rows.any()}
    results = [Result(Const(exact(amount)), EFFECT, rows) for amount, rows in amounts.items()]
    timers = [own for own in stages[0].moves.memory.attributes if isinstance(own, Timer) and own.verb == "reward"]
    asking, options = _last_to_ask(stages, timers), list[tuple[float, Payoff]]()
    places = dict.fromkeys([frozenset[str](), stages[0].agent]) if results else ()
    for kinds, stage in product(places, sorted(stages, key=lambda stage: stage.number < asking)):
        if options and (min(cost for cost, _ in options) < _PLAIN or budget.spent):
            break
        if fit := _fit(Reading("reward", kinds), stage, earned == 0, results, budget):
            # A reward resets its timer, so a stage after it would read another value than it was learned with.
            options.append((fit.cost + _PLAIN * (stage.number < asking), (stage, fit.rule)))
    best = [payoff for _, payoff in sorted(options, key=lambda option: option[0])[:1]]
    if stages[0].noisy and not any(rule.cases for _, rule in best) and (mean := float(f"{earned.mean():.3g}")):
        always = FrameRule(Reading("reward"), frozenset(stages[0].moves.names), [Case(TRUE, Const(exact(mean)))])
        return [(stages[-1], always)]
    return best


def reversals(stages: Sequence[Stage], payoffs: Sequence[Payoff], budget: Budget) -> list[Payoff]:
    """For each heading in use, when it is reversed. That is all in one stage, and after every use."""
    used = [h for own in stages[0].moves.memory.headings.values() for h in own if _last_to_ask(stages, [h], payoffs)]

    def fit(heading: Heading, stage: Stage) -> Fit | None:
        cells = stage.cells(stage.start.cells(heading.kinds))
        seen = heading.reversals[stage.start.layout.frame(cells.here)]
        reading = Reading("reverse", heading.kinds, remembered(heading.name))
        event = observed(reading, cells, seen == 0, [Result(None, EFFECT, seen == 1)])
        return fitted(event, stage, budget) if event else None

    options = [
        (stage, [own for heading in used if (own := fit(heading, stage))])
        for stage in stages[max(_last_to_ask(stages, used, payoffs) - 1, 0) :]
    ]
    stage, fits = min(options, key=lambda option: sum(fit.cost for fit in option[1]))
    return [(stage, fit.rule) for fit in fits]


def _last_to_ask(stages: Sequence[Stage], attributes: Sequence[Hidden], payoffs: Sequence[Payoff] = ()) -> int:
    """The number of the last stage that reads one of these attributes; 0 if none does."""
    terms = {remembered(attribute.name) for attribute in attributes}
    rules = [*payoffs, *((stage, rule) for stage in stages for rule in stage.rules.values())]
    parts = ((stage, part) for stage, rule in rules for case in rule.cases for part in case if part)
    return max((stage.number for stage, part in parts if not terms.isdisjoint(walk(part))), default=0)


def _fit(reading: Reading, stage: Stage, idle: Mask, results: Sequence[Result], budget: Budget) -> Fit | None:
    budget.status = f"the {reading.verb}"
    layout = stage.start.layout
    cells = stage.start.cells(reading.kinds) if reading.kinds else layout.starts
    results = [result._replace(explains=result.explains[layout.frame(cells)]) for result in results]
    event = observed(reading, stage.cells(cells), idle[layout.frame(cells)], results) if len(cells) else None
    return pruned(fitted(event, stage, budget)) if event else None
