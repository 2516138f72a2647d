"""Rules learned from 1,000 transitions with 5 blocks, against the true ones on 400 transitions with 15 blocks.

usage: python benchmarks/slippery_blocks.py [SEEDS]

Outcomes are true if the learned rules allow just the next states that the true ones do. The gap is the largest
between a learned and a true probability, in standard errors of the true rule's training sample.
"""

import sys
from collections import Counter
from itertools import islice
from math import sqrt
from pathlib import Path

import rulekit
from rulekit import Model, Transition
from rulekit.worlds.blocks import Blocks


def rule_for(model: Model, step: Transition) -> int | None:
    return next((id(rule) for rule, _ in model.evaluator.firings(step.state, step.action)), None)


def main(seeds: int) -> None:
    truth = rulekit.load(Path(__file__).parents[1] / "examples/slippery-blocks.rules")
    tests = list(islice(Blocks(blocks=15).transitions(seeds), 400))
    for seed in range(seeds):
        steps = list(islice(Blocks().transitions(seed), 1000))
        model, fired = rulekit.learn(steps), Counter(rule_for(truth, step) for step in steps)
        same, gap, distance = True, 0.0, 0.0
        for step in tests:
            rule = rule_for(truth, step)
            ours, true = ({s: p for p, s in m.predict(step.state, step.action).outcomes()} for m in (model, truth))
            same &= ours.keys() == true.keys()
            distance += sum(abs(ours.get(s, 0) - true.get(s, 0)) for s in ours.keys() | true.keys()) / 2 / len(tests)
            errors = (abs(ours.get(s, 0) - p) / sqrt(p * (1 - p) / fired[rule]) for s, p in true.items() if p < 1)
            gap = max([gap, *errors])
        shape = f"{len(model.rules)} rules  true outcomes {same!s:<6}"
        print(f"seed {seed:<3} {shape} gap {gap:.1f}  total variation {distance:.3f}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
