"""Stages, each law with values worked out by hand."""

import pytest

from rulekit.errors import RulekitError
from rulekit.formats.rules import parse_model
from rulekit.logic.determinize import determinize
from rulekit.logic.prettify import prettified
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.plain import as_state
from rulekit.runtime.transition import Action

HEAD = "rulekit 2\nclass box(at: int, due: int?)\naction go, wait, hit(b: box)\n"
GO = Action("go")


def boxes(*places):
    return as_state([{"id": n, "class": "box", "at": at, "due": None} for n, at in enumerate(places)])


def model_of(rules):
    return parse_model(HEAD + rules, "m.rules")


def places(state):
    return {thing.id: thing["at"] for thing in state.objects}


def test_stages_go_in_rising_order_and_each_reads_what_the_one_before_left():
    model = model_of("""
        rule go at stage 7 for b: box if b.at = 4 then delete b
        rule * at stage 2 for b: box then b.at := b.at * 2
        rule go for b: box then b.at += 1""")
    assert places(model.predict(boxes(0, 1, 2), "go").most_likely()) == {0: 2, 2: 6}
    assert places(model.predict(boxes(2), "wait").most_likely()) == {0: 4}
    read = model.evaluator.stage_states(boxes(1), GO)
    assert {stage: places(state) for stage, state in read.items()} == {1: {0: 1}, 2: {0: 2}, 7: {0: 4}}
    assert [(rule.stage, bound["b"]["at"]) for rule, bound in model.evaluator.firings(boxes(1), GO)] == [
        (1, 1),
        (2, 2),
        (7, 4),
    ]


def test_conflicts_are_only_within_a_stage():
    rules = "rule go at stage 2 for b: box then b.at := 1\nrule go at stage {} for b: box then b.at := 2"
    assert places(model_of(rules.format(3)).predict(boxes(0), "go").most_likely()) == {0: 2}
    with pytest.raises(ConflictError, match=r"m\.rules:4"):
        model_of(rules.format(2)).predict(boxes(0), "go")


def test_rewards_add_up_and_an_end_in_any_stage_counts():
    prediction = model_of("rule go then cost 2, end\nrule go at stage 2 then 1/2: reward 10 | 1/2: nothing").predict(
        boxes(0), "go"
    )
    assert (prediction.reward, prediction.end_probability) == (3, 1)


def test_an_undefined_effect_in_a_later_stage_undoes_the_earlier_ones():
    model = model_of(
        "rule go for b: box then b.at -= 1, cost 1\nrule go at stage 2 for b: box then b.due := 6 div b.at"
    )
    assert not model.evaluator.applicable(boxes(1), GO) and model.evaluator.applicable(boxes(0), GO)
    assert (model.predict(boxes(1), "go").most_likely(), model.predict(boxes(1), "go").reward) == (boxes(1), 0)


def test_an_argument_is_read_anew_and_a_rule_that_names_a_deleted_one_does_not_fire():
    model = model_of("""
        rule hit(b) then b.at += 1, delete b when b.at = 5
        rule hit(b) at stage 2 then reward b.at
        rule hit at stage 2 then reward 100""")
    assert [model.predict(boxes(at), "hit 0").reward for at in (1, 5)] == [102, 100]


def test_a_new_object_is_there_for_later_stages_and_never_takes_the_id_of_a_deleted_one():
    model = model_of("""
        rule go for b: box then delete b
        rule go at stage 2 then create box(at = 7)
        rule go at stage 3 for b: box then 1/4: b.at += 1 | 3/4: nothing""")
    prediction = model.predict(boxes(0), "go")
    assert places(prediction.most_likely()) == {1: 7}
    assert prediction.probability(as_state([{"id": 9, "class": "box", "at": 8}])) == 0.25


@pytest.mark.parametrize(
    "outcomes", ["1/2: end | 1/2: nothing", "noise", "choose b: box (delete b)", "count b: box (true): end | else: end"]
)
def test_only_the_last_stage_of_an_action_may_draw(outcomes):
    assert model_of(f"rule go then {outcomes}\nrule wait at stage 2 then end").stochastic
    with pytest.raises(RulekitError, match=r"m\.rules:4:.*only the last stage.*`go` goes on to stage 2"):
        model_of(f"rule go then {outcomes}\nrule * at stage 2 then end")


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("rule go at stage 0 then end", "stages go from 1 to 100"),
        ("rule go at stage 101 then end", "stages go from 1 to 100"),
        ("rule go at 2 then end", "written `at stage 2`"),
        ("rule go stage 2 then end", "written `at stage 2`"),
        ("rule go for b: box at stage 2 then end", "right after the rule's actions"),
    ],
)
def test_a_mistaken_stage_is_named(rule, message):
    with pytest.raises(RulekitError, match=rf"m\.rules:4:.*{message}"):
        model_of(rule)


def test_a_stage_needs_version_2_and_stage_1_is_never_printed():
    with pytest.raises(RulekitError, match=r":3:.*`at stage` needs version 2"):
        parse_model("rulekit 1\naction go\nrule go at stage 2 then nothing")
    assert "stage" not in str(model_of("rule go at stage 1 then end"))


def test_at_and_stage_stay_names():
    text = (
        "rulekit 2\n\nclass stage(at: int, stage: int)\n\naction at, stage\n\n"
        "rule stage, at at stage 2 for at: stage, stage: stage\n  then at.at := stage.stage\n"
    )
    assert str(parse_model(text)) == text


def test_passes_that_merge_or_rebuild_rules_keep_stages_apart():
    model = model_of("""
        rule go for b: box then b.at += 1
        rule go at stage 2 for b: box then b.at += 1
        rule wait at stage 3 for b: box then b.at += 1
        rule go at stage 4 for b: box then 3/4: b.at += 10 | 1/4: nothing""")
    assert prettified(model) == model
    assert places(determinize(model, "likeliest").predict(boxes(0), "go").most_likely()) == {0: 12}
    assert places(determinize(model, "all").predict(boxes(0), "go_2").most_likely()) == {0: 2}
