"""Logs: the time to read a large one beside `pandas.read_csv`, and how well the rules of an event log hold.

usage: python benchmarks/logs.py read [--rows N]
       python benchmarks/logs.py events FILE

`read` takes two logs of objects and an event log. It times the first transition, before which every cell is parsed
and checked, and all of them. Times are CPU seconds, the least of three.
`events` learns from every other case, and tells for the other cases how many events and whole cases the rules allow,
and how many activities they allow in a state. The peer allows what has ever directly followed the latest activity.
"""

import argparse
import re
import subprocess
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import rulekit

ROWS_OF_A_SHIFT = 49.9


def write_objects(path: Path, rows: int) -> None:
    with path.open("w") as file:
        script = Path(__file__).parents[1] / "examples/plant.py"
        subprocess.run([sys.executable, script, str(int(rows / ROWS_OF_A_SHIFT))], stdout=file, check=True)


def reuse_ids(path: Path, rows: int) -> None:
    """Every shift has the same three orders, so that far fewer objects and actions are distinct."""
    path.write_text(re.sub(r"SO-(\d+)", lambda found: f"SO-{int(found[1]) % 3}", path.read_text()))


def write_events(path: Path, rows: int) -> None:
    rng, cases = np.random.default_rng(0), np.arange(rows) // 10
    activities = np.array(["register", "check", "approve", "send reminder", "pay", "archive"])
    columns = {
        "case": [f"INV-{case}" for case in cases],
        "activity": activities[np.minimum(5, np.arange(rows) % 10 // 2 + rng.integers(2, size=rows))],
        "timestamp": pd.Timestamp(2026, 1, 1) + pd.to_timedelta(rng.integers(1, 60, rows).cumsum(), "s"),
        "amount": rng.integers(1, 100, rows)[cases] * 50,
        "resource": rng.choice(["op1", "op2", "op3"], rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(name: str, path: Path) -> None:
    works = (
        lambda: next(rulekit.transitions(path)),
        lambda: deque(rulekit.transitions(path), 0),
        lambda: pd.read_csv(path),
    )
    first, every, peer = map(min, zip(*([*map(seconds, works)] for _ in range(3))))
    print(f"{len(pd.read_csv(path, usecols=[0])):,} rows of {name}: pandas {pd.__version__} {peer:.2f} s")
    print(f"  first transition {first:.2f} s, {first / peer:.1f} times that; all {every:.2f} s, {every / peer:.1f}")


def read(rows: int) -> None:
    with TemporaryDirectory() as folder:
        for name, write in (
            ("objects", write_objects),
            ("objects whose ids recur", reuse_ids),
            ("events", write_events),
        ):
            write(path := Path(folder, "log.csv"), rows)
            compare(name, path)


def events(path: Path) -> None:
    def last(step: rulekit.Transition) -> str:
        return step.state.objects[0]["last"]

    cases: list[list[rulekit.Transition]] = []
    for step in rulekit.transitions(path):
        if last(step) == "start":
            cases.append([])
        cases[-1].append(step)
    seen, unseen = [step for case in cases[::2] for step in case], cases[1::2]
    model, follows = rulekit.learn(seen), {(last(step), step.action) for step in seen}
    allowing = {
        "rulekit": lambda step: model.evaluator.actions(step.state),
        "directly follows": lambda step: [action for earlier, action in follows if earlier == last(step)],
    }
    for name, allowed in allowing.items():
        fits = [[step.action in allowed(step) for step in case] for case in unseen]
        share, options = mean(chain(*fits)), mean(len(allowed(step)) for step in chain(*unseen))
        print(f"{name}: {share:.2%} of events, {mean(map(all, fits)):.1%} of cases, {options:.1f} activities")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["read", "events"])
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", rulekit.RulekitWarning)
    if options.what == "read":
        read(options.rows)
    else:
        events(options.file or parser.error("give the FILE of an event log"))
