import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

import rulekit


def test_learning_walls_prints_and_writes_four_rules_of_one_test(cli, tmp_path):
    done = cli("learn", "walls")
    text = (tmp_path / "walls.rules").read_text()
    assert done.stdout.strip() == text.strip()
    assert (
        len(re.findall(r"^rule .*\n  if not exists \w+: wall \(w.position = [^=]*\)\n  then", text, re.MULTILINE)) == 4
    )
    assert "qora learned 4 rules" in done.stderr and "rulekit plan walls.rules walls" in done.stderr
    assert json.loads(cli("eval", "walls.rules", "walls:size=128", "--steps", 40, "--json").stdout)["inexact"] == 0


@pytest.mark.parametrize("method", ["qora", "mdl"])
def test_another_process_learns_the_same_bytes(cli, tmp_path, method):
    cli("learn", "lights", "--method", method, "--steps", 600, "--seed", 4, "-o", "a.rules")
    twice = [str(rulekit.learn("lights", method, steps=600, seed=4)) for _ in range(2)]
    assert twice == [(tmp_path / "a.rules").read_text()] * 2


def test_learning_again_keeps_an_edit(cli, tmp_path):
    (tmp_path / "walls.rules").write_text("my edit")
    done = cli("learn", "walls", "--steps", 20, "--json")
    assert (tmp_path / "walls.rules.1.bak").read_text() == "my edit"
    assert "walls.rules.1.bak" in done.stderr and "not yet stable" in done.stderr
    assert json.loads(done.stdout)["observations"] == 20


def test_ctrl_c_keeps_the_rules_so_far(tmp_path):
    command = ["-m", "rulekit", "learn", "walls", "--steps", "100000000"]
    learning = pexpect.spawn(
        sys.executable, command, cwd=tmp_path, timeout=120, env={"TERM": "xterm", "LANG": "C.UTF-8"}
    )
    learning.expect(r"\d,\d\d\d observations, recent error 0.0%")
    learning.kill(signal.SIGINT)
    learning.expect("the rules so far")
    learning.expect(pexpect.EOF)
    assert learning.wait() == 130
    assert len(rulekit.load(tmp_path / "walls.rules").rules) == 4


INTERRUPTED_IMPORT = """
import signal, sys

class Interrupting:
    def find_spec(self, name, *_):
        if name == sys.argv[2]:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise {raised}

sys.meta_path.insert(0, Interrupting())
from rulekit.cli.main import main
main()
"""


@pytest.mark.parametrize(("module", "raised"), [("typer", "error"), ("rulekit.logic", "ImportError(error)")])
def test_ctrl_c_during_start_up_is_quiet(module, raised):
    command = [sys.executable, "-c", INTERRUPTED_IMPORT.format(raised=raised), "check", module]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")


def test_a_prediction_has_the_shape_of_its_task(cli, tmp_path, examples):
    state = [{"id": "d", "class": "door", "position": [1, 0], "color": [0]}]
    state.insert(0, {"id": 7, "class": "player", "position": [0, 0], "color": [0]})
    (tmp_path / "task.json").write_text(json.dumps({"state": state}))
    done = cli("predict", examples / "doors.rules", "task.json", "--action", "CHANGE_COLOR", "--json")
    assert json.loads(done.stdout) == {
        "outcomes": [{"probability": 1, "state": [{**state[0], "color": [1]}, state[1]]}]
    }
    assert (
        "position (0, 0) → (1, 0)"
        in cli("predict", examples / "doors.rules", "task.json", "--action", "MOVE_RIGHT").stdout
    )


def test_fmt_tells_then_rewrites_without_a_backup(cli, tmp_path):
    (tmp_path / "m.rules").write_text("rulekit 1 action go # [red]keep[/red]\nrule go then nothing")
    cli("fmt", "m.rules", "--check", status=1)
    cli("fmt", "m.rules")
    cli("fmt", "m.rules", "--check")
    assert [path.name for path in tmp_path.iterdir()] == ["m.rules"]
    assert "# [red]keep[/red]" in cli("import", "m.rules").stdout


def test_worlds_are_listed_drawn_and_recorded(cli, tmp_path):
    assert "incline-agent" in cli("worlds").stdout
    assert re.search(r"colors +1.*██ wall", cli("worlds", "doors:colors=1").stdout, re.DOTALL)
    cli("record", "fish", "-o", "fish.jsonl", "--steps", 7)
    assert len((tmp_path / "fish.jsonl").read_text().splitlines()) == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("learn wals", "no file or world `wals`; choose from walls, doors"),
        ("learn walls:width=3", "no parameter `width`; choose from"),
        ("learn walls --method deep", "choose from qora, mdl, neural-nid"),
        ("learn walls --method mdl --alpha 0.1", "belongs to qora"),
        ("learn missing.jsonl", "missing.jsonl: cannot read this"),
        ("learn empty.jsonl", "empty.jsonl:1"),
        ("learn m.rules", "m.rules:1: this is a model"),
        ("eval empty.jsonl walls", "empty.jsonl:1"),
        ("predict m.rules walls --action fly", "choose from go"),
        ("predict m.rules empty.jsonl --action go", "empty.jsonl:1"),
        ("export m.rules --to strips -o out", "choose from pddl,"),
        ("export m.rules --to rules -o m.rules", "cannot write this"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, tmp_path, arguments, message):
    (tmp_path / "m.rules").write_text("rulekit 1 action go")
    (tmp_path / "empty.jsonl").write_text("")
    assert message in cli(*arguments.split(), status=2).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.jsonl", "m.rules"]


def test_help_imports_nothing_heavy():
    code = "import sys, rulekit.cli.main, rulekit.cli.app as a; a.application([]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "lark", "torch", "networkx", "rulekit.logic"}.isdisjoint(modules)


def test_output_is_utf_8_whatever_the_locale(cli):
    assert "██ wall" in cli("worlds", "walls", PYTHONIOENCODING="ascii").stdout


def test_predict_tells_rewards_endings_and_new_objects(cli, examples):
    command = "predict", examples.parent / "tests/stored/0.2/port.rules", examples.parent / "tests/stored/0.2/task.json"
    outcomes = json.loads(cli(*command, "--action", "wait", "--json").stdout)["outcomes"]
    assert [(each["probability"], each["end_probability"]) for each in outcomes] == [(0.375, 0), (0.375, 0), (0.25, 1)]
    assert "new crate new_crate1 weight=4" in cli(*command, "--action", "load s").stdout
    command = "predict", examples / "job-shop.rules", examples / "job-shop.task.json", "--action", "assign cog robot"
    told = json.loads(cli(*command, "--json").stdout)
    assert told["reward"] == told["outcomes"][0]["reward"] == -4.5


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_no_answer(examples):
    command = [sys.executable, "-m", "rulekit", "explain", examples / "fish.rules"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*command, "--json"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "error: cannot write to standard output: no space left on device\n")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, "")


def test_rules_are_not_written_under_the_name_of_another_format(cli, examples):
    assert "name it .rules" in cli("import", examples / "doors.rules", "-o", "doors.pddl", status=2).stderr


def test_a_suggested_command_looks_at_the_same_data(cli, tmp_path):
    (tmp_path / "a.rules").write_text("rulekit 1")
    assert (
        "eval a.rules walls --steps 9 --seed 4 --errors"
        in cli("eval", "a.rules", "walls", "--steps", 9, "--seed", 4).stderr
    )
