"""Plans from anywhere, judged."""

import json

import pytest

import rulekit
from rulekit.errors import RulekitError

pytestmark = pytest.mark.filterwarnings("error")

DOMAIN = """(define (domain roads) (:requirements :typing :fluents) (:types town van)
  (:predicates (at ?t - town)) (:functions (total-cost) (fuel) (km ?a ?b - town))
  (:action Drive-To :parameters (?a ?b - town) :precondition (and (at ?a) (>= (fuel) 1))
    :effect (and (not (at ?a)) (at ?b) (decrease (fuel) 1) (increase (total-cost) (km ?a ?b)))))"""
PROBLEM = """(define (problem p) (:domain roads) (:objects a B c - town v - van)
  (:init (at a) (= (km a b) 2.5) (= (km b c) 1) (= (km c a) 1) (= (fuel) 2) (= (total-cost) 0))
  (:goal (at c)) (:metric minimize (total-cost)))"""


@pytest.fixture
def judged(tmp_path):
    def judge(plan, problem=PROBLEM):
        for name, text in {"domain.pddl": DOMAIN, "problem.pddl": problem, "plan.txt": plan}.items():
            (tmp_path / name).write_bytes(text.encode())
        return rulekit.validate(*(tmp_path / name for name in ("domain.pddl", "problem.pddl", "plan.txt")))

    return judge


@pytest.mark.parametrize(
    "plan",
    [
        "Drive-To a B\nDrive-To B c",
        "(drive-to a b)\n(drive-to b c )\n; cost = 3 (general cost)\n",
        "\ufeff(DRIVE-TO A B) ; first\r\n\r\n(DRIVE_TO B C)\r\n",
        "0: (drive-to a b) [1]\n1: (drive-to b c) [1]",
        "10.500: (drive-to b c)  [D:1.00; C:1.00]\n9.0003: (drive-to a b) [1.000]",
        "((drive-to a b) (drive-to\n b c))",
        "drive-to a b (2)\ndrive-to b c (1)",
        "1. drive-to a b\n2. drive-to b c",
        "SequentialPlan:\n    drive-to(a, b)\n    drive-to(b, c)",
        "Problem Solved\n\nFound Plan:\n0.0: (Drive-To a B)\n1.0: (Drive-To B c)\n\nPlan-Length:2\nMetric (Search):3.5",
        "ff: found legal plan as follows\n\nstep    0: DRIVE-TO A B\n        1: DRIVE-TO B C\n\ntime spent: 0.0",
        '{"status": "solved", "plan": ["Drive-To a B", "Drive-To B c"]}',
        '[["drive-to", "a", "b"], "(drive-to b c)"]',
    ],
)
def test_a_plan_may_be_written_in_many_ways(judged, plan):
    verdict = judged(plan)
    assert (verdict.valid, verdict.cost) == (True, 3.5)
    assert [str(action) for action in verdict.actions] == ["Drive-To a B", "Drive-To B c"]


@pytest.mark.parametrize(
    ("metric", "value"),
    [("", 2), ("(:metric maximize (fuel))", 0), ("(:metric minimize (+ 1 (total-time) (* 2 (total-cost))))", 10)],
)
def test_the_cost_is_the_value_of_the_metric(judged, metric, value):
    assert (
        judged("drive-to a b\ndrive-to b c", PROBLEM.replace("(:metric minimize (total-cost))", metric)).cost == value
    )


@pytest.mark.parametrize(
    ("plan", "step", "condition"),
    [
        ("", None, "at(c)"),
        ("drive-to a b", None, "at(c)"),
        ("drive-to a b\ndrive-to a b", 2, "at(a)"),
        ("drive-to a b\ndrive-to b c\ndrive-to c a", 3, "fuel() >= 1"),
        ("drive-to a c", 1, "km(a, b) != none"),
        ("drive-to a v", 1, "v: town"),
        ("drive-to a nowhere", 1, "nowhere: town"),
    ],
)
def test_the_first_step_and_condition_that_fail_are_named(judged, plan, step, condition):
    verdict = judged(plan)
    assert (verdict.valid, verdict.cost, verdict.step, verdict.condition) == (False, None, step, condition)


@pytest.mark.parametrize(
    ("plan", "line", "said"),
    [
        ("drive-to a b\n(drive b c)", 2, "no action `drive`; did you mean `Drive-To`"),
        ("\ndrive-to a", 2, "takes 2 arguments, not 1"),
        ("(drive-to a b)\n(drive-to b", 2, "is missing"),
        ('{"plan": [', 1, "no valid JSON"),
        ('{"state": []}', 1, "a list of actions"),
    ],
)
def test_what_is_no_plan_of_the_model_is_an_error_at_its_line(judged, plan, line, said):
    with pytest.raises(RulekitError, match=said) as caught:
        judged(plan)
    assert caught.value.span.line == line


def test_the_command_judges_what_plan_prints(cli, examples, tmp_path):
    files = examples / "doors.rules", examples / "doors.level"
    found = json.loads(cli("plan", *files, "--json").stdout)
    (tmp_path / "shown").write_text(cli("plan", *files).stdout, encoding="utf-8")
    assert json.loads(cli("validate", *files, "shown", "--json").stdout)["cost"] == found["cost"]
    (tmp_path / "cut").write_text("\n".join(found["plan"][:-1]))
    assert "the goal does not hold" in cli("validate", *files, "cut", status=1).stdout


def test_names_and_values_may_be_those_of_an_export():
    model = rulekit.parse("""rulekit 1  class bot(at: int[2], paint: symbol, lit: bool)
        action go, Go, `set up`(b: bot, step: int[2], paint: symbol, lit: bool)
        rule Go for b: bot then b.at += (1, 0)
        rule `set up`(b, step, paint, lit) then b.at += step, b.paint := paint, b.lit := lit""")
    state = [{"id": id, "class": "bot", "at": [0, 0], "paint": "Red", "lit": False} for id in (4, "7 up")]
    goal = 'forall b: bot (b.at = (2, -1) and b.lit and b.paint = "Red")'
    own = ["Go", "set up 4 [1,-1] Red true", "set up 7 up (1, -1) Red true"]
    exported = ["(go_2)", "(set_up bot4 n1 m1 red rk-true)", "(rk-pay1 bot4)", "(set_up x7_up n1 m1 red rk-true)"]
    assert rulekit.validate(model, state, own, goal) and rulekit.validate(model, state, exported, goal)
    assert not rulekit.validate(model, state, ["(go)", *exported[1:]], goal)


GAME = """rulekit 2  class die(n: int)  action roll, stop, drop
    rule roll for d: die then 1/2: d.n += 1, cost 1 | 1/4: d.n += 2, cost 3 | 1/4: noise
    rule stop then end
    rule drop for d: die then d.n := -1
    ends when exists d: die (d.n < 0)"""


def test_under_chance_a_plan_is_valid_if_it_can_succeed():
    model, state = rulekit.parse(GAME), [{"id": "d", "class": "die", "n": 0}]
    verdict = rulekit.validate(model, state, ["roll", "roll_2"], "d.n >= 3")
    assert verdict.success_probability == 1 / 8 + 1 / 8 + 1 / 16 and verdict.cost == pytest.approx(4.4)
    assert not rulekit.validate(model, state, ["roll", "roll"], "d.n = 5")


def test_runs_are_sampled_where_there_are_too_many_states():
    dice = [{"id": n, "class": "die", "n": 0} for n in range(12)]
    model = rulekit.parse(
        "rulekit 1  class die(n: int)  action roll  rule roll for d: die then 1/2: d.n += 1 | 1/2: nothing"
    )
    verdict = rulekit.validate(model, dice, ["roll"], "count d: die (d.n = 1) > 6")
    assert verdict.samples and verdict.success_probability == pytest.approx(1586 / 4096, abs=0.07)


@pytest.mark.parametrize(("last", "condition"), [("stop", "end"), ("drop", "ends when exists d: die (d.n < 0)")])
def test_no_step_follows_an_ending(last, condition):
    model, state = rulekit.parse(GAME), [{"id": "d", "class": "die", "n": 0}]
    assert rulekit.validate(model, state, [last], "d.n < 1")
    verdict = rulekit.validate(model, state, [last, "stop"], "d.n < 1")
    assert (verdict.step, verdict.condition) == (2, condition)


def test_a_new_object_goes_by_its_id_or_by_the_name_of_a_spare():
    model = rulekit.parse("""rulekit 2  class egg(size: int)  relation sold(egg)  action lay, sell(e: egg), eat(e: egg)
        rule lay then create egg(size = 1), create egg(size = 2)
        rule sell(e) then sold(e)  rule eat(e) then delete e""")
    state, goal = [{"id": "old", "class": "egg", "size": 0}], "exists e: egg (sold(e) and e.size = 2)"
    assert rulekit.validate(model, state, rulekit.plan(model, state, goal), goal)
    assert rulekit.validate(model, state, ["lay", "eat spare-egg1", "sell spare-egg4"], goal)
    assert not rulekit.validate(model, state, ["lay", "eat spare-egg1", "sell spare-egg1"], goal)
    assert rulekit.validate(model, state, ["sell spare-egg1", "lay"], goal).step == 1


JOBS = rulekit.parse("""rulekit 2 class job(left: number) relation after(job, job)
    action work(j: job) requires j.left > 0
    action queue(a: job, b: job)
    action set(k: number)
    rule queue(a, b) then after(a, b)
    rule set(k) for j: job then j.left := k""")
TWO_JOBS = [{"id": id, "class": "job", "left": 0} for id in (7, 8)]


def test_an_object_with_an_integer_id_is_named_in_the_condition_that_fails():
    assert rulekit.validate(JOBS, TWO_JOBS, ["work 7"], "true").condition == "7.left > 0"


@pytest.mark.parametrize(
    ("step", "goal"),
    [("queue(7, 8)", "exists a: job, b: job (after(a, b))"), ("set 1/3", "forall j: job (3 * j.left = 1)")],
)
def test_integer_ids_and_fractions_are_read_as_plan_prints_them(step, goal):
    assert rulekit.validate(JOBS, TWO_JOBS, [step], goal).valid


def test_a_counter_that_changes_inside_choose_is_refused_in_a_metric(tmp_path):
    model = rulekit.parse(
        "rulekit 2 domain d function spent(): int action a rule a then choose n in {4, 6} (spent() += n)"
    )
    problem = tmp_path / "problem.pddl"
    problem.write_text(
        "(define (problem p) (:domain d) (:init (= (spent) 0)) (:goal (and)) (:metric minimize (spent)))"
    )
    with pytest.raises(RulekitError, match="changes inside `choose`"):
        rulekit.validate(model, problem, ["a"])
