"""Worlds that may repeat the last action in place of the chosen one."""

from random import Random

import numpy as np
import pytest

import rulekit
from rulekit import Action
from rulekit.agents.stickiness import Stickiness
from rulekit.planning.returns import Maximiser
from rulekit.runtime.plain import as_state

WALK = rulekit.parse("""rulekit 2 class grid(size: int[2]) class kind1(position: int[2])
    action left with step = (-1, 0)
    action right with step = (1, 0)
    rule left, right for k: kind1 then k.position += step""")


@pytest.mark.parametrize("true", [0, 0.25])
def test_the_share_of_ignored_actions_is_estimated(true):
    stickiness, rng, state, last = Stickiness(WALK), Random(0), as_state(np.eye(1, 3, 1, int)), None
    for chosen in rng.choices([Action("left"), Action("right")], k=1000):
        last = last if last and rng.random() < true else chosen
        prediction, observed = WALK.evaluator.predict(state, chosen), WALK.evaluator.successor(state, last)
        assert stickiness.taken(state, chosen, prediction, observed)[0] == last
    assert stickiness.probability == pytest.approx(true, abs=0.05)


@pytest.mark.parametrize(("stickiness", "best"), [(0, "go"), (0.25, "stay")])
def test_a_reward_beside_a_cliff_is_left_if_the_next_step_may_stick(stickiness, best):
    model = rulekit.parse("""rulekit 2 class car(x: int, time: int) action go, stay
        rule * for c: car then c.time += 1
        rule go for c: car then c.x += 1, reward 1 when c.x = 0 and c.time = 0, end when c.x = 1""")
    state = as_state([{"id": 0, "class": "car", "x": 0, "time": 0}])
    agent = Maximiser(model, [Action("go"), Action("stay")], state, max_states=10)
    assert agent.action(state, 5, stickiness).name == best
