"""What actions make of many frames."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import numpy as np

from rulekit.logic.dependencies import actions_of, reads
from rulekit.logic.formulas import TRUE, Expr
from rulekit.logic.normalize import without_constants
from rulekit.logic.rules import Theory
from rulekit.planning.budget import Budget
from rulekit.planning.frames.batches import Batch
from rulekit.planning.frames.changes import Changes, Dice, Floats, Tally
from rulekit.planning.frames.effects import Writer, rule_writer
from rulekit.planning.frames.formulas import Formulas
from rulekit.planning.frames.layout import Ints, Layout, Mask, NotArrays
from rulekit.planning.relevance import changeable
from rulekit.runtime.memory import completed
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action


class Steps(NamedTuple):
    """For each frame of a batch, what its action did. Where it does not apply, the rest means nothing."""

    after: Batch
    applies: Mask
    written: Mask
    """False only where the frame is as it was."""
    reward: Floats
    ends: Mask
    """By an `end`. `Stepper.final` tells of `ends when`."""
    drew: Mask
    """Whether chance had a say."""
    survival: Floats
    """The chance that none of the rules struck that can only end the episode. With dice, they are drawn instead."""


class Stepper:
    """For frames of the size of `start`, and a model that is fitted to it. Any call may raise `NotArrays`."""

    def __init__(
        self, theory: Theory, start: State, asked: Iterable[Expr] = (), budget: Budget | None = None, fixed: bool = True
    ) -> None:
        """`asked` are the conditions that will be given to `formulas`.

        If `fixed`, the kinds that no rule changes are in every frame where they are in `start`.
        """
        theory = without_constants(theory)
        self._schema, actions = theory.schema, theory.schema.actions
        if any(action.parameters for action in actions):
            raise NotArrays
        self.actions = [Action(action.name) for action in actions]
        needed = {f for part in (*asked, *theory.rules, *actions, *theory.endings) for f in reads(part, theory)}
        assert start.grid
        kinds = {feature for feature in needed if feature.kind == "objects" and feature.name != start.grid.cls}
        changing = changeable(theory) if fixed else changeable(theory) | kinds
        self.layout = Layout(theory.schema, completed(start, theory.schema), needed, changing)
        self.formulas = formulas = Formulas(theory, self.layout, budget or Budget(inf, 0))
        self._requires = {n: formulas.condition(a.requires) for n, a in enumerate(actions) if a.requires != TRUE}
        self._final = formulas.condition(theory.final_condition)
        self._stages: dict[int, dict[tuple[bool, ...], list[Writer]]] = {}
        """The rules of each stage, by which actions they are about."""
        for rule in sorted(theory.rules, key=lambda rule: rule.stage):
            about = tuple(action in actions_of(rule, theory) for action in actions)
            self._stages.setdefault(rule.stage, {}).setdefault(about, []).append(rule_writer(rule, formulas))

    def batch(self, state: State) -> Batch:
        """With this one frame."""
        return Batch(self.layout, *self.layout.arrays(completed(state, self._schema)))

    def final(self, batch: Batch) -> Mask:
        return self._final(batch.rows())

    def step(self, batch: Batch, actions: Ints, dice: Dice | None = None) -> Steps:
        """Each frame takes its own action, a number in `self.actions`.

        Chance is left to `dice`. Without them, each firing has its likeliest outcome, and `choose` its first option.
        Noise changes nothing, and an outcome that is not drawn may read what is undefined.
        """
        tally = Tally(len(batch), dice)
        for number, requires in self._requires.items():
            if len(rows := batch.rows().where(actions == number)):
                tally.applies[rows.frame] = requires(rows)
        for rules in self._stages.values():
            changes = Changes(batch, tally)
            for about, writers in rules.items():
                rows = batch.rows().where(tally.applies & np.array(about)[actions])
                for write in writers if len(rows) else ():
                    write(rows, changes)
            batch = changes.applied()
        return Steps(batch, tally.applies, tally.written, tally.reward, tally.ends, tally.drew, tally.survival)

    def children(self, batch: Batch, dice: Dice | None = None) -> Steps:
        """Every action in every frame: number `n` is action `n % len(actions)` in frame `n // len(actions)`."""
        parents, actions = np.divmod(np.arange(len(batch) * len(self.actions)), len(self.actions) or 1)
        return self.step(batch.take(parents), actions, dice)
