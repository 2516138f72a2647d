import math
from random import Random

import numpy
import pytest
from hypothesis import assume, given
from scipy.optimize import linprog

import rulekit
from rulekit.analysis.emd import emd
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.transition import Action
from tests.strategies import models, random_state

COIN = rulekit.parse(
    "rulekit 1 class coin(up: int) action toss rule toss for c: coin then 3/4: c.up := 1 | 1/4: c.up := 0"
    " ends when exists c: coin (c.up = 0)"
)


def toss(before, after, terminal=False):
    return (
        [{"id": 0, "class": "coin", "up": before}],
        "toss",
        [{"id": 0, "class": "coin", "up": after}],
        terminal,
    )


def test_each_score_counts_what_it_says():
    scores = rulekit.evaluate(COIN, [toss(0, 1), toss(1, 0, True), toss(1, 0)])
    assert (scores.wrong, scores.inexact, scores.impossible, scores.wrong_endings) == (2, 3, 0, 1)
    assert scores.log_likelihood == pytest.approx(math.log(3 / 64))
    assert scores.emd is None


def test_an_impossible_transition_has_no_likelihood():
    scores = rulekit.evaluate(COIN, [toss(0, 5)])
    assert (scores.impossible, scores.log_likelihood) == (1, None)


def test_a_biased_model_of_fish_is_some_way_from_the_truth(examples):
    true = rulekit.load(examples / "fish.rules")
    biased = rulekit.parse(str(true).replace("1/4", "1/2", 1).replace("0.25", "0"))
    assert rulekit.evaluate(true, "fish:fish=20,size=12", steps=10).emd == pytest.approx(0)
    assert rulekit.evaluate(biased, "fish:fish=20,size=12", steps=10).emd > 1


def distance(one, other):
    total = len(set(one.facts) ^ set(other.facts))
    for thing in one.objects:
        for name, value in thing.attributes.items():
            rival = other.find(thing.id)[name]
            total += value != rival if isinstance(value, str) else abs(numpy.array(value, int) - rival).sum()
    return total


@given(models(noise=False, deletion=False), models(noise=False, deletion=False))
def test_the_factored_distance_is_that_of_a_linear_program_over_whole_states(first, second):
    state = random_state(first, Random(0))
    try:
        predictions = [model.evaluator.predict(state, Action("go")) for model in (first, second)]
    except ConflictError:
        assume(False)
    assume(all(len(prediction.factors) < 4 for prediction in predictions))
    here, there = (list(prediction.outcomes()) for prediction in predictions)
    costs = [distance(a, b) for _, a in here for _, b in there]
    rows = numpy.kron(numpy.eye(len(here)), numpy.ones(len(there)))
    columns = numpy.kron(numpy.ones(len(here)), numpy.eye(len(there)))
    best = linprog(costs, A_eq=numpy.vstack([rows, columns]), b_eq=[p for p, _ in here + there])
    assert emd(*predictions) == pytest.approx(best.fun, abs=1e-7)


def test_many_independent_draws_are_unlikely_and_not_impossible():
    before, after = ([{"id": n, "class": "coin", "up": n % 2 * up} for n in range(1200)] for up in (0, 1))
    scores = rulekit.evaluate(COIN, [(before, "toss", after, True)])
    assert (scores.impossible, scores.log_likelihood) == (0, pytest.approx(600 * math.log(3 / 4 * 1 / 4)))


def test_the_distance_counts_a_reference_as_one_and_leaves_out_what_is_hidden():
    head = "rulekit 2 class c(next: c?, hidden n: int = 0) function f(): number action go rule go for x: c, y: c"
    state = {"objects": [{"id": 0, "class": "c", "next": 50}, {"id": 50, "class": "c"}], "values": [["f", 1]]}
    idle, busy = (
        rulekit.parse(f"{head} if x.next = y then {effects}").predict(state, "go")
        for effects in ("nothing", "1/2: x.next := x, x.n += 9, f() += 0.5 | else: nothing")
    )
    assert emd(busy, idle) == pytest.approx((1 + 0.5) / 2)
