"""Games learned from their frames: wrong test frames, rules, time and memory, and levels solved in the fewest moves.

usage: python benchmarks/games.py FOLDER [GAME...]

A game is GAME.train.jsonl.xz, GAME.test.jsonl.xz and GAME.levels.jsonl.xz. The last has a legend, and then a `grid`
and its shortest `solution` on each line. Time is that of the whole `learn` command, beside doors at 600 steps.
"""

import json
import lzma
import re
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from recordings import doors, learning, peak

import rulekit


def solved(model, path):
    """How many of the levels get a plan as long as their shortest solution."""
    with lzma.open(path, "rt") as file:
        head, *levels = map(json.loads, file)
    plans = (rulekit.plan(model, head | {"grid": level["grid"]}, time_limit=30) for level in levels)
    return f"{sum(len(p.actions) == len(level['solution']) for p, level in zip(plans, levels))} of {len(levels)}"


def main(folder, *games):
    folder, ratios = Path(folder).resolve(), []
    with TemporaryDirectory() as name:
        scratch = Path(name)
        print(f"doors: {(unit := doors(scratch)):.2f} s")
        print("| Game | Wrong frames | Rules | x doors | Levels |", "|---" * 5 + "|", sep="\n")
        for game in games or sorted(path.name.partition(".")[0] for path in folder.glob("*.train.jsonl.xz")):
            ratios.append(learning(scratch, folder / f"{game}.train.jsonl.xz", "-o", f"{game}.rules") / unit)
            model = rulekit.load(scratch / f"{game}.rules")
            wrong = rulekit.evaluate(model, folder / f"{game}.test.jsonl.xz").wrong
            wins = re.search(r"^ends when|\bend\b", str(model), re.M)
            levels = solved(model, folder / f"{game}.levels.jsonl.xz") if wins else "no win seen"
            print(f"| {game} | {wrong} | {len(model.rules)} | {ratios[-1]:.0f} | {levels} |", flush=True)
    print(f"median {median(ratios):.1f} times doors, at most {max(ratios):.0f}")
    print(peak())


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
