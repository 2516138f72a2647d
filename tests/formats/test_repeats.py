"""A recording's repeated lines, states and objects are decoded and scored once, which must not show."""

import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulekit
from rulekit.formats import recordings
from rulekit.runtime import transition
from rulekit.runtime.plain import as_transition

RULES = """rulekit 2
class lamp(on: int{})
class fan(on: int)
action flip(to: int), wait
rule flip(n) for l: lamp then 3/4: l.on := n, reward 1 | 1/4: nothing
"""
HIDDEN = RULES.format(", hidden age: int = 0") + "rule wait for l: lamp then l.age += 1, l.on := l.age"

things = st.fixed_dictionaries(
    {"id": st.integers(0, 1), "class": st.sampled_from(["lamp", "fan"]), "on": st.integers(0, 1)}
)
states = st.lists(things, min_size=1, max_size=2, unique_by=lambda thing: thing["id"])
lines = st.fixed_dictionaries(
    {"state": states, "action": st.sampled_from([["flip", 0], ["flip", 1], "wait"]), "next": states},
    optional={"terminal": st.booleans(), "reward": st.integers(0, 1)},
)


@pytest.mark.parametrize("rules", [RULES.format(""), HIDDEN])
@given(st.lists(lines, min_size=1, max_size=5).flatmap(lambda some: st.lists(st.sampled_from(some), min_size=1)))
def test_a_file_is_read_and_scored_as_its_lines_are_one_by_one(tmp_path_factory, rules, steps):
    path, model = tmp_path_factory.getbasetemp() / "repeats.jsonl", rulekit.parse(rules)
    path.write_text("".join(json.dumps(step) + "\n" for step in steps))
    read = [*recordings.read_recording(path)]
    assert read == [*map(as_transition, steps)]
    assert [step.span.line for step in read] == [*range(1, len(steps) + 1)]
    with warnings.catch_warnings(action="ignore"):
        assert rulekit.evaluate(model, path) == rulekit.evaluate(model, steps)


def test_what_is_remembered_is_bounded(monkeypatch):
    monkeypatch.setattr(transition, "_REMEMBERED_PARTS", 50)
    steps, asked = [as_transition(([], "wait", [])) for _ in range(20)], []
    ask = transition.remembered(asked.append)
    for step in [*steps, steps[-1], steps[0]]:
        ask(step)
    assert len(asked) == 21 and asked[-1] is steps[0]
