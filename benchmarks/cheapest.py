"""Cheapest plans by the built-in search, beside Fast Downward's blind A*, in CPU time of the whole command.

usage: python benchmarks/cheapest.py FOLDER [--seconds S] [--only TEXT] [--alone]

FOLDER has a folder for each task, with domain.pddl, problem.pddl and known.json. The tasks whose known.json gives the
`least` cost are run, and a plan counts only if it has that cost.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from planning import RULEKIT, timed

from rulekit.formats.pddl import fast_downward_driver


def by_rulekit(task: Path, seconds: int) -> tuple[float | None, float]:
    options = ["--engine", "builtin", "--time-limit", "inf", "--json"]
    done = timed([*RULEKIT, "plan", "domain.pddl", "problem.pddl", *options], task, seconds)
    return json.loads(done.output or "{}").get("cost"), done.seconds


def by_fast_downward(task: Path, seconds: int) -> tuple[float | None, float]:
    driver = [sys.executable, fast_downward_driver(), "--overall-time-limit", str(seconds + 1)]
    with TemporaryDirectory() as name:
        done = timed([*driver, task / "domain.pddl", task / "problem.pddl", "--search", "astar(blind())"], Path(name))
    cost = re.search(r"Plan cost: (\d+)", done.output)
    return int(cost[1]) if cost else None, done.seconds


def main(folder: Path, seconds: int, only: str, alone: bool) -> None:
    planners = {"rulekit": by_rulekit} if alone else {"rulekit": by_rulekit, "Fast Downward": by_fast_downward}
    known = {path.parent: json.loads(path.read_text()) for path in sorted(folder.resolve().glob("*/known.json"))}
    tasks = {task: facts["least"] for task, facts in known.items() if "least" in facts and only in task.name}
    times: dict[str, dict[Path, float]] = {name: {} for name in planners}
    for task, least in tasks.items():
        line = f"{task.name:24}"
        for name, planner in planners.items():
            cost, spent = planner(task, seconds)
            verdict = "no plan" if cost is None or spent > seconds else "cheapest" if cost == least else "WRONG COST"
            if verdict == "cheapest":
                times[name][task] = spent
            line += f"{name}: {verdict:10}{spent:5.2f} s    "
        print(line.rstrip(), flush=True)
    shared = [task for task in tasks if all(task in solved for solved in times.values())]
    for name, solved in times.items():
        total = sum(solved[task] for task in shared)
        print(f"{name}: {len(solved)} of {len(tasks)}; {total:.1f} s on the {len(shared)} that all solved")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=6, help="of CPU time, for each task")
    parser.add_argument("--only", default="", help="only the tasks whose name holds this text")
    parser.add_argument("--alone", action="store_true", help="leave Fast Downward out")
    main(**vars(parser.parse_args()))
