"""Time `rulekit learn` as a whole process on the Neural NID worlds, and check its rules on 3,000 test steps.

Beside each time stands that of a process that only imports torch and takes one step of an optimiser.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import rulekit

TORCH_ALONE = "import torch; torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()"


def seconds(*arguments: str) -> tuple[float, float]:
    """The CPU time and the wall time of a Python process."""

    def clocks() -> tuple[float, float]:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime, time.perf_counter()

    before = clocks()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    after = clocks()
    return after[0] - before[0], after[1] - before[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=["incline", "incline-agent", "belts"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    for world in options.worlds:
        split, times, exact = [*rulekit.transitions(f"{world}:split=test")], [], 0
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                rules = str(Path(folder, "learned.rules"))
                times.append(seconds("-m", "rulekit", "learn", world, "--seed", str(seed), "-o", rules))
                exact += rulekit.rollout_error(rulekit.load(rules), split).exact == 1
        cpu, wall = map(median, zip(*times))
        floor, _ = seconds("-c", TORCH_ALONE)
        print(
            f"{world}: {cpu:.1f} s CPU ({cpu / floor:.1f} times torch's start), {wall:.1f} s wall; "
            f"{exact} of {options.seeds} seeds exact on the test steps",
            flush=True,
        )


if __name__ == "__main__":
    main()
