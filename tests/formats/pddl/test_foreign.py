"""Domains and problems that rulekit did not write."""

import re

import pytest

from rulekit.errors import RulekitError, RulekitWarning
from rulekit.formats.pddl import read_domain, read_problem
from rulekit.formats.rules import parse_model
from rulekit.logic.printer import show
from rulekit.runtime.transition import Action

pytestmark = pytest.mark.filterwarnings("error")

FERRY = """\
(define (domain ferry)
  (:requirements :strips :typing)
  (:types car place)
  (:constants dock - place)
  (:predicates (at ?c - car ?p - place) (aboard ?c - car) (empty))
  (:action board
    :parameters (?c - car)
    :precondition (and (at ?c dock) (empty))
    :effect (and (aboard ?c) (not (at ?c dock)) (not (empty)))))
"""
CROSSING = """\
(define (problem crossing) (:domain ferry)
  (:objects c1 c2 - car shore - place)
  (:init (at c1 dock) (at c2 shore) (empty))
  (:goal (aboard c1)))
"""


@pytest.fixture
def world(saved):
    """A domain from its sections, and the start state of a problem for it."""

    def make(sections, objects="", init=""):
        requirements = ":adl :derived-predicates :fluents :probabilistic-effects"
        model = read_domain(saved(f"(define (domain d) (:requirements {requirements}) {sections})"))
        problem = f"(define (problem p) (:domain d) (:objects {objects}) (:init {init}) (:goal (and)))"
        return model, read_problem(saved(problem, "problem.pddl"), model).state

    return make


def after(model, state, step):
    name, *arguments = step.split()
    return model.evaluator.successor(state, Action(name, tuple(arguments)))


def facts(state):
    return sorted(" ".join(fact) for fact in state.facts)


def test_a_strips_action_is_a_requirement_and_one_rule(saved):
    assert read_domain(saved(FERRY)) == parse_model(
        """rulekit 1  domain ferry  class car  class place
        relation at(car, place)  relation aboard(car)  relation empty()  object dock: place
        action board(c: car) requires at(c, dock) and empty()
        rule board(c) then aboard(c), not at(c, dock), not empty()""",
        "ferry.rules",
    )


def test_a_problem_has_the_constants_and_a_goal_that_names_objects(saved):
    model = read_domain(saved(FERRY))
    task = read_problem(saved(CROSSING, "problem.pddl"), model)
    assert {o.id: o.cls for o in task.state.objects} == {
        "dock": "place",
        "shore": "place",
        "c1": "car",
        "c2": "car",
    }
    reached = model.evaluator.compile(task.goal)
    assert show(task.goal) == "aboard(c1)"
    assert not reached(after(model, task.state, "board c2")) and reached(after(model, task.state, "board c1"))


def _sections_reversed(text):
    first, *sections = text.strip()[:-1].split("\n  (:")
    return first + "".join(f"\n(:{section}" for section in reversed(sections)) + ")"


@pytest.mark.parametrize(
    "retyped",
    [
        lambda text: re.sub(r"[:?][a-z]+|\((and|not|define) ", lambda word: word[0].upper(), text),
        _sections_reversed,
        lambda text: text.replace(" ", " ; a comment, with ( and é\n "),
        lambda text: text.replace(" ?", "?").replace("- ", "-"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("  ", "\t"),
        lambda text: text.replace("dock) (empty))", "dock) empty)").replace("(not (empty))", "(not empty)"),
        lambda text: f'(in-package "PDDL")\n{text}\n{CROSSING}',
    ],
    ids=["upper case", "any order", "comments", "no spaces", "Windows", "bare flags", "among other forms"],
)
def test_the_way_a_domain_is_typed_does_not_matter(saved, retyped):
    assert read_domain(saved(retyped(FERRY), "año 1.pddl")) == read_domain(saved(FERRY))


@pytest.mark.parametrize("parts", ["", ":parameters () :precondition ()", ":precondition (and)"])
def test_an_action_may_have_no_parameters_and_no_precondition(world, parts):
    model, state = world(f"(:predicates (lit)) (:action switch {parts} :effect (lit))")
    assert facts(after(model, state, "switch")) == ["lit"]


def test_untyped_objects_have_a_declared_class(world):
    model, state = world("(:predicates (in ?obj ?obj)) (:action put :parameters (?a ?b) :effect (in ?a ?b))", "x y")
    assert "relation `in`(anything, anything)" in str(model)
    assert facts(after(model, state, "put x y")) == ["in x y"]


def test_a_type_may_be_declared_after_its_use_or_only_as_a_parent(world):
    model, _ = world("(:types van - car car - vehicle depot - object depot - place)")
    assert model.schema.lineage("van") == ["van", "car", "vehicle"]
    assert model.schema.lineage("depot") == ["depot", "place"]


def test_either_takes_each_of_its_types(world):
    model, state = world(
        """(:types cat dog fish) (:predicates (fed ?x - (either cat dog)))
        (:action feed :parameters (?x - (either cat dog)) :effect (fed ?x))""",
        "tom - cat rex - dog nemo - fish",
    )
    assert sorted(map(str, model.evaluator.actions(state))) == ["feed rex", "feed tom"]


def test_one_name_may_be_a_type_a_predicate_an_action_and_an_object(world):
    model, state = world(
        """(:types floor) (:constants floor - floor) (:predicates (floor ?floor - floor))
        (:action floor :parameters (?floor - floor) :effect (and (floor ?floor) (floor floor)))""",
        "top - floor",
    )
    assert facts(after(model, state, "floor top")) == ["floor floor", "floor top"]
    assert parse_model(str(model), "floor.rules") == model


def test_a_name_may_be_a_number_or_start_with_a_digit(world):
    model, state = world(
        "(:constants 1) (:predicates (2nd ?x)) (:action 3d :parameters (?1) :precondition (= ?1 1) :effect (2nd ?1))",
        "2",
    )
    assert facts(after(model, after(model, state, "3d 2"), "3d 1")) == ["2nd 1"]


def test_names_that_differ_in_dash_and_underscore_stay_apart(world):
    model, state = world(
        """(:predicates (on-top ?x) (on_top ?x))
        (:action mark :parameters (?a-b ?a_b) :effect (and (on-top ?a-b) (on_top ?a_b)))""",
        "x-1 x_1",
    )
    assert facts(after(model, state, "mark x-1 x_1")) == ["on-top x-1", "on_top x_1"]


def test_one_object_as_two_arguments_and_a_fact_both_added_and_deleted(world):
    model, state = world(
        """(:predicates (at ?x))
        (:action go :parameters (?from ?to) :precondition (at ?from) :effect (and (at ?to) (not (at ?from))))""",
        "a b",
        "(at a)",
    )
    assert facts(after(model, state, "go a a")) == ["at a"]
    assert facts(after(model, state, "go a b")) == ["at b"]


def test_quantified_conditions_and_nested_effects(world):
    model, state = world(
        """(:predicates (lit ?x) (wired ?x ?y) (power))
        (:action flip :parameters (?s)
          :precondition (and (forall (?x) (imply (wired ?s ?x) (not (= ?x ?s)))) (or (power) (exists (?x) (lit ?x))))
          :effect (when (power) (forall (?x) (when (wired ?s ?x) (forall (?x) (when (lit ?x) (not (lit ?x))))))))""",
        "a b c",
        "(power) (wired a b) (wired c c) (lit c)",
    )
    assert sorted(map(str, model.evaluator.actions(state))) == ["flip a", "flip b"]
    assert "lit c" not in facts(after(model, state, "flip a"))
    assert "lit c" in facts(after(model, state, "flip b"))


def test_derived_predicates_may_recurse_and_have_a_section_for_a_subtype(world):
    model, state = world(
        """(:types block table - thing) (:predicates (on ?x ?y - thing) (safe ?x - thing) (heavy ?b - block))
        (:derived (safe ?t - table) (and))
        (:derived (safe ?x) (exists (?y - thing) (and (on ?x ?y) (safe ?y))))
        (:derived (heavy ?b - block) (safe ?b))
        (:action rest :parameters (?x - thing) :precondition (safe ?x))
        (:action weigh :parameters (?x - thing) :precondition (heavy ?x))""",
        "a b c - block t - table",
        "(on a b) (on b t)",
    )
    assert sorted(map(str, model.evaluator.actions(state))) == [
        "rest a",
        "rest b",
        "rest t",
        "weigh a",
        "weigh b",
    ]


JUGS = """(:types jug) (:predicates (open ?j - jug)) (:functions (amount ?j - jug) - number)
    (:action pour :parameters (?a ?b - jug) :precondition (>= (amount ?a) (* 2 1))
      :effect (and (decrease (amount ?a) 2) (increase (amount ?b) 3)))
    (:action gather :parameters (?a - jug)
      :effect (forall (?j - jug) (when (open ?j) (and (increase (amount ?a) (amount ?j)) (decrease (amount ?j) 1)))))"""


@pytest.mark.parametrize(
    ("step", "amounts"),
    [("pour x y", [3, 4, 7]), ("pour x x", [6, 1, 7]), ("pour y x", [5, 1, 7]), ("gather x", [16, 1, 6])],
)
def test_increments_add_up_as_in_pddl(world, step, amounts):
    model, state = world(JUGS, "x y z - jug", "(= (amount x) 5) (= (amount y) 1) (= (amount z) 7.0) (open x) (open z)")
    assert [after(model, state, step).find(jug)["amount"] for jug in "xyz"] == amounts


def test_one_literal_in_several_branches_and_nested_draws(world):
    model, state = world(
        """(:predicates (a) (b))
        (:action try :effect (probabilistic 0.25 (a) 1/4 (a) 0.2 (and (b) (probabilistic .5 (a)))))"""
    )
    odds = {" ".join(facts(s)): p for p, s in model.evaluator.predict(state, Action("try")).outcomes()}
    assert odds == pytest.approx({"a": 0.5, "": 0.3, "b": 0.1, "a b": 0.1})


@pytest.mark.parametrize(
    ("change", "need"),
    [
        ((" :typing", ""), ":typing"),
        (("(and (at ?c dock) (empty))", "(not (empty))"), ":negative-preconditions"),
        (("(aboard ?c) (not", "(when (empty) (aboard ?c)) (not"), ":conditional-effects"),
    ],
)
def test_a_feature_without_its_requirement_loads_with_a_warning(saved, change, need):
    with pytest.warns(RulekitWarning, match=rf"domain.pddl:\d+:\d+: .*this needs `{need}`"):
        assert read_domain(saved(FERRY.replace(*change))).rules


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("(and (at ?c dock)", "(and (att ?c dock)", 8, "predicate `att` is not declared; did you mean `at`"),
        ("(and (aboard ?c)", "(and (aboard ?c dock)", 9, "`aboard` takes 1 argument, not 2"),
        ("(and (at ?c dock)", "(and (at dock ?c)", 8, "`dock` is of type place, but `at` needs car"),
        ("(and (aboard ?c)", "(and (aboard ?d)", 9, "variable `\\?d` is not declared"),
        ("(?c - car)", "(?c - cart)", 7, "type `cart` is not declared"),
        ("(:action", "(:durative-action", 6, "durative actions are not supported"),
        ("(:action", "(:process", 6, "processes are not supported"),
        ("(aboard ?c) (not", "(probabilistic 0.7 (aboard ?c) 0.7 (empty)) (not", 9, "sum to 1.4"),
        ("(aboard ?c) (not", "(increase (fuel ?c) 1) (not", 9, "function `fuel` is not declared"),
        ("(:types car place)", "(:types car - place place - car)", 3, "its own ancestor"),
        ("(:types car place)", "(:types car place", 4, "a `\\)` is missing before this section"),
        ("(empty))\n  (:action", "(empty)))\n  (:action", 6, "a `\\)` too many"),
        ("(:action", "(:derived (empty) (and)) (:action", 9, "no effect can set it"),
        ("(empty))\n  (:a", "(empty) (odd)) (:derived (odd) (not (odd)))\n(:a", 5, "its own negation"),
        ("(domain ferry)", "(problem ferry)", 1, "but this is a problem"),
    ],
)
def test_a_mistake_in_a_domain_is_an_error_at_its_line(saved, old, new, line, said):
    with pytest.raises(RulekitError, match=said) as caught:
        read_domain(saved(FERRY.replace(old, new)))
    assert caught.value.span.line == line


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("(at c2 shore)", "(near c2 shore)", 3, "predicate `near` is not declared"),
        ("(at c2 shore)", "(at c2)", 3, "takes 2 arguments, not 1"),
        ("(at c2 shore)", "(at c3 shore)", 3, "object `c3` is not declared"),
        ("(at c2 shore)", "(at shore c2)", 3, "`shore` is of type place"),
        ("(at c2 shore)", "(at 10 (empty))", 3, "timed initial literals"),
        ("(aboard c1)", "(abroad c1)", 4, "did you mean `aboard`"),
        ("c2 - car", "c2 - lorry", 2, "type `lorry` is not declared"),
    ],
)
def test_a_mistake_in_a_problem_is_an_error_at_its_line(saved, old, new, line, said):
    with pytest.raises(RulekitError, match=said) as caught:
        read_problem(saved(CROSSING.replace(old, new), "problem.pddl"), read_domain(saved(FERRY)))
    assert caught.value.span.line == line


def test_increments_add_up_across_draws(world):
    model, state = world(
        """(:functions (f ?x)) (:action a :parameters (?x ?y) :effect (and (increase (f ?y) 1)
        (probabilistic 0.5 (increase (f ?x) 1)) (probabilistic 0.5 (increase (f ?x) 1))))""",
        "o",
        "(= (f o) 0)",
    )
    outcomes = model.predict(state, "a o o").outcomes()
    assert {following.find("o")["f"]: p for p, following in outcomes} == {1: 0.25, 2: 0.5, 3: 0.25}


def test_a_draw_for_each_object_cannot_add_up(world):
    action = "(:functions (f ?x)) (:action a :parameters (?x) :effect (forall (?y) (probabilistic 0.5 {})))"
    world(action.format("(increase (f ?y) 1)"))
    with pytest.raises(RulekitError, match="a draw under `forall`"):
        world(action.format("(increase (f ?x) 1)"))


def test_an_undeclared_object_is_not_taken_for_a_number(saved):
    with pytest.raises(RulekitError, match="the object `n2` is not declared"):
        read_problem(saved(CROSSING.replace("(aboard c1)", "(aboard n2)"), "p.pddl"), read_domain(saved(FERRY)))


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("(:goal", "(:metric maximize (comfort c1)) (:goal", "this metric is left out"),
        ("- place", "- place pier- place", "put a space before the `-`"),
    ],
)
def test_what_a_problem_may_not_mean_is_pointed_out(saved, old, new, warning):
    model = read_domain(saved(FERRY))
    with pytest.warns(RulekitWarning, match=warning):
        read_problem(saved(CROSSING.replace(old, new), "p.pddl"), model)


@pytest.mark.parametrize("init", ["", "(wired a)"])
def test_a_boolean_attribute_that_is_deleted_and_also_added_ends_true(world, init):
    model, state = world(
        """(:types lamp rk-int) (:predicates (lamp-on ?l - lamp) (wired ?l - lamp))
        (:action test :parameters (?l - lamp) :effect (and (not (lamp-on ?l)) (when (wired ?l) (lamp-on ?l))))""",
        "a - lamp",
        f"(lamp-on a) {init}",
    )
    assert after(model, state, "test a").find("a")["on"] == bool(init)
