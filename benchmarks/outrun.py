"""rulekit beside another QORA, on the same transitions: CPU time and memory to an exact model, and rollouts.

usage: python benchmarks/outrun.py PEER [ROW...] [--seeds N] [--most N]

PEER is a command that speaks this protocol. It gets a recording (JSON Lines) on stdin, and learns from it
with alpha 0.01, a transition at a time, until it predicts every transition of the recording TEST with
certainty or stdin ends. It then prints one JSON object.

    PEER learn TEST            {"observations", "seconds", "megabytes", "inexact"}
    PEER predict TEST ROLLOUT  {"seconds", "state"}

For `learn`, "seconds" is the CPU time of learning alone, "megabytes" is the growth of the peak resident
memory while learning, and "inexact" counts the transitions of TEST that are still missed. For `predict`, the
file ROLLOUT holds {"state", "actions"}; "seconds" is the CPU time to predict each state from the one before,
and "state" is the last. Memory is read from /proc, so this needs Linux.
"""

import argparse
import json
import shlex
import subprocess
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from rulekit.formats.recordings import read_recording, write_recording
from rulekit.learners.base import Learner
from rulekit.learners.qora import Qora
from rulekit.runtime.plain import as_state, plain_state
from rulekit.runtime.transition import Transition
from rulekit.worlds.catalog import make_world

LEARNING = {
    "qora-walls": ("qora", "walls"),
    "qora-doors": ("qora", "doors"),
    "qora-complex2": ("qora", "complex:n=2"),
    "qora-complex3": ("qora", "complex:n=3"),
    "qora-paths10": ("qora", "paths:n=10,cells=200"),
    "mdl-doors": ("mdl", "doors"),
    "mdl-complex4": ("mdl", "complex:n=4"),
}
ROLLOUTS = {"rollout-8": ("walls", 50_000), "rollout-128": ("walls:size=128", 500)}
TEST_SIZE, TEST_SEED = 3_000, 1_000_003

Figures = dict[str, float]


def new_learner(method: str) -> Learner:
    if method == "qora":
        return Qora()
    from rulekit.learners.mdl import Mdl

    return Mdl()


def steps(world: str, seed: int, count: int) -> Iterator[Transition]:
    return islice(make_world(world).transitions(seed), count)


def ask_peer(peer: str, arguments: list[object], train: Iterable[Transition]) -> dict:
    command = [*shlex.split(peer), *map(str, arguments)]
    with TemporaryFile() as answer:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=answer, bufsize=0)
        with suppress(BrokenPipeError):  # The peer leaves as soon as it is exact.
            for t in train:
                line = {"state": plain_state(t.state), "action": t.action.name, "next": plain_state(t.next)}
                process.stdin.write(json.dumps(line).encode() + b"\n")
        process.communicate()
        answer.seek(0)
        return json.load(answer)


def observations_needed(method: str, train: Iterable[Transition], test: list[Transition]) -> int:
    """How many transitions give exact rules. qora is asked after each; mdl, as they grow by a quarter."""
    learner, waiting, due = new_learner(method), deque(test), 1

    def exact(predict) -> bool:
        for _ in test:  # The last one that was missed is tried first.
            prediction = predict(waiting[0].state, waiting[0].action)
            if not prediction.certain or prediction.most_likely() != waiting[0].next:
                return False
            waiting.rotate()
        return True

    for count, transition in enumerate(train, 1):
        learner.update(transition)
        if count >= due:
            due = count + 1 + (count // 4 + 25 if method == "mdl" else 0)
            if exact(learner.predict) and exact(learner.model().evaluator.predict):
                return count
    raise SystemExit(f"{method} did not become exact")


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def afresh(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a function in a new process, whose peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def learn_recording(method: str, path: Path) -> Figures:
    """The cost of learning from a whole recording and of writing the rules."""
    learner, learning = new_learner(method), 0.0
    before, begun = peak_megabytes(), time.process_time()
    for transition in read_recording(path):
        start = time.process_time()
        learner.update(transition)
        learning += time.process_time() - start
    start = time.process_time()
    learner.model()
    return {
        "seconds": learning + time.process_time() - start,
        "reading": start - begun - learning,
        "megabytes": peak_megabytes() - before,
    }


def race(peer: str, row: str, seed: int, most: int, folder: Path) -> tuple[Figures, Figures]:
    method, world = LEARNING[row]
    test = list(steps(world, TEST_SEED, TEST_SIZE))
    write_recording(test_file := folder / f"{row}.test.jsonl", test)
    count = observations_needed(method, steps(world, seed, 300_000), test)
    write_recording(train_file := folder / f"{row}.{seed}.jsonl", steps(world, seed, count))
    ours = afresh(learn_recording, method, train_file) | {"observations": count}
    theirs = ask_peer(peer, ["learn", test_file], steps(world, seed, most))
    for file in (test_file, train_file):
        file.unlink()
    return ours, theirs


def roll_out(peer: str, row: str, seed: int, folder: Path) -> tuple[Figures, Figures]:
    """Both learn 8x8 walls, and then follow the same actions from the same state."""
    world, length = ROLLOUTS[row]
    learner, episode = Qora(), make_world(world).start(seed)
    for transition in steps("walls", seed, 2_000):
        learner.update(transition)
    evaluator, actions = learner.model().evaluator, Random(seed).choices(episode.actions(), k=length)
    rollout = {"state": plain_state(episode.state), "actions": [action.name for action in actions]}
    state = as_state(rollout["state"])  # Without the indexes that the world has built.
    start = time.process_time()
    for action in actions:
        state = evaluator.predict(state, action).most_likely()
    ours = {"seconds": (time.process_time() - start) / length}

    write_recording(test_file := folder / f"{row}.{seed}.jsonl", steps("walls", TEST_SEED, TEST_SIZE))
    (rollout_file := folder / "rollout.json").write_text(json.dumps(rollout))
    answer = ask_peer(peer, ["predict", test_file, rollout_file], steps("walls", seed, 2_000))
    if as_state(answer["state"]) != state:
        raise SystemExit(f"{row}: the two rollouts end in different states")
    return ours, {"seconds": answer["seconds"] / length}


def show(figures: Figures) -> str:
    return ", ".join(f"{name} {value:.{3 if value < 100 else 6}g}" for name, value in sorted(figures.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer")
    parser.add_argument("rows", nargs="*", help=f"default: all of {', '.join([*LEARNING, *ROLLOUTS])}")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--most", type=int, default=300_000, help="observations that the peer may take")
    options = parser.parse_args()
    if unknown := set(options.rows) - {*LEARNING, *ROLLOUTS}:
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    with TemporaryDirectory() as folder:
        for row in options.rows or [*LEARNING, *ROLLOUTS]:
            ratios = []
            for seed in range(options.seeds):
                if row in LEARNING:
                    ours, theirs = race(options.peer, row, seed, options.most, Path(folder))
                else:
                    ours, theirs = roll_out(options.peer, row, seed, Path(folder))
                ratios.append(theirs["seconds"] / ours["seconds"])
                print(f"{row} seed {seed}\n  rulekit: {show(ours)}\n  peer:    {show(theirs)}", flush=True)
            print(f"{row}: rulekit is {median(ratios):.1f} times as fast (median)", flush=True)


if __name__ == "__main__":
    main()
