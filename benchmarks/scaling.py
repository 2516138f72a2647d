"""How whole commands grow with ten times the transitions, objects and rules: CPU time and peak memory.

usage: python benchmarks/scaling.py [transitions] [objects] [rules]

Each is given for a tiny job, which is its start-up, then for the usual size and for ten times that.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

DOORS = Path(__file__).parents[1] / "examples/doors.rules"


def transitions(count: int, folder: Path) -> list[str]:
    return [
        f"record lights:lights=3 --steps {count} -o log.jsonl",
        "learn log.jsonl --method qora -o lights.rules",
        "learn log.jsonl --method mdl -o lights.rules",
        "eval lights.rules log.jsonl",
    ]


def objects(count: int, folder: Path) -> list[str]:
    world = f"doors:size={round((count / 0.31) ** 0.5)}"  # Walls take about that share of a level.
    (folder / "doors.rules").write_text(DOORS.read_text())
    return [
        f"record {world} --steps 20 -o log.jsonl",
        "eval doors.rules log.jsonl",
        "learn log.jsonl --method mdl -o learned.rules",
        f"plan doors.rules {world} --json --time-limit 1000",
        f"export doors.rules --to pddl -o out --task {world}",
    ]


def rules(count: int, folder: Path) -> list[str]:
    """A corridor in which each cell has its own action to go on."""
    lines = ["rulekit 1", "class walker(at: int)", "class wall(at: int)"]
    for n in range(count):
        context = f"p.at = {n} and not exists w: wall (w.at = p.at + 1)"
        lines += [f"action go_{n}", f"rule go_{n} for p: walker if {context} then p.at += 1"]
    (folder / "many.rules").write_text("\n".join(lines))
    state = '[{"id": 0, "class": "walker", "at": 0}, {"id": 1, "class": "wall", "at": -1}]'
    (folder / "task.json").write_text(f'{{"state": {state}, "goal": "exists p: walker (p.at = 5)"}}')
    return [
        "check many.rules",
        "fmt many.rules",
        "plan many.rules task.json",
        "export many.rules --to pddl -o out",
        "import out/domain.pddl -o back.rules",
        "diff many.rules back.rules",
    ]


JOBS = {
    "transitions": (transitions, 100, 100_000),
    "objects": (objects, 20, 5_000),
    "rules": (rules, 5, 100),
}


def cost(command: str, folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-m", "rulekit", *command.split()], cwd=folder, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"rulekit {command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def costs(job: Callable[[int, Path], list[str]], count: int) -> dict[str, tuple[float, float]]:
    with TemporaryDirectory() as folder:
        return {command: cost(command, Path(folder)) for command in job(count, Path(folder))}


for name in sys.argv[1:] or JOBS:
    job, tiny, usual = JOBS[name]
    runs = [costs(job, count) for count in (tiny, usual, 10 * usual)]
    print(f"With {tiny:,}, {usual:,} and {10 * usual:,} {name}")
    for command, figures in zip(runs[-1], zip(*(run.values() for run in runs))):
        print(*(f"{seconds:6.1f} s {megabytes:4.0f} MB" for seconds, megabytes in figures), "", command, flush=True)
