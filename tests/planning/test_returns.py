"""Acting for return: exactly where states can be listed, and by looking ahead elsewhere."""

from functools import cache
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulekit
from rulekit import Action
from rulekit.planning.returns import Maximiser
from rulekit.planning.returns.lookahead import Effort
from rulekit.runtime.memory import completed
from rulekit.runtime.plain import as_state

SLIGHT = Effort(depth=10, width=12, work=3_000)


def at(number):
    return as_state([{"id": 0, "class": "it", "at": number}])


def actions_of(model):
    return [Action(action.name) for action in model.schema.actions]


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([0.5, 1.0]))
def test_listed_states_get_the_best_action_for_the_steps_left(seed, discount):
    rng = Random(seed)
    table = {
        (state, name): [(chance, rng.randrange(4), rng.randint(-3, 3), rng.random() < 0.2) for chance in (0.25, 0.75)]
        for state in range(4)
        for name in "ab"
    }
    text = "rulekit 2\nclass it(at: int)\naction a, b\n"
    for (state, name), row in table.items():
        outcomes = (f"{p}: i.at := {after}, reward {paid}{', end' * ends}" for p, after, paid, ends in row)
        text += f"rule {name} for i: it if i.at = {state} then {' | '.join(outcomes)}\n"

    @cache
    def worth(state, name, left):
        row = table[state, name]
        return sum(p * (paid + (0 if ends else discount * value(after, left - 1))) for p, after, paid, ends in row)

    def value(state, left):
        return max(worth(state, name, left) for name in "ab") if left else 0

    model = rulekit.parse(text)
    agent = Maximiser(model, actions_of(model), at(0), discount)
    for state, left in ((state, left) for state in range(4) for left in (1, 2, 7)):
        assert worth(state, agent.action(at(state), left).name, left) == pytest.approx(value(state, left))
    assert agent.exact


def test_a_reward_is_not_put_off_for_ever():
    model = rulekit.parse("rulekit 2\nclass it(at: int)\naction wait, take\nrule take then reward 1, end")
    assert Maximiser(model, actions_of(model), at(0)).action(at(0), 100) == Action("take")


def test_endless_states_are_searched():
    model = rulekit.parse("""rulekit 2  class it(at: int)  action spend, save, gamble
        rule save for i: it then i.at += 1
        rule spend for i: it then reward i.at * i.at, i.at := 0
        rule gamble for i: it then 0.1: reward 20, end | else: end""")
    agent = Maximiser(model, actions_of(model), at(0), max_states=50, effort=SLIGHT)
    assert [agent.action(at(n), 5 - n).name for n in range(5)] == ["save"] * 4 + ["spend"]
    assert not agent.exact


RAIN = """rulekit 2
class grid(size: int[2], hidden clock: int = 0)
class cup(position: int[2])  class drop(position: int[2])  class stone(position: int[2])  class wall(position: int[2])
action left with step = (-1, 0)
action stay with step = (0, 0)
action right with step = (1, 0)
rule * for g: grid then g.clock += 1
rule * for c: cup if not exists w: wall (w.position = c.position + step) then c.position += step
rule * for g: grid, o: drop | stone if g.clock mod 2 = 1 then o.position += (0, 1)
rule * at stage 2 for c: cup, d: drop if d.position = c.position then delete d, reward 1
rule * at stage 2 for c: cup, s: stone if s.position = c.position then 0.3: end | else: nothing
"""
LEGEND = {".": [], "U": "cup", "o": "drop", "*": "stone", "#": "wall"}


def played(agent, model, grid, steps=8):
    """The expected return, and how often a stone was risked."""
    state, earned, risks = completed(as_state({"legend": LEGEND, "grid": grid}), model.schema), 0, 0
    for left in range(steps, 0, -1):
        prediction = model.evaluator.predict(state, agent.action(state, left + 20))
        state, earned = prediction.most_likely(), earned + prediction.reward
        risks += prediction.end_probability > 0
    return earned, risks


@pytest.mark.parametrize("more", ["", "function unusual(): int\nrule * then unusual() := 1"])
def test_frames_with_a_hidden_clock_and_chance(more):
    model, first = rulekit.parse(RAIN + more), [".o.....", "....*..", "....o..", "#.U...#"]
    agent = Maximiser(model, actions_of(model), as_state({"legend": LEGEND, "grid": first}), None, 1, SLIGHT)
    assert played(agent, model, first) == (2, 0)
    assert played(agent, model, [".o.....", "....o..", "....o..", "#.U#..#"]) == (1, 0)
    assert played(agent, model, ["..o..", ".....", "#U..#"]) == (1, 0)


def test_kinds_that_only_the_world_moves_are_seen_where_they_are():
    model = rulekit.parse("""rulekit 2 class grid(size: int[2], hidden clock: int = 0)
        class kind1(position: int[2]) class kind2(position: int[2])
        action left with step = (-1, 0)
        action right with step = (1, 0)
        rule left, right for k: kind1 if exists c: kind2 (c.position = k.position + step) then reward 1""")
    frames = [completed(as_state(np.array([row])), model.schema) for row in ([2, 1, 0], [0, 1, 2], [2, 1, 0])]
    agent = Maximiser(model, [rulekit.Action("left"), rulekit.Action("right")], frames[0])
    assert [agent.action(frame, 1).name for frame in frames] == ["left", "right", "left"]
