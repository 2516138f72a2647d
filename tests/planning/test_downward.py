from importlib.util import find_spec

import pytest

import rulekit
from rulekit.formats.rules import parse_model
from rulekit.planning import downward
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
