"""A world's training and test splits as tensors, and the scores of a network on them. This imports torch."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import islice
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, one_hot

from rulekit.learners.neural_nid.layout import find_layout
from rulekit.runtime.inference import SchemaWatcher
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.catalog import make_world
from rulekit.worlds.incline import Incline

ROLLOUTS = 100
TEST_EPISODES = 2000
_OTHER_SEED = 10**6

Forecast = Callable[[Tensor, Tensor], Tensor]
"""From levels x[batch, object, cell] and the numbers of actions, the next levels."""


class Steps(NamedTuple):
    """Transitions, by any leading dimensions. A state is the cell of each object."""

    before: Tensor
    actions: Tensor
    after: Tensor


class Scores(NamedTuple):
    cross_entropy: list[float]
    """The paper's measure: a mean over objects and cells, summed over the steps so far."""
    compound: list[float]
    """This and `exact` are those of `rollout_error`."""
    exact: float


class Splits:
    def __init__(self, world: Incline) -> None:
        self.world, watcher = world, SchemaWatcher()
        for transition in (recording := self.recording(0)):
            watcher.see(transition)
        self.layout = find_layout(watcher.schema(), recording, None, None)
        self.samples = {split: self._sampled(split, ROLLOUTS, _OTHER_SEED) for split in ("train", "test")}
        self._rollouts = {split: self.steps(sample) for split, sample in self.samples.items()}
        self.training = lru_cache(maxsize=100)(lambda seed, count: self.steps(self.recording(seed, count)))

    def recording(self, seed: int, count: int = 0) -> list[Transition]:
        return [*islice(self.world.transitions(seed), count or self.world.batch_size)]

    def steps(self, transitions: Sequence[Transition]) -> Steps:
        @cache
        def cells(state: State) -> list[int]:
            return [thing["position"] for thing, _ in sorted(self.layout.placed(state), key=lambda pair: pair[1])]

        rows = ((cells(t.state), self.layout.actions.index(t.action.name), cells(t.next)) for t in transitions)
        return Steps(*map(torch.tensor, zip(*rows)))

    @cached_property
    def whole_test(self) -> list[Transition]:
        """Each step that follows from a test start of the plain plane; with an agent, seeded episodes."""
        if type(self.world) is not Incline:
            return self._sampled("test", TEST_EPISODES, _OTHER_SEED + 1)
        action, rng = Action("step"), Random(0)
        successors: dict[State, State] = {}
        for state in replace(self.world, split="test").layouts():
            while state not in successors:
                successors[state] = self.world.step(state, action, rng)
                state = successors[state]
        return [Transition(before, action, after) for before, after in successors.items()]

    @cached_property
    def whole_steps(self) -> Steps:
        return self.steps(self.whole_test)

    def scores(self, forecast: Forecast, split: str) -> Scores:
        """For the cross entropy a prediction is fed back as it is, and for the others its likeliest state."""
        before, actions, after = (column.unflatten(0, (-1, self.world.steps)) for column in self._rollouts[split])
        blurred = sharp = self.levels(before[:, 0])
        losses, mistakes = [], []
        for action, true in zip(actions.unbind(1), after.unbind(1)):
            blurred, likeliest = forecast(blurred, action), forecast(sharp, action).argmax(dim=-1)
            sharp = self.levels(likeliest)
            losses.append(binary_cross_entropy(blurred, self.levels(true)))
            mistakes.append(likeliest != true)
        wrong = torch.stack(mistakes).double()
        exact = (wrong.sum(dim=(0, 2)) == 0).double().mean().item()
        return Scores(torch.stack(losses).cumsum(0).tolist(), wrong.mean(dim=(1, 2)).cumsum(0).tolist(), exact)

    def solves(self, forecast: Forecast) -> bool:
        """Whether the likeliest state is right throughout the test split."""
        blocks = zip(*(column.split(1000) for column in self.whole_steps))
        return all(forecast(self.levels(x), action).argmax(dim=-1).equal(true) for x, action, true in blocks)

    def levels(self, cells: Tensor) -> Tensor:
        return one_hot(cells, self.world.length).float()

    def _sampled(self, split: str, episodes: int, seed: int) -> list[Transition]:
        return [*islice(replace(self.world, split=split).transitions(seed), episodes * self.world.steps)]


@cache
def splits_of(name: str) -> Splits:
    world = make_world(name)
    assert isinstance(world, Incline)
    return Splits(world)
