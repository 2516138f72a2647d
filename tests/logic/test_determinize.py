import pytest

from rulekit.errors import RulekitError
from rulekit.formats.rules import parse_model
from rulekit.logic.checking import checked
from rulekit.logic.determinize import determinize
from rulekit.runtime.state import Object, State

DICE = """rulekit 1
class die(face: int, throws: int)
action throw(d: die), wait
rule throw(d) then 0.25: d.face := 1 | 0.15: d.face := 2 | 0.15: d.face := 2 | 0.45: noise
rule throw(d) then d.throws += 1
"""
START = State.of([Object("a", "die", {"face": 0, "throws": 0})])


def results(model):
    evaluator = checked(model).evaluator
    return {str(a): (*evaluator.successor(START, a).find("a").attributes.values(),) for a in evaluator.actions(START)}


def test_likeliest_adds_up_equal_outcomes_and_never_takes_noise():
    model = determinize(parse_model(DICE, "dice.rules"), "likeliest")
    assert not model.stochastic and results(model) == {"throw a": (2, 1), "wait": (0, 0)}


def test_all_gives_an_action_for_each_outcome():
    model = determinize(parse_model(DICE, "dice.rules"), "all")
    assert not model.stochastic
    assert results(model) == {"throw_1 a": (1, 1), "throw_2 a": (2, 1), "wait": (0, 0)}


def test_too_many_joint_outcomes_are_refused():
    many = DICE + "rule * for d: die then 1/2: d.face := 3 | 1/2: nothing\n" * 12
    with pytest.raises(RulekitError, match=r"dice.rules:4:.*`likeliest`"):
        determinize(parse_model(many, "dice.rules"), "all")
