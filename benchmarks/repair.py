"""How often `learn --from` undoes one mistake in an example rule file, and from how many observations.

usage: python benchmarks/repair.py [--each N] [--seed S] [--most N] [--scratch] [EXAMPLE...]

Mistakes are drawn from all that `mistakes` can make, by kind in turn; one that changes no prediction is passed over.
Repair gets 25, 50, 100, ... transitions until its model is exact on 3,000 others. It counts as a success if no
statement but the spoiled one has changed. With --scratch, `mdl` climbs the same ladder from nothing.
"""

import argparse
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from random import Random
from statistics import median

import rulekit
from rulekit import Model, Object, State, Transition
from rulekit.learners.repair.sites import sites
from rulekit.logic import formulas as f
from rulekit.logic.checking import typer_of
from rulekit.logic.layout import show_block
from rulekit.logic.nodes import Node
from rulekit.logic.rules import Assign, Definition, Ending, SetFact, When
from rulekit.logic.simplify import negate
from rulekit.logic.types import BOOL
from rulekit.runtime.changes import ConflictError

EXAMPLES = Path(__file__).parents[1] / "examples"
TEST_SIZE = 3_000
TOLERANCE = 0.1
"""Under chance, exact is: the same next states are possible, each with its true probability to within this."""


# The data: a simulator's where there is one, and otherwise drawn from the example itself.


def played(model: Model, start: Callable[[Random], State], rng: Random) -> Iterator[Transition]:
    """Random play in short episodes. Noise knocks the towers down."""
    while True:
        state = start(rng)
        for _ in range(4):
            if model.evaluator.ended(state) or not (actions := model.evaluator.actions(state)):
                break
            if rng.random() < 0.1:  # Now and then, an action that does not apply.
                actions = [a for a in model.evaluator.actions(State.of(state.objects)) if a.arguments] or actions
            after = model.evaluator.predict(state, action := rng.choice(actions)).sample(rng) or State.of(state.objects)
            yield Transition(state, action, after, model.evaluator.ended(after))
            state = after


def boats(rng: Random) -> State:
    cells = rng.sample([(x, y) for x in range(6) for y in range(6)], 6)
    fleet = [Object(n, "boat", {"at": cells[n], "fuel": rng.randint(1, 8)}) for n in range(rng.randint(1, 2))]
    return State.of([*fleet, *(Object(n, "reef", {"at": cells[n]}) for n in range(2, 6))])


def towers(rng: Random) -> State:
    paints = ["glass", "ice", "oak", "stone"]
    things = [Object(id, "block", {"size": rng.randint(1, 3), "paint": rng.choice(paints)}) for id in "abcde"]
    first, *rest = rng.sample("abcde", 5)
    stacked = [("on", top, under) for top, under in pairwise(rest) if rng.random() < 0.5]
    return State.of(things, stacked + [("held", first)] * (rng.random() < 0.5))


def rooms(rng: Random) -> State:
    """Small and crowded, since random play in MiniGrid itself seldom gets through a door."""
    agent, *cells = rng.sample([(x, y) for x in range(3) for y in range(3)], 7)
    colours, (shut, locked), held = ["red", "blue"], rng.choice([(0, 0), (1, 0), (1, 1), (1, 1)]), rng.random() < 0.4
    door = {"pos": cells[0], "color": rng.choice(colours), "open": not shut, "locked": bool(locked)}
    return State.of(
        [
            Object(0, "agent", {"pos": agent, "dir": rng.choice([(1, 0), (-1, 0), (0, 1), (0, -1)])}),
            Object(1, "door", door),
            Object(2, "key", {"pos": (-1, -1) if held else cells[1], "color": rng.choice(colours), "held": held}),
            Object(3, "key", {"pos": cells[2], "color": rng.choice(colours), "held": False}),
            Object(4, "goal", {"pos": cells[3]}),
            *(Object(5 + n, "wall", {"pos": cell}) for n, cell in enumerate(cells[4:])),
        ]
    )


WORLDS = {"doors": "doors", "fish": "fish", "slippery-blocks": "blocks"}
LEVELS = {"minigrid-doorkey": rooms, "tide": boats, "blocks": towers}


def data(name: str, truth: Model, seed: int, size: int) -> list[Transition]:
    if name in WORLDS:
        return [*islice(rulekit.make_world(WORLDS[name]).transitions(seed), size)]
    return [*islice(played(truth, LEVELS[name], Random(seed)), size)]


# The mistakes


def mistakes(model: Model, rng: Random) -> Iterator[tuple[str, Node, Node | None]]:
    """Each with its kind, the statement, and what is left of that."""
    yield from (("missing rule", statement, None) for statement in (*model.rules, *model.endings))
    typer = typer_of(model)
    for statement in (*model.schema.actions, *model.definitions, *model.rules, *model.endings):
        for site in sites(statement, model):
            node, parent, scope, put = site.node, site.parent, site.scope, site.put
            if isinstance(node, f.Const) and (node != f.TRUE or isinstance(parent, Assign)):
                yield "wrong constant", statement, put(f.Const(_other(node.value, rng)))
            elif isinstance(node, When):
                yield "dropped test", statement, put(node.effect)
            elif isinstance(node, f.And | f.Or):
                connect = f.all_of if isinstance(node, f.And) else f.any_of
                for part in node.parts:
                    yield "dropped test", statement, put(connect(other for other in node.parts if other is not part))
            elif isinstance(node, f.Expr) and node != f.TRUE and not isinstance(parent, f.Not | SetFact):
                is_test = typer.infer(node, {name: v.type for name, v in scope.items()})[1] == BOOL
                if is_test and not (isinstance(parent, Assign) and node is parent.target):
                    yield "negated test", statement, put(negate(node))
                    if parent is statement and not isinstance(statement, Ending | Definition):
                        yield "dropped test", statement, put(f.TRUE)


def _other(value: object, rng: Random) -> object:
    if isinstance(value, tuple):
        axis = rng.randrange(len(value))
        return tuple(_other(part, rng) if n == axis else part for n, part in enumerate(value))
    if isinstance(value, bool | str):
        return not value if isinstance(value, bool) else "oak"
    return value + rng.choice([-2, -1, 1, 2])


def spoiled(model: Model, old: Node, new: Node | None) -> Model:
    def swap(statements: tuple[Node, ...]) -> tuple[Node, ...]:
        return tuple(filter(None, (new if each is old else each for each in statements)))

    schema = replace(model.schema, actions=swap(model.schema.actions))
    parts = {"definitions": swap(model.definitions), "rules": swap(model.rules), "endings": swap(model.endings)}
    return rulekit.parse(str(replace(model, schema=schema, **parts)))


# The judge


def exact(model: Model, truth: Model, test: list[Transition]) -> bool:
    for each in test:
        try:
            ours = model.evaluator.predict(each.state, each.action)
        except ConflictError:
            return False
        true = truth.evaluator.predict(each.state, each.action)
        if model.evaluator.ended(each.next) != each.terminal:
            return False
        for one, other in [(ours, true), (true, ours)] if ours != true else []:
            for p, state in islice(one.outcomes(), 20):
                q = other.noise if state is None else other.probability(state)
                if q < 1e-8 < p or abs(p - q) > TOLERANCE or (p == 1) != (q > 1 - 1e-9):
                    return False
    return True


def untouched(repaired: Model, truth: Model, old: Node) -> bool:
    kept = [*map(show_block, (*repaired.schema.actions, *repaired.definitions, *repaired.rules, *repaired.endings))]
    others = (*truth.schema.actions, *truth.definitions, *truth.rules, *truth.endings)
    return all(show_block(each) in kept for each in others if each is not old)


def ladder(most: int) -> list[int]:
    return [25 * 2**n for n in range(20) if 25 * 2**n <= most]


def measure(name: str, options: argparse.Namespace, tally: Counter[str]) -> str:
    truth, rng = rulekit.load(EXAMPLES / f"{name}.rules"), Random(options.seed)
    train, test = data(name, truth, options.seed, options.most), data(name, truth, options.seed + 1, TEST_SIZE)
    assert not rulekit.repair(truth, train).changed
    kinds: dict[str, list[tuple[str, Node, Node | None]]] = {}
    for mistake in rng.sample(every := [*mistakes(truth, rng)], len(every)):
        kinds.setdefault(mistake[0], []).append(mistake)
    in_turn = filter(None, (mistake for row in zip_longest(*kinds.values()) for mistake in row))
    made = ((kind, old, new, spoiled(truth, old, new)) for kind, old, new in in_turn)
    needs, seconds, count = [], [], 0
    for kind, old, new, model in islice((m for m in made if not exact(m[-1], truth, test)), options.each):
        for size in ladder(options.most):
            start = time.process_time()
            result = rulekit.repair(model, train[:size])
            spent = time.process_time() - start
            if right := exact(result.model, truth, test):
                break
        success = right and untouched(result.model, truth, old)
        count, needs, seconds = count + 1, needs + [size] * success, [*seconds, spent]
        tally.update([kind, f"{kind} repaired"] if success else [kind])
        if not success:
            print(
                f"{name}: {kind}, {'others changed' if right else 'not exact'}\n{show_block(new or old)}\n{result}\n",
                flush=True,
            )
    scratch = ""
    if options.scratch:
        enough = (n for n in ladder(options.most) if exact(rulekit.learn(train[:n], "mdl"), truth, test))
        scratch = next((f"{n:,}" for n in enough), f"over {options.most:,}")
    sizes = f"{median(needs or [0]):,.0f} | {max(needs, default=0):,} | {scratch}"
    return f"| {name} | {len(needs)} of {count} | {sizes} | {median(seconds):.2f} | {max(seconds):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("examples", nargs="*", default=[*WORLDS, *LEVELS])
    parser.add_argument("--each", type=int, default=12, help="mistakes for each example")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--most", type=int, default=3_200, help="observations")
    parser.add_argument("--scratch", action="store_true")
    options, tally = parser.parse_args(), Counter[str]()
    warnings.simplefilter("ignore")
    print("| Example | Repaired | Median observations | Most | From nothing | Median CPU s | Most |")
    for name in options.examples:
        print(measure(name, options, tally), flush=True)
    for kind in sorted(kind for kind in tally if not kind.endswith("repaired")):
        print(f"{kind}: {tally[f'{kind} repaired']} of {tally[kind]}")


if __name__ == "__main__":
    main()
