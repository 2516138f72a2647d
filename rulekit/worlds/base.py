"""What every world offers, and the base of the built-in simulators."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from random import Random
from typing import ClassVar

from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Chances, Transition


class Episode(ABC):
    """One level of a world, being played."""

    state: State
    over: bool = False
    """Whether no further step is possible: the episode ended, or ran out of time."""
    succeeded: bool | None = None
    """The world's own verdict so far, or None if it has none and the goal decides."""

    @abstractmethod
    def actions(self) -> Sequence[Action]:
        """The actions that may be tried now."""

    @abstractmethod
    def step(self, action: Action) -> Transition:
        """Act, and move `state` on."""

    @abstractmethod
    def goal(self) -> str | None:
        """The level's default goal, in the rule language."""


class World(ABC):
    """A source of levels. A built-in world is a frozen dataclass whose fields are its parameters."""

    name: str
    stochastic: bool = False
    steps: int = 1
    """How many random steps `transitions` takes in each level."""
    step_limit: int | None = None
    """After how many steps it cuts an episode short, if it does."""
    method: ClassVar[str] = "mdl"
    """The learner that suits it."""
    explores: ClassVar[bool] = False
    """Whether learning explores it by default, since random play would miss what matters."""

    @property
    def batch_size(self) -> int | None:
        """How many transitions a learner that trains in one batch should draw, if not its own default."""
        return None

    @abstractmethod
    def start(self, seed: int) -> Episode:
        """A new episode. The same seed gives the same level and the same luck."""

    def transitions(self, seed: int = 0) -> Iterator[Transition]:
        """Endless random play."""
        rng = Random(seed)
        while True:
            episode = self.start(rng.getrandbits(31))
            for _ in range(self.steps):
                yield episode.step(rng.choice(episode.actions()))
                if episode.over:
                    break


class Simulator(World):
    """A world given by plain functions of a state, so that it can also be asked about recorded states."""

    @abstractmethod
    def level(self, rng: Random) -> State: ...

    @abstractmethod
    def actions(self, state: State) -> Sequence[Action]: ...

    @abstractmethod
    def step(self, state: State, action: Action, rng: Random) -> State: ...

    @abstractmethod
    def goal(self, state: State, rng: Random) -> str:
        """A goal worth planning for from this level, in the rule language."""

    def chances(self, state: State, action: Action) -> Chances | None:
        """The true distribution of the next state, where a stochastic world can state it."""
        return None

    def start(self, seed: int) -> Episode:
        return _Simulation(self, seed)


class _Simulation(Episode):
    def __init__(self, world: Simulator, seed: int) -> None:
        self._world = world
        self._seed = seed
        self._rng = Random(seed)
        self.state = self._level = world.level(self._rng)

    def actions(self) -> Sequence[Action]:
        return self._world.actions(self.state)

    def step(self, action: Action) -> Transition:
        world, before = self._world, self.state
        self.state = world.step(before, action, self._rng)
        truth = world.chances(before, action) if world.stochastic else [[(1.0, self.state)]]
        return Transition(before, action, self.state, truth=truth)

    def goal(self) -> str:
        return self._world.goal(self._level, Random(self._seed))
