"""Learning from PDDL trajectories and JSON Lines, as a user does it."""

import json
import subprocess
import sys
from random import Random

import pytest

import rulekit
from rulekit.formats.pddl import read_trajectory
from rulekit.formats.pddl.reading.sorts import signature_by_use
from rulekit.formats.recordings import write_recording
from tests.learners.domains import ferry, joined, literals

SIGNATURE = """(define (domain ferry) (:requirements :strips :typing)
  (:types place thing - object car boat - thing)
  (:predicates (at ?t - thing ?p - place) (aboard ?c - car ?b - boat) (empty ?b - boat) (route ?p ?q - place))
  (:action sail :parameters (?b - boat ?p ?q - place) :precondition (and) :effect (and))
  (:action board :parameters (?c - car ?b - boat ?p - place) :precondition (and) :effect (and))
  (:action land :parameters (?c - car ?b - boat ?p - place) :precondition (and) :effect (and)))"""
PROBLEM = """(define (problem crossing) (:domain ferry)
  (:objects port0 port1 port2 - place car0 - car boat0 - boat)
  (:init (at car0 port0) (at boat0 port1) (empty boat0) (route port1 port0) (route port0 port2))
  (:goal (at car0 port2)))"""


def forms(facts):
    return " ".join(f"({' '.join(fact)})" for fact in facts)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "traces").mkdir()
    episodes = ferry.play(episodes=4)
    for n, episode in enumerate(episodes):
        lines = ["(:trajectory", f"(:state {forms(episode[0].state.facts)})"]
        for step in episode:
            lines += [f"(:action {forms([(step.action.name, *step.action.arguments)])})"]
            lines += [f"(:state {forms(step.next.facts)})"]
        (tmp_path / f"traces/{n}_traj").write_text("\n".join([*lines, ")"]))
    write_recording(tmp_path / "log.jsonl", joined(episodes))
    (tmp_path / "signature.pddl").write_text(SIGNATURE)
    (tmp_path / "problem.pddl").write_text(PROBLEM)
    return tmp_path


@pytest.mark.parametrize("source", ["traces", "log.jsonl"])
@pytest.mark.parametrize("signature", [True, False])
def test_both_formats_give_the_true_operators_and_plans(folder, source, signature):
    model = rulekit.learn(folder / source, signature=folder / "signature.pddl" if signature else None)
    assert literals(model) == literals(ferry.truth)
    assert rulekit.evaluate(model, folder / source).inexact == 0
    found = rulekit.plan(model, folder / "problem.pddl")
    assert [action.name for action in found.actions] == ["sail", "board", "sail", "land"]


def test_pyperplan_solves_a_problem_in_what_the_commands_learn(folder, cli):
    pytest.importorskip("pyperplan")
    cli("learn", "traces", "--signature", "signature.pddl")
    cli("export", "ferry.rules", "--to", "pddl", "-o", "out")
    command = [sys.executable, "-m", "pyperplan", "out/domain.pddl", "problem.pddl"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    assert (folder / "problem.pddl.soln").read_text().splitlines()[-1] == "(land car0 boat0 port2)"


def test_classes_are_inferred_from_places_and_names(folder):
    files = sorted(folder.glob("traces/*"))
    state = next(read_trajectory(files[0], signature_by_use(files))).state
    assert {(thing.id[:-1], thing.cls) for thing in state.objects} == {(w, w) for w in ("boat", "car", "port")}


def test_names_that_say_nothing_give_one_class_for_each_sort(folder):
    files, names = sorted(folder.glob("traces/*")), Random(0).sample("abcdefghij", 5)
    for file in files:
        text = file.read_text()
        for old, new in zip(["car0", "car1", "car2", "car3", "boat0"], names):
            text = text.replace(old, new)
        file.write_text(text)
    assert sorted(signature_by_use(files).schema.class_named) == ["port", "thing"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("(route", "(rout", "`rout`.*did you mean `route`"),
        ("(route", "(route port0", "takes 2 arguments, not 3"),
    ],
)
def test_a_trajectory_that_contradicts_the_signature_is_an_error_at_its_line(folder, old, new, said):
    lines = (folder / "traces/1_traj").read_text().splitlines()
    lines[5] = lines[5].replace(old, new, 1)
    (folder / "traces/1_traj").write_text("\n".join(lines))
    with pytest.raises(rulekit.RulekitError, match=f"1_traj:6:.*{said}"):
        rulekit.learn(folder / "traces", signature=folder / "signature.pddl")


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("action", ["fly"], "no action `fly`"),
        ("action", ["sail", "boat0"], "takes 3 arguments, not 1"),
        ("action", ["sail", "car0", "port0", "port1"], "no boat `car0`"),
        ("fact", ["rout", "port0", "port1"], "no relation `rout`; did you mean `route`"),
        ("fact", ["empty", "boat0", "port0"], "`empty`.* argument"),
        ("fact", ["empty", "port0"], "`empty`.*boat"),
    ],
)
def test_a_recording_that_contradicts_the_signature_is_an_error_at_its_line(folder, key, value, said):
    records = [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]
    if key == "action":
        records[2]["action"] = value
    else:
        records[2]["next"]["facts"].append(value)
    (folder / "log.jsonl").write_text("\n".join(map(json.dumps, records)))
    with pytest.raises(rulekit.RulekitError, match=f"log.jsonl:3.*{said}"):
        rulekit.learn(folder / "log.jsonl", signature=folder / "signature.pddl")


def test_an_action_that_the_signature_lacks_is_an_error_at_its_line(folder, cli):
    path = folder / "traces/0_traj"
    path.write_text(path.read_text().replace("(:action (", "(:action (re", 1))
    assert "0_traj:3:" in cli("learn", "traces", "--signature", "signature.pddl", status=2).stderr


def test_a_predicate_that_no_state_shows_gets_a_warning(folder):
    (folder / "signature.pddl").write_text(SIGNATURE.replace("(empty", "(deep ?p - place) (empty"))
    with pytest.warns(rulekit.RulekitWarning, match="no state has a fact of `deep`"):
        rulekit.learn(folder / "traces", signature=folder / "signature.pddl")
