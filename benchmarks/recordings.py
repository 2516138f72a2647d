"""CPU time of `rulekit learn` on each of some recordings, as a multiple of that on doors at 600 steps.

usage: python benchmarks/recordings.py FILE...
"""

import resource
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from planning import RULEKIT, timed


def learning(folder, *arguments):
    return timed([*RULEKIT, "learn", *map(str, arguments)], folder).seconds


def doors(folder):
    return median(learning(folder, "doors", "--method", "mdl", "--steps", 600) for _ in range(3))


def peak():
    return f"at most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10} MB"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(f"doors: {(unit := doors(folder)):.2f} s")
        for path in map(Path, sys.argv[1:]):
            print(f"{path.name}: {learning(folder, path.resolve()) / unit:.1f} times", flush=True)
    print(peak())
