"""Exports in the hands of real planners."""

import shlex
import subprocess
from importlib.util import find_spec
from random import Random

import pytest

import rulekit
from rulekit.formats.pddl import read_domain, write_pddl
from rulekit.formats.rules import parse_condition, parse_model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Task
from rulekit.worlds.catalog import make_world


@pytest.fixture
def fast_downward(tmp_path):
    """The plan that the export's own command finds, as the model's actions; None if there is none."""
    if not find_spec("up_fast_downward"):
        pytest.skip("needs the planner extra")

    def solve(model, state, goal, encoding="pddl"):
        export = write_pddl(model, Task(state, parse_condition(goal, model)), encoding)
        for name, text in export.files.items():
            (tmp_path / name).write_text(text)
        done = subprocess.run(shlex.split(export.command), cwd=tmp_path, capture_output=True, text=True)
        if done.returncode in (10, 11):  # Proved unsolvable, by the translator or by the search.
            return None
        assert done.returncode == 0, done.stdout + done.stderr
        steps = (tmp_path / "sas_plan").read_text().splitlines()
        return [export.action(step.strip("()").split()) for step in steps if step.startswith("(")]

    return solve


@pytest.mark.parametrize("encoding", ["pddl", "pddl-inline"])
def test_fast_downward_finds_a_shortest_plan_that_works_in_the_simulator(fast_downward, examples, encoding):
    world = make_world("doors")
    start = world.start(3).state
    steps, queue = {start: 0}, [start]
    for state in queue:
        for after in (world.step(state, action, Random(0)) for action in world.actions(state)):
            if after not in steps:
                steps[after] = steps[state] + 1
                queue.append(after)
    (player,) = queue[-1].group("player")
    goal = f"exists p: player (p.position = {player['position']} and p.color = {player['color']})"
    plan = fast_downward(rulekit.load(examples / "doors.rules"), start, goal, encoding)
    state = start
    for action in plan:
        state = world.step(state, action, Random(0))
    assert state == queue[-1] and len(plan) == steps[state] > 5


def test_a_value_that_leaves_its_range_gives_no_false_plan(fast_downward):
    model = parse_model(
        "rulekit 1  class pair(a: int, b: int)  action go  rule go for p: pair then p.a += 1, p.b += 1",
        "pair",
    )
    state = State.of([Object(0, "pair", {"a": 0, "b": 1})])
    assert fast_downward(model, state, "exists p: pair (p.a = p.b)") is None


def test_no_plan_goes_on_from_an_ending_or_uses_a_deleted_object(fast_downward):
    model = parse_model(
        """rulekit 1  class coin  class purse(n: int)
        action spend(c: coin), rob
        rule spend(c) for p: purse then delete c, p.n += 1
        rule rob for p: purse then p.n := -1
        action pardon  rule pardon for p: purse if p.n = -1 then p.n := 3
        ends when exists p: purse (p.n < 0)""",
        "coins",
    )
    state = State.of([Object("a", "coin"), Object("b", "coin"), Object("p", "purse", {"n": 0})])
    assert sorted(map(str, fast_downward(model, state, "exists p: purse (p.n = 2)"))) == [
        "spend a",
        "spend b",
    ]
    assert fast_downward(model, state, "exists p: purse (p.n = 3)") is None


def test_pyperplan_solves_the_original_problem_with_the_export(saved):
    planner = pytest.importorskip("pyperplan.planner")
    original = """(define (domain walk-1) (:predicates (at ?x) (road ?x ?y))
        (:action fly :parameters (?to) :precondition (or) :effect (at ?to))
        (:action go :parameters (?from ?to) :precondition (and (at ?from) (road ?from ?to))
          :effect (and (not (at ?from)) (at ?to))))"""
    problem = """(define (problem far) (:domain walk-1) (:objects a b c)
        (:init (at a) (road a b) (road b c)) (:goal (and (at c))))"""
    with pytest.warns(match="disjunctive"):
        domain = saved(write_pddl(read_domain(saved(original))).files["domain.pddl"])
    plan = planner.search_plan(domain, saved(problem, "problem.pddl"), planner.SEARCHES["bfs"], None)
    assert [step.name for step in plan] == ["(go a b)", "(go b c)"]


PUSHING = """rulekit 1  class agent(at: int[2])  class box(at: int[2])  action right, down, recall
    rule right for a: agent, b: box if b.at = a.at + (1, 0) then b.at += (1, 0)
    rule down for a: agent, b: box then b.at += (0, 1) when b.at = a.at + (0, 1)
    rule right for a: agent if a.at[0] < 12 then a.at += (1, 0)
    rule down for a: agent if a.at[1] < 12 then a.at += (0, 1)
    rule recall for a: agent, b: box if b.at[0] > 10 then a.at := (0, 0), b.at := a.at + a.at"""


@pytest.mark.parametrize("name", ["pushing", "doorkey"])
def test_effects_on_many_values_do_not_stall_the_translator(fast_downward, examples, name):
    if name == "doorkey":
        arguments = examples / "minigrid-doorkey.rules", examples / "doorkey.level"
    else:
        state = State.of([Object("a", "agent", {"at": (0, 0)}), Object("b", "box", {"at": (2, 3)})])
        arguments = parse_model(PUSHING), state, "b.at = (5, 3)"
    found = rulekit.plan(*arguments, engine="fast-downward", time_limit=120)
    assert len(found.actions) == len(rulekit.plan(*arguments).actions) > 5


def test_a_parameter_of_several_classes_stays_strips_if_a_needed_fact_settles_its_class(saved):
    planner = pytest.importorskip("pyperplan.planner")
    model = parse_model("""rulekit 1  class crate  class pallet  class truck
        relation clear(crate | pallet), marked(crate | pallet)
        action mark(s: crate | pallet) requires clear(s)  rule mark(s) then marked(s)""")
    state = State.of([Object("c", "crate"), Object("t", "truck")], [("clear", "c")])
    files = write_pddl(model, Task(state, parse_condition("marked(c)", model, state=state))).files
    paths = [saved(text, name) for name, text in files.items()]
    assert [step.name for step in planner.search_plan(*paths, planner.SEARCHES["bfs"], None)] == ["(mark c)"]


@pytest.mark.parametrize(
    "condition", ["not exists g: guard (true)", "forall g: guard (false)", "r.n in {r.n, r.n + r.n}"]
)
def test_conditions_that_fold_away_keep_their_meaning(fast_downward, condition):
    model = parse_model(f"""rulekit 1  class guard  class room(n: int, open: bool)  action enter
        rule enter for r: room if {condition} then r.open := true""")
    state = State.of([Object("hall", "room", {"n": 1, "open": False})])
    assert len(fast_downward(model, state, "exists r: room (r.open)")) == 1
