"""Operators learned from the traces of the AMLGym benchmark: precision, recall, problems solved and CPU time.

usage: python benchmarks/traces.py FOLDER [--seed S] [--problems N] [--noise SHARE | --unsigned | --peer COMMAND]

FOLDER has a folder for each domain, with signature.pddl, domain.pddl, traces/ and problems/. Precision and
recall are over the literals of each action, averaged over actions and then over domains. Fast Downward plans
with the learned rules, and the true domain judges each plan. `--unsigned` withholds the signature.
Time is that of the whole command, start-up included. The peer is run as
`COMMAND SIGNATURE TRACE...`, and prints a PDDL domain.
"""

import argparse
import os
import shlex
import subprocess
import sys
import warnings
from itertools import product
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

from rulekit.api.learning import learn
from rulekit.api.planning import plan
from rulekit.errors import RulekitWarning
from rulekit.formats.pddl import read_domain, read_problem, read_trajectory
from rulekit.logic.formulas import FALSE, Var, conjuncts
from rulekit.logic.substitution import substitute
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Transition


def literals(model: Model, action: str) -> set[object]:
    """The preconditions and effects of an action, with its parameters named by position."""
    declared = model.schema.action_named[action]
    parts = [] if declared.requires == FALSE else list(conjuncts(declared.requires))
    for rule in model.rules_about[action]:
        parts += [*conjuncts(rule.context), *(e for outcome in rule.outcomes for e in outcome.effects)]
    places = {parameter.name: Var(str(n)) for n, parameter in enumerate(declared.parameters)}
    return {substitute(part, places) for part in parts}


def scores(model: Model, truth: Model) -> dict[str, float]:
    pairs = [(literals(model, name), literals(truth, name)) for name in truth.schema.action_named]
    return {
        "precision": mean(len(ours & true) / len(ours) if ours else 1 for ours, true in pairs),
        "recall": mean(len(ours & true) / len(true) for ours, true in pairs),
    }


def plans(model: Model, truth: Model, problems: list[Path]) -> dict[str, float]:
    solved = false = 0
    for problem in problems:
        if found := plan(model, problem, search="greedy", engine="fast-downward", time_limit=60):
            task, valid = read_problem(problem, truth), True
            state = task.state
            for action in found.actions:
                valid &= truth.evaluator.applicable(state, action)
                state = truth.evaluator.successor(state, action)
            valid &= truth.evaluator.compile(task.goal)(state)
            solved, false = solved + valid, false + (not valid)
    return {"solved": solved, "false plans": false}


def misrecorded(trace: list[Transition], signature: Model, share: float, rng: Random) -> list[Transition]:
    """Each state loses this share of its facts, and gains as many of the well-typed facts that are false."""
    schema, first = signature.schema, trace[0].state

    def ids(classes: tuple[str, ...]) -> list[object]:
        return [thing.id for cls in schema.with_subclasses(classes) for thing in first.group(cls)]

    possible = [(r.name, *row) for r in schema.relations for row in product(*(ids(p.classes) for p in r.places))]

    def recorded(state: State) -> State:
        true = set(state.facts)
        dropped = [fact for fact in state.facts if rng.random() < share]
        return state.updated(remove=dropped, add=rng.sample([f for f in possible if f not in true], len(dropped)))

    states = [recorded(state) for state in (first, *(step.next for step in trace))]
    return [Transition(before, step.action, after) for step, before, after in zip(trace, states, states[1:])]


def timed(*command: object) -> tuple[str, float]:
    """The output of a command, and its CPU seconds."""
    before = os.times()
    output = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout
    after = os.times()
    return output, after.children_user + after.children_system - before.children_user - before.children_system


def measure(home: Path, options: argparse.Namespace, scratch: Path) -> dict[str, float]:
    path, files = home / "signature.pddl", sorted(home.glob("traces/*"))
    signature, truth = read_domain(path), read_domain(home / "domain.pddl")
    traces = [list(read_trajectory(file, signature)) for file in files]
    if options.noise:
        rng = Random(options.seed)
        traces = [misrecorded(trace, signature, options.noise, rng) for trace in traces]
    steps = [step for trace in traces for step in trace]
    model = learn(files) if options.unsigned else learn(steps, signature=signature)
    problems = sorted(home.glob("problems/*"))[: options.problems]
    row = scores(model, truth) | plans(model, truth, problems)
    if not (options.noise or options.unsigned):
        output = scratch / f"{home.name}.rules"
        row["seconds"] = timed(sys.executable, "-m", "rulekit", "learn", *files, "--signature", path, "-o", output)[1]
    if options.peer:
        text, row["peer seconds"] = timed(*shlex.split(options.peer), path, *files)
        (scratch / "peer.pddl").write_text(text)
        peer = read_domain(scratch / "peer.pddl")
        row |= {f"peer {name}": value for name, value in (scores(peer, truth) | plans(peer, truth, problems)).items()}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--problems", type=int, default=3)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--noise", type=float, default=0)
    either.add_argument("--unsigned", action="store_true")
    either.add_argument("--peer")
    options = parser.parse_args()
    warnings.simplefilter("ignore", RulekitWarning)

    def show(name: str, row: dict[str, float]) -> None:
        print(f"{name:12}", *(f"{column} {value:<6.4g}" for column, value in row.items()), flush=True)

    rows = []
    with TemporaryDirectory() as scratch:
        for home in sorted(path for path in options.folder.iterdir() if path.is_dir()):
            rows.append(measure(home, options, Path(scratch)))
            show(home.name, rows[-1])
    counts = ("solved", "plans")
    show("all", {key: (sum if key.endswith(counts) else mean)(row[key] for row in rows) for key in rows[0]})


if __name__ == "__main__":
    main()
