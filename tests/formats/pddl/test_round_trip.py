"""Export and then import keeps the meaning of a model and of a task."""

import warnings
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulekit.errors import RulekitError
from rulekit.formats.pddl import read_domain, read_problem, write_pddl
from rulekit.formats.rules import parse_model
from rulekit.runtime.transition import Task
from tests.strategies import all_actions, models, random_state

SCOPES = {
    "pddl": {"chance": False},
    "pddl-inline": {"chance": False, "recursion": False},
    "pddl-numeric": {"chance": False, "recursion": False},
    "ppddl": {},
}


def distribution(model, state, action):
    return {after: round(p, 9) for p, after in model.evaluator.predict(state, action).outcomes()}


@pytest.mark.parametrize("encoding", SCOPES)
@settings(max_examples=settings.default.max_examples // 2)
@given(data=st.data())
def test_meaning_survives(encoding, tmp_path_factory, data):
    model = data.draw(models(counts=False, **SCOPES[encoding]))
    rng, folder = Random(0), tmp_path_factory.mktemp("export")
    goal = model.schema.actions[0].requires if model.endings == () else model.endings[0].condition
    task = Task(random_state(model, rng), goal)
    for name, text in write_pddl(model, task, encoding).files.items():
        (folder / name).write_text(text)
    with warnings.catch_warnings(action="error"):
        back = read_domain(*folder.glob("domain.*"))
        read = read_problem(*folder.glob("problem.*"), back)
    assert read.state == task.state
    assert back.evaluator.compile(read.goal)(task.state) == model.evaluator.compile(goal)(task.state)
    assert parse_model(str(back), "back.rules") == back
    for _ in range(8):
        state = random_state(model, rng)
        assert back.evaluator.ended(state) == model.evaluator.ended(state)
        for action in all_actions(model, state):
            try:
                expected = distribution(model, state, action)
            except RulekitError:  # The rules conflict here, so they mean nothing.
                continue
            assert distribution(back, state, action) == expected
            assert back.evaluator.applicable(state, action) <= model.evaluator.applicable(state, action)
