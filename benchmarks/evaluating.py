"""CPU time of `rulekit eval` as a whole process, beside one that only decodes the recording with msgspec.

usage: python benchmarks/evaluating.py [--scale FACTOR]

Three lights have few states, so their recording repeats itself. In doors, most lines are new.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from planning import DOORS, RULEKIT, timed

import rulekit

DECODE = "import msgspec\nfor line in open('log.jsonl', 'rb'): msgspec.json.decode(line)"

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--scale", type=float, default=1)
scale = parser.parse_args().scale
for world, model, steps in [
    ("lights:lights=3", rulekit.learn("lights"), round(1_000_000 * scale)),
    ("doors", rulekit.load(DOORS), round(100_000 * scale)),
]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.rules").write_text(str(model), encoding="utf-8")
        rulekit.record(world, folder / "log.jsonl", steps=steps)
        ours = timed([*RULEKIT, "eval", "model.rules", "log.jsonl", "--json"], folder)
        peer = timed([sys.executable, "-c", DECODE], folder).seconds
    if f'"transitions": {steps}, "wrong": 0' not in ours.output:
        raise SystemExit(f"eval failed: {ours.output}")
    print(
        f"{world}, {steps:,} transitions: {ours.seconds:.1f} s, msgspec {peer:.1f} s, {ours.seconds / peer:.1f} times"
    )
