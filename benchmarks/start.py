"""CPU time of the shortest commands as whole processes, beside a Python that only imports NumPy and Typer.

usage: python benchmarks/start.py
"""

import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

RUNS = 7


def seconds(arguments: list[str], folder: str) -> float:
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(arguments)} failed")
    return usage.ru_utime + usage.ru_stime


with TemporaryDirectory() as folder:
    peer = median(seconds(["-c", "import numpy, typer"], folder) for _ in range(RUNS))
    print(f"importing NumPy and Typer: {peer:.2f} s")
    for command in ("--help", "learn walls", "plan walls.rules walls"):
        ours = median(seconds(["-m", "rulekit", *command.split()], folder) for _ in range(RUNS))
        print(f"rulekit {command}: {ours:.2f} s, {ours / peer:.1f} times that")
