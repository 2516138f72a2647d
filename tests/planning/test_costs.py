import json

import pytest

import rulekit
from rulekit.formats.rules import parse_model

ROADS = parse_model("""rulekit 2
class town  relation at(town)  function toll(town, town): number
action drive(a: town, b: town) requires at(a)
rule drive(a, b) then not at(a), at(b), cost toll(a, b)""")
WALKER = [{"id": "w", "class": "walker", "at": 0}]


def trip(tolls, **options):
    """From a to d. A road without a toll is no road."""
    towns = [{"id": name, "class": "town"} for name in "abcd"]
    state = {"objects": towns, "facts": [["at", "a"]], "values": [["toll", *road, t] for road, t in tolls.items()]}
    plan = rulekit.plan(ROADS, state, "at(d)", **{"engine": "builtin", **options})
    return plan, "".join(action.arguments[1] for action in plan.actions)


def walk(rules, goal=None, **options):
    return rulekit.plan(parse_model(f"rulekit 2 class walker(at: int) {rules}"), WALKER, goal, **options)


def names(plan):
    return " ".join(action.name for action in plan.actions)


@pytest.mark.parametrize(
    ("tolls", "route", "cost"),
    [
        ({"ad": 100, "ab": 1, "bd": 1}, "bd", 2),
        ({"ad": 0.3, "ab": 0.1, "bd": 0.2}, "d", 0.3),
        ({"ad": 0.31, "ab": 0.1, "bd": 0.2}, "bd", 0.3),
        ({"ab": 0, "ba": 0, "bc": 0, "ac": 0, "cd": 1}, "cd", 1),
        ({"ad": 1, "ab": 5, "bc": -9, "cd": 1}, "bcd", -3),
        ({"ad": 1, "ab": 1, "bc": -9, "cb": 1}, "d", 1),
        ({"ad": 2**31 - 1, "ab": 1e-9, "bd": 2**31 - 2}, "bd", 2**31 - 2 + 1e-9),
    ],
)
def test_the_cheapest_plan_and_then_the_shortest(tolls, route, cost):
    plan, towns = trip(tolls)
    assert (towns, plan.cost, plan.optimal) == (route, cost, True)


def test_a_cycle_that_gains_has_no_cheapest_plan_but_within_a_horizon():
    tolls = {"ab": 1, "ba": -2, "ad": 1}
    assert trip(tolls)[0].status == "limit" and "gains reward" in trip(tolls)[0].reason
    plan, towns = trip(tolls, horizon=6)
    assert (towns, plan.cost) == ("babad", -1)
    assert [plan.action(state, 6 - n) for n, state in enumerate(plan.states[:-1])] == list(plan.actions)


def test_a_horizon_makes_a_dearer_way_the_best():
    tolls = {"ab": 1, "bc": 1, "cd": 1, "ac": 5}
    assert [trip(tolls, horizon=n)[1] for n in (3, 2)] == ["bcd", "cd"]
    for search in ("optimal", "greedy"):
        assert trip(tolls, horizon=1, search=search)[0].status == "unsolvable"
    with pytest.raises(rulekit.RulekitError, match="horizon"):
        trip(tolls, horizon=-1)


def test_a_cost_may_depend_on_what_the_goal_does_not():
    model = parse_model("""rulekit 2  class walker(at: int, load: int)  action step, drop
        rule step for w: walker then w.at += 1, cost w.load
        rule drop for w: walker then w.load := 1, cost 7""")
    plans = [rulekit.plan(model, [{**WALKER[0], "load": 3}], f"w.at = {n}") for n in (3, 4)]
    assert [(names(plan), plan.cost) for plan in plans] == [("step step step", 9), ("drop step step step step", 11)]


def test_a_reward_in_an_endless_space_gives_a_plan_without_a_proof():
    rules = """action on, back  rule * then cost 1  rule back for w: walker then w.at -= 1
        rule on for w: walker then w.at += 1, reward 10 when w.at = 2"""
    plan = walk(rules, "w.at = 3", max_states=2_000)
    assert (plan.cost, plan.optimal) == (-7, False)


def test_nothing_goes_on_after_an_end():
    rules = "action step, leap  rule step for w: walker then w.at += 1  rule leap for w: walker then w.at += 3, end"
    assert names(plan := walk(rules, "w.at = 5")) == "step step leap"
    assert not plan.states[-1].facts


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("rule quit then end", "quit"),
        ("rule quit then end, reward -1", "step step step"),
        ("rule * then cost 1  rule quit then end, cost 1", "step step step"),
        ("rule quit for w: walker then w.at := 9, cost 2  rule step then cost 1", "step step step"),
        ("rule * then cost 1  rule quit then end", "quit"),
        ("rule quit then 1/2: end, reward 5 | 1/2: end, reward 3  rule step then cost 1", "quit"),
    ],
)
def test_without_a_goal_any_ending_will_do_that_is_no_loss(rules, expected):
    walking = "action step, quit  rule step for w: walker then w.at += 1  ends when exists w: walker (w.at >= 3)"
    assert names(walk(f"{walking} {rules}")) == expected


def test_a_loss_is_no_plan_and_without_an_ending_a_goal_is_needed():
    plan = walk("action quit  rule quit then end, reward -1")
    assert plan.status == "unsolvable" and "loss" in plan.reason
    gamble = walk("action bet  rule bet then 1/4: end, reward 1 | 3/4: end, reward -1")
    assert (gamble.success_probability, gamble.cost) == (0.25, -1)
    with pytest.raises(rulekit.RulekitError, match="no goal"):
        walk("action step")


def test_under_chance_success_comes_first_then_cost_then_steps():
    plan = walk(
        """action risk, taxi, creep, crawl
        rule risk for w: walker then 0.99: w.at := 1 | 0.01: noise
        rule taxi for w: walker then w.at := 1, cost 5
        rule crawl for w: walker then 1/8: w.at := 1, cost 0.5 | 7/8: cost 0.5
        rule creep for w: walker then 1/4: w.at := 1, cost 1 | 3/4: cost 1""",
        "w.at = 1",
    )
    assert (names(plan), plan.success_probability, plan.cost, plan.expected_steps) == ("creep", 1, 4, 4)


SHOP = """class job(left: int) action arrive, work, rush
    rule arrive then choose n in {1 to 3} (create job(left = n)), cost 5
    rule work for w: walker then w.at += 1, cost 1 + sum j: job (j.left)
    rule work for j: job if j.left > 0 then j.left -= 1
    rule rush for w: walker then RUSH"""


@pytest.mark.parametrize(("rush", "cost"), [("w.at += 3, cost 4", 3), ("w.at += 3, cost 2", 2)])
def test_chance_that_the_cheapest_plan_does_not_need_leaves_it_exact(rush, cost):
    plan = walk(SHOP.replace("RUSH", rush), "w.at >= 3")
    assert (plan.cost, plan.optimal, plan.stochastic) == (cost, True, False)


def test_a_lucky_run_is_no_certain_plan():
    plan = walk(SHOP.replace("RUSH", "3/4: w.at += 3, cost 1 | 1/4: cost 1"), "w.at >= 3", max_states=300)
    assert plan.stochastic and plan.cost > 1


def test_a_gaining_cycle_under_chance_ends_in_limit():
    rules = "action go, dig  rule go for w: walker then 1/2: w.at := 1 | 1/2: nothing  rule dig then reward 1"
    assert walk(rules, "w.at = 1").status == "limit"


def test_the_command_reports_the_cost(cli, examples):
    shop = "plan", examples / "job-shop.rules", examples / "job-shop.task.json"
    result = json.loads(cli(*shop, "--json").stdout)
    assert result["cost"] != len(result["plan"]) and f"costs {result['cost']};" in cli(*shop).stdout
    assert json.loads(cli(*shop, "--horizon", 1, "--json", status=1).stdout)["cost"] is None
