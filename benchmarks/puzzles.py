"""How `mdl` fares on the tests' small worlds of many kinds: it learns in levels of size 7 and is scored at size 9.

usage, from the top folder: python -m benchmarks.puzzles [--steps N] [--seed S] [--rules] [PUZZLE...]
"""

import argparse
import inspect
import time

import rulekit
from rulekit.analysis.scores import score
from tests.learners.puzzles import crowds, mazes, tables
from tests.learners.puzzles.level import play

PUZZLES = {
    name: puzzle
    for module in (mazes, crowds, tables)
    for name, puzzle in inspect.getmembers(module, inspect.isfunction)
    if puzzle.__module__ == module.__name__
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("puzzles", nargs="*", default=[*PUZZLES], metavar="PUZZLE", help=", ".join(PUZZLES))
    parser.add_argument("--steps", type=int, default=1_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", action="store_true", help="print the rules")
    options = parser.parse_args()
    for name in options.puzzles:
        seen, start = play(PUZZLES[name], options.steps, options.seed), time.process_time()
        model = rulekit.learn(seen)
        seconds = time.process_time() - start
        scores = score(model, play(PUZZLES[name], 500, options.seed + 100, size=9))
        errors = f"{scores.inexact} inexact and {scores.wrong_endings} wrong endings of {scores.transitions}"
        print(f"{name}: {errors}; {len(model.rules)} rules in {seconds:.1f} s", flush=True)
        if options.rules:
            print(model)


if __name__ == "__main__":
    main()
