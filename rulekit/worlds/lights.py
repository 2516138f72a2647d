"""The lights world of the QORA paper: relations without a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.grid import the
from rulekit.worlds.parameters import Bounded, parameter

_TURNS = {"INCR": 1, "DECR": -1}
_ACTIONS = [Action(name) for name in ("NOOP", *_TURNS, "SWITCH")]


@dataclass(frozen=True, kw_only=True)
class Lights(Bounded):
    """A switch is tuned to a channel, and toggles the light on that channel."""

    name = "lights"
    method = "qora"
    lights: int = parameter(10, 1, 100_000, "the most lights in a level")
    fewest: int = parameter(2, 1, 100_000, "the fewest lights in a level")

    def level(self, rng: Random) -> State:
        count = rng.randint(min(self.fewest, self.lights), self.lights)
        lights = [Object(n + 1, "light", {"channel": n, "on": rng.getrandbits(1)}) for n in range(count)]
        return State.of([Object(0, "switch", {"channel": rng.randrange(count)}), *lights])

    def actions(self, state: State) -> Sequence[Action]:
        return _ACTIONS

    def step(self, state: State, action: Action, rng: Random) -> State:
        switch = the(state, "switch")
        if action.name in _TURNS:
            return state.updated([switch.updated(channel=switch["channel"] + _TURNS[action.name])])
        if action.name == "SWITCH":
            tuned = [light for light in state.group("light") if light["channel"] == switch["channel"]]
            return state.updated([light.updated(on=1 - light["on"]) for light in tuned])
        return state

    def goal(self, state: State, rng: Random) -> str:
        """All lights on, or all off if they are on already."""
        return f"forall l: light (l.on = {int(not all(light['on'] for light in state.group('light')))})"
