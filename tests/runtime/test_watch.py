import pytest

from rulekit.formats.rules import parse_model
from rulekit.runtime.evaluator import Evaluator
from rulekit.runtime.state import Object, State

MODEL = parse_model("rulekit 1  class place  action link(a: place, b: place, c: place, d: place)")


def test_a_watch_can_end_a_join():
    def watch(bindings):
        if bindings > 100:
            raise TimeoutError

    evaluator = Evaluator(MODEL, watch)
    assert len(evaluator.candidates(State.of(Object(n, "place") for n in range(3)))) == 3**4
    with pytest.raises(TimeoutError):
        evaluator.candidates(State.of(Object(n, "place") for n in range(1000)))
