"""Variables over values, and how far `first` looks."""

from random import Random

import pytest

from rulekit.errors import RulekitError
from rulekit.formats.rules import parse_condition, parse_model
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.plain import as_state
from tests.reference import Reference

HEAD = "rulekit 2\nclass bot(at: int[2], fuel: int?)\nclass wall(at: int[2])\naction go\n"
WAYS = "{(0, -1), (0, 1), (-1, 0), (1, 0)}"


def level(*walls, fuel=3):
    things = [{"id": n, "class": "wall", "at": at} for n, at in enumerate(walls)]
    return as_state([{"id": "b", "class": "bot", "at": (0, 0), "fuel": fuel}, *things])


def walls_after(rule, state):
    after = parse_model(HEAD + rule, "m.rules").predict(state, "go").most_likely()
    return sorted(wall["at"] for wall in after.group("wall"))


@pytest.mark.parametrize(
    "text",
    [
        f"count way in {WAYS} (exists w: wall (w.at = b.at + way)) = 2",
        f"not forall way in {WAYS} (exists w: wall (w.at = b.at + way))",
        "sum n in {1 to b.fuel} (n) = 6 and count n in {3, b.fuel, 4} (true) = 2",
        "forall n in {1 to 0} (false) and count n in {1, 1 div 0} (true) = 1",
        "count w: wall, n in {1 to w.at[0]}, m in {n, 1} (true) = 10",
        'exists s in {"a", "b"} (s != "a") and max x in {0.5, 2} (-x) = -0.5',
    ],
)
def test_these_hold(text):
    model, state = parse_model(HEAD), level((1, 0), (0, 1), (5, 5))
    assert model.evaluator.compile(parse_condition(text, model, state=state))(state) is True


def test_an_effect_happens_for_each_value():
    around = f"forall way in {WAYS} (create wall(at = way) when not exists w: wall (w.at = way))"
    assert walls_after(f"rule go then {around}", level((1, 0))) == [(-1, 0), (0, -1), (0, 1), (1, 0)]
    beam = "rule go for b: bot then forall n in {1 to b.fuel} (create wall(at = (0, n)) when n != 2)"
    assert walls_after(beam, level()) == [(0, 1), (0, 3)]
    assert walls_after(beam, level(fuel=None)) == []


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("if exists n in {1, (0, 1)} (true) then end", "int"),
        ("if exists n in {1 to 2.5} (true) then end", "int"),
        ("if exists n in {m}, m in {1} (true) then end", "`m`"),
        ("for b: bot if exists n in {b} (true) then end", "the options are values"),
        ("then forall n in {0 to 100000} (cost n)", "more than 100,000 values"),
    ],
)
def test_a_mistake_is_named_at_its_line(rule, message):
    with pytest.raises(RulekitError, match=rf"^m.rules:5:\d+: .*{message}"):
        walls_after(f"rule go {rule}", level())


@pytest.mark.parametrize(
    "body",
    [
        "exists w: wall (w.at = c)",
        "not exists w: wall | bot (w.at - (1, 0) = c)",
        "exists w: wall (w.at = c + (2, 1)) and not exists w: wall (w.at = c)",
        "exists w: wall (w.at + c = (0, 0))",
        "exists w: wall, v: wall (w.at = c + v.at)",
        "exists w: wall (w.at = c) or c[0] > 9",
    ],
)
def test_stopping_early_does_not_change_what_first_finds(body):
    model, rng = parse_model(HEAD), Random(0)

    def pair(reach):
        return rng.randint(-reach, reach), rng.randint(-reach, reach)

    for _ in range(12):
        state, step = level(*[pair(2) for _ in range(rng.randrange(9))]), pair(1)
        condition = parse_condition(f"first c from {pair(3)} by {step} where ({body}) != none", model)
        assert model.evaluator.compile(condition)(state) == Reference(model, state).holds(condition, {})


@pytest.mark.parametrize("step", [(0, 0), (1, 0), (-1, 1)])
def test_first_gives_up_behind_the_last_object(step):
    model, looks = parse_model(HEAD), []
    condition = parse_condition(f"first c from (0, 0) by {step} where (exists w: wall (w.at = c)) = none", model)
    assert Compiler(model, looks.append).condition(condition, [])(level((5, 1), (-3, 2)), {})
    assert 0 < len(looks) < 20
