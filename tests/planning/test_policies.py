import json

import pytest

import rulekit
from rulekit.formats.rules import parse_model

BRIDGE = """rulekit 1
class walker(at: int)
action creep, dash
rule creep for w: walker if w.at < 4 then 1/4: w.at += 1 | 3/4: nothing
rule dash for w: walker if w.at < 4 then 0.9: w.at += 1 | 0.1: {}
"""
START, ACROSS = [{"id": 0, "class": "walker", "at": 0}], "exists w: walker (w.at = 4)"


@pytest.mark.parametrize(("mishap", "action", "steps"), [("noise", "creep", 16), ("nothing", "dash", 4 / 0.9)])
def test_safety_comes_first_and_then_speed(mishap, action, steps):
    plan = rulekit.plan(parse_model(BRIDGE.format(mishap)), START, ACROSS)
    assert (plan.success_probability, plan.expected_steps) == (1, pytest.approx(steps))
    assert {step.name for step in plan.decisions.values()} == {action} == {plan.action(START).name}
    assert plan.optimal and not plan.samples


def test_noise_is_failure_even_if_its_rule_changes_nothing_else():
    model = parse_model("""rulekit 1
        class walker(at: int)
        action step
        rule step for w: walker then w.at += 1
        rule * then 1/2: noise | 1/2: nothing""")
    plan = rulekit.plan(model, START, ACROSS)
    assert (plan.success_probability, plan.expected_steps) == (1 / 16, 4)


def test_chance_that_cannot_matter_leaves_a_plain_plan():
    model = parse_model("""rulekit 1
        class walker(at: int, mood: int)
        action step
        rule step for w: walker then 1/2: w.at += 1, w.mood += 1 | 1/2: w.at += 1""")
    plan = rulekit.plan(model, [{**START[0], "mood": 0}], ACROSS)
    assert not plan.stochastic and len(plan.actions) == 4


def test_a_policy_is_exact_in_an_endless_space_if_it_stays_near_the_start():
    model = parse_model("""rulekit 1
        class walker(at: int)
        action step, wander
        rule step for w: walker then 1/2: w.at += 1 | 1/2: nothing
        rule wander for w: walker then 1/2: w.at -= 1 | 1/2: w.at -= 2""")
    plan = rulekit.plan(model, START, ACROSS)
    assert (plan.success_probability, plan.expected_steps, plan.optimal) == (1, 8, True) and plan.searched < 200


def test_a_goal_that_no_luck_reaches_is_unsolvable():
    plan = rulekit.plan(parse_model(BRIDGE.format("noise")), START, "exists w: walker (w.at = 5)")
    assert plan.status == "unsolvable" and "5 states" in plan.reason


def test_the_success_probability_agrees_with_gymnasiums_table():
    gymnasium = pytest.importorskip("gymnasium")
    table, value = gymnasium.make("FrozenLake-v1").unwrapped.P, [0.0] * 16
    for _ in range(2000):
        value = [max(sum(p * (r + value[s]) for p, s, r, _ in table[n][a]) for a in range(4)) for n in range(16)]
    ways = {"left": (-1, 0), "down": (0, 1), "right": (1, 0), "up": (0, -1)}
    text = """rulekit 1
        class elf(at: int[2]) class hole(at: int[2]) action left, down, right, up
        define inside(v: int[2]) = v[0] in {0, 1, 2, 3} and v[1] in {0, 1, 2, 3}
        ends when exists e: elf, h: hole (e.at = h.at)"""
    for name, (x, y) in ways.items():
        slips = (f"1/3: e.at += {step} when inside(e.at + {step})" for step in [(x, y), (y, x), (-y, -x)])
        text += f"\nrule {name} for e: elf then {' | '.join(slips)}"
    holes = [{"id": n, "class": "hole", "at": [n % 4, n // 4]} for n in (5, 7, 11, 12)]
    state = [{"id": 0, "class": "elf", "at": [0, 0]}, *holes]
    plan = rulekit.plan(parse_model(text), state, "exists e: elf (e.at = (3, 3))")
    assert plan.success_probability == pytest.approx(value[0], abs=1e-9)


def crowd(risk):
    """A bridge on which each step also stirs twelve flags, which the goal reads but always accepts."""
    model = parse_model(f"""rulekit 1
        class walker(at: int) class flag(up: bool) action step, leap
        rule step for w: walker then {1 - risk}: w.at += 1 | {risk}: noise
        rule leap for w: walker then 0.5: w.at += 2 | 0.5: noise
        rule * for f: flag then 1/2: f.up := true | 1/2: f.up := false""")
    flags = [{"id": n, "class": "flag", "up": False} for n in range(1, 13)]
    return model, [*START, *flags], "exists w: walker (w.at = 2) and count f: flag (f.up) < 13"


def test_a_task_too_large_to_list_is_sampled():
    plan = rulekit.plan(*crowd(0), max_states=2_000)
    assert plan.samples >= 30 and not plan.optimal and "sampled runs" in str(plan)
    assert (plan.success_probability, plan.expected_steps) == (1, 2)
    assert plan.action(plan.states[1]).name == "step"
    assert plan == rulekit.plan(*crowd(0), max_states=2_000)


def test_sampling_estimates_a_risk():
    model, state, goal = crowd(0.25)
    plan = rulekit.plan(model, state, goal, max_states=4_000, search="greedy")
    assert plan.samples and 0.35 < plan.success_probability < 0.7  # Stepping gives 0.5625, and leaping 0.5.


def test_sampling_that_finds_nothing_proves_nothing():
    model, state, _ = crowd(0)
    goal = "exists w: walker (w.at = -1) and exists f: flag (f.up)"
    assert rulekit.plan(model, state, goal, max_states=300).status == "limit"


def test_the_command_gives_the_policy(cli, examples):
    task = "plan", examples / "blocks.rules", examples / "blocks.task.json"
    result = json.loads(cli(*task, "--json").stdout)
    assert result["success_probability"] == pytest.approx((0.8 / 0.85) ** 2)
    assert [entry["action"] for entry in result["policy"]] == ["put plinth", "grab vase", "put crate"]
    assert "exact" in cli(*task).stdout


@pytest.mark.parametrize("tries", [10**10, 10**20])
def test_a_rare_but_safe_step_beats_a_gamble(tries):
    model = parse_model(f"""rulekit 1
        class walker(at: int)
        action leap, wait
        rule leap for w: walker then 1/2: w.at := 4 | 1/2: noise
        rule wait for w: walker then 1/{tries}: w.at := 4 | {tries - 1}/{tries}: nothing""")
    plan = rulekit.plan(model, START, ACROSS)
    assert (plan.success_probability, plan.expected_steps) == (1, pytest.approx(tries))
