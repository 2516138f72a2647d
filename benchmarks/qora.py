"""What `qora` costs alone: observations to its last error, and growth at ten times the size.

usage: python benchmarks/qora.py [samples] [growth]
"""

import sys
import time
from itertools import islice
from statistics import median

from outrun import afresh, peak_megabytes

from rulekit.learners.qora import Qora
from rulekit.worlds.catalog import make_world

SAMPLES = {
    "walls": 1_000,
    "lights": 1_000,
    "players:n=4": 2_000,
    "paths:n=3,cells=20": 1_000,
    "doors": 20_000,
}
"""Worlds, and how long each is watched."""
GROWTH = {
    "objects": [("walls", 400), ("walls:size=32", 400)],
    "actions": [("moves:n=1", 400), ("moves:n=10", 4_000)],
    "transitions": [("doors", 10_000), ("doors", 100_000)],
}


def watch(world: str, count: int, seed: int = 0) -> tuple[int, float, float]:
    """The number of the last observation that was not foreseen, the CPU time up to it, and that in all."""
    learner, spent, last = Qora(), 0.0, (0, 0.0)
    for number, transition in enumerate(islice(make_world(world).transitions(seed), count), 1):
        start = time.process_time()
        foreseen = learner.update(transition)
        spent += time.process_time() - start
        if not foreseen:
            last = number, spent
    return *last, spent


def cost(world: str, count: int) -> tuple[float, float]:
    before = peak_megabytes()
    return watch(world, count)[-1], peak_megabytes() - before


def samples() -> None:
    for world, count in SAMPLES.items():
        errors, seconds, _ = zip(*(watch(world, count, seed) for seed in range(5)))
        print(f"{world}: last error at {median(errors):,} {sorted(errors)}, after {median(seconds):.3f} s", flush=True)


def growth() -> None:
    for what, runs in GROWTH.items():
        for world, count in runs:
            seconds, megabytes = afresh(cost, world, count)
            size = f"{len(make_world(world).start(0).state.objects)} objects, {count:,} transitions"
            print(f"{what}: {world} ({size}): {seconds:.2f} s, {megabytes:.1f} MB", flush=True)


if __name__ == "__main__":
    parts = {"samples": samples, "growth": growth}
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
