from itertools import islice
from random import Random

import pytest

import rulekit
from rulekit.agents.exploring import Explorer, explore
from rulekit.agents.routes import safest, shortest
from rulekit.learners.base import Learner
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.catalog import make_world
from tests.agents.test_acting import GUN, Range


class Told(Learner):
    """Has its rules from the first step on, and never changes them."""

    def __init__(self, model):
        super().__init__()
        self._model = model

    def _learn(self, transition):
        self.revision = 1

    def model(self):
        return self._model


def explored(spec, learner, steps, seed=0):
    seen = []
    for transition in islice(explore(make_world(spec), learner, seed), steps):
        learner.update(transition)
        seen.append(transition)
    return seen


def unlocks(transitions):
    changes = (pair for seen in transitions for pair in seen.changed_objects())
    return sum(before.cls == "door" and before["locked"] for before, _ in changes)


def test_it_unlocks_doors_that_random_play_does_not(examples):
    pytest.importorskip("minigrid")
    spec = "gym:MiniGrid-DoorKey-8x8-v0"
    directed = explored(spec, Told(rulekit.load(examples / "minigrid-doorkey.rules")), 800)
    assert unlocks(directed) > 2 * unlocks(islice(make_world(spec).transitions(), 800))
    assert any(seen.terminal for seen in directed)


def test_wrong_rules_do_not_trap_it(examples, tmp_path):
    path = tmp_path / "ghost.rules"
    path.write_text((examples / "doors.rules").read_text().replace("not blocked", "true or blocked"))
    seen = explored("doors", Told(rulekit.load(path)), 300)
    assert len({(step.state, step.action) for step in seen}) > 150


def test_under_chance_it_keeps_away_from_the_edge():
    ledge, path, end, fall = (State.of([Object(0, "walker", {"at": n})]) for n in range(4))
    dash, walk = Action("dash"), Action("walk")
    graph = {
        ledge: {dash: [(0.1, end), (0.9, fall)], walk: [(1, path)]},
        path: {walk: [(0.5, end), (0.5, path)]},
    }
    route = shortest({ledge: None, path: (ledge, walk), end: (ledge, dash)}, (end, walk))
    assert (route.actions, route.length) == ({ledge: dash, end: walk}, 2)
    assert safest(graph, route).actions == {ledge: walk, path: walk, end: walk}


def test_what_it_learns_in_a_small_level_solves_a_larger_one():
    pytest.importorskip("minigrid")
    model = rulekit.learn("gym:MiniGrid-DoorKey-5x5-v0", steps=700)
    assert rulekit.run("gym:MiniGrid-DoorKey-8x8-v0", model, episodes=3).solved == 3


@pytest.mark.parametrize("spec", ["doors", "fish", "blocks"])
def test_the_seed_decides_the_play(spec):
    first, again, other = (explored(spec, rulekit.Mdl(), 40, seed) for seed in (1, 1, 2))
    assert first == again != other


def test_it_follows_rules_with_hidden_attributes_and_end():
    """The gun's state looks the same while it reloads, so the rules only hold if `wait` is carried."""

    class Knowing:
        revision = 0

        def model(self):
            return GUN

    explorer = Explorer(learner := Knowing(), Random(0))
    learner.revision, fired = 1, 0
    for seed in range(5):
        fired += sum(seen.action.name == "fire" for seen in islice(explorer.play(Range().start(seed)), 20))
        assert not explorer._surprises
    assert fired > 5
