"""A Gymnasium environment, played as a world."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

from rulekit import limits
from rulekit.errors import RulekitError, choices, require_extra
from rulekit.logic.numbers import exact
from rulekit.runtime.frames import check_sizes
from rulekit.runtime.legends import Legend
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import Episode, World
from rulekit.worlds.gym.adapter import Adapter
from rulekit.worlds.gym.minigrid import MiniGrid
from rulekit.worlds.gym.own import Objects, Own, observed
from rulekit.worlds.gym.toy_text import CliffWalking, FrozenLake, Taxi
from rulekit.worlds.gym.wrappers import action_names, changes_actions, step_limit

if TYPE_CHECKING:  # This module must load without the extra.
    import gymnasium

    Env = gymnasium.Env[Any, Any]

_ADAPTERS: dict[str, Callable[[Any], Adapter]] = {
    "gymnasium.envs.toy_text.taxi": Taxi,
    "gymnasium.envs.toy_text.frozen_lake": FrozenLake,
    "gymnasium.envs.toy_text.cliffwalking": CliffWalking,
    "minigrid.minigrid_env": MiniGrid,
}
"""By the module of an environment's class, which spares importing the others."""


class GymWorld(World):
    """A Gymnasium environment with discrete actions, seen as objects.

    `env` is the environment, or its id with `settings` to make it from. MiniGrid, Taxi, FrozenLake and
    CliffWalking have objects of their own. For another, `objects` may turn an observation into objects. Without
    it, a grid is a frame whose channels or numbers `legend` names, and other numbers are attributes, with decimals
    counted in steps of `grid`. `actions` names the actions in order, `goal` is a condition in the rule language or
    a function from a level to one, and `stochastic` says that it is random. An episode succeeds if it terminates
    with a positive reward, unless its `info` has `is_success`. The environment plays one episode at a time.
    """

    steps = 200
    explores = True

    def __init__(
        self,
        env: Env | str,
        objects: Objects | None = None,
        goal: str | Callable[[State], str] | None = None,
        *,
        actions: Sequence[str] | None = None,
        stochastic: bool | None = None,
        settings: Mapping[str, Any] | None = None,
        legend: Mapping[Any, Any] | Sequence[Any] | None = None,
        grid: float | None = None,
    ) -> None:
        require_extra("gym", "gymnasium", purpose="a Gymnasium world")
        from gymnasium.spaces import Discrete

        self.env = _make(env, settings or {}) if isinstance(env, str) else env
        self.name = self.env.spec.id if self.env.spec else type(self.env.unwrapped).__name__
        space = self.env.action_space
        if not isinstance(space, Discrete):
            raise RulekitError(f"{self.name} has the actions {space}, and rules need `Discrete` ones")
        kinds = None if legend is None else Legend(legend)
        self._adapter = _adapter(self.env.unwrapped, objects, lambda seen: observed(seen, kinds, grid))
        self._tells_chances = not changes_actions(self.env)
        names = actions or action_names(self.env, self._adapter.actions)
        if actions and not len(set(actions)) == len(actions) == space.n:
            raise RulekitError(f"{self.name} has {space.n} actions, so `actions` needs {space.n} different names")
        self.numbers = {Action(name): number for number, name in enumerate(names, int(space.start))}
        """The environment's number for each action."""
        shape = self.env.observation_space.shape or ()
        layered = len(shape) == 3 and not (objects or hasattr(self.env.unwrapped, "objects"))
        self.channels = (kinds.kinds if kinds else [f"kind{n}" for n in range(shape[2])]) if layered else []
        """The kinds in the environment's order, if it shows frames with channels."""
        self._goal = goal or self._adapter.goal
        self._playing: Episode | None = None
        self.stochastic = self._adapter.stochastic if stochastic is None else stochastic
        self.step_limit = step_limit(self.env)

    def start(self, seed: int) -> Episode:
        from gymnasium.error import Error

        try:
            with redirect_stdout(sys.stderr):  # Some level generators chatter, and stdout is for results.
                observation, _ = self.env.reset(seed=seed % 2**64)
            self._playing = _GymEpisode(self, self._adapter.first_state(observation))
        except (RulekitError, Error) as error:
            raise RulekitError(f"{self.name}: {error}") from None
        return self._playing


class _GymEpisode(Episode):
    def __init__(self, world: GymWorld, level: State) -> None:
        self._world = world
        self._goal = world._goal if isinstance(world._goal, str) else world._goal(level)
        self.state = level
        self.succeeded = False

    def actions(self) -> Sequence[Action]:
        return list(self._world.numbers)

    def step(self, action: Action) -> Transition:
        world, adapter, before = self._world, self._world._adapter, self.state
        if self.over or world._playing is not self:
            raise RulekitError(f"this episode of {world.name} is over; start another")
        if action not in world.numbers:
            raise RulekitError(f"{world.name} has no action `{action}`{choices(map(str, world.numbers))}")
        truth = adapter.chances(world.numbers[action]) if world._tells_chances else None
        observation, reward, terminated, truncated, info = world.env.step(world.numbers[action])
        try:
            self.state = _sharing(before, adapter.state(observation))
            check_sizes(before, self.state)
        except RulekitError as error:
            raise RulekitError(f"{world.name}: {error}") from None
        self.over = bool(terminated or truncated)
        self.succeeded = bool(info.get("is_success", terminated and adapter.won(self.state, float(reward))))
        earned = exact(float(reward)) if abs(float(reward)) <= limits.INTEGER else None
        return Transition(before, action, self.state, bool(terminated), earned, truth=truth)

    def goal(self) -> str | None:
        return self._goal


def _make(id: str, settings: Mapping[str, Any]) -> Env:
    import gymnasium

    if id.lower().startswith(("minigrid", "babyai")):
        require_extra("gym", "minigrid", purpose=id)
        import minigrid  # noqa: F401  (It registers its environments.)
    try:
        if "/" in id:
            _register(id.partition("/")[0])
        return gymnasium.make(id, **settings)
    except Exception as error:  # An environment may refuse its settings with an exception of any kind.
        given = "".join(f", {key}={value}" for key, value in settings.items())
        reason = str(error).partition(" was raised from the environment creator")[0]
        raise RulekitError(f"Gymnasium cannot make {id}{given}: {type(error).__name__}: {reason}") from None


def _register(namespace: str) -> None:
    """Let the installed package that offers this namespace, if any, register its environments."""
    from importlib.metadata import entry_points

    import gymnasium

    if all(spec.namespace != namespace for spec in gymnasium.registry.values()):
        for plugin in entry_points(group="gymnasium.envs", name=namespace):
            plugin.load()()


def _adapter(env: Env, objects: Objects | None, otherwise: Objects) -> Adapter:
    if callable(objects := objects or getattr(env, "objects", None)):
        return Own(env, objects)
    for cls in type(env).__mro__:
        if cls.__module__ in _ADAPTERS:
            return _ADAPTERS[cls.__module__](env)
    return Own(env, otherwise)


def _sharing(before: State, after: State) -> State:
    """`after`, with the groups of `before` where they are equal, so that their indexes are built once."""
    groups = {cls: before.group(cls) if before.group(cls) == group else group for cls, group in after.groups.items()}
    return State(groups, after.tables, after.functions)
