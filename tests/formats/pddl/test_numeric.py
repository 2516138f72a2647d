"""Foreign domains with costs, metrics and numeric fluents. Expected values are worked out by hand."""

from fractions import Fraction

import pytest

import rulekit
from rulekit.api.tasks import open_task
from rulekit.errors import RulekitError, RulekitWarning
from rulekit.runtime.transition import Action

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def opened(saved):
    """A problem for a domain that was imported, printed and parsed again."""

    def make(sections, objects="", init="", goal="(and)", metric=""):
        requirements = ":adl :fluents :probabilistic-effects :non-deterministic"
        model = rulekit.load(saved(f"(define (domain d) (:requirements {requirements}) {sections})"))
        problem = f"(define (problem p) (:domain d) (:objects {objects}) (:init {init}) (:goal {goal}) {metric})"
        return open_task(saved(problem, "problem.pddl"), rulekit.parse(str(model)))

    return make


def step(task, action):
    name, *arguments = action.split()
    return task.model.evaluator.attempt(task.task.state, Action(name, tuple(arguments)))


ROADS = """(:types town van) (:predicates (at ?v - van ?t - town))
    (:functions (total-cost) (fuel-used) (km ?a ?b - town) (toll ?t - town) (wear ?v - van) (rate))
    (:action drive :parameters (?v - van ?a ?b - town) :precondition (at ?v ?a)
      :effect (and (not (at ?v ?a)) (at ?v ?b) (increase (total-cost) (toll ?b)) (increase total-cost (toll ?b))
                   (increase (fuel-used) (km ?a ?b)) (scale-up (wear ?v) 1.5)))
    (:action wait :parameters () :effect (and))"""
MAP = (
    "a b c - town v w - van",
    """(at v a) (at w a) (= (km a b) 7) (= (toll b) 1.25) (= (toll c) 1) (= (wear v) 4) (= (wear w) 8) (= rate 3)
    (= (fuel-used) 10) (= total-cost 1)""",
)


@pytest.mark.parametrize(
    ("metric", "start", "drive", "wait"),
    [
        ("minimize (total-cost)", 1, 2.5, 0),
        ("minimize total-cost", 1, 2.5, 0),
        ("minimize (fuel-used)", 10, 7, 0),
        ("minimize (total-time)", 0, 1, 1),
        ("minimize (+ (* 4 (total-time)) (* (fuel-used) (rate)) (/ (total-cost) 2) 5)", 35.5, 26.25, 4),
        ("maximize (- 100 (fuel-used))", 90, 7, 0),
        ("maximize (fuel-used)", 10, -7, 0),
        ("minimize (wear v)", 4, 2, 0),
        ("minimize (wear w)", 8, 0, 0),
        ("minimize (* 0 (fuel-used))", 0, 0, 0),
    ],
)
def test_a_step_costs_what_it_worsens_the_metric_by(opened, metric, start, drive, wait):
    task = opened(ROADS, *MAP, metric=f"(:metric {metric})")
    for again in (task, open_task(task.task, task.model)):
        costs = [-step(again, a).reward if again.model.has_rewards else 1 for a in ("drive v a b", "wait")]
        assert (again.task.metric.constant, costs) == (start, [drive, wait])


def test_without_a_metric_steps_count(opened):
    assert not opened(ROADS, *MAP).model.has_rewards


def test_a_counter_that_only_the_metric_reads_is_not_kept(opened):
    def used(goal):
        task = opened(ROADS, *MAP, goal=goal, metric="(:metric minimize (fuel-used))")
        return step(task, "drive v a b").base.value("fuel-used")

    assert (used("(and)"), used("(< (fuel-used) 20)")) == (10, 17)


def test_a_metric_that_is_not_linear_is_pointed_out(opened):
    with pytest.warns(RulekitWarning, match="no weighted sum"):
        assert not opened(ROADS, *MAP, metric="(:metric minimize (* (fuel-used) (wear v)))").model.has_rewards


def test_a_total_cost_that_the_domain_reads_is_kept_too(opened):
    domain = """(:functions (total-cost))
        (:action spend :precondition (< (total-cost) 5) :effect (increase (total-cost) 3))"""
    task = opened(domain, init="(= (total-cost) 4)", metric="(:metric minimize (total-cost))")
    spent = step(task, "spend")
    assert spent.reward == -3 and task.model.evaluator.actions(spent.base) == []


def test_an_action_that_reads_an_unset_value_does_not_apply(opened):
    task = opened(ROADS, *MAP, metric="(:metric minimize (total-cost))")
    assert sorted(map(str, task.model.evaluator.actions(task.task.state))) == ["drive v a b", "drive w a b", "wait"]


@pytest.mark.parametrize("f", ["(level ?j)", "(gap ?j ?j)"])
@pytest.mark.parametrize("test", ["(> {} 0)", "(not (< {} 1))", "(not (= {} 0))", "(forall (?k - jar) (> {} 0))"])
def test_a_comparison_with_an_unset_value_fails_even_if_negated(opened, f, test):
    domain = f"""(:types jar) (:functions (level ?j - jar) (gap ?i ?j - jar))
        (:action check :parameters (?j - jar) :precondition {test.format(f)})
        (:action fill :parameters (?j - jar) :effect (assign {f} 2))"""
    task = opened(domain, "a - jar")
    assert step(task, "check a") is None
    assert Action("check", ("a",)) in task.model.evaluator.actions(step(task, "fill a").base)


def test_arithmetic_is_exact(opened):
    domain = """(:functions (x ?o) (y) (z ?o))
        (:action go :parameters (?o) :effect (and (scale-down (y) 3) (assign (z ?o) (x ?o))
          (increase (x ?o) (* 0.1 (/ (y) (- 3 1)) -1e1))))"""
    after = step(opened(domain, "o", "(= (x o) 0.1) (= (y) (- 1)) (= (z o) 0)"), "go o").base
    assert after.value("y") == Fraction(-1, 3)
    assert after.find("o").attributes == {"x": Fraction(6, 10), "z": Fraction(1, 10)}


def test_a_whole_fluent_of_one_object_is_an_int_attribute(saved):
    model = rulekit.load(
        saved("""(define (domain d) (:requirements :fluents :typing) (:types truck ship)
        (:functions (fuel ?v - (either truck ship)) (truck-axle-1 ?t - truck) (truck-axle-2 ?t - truck))
        (:action burn :parameters (?s - ship) :effect (decrease (fuel ?s) 1)))""")
    )
    assert str(model).startswith("rulekit 1")
    assert [*model.schema.attributes("truck")] == ["fuel", "truck-axle-1", "truck-axle-2"]
    assert model.predict([{"id": "s", "class": "ship", "fuel": 2}], "burn s").most_likely().find("s")["fuel"] == 1


def test_a_fluent_of_several_types_is_read_from_a_problem(opened):
    task = opened("(:types a b) (:functions (f ?v - (either a b)))", "x - a y - b", "(= (f x) 3) (= (f y) 1)")
    assert [task.task.state.find(id)["f"] for id in "xy"] == [3, 1]


@pytest.mark.parametrize(("action", "expected"), [("move a b", [3, 4]), ("move a a", [5, 1]), ("move b a", [8, -1])])
def test_increments_of_a_function_of_two_objects_add_up(opened, action, expected):
    domain = """(:types bin part) (:constants nut - part) (:functions (stock ?p - part ?b - bin))
        (:action move :parameters (?from ?to - bin)
          :effect (and (forall (?p - part) (decrease (stock ?p ?from) 2)) (increase (stock nut ?to) 3)
                       (when (= ?from ?to) (decrease (stock nut ?to) 1))))"""
    after = step(opened(domain, "a b - bin", "(= (stock nut a) 5) (= (stock nut b) 1)"), action).base
    assert [after.value("stock", "nut", bin) for bin in "ab"] == expected


@pytest.mark.parametrize(("busy", "queue"), [("", 0), ("(busy a) (busy b)", 5)])
def test_an_increment_that_happens_for_no_object_writes_nothing(opened, busy, queue):
    domain = """(:predicates (busy ?d)) (:functions (queue ?d))
        (:action review :parameters (?d) :effect (and (forall (?o) (when (busy ?o) (increase (queue ?d) 1)))
          (when (not (exists (?o) (busy ?o))) (assign (queue ?d) 0))))"""
    task = opened(domain, "a b", f"(= (queue a) 3) (= (queue b) 0) {busy}")
    assert step(task, "review a").base.find("a")["queue"] == queue


def test_a_goal_may_read_a_price(opened):
    task = opened(ROADS, *MAP, goal="(exists (?t - town) (and (at v ?t) (> (toll ?t) 1)))")
    reached = task.model.evaluator.compile(task.task.goal)
    assert not reached(task.task.state) and reached(step(task, "drive v a b").base)


def test_values_of_an_undeclared_function_are_left_out(opened):
    with pytest.warns(RulekitWarning, match="`kms` is not declared, so its values are left out; did you mean `km`"):
        opened(ROADS, MAP[0], f"{MAP[1]} (= (kms a b) 1) (= (kms a c) 1)")


def test_a_predicate_and_a_function_may_share_a_name(opened):
    domain = """(:predicates (road ?a ?b)) (:functions (road ?a ?b))
        (:action go :parameters (?a ?b) :precondition (and (road ?a ?b) (> (road ?a ?b) 1)))"""
    task = opened(domain, "a b", "(road a b) (road b a) (= (road a b) 2) (= (road b a) 1)")
    assert task.model.evaluator.actions(task.task.state) == [Action("go", ("a", "b"))]


@pytest.mark.parametrize(
    "types", ["duck - bird duck - boat", "duck - (either bird boat)", "bird duck - bird duck - boat"]
)
def test_a_type_may_have_several_parents(opened, types):
    task = opened(f"(:types {types}) (:action fly :parameters (?b - bird ?c - boat))", "d - bird d - duck")
    assert task.model.evaluator.actions(task.task.state) == [Action("fly", ("d", "d"))]


def test_oneof_is_an_even_chance(opened):
    with pytest.warns(RulekitWarning, match="equally likely"):
        task = opened("(:predicates (a) (b)) (:action go :effect (oneof (a) (a) (oneof (b) (and))))")
    odds = {tuple(state.tables): p for p, state in step(task, "go").outcomes()}
    assert odds == pytest.approx({("a",): 2 / 3, ("b",): 1 / 6, (): 1 / 6})


@pytest.mark.parametrize("metric", ["", "(:goal-reward 9) (:metric maximize (reward))"])
def test_ppddl_rewards(opened, metric):
    domain = """(:predicates (lit ?x)) (:action go :effect (and (decrease (reward) 1)
        (probabilistic 0.25 (forall (?x) (when (lit ?x) (increase reward 10))))))"""
    assert step(opened(domain, "a b c", "(lit a) (lit b)", metric=metric), "go").reward == 4


def test_names_keep_their_capitals(opened, tmp_path):
    domain = """(:types Gate) (:predicates (Open ?g - GATE)) (:functions (Width ?g - gate))
        (:action Push-Open :parameters (?g - gate) :effect (OPEN ?G))"""
    task = opened(domain, "G1 - gate", "(= (width g1) 2)", "(open g1)")
    assert [str(action) for action in task.model.evaluator.actions(task.task.state)] == ["Push-Open G1"]
    assert step(task, "Push-Open G1").base.facts == [("Open", "G1")]
    assert task.task.state.group("Gate").by_id["G1"]["Width"] == 2
    assert open_task(tmp_path / "problem.pddl", task.model, "open(g1)").task.goal == task.task.goal


def test_two_values_for_one_fluent_are_an_error(opened):
    with pytest.raises(RulekitError, match="`a b` is given two values for `km`"):
        opened(ROADS, MAP[0], "(= (km a b) 1) (= (km a b) 2)")


TANKS = """(define (domain d) (:requirements :typing :fluents) (:types t) (:functions (x ?a - t) (y ?a - t))
  (:action a :parameters (?a - t) :precondition (> (+ (x ?a) (y ?a)) (x ?a)) :effect (decrease (y ?a) 1)))"""


def test_a_trajectory_may_give_decimals_to_any_fluent_of_a_domain(tmp_path):
    (domain := tmp_path / "domain.pddl").write_text(TANKS)
    states = (f"(:state (= (x o) 1) (= (y o) {y}))" for y in (3.5, 2.5, 1.5))
    (trace := tmp_path / "a.traj").write_text(f"(:trajectory {' (:action (a o)) '.join(states)})")
    assert rulekit.evaluate(domain, trace).inexact == 0
    assert rulekit.evaluate(rulekit.repair(domain, trace).model, trace).inexact == 0


def test_a_fluent_on_both_sides_of_a_test_must_still_have_a_value(tmp_path):
    (domain := tmp_path / "domain.pddl").write_text(TANKS)
    (problem := tmp_path / "problem.pddl").write_text(
        "(define (problem p) (:domain d) (:objects o - t) (:init (= (y o) 1)) (:goal (= (y o) 0)))"
    )
    assert not rulekit.validate(domain, problem, ["a o"]).valid


def test_a_number_that_could_not_be_read_back_is_refused(tmp_path):
    model = rulekit.parse("rulekit 2 class b(x: int) action a rule a for o: b then o.x := 3000000000")
    with pytest.raises(rulekit.RulekitError, match="cannot carry a number over"):
        rulekit.export(model, "pddl-numeric", tmp_path)
