"""The runs of each QORA experiment. `study` groups them into panels, and `label` into curves."""

from collections.abc import Iterator

from rulekit.experiments.base import Row
from rulekit.experiments.qora.trials import NETWORKS

METHODS = ("qora", "mdl")


def networks() -> Iterator[Row]:
    for method in NETWORKS:
        for steps in (1, 100):
            run = _run("networks", f"{method}, n = {steps}", method, f"walls:steps={steps}", 50_000, tests=100)
            yield {**run, "tested_on": "walls:size=8 walls:size=16", "transfer_tests": 100}
    yield {**_run("rate", "npe, n = 1, a tenth of the rate", "npe", "walls:steps=1", 50_000, tests=100), "rate": 0.001}


def walls() -> Iterator[Row]:
    larger = " ".join(f"walls:size={size},steps=50" for size in (16, 64, 128))
    for method in METHODS:
        for steps in (1, 10, 100):
            run = _run("rules", f"{method}, n = {steps}", method, f"walls:steps={steps}", 1_000, tests=300)
            yield {**run, "tested_on": larger, "transfer_tests": 500} if steps == 1 else run


def transfer() -> Iterator[Row]:
    schools = " ".join(f"fish:size=16,fish={count}" for count in (1, 2, 4, 8))
    for method, doors, fish, complex4 in (("qora", 30_000, 40_000, 30_000), ("mdl", 1_500, 2_000, 3_000)):
        for colors, more in ((1, doors // 3), (2, doors // 30)):
            label = f"{method}, {colors} colour{'s' * (colors > 1)} at first"
            run = _run("doors", label, method, f"doors:colors={colors}", doors, tests=1_000)
            yield {**run, "then": "doors:size=16,doors=14", "more": more}
        yield {**_run("fish", method, method, "fish", fish, tests=100), "tested_on": schools, "transfer_tests": 100}
        run = _run("lights", f"{method}, 2-10 lights first", method, "lights", 1_000, tests=500)
        yield {**run, "then": "lights:lights=100", "more": 1_000}
        yield _run("lights", f"{method}, 2-100 lights", method, "lights:lights=100", 2_000, tests=500)
        yield _run("complex", method, method, "complex:n=4", complex4, tests=3_000)


def alpha() -> Iterator[Row]:
    for world, observations, alphas in (("walls", 1_000, (1e-6, 1e-4, 0.01, 0.1, 0.5)), ("fish", 30_000, (0.01, 0.5))):
        for value in alphas:
            yield {**_run(world, f"alpha = {value:g}", "qora", world, observations, tests=100), "alpha": value}


def samples() -> Iterator[Row]:
    for method in METHODS:
        for family in ("moves", "players"):
            for n in (1, 2, 4, 8):
                yield {**_run(family, method, method, f"{family}:n={n}", 10_000), "n": n}
        for n in (2, 3, 4, 5):
            for growth, cells in (("20", 20), ("10n", 10 * n), ("4 x 2^n", 4 * 2**n)):
                if method == "qora" or growth == "20":
                    yield {
                        **_run("paths", f"{method}, b = {growth}", method, f"paths:n={n},cells={cells}", 10_000),
                        "n": n,
                    }
        for n in range(5):
            yield {**_run("complex", method, method, f"complex:n={n}", 100_000, tests=3_000), "n": n}


def times() -> Iterator[Row]:
    for family in ("moves", "players", "paths"):
        for n in (2, 4, 8):
            yield _run("sets", family, "qora", f"{family}:n={n}", 250 * n)
    yield _run("paths", "qora", "qora", "paths:n=3,cells=20", 600)
    for study, world, batch in (("batches", "walls", 100), ("no batches", "walls:size=10", 1)):
        yield _run(study, "qora", "qora", world, 600)
        yield {**_run(study, "npe", "npe", world, 600), "batch": batch}


def planning() -> Iterator[Row]:
    for method in METHODS:
        for world, budgets in (("walls", (10, 30, 100, 300, 1_000)), ("doors", (10, 100, 300, 1_000, 15_000))):
            for observations in budgets:
                yield {**_run("plans", f"{method}, {world}", method, world, observations), "tasks": 30}
        yield {"study": "acting", "label": method, "method": method, "world": "walls", "episodes": 10}


def _run(study: str, label: str, method: str, world: str, observations: int, tests: int = 500) -> Row:
    """`tests` is the number of held-out transitions on which the error is measured."""
    place = {"study": study, "label": label}
    return {**place, "method": method, "world": world, "observations": observations, "tests": tests}
