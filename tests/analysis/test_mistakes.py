import json

import rulekit
from rulekit.formats.rules import parse_model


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
