import pytest

from rulekit.errors import RulekitError
from rulekit.formats.pddl import read_domain, read_trajectory
from rulekit.runtime.transition import Action

DEPOT = """(define (domain depot) (:requirements :typing)
  (:types crate pallet - surface hoist) (:constants floor - pallet)
  (:predicates (on ?c - crate ?s - surface) (clear ?s - surface) (holds ?h - hoist ?c - crate) (day))
  (:action lift :parameters (?h - hoist ?c - crate ?s - surface)))"""
TRACE = """(:trajectory
(:state (on c1 p1) (clear c1) (day))
(:action (lift h c1 p1))
(:state (holds h c1) (day)
        (clear p1)))
"""


@pytest.fixture
def read(saved):
    def steps(text, typed=True):
        return [*read_trajectory(saved(text, "0_traj"), read_domain(saved(DEPOT)) if typed else None)]

    return steps


def test_objects_have_the_most_specific_class_that_their_uses_imply(read):
    (step,) = read(TRACE)
    classes = {thing.id: thing.cls for thing in step.state.objects}
    assert classes == {"c1": "crate", "p1": "surface", "h": "hoist", "floor": "pallet"}
    assert step.action == Action("lift", ("h", "c1", "p1")) and step.span.line == 3
    assert sorted(step.next.facts) == [("clear", "p1"), ("day",), ("holds", "h", "c1")]


def test_without_a_model_all_objects_have_one_class(read):
    (step,) = read(TRACE, typed=False)
    assert {thing.id: thing.cls for thing in step.next.objects} == dict.fromkeys(["c1", "p1", "h"], "anything")


def test_what_did_not_change_is_shared(read):
    (step,) = read(TRACE)
    assert step.next.table("day") is step.state.table("day") and step.next.groups is step.state.groups


@pytest.mark.parametrize(
    "retyped",
    [
        str.upper,
        lambda text: text.replace(" ", " ; (a comment)\r\n"),
        lambda text: text.replace("(day)", "(day) (not (clear floor))"),
        lambda text: text.replace("p1))\n", "p1)) (:transition_status (success))\n", 1),
        lambda text: text.replace(":trajectory\n(:state", "(:init").replace(":action", "operator:"),
    ],
)
def test_the_way_it_is_typed_does_not_matter(read, retyped):
    assert read(retyped(TRACE)) == read(TRACE)


@pytest.mark.parametrize(
    ("old", "new", "place", "said"),
    [
        ("(clear p1)", "(clean p1)", (5, 9), "did you mean `clear`"),
        ("(clear c1)", "(clear c1 p1)", (2, 20), "takes 1 argument, not 2"),
        ("(clear p1)", "(clear h)", (5, 9), "`h` is of type hoist, but `clear` needs surface"),
        ("lift h c1 p1", "lift h c1", (3, 10), "takes 3 arguments, not 2"),
        ("(:action (lift h c1 p1))", "", (4, 1), "expected `\\(:action"),
        (
            "(clear p1))",
            "(clear p1)) (:action (lift h c1 p1))",
            (5, 21),
            "state after this action is missing",
        ),
        ("c1 p1))\n", "c1 p1)) (:status fine)\n", (3, 26), "expected a status"),
        ("c1 p1))\n", "c1 p1)) (:status (failure))\n", (3, 1), "failure, but the state changed"),
        ("(clear p1)))", "(clear p", (5, 16), "cut off"),
    ],
)
def test_a_mistake_is_an_error_at_its_place(read, old, new, place, said):
    with pytest.raises(RulekitError, match=said) as caught:
        read(TRACE.replace(old, new))
    assert (caught.value.span.line, caught.value.span.column) == place


def test_without_a_model_a_predicate_keeps_its_first_arity(read):
    with pytest.raises(RulekitError, match=r"0_traj:5:9: `clear` takes 1 argument"):
        read(TRACE.replace("(clear p1)", "(clear p1 c1)"), typed=False)


def test_without_a_model_listed_objects_have_their_types(read):
    (step,) = read(TRACE.replace("(:state", "(:objects c1 c2 - crate h - hoist) (:state", 1), typed=False)
    assert {t.id: t.cls for t in step.state.objects} == {"c1": "crate", "c2": "crate", "h": "hoist", "p1": "anything"}


def test_fluents_need_no_declaration_and_the_total_cost_is_the_cost(read):
    text = "((:init (= (fuel t) 2.5) (= (total-cost) 1)) (operator: (go t)) (:state (= (fuel t) 1) (= (total-cost) 4)))"
    (step,) = read(text, typed=False)
    assert (step.state.value("fuel", "t"), step.next.value("fuel", "t"), step.reward) == (2.5, 1, -3)


def test_a_failed_step_needs_no_state_after_it(read):
    _, failed = read(TRACE.rstrip()[:-1] + "(:action (lift h c1 p1)) (:transition_status (failure)))")
    assert failed.state == failed.next and ("holds", "h", "c1") in failed.next.facts


@pytest.mark.parametrize("gap", ["(:state )", ""])
def test_steps_next_to_an_unobserved_state_are_left_out_with_a_warning(read, gap):
    text = f"((:state (on a)) (:action (up b)) {gap} (:action (up c)) (:state (on a) (on b) (on c))"
    with pytest.warns(UserWarning, match=r"0_traj:1.*unobserved state \(2 of 3 steps"):
        (step,) = read(f"{text} (:action (down a)) (:state (on b) (on c)))", typed=False)
    assert step.action.name == "down"


def test_a_state_in_which_nothing_holds_is_no_gap(read):
    first, _ = read("((:state (on a)) (:action (down a)) (:state) (:action (up b)) (:state (on b)))", typed=False)
    assert first.next.facts == []
