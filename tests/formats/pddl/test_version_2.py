"""Exports of version 2 in the hands of Fast Downward and ENHSP, and what each format refuses."""

import shlex
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

import rulekit
from rulekit.errors import RulekitError

pytestmark = pytest.mark.filterwarnings("error")


def things(**classes):
    return [{"id": id, "class": cls, **given} for cls, members in classes.items() for id, given in members.items()]


TOLLS = (
    """class town(toll: int)  class van(at: town, load: int?)  function km(town, town): int
    action drive(v: van, to: town), fill(v: van) requires v.at.toll = 0
    rule drive(v, to) then v.at := to, cost km(v.at, to), cost to.toll * 2 when v.load != none
    rule fill(v) then v.load := 1, cost 1""",
    {
        "objects": things(
            town={"a": {"toll": 0}, "b": {"toll": 3}, "c": {"toll": 0}, "d": {"toll": 1}}, van={"v": {"at": "a"}}
        ),
        "values": [["km", "a", "b", 1], ["km", "b", "d", 1], ["km", "a", "c", 3], ["km", "c", "d", 2]],
    },
    "v.at = d and v.load = 1",
    8,
)
BAKERY = (
    """class oven(heat: int, hidden used: int = 0)  class sold  class loaf(size: int, oven: oven?)
    class bun extends loaf, sold  relation packed(sold)
    action bake, pack(s: sold), scrap(o: oven), close
    rule bake for o: oven then create bun(size = max(o.heat, 2), oven = o), o.used += 1
    rule pack(s) then packed(s)
    rule scrap(o) then delete o
    rule close then end""",
    things(oven={"left": {"heat": 1}, "right": {"heat": 3}}),
    "exists b: bun (packed(b) and b.size = 3 and b.oven = none) and left.used = 2",
    4,
)
ICE = (
    """class puck(at: int[2])  class rock(at: int[2])
    action right with step = (1, 0)  action down with step = (0, 1)
    rule right, down for p: puck
      then p.at := first c from p.at by step where (exists r: rock (r.at = c + step)), cost 1 + abs(p.at[0] - 1)""",
    things(puck={"p": {"at": [0, 0]}}, rock={"r": {"at": [4, 0]}, "s": {"at": [3, 3]}, "t": {"at": [0, 2]}}),
    "p.at = (3, 2)",
    5,
)
DIAL = (
    """class dial(n: int)  action square, halve, stop
    rule square for d: dial then d.n := d.n * d.n mod 7
    rule halve for d: dial then d.n := d.n div 2 + 2
    rule stop for d: dial then d.n := 1, end""",
    things(dial={"d": {"n": 5}}),
    "d.n = 3",
    3,
)


@pytest.fixture
def solved(tmp_path):
    """The verdict on the plan that an export's own command finds; None if it finds none."""

    def solve(model, task, encoding, goal=None, **options):
        numeric = encoding == "pddl-numeric"
        if not (package := find_spec("up_enhsp" if numeric else "up_fast_downward")) or (
            numeric and not shutil.which("java")
        ):
            pytest.skip("needs the planner")
        command = shlex.split(rulekit.export(model, encoding, tmp_path, task, goal=goal, **options).command)
        if numeric:
            command[command.index("enhsp.jar")] = str(Path(package.origin).parent / "ENHSP/enhsp.jar")
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        if "Found Plan" in done.stdout:
            (tmp_path / "sas_plan").write_text(done.stdout)
        if not (tmp_path / "sas_plan").exists():
            assert done.returncode in (10, 11), done.stdout + done.stderr
            return None
        verdict = rulekit.validate(model, task, tmp_path / "sas_plan", goal)
        assert (
            rulekit.validate(tmp_path / "domain.pddl", tmp_path / "problem.pddl", tmp_path / "sas_plan").cost
            == verdict.cost
        )
        return verdict

    return solve


@pytest.mark.parametrize(
    ("case", "encoding"),
    [
        *((case, encoding) for case in ("TOLLS", "BAKERY", "ICE") for encoding in ("pddl", "pddl-numeric")),
        ("TOLLS", "pddl-inline"),
        ("DIAL", "pddl"),
    ],
)
def test_a_planner_finds_the_least_cost(solved, case, encoding):
    text, state, goal, least = globals()[case]
    verdict = solved(rulekit.parse(f"rulekit 2 {text}"), state, encoding, goal, spares=2)
    assert (verdict.valid, verdict.cost) == (True, least)


@pytest.mark.parametrize("encoding", ["pddl", "pddl-numeric"])
def test_a_value_that_is_assigned_again_stays(solved, encoding):
    model = rulekit.parse("""rulekit 2  class room  class door(paint: symbol, to: room)  relation done()
        action go(r: room)  rule go(r) for d: door then d.paint := "red", d.to := r, done()""")
    state = things(room={"hall": {}}, door={"d": {"paint": "red", "to": "hall"}})
    assert solved(model, state, encoding, 'done() and d.paint = "red" and d.to = hall').cost == 1


def test_enhsp_solves_the_job_shop(solved, examples):
    files = examples / "job-shop.rules", examples / "job-shop.task.json"
    assert solved(*files, "pddl-numeric").cost == rulekit.plan(*files).cost


def test_no_plan_makes_more_objects_than_there_are_spares(solved):
    text, state, goal, _ = BAKERY
    assert solved(rulekit.parse(f"rulekit 2 {text}"), state, "pddl", goal, spares=1) is None


def test_one_cost_for_an_action_is_plain_action_costs(tmp_path):
    model = rulekit.parse("""rulekit 2  class town  relation at(town)  function km(town, town): int
        action drive(a: town, b: town) requires at(a)  action wait
        rule drive(a, b) then not at(a), at(b), cost km(a, b)  rule wait then cost 1, cost 2""")
    text = rulekit.export(model, "pddl", tmp_path).files[0].read_text()
    assert "(:requirements :strips :typing :action-costs)" in text and "rk-" not in text
    assert "(increase (total-cost) (km ?a ?b))" in text and "(increase (total-cost) 3)" in text


def test_chances_are_grounded_for_the_task(tmp_path):
    model = rulekit.parse("""rulekit 2  class room(risk: number, wear: int)
        relation door(room, room), at(room), locked(room)
        action walk(r: room) requires at(r)
        rule walk(r) then r.risk * (1 + r.wear): r.wear += 1, reward -r.risk
          | else: choose s: room (if door(r, s) and not locked(s) then not at(r), at(s))""")
    rooms = things(room={id: {"risk": risk, "wear": 0} for id, risk in zip("abcd", (0.25, 0.1, 0.1, 0))})
    doors = [["door", *pair] for pair in ("ab", "ac", "ad", "ba", "bc", "cd")]
    state, goal = {"objects": rooms, "facts": [["at", "a"], ["locked", "d"], *doors]}, "at(c)"
    files = rulekit.export(model, "ppddl", tmp_path, state, goal=goal).files
    verdict = rulekit.validate(*files, ["walk a", "walk a", "walk b"])
    assert verdict.success_probability == pytest.approx(0.25 * (0.5 / 2) * (0.9 / 2))
    assert verdict.cost == -0.25  # The problem's metric is the reward.


@pytest.mark.parametrize(
    ("encoding", "effects", "said"),
    [
        ("pddl", "cost 0.5", "decimals or `/`: use pddl-numeric"),
        ("pddl-inline", "reward c.n", "a reward or a negative cost: use pddl-numeric or ppddl"),
        ("pddl-numeric", "c.n := c.n mod 2", "`mod`: use pddl"),
        ("pddl-numeric", "choose d: cell (delete d)", "a random rule: export ppddl"),
        ("ppddl", "choose d: cell (delete d)", "`choose` among objects without a task: give --task"),
        ("ppddl", "c.n / 9: delete c | else: nothing", "a probability that is a term without a task"),
        ("ppddl", "choose k in {0 to c.n} (c.n := k)", "whose ends are not constants: only rules can"),
        ("pddl", "c.n := first k from c.n by 1 where (k > 5)", "`first` without a task"),
        ("pddl", "delete c when c.n = first k from 0 by 1 where (k > 5)", "`first`, except as a value"),
    ],
)
def test_what_a_format_cannot_carry_is_refused_at_its_line(tmp_path, encoding, effects, said):
    model = rulekit.parse(f"rulekit 2\nclass cell(n: int)\naction go\nrule go for c: cell then {effects}")
    with pytest.raises(RulekitError, match=f"{encoding} cannot carry .*{said}") as caught:
        rulekit.export(model, encoding, tmp_path)
    assert caught.value.span.line == 4
