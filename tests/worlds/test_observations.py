"""Environments that rulekit has no adapter for."""

from importlib.metadata import EntryPoint

import numpy as np
import pytest

import rulekit
from rulekit.errors import RulekitError
from rulekit.runtime.plain import as_state
from rulekit.runtime.transition import Action
from rulekit.worlds.catalog import make_world
from rulekit.worlds.gym import GymWorld

gymnasium = pytest.importorskip("gymnasium")


class Showing(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(2)
    observation_space = gymnasium.spaces.Discrete(1)

    def __init__(self, observation=0, **settings):
        self.observation, self.settings = observation, settings

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, 0.0, False, False, {}


def register():
    gymnasium.register("Plugged/Showing-v0", Showing, disable_env_checker=True)


@pytest.fixture
def plugin(monkeypatch):
    point = EntryPoint("Plugged", f"{__name__}:register", "gymnasium.envs")
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group, name: [point] * (name == point.name))
    yield "gym:Plugged/Showing-v0"
    gymnasium.registry.pop("Plugged/Showing-v0", None)


def seen(observation, **options):
    return GymWorld(Showing(observation), **options).start(0).state


@pytest.mark.parametrize(
    ("observation", "grid", "attributes"),
    [
        ((0, (1, np.array([2, 3]))), None, {"value_0": 0, "value_1_0": 1, "value_1_1": (2, 3)}),
        ({"at": (4, 5), "bag": {"keys": 2, "lit": True}}, None, {"at": (4, 5), "bag_keys": 2, "bag_lit": True}),
        (np.array([True, False]), None, {"value": (1, 0)}),
        (np.array([3.0, 4.0]), None, {"value_0": 3, "value_1": 4}),
        (np.array([0.26, -1.0], np.float32), 0.1, {"value_0": 3, "value_1": -10}),
        ({"speed": np.array([0.5]), "gear": 2}, 0.25, {"speed": 2, "gear": 2}),
    ],
)
def test_the_parts_of_an_observation_are_attributes(observation, grid, attributes):
    (thing,) = seen(observation, grid=grid).objects
    assert thing.attributes == attributes


def test_no_key_is_lost_to_a_name_that_is_taken():
    (thing,) = seen({"id": 1, "class": 2, "a_b": 3, "a": {"b": 4}}).objects
    assert (thing.id, thing.cls, sorted(thing.attributes.values())) == (0, "world", [1, 2, 3, 4])
    assert {"id", "class"}.isdisjoint(thing.attributes)


def test_a_grid_is_a_frame():
    drawn = as_state({"legend": {".": [], "@": "hero", "#": "wall"}, "grid": ["@.#", "..#"]})
    numbers = np.array([[1, 0, 2], [0, 0, 2]])
    assert seen(numbers, legend=[None, "hero", "wall"]) == drawn
    assert seen(np.dstack([numbers == 1, numbers == 2]), legend=["hero", "wall"]) == drawn
    beside = seen({"map": numbers, "fuel": 7})
    assert (beside.grid["size"], beside.grid["fuel"], len(beside.group("kind2"))) == ((3, 2), 7, 2)


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (np.array([0.5]), "--grid SIZE"),
        (np.array([np.nan]), "not a number"),
        (np.full((4, 4, 3), 255), "only 0 and 1.*a function `objects`"),
        ((np.eye(2), np.eye(2)), "2 grids"),
        (None, "not made of numbers"),
    ],
)
def test_what_cannot_be_read_is_named(observation, message):
    with pytest.raises(RulekitError, match=f"Showing: .*{message}"):
        seen(observation)


def test_the_grid_option_reaches_a_named_world():
    (step,) = rulekit.transitions("gym:MountainCar-v0", steps=1, grid=0.01)
    assert -60 <= step.state.objects[0]["value_0"] <= -40


def test_settings_are_literals_and_a_package_registers_its_namespace(plugin):
    world = make_world(f"{plugin}:at=(2,-3),rows=[SF,'H,G'],cap=None,mode=none,map=8x8,by={{a:true}},actions=[no,go]")
    expected = {"at": (2, -3), "rows": ["SF", "H,G"], "cap": None, "mode": "none", "map": "8x8", "by": {"a": True}}
    assert world.env.unwrapped.settings == expected
    assert world.start(0).actions() == [Action("no"), Action("go")]
    for text in ("(2,3", "[print(1)]"):
        with pytest.raises(RulekitError, match="is no value"):
            make_world(f"{plugin}:at={text}")


def test_actions_are_those_of_the_outermost_wrapper():
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    two = gymnasium.wrappers.TransformAction(lake, [2, 1].__getitem__, gymnasium.spaces.Discrete(2))
    episode = GymWorld(two).start(0)
    assert episode.actions() == [Action("right"), Action("down")]
    assert episode.step(Action("right")).next.find(0)["pos"] == (1, 0)


def test_the_goal_square_wins_whatever_it_pays():
    for moves, won in (("down down right right down right", True), ("down right", False)):
        episode = make_world("gym:FrozenLake-v1:is_slippery=false,reward_schedule=(0,5,-1)").start(0)
        for move in moves.split():
            episode.step(Action(move))
        assert (episode.over, episode.succeeded) == (True, won)
