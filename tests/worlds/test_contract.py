"""What every world promises, whoever wrote it."""

from itertools import islice

import pytest

from rulekit.formats.rules import parse_condition
from rulekit.runtime.inference import SchemaWatcher
from rulekit.runtime.model import Model
from rulekit.runtime.plain import as_state, plain_state
from rulekit.runtime.prediction import Prediction
from rulekit.worlds.catalog import WORLDS, make_world

EXTREMES = [
    "paths:n=1",
    "lights:lights=1",
    "fish:fish=7,size=5",
    "players:n=30,size=5",
    "complex:n=0",
    "complex:size=5",
]
GYM = ["Taxi-v4", "Taxi-v4:is_rainy=true", "FrozenLake-v1", "CliffWalking-v1"]
GYM += [f"MiniGrid-{name}-v0" for name in ("DoorKey-5x5", "LavaGapS5", "Unlock", "KeyCorridorS3R1", "Fetch-5x5-N2")]


@pytest.fixture(scope="module", params=[*WORLDS, *EXTREMES, *(f"gym:{id}" for id in GYM)])
def world(request):
    return make_world(request.param)


def sample(world, seed=0):
    return list(islice(world.transitions(seed), 60))


def test_the_seed_decides_the_play(world):
    assert sample(world, 1) == sample(world, 1) != sample(world, 2)


def test_states_are_plain_data_with_distinct_ids(world):
    for seen in sample(world):
        assert as_state(plain_state(seen.next)) == seen.next


def test_what_happens_was_possible(world):
    for seen in sample(world):
        if seen.truth is not None:
            assert all(sum(chance for chance, _ in part) == pytest.approx(1) for part in seen.truth)
            chance = Prediction.of_chances(seen.state, seen.truth).probability(seen.next)
            assert chance > 0 if world.stochastic else chance == 1


def test_an_episode_goes_on_from_its_state(world):
    episode = world.start(3)
    before = episode.state
    seen = episode.step(episode.actions()[-1])
    assert (seen.state, seen.next) == (before, episode.state)


def test_the_default_goal_speaks_of_the_worlds_objects(world):
    watcher = SchemaWatcher()
    for seen in sample(world):
        watcher.see(seen)
    for seed in range(3):
        episode = world.start(seed)
        goal = episode.goal()
        watcher.see(episode.step(episode.actions()[0]))
        model = Model(watcher.schema())
        assert model.evaluator.compile(parse_condition(goal, model))(episode.state) in (False, True)
        assert world.start(seed).goal() == goal


@pytest.mark.parametrize("name", WORLDS)
def test_a_listed_world_introduces_itself(name):
    assert WORLDS[name].name == name
    assert WORLDS[name].method in ("qora", "mdl", "neural-nid")
    assert WORLDS[name].__doc__.splitlines()[0].endswith(".")
