import warnings
from dataclasses import replace
from itertools import islice

import pytest

from rulekit.analysis.audit import audited
from rulekit.errors import Span
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.catalog import make_world


def step(before, after, line=1, terminal=False):
    states = (State.of(Object(id, cls, {"x": x}) for id, cls, x in objects) for objects in (before, after))
    return Transition(next(states), Action("go"), next(states), terminal, span=Span("log.csv", line))


def said(transitions):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert list(audited(transitions)) == transitions
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize("world", ["doors", "lights", "paths:steps=50", "complex"])
def test_a_sound_recording_draws_no_warning(world):
    assert said(list(islice(make_world(world).transitions(), 500))) == []


def test_a_deletion_and_states_with_equal_hashes_draw_none():
    assert said([step([(0, "cat", -1)], []), step([(0, "cat", -2)], [(0, "cat", 5)])]) == []


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ([(0, "dog", 1), (1, "cat", 2)], "object 0 changes its class from cat to dog"),
        ([(7, "cat", 1), (1, "cat", 2)], "cat 0 vanishes as cat 7 appears"),
        ([(0, "cat", 2), (1, "cat", 1)], "2 objects of class cat only trade ids"),
    ],
)
def test_unsteady_identities_are_pointed_out_once(after, message):
    (warning,) = said([step([(0, "cat", 1), (1, "cat", 2)], after, line) for line in (4, 9)])
    assert warning.startswith(f"log.csv:4: warning: {message} (2 of 2 steps")


def test_two_spellings_of_a_class_are_pointed_out():
    (warning,) = said([step([(0, cls, 1)], [(0, cls, 2)]) for cls in ("cat", "Cat")])
    assert "the classes `cat` and `Cat` differ only in letter case" in warning


@pytest.mark.parametrize("other", ["Café", "café ", "cafe\N{COMBINING ACUTE ACCENT}"])
def test_two_spellings_of_a_value_are_pointed_out(other):
    (warning,) = said([step([(0, "cat", value)], [], line) for line, value in enumerate(["café", other], 1)])
    assert warning.startswith(f"log.csv:2: warning: the `x` values `café` and `{other}` differ only")


def test_a_rare_trade_of_places_is_believed():
    still = [step([(0, "cat", n)], [(0, "cat", n)]) for n in range(20)]
    assert said([*still, step([(0, "cat", 1), (1, "cat", 2)], [(0, "cat", 2), (1, "cat", 1)])]) == []


@pytest.mark.parametrize(("x", "terminal"), [(3, False), (2, True)])
def test_two_results_of_one_situation_name_both_lines(x, terminal):
    start = [(0, "cat", 1)]
    (warning,) = said([step(start, [(0, "cat", 2)], 2), step(start, [(0, "cat", x)], 8, terminal)])
    assert warning.startswith("log.csv:8: warning: `go` in the same state had another result at log.csv:2")


def test_a_reader_that_stops_early_is_warned_too():
    stream = audited([step([(0, "cat", 1)], [(0, "dog", 1)])] * 3)
    next(stream)
    with pytest.warns(UserWarning, match="1 of 1 steps"):
        stream.close()


def test_new_objects_draw_none_whatever_their_ids():
    old = [(0, "job", 7)]
    steps = [step(old, [*old, (id, "job", 9)]) for id in (1, 2)]
    assert said([*steps, step([(3, "job", 5)], []), step([(4, "job", 6)], [(8, "job", 9)])]) == []


def test_two_rewards_for_one_step():
    same = step([(0, "job", 7)], [(0, "job", 7)])
    (warning,) = said([replace(same, reward=1), same, replace(same, reward=2)])
    assert "had another reward at log.csv:1 (1 of 3 steps" in warning
