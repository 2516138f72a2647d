"""What `mdl` needs: observations to an exact model, with and without stray records; time; growth with size.

usage: python benchmarks/mdl.py [samples] [strays] [speed] [growth]
"""

import sys
import time
import tracemalloc
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from random import Random
from statistics import median

from rulekit.learners.mdl import Mdl
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition
from rulekit.worlds.catalog import make_world

SEEDS = range(5)
SAMPLES = ("walls", "lights", "paths:n=3", "players:n=4", "doors", "complex:n=4")
STRAYS = {"walls": 500, "lights": 500, "doors": 2_000, "complex:n=4": 4_000}
SPEED = {"doors": 600, "complex:n=4": 4_000}
GROWTH = {
    "objects": [("doors", 1_000), ("doors:size=29,doors=44", 1_000)],
    "actions": [("moves:n=1", 400), ("moves:n=10", 4_000)],
    "transitions": [("doors", 2_000), ("doors", 20_000)],
}


def play(world: str, count: int, seed: int) -> list[Transition]:
    return [*islice(make_world(world).transitions(seed), count)]


def learned(transitions: Iterable[Transition]) -> tuple[Model, float]:
    """The model, and the CPU time that it took."""
    learner, start = Mdl(), time.process_time()
    for transition in transitions:
        learner.update(transition)
    return learner.model(), time.process_time() - start


def observations_to_exact(world: str, seed: int, test: list[Transition]) -> int:
    """The learner is asked for its model after every observation."""
    learner, judged = Mdl(), 0
    for number, transition in enumerate(make_world(world).transitions(seed), 1):
        learner.update(transition)
        evaluator = learner.model().evaluator
        if learner.revision != judged:
            judged = learner.revision
            if all(evaluator.predict(t.state, t.action).probability(t.next) == 1 for t in test):
                return number
    raise AssertionError("a world's transitions never end")


def corrupted(transitions: list[Transition], rng: Random) -> Iterator[Transition]:
    """One record in twenty has another action, no change, or one attribute of some object off by one."""
    for transition in transitions:
        thing = rng.choice([*transition.next.group(rng.choice([*transition.next.groups]))])
        name, value = rng.choice([*thing.attributes.items()])
        off = rng.choice((1, -1))
        wrong = thing.updated(**{name: (value[0] + off, *value[1:]) if isinstance(value, tuple) else value + off})
        slips = [
            replace(transition, action=rng.choice(transitions).action),
            replace(transition, next=transition.state),
            replace(transition, next=transition.next.updated([wrong])),
        ]
        yield rng.choice(slips) if rng.random() < 0.05 else transition


def samples() -> None:
    for world in SAMPLES:
        test = play(world, 3_000, seed=100)
        counts = sorted(observations_to_exact(world, seed, test) for seed in SEEDS)
        print(f"{world}: exact after {median(counts):,} {counts}", flush=True)


def strays() -> None:
    for world, count in STRAYS.items():
        test, clean = play(world, 3_000, seed=100), learned(play(world, count, seed=0))[0]
        models = [learned(corrupted(play(world, count, seed), Random(seed)))[0] for seed in SEEDS[:3]]
        wrong = [sum(model.evaluator.successor(t.state, t.action) != t.next for t in test) for model in models]
        rules = [len(model.rules) for model in models]
        print(
            f"{world}, {count:,} records: {wrong} wrong; {rules} rules, from clean data {len(clean.rules)}", flush=True
        )


def speed() -> None:
    for world, count in SPEED.items():
        seconds = median(learned(play(world, count, seed))[1] for seed in SEEDS[:3])
        print(f"{world}, {count:,} transitions: {seconds:.2f} s", flush=True)


def growth() -> None:
    for what, runs in GROWTH.items():
        for world, count in runs:
            transitions = play(world, count, seed=0)
            _, seconds = learned(transitions)
            tracemalloc.start()
            learned(transitions)
            megabytes = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            size = f"{len(transitions[0].state.objects)} objects, {count:,} transitions"
            print(f"{what}: {world} ({size}): {seconds:.2f} s, {megabytes:.1f} MB", flush=True)


if __name__ == "__main__":
    parts = {"samples": samples, "strays": strays, "speed": speed, "growth": growth}
    if not parts.keys() >= set(sys.argv[1:]):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
