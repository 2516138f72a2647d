"""The worlds of the Neural NID paper: things on two slopes, which meet in a ridge or in a valley."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from random import Random
from typing import ClassVar

from rulekit.errors import RulekitError, choices
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.grid import color_goal
from rulekit.worlds.parameters import Bounded, parameter, require_choice, text_parameter

_PUSHES = {"left": -1, "right": 1, "grab_left": -1, "grab_right": 1}


@dataclass(frozen=True, kw_only=True)
class Incline(Bounded):
    """Some colours roll downhill unless they are blocked. Training shows two colours on one slope only."""

    name = "incline"
    method = "neural-nid"
    batch_size = 1600
    steps: int = parameter(8, 1, 100, "random steps taken in each level")
    length: int = parameter(12, 4, 200, "cells")
    ridge: int = parameter(0, 0, 199, "the first cell of the right slope; 0 for the middle")
    rolling: str = text_parameter("green+yellow", "the colours that roll, joined by +")
    fixed: str = text_parameter("red+purple", "the colours that do not")
    unseen: str = text_parameter("", "colours trained on the left only; by default each list's last")
    blockers: str = text_parameter("all", "which things block: all or fixed")
    split: str = text_parameter("train", "train, test (an unseen colour starts on the right) or all")

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self, "split", "train", "test", "all")
        require_choice(self, "blockers", "all", "fixed")
        if not (self.rollers and _words(self.fixed)) or len(set(self.colors)) < len(self.colors):
            raise RulekitError(f"{self.name}: `rolling` and `fixed` need a colour each, and none twice")
        if not self.held_out or not set(self.held_out) <= set(self.colors):
            raise RulekitError(f"{self.name}: `unseen` must name colours of the world{choices(self.colors)}")
        self.require("length", max(len(self.colors), 2 * len(self.held_out)), 200, " for these colours")
        if self.ridge:
            self.require("ridge", len(self.held_out), self.length - 1, f" at length {self.length}")

    @property
    def rollers(self) -> list[str]:
        return _words(self.rolling)

    @property
    def colors(self) -> list[str]:
        return self.rollers + _words(self.fixed)

    @property
    def held_out(self) -> list[str]:
        return _words(self.unseen) if self.unseen else [self.rollers[-1], self.colors[-1]]

    def on_right(self, position: int) -> bool:
        return position >= (self.ridge or self.length // 2)

    def downhill(self, position: int) -> int:
        return 1 if self.on_right(position) else -1

    def is_novel(self, state: State) -> bool:
        """Whether a held-out colour is on the right slope, which training never shows."""
        things, held_out = state.group("thing"), self.held_out
        return any(thing["color"] in held_out and self.on_right(thing["position"]) for thing in things)

    def level(self, rng: Random) -> State:
        colors = sorted(self.colors, key=lambda color: color not in self.held_out)
        while True:
            free, cells = list(range(self.length)), []
            for color in colors:
                confined = self.split == "train" and color in self.held_out
                cells.append(rng.choice([cell for cell in free if not (confined and self.on_right(cell))]))
                free.remove(cells[-1])
            state = _things(colors, cells)
            if self.split != "test" or self.is_novel(state):
                return state

    def layouts(self) -> Iterator[State]:
        """Every way to place the things in this split."""
        for cells in permutations(range(self.length), len(self.colors)):
            state = _things(self.colors, cells)
            if self.split == "all" or self.is_novel(state) == (self.split == "test"):
                yield state

    def actions(self, state: State) -> Sequence[Action]:
        return [Action("step")]

    def step(self, state: State, action: Action, rng: Random) -> State:
        return state.updated(self._rolled(thing, state.group("thing")) for thing in state.group("thing"))

    def goal(self, state: State, rng: Random) -> str:
        """The last rolling colour where it comes to rest."""
        for _ in range(self.length + len(self.colors)):
            state = self.step(state, Action("step"), rng)
        ball = next(thing for thing in state.group("thing") if thing["color"] == self.rollers[-1])
        return color_goal(ball["color"], ball["position"])

    def _rolled(self, thing: Object, obstacles: Iterable[Object]) -> Object:
        rollers, step = self.rollers, self.downhill(thing["position"])
        ahead = [other for other in obstacles if other["position"] == thing["position"] + step]
        blocked = any(self.blockers == "all" or other["color"] not in rollers for other in ahead)
        return self._moved(thing, step) if thing["color"] in rollers and not blocked else thing

    def _moved(self, thing: Object, step: int) -> Object:
        target = thing["position"] + step
        return thing.updated(position=target) if 0 <= target < self.length else thing


@dataclass(frozen=True, kw_only=True)
class InclineAgent(Incline):
    """The inclined plane with an agent, who passes through things and can carry those in its cell."""

    name = "incline-agent"
    batch_size = 4000
    carried_things_block: ClassVar[bool] = True

    def level(self, rng: Random) -> State:
        agent = Object(len(self.colors), "agent", {"position": rng.randrange(self.length)})
        return super().level(rng).updated([agent])

    def actions(self, state: State) -> Sequence[Action]:
        return [Action(name) for name in _PUSHES]

    def step(self, state: State, action: Action, rng: Random) -> State:
        [agent] = state.group("agent")
        push = _PUSHES[action.name]
        grabbed = agent["position"] if action.name.startswith("grab") else None
        obstacles = [t for t in state.group("thing") if self.carried_things_block or t["position"] != grabbed]
        things = [
            self._moved(thing, push) if thing["position"] == grabbed else self._rolled(thing, obstacles)
            for thing in state.group("thing")
        ]
        return state.updated([*things, self._moved(agent, push)])

    def goal(self, state: State, rng: Random) -> str:
        """The last rolling colour on a cell of the right slope where it is not yet."""
        ball = next(thing for thing in state.group("thing") if thing["color"] == self.rollers[-1])
        right = [cell for cell in range(self.length) if self.on_right(cell) and cell != ball["position"]]
        return color_goal(ball["color"], rng.choice(right or [0]))

    def transitions(self, seed: int = 0) -> Iterator[Transition]:
        """Endless random play. Training drops each episode that carries a held-out colour to the right slope."""
        rng = Random(seed)
        while True:
            episode = self.start(rng.getrandbits(31))
            played = [episode.step(rng.choice(episode.actions())) for _ in range(self.steps)]
            if self.split != "train" or not any(self.is_novel(step.next) for step in played):
                yield from played


@dataclass(frozen=True, kw_only=True)
class InclineValley(InclineAgent):
    """The agent in a valley, whose two lowest cells are level. A ball rolls in the step that frees it."""

    name = "incline-valley"
    batch_size = 8000
    carried_things_block = False

    def downhill(self, position: int) -> int:
        level = self.on_right(position - 1) != self.on_right(position + 1)
        return 0 if level else -super().downhill(position)


def _words(text: str) -> list[str]:
    return text.replace("+", " ").split()


def _things(colors: Sequence[str], cells: Sequence[int]) -> State:
    placed = enumerate(zip(colors, cells))
    return State.of(Object(id, "thing", {"color": color, "position": cell}) for id, (color, cell) in placed)
