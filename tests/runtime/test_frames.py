"""Frames are equal when their cells hold the same kinds, whatever became of which object."""

from collections import Counter
from itertools import pairwise
from math import prod
from random import Random

import pytest
from hypothesis import assume, given, reject
from hypothesis import strategies as st

import rulekit
from rulekit import Action, RulekitError, RulekitWarning
from rulekit.runtime.plain import as_state
from tests.frame_maker import ACTIONS, FrameReference, RuleMaker, cells, random_frame
from tests.reference import Conflict

LEGEND = {".": [], "o": ["ball"], "#": ["wall"]}
HEAD = "rulekit 2\nclass grid(size: int[2])\nclass ball(position: int[2])\naction go\n"


def frame(*rows, legend=LEGEND):
    return as_state({"legend": legend, "grid": rows})


@pytest.mark.filterwarnings("ignore::rulekit.RulekitWarning")
@given(st.integers(0, 2**32), st.booleans())
def test_predictions_are_those_of_brute_force(seed, chance):
    rng = Random(seed)
    model, state, action = RuleMaker(rng).model(chance), random_frame(rng), Action(rng.choice(ACTIONS))
    reference = FrameReference(model, state)
    try:
        draws = reference.draws(action)
        assume(prod(map(len, draws)) < 1000)
        expected = reference.results(draws)
    except Conflict:
        reject()
    prediction, found = model.predict(state, action), Counter()
    for p, after, reward, ends in prediction.results():
        key = (cells(after), frozenset(after.facts)), reward, ends
        assert key not in found
        found[key] = p
    assert found == pytest.approx({key: float(p) for key, p in expected.items()})
    for p, after in prediction.outcomes():
        assert prediction.probability(after) == pytest.approx(p)


def test_a_row_that_moves_is_the_frame_that_shows_it():
    model = rulekit.parse(HEAD + "rule go for b: ball then b.position += (1, 0)")
    assert model.predict(frame("oo.o"), "go").most_likely() == frame(".oo.")


def test_ways_to_one_frame_add_up():
    model = rulekit.parse(HEAD + "rule go for b: ball then 0.5: b.position += (1, 0) | 0.5: b.position -= (1, 0)")
    prediction = model.predict(frame(".oo."), "go")
    assert prediction.probability(frame(".oo.")) == 0.25
    assert model.predict(frame("o.o"), "go").probability(frame(".o.")) == 0.75
    assert prediction.probability(frame("oo.o")) == 0


def test_balls_far_apart_stay_independent():
    model = rulekit.parse(HEAD + "rule go for b: ball then 0.5: b.position += (1, 0) | 0.5: nothing")
    assert model.predict(frame("o." * 40), "go").probability(frame(".o" * 40)) == pytest.approx(0.5**40)


def test_hidden_attributes_move_with_their_objects():
    model = rulekit.parse(
        HEAD.replace("position: int[2]", "position: int[2], hidden wait: int = 0")
        + "rule go for b: ball then b.wait := (b.wait + 1) mod 3, b.position += (1, 0) when b.wait != 1"
    )
    frames = [frame(row) for row in ("o....", ".o...", ".o...", "..o..", "...o.", "...o.")]
    scores = rulekit.evaluate(model, [(now, "go", after) for now, after in pairwise(frames)])
    assert (scores.transitions, scores.inexact) == (5, 0)


def test_a_kind_that_the_model_never_saw_passes_through():
    model = rulekit.parse(HEAD + "rule go for b: ball then b.position += (1, 0)")
    with pytest.warns(RulekitWarning, match="no class `wall`"):
        assert model.predict(frame("o.#"), "go").most_likely() == frame(".o#")


@pytest.mark.filterwarnings("ignore:.*no class `grid`")
@pytest.mark.parametrize("model_has_it", [False, True])
@pytest.mark.parametrize("legend_has_it", [False, True])
def test_a_kind_may_be_named_grid(model_has_it, legend_has_it):
    cls, more = ("grid_size", "class grid(position: int[2])\n") if model_has_it else ("grid", "")
    rule = f"rule go for b: ball, g: {cls} then b.position[0] := g.size[0] - 1"
    model = rulekit.parse(HEAD.replace("class grid", f"class {cls}") + more + rule)
    legend = {**LEGEND, "#": ["grid"] * legend_has_it}
    assert model.predict(frame("o#.", legend=legend), "go").most_likely() == frame(".#o", legend=legend)


def test_nothing_can_refer_to_an_object_of_a_frame():
    with pytest.raises(RulekitError, match="`held` refers to objects"):
        rulekit.parse(HEAD + "relation held(ball)").predict(frame("o"), "go")
