"""What every learner promises."""

import re

import pytest

import rulekit
from rulekit.runtime.plain import plain_action, plain_state

LESSONS = {
    "qora": (rulekit.Qora, "lights", 1500),
    "mdl": (rulekit.Mdl, "doors", 600),
    "mdl on facts": (rulekit.Mdl, "blocks", 120),
    "neural-nid": (rulekit.NeuralNid, "incline", 800),
}


def teach(learner, steps):
    for step in steps:
        learner.observe(plain_state(step.state), plain_action(step.action), plain_state(step.next), step.terminal)
    return learner


@pytest.fixture(scope="module", params=LESSONS)
def lesson(request):
    """A kind of learner, what one was taught, and that learner."""
    kind, world, count = LESSONS[request.param]
    if kind is rulekit.NeuralNid:
        pytest.importorskip("torch")
    steps = list(rulekit.transitions(world, steps=count))
    return kind, steps, teach(kind(), steps)


def test_the_text_is_the_whole_model(lesson):
    model = lesson[2].model()
    assert model.rules
    assert rulekit.parse(str(model)) == model
    assert str(rulekit.parse(str(model))) == str(model)


def test_the_rules_predict_what_the_learner_does(lesson):
    _, steps, learner = lesson
    model = learner.model()
    for step in steps[-100:]:
        told, ruled = (source.predict(step.state, step.action) for source in (learner, model))
        assert told.most_likely() == ruled.most_likely()
        assert ruled.probability(step.next) > 0


def test_each_rule_has_its_evidence(lesson):
    model = lesson[2].model()
    assert len(re.findall(r"^# fired [\d,]+ times?, right [\d,]+\nrule", str(model), re.M)) == len(model.rules)


def test_rules_never_conflict(lesson):
    assert [str(flaw) for flaw in rulekit.check(lesson[2].model()) if flaw.kind == "conflict"] == []


def test_a_second_learner_in_the_process_learns_the_same(lesson):
    kind, steps, learner = lesson
    assert str(teach(kind(), steps).model()) == str(learner.model())


def test_data_that_contradicts_itself_is_refused(lesson):
    learner = lesson[0]()
    learner.observe([{"id": 0, "class": "a", "x": 0}], "go", [{"id": 0, "class": "a", "x": 1}])
    with pytest.raises(rulekit.RulekitError, match="is symbol, but it was int"):
        learner.observe([{"id": 0, "class": "a", "x": "far"}], "go", [{"id": 0, "class": "a", "x": "far"}])


@pytest.mark.parametrize("method", ["qora", "mdl"])
@pytest.mark.parametrize("value", [int, lambda n: [n, 0]], ids=["integer", "vector"])
def test_a_change_may_be_larger_than_any_value(method, value):
    low, high = ([{"id": 0, "class": "a", "x": value(sign * (2**31 - 1))}] for sign in (-1, 1))
    steps = [(low, "up", high), (high, "down", low)] * 10
    model = rulekit.parse(str(rulekit.learn(steps, method)))
    assert rulekit.evaluate(model, steps).inexact == 0


@pytest.mark.parametrize("kind", [rulekit.Qora, rulekit.Mdl])
def test_a_state_that_lacks_an_attribute_is_refused_by_name(kind):
    learner = kind().fit(
        ([{"id": 0, "class": "a", "x": n}], "go", [{"id": 0, "class": "a", "x": n + 1}]) for n in range(9)
    )
    with pytest.raises(rulekit.RulekitError, match="has no `x`"):
        learner.predict([{"id": 0, "class": "a"}], "go")


def test_a_reward_is_not_taken_for_an_ending():
    state = [{"id": 0, "class": "a", "x": 0}]
    with pytest.raises(rulekit.RulekitError, match="true or false for an ending"):
        rulekit.learn([(state, "go", state, -1.0)])
