"""Traces as other learners write them: typed objects, a status for each step, fluents, and unobserved states."""

from random import Random

import pytest

import rulekit
from tests.learners.domains import ferry, literals


def form(*words):
    return f"({' '.join(map(str, words))})"


def write_ferry(folder, observed=lambda n: True, failures=0.0, names=str):
    for number, episode in enumerate(ferry.play(episodes=5, failures=failures)):
        start = episode[0].state
        lines = [form(":objects", *(f"{thing.id} - {thing.cls}" for thing in start.objects))]
        lines.append(form(":init", *(form(*fact) for fact in start.facts)))
        for n, step in enumerate(episode, 1):
            status = "success" if step.state != step.next else "failure"
            lines += [f"(operator: ({step.action}))", f"(:transition_status ({status}))"]
            lines.append(form(":state", *(form(*fact) for fact in step.next.facts if observed(n))))
        (folder / f"{number}.trajectory").write_text(names(form("\n".join(lines))))
    return folder


def test_declared_types_tell_apart_what_names_do_not(tmp_path):
    model = rulekit.learn(write_ferry(tmp_path, failures=0.2, names=lambda text: text.replace("boat0", "car9")))
    assert literals(model) == literals(ferry.truth)
    assert [str(p.type.classes[0]) for p in model.schema.action_named["board"].parameters] == ["car", "boat", "place"]


@pytest.mark.parametrize("every", [2, 5])
def test_operators_are_learned_although_no_two_observed_states_follow_each_other(tmp_path, every):
    write_ferry(tmp_path, observed=lambda n: n % every == 0, failures=0.1)
    with pytest.warns(UserWarning, match=r"filled in \d+ unobserved states"):
        assert literals(rulekit.learn(tmp_path)) == literals(ferry.truth)


def test_a_score_counts_no_state_that_was_filled_in(tmp_path):
    write_ferry(tmp_path, observed=lambda n: n % 4 != 2)
    with pytest.warns(UserWarning, match="10 of 20 steps"):
        assert rulekit.evaluate(ferry.truth, tmp_path).transitions == 50


VANS = """(define (domain vans) (:requirements :typing :fluents) (:types van town)
  (:predicates (at ?v - van ?t - town))
  (:functions (fuel ?v - van) (tank ?v - van) (road ?a ?b - town) (total-cost))
  (:action drive :parameters (?v - van ?a ?b - town) :precondition (and) :effect (and))
  (:action refuel :parameters (?v - van) :precondition (and) :effect (and)))"""
PROBLEM = """(define (problem far) (:domain vans) (:objects v - van a b - town)
  (:init (at v a) (= (fuel v) 20) (= (tank v) 50) (= (road a b) 30) (= (road b a) 30) (= (total-cost) 0))
  (:goal (at v b)) (:metric minimize (total-cost)))"""


def van_trace(rng, unit):
    towns, tank = "abcd", {van: rng.randint(9, 14) for van in "uv"}
    road = {(a, b): rng.randint(2, 9) * unit for a in towns for b in towns if a != b}
    fuel, at, cost = {van: rng.randint(0, 9) for van in tank}, {van: rng.choice(towns) for van in tank}, 0
    lines = ["(:objects u v - van a b c d - town)"]
    for _ in range(30):
        values = {form("road", *pair): n for pair, n in road.items()} | {"(total-cost)": cost}
        values |= {form(name, van): own[van] for name, own in (("fuel", fuel), ("tank", tank)) for van in tank}
        lines.append(form(":state", *(form("at", *p) for p in at.items()), *(form("=", *p) for p in values.items())))
        van = rng.choice("uv")
        if town := rng.choice([None, *(b for (a, b), n in road.items() if a == at[van] and n <= fuel[van])]):
            lines.append(f"(:action (drive {van} {at[van]} {town}))")
            fuel[van], at[van], cost = fuel[van] - road[at[van], town], town, cost + 1
        else:
            lines.append(f"(:action (refuel {van}))")
            fuel[van], cost = tank[van], cost + 4
    return form(*lines[:-1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("signed", "unit"), [(True, 1), (True, 1.25), (False, 1)])
def test_effects_conditions_and_costs_of_fluents_are_learned(tmp_path, signed, unit):
    files, rng = [tmp_path / f"{n}.traj" for n in range(6)], Random(0)
    for file in files:
        file.write_text(van_trace(rng, unit))
    (tmp_path / "vans.pddl").write_text(VANS)
    (tmp_path / "far.pddl").write_text(PROBLEM)
    model = rulekit.learn(files[:-1], signature=tmp_path / "vans.pddl" if signed else None)
    assert " div " not in str(model)
    scores = rulekit.evaluate(model, files[-1])
    assert (scores.transitions, scores.inexact, scores.wrong_rewards) == (29, 0, 0)
    found = rulekit.plan(model, tmp_path / "far.pddl")
    assert ([*map(str, found.actions)], found.cost) == (["refuel v", "drive v a b"], 5)
