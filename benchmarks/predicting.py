"""CPU time of `predict` on four example models, as a ratio to another installation of rulekit.

usage: python benchmarks/predicting.py OTHER_PYTHON

The two take turns, and the best of several rounds counts.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
SOURCES = {
    "doors": "doors",
    "fish": "fish",
    "slippery-blocks": "blocks",
    "minigrid-doorkey": "gym:MiniGrid-DoorKey-8x8-v0",
}
STEPS, TURNS, ROUNDS = 1_000, 3, 7


def measure() -> dict[str, float]:
    """Microseconds for one prediction."""
    import rulekit

    times = {}
    for name, source in SOURCES.items():
        model, steps = rulekit.load(EXAMPLES / f"{name}.rules"), [*rulekit.transitions(source, steps=STEPS)]
        rounds = []
        for _ in range(ROUNDS):
            start = time.process_time()
            for step in steps:
                model.predict(step.state, step.action).most_likely()
            rounds.append(time.process_time() - start)
        times[name] = min(rounds) / STEPS * 1e6
    return times


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--measure":
        print(json.dumps(measure()))
        return
    pythons = [sys.executable, sys.argv[1]] * TURNS
    runs = [json.loads(subprocess.check_output([python, __file__, "--measure"]).splitlines()[-1]) for python in pythons]
    print("model              this µs  other µs  ratio")
    for name in SOURCES:
        this, other = (min(run[name] for run in runs[side::2]) for side in (0, 1))
        print(f"{name:17} {this:8.1f} {other:9.1f} {this / other:6.2f}")


if __name__ == "__main__":
    main()
