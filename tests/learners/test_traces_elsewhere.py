"""What is made for traces leaves other data with facts as it is, and keeps to the budget."""

import time
from dataclasses import replace
from itertools import islice
from random import Random

import pytest

import rulekit
from rulekit import Action, Object, State, Transition
from rulekit.learners.induction.budget import Budget
from rulekit.learners.mdl.fitting import fitted
from rulekit.learners.mdl.traces import layer
from rulekit.logic.formulas import TRUE
from rulekit.worlds.walls import Walls
from tests.learners.domains import ferry, joined, literals, misrecorded, named, ring


def with_facts(steps, facts_of):
    def extended(state):
        return state.updated(add=facts_of(state))

    return [replace(step, state=extended(step.state), next=extended(step.next)) for step in steps]


def assert_left_alone(steps):
    learner = rulekit.Mdl().fit(steps)
    assert all(action.requires == TRUE for action in learner.model().schema.actions)
    assert not any("seemed wrong" in remark for remark in learner.remarks())
    return learner.model()


def test_a_constant_fact_changes_no_rule_of_a_grid():
    steps = list(islice(Walls().transitions(0), 200))
    assert (
        assert_left_alone(with_facts(steps, lambda _: [("daylight",)])).rules == rulekit.Mdl().fit(steps).model().rules
    )


def test_a_constant_fact_is_no_precondition_of_an_operator():
    steps = with_facts(joined(ferry.play()), lambda _: [("daylight",)])
    assert literals(rulekit.learn(steps)) == literals(ferry.truth)


@pytest.mark.parametrize("lasting", [0, 0.8])
def test_random_events_are_no_wrong_records_and_what_is_always_true_is_not_required(lasting):
    rng, desks = Random(0), named("desk", 4)
    fixed = [*ring("beside", desks), *(("staffed", desk) for desk in desks)]

    def state(calls):
        return State.of([Object(desk, "desk") for desk in desks], [*fixed, *(("ringing", desk) for desk in calls)])

    steps, calls = [], []
    for _ in range(250):
        answered = rng.choice(desks)
        later = [d for d in desks if d != answered and rng.random() < (lasting if d in calls else 0.1)]
        steps.append(Transition(state(calls), Action("answer", (answered,)), state(calls := later)))
    assert_left_alone(steps)


def test_a_spent_budget_ends_the_search_for_wrong_records():
    steps = joined(misrecorded(episode, ferry.truth, 0.05, Random(0)) for episode in ferry.play(episodes=3))
    vocabulary = rulekit.Mdl(ferry.truth).model()
    assert "seemed wrong" in fitted(vocabulary, steps, Budget()).remarks[0]
    [remark] = fitted(vocabulary, steps, Budget(time.monotonic() - 1)).remarks
    assert "cut short" in remark


@pytest.mark.parametrize("stage", ["misrecording", "held", "without_mirror_images"])
def test_ctrl_c_leaves_the_rules_so_far(stage, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    vocabulary = rulekit.Mdl(ferry.truth).model()
    monkeypatch.setattr(layer, stage, interrupt)
    fit = fitted(vocabulary, joined(ferry.play()), budget := Budget())
    assert budget.interrupted and "cut short" in fit.remarks[-1]
    if stage == "without_mirror_images":
        assert literals(fit.evidence.model) >= literals(ferry.truth)
