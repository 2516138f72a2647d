"""CPU time of the shortest commands as whole processes, beside a Python that only imports Typer and Lark.

usage: python benchmarks/start.py

The processes take turns, and each figure is a median. Python must be allowed to keep its compiled modules.
"""

import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

RUNS = 7
COMMAND = """
import lark, typer
def main(name: str = ""): {}
typer.run(main)
"""
JOBS = {
    "importing Typer and Lark": ["-c", "import typer, lark"],
    "that, and parsing one option": ["-c", COMMAND.format("pass"), "--name", "x"],
    "that, and an empty question to Z3": ["-c", COMMAND.format("import z3; z3.SimpleSolver().check()"), "--name", "x"],
} | {
    f"rulekit {command}": ["-m", "rulekit", *command.split()]
    for command in ("--help", "learn walls", "check walls.rules", "fmt walls.rules", "plan walls.rules walls")
}


def seconds(arguments: list[str], folder: str) -> float:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime


with TemporaryDirectory() as folder:
    runs = [[seconds(arguments, folder) for arguments in JOBS.values()] for _ in range(RUNS)]
times = [*map(median, zip(*runs))]
for name, time in zip(JOBS, times):
    print(f"{time:.2f} s {time / times[0]:4.1f} times  {name}")
