"""What an environment's wrappers do to its actions and its time limit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

_PROBES = 15
"""How often a wrapper is asked what it makes of an action, since it may be random."""


def wrappers(env: Any) -> Iterator[Any]:
    """From the outermost in."""
    from gymnasium import Wrapper

    while isinstance(env, Wrapper):
        yield env
        env = env.env


def step_limit(env: Any) -> int | None:
    """The least of the limits of the `TimeLimit` wrappers, and of MiniGrid's own."""
    from gymnasium.wrappers import TimeLimit

    limits = [wrapper._max_episode_steps for wrapper in wrappers(env) if isinstance(wrapper, TimeLimit)]
    if any(cls.__module__ == "minigrid.minigrid_env" for cls in type(env.unwrapped).__mro__):
        limits.append(env.unwrapped.max_steps)
    return min(limits, default=None)


def changes_actions(env: Any) -> bool:
    from gymnasium import ActionWrapper

    return any(isinstance(w, ActionWrapper) or w.action_space != w.env.action_space for w in wrappers(env))


def action_names(env: Any, inner: Sequence[str]) -> Sequence[str]:
    """The names of the outermost actions, given those of the unwrapped environment. Unknown ones are numbered."""
    if inner and not changes_actions(env):
        return inner
    space = env.action_space
    meant = [_passed_on(env, number) for number in range(space.start, space.start + space.n)] if inner else []
    names = [inner[number] if number in range(len(inner)) else None for number in meant] or [None] * space.n
    return [name if name and name not in names[:n] else f"action_{n}" for n, name in enumerate(names)]


def _passed_on(env: Any, number: Any) -> Any:
    """The action that most often reaches the unwrapped environment, or None if a wrapper does not tell."""
    from gymnasium import ActionWrapper
    from gymnasium.spaces import Discrete

    for wrapper in wrappers(env):
        if isinstance(wrapper, ActionWrapper) and isinstance(wrapper.env.action_space, Discrete):
            ((number, _),) = Counter(int(copy(wrapper).action(number)) for _ in range(_PROBES)).most_common(1)
        elif wrapper.action_space != wrapper.env.action_space:
            return None
    return number
