from collections import Counter
from itertools import islice

import pytest

import rulekit
from rulekit.errors import RulekitError
from rulekit.runtime.transition import Action
from rulekit.worlds.catalog import make_world
from rulekit.worlds.gym import GymWorld

gymnasium = pytest.importorskip("gymnasium")
pytest.importorskip("minigrid")


def play(episode, actions):
    return [episode.step(Action(name)) for name in actions.split()]


def cells(state, cls):
    return sorted(thing["pos"] for thing in state.group(cls))


@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake-v1:map_name=8x8", "CliffWalkingSlippery-v1"])
def test_the_objects_of_a_map_explain_the_environments_table(name):
    world = make_world(f"gym:{name}")
    env, episode = world.env.unwrapped, world.start(0)
    state, names = episode.state, [action.name for action in episode.actions()]
    width = max(x for x, _ in cells(state, "wall"))
    steps = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
    final = cells(state, "hole") + cells(state, "goal")
    for number, rows in env.P.items():
        y, x = divmod(number, width)
        if (x, y) in final + cells(state, "cliff"):
            continue
        for action, row in rows.items():
            dx, dy = steps[names[action]]
            targets = [(x + dx, y + dy), (x + dy, y + dx), (x - dy, y - dx)]
            targets = [(x, y) if cell in cells(state, "wall") else cell for cell in targets]
            targets = [cells(state, "start")[0] if cell in cells(state, "cliff") else cell for cell in targets]
            listed = Counter((divmod(after, width)[::-1], ends) for _, after, _, ends in row)
            assert listed == Counter((cell, cell in final) for cell in targets)


def test_the_objects_of_taxi_explain_its_moves_and_endings():
    steps = {"south": (0, 1), "north": (0, -1), "east": (1, 0), "west": (-1, 0)}
    endings = 0
    for seen in islice(make_world("gym:Taxi-v4").transitions(), 4000):
        ((x, y),), (dx, dy) = cells(seen.state, "taxi"), steps.get(seen.action.name, (0, 0))
        fenced = dx and (min(x, x + dx), y) in cells(seen.state, "fence")
        free = 0 <= x + dx < 5 and 0 <= y + dy < 5 and not fenced
        assert cells(seen.next, "taxi") == [(x + dx, y + dy) if free else (x, y)]
        (passenger,) = seen.next.group("passenger")
        assert passenger["pos"] in cells(seen.next, "taxi" if passenger["aboard"] else "depot")
        assert seen.terminal == (not passenger["aboard"] and [passenger["pos"]] == cells(seen.next, "destination"))
        endings += seen.terminal
    assert endings


def test_minigrid_follows_its_written_rules(examples):
    model = rulekit.load(examples / "minigrid-doorkey.rules")
    changed = set()
    for seen in islice(make_world("gym:MiniGrid-DoorKey-5x5-v0").transitions(), 1500):
        assert model.predict(seen.state, seen.action).most_likely() == seen.next
        changed |= {before.cls for before, _ in seen.changed_objects()}
    assert changed == {"agent", "key", "door"}


def test_the_truth_is_the_environments_own():
    (seen,) = play(make_world("gym:FrozenLake-v1:success_rate=0.8").start(0), "down")
    chances = {cells(state, "agent")[0]: chance for chance, state in seen.truth[0]}
    assert chances == pytest.approx({(0, 1): 0.8, (0, 0): 0.1, (1, 0): 0.1})


@pytest.mark.parametrize(
    ("spec", "actions", "terminal", "succeeded"),
    [
        ("FrozenLake-v1:is_slippery=false", "down down right right down right", True, True),
        ("FrozenLake-v1:is_slippery=false", "down right", True, False),
        ("FrozenLake-v1:is_slippery=false,max_episode_steps=2", "up up", False, False),
        ("CliffWalking-v1", "right up" + " right" * 11 + " down", True, True),
        ("MiniGrid-Empty-5x5-v0", "forward forward right forward forward", True, True),
        ("MiniGrid-DistShift1-v0", "forward forward", True, False),
        ("MiniGrid-Empty-5x5-v0:max_steps=1", "left", False, False),
    ],
)
def test_the_environment_judges_and_a_time_limit_is_no_ending(spec, actions, terminal, succeeded):
    episode = make_world(f"gym:{spec}").start(0)
    *earlier, last = play(episode, actions)
    assert not any(seen.terminal for seen in earlier)
    assert (episode.over, last.terminal, episode.succeeded) == (True, terminal, succeeded)
    with pytest.raises(RulekitError, match="is over"):
        play(episode, actions)


def test_the_agent_stands_on_the_goal_without_hiding_it():
    last = play(make_world("gym:MiniGrid-Empty-5x5-v0").start(0), "forward forward right forward forward")[-1]
    assert cells(last.next, "agent") == cells(last.next, "goal") == [(3, 3)]


def test_a_later_episode_ends_the_earlier():
    world = make_world("gym:CliffWalking-v1")
    first, _ = world.start(0), world.start(1)
    with pytest.raises(RulekitError, match="is over"):
        play(first, "up")


def test_whole_number_observations_need_no_function():
    episode = make_world("gym:Blackjack-v1").start(0)
    assert [*episode.state.objects[0].attributes] == ["value_0", "value_1", "value_2"]
    with pytest.raises(RulekitError, match="no action `hit`; choose from action_0, action_1"):
        play(episode, "hit")
    with pytest.raises(RulekitError, match=r"CartPole-v1: .*--grid.* a function `objects`"):
        make_world("gym:CartPole-v1").start(0)


def test_a_function_names_the_objects_of_any_environment():
    def objects(observation):
        return [{"id": "pole", "class": "pole", "leans": observation[2] > 0}]

    world = GymWorld(gymnasium.make("CartPole-v1"), objects, "true", actions=["left", "right"])
    episode = world.start(0)
    assert play(episode, "left " * 5)[-1].next.find("pole")["leans"] is True
    assert episode.goal() == "true"
    with pytest.raises(RulekitError, match="needs 2 different names"):
        GymWorld("CartPole-v1", objects, actions=["push"])


def test_rewards_are_recorded(tmp_path):
    rulekit.record("gym:CliffWalking-v1", tmp_path / "cliff.jsonl", steps=60)
    assert {transition.reward for transition in rulekit.transitions(tmp_path / "cliff.jsonl")} == {-1, -100}
