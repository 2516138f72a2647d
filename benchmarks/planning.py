"""The built-in planner against pyperplan and Fast Downward, in CPU time of the whole command.

usage: python benchmarks/planning.py doors [--size N] [--seed S]
       python benchmarks/planning.py strips FOLDER [--problems N] [--seconds S] [--alone]

`doors` plans to the farthest reachable cell of a level; Fast Downward gets the default export. For `strips`, FOLDER
has a folder for each domain, with domain.pddl and problems/, as AMLGym does. Both planners search greedily with the
FF heuristic, and pyperplan's reading of the files judges rulekit's plans.
"""

import argparse
import json
import resource
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import rulekit

DOORS = Path(__file__).parent.parent / "examples" / "doors.rules"
RULEKIT = [sys.executable, "-m", "rulekit"]


class Finished(NamedTuple):
    output: str
    seconds: float


def timed(command: list[str | Path], folder: Path | None = None, seconds: int = 600) -> Finished:
    """Run a command until it ends or has had this much CPU time."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    before = spent()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=limit)
    return Finished(done.stdout, spent() - before)


def farthest_cell(world: str, seed: int) -> tuple[int, ...]:
    """The last cell that a breadth-first walk through the level comes to."""
    from rulekit.api.sources import open_world

    evaluator = rulekit.load(DOORS).evaluator
    states, seen, cells = [open_world(world).start(seed).state], set(), {}
    for state in states:
        (player,) = state.group("player")
        if (key := (player["position"], player["color"])) not in seen:
            seen.add(key)
            cells.setdefault(player["position"])
            states += [evaluator.successor(state, action) for action in evaluator.actions(state)]
    return [*cells][-1]


def doors(size: int, seed: int) -> None:
    world = f"doors:size={size},doors={size * size // 16}"
    goal = f"exists p: player (p.position = {farthest_cell(world, seed)})"
    with TemporaryDirectory() as name:
        folder = Path(name)
        rulekit.export(DOORS, "rules", folder, world, goal=goal, seed=seed)
        command = rulekit.export(DOORS, "pddl", folder, world, goal=goal, seed=seed).command
        ours = timed([*RULEKIT, "plan", "model.rules", "task.json", "--json"], folder)
        theirs = timed([*shlex.split(command)], folder)
        plan, start = rulekit.plan, time.process_time()
        plan(folder / "model.rules", folder / "task.json")
        call = time.process_time() - start
        their_steps = (folder / "sas_plan").read_text().count("\n") - 1
    print(f"{world}, seed {seed}: {goal}")
    print(f"Fast Downward: {their_steps} steps in {theirs.seconds:.2f} s")
    print(f"rulekit: {len(json.loads(ours.output)['plan'])} steps")
    for way, seconds in (("the command", ours.seconds), ("rulekit.plan(), without start-up", call)):
        print(f"  {way}: {seconds:.2f} s, {theirs.seconds / seconds:.1f} times sooner")


def is_valid(plan: list[str], domain: Path, problem: Path) -> bool:
    from pyperplan.grounding import ground
    from pyperplan.pddl.parser import Parser

    parser = Parser(str(domain), str(problem))
    task = ground(parser.parse_problem(parser.parse_domain()), remove_irrelevant_operators=False)
    state, operators = task.initial_state, {operator.name: operator for operator in task.operators}
    for step in plan:
        operator = operators.get(f"({step})")
        if operator is None or not operator.applicable(state):
            return False
        state = operator.apply(state)
    return task.goal_reached(state)


def by_rulekit(domain: Path, problem: Path, seconds: int) -> tuple[str, float]:
    options = ["--search", "greedy", "--time-limit", "inf", "--json"]
    done = timed([*RULEKIT, "plan", domain, problem, *options], seconds=seconds)
    answer = json.loads(done.output or '{"status": "limit"}')
    false = answer["status"] == "solved" and not is_valid(answer["plan"], domain, problem)
    return "FALSE" if false else answer["status"], done.seconds


def by_pyperplan(domain: Path, problem: Path, seconds: int) -> tuple[str, float]:
    with TemporaryDirectory() as name:
        copy = shutil.copy(problem, name)  # It writes its plan beside the problem.
        done = timed([sys.executable, "-m", "pyperplan", "-s", "gbf", "-H", "hff", domain, copy], seconds=seconds)
        solved = Path(f"{copy}.soln").exists()
    return "solved" if solved else "limit" if done.seconds > seconds - 1 else "failed", done.seconds


def strips(folder: Path, problems: int, seconds: int, alone: bool) -> None:
    planners = {"rulekit": by_rulekit} if alone else {"rulekit": by_rulekit, "pyperplan": by_pyperplan}
    results: dict[str, list[tuple[str, float]]] = {name: [] for name in planners}
    for domain in sorted(folder.glob("*/domain.pddl")):
        for problem in sorted((domain.parent / "problems").iterdir())[:problems]:
            for name, planner in planners.items():
                results[name].append(result := planner(domain, problem, seconds))
                print(f"{problem.name:28}{name:12}{result[0]:12}{result[1]:6.2f} s", flush=True)
    for name, found in results.items():
        statuses, times = zip(*found)
        solved, false = statuses.count("solved"), statuses.count("FALSE")
        print(f"{name}: {solved} of {len(found)} solved, {false} false, {sum(times):.0f} s in all")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("doors")
    part.add_argument("--size", type=int, default=64)
    part.add_argument("--seed", type=int, default=0)
    part.set_defaults(run=doors)
    part = parts.add_parser("strips")
    part.add_argument("folder", type=Path)
    part.add_argument("--problems", type=int, default=3)
    part.add_argument("--seconds", type=int, default=60)
    part.add_argument("--alone", action="store_true", help="leave pyperplan out")
    part.set_defaults(run=strips)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)
