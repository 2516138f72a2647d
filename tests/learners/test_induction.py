"""The engine's parts against the evaluator and the reference, and the whole of it on models that it has never seen."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulekit
from rulekit.learners.induction.coding import snapped
from rulekit.learners.induction.dataset import Dataset
from rulekit.learners.induction.evaluate import Table
from rulekit.learners.induction.steps import action_steps
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import rule_arguments
from rulekit.logic.formulas import Var
from rulekit.logic.prettify import prettified
from rulekit.logic.types import Int
from rulekit.runtime.transition import Action, Transition
from tests.learners.puzzles.drawn import cluttered, drawn_model, mistakes, played
from tests.reference import Conflict, Reference
from tests.strategies import all_actions, any_models, random_state


@given(any_models(value_recursion=False, constants=False, hidden=False))
def test_a_table_finds_the_bindings_that_the_evaluator_does(model):
    rng = Random(0)
    states = [random_state(model, rng) for _ in range(4)]
    data = Dataset([Transition(state, Action("wait"), state) for state in states], model)
    names = [*data.codes][1:]
    for rule in model.rules:
        variables = (*rule_arguments(rule, model), *rule.variables)
        joined = Table(data, data.before).join(variables, rule.context)
        ids = [[names[int(code)] for code in data.ids[joined.rows(Var(v.name))]] for v in variables]
        solve = model.evaluator.solver(variables, rule.context)
        expected = [(n, *(found[v.name].id for v in variables)) for n, s in enumerate(states) for found in solve(s)]
        assert sorted(zip(joined.origin.tolist(), *ids)) == sorted(expected)


@given(any_models(creation=False, chance=False))
def test_prettifying_a_model_keeps_its_meaning(model):
    state = random_state(model, Random(0))
    before, after = Reference(model, state), Reference(checked(prettified(model, len(model.definitions))), state)
    for action in all_actions(model, state):
        try:
            expected = before.results(before.draws(action))
        except Conflict:
            continue
        assert after.results(after.draws(action)) == expected


@pytest.mark.parametrize(
    ("counts", "chances"), [([331, 342, 327], ["1/3"] * 3), ([898, 102, 0], ["9/10", "1/10", "0"])]
)
def test_probabilities_are_the_simplest_that_the_counts_allow(counts, chances):
    assert [*map(str, snapped(counts)[0])] == chances


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_a_model_drawn_from_the_grammar_is_recovered(seed):
    truth = drawn_model(seed)
    learned = rulekit.learn(played(truth, 400, seed))
    assert mistakes(learned, played(truth, 200, seed + 1, size=6)) <= 2, f"{truth}\n{learned}"


@settings(max_examples=5)
@given(st.integers(0, 1000))
def test_irrelevant_facts_attributes_and_objects_change_no_rule(seed):
    seen = played(drawn_model(seed), 400, seed)
    assert set(rulekit.learn(cluttered(seen, seed)).rules) == set(rulekit.learn(seen).rules)


def test_a_symbol_and_none_are_told_apart_in_columns():
    model = rulekit.parse('rulekit 2 class a(tag: symbol?) action go rule go for x: a if x.tag != "red" then nothing')
    state = rulekit.State.of(rulekit.Object(n, "a", {"tag": tag}) for n, tag in enumerate(["red", None, "blue"]))
    data = Dataset([Transition(state, Action("go"), state)], model)
    (rule,) = model.rules
    assert np.array_equal(Table(data, data.before).join(rule.variables, rule.context).rows(Var("x")), [1, 2])


@pytest.mark.parametrize("loads", [["driver"], ["driver", "dog"], ["crate", "crate", "crate"]])
def test_what_a_slipping_cart_carries_slips_with_it(loads):
    rng, steps = Random(0), []
    for _ in range(300):
        state = [{"id": 0, "class": "cart", "at": rng.randrange(30)}]
        for n, cls in enumerate(loads, 1):
            state.append({"id": n, "class": cls, "at": rng.randrange(30), "aboard": rng.random() < 0.5})
        way = rng.choice([1, 1, 1, 2, -1, 0])
        steps.append((state, "push", [thing | {"at": thing["at"] + way * thing.get("aboard", 1)} for thing in state]))
    model = rulekit.learn(steps)
    state = [thing | {"at": 5} | {"aboard": True} for thing in steps[0][0][1:]] + [steps[0][0][0] | {"at": 5}]
    places = [{thing["at"] for thing in after.objects} for _, after in model.predict(state, "push").outcomes()]
    assert sorted(map(sorted, places)) == [[4], [5], [6], [7]]
    assert rulekit.evaluate(model, steps).impossible == 0


def test_a_vector_of_flags_is_learned_flag_by_flag():
    def after(bits, n):
        return [bit ^ (k == n and bits[(n + 2) % 5]) for k, bit in enumerate(bits)]

    def steps(rng):
        for bits, n in (([rng.randrange(2) for _ in range(5)], rng.randrange(5)) for _ in range(150)):
            panel = {"id": 0, "class": "panel"}
            yield [panel | {"lamps": bits}], f"press{n}", [panel | {"lamps": after(bits, n)}]

    model = rulekit.learn([*steps(Random(0))])
    assert len(model.rules) == 5 and rulekit.evaluate(model, [*steps(Random(1))]).inexact == 0


def test_a_drift_across_the_way_is_no_part_of_an_actions_step():
    ways = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
    moves = {name: Counter({(x, y + wind): 30 for wind in range(3) if x or y + wind}) for name, (x, y) in ways.items()}
    taken = [Transition(None, Action(name), None) for name in ways for _ in range(90)]
    steps = action_steps({("player", "pos", Int(2)): moves}, taken)
    assert (steps["left"], steps["right"]) == (ways["left"], ways["right"])
