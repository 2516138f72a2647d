"""Worlds that have a score and no goal: learning from them, and playing them."""

import json
from itertools import groupby
from random import Random

import numpy as np
import pytest
from PIL import Image

import rulekit
from rulekit.agents.random_actions import RandomActions
from rulekit.errors import RulekitError

gymnasium = pytest.importorskip("gymnasium")


class Ladder(gymnasium.Env):
    """Each rung but the first pays 1 on the way up, and any other action is a fall. It is numbered from 5."""

    action_space = gymnasium.spaces.Discrete(2, start=5)
    observation_space = gymnasium.spaces.Discrete(100)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.rung = 0
        return self.rung, {}

    def step(self, action):
        self.rung += action == 6
        return self.rung, float(action == 6 and self.rung > 1), action == 5, False, {}


class Catch(gymnasium.Env):
    """A ball falls from a random column. Channel 0 is the cup, and channel 1 the ball."""

    action_space = gymnasium.spaces.Discrete(3)
    observation_space = gymnasium.spaces.Box(0, 1, (5, 5, 2), bool)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cup, self.x, self.y = 2, self.np_random.integers(5), 0
        return self.frame(), {}

    def step(self, action):
        self.cup, self.y = min(max(self.cup + action - 1, 0), 4), self.y + 1
        return self.frame(), float(self.y == 4 and self.x == self.cup), self.y == 4, False, {}

    def frame(self):
        cells = np.zeros((5, 5, 2), bool)
        cells[4, self.cup, 0] = cells[self.y, self.x, 1] = True
        return cells


def ladder():
    return rulekit.GymWorld(gymnasium.wrappers.TimeLimit(Ladder(), 30))


def test_learning_gets_further_than_random_play_and_a_time_limit_is_no_ending(tmp_path):
    rungs = []
    watched = gymnasium.wrappers.TransformObservation(ladder().env, lambda n: rungs.append(n) or n, None)
    model = rulekit.learn(rulekit.GymWorld(watched), steps=400)
    assert max(rungs) == 30
    run = rulekit.run(ladder(), model, episodes=2, gif=tmp_path / "climb.gif")
    assert run.mean_return == 29 and all(attempt.truncated and not attempt.surprises for attempt in run.attempts)
    assert Image.open(tmp_path / "climb.gif").n_frames == 31
    env = rulekit.environment(model, ladder())
    env.reset()
    assert [env.step(action)[1:3] for action in (6, 6, 5)] == [(0, False), (1, False), (0, True)]


def test_it_learns_while_it_plays():
    run = rulekit.run(ladder(), learn=True, episodes=120, max_steps=10)
    assert max(attempt.reward for attempt in run.attempts[-5:]) == 9


def test_frames_are_learned_played_and_stood_in_for():
    model = rulekit.learn(rulekit.GymWorld(Catch()), steps=800)
    run = rulekit.run(rulekit.GymWorld(Catch()), model, episodes=10, seed=50)
    assert run.mean_return == 1 and not any(attempt.truncated for attempt in run.attempts)
    env, original = rulekit.environment(model, rulekit.GymWorld(Catch())), Catch()
    assert env.observation_space == original.observation_space
    for seed in range(3):
        assert np.array_equal(env.reset(seed=seed)[0], original.reset(seed=seed)[0])
        assert np.array_equal(env.step(0)[0], original.step(0)[0])


def test_a_model_without_rewards_is_refused():
    model = rulekit.parse("rulekit 1 class world(value: int) action action_0, action_1")
    with pytest.raises(RulekitError, match="no reward to play for"):
        rulekit.run(ladder(), model)


@pytest.fixture(scope="module")
def lake():
    return rulekit.learn("gym:FrozenLake-v1", steps=1200)


def test_a_slippery_lake_pays_where_the_agent_arrives(lake):
    world = rulekit.GymWorld("FrozenLake-v1")
    env, start = world.env.unwrapped, world.start(0)
    (agent,) = start.state.group("agent")
    for cell in (0, 6, 10, 13, 14):
        state = start.state.updated([agent.updated(pos=(cell % 4, cell // 4))])
        for action, number in world.numbers.items():
            results = lake.predict(state, action).results(by_reward=True)
            learned = {(r.state.find(agent.id)["pos"], r.reward) for r in results}
            assert learned == {((after % 4, after // 4), paid) for _, after, paid, _ in env.P[cell][number]}


def test_the_command_reports_returns(lake, tmp_path, cli):
    (path := tmp_path / "lake.rules").write_text(str(lake))
    result = json.loads(cli("run", "gym:FrozenLake-v1", "--model", path, "--discount", "0.99", "--json").stdout)
    assert result["mean_return"] == result["solved"] / result["episodes"] > 0.4


def test_a_hand_of_cards_ends_by_sticking_or_past_21():
    model = rulekit.learn("gym:Blackjack-v1", steps=500, explore=False)
    hand = [{"id": 0, "class": "world", "value_0": 18, "value_1": 5, "value_2": 0}]
    assert model.predict(hand, "action_0").end_probability == 1
    for _, after, reward, _ in model.predict(hand, "action_1").results(by_reward=True):
        assert (after.find(0)["value_0"] > 21) == model.evaluator.ended(after) == (reward == -1)


def test_rewards_on_frames_that_nothing_tells_are_learned_as_their_mean():
    rng, frame = np.random.default_rng(0), np.eye(3, dtype=int)
    steps = [{"state": frame, "action": "wait", "next": frame, "reward": int(rng.random() < 0.1)} for _ in range(400)]
    mean = np.mean([step["reward"] for step in steps])
    assert rulekit.learn(steps).predict(frame, "wait").reward == pytest.approx(mean, rel=0.01)


def test_random_actions_go_over_to_single_steps_where_repeating_them_earns_nothing():
    random, offered, state, taken = RandomActions(Random(0)), [*map(rulekit.Action, "abcd")], rulekit.State.of(()), []
    for _ in range(2000):
        taken.append(action := random.action(offered, epsilon=1))
        random.see(rulekit.Transition(state, action, state))
    early, late = (len([*groupby(half)]) for half in (taken[:1000], taken[1000:]))
    assert early < 100 and late > 600
