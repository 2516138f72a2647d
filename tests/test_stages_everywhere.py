"""What each tool makes of a model with stages. The evaluator's part is in tests/runtime/test_stages.py."""

from pathlib import Path
from random import Random

import pytest
from pygments.token import Keyword

import rulekit
from rulekit import Action, Object, RulekitError, State, Transition
from rulekit.learners.mdl.evidence import Evidence
from rulekit.logic.highlight import RulesLexer

STORED = Path(__file__).parent / "stored/0.2"
CASCADE = (STORED / "cascade.rules").read_text(encoding="utf-8")
HEAD = "rulekit 2\nclass dial(n: int, lit: bool)\nrelation up(), done()\n"


def dials(*values):
    return State.of([Object(f"d{k}", "dial", {"n": n, "lit": False}) for k, n in enumerate(values)])


def model(rules, actions="action go"):
    return rulekit.parse(f"{HEAD}{actions}\n{rules}")


def played(truth, count=150):
    rng = Random(0)
    states = [dials(*(rng.randrange(8) for _ in range(3))) for _ in range(count)]
    return [Transition(state, Action("go"), truth.predict(state, "go").sample(rng)) for state in states]


def test_the_stored_file_predicts_its_recording_and_keeps_its_text():
    scores = rulekit.evaluate(STORED / "cascade.rules", STORED / "cascade.jsonl")
    assert (scores.transitions, scores.inexact, scores.wrong_endings, scores.wrong_rewards) == (3, 0, 0, 0)
    assert rulekit.parse(str(rulekit.parse(CASCADE))) == rulekit.parse(CASCADE)


def test_the_lexer_tells_the_stage_from_actions_of_these_names():
    tokens = RulesLexer().get_tokens("rulekit 2\nrule at, stage at stage 2 then end")
    assert [text for kind, text in tokens if kind is Keyword] == ["at stage", "then", "end"]


@pytest.mark.parametrize("to", ["pddl", "pddl-inline", "pddl-numeric", "ppddl", "nid"])
def test_other_formats_refuse_a_stage(to, tmp_path):
    with pytest.raises(RulekitError, match=r":6:1: .* cannot carry `at stage`.*rules"):
        rulekit.export(model("rule go then up()\nrule go at stage 2 if up() then done()"), to, tmp_path)


TWICE = "rule go for d: dial then d.n += 1\nrule go at stage 2 for d: dial then d.n += 1\n"
LIGHT = "rule go for d: dial then d.n += 1\nrule go at stage 2 for d: dial if d.n = 4 then d.lit := true\n"


def test_explain_shows_what_each_stage_reads():
    explanation = rulekit.explain(model(LIGHT), dials(4), "go")
    assert [(each["stage"], each["fired"]) for each in explanation.plain()["rules"]] == [(1, True), (2, False)]
    assert "after stage 1\n    dial d0: n 4 → 5" in str(explanation) and "`d.n` is 5" in str(explanation)
    assert "On go, at stage 2" in str(rulekit.explain(model(LIGHT)))


def test_explain_and_validate_name_what_is_undefined_in_a_later_stage():
    dividing = model("rule go for d: dial then d.n -= 1\nrule go at stage 2 for d: dial then d.n := 6 div d.n")
    assert rulekit.explain(dividing, dials(1), "go").refused[0].condition.span.line == 6
    assert rulekit.validate(dividing, dials(1), ["go"], goal="true").condition == "d.n != 0"


def test_explain_says_that_an_argument_is_gone():
    gone = model("rule hit(d) then delete d\nrule hit(d) at stage 2 then done()", "action hit(d: dial)")
    assert "an earlier stage deleted `d`" in str(rulekit.explain(gone, dials(1), "hit d0"))


def test_a_mistake_is_put_down_to_the_stage_that_made_it():
    found = rulekit.mistakes(model(LIGHT.replace("= 4", "= 5")), played(model(LIGHT)))
    assert {group.rule.stage for group in found.groups} == {2}
    assert found.evidence[0].fired == found.evidence[0].right == 150
    assert found.evidence[1].fired == sum(4 in [d["n"] for d in t.state.objects] for t in played(model(LIGHT)))


def test_a_rule_whose_write_a_later_stage_replaces_was_still_right():
    evidence = Evidence(model(TWICE))
    assert evidence.see(Transition(dials(0), Action("go"), dials(2)))
    assert not evidence.see(Transition(dials(0), Action("go"), dials(1)))
    assert ["2 times" in rule.above[0] + str(rule.beside) for rule in evidence.annotated().rules] == [True, True]


def test_check_goes_stage_by_stage():
    assert not rulekit.check(model(TWICE.replace("+= 1", "+= 2", 1)))
    assert not rulekit.check(
        model("rule go then up()\nrule go at stage 2 if up() then done()", "action go requires not up()")
    )
    (flaw,) = rulekit.check(model(TWICE + "rule go at stage 2 for d: dial if d.n = 3 then d.n := 0"))
    assert (flaw.kind, [dial["n"] for dial in flaw.state.objects]) == ("conflict", [2])
    (flaw,) = rulekit.check(model(TWICE + "rule go at stage 3 if up() and not up() then done()"))
    assert (flaw.kind, flaw.span.line) == ("cannot-hold", 7)


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (TWICE, TWICE.replace("stage 2", "stage 9").replace("+= 1", ":= 1 + d.n"), (True, True)),
        (TWICE, "rule go for d: dial then d.n += 2", (True, False)),
        (TWICE, TWICE.replace(" at stage 2", ""), (False, True)),
        (LIGHT, LIGHT.replace(" at stage 2", ""), (False, True)),
        (LIGHT, LIGHT.replace("= 4", "= 40"), (False, True)),
        # A stage that does not apply undoes the others, which one that does nothing does not.
        ("rule go then up()\nrule go at stage 2 for d: dial then d.n += 0 div d.n", "rule go then up()", (False, True)),
    ],
)
def test_diff_proves_only_what_holds_stage_by_stage(first, second, verdict):
    found = rulekit.diff(model(first), model(second))
    assert (found.equal, found.proved) == verdict


def test_diff_knows_that_an_argument_may_be_gone():
    rules = "rule hit(d) then delete d\nrule hit{} at stage 2 then done()"
    assert not rulekit.diff(*(model(rules.format(named), "action hit(d: dial)") for named in ("", "(d)"))).equal


@pytest.mark.parametrize("search", ["optimal", "greedy"])
def test_a_plan_may_count_on_what_holds_only_between_stages(search):
    passing = model(
        "rule go then up()\nrule go at stage 2 if up() then done(), not up()\nends when up()",
        "action go requires not up()",
    )
    assert [*map(str, rulekit.plan(passing, dials(), "done()", search=search).actions)] == ["go"]


def test_the_bound_on_the_distance_adds_up_the_stages():
    rules = "".join(f"rule go at stage {n} for d: dial if d.lit then d.n += 1\n" for n in range(1, 7))
    racing = model(
        rules + "rule on for d: dial then d.lit := true\nrule walk for d: dial then d.n += 2", "action walk, on, go"
    )
    assert len(rulekit.plan(racing, dials(0), "d0.n = 12").actions) == 3


@pytest.mark.parametrize(
    ("truth", "given"),
    [
        (LIGHT, LIGHT.replace("= 4", "= 5")),
        (LIGHT, LIGHT.replace("if d.n = 4 ", "")),
        (TWICE + "rule go at stage 3 for d: dial if d.n > 6 then d.n := 0", TWICE),
        (
            LIGHT.replace("then d.lit := true", "then 1/2: d.n += 5 | 1/2: nothing"),
            LIGHT.replace("then d.lit := true", "then 0.02: d.n += 5 | 0.98: nothing"),
        ),
    ],
)
def test_repair_mends_a_later_stage(truth, given):
    repaired = rulekit.repair(model(given), played(model(truth), 400)).model
    assert rulekit.diff(repaired, model(truth)).equal
