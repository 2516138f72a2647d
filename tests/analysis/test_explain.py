import json
from random import Random

import pytest
from hypothesis import given

import rulekit
from rulekit.formats.rules import parse_model
from rulekit.runtime.changes import ConflictError
from tests.reference import Conflict, Reference
from tests.strategies import all_actions, any_models, random_state

LEVEL = [
    {"id": "me", "class": "player", "position": [1, 1], "color": 0},
    {"id": "brick", "class": "wall", "position": [0, 1]},
    {"id": "gate", "class": "door", "position": [2, 1], "color": 1},
]
BLOCKS = {
    "objects": [{"id": id, "class": "block", "size": 1, "paint": "oak"} for id in "abc"],
    "facts": [["held", "a"], ["on", "b", "c"]],
}


def test_the_command_names_the_condition_its_line_and_the_object(cli, examples, tmp_path):
    (tmp_path / "task.json").write_text(json.dumps({"state": LEVEL}))
    command = "explain", examples / "doors.rules", "task.json", "--action"
    shown = cli(*command, "MOVE_RIGHT").stdout
    assert "did not fire  line 18" in shown and "line 19: `not blocked(p, (1, 0))` fails" in shown
    assert "line 12: `exists d: door" in shown and "d is door gate" in shown
    (rule,) = json.loads(cli(*command, "move-left", "--json").stdout)["rules"]
    assert (rule["fired"], rule["failed"][0]["line"], rule["failed"][0]["objects"]) == (False, 15, ["brick"])
    assert "choose from NOOP" in cli(*command[:-1], status=2).stderr


def test_a_rule_that_fires_lists_its_objects(examples):
    told = rulekit.explain(examples / "doors.rules", LEVEL, "MOVE_UP").plain()
    assert told["rules"][0]["bindings"] == [{"p": "me"}]
    assert told["outcomes"][0]["changes"] == ["player me: position (1, 1) → (1, 0)"]


def test_the_binding_that_got_furthest_is_the_one_explained(examples):
    (account,) = rulekit.explain(examples / "blocks.rules", BLOCKS, "put c").rules
    (reason,) = account.failed
    assert "with b = block a" in reason.detail and [thing.id for thing in reason.responsible] == ["b"]


def test_a_failed_requires_and_a_skipped_effect(examples):
    assert "grab b does not apply" in str(rulekit.explain(examples / "blocks.rules", BLOCKS, "grab b"))
    tank = [{"id": 0, "class": "fish", "position": [1, 1]}, LEVEL[1]]
    (skipped,) = rulekit.explain(examples / "fish.rules", tank, "MOVE").plain()["rules"][0]["skipped"]
    assert (skipped["effect"], skipped["objects"]) == ("f.position += (-1, 0)", ["brick"])


@given(any_models())
def test_each_rule_fires_as_the_evaluator_says_or_has_a_reason(model):
    assert len(rulekit.explain(model).statements) >= len(model.rules)
    state = random_state(model, Random(0))
    for action in all_actions(model, state):
        explanation = rulekit.explain(model, state, action)
        reference = Reference(model, state)
        try:
            reference.attempt(action)
        except Conflict:  # In an early stage, so that the later ones are never reached.
            assert isinstance(explanation.forecast, ConflictError) and str(explanation)
            continue
        assert bool(explanation.refused) != reference.applies(action) and "a term has" not in str(explanation)
        assert sum(len(each.bindings) for each in explanation.rules) == len(reference.draws(action))
        assert all(bool(each.bindings) != bool(each.failed) for each in explanation.rules)
        assert not any(reason.holds for each in explanation.rules for reason in each.failed)
        assert str(explanation) and json.dumps(explanation.plain())


@pytest.mark.parametrize(
    ("rule", "english"),
    [
        (
            "if not exists w: wall (w.x = p.x + 1) then p.x += 1",
            "if there is no wall whose x is the player's x plus 1, the player's x goes up by 1.",
        ),
        (
            "if not (p.x > 1 and p.lit) then p.lit := false",
            "if it is not so that (the player's x is more than 1 and the player is lit), the player stops being lit.",
        ),
        (
            "then 1/4: p.x := 1 - (p.x - 2) | 3/4: noise",
            "25% of the time, the player's x becomes 1 minus (the player's x minus 2). "
            "75% of the time, anything may happen.",
        ),
    ],
)
def test_english(rule, english):
    head = "rulekit 1\nclass player(x: int, lit: bool)\nclass wall(x: int)\naction go\nrule go for p: player "
    said = " ".join(str(rulekit.explain(parse_model(head + rule, "test.rules"))).split())
    assert said.startswith("On go, for each player:") and said.endswith(english)


SHOP = """rulekit 2
class desk(risk: number, due: int?, x: int, rolls: bool)
class job(left: int, desk: desk?)
function toll(desk): int
define job_at(d: desk, step: int) = exists j: job (j.left = d.x + step)
action go
rule go for d: desk
"""


@pytest.mark.parametrize(
    ("rule", "english"),
    [
        ("if d.rolls then d.rolls := false", "if the desk rolls, afterwards the desk does not roll."),
        ("if not job_at(d, -1) then end", "if there is no job at step -1 from the desk, the episode ends."),
        ("if d.due != none then d.due := none", "if the desk has a due, the desk's due is cleared."),
        ("if not d.due = 1 then end", "if it is not so that the desk's due is 1, the episode ends."),
        ("then cost (d.x + 1) * 2 - d.x * 3", "costs (the desk's x plus 1) times 2 minus the desk's x times 3."),
        ("then reward toll(d) mod 2", "the step earns the remainder of the toll of the desk divided by 2."),
        (
            "then d.risk: create job(left = 3, desk = d) | else: nothing",
            "with a probability of the desk's risk, there is a new job whose left is 3 and whose desk is the desk. "
            "otherwise, nothing changes.",
        ),
        (
            "then choose j: job (if j.left > 0 then delete j)",
            "chance picks a job whose left is more than 0, and for that choice, the job disappears.",
        ),
    ],
)
def test_english_of_version_2(rule, english):
    assert " ".join(str(rulekit.explain(rulekit.parse(SHOP + rule))).split()).endswith(english)


@pytest.mark.parametrize(
    ("effect", "cause"),
    [
        ("d.x += d.due", "`d.due` has no value"),
        ("cost 1 / d.x", "`d.x` is 0"),
        ("toll(d): end | else: nothing", "`toll(d)` has no value"),
        ("choose j: job (reward j.desk.x)", "`j.desk` has no value"),
        ("reward sum j: job (j.desk.x)", "`j.desk` has no value for j = job 1"),
    ],
)
def test_an_undefined_term_is_named(effect, cause):
    state = [{"id": 0, "class": "desk", "risk": 0.5, "x": 0, "rolls": True}, {"id": 1, "class": "job", "left": 1}]
    (reason,) = rulekit.explain(parse_model(f"{SHOP}then {effect}", "shop.rules"), state, "go").plain()["refused"]
    assert reason["line"] == 8 and reason["detail"].endswith(f"{cause}, so the action does not apply")


def test_english_from_the_command(cli, examples):
    assert "On north or south, for each boat:  (line 14)" in cli("explain", examples / "tide.rules").stdout
    statements = json.loads(cli("explain", examples / "tide.rules", "--json").stdout)["statements"]
    assert [statement["line"] for statement in statements] == [8, 11, 14, 18, 22]
