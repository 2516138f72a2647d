import json

import pytest

import rulekit
from rulekit.formats.rules import parse_model

gymnasium = pytest.importorskip("gymnasium")

WORLD = "gym:FrozenLake-v1:map_name=8x8"
WAYS = {"left": (-1, 0), "down": (0, 1), "right": (1, 0), "up": (0, -1)}
LAKE = """rulekit 2
class agent(pos: int[2])  class goal(pos: int[2])  class hole(pos: int[2])  class wall(pos: int[2])
action left with way = (-1, 0)  action down with way = (0, 1)
action right with way = (1, 0)  action up with way = (0, -1)
rule * for a: agent
  then choose step in {way, (way[1], way[0]), (-way[1], -way[0])}
    (a.pos += step when not exists w: wall (w.pos = a.pos + step))
ends when exists a: agent, h: hole (h.pos = a.pos)"""


@pytest.fixture(scope="module")
def lake():
    return parse_model(LAKE)


def succeeding(steps, allowed):
    """By Gymnasium's own table: the best chance from the start, taking only `allowed(cell, steps left)`."""
    table, value = gymnasium.make("FrozenLake-v1", map_name="8x8").unwrapped.P, [0.0] * 64
    for left in range(1, steps + 1):
        chances = [[sum(p * (r + value[s]) for p, s, r, _ in table[n][a]) for a in allowed(n, left)] for n in range(64)]
        value = [max(options, default=0) for options in chances]
    return value[0]


@pytest.mark.parametrize("horizon", [14, 30, None])
def test_the_policy_is_the_best_by_gymnasiums_table(lake, horizon):
    plan = rulekit.plan(lake, WORLD, horizon=horizon)
    assert plan.horizon == (horizon or 100) >= len(plan.actions)
    best = succeeding(plan.horizon, lambda cell, left: range(4))
    assert plan.success_probability == pytest.approx(best, rel=1e-6)
    [agent] = plan.states[0].group("agent")
    states = [plan.states[0].updated([agent.updated(pos=(n % 8, n // 8))]) for n in range(64)]

    def taken(cell, left):
        action = plan.action(states[cell], left)
        return [[*WAYS].index(action.name)] if action else []

    assert succeeding(plan.horizon, taken) == pytest.approx(best, rel=1e-6)


def test_too_short_a_horizon_is_unsolvable_and_a_very_long_one_is_none(lake):
    assert "in 13 steps" in rulekit.plan(lake, WORLD, horizon=13).reason
    assert rulekit.plan(lake, WORLD, horizon=10**9).success_probability == pytest.approx(1, abs=1e-6)


def test_the_command_says_how_the_policy_changes(cli, tmp_path):
    (tmp_path / "lake.rules").write_text(LAKE)
    assert "probability 0.640719 within 100 steps" in " ".join(cli("plan", "lake.rules", WORLD).stdout.split())
    result = json.loads(cli("plan", "lake.rules", WORLD, "--json").stdout)
    changes = [entry["later"] for entry in result["policy"] if "later" in entry]
    assert result["horizon"] == 100 and changes and all(0 < c["steps_left"] < 100 for later in changes for c in later)
