import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

import rulekit
from rulekit.formats.pddl import fast_downward_driver
from rulekit.formats.rules import parse_model
from rulekit.planning import downward, planner
from rulekit.worlds.catalog import make_world

pytestmark = pytest.mark.skipif(not find_spec("up_fast_downward"), reason="needs the planner extra")

AWKWARD = parse_model("""rulekit 1
class Room
relation at(Room), `door-to`(Room, Room), door_to(Room, Room)
action `and`(a: Room, b: Room) requires at(a) and `door-to`(a, b)
action Go(a: Room, b: Room) requires at(a) and door_to(a, b)
rule `and`(a, b), Go(a, b) then not at(a), at(b)
""")
ROOMS = {
    "objects": [{"id": id, "class": "Room"} for id in ("hall", "Hall", 7, "Room", "attic")],
    "facts": [["at", "hall"], ["door-to", "hall", "Hall"], ["door_to", "Hall", 7], ["door_to", 7, "Room"]],
}


def plan(goal, **options):
    return rulekit.plan(AWKWARD, ROOMS, goal, engine="fast-downward", **options)


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """Put a script in the planner's place."""
    monkeypatch.setattr(downward, "fast_downward_driver", lambda: tmp_path / "driver.py")
    return (tmp_path / "driver.py").write_text


def test_its_plan_is_optimal_and_works_in_the_simulator(examples):
    found = rulekit.plan(examples / "doors.rules", "doors", engine="fast-downward")
    assert len(found.actions) == len(rulekit.plan(examples / "doors.rules", "doors").actions) > 5
    episode = make_world("doors").start(0)
    for action in found.actions:
        episode.step(action)
    assert str(next(iter(episode.state.group("player")))["position"]) in episode.goal()


@pytest.mark.parametrize("search", ["optimal", "greedy"])
def test_names_are_mapped_back(search):
    expected = [("and", ("hall", "Hall")), ("Go", ("Hall", 7)), ("Go", (7, "Room"))]
    assert list(plan("at(Room)", search=search).actions) == expected


def test_it_proves_that_there_is_no_plan():
    assert plan("at(hall) and at(Hall)").status == "unsolvable"


def test_the_range_of_an_export_is_no_proof(driver):
    driver("raise SystemExit(11)")
    model = parse_model("rulekit 1 class dial(value: int) action up rule up for d: dial then d.value += 1")
    state = [{"id": 0, "class": "dial", "value": 0}]
    assert len(rulekit.plan(model, state, "exists d: dial (d.value > 3)", engine="fast-downward").actions) == 4


@pytest.mark.parametrize("code", [12, 20, 21, 22, 23, 24])
def test_giving_up_is_a_limit(driver, code):
    driver(f"raise SystemExit({code})")
    assert plan("at(Hall)").status == "limit"


def test_it_is_stopped_at_the_time_limit(driver):
    driver("import time; time.sleep(600)")
    assert "time limit" in plan("at(Hall)", time_limit=0.3).reason


@pytest.mark.parametrize("code", [0, 1, 30, 32, 34, 247])
def test_a_failure_is_not_the_absence_of_a_plan(driver, code):
    driver(f"print('last words'); raise SystemExit({code})")
    with pytest.raises(rulekit.RulekitError, match=f"(?s)failed with exit code {code}.*last words"):
        plan("at(Hall)")


@pytest.mark.parametrize(("steps", "fault"), [("(go attic hall)", "step 1"), ("; cost = 0", "goal does not hold")])
def test_a_false_plan_is_caught(driver, steps, fault):
    driver(f"open('sas_plan', 'w').write({steps!r})")
    with pytest.raises(rulekit.RulekitError, match=fault):
        plan("at(attic)")


def test_chance_is_refused_with_the_way_out(examples):
    with pytest.raises(rulekit.RulekitError, match="--engine builtin"):
        rulekit.plan(examples / "fish.rules", "fish", engine="fast-downward")


@pytest.fixture
def impatient(monkeypatch):
    """Make `auto` hand over whatever takes a search."""
    monkeypatch.setattr(planner, "_FIRST_TRY_STATES", 1)


def test_auto_leaves_the_planner_out_of_what_is_easy(driver, tmp_path):
    driver(f"open({str(tmp_path / 'called')!r}, 'w')")
    assert rulekit.plan(AWKWARD, ROOMS, "at(Room)").cost == 3 and not (tmp_path / "called").exists()


def test_auto_hands_over_and_blind_search_follows_a_refusal_of_lm_cut(driver, impatient, tmp_path):
    calls = tmp_path / "calls"
    driver(
        f"import runpy, sys; print(sys.argv[-1], file=open({str(calls)!r}, 'a'), flush=True)\n"
        "if 'lmcut' in sys.argv[-1]: raise SystemExit(34)\n"
        f"sys.path.insert(0, {str(fast_downward_driver().parent)!r}); sys.argv[0] = {str(fast_downward_driver())!r}\n"
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    found = rulekit.plan(AWKWARD, ROOMS, "at(Room)")
    assert (found.cost, found.optimal) == (3, True)
    assert calls.read_text().split()[1:] == ["astar(lmcut())", "astar(blind())"]


@pytest.mark.parametrize("code", [22, 32])
def test_auto_takes_the_search_back_if_the_planner_fails(driver, impatient, code):
    driver(f"raise SystemExit({code})")
    assert rulekit.plan(AWKWARD, ROOMS, "at(Room)").cost == 3


def test_its_plan_is_the_cheapest_and_keeps_to_a_horizon():
    model = parse_model("""rulekit 2  relation near(), there()  action fly, walk, arrive requires near()
        rule fly then there(), cost 100  rule walk then near(), cost 1  rule arrive then there(), cost 1, end""")
    costs = [rulekit.plan(model, [], "there()", engine="fast-downward", horizon=n).cost for n in (None, 1)]
    assert costs == [2, 100]


def test_the_hint_names_only_the_limit_that_was_met(driver, cli, examples):
    driver("import time; time.sleep(600)")
    task = examples / "doors.rules", examples / "doors.task.json"
    hint = cli("plan", *task, "--engine", "fast-downward", "--max-states", 1, "--time-limit", 0.3, status=3).stderr
    assert "--time-limit" in hint and "--max-states" not in hint


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_the_planner_and_its_children_end_with_rulekit(driver, tmp_path):
    """The planner's child holds a pipe open, so that reading it to the end proves that the child is gone."""
    os.mkfifo(pipe := tmp_path / "pipe")
    child = f"import time; pipe = open({str(pipe)!r}, 'w'); time.sleep(60); pipe.write('outlived'); pipe.close()"
    driver(f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])")
    script = f"""from pathlib import Path; from rulekit.planning import downward
downward.fast_downward_driver = lambda: Path("driver.py")
downward._call([], Path({str(tmp_path)!r}), 60)"""
    with subprocess.Popen([sys.executable, "-c", script]) as caller, pipe.open() as reader:
        caller.kill()
        assert reader.read() == ""
