import json
from random import Random

import pytest
from hypothesis import given, settings

import rulekit
from rulekit.analysis.forecasts import failure
from rulekit.analysis.plausibility import plausible
from rulekit.formats.rules import parse_model
from rulekit.runtime.changes import ConflictError
from tests.strategies import all_actions, any_models, random_state

HEAD = """rulekit 1
class bot(at: int[2], fuel: int)
class pad(at: int[2], to: int[2])
action go
"""


def serious(model):
    return [flaw for flaw in rulekit.check(model) if not flaw.kind.startswith("unused")]


def model(text):
    return parse_model(HEAD + text, "test.rules")


def conflicts(model, state, action):
    try:
        model.evaluator.predict(state, action)
    except ConflictError:
        return True
    return False


def test_the_examples_are_clean(examples):
    assert [flaw for path in examples.glob("*.rules") for flaw in serious(path)] == []


@pytest.mark.parametrize(("world", "method"), [("walls", "qora"), ("lights", "qora"), ("doors", "mdl")])
def test_learned_models_are_clean(world, method):
    assert serious(rulekit.learn(world, method=method, steps=300)) == []


@pytest.mark.parametrize(
    "text",
    [
        "rule go for b: bot if b.fuel > 900 then b.at += (1, 0)\nrule go for b: bot if b.fuel < 902 then b.at[0] := 0",
        "rule go for b: bot then b.fuel += 1, b.fuel -= 1 when b.at = (3, 77)",
        "rule go for b: bot, p: pad then b.at := p.to",
        "rule go for b: bot then 0.9: nothing | 0.1: b.fuel := 1\nrule * for b: bot then b.fuel := 2",
        "rule go for b: bot then b.fuel := 0\nrule go for b: bot if count p: pad (true) = 3 then b.fuel := 1",
        "rule go for b: bot if b.fuel = 1 then b.at[0] := 1\nrule go for b: bot if b.fuel > 0 then b.at[0] := 2",
        "rule go for b: bot if b.fuel > 0 then b.at[0] := 1\nrule go for b: bot if b.fuel = 1 then b.at[0] := 2",
        "rule go for b: bot if b.fuel = 1 then b.fuel := 2\nrule go for b: bot if b.at = (1, 1) then b.fuel := 3",
        "rule go for b: bot, c: bot if b.fuel = 1 then c.fuel := 3\nrule go for b: bot if b.fuel = 2 then b.fuel := 4",
    ],
)  # fmt: skip
def test_a_conflict_comes_with_a_state_that_shows_it(text):
    (flaw,) = serious(model(text))
    assert flaw.kind == "conflict" and conflicts(model(text), flaw.state, flaw.action)


@pytest.mark.parametrize(
    "text",
    [
        "rule go for b: bot then b.at += (1, 0)\nrule go for b: bot then b.at += (0, 1)",
        "rule go for b: bot then b.fuel += 1\nrule go for b: bot then b.fuel := 1 + b.fuel",
        "rule go for b: bot then 0.5: b.fuel := 1 | 0.5: b.fuel := 2",
        "rule go for b: bot, p: pad if p.at = b.at then b.at := p.to",
        "rule go for b: bot then b.fuel := 5, b.fuel := 6 when b.fuel = 0\nends when exists b: bot (b.fuel = 0)",
    ],
)  # fmt: skip
def test_what_only_looks_like_a_conflict(text):
    assert serious(model(text)) == []


def test_the_one_conflict_of_a_long_state_machine_is_found():
    rules = [f"rule go for b: bot if b.fuel = {n} then b.fuel := {n * 37 % 200}" for n in range(200)]
    (flaw,) = serious(model("\n".join([*rules, "rule go for b: bot if b.fuel = 150 then b.fuel := -1"])))
    assert flaw.kind == "conflict" and [bot["fuel"] for bot in flaw.state.objects] == [150]


def test_a_context_that_cannot_hold_is_cut_down_to_its_contradiction():
    text = """define near(b: bot) = exists p: pad (p.at - b.at = (1, 0))
    rule go for b: bot if near(b) and b.fuel > 1 and forall p: pad (p.at[0] <= b.at[0]) then delete b"""
    (flaw,) = serious(model(text))
    assert (flaw.kind, flaw.span.line) == ("cannot-hold", 6)
    assert "`near(b)` and `forall p: pad (p.at[0] <= b.at[0])` cannot hold together" in flaw.message


def test_requires_and_endings_that_cannot_hold():
    text = """action stop(b: bot) requires b.fuel < b.fuel
    action fill(b: bot) requires b.fuel = 0
    rule stop(b) then delete b
    rule fill(b) if b.fuel = 1 then delete b
    ends when exists b: bot (b.fuel > 0 and b.fuel < 1)"""
    found = serious(model(text))
    assert [flaw.span.line for flaw in found] == [5, 8, 9]
    assert found[1].message.endswith("cannot hold where the action applies")


def test_a_definition_that_only_an_unused_one_calls_is_unused():
    found = rulekit.check(model("define a(b: bot) = b.fuel = 0\ndefine c(b: bot) = not a(b)"))
    assert [flaw.kind for flaw in found] == ["unused-action", "unused-definition", "unused-definition"]


@settings(max_examples=settings().max_examples // 2)
@given(any_models())
def test_warnings_agree_with_the_evaluator(model):
    found = serious(model)
    dead = [flaw for flaw in found if flaw.message.startswith("this rule never")]
    assert all(conflicts(model, flaw.state, flaw.action) for flaw in found if flaw.kind == "conflict")
    fired, rng, likely = set(), Random(0), model.evaluator.compile(plausible(model))
    for state in (random_state(model, rng) for _ in range(30)):
        for action in all_actions(model, state):
            fired |= {firing.rule for firing in model.evaluator.firings(state, action)}
            if likely(state) and not model.evaluator.ended(state) and failure(model, state, action):
                assert any(flaw.kind == "conflict" for flaw in found)
    assert len(fired) + len(dead) <= len(model.rules)


SHOP = """rulekit 2
class machine(rate: number, load: int, due: int?)
class job(left: int, machine: machine?)
function funds(): number
action go(m: machine) with gain = 2
"""


@pytest.mark.parametrize(
    ("rules", "kinds"),
    [
        ("for j: job then j.machine.load := j.left", ["conflict"]),
        ("for j: job then funds() += j.left * m.rate", ["conflict"]),
        ("then m.due := none, m.due := 0 when m.rate = 0.3", ["conflict"]),
        ("then m.load := gain, m.load := 2", []),
        ("then choose n in {1, 2} (m.load := n)", []),
        ("for j: job then choose n in {1, 2} (m.load := n)", ["conflict"]),
        ("for j: job then create n: machine(rate = 1, load = 0), j.machine := n", []),
        ("for j: job then create n: machine(rate = 1, load = 0), j.machine := n, j.machine := m", ["conflict"]),
        ("if m.due = none then m.load := 1, m.load := 2, cost m.due", []),
        ("if m.due = none and m.due < 3 then end", ["cannot-hold"]),
        ("if not m.due < 3 and not m.due >= 3 then end", []),
        ("if m.rate > 0 and m.rate < 1 then end", []),
        ("then m.load / 4: end | else: nothing", ["probability"]),
        ("then m.load / 4: m.due := 1, m.due := 2 | else: nothing", ["conflict", "probability"]),
        ("if m.load <= 4 then m.load / 4: end | else: nothing", []),
        ("then 1 - m.rate * m.rate: end | else: nothing", []),
    ],
)
def test_warnings_on_version_2(rules, kinds):
    assert [flaw.kind for flaw in serious(rulekit.parse(f"{SHOP}rule go(m) {rules}"))] == kinds


def test_the_command_goes_through_all_files(cli, examples, tmp_path):
    doors = (examples / "doors.rules").read_text()
    (tmp_path / "typo.rules").write_text(doors.replace("d.color", "d.colour"))
    (tmp_path / "clash.rules").write_text(doors + "rule MOVE_UP for p: player then p.position[1] += 2\n")
    warned = cli("check", "clash.rules")
    assert warned.stdout == "clash.rules: no errors, 2 warnings\n"
    assert "clash.rules:33:" in warned.stderr and "clash.rules:24" in warned.stderr
    assert "on MOVE_UP in this state" in warned.stderr and "player 1 position=" in warned.stderr
    done = cli("check", "typo.rules", "missing.rules", "clash.rules", "--json", status=2)
    assert done.stderr.startswith("typo.rules:12:")
    typo, missing, clash = json.loads(done.stdout)["models"]
    assert "did you mean `color`" in typo["error"] and missing["error"] and clash["error"] is None
    assert [warning["kind"] for warning in clash["warnings"]] == ["unused-action", "conflict"]


@pytest.mark.parametrize(
    "rules",
    [
        """rule tick for c: cell if exists d: cell (d.n = c.n + 1) then c.v := 1
           rule tick for c: cell if exists d: cell (d.n = c.n - 1) then c.v := 0""",
        "rule tick for c: cell if (count d: cell (d.v = 7)) > 4 then c.v := 1, c.v := 2",
    ],
    ids=["neighbours", "count"],
)
def test_a_model_that_speaks_of_several_objects_is_checked_on_several(rules):
    (flaw,) = rulekit.check(rulekit.parse(f"rulekit 1 class cell(n: int, v: int) action tick {rules}"))
    assert flaw.kind == "conflict" and len(flaw.state.objects) > 2


def test_a_condition_that_is_too_large_for_the_solver_gets_no_warning():
    digits = ", ".join(f"{name} in {{1, 2, 3, 4, 5, 6, 7, 8, 9}}" for name in "acdef")
    rule = f"rule go for b: bot if exists {digits} (b.fuel = a + c + d + e + f) then b.fuel := 0"
    assert serious(rulekit.parse(f"rulekit 2 class bot(fuel: int) action go {rule}")) == []
