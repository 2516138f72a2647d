import json
from itertools import islice
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings

import rulekit
from rulekit.formats.rules import parse_model
from rulekit.logic import rules as r
from rulekit.logic.formulas import FALSE
from rulekit.logic.nodes import rewrite, walk
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.fresh import new_objects, with_ids
from rulekit.runtime.memory import observable
from tests.strategies import all_actions, any_models, random_state

STORED = Path(__file__).parents[1] / "stored/0.2"


def edited(path, old, new):
    assert old in path.read_text()
    return parse_model(path.read_text().replace(old, new), path.name)


def test_a_right_model_makes_none(examples):
    found = rulekit.mistakes(examples / "doors.rules", "doors", steps=200)
    assert (found.groups, found.never_fired) == ([], [])
    assert all(each.fired == each.right > 0 for each in found.evidence)


def test_each_kind_of_mistake_is_put_down_to_its_rule(examples):
    text = (examples / "doors.rules").read_text()
    text = text.replace("if not blocked(p, (-1, 0))", "if true").replace("+= (1, 0)", "+= (2, 0)")
    text = text.replace("if not blocked(p, (0, -1))", "if p.color = 7").partition("rule CHANGE_COLOR")[0]
    model = parse_model(text, "doors.rules")
    found = rulekit.mistakes(model, "doors", steps=300)
    assert {(group["line"], group["attribute"], *group["faults"]) for group in found.plain()["errors"]} == {
        (14, "player.position", "fired"),
        (18, "player.position", "value"),
        (22, "player.position", "silent"),
        (None, "player.color", "missing"),
    }
    counts = [group.count for group in found.groups]
    assert counts == sorted(counts, reverse=True)
    assert sum(counts) == found.wrong == rulekit.evaluate(model, "doors", steps=300).wrong
    assert [rule.span.line for rule in found.never_fired] == [22]


def test_of_two_silent_rules_the_one_with_the_right_effect_is_blamed():
    model = parse_model(
        """rulekit 1 class dial(n: int) action turn
        rule turn for d: dial if d.n = 9 then d.n := 0
        rule turn for d: dial if d.n < 3 and d.n < 4 then d.n += 1""",
        "dial.rules",
    )
    before, after = ([{"id": 0, "class": "dial", "n": n}] for n in (5, 6))
    (group,) = rulekit.mistakes(model, [(before, "turn", after)]).groups
    assert group.rule.span.line == 3


def test_bad_luck_is_told_from_what_the_model_rules_out(examples):
    right = rulekit.mistakes(examples / "fish.rules", "fish", steps=100)
    assert right.wrong == 0 and [group.by_chance for group in right.groups] == [True]
    model = edited(examples / "fish.rules", "+= (1, 0)", "+= (2, 0)")
    wrong = rulekit.mistakes(model, "fish", steps=100)
    assert wrong.groups[0].count == wrong.wrong == rulekit.evaluate(model, "fish", steps=100).impossible > 0


def test_facts_and_endings(examples):
    model = edited(examples / "blocks.rules", "then held(b), not on(b, under)", "then held(b)")
    blocks = [{"id": id, "class": "block", "size": 1, "paint": "oak"} for id in "ab"]
    before, after = ({"objects": blocks, "facts": [fact]} for fact in (["on", "a", "b"], ["held", "a"]))
    found = rulekit.mistakes(model, [(before, ["grab", "a"], after, True)])
    assert [group.title() for group in found.groups] == ["on, on grab", "the ending"]


def test_the_command_draws_an_example(cli, examples, tmp_path):
    (tmp_path / "a.rules").write_text(str(edited(examples / "doors.rules", "!= p.color", "= p.color")))
    command = "eval", "a.rules", "doors", "--steps", 200, "--errors"
    shown = cli(*command).stdout
    assert ["before", "predicted", "observed"] in [line.split() for line in shown.splitlines()]
    assert "player.position, line 18: `rule MOVE_RIGHT for p: player`" in shown
    told = json.loads(cli(*command, "--json").stdout)
    assert sum(group["count"] for group in told["errors"]) == told["wrong"] > 0


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("s.idle += 1", "s.idle += 2", []),
        ("* 1.5", "* 2", [(30, "funds", "value")]),
        ("price / 4", "price / 2", [(30, "the reward", "value")]),
        (", cost q.price / 4", "", [(None, "the reward", "missing")]),
        ("c + step))", "c + step)), cost 1", [(26, "the reward", "fired")]),
        ("mod 7", "mod 3", [(33, "crate.weight", "value")]),
        ("aboard(c, s),", "aboard(c, s), create crate(weight = 9),", [(33, "crate", "fired")]),
        ("create c: crate(weight = max(s.draught div 2, 1) mod 7), aboard(c, s),", "", [(None, "crate", "missing")]),
        ("delete s, end", "delete s", [(None, "the ending", "missing")]),
        ("delete s, end", "delete s, end when s.idle = 0", [(37, "the ending", "silent")]),
        ("s.berth := q,", "s.berth := q, end,", [(30, "the ending", "fired")]),
    ],
)
def test_mistakes_in_version_2(old, new, expected):
    found = rulekit.mistakes(edited(STORED / "port.rules", old, new), STORED / "transitions.jsonl").plain()["errors"]
    wrong = [(each["line"], each["attribute"], *each["faults"]) for each in found if "chance" not in each["faults"]]
    assert wrong == expected


def drawn(model, rng):
    """Transitions as another program would record them: without hidden attributes, and with its own ids."""
    for state in (observable(random_state(model, rng), model.schema) for _ in range(2)):
        for action in all_actions(model, state):
            try:
                result = model.predict(state, action).draw(rng)
            except ConflictError:
                continue
            if result and len(new := new_objects(result.state, state)) < 5:
                after = with_ids(result.state, {thing.id: f"n{n}" for n, thing in enumerate(new)}, model.schema)
                ended = result.ends or model.evaluator.ended(after)
                yield rulekit.Transition(state, action, observable(after, model.schema), ended, result.reward)


@settings(max_examples=settings().max_examples // 2)
@given(any_models(noise=False))
def test_a_transition_is_put_in_a_group_if_the_scores_count_it(model):
    rng = Random(0)
    effects = [node for node in walk(model) if isinstance(node, r.Assign | r.Create | r.Reward | r.End | r.Delete)]
    target = rng.choice(effects or [None])
    mutant = rewrite(model, lambda node: r.When(node, FALSE) if node is target else node)
    for truth, guess in ((model, mutant), (mutant, model)):
        for transition in islice(drawn(truth, rng), 6):
            try:
                scores, found = rulekit.evaluate(guess, [transition]), rulekit.mistakes(guess, [transition])
            except ConflictError:
                continue
            wrong_reward = scores.wrong_rewards and guess.has_rewards
            assert found.wrong == bool(scores.impossible or scores.wrong_endings or wrong_reward)
            assert json.dumps(found.plain()) and all(each.example.drawings() for each in found.groups)


@pytest.mark.filterwarnings("ignore")
def test_evidence_stays_with_its_rule_in_a_domain_that_goes_without_its_costs():
    model = rulekit.parse("""rulekit 2 domain d class van(x: int) function fee(): int action wait, go
        rule wait then cost fee()
        rule go for v: van then v.x += 1""")
    found = rulekit.mistakes(model, [([{"id": 0, "class": "van", "x": 0}], "go", [{"id": 0, "class": "van", "x": 1}])])
    assert [each.fired for each in found.evidence] == [0, 1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("action", ["undeclared", ["bump", 1]])
def test_an_action_that_the_model_cannot_take_is_a_mistake_like_any_other(action):
    model = rulekit.parse("""rulekit 1 class c(n: int) class d(m: int) action tick action bump(x: c) requires x.n >= 0
        rule * for y: c if y.n > 5 then y.n += 1""")
    before, after = ([{"id": 0, "class": "c", "n": n}, {"id": 1, "class": "d", "m": 0}] for n in (0, 1))
    assert rulekit.mistakes(model, [(before, action, after)]).wrong == 1


def test_what_chance_allows_is_called_unlikely(examples):
    text = str(rulekit.mistakes(examples / "fish.rules", "fish", steps=20))
    assert "unlikely: " in text and "wrong: " not in text


@pytest.mark.parametrize(
    ("bad", "message"),
    [({"values": [["f", 0, "n/a"]]}, "declares it int"), ({"facts": [["r"]]}, "takes 1 argument, not 0")],
)
def test_a_bad_fact_or_value_is_refused_in_any_state(bad, message):
    model = rulekit.parse(
        "rulekit 2 class c relation r(c) function f(c): int action a rule a for x: c if r(x) then f(x) += 1"
    )
    good = {"objects": [{"id": 0, "class": "c"}], "facts": [["r", 0]], "values": [["f", 0, 1]]}
    with pytest.raises(rulekit.RulekitError, match=message):
        rulekit.evaluate(model, [(good, "a", good), (good | bad, "a", good)])
