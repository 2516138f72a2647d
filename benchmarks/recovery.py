"""The share of small drawn models that `mdl` recovers: exact on 200 steps in larger levels, from 400 in small ones.

usage, from the top folder: python -m benchmarks.recovery [--models N] [--first SEED] [--show]
"""

import argparse

import rulekit
from tests.learners.puzzles.drawn import drawn_model, mistakes, played


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--first", type=int, default=10_000, help="the seed of the first model")
    parser.add_argument("--show", action="store_true", help="print the models that are missed")
    options = parser.parse_args()
    recovered = 0
    for seed in range(options.first, options.first + options.models):
        truth = drawn_model(seed)
        learned = rulekit.learn(played(truth, 400, seed))
        wrong = mistakes(learned, played(truth, 200, seed + 1, size=6))
        recovered += not wrong
        if wrong and options.show:
            rules = (str(model).partition("\nrule ")[2] for model in (truth, learned))
            print(f"seed {seed}: {wrong} wrong", *rules, sep="\nrule ", flush=True)
    print(f"{recovered} of {options.models} recovered")


if __name__ == "__main__":
    main()
