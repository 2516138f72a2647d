import json
import signal
import sys
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

import pexpect
import pytest

import rulekit
from rulekit import Action, Object, State, Transition
from rulekit.learners.repair import Repair, learner
from rulekit.runtime.memory import observable

EXAMPLES = Path(__file__).parents[2] / "examples"
DOORS, FISH, BLOCKS = ((EXAMPLES / f"{name}.rules").read_text() for name in ("doors", "fish", "slippery-blocks"))

COUNTER = """rulekit 1
class dial(n: int)
action turn, reset

# Typed by someone with a layout of their own.
rule   turn for d: dial if (d.n<5) then d.n+=1   # clicks
rule reset
    for d: dial
    if d.n > 0       # not at rest
    and d.n != 3     # it sticks here
    then d.n := 0

ends when exists d: dial (d.n = 5)"""


def seen(world, count, seed=0):
    return [*islice(rulekit.make_world(world).transitions(seed), count)]


def played(text, count=120):
    """Steps of the dial that a text describes, from any setting at which it goes on."""
    model, rng, steps = rulekit.parse(text), Random(0), []
    while len(steps) < count:
        state = State.of([Object(0, "dial", {"n": rng.randrange(8)})])
        if not model.evaluator.ended(state):
            after = model.evaluator.predict(state, action := rng.choice(model.evaluator.actions(state))).sample(rng)
            steps.append(Transition(state, action, after, model.evaluator.ended(after)))
    return steps


def repaired(text, transitions):
    repair = Repair(text)
    for transition in transitions:
        repair.update(transition)
    return repair.text()


def spoiled(text, right, wrong):
    assert right in text
    return text.replace(right, wrong, 1)


@pytest.mark.parametrize(
    ("text", "world", "right", "wrong"),
    [
        (DOORS, "doors", "+= (1, 0)", "+= (2, 0)"),
        (DOORS, "doors", "if not blocked(p, (0, 1))", "if blocked(p, (0, 1))"),
        (DOORS, "doors", "  if not blocked(p, (0, -1))\n", ""),
        (DOORS, "doors", "d.color != p.color", "d.color = p.color"),
        (DOORS, "doors", " and d.color != p.color", ""),
        (DOORS, "doors", "1 - p.color", "1 + p.color"),
        (FISH, "fish", "when free(f, (1, 0))", "when free(f, (1, 1))"),
        (BLOCKS, "blocks", "then on_table(b), not held(b)", "then on_table(b)"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_one_mistake_is_undone_to_the_byte(text, world, right, wrong):
    assert repaired(spoiled(text, right, wrong), seen(world, 300)) == text


@pytest.mark.parametrize(("right", "wrong"), [("+=1", "+=2"), ("!= 3", "!= 2"), (":= 0", ":= 1"), ("= 5)", "= 4)")])
def test_the_layout_and_comments_of_an_edited_rule_stay(right, wrong):
    fixed = repaired(spoiled(COUNTER, right, wrong), played(COUNTER))
    assert rulekit.parse(fixed) == rulekit.parse(COUNTER)
    assert fixed.translate({ord(c): None for c in " ()"}) == COUNTER.translate({ord(c): None for c in " ()"})
    assert len(set(fixed.split("\n")) - set(COUNTER.split("\n"))) <= 1


def test_the_comments_of_a_dropped_test_stay():
    fixed = repaired(COUNTER, played(spoiled(COUNTER, "and d.n != 3", "")))
    assert "!= 3" not in fixed and "# not at rest" in fixed and "# it sticks here" in fixed


@pytest.mark.parametrize(("text", "world"), [(DOORS, "doors"), (FISH, "fish"), (BLOCKS, "blocks")], ids=range(3))
def test_a_right_model_is_not_changed(text, world):
    assert repaired(text, seen(world, 600, seed=5)) == text


def test_a_right_model_is_not_even_told_of_an_idle_action():
    assert repaired(text := spoiled(DOORS, "NOOP, ", ""), seen("doors", 100)) == text


def test_a_missing_class_action_and_rule_are_added_and_the_rest_stays():
    text = DOORS.partition("\nrule CHANGE_COLOR")[0].replace(", CHANGE_COLOR", "")
    text = "".join(
        line for line in text.splitlines(keepends=True) if "d: door" not in line and "class door" not in line
    )
    fixed = repaired(text, seen("doors", 400))
    assert set(text.split("\n")) <= set(fixed.split("\n")) and "# fired" in fixed
    assert rulekit.evaluate(rulekit.parse(fixed), "doors", steps=500).inexact == 0


def test_a_rule_that_never_holds_is_kept_as_a_comment():
    text = COUNTER + "\nrule * for d: dial then delete d  # surely not\n"
    fixed = repaired(text, played(COUNTER))
    assert rulekit.parse(fixed).endings and rulekit.evaluate(rulekit.parse(fixed), played(COUNTER)).inexact == 0
    assert fixed.startswith(COUNTER) and "# surely not" in fixed


def test_a_missing_ending_is_added():
    fixed = rulekit.parse(repaired(COUNTER.partition("ends when")[0], played(COUNTER)))
    assert fixed.rules == rulekit.parse(COUNTER).rules and fixed.endings
    assert rulekit.evaluate(fixed, played(COUNTER)).wrong_endings == 0


def test_data_that_does_not_tell_endings_leaves_them_alone():
    assert repaired(COUNTER, [replace(step, terminal=False) for step in played(COUNTER)]) == COUNTER


def test_probabilities_are_refitted_and_chance_is_noticed():
    truth = spoiled(COUNTER, "then d.n := 0", "then 3/4: d.n := 0 | 1/4: nothing")
    for guess in (COUNTER, truth.replace("3/4", "0.2").replace("1/4", "0.8")):
        rule = rulekit.parse(repaired(guess, played(truth, 600))).rules[1]
        assert rule.context == rulekit.parse(truth).rules[1].context
        assert [float(p) for p, _ in rule.chances] == pytest.approx([0.75, 0.25], abs=0.06)


def test_stray_records_change_nothing_and_hide_no_mistake():
    steps = played(COUNTER, 300)
    for n, setting in ((7, 41), (99, -6), (200, 17)):
        steps[n] = replace(steps[n], next=State.of([Object(0, "dial", {"n": setting})]), terminal=False)
    assert repaired(COUNTER, steps) == repaired(spoiled(COUNTER, ":= 0", ":= 1"), steps) == COUNTER
    assert "still wrong on 3 transitions" in rulekit.repair(rulekit.parse(COUNTER), steps).remarks[0]


def test_the_model_keeps_its_own_spelling_of_names():
    text = DOORS.replace("MOVE_", "move_").replace("player", "Player")
    assert repaired(spoiled(text, "+= (1, 0)", "+= (1, 1)"), seen("doors", 100)) == text


def test_a_pddl_domain_is_repaired_from_a_trajectory(tmp_path):
    stored = Path(__file__).parents[1] / "formats/pddl/stored/foreign"
    assert not rulekit.repair(stored / "domain.pddl", stored / "trajectory").changed
    rulekit.export(
        rulekit.parse(spoiled(BLOCKS, "then on_table(b), not held(b)", "then not held(b)")), "ppddl", tmp_path
    )
    result = rulekit.repair(tmp_path / "domain.ppddl", [s for s in seen("blocks", 300) if s.action.name == "drop"])
    assert result.changed and not result.remarks and "on_table" in result.diff.partition("\n+ ")[2]


def test_an_interrupted_repair_keeps_the_edits_so_far(monkeypatch):
    def one_then_ctrl_c(*given, improvements=learner.improvements):
        yield next(improvements(*given))
        raise KeyboardInterrupt

    monkeypatch.setattr(learner, "improvements", one_then_ctrl_c)
    repair = Repair(spoiled(spoiled(COUNTER, ":= 0", ":= 1"), "= 5)", "= 4)"))
    for step in played(COUNTER):
        repair.update(step)
    with pytest.raises(KeyboardInterrupt):
        repair.model()
    assert (":= 0" in repair.text()) != ("= 5)" in repair.text())


def test_the_command_shows_a_diff_and_keeps_the_old_file_and_its_line_ends(cli, tmp_path):
    def saved(text):
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    (tmp_path / "doors.rules").write_bytes(wrong := saved(spoiled(DOORS, "+= (1, 0)", "+= (2, 0)")))
    done = cli("learn", "doors", "--from", "doors.rules")
    assert "-  then p.position += (2, 0)\n+  then p.position += (1, 0)" in done.stdout
    assert (tmp_path / "doors.rules").read_bytes() == saved(DOORS)
    assert (tmp_path / "doors.rules.1.bak").read_bytes() == wrong
    again = json.loads(cli("learn", "doors", "--from", "doors.rules", "--steps", 200, "--json").stdout)
    assert (again["changed"], again["diff"]) == (False, "") and not (tmp_path / "doors.rules.2.bak").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", EXAMPLES / "doors.rules", "--method", "qora"], "leave out --method"),
        (["--from", EXAMPLES / "tide.rules", "-o", "."], "it is a folder"),
        (["-o", EXAMPLES / "lift.csv" / "new.rules"], "cannot write this"),
        (["-o", "domain.pddl"], "name it .rules"),
    ],
    ids=range(4),
)
def test_a_bad_request_is_refused_before_any_learning(cli, tmp_path, arguments, message):
    assert message in cli("learn", "doors", "--steps", 10**9, *arguments, status=2).stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "under_way"),
    [
        (["walls", "--method", "mdl", "--steps", 10**9], r"\d\d\d observations, recent error 0.0%"),
        (["doors", "--from", EXAMPLES / "doors.rules", "--steps", 10**9], r"\d\d\d observations"),
        (["incline", "--method", "neural-nid"], r"step [1-9]"),
    ],
    ids=["mdl", "repair", "neural-nid"],
)
def test_ctrl_c_keeps_the_rules_so_far(tmp_path, arguments, under_way):
    if "neural-nid" in arguments:
        pytest.importorskip("torch")
    command = ["-m", "rulekit", "learn", *map(str, arguments), "-o", "kept.rules"]
    environment = {"TERM": "xterm", "LANG": "C.UTF-8", "OMP_NUM_THREADS": "1"}
    learning = pexpect.spawn(sys.executable, command, cwd=tmp_path, timeout=240, env=environment)
    learning.expect(under_way)
    learning.kill(signal.SIGINT)
    learning.expect("these are the rules so far")
    learning.expect(pexpect.EOF)
    assert learning.wait() == 130
    assert rulekit.load(tmp_path / "kept.rules").schema.actions


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("n<5", "n<3"), ("n+=1", "n+=2"), ("n+=1", "n-=1")],
)
def test_brackets_and_tight_spacing_stay(right, wrong):
    assert repaired(spoiled(COUNTER, right, wrong), played(COUNTER)) == COUNTER


def test_what_is_needless_is_dropped_and_not_made_idle():
    assert repaired(spoiled(COUNTER, "(d.n<5)", "(d.n<5) and d.n != 2"), played(COUNTER)) == COUNTER
    fixed = repaired(COUNTER + "\nrule reset for d: dial if d.n = 3 then d.n -= 1  # slips\n", played(COUNTER))
    assert rulekit.parse(fixed) == rulekit.parse(COUNTER) and fixed.endswith("d.n -= 1  # slips\n")


def test_no_rule_is_learned_from_strays_that_have_nothing_in_common():
    steps, rng = seen("doors", 300), Random(1)
    for n in rng.sample([n for n, step in enumerate(steps) if step.action.name == "NOOP"], 6):
        (player,) = steps[n].next.group("player")
        moved = Object(player.id, "player", {**player.attributes, "position": (rng.randrange(8), rng.randrange(8))})
        steps[n] = replace(steps[n], next=steps[n].next.updated([moved]))
    assert repaired(DOORS, steps) == DOORS


SHOP = """rulekit 2
class machine(load: number, last: job?, hidden warm: bool = false)
class job(size: int)
function fee(job): int

action up with step = 1, down with step = -1, take(j: job), order

rule up, down for m: machine
  then m.load += 2 * step, m.warm := true

rule take(j) for m: machine
  if m.warm and j.size > 1
  then m.last := j, fee(j) += 3, reward 5

rule order
  then create job(size = 2)
"""


def shop_steps(text):
    """Episodes as an observer records them: without the hidden attribute."""
    model, rng, steps = rulekit.parse(text), Random(0), []
    for _ in range(30):
        machine = Object("m", "machine", {"load": rng.randrange(9), "last": None, "warm": False})
        jobs = [Object(n, "job", {"size": rng.randint(1, 3)}) for n in range(3)]
        state = State.of([machine, *jobs], values=[("fee", n, rng.randrange(9)) for n in range(3)])
        for _ in range(5):
            action = rng.choice([a for a in model.evaluator.actions(state) if {*a.arguments} <= {0, 1, 2}])
            prediction = model.evaluator.predict(state, action)
            before, state = state, prediction.sample(rng)
            seen_before, seen_after = (observable(each, model.schema) for each in (before, state))
            steps.append(Transition(seen_before, action, seen_after, reward=prediction.reward))
    return steps


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("rulekit 2", "rulekit 2"),
        ("2 * step", "3 * step"),
        ("reward 5", "reward 4"),
        ("fee(j) += 3", "fee(j) -= 3"),
        ("size = 2", "size = 1"),
        ("m.last := j, ", ""),
        (" and j.size > 1", ""),
        ("rule order\n  then create job(size = 2)\n", ""),
    ],
)
def test_a_model_of_version_2_is_repaired(right, wrong):
    steps = shop_steps(SHOP)
    result = rulekit.repair(rulekit.parse(spoiled(SHOP, right, wrong)), steps)
    assert result.changed == (right != wrong) and not result.remarks
    assert rulekit.evaluate(result.model, steps).inexact == 0
    for ours, true in zip(result.model.rules, rulekit.parse(SHOP).rules, strict=True):
        assert {*ours.outcomes[0].effects} == {*true.outcomes[0].effects}


def test_the_header_is_raised_if_a_repair_needs_version_2():
    text = "rulekit 1\nclass job(size: int)\naction order\n"
    state = State.of([Object(0, "job", {"size": 1})])
    steps = [Transition(state, Action("order"), state.updated([Object(1, "job", {"size": 2})]))] * 9
    fixed = repaired(text, steps)
    assert fixed.startswith("rulekit 2\n") and "create job(size = 2)" in fixed


def test_past_the_deadline_nothing_is_searched_and_that_is_said():
    repair = Repair(text := spoiled(COUNTER, ":= 0", ":= 1")).fit(played(COUNTER))
    repair.deadline = time.monotonic() - 1
    assert repair.text() == text and "cut short" in repair.remarks()[0]


def test_a_model_that_keeps_its_tests_in_rules_gets_no_precondition(examples):
    text = rulekit.repair(examples / "lift.rules", examples / "lift.csv").text
    assert "requires" not in text and "if not at_the_top(lift) and not lift.open" in text


@pytest.mark.parametrize(("marked", "changed"), [(True, True), (False, False)])
def test_an_end_is_wrong_where_the_data_marks_endings_and_goes_on(marked, changed):
    text = "rulekit 2 class dial(n: int) action turn\nrule turn for d: dial then d.n += 1, end when d.n = 2"
    dials = [[{"id": 0, "class": "dial", "n": n}] for n in range(7)]
    steps = [(dials[n], "turn", dials[n + 1], marked and n == 5) for n in range(6)] * 10
    result = rulekit.repair(rulekit.parse(text), steps)
    assert result.changed == changed
    assert not marked or rulekit.evaluate(result.model, steps).wrong_endings == 0
