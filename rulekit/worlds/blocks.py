"""A blocks world with chance in it, in the manner of the literature on noisy deictic rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from rulekit.runtime.state import Fact, Id, Object, State
from rulekit.runtime.transition import Action, Chances, Transition
from rulekit.worlds.parameters import Bounded, parameter, steps_parameter

Alternatives = list[tuple[float, State]]


@dataclass(frozen=True, kw_only=True)
class Blocks(Bounded):
    """A gripper stacks blocks. Blocks slip from it when it is wet, and towers may topple."""

    name = "blocks"
    stochastic = True

    blocks: int = parameter(5, 3, 30, "blocks on the table")
    steps: int = steps_parameter(5)

    def level(self, rng: Random) -> State:
        ids = [f"b{number}" for number in range(1, self.blocks + 1)]
        loose = rng.sample(ids, len(ids))
        facts: list[Fact] = [("wet",)] if rng.random() < 0.5 else []
        if rng.random() < 0.3:
            facts.append(("held", loose.pop()))
        facts.append(("on_table", loose[0]))
        for under, block in pairwise(loose):
            facts.append(("on", block, under) if rng.random() < 0.5 else ("on_table", block))
        return State.of((Object(id, "block") for id in ids), facts)

    def actions(self, state: State) -> Sequence[Action]:
        aimed = [Action(name, (block.id,)) for name in ("grab", "put") for block in state.objects]
        return [*aimed, Action("drop"), Action("dry")]

    def transitions(self, seed: int = 0) -> Iterator[Transition]:
        """Random play in which two steps of three try an action that can change something, since few can."""
        rng = Random(seed)
        while True:
            episode = self.start(rng.getrandbits(31))
            for _ in range(self.steps):
                state, actions = episode.state, episode.actions()
                if rng.random() < 2 / 3:
                    actions = [action for action in actions if _alternatives(state, action)[0][1] is not state]
                yield episode.step(rng.choice(actions))

    def step(self, state: State, action: Action, rng: Random) -> State:
        weights, states = zip(*_alternatives(state, action))
        after: State = rng.choices(states, weights)[0]
        return after

    def chances(self, state: State, action: Action) -> Chances:
        return [_alternatives(state, action)]

    def goal(self, state: State, rng: Random) -> str:
        """A tower one block higher than the highest, and of three at least; or else no tower at all."""
        highest = max(len(_tower(state, top)) for top in _tops(state))
        if highest == self.blocks:
            return "forall b: block (on_table(b))"
        names = [f"x{level}" for level in range(max(3, highest + 1))]
        stacked = " and ".join(f"on({upper}, {lower})" for lower, upper in pairwise(names))
        return f"exists {', '.join(f'{name}: block' for name in names)} ({stacked})"


def _alternatives(state: State, action: Action) -> Alternatives:
    held = next((block for (block,) in state.table("held")), None)
    wet = bool(state.table("wet"))
    match action:
        case Action("grab", (str(block),)) if held is None and block in _tops(state):
            lifted = _moved(state, [("held", block)])
            if ("on_table", block) in state.facts:
                return [(0.4, lifted), (0.6, state)] if wet else [(1.0, lifted)]
            fallen = _moved(state, [("on_table", block)])
            return [(0.2, lifted), (0.5, fallen), (0.3, state)] if wet else [(0.9, lifted), (0.1, fallen)]
        case Action("put", (str(target),)) if held is not None and target in _tops(state):
            stacked = _moved(state, [("on", held, target)])
            if ("on_table", target) in state.facts:
                return [(1.0, stacked)]
            heaps = _toppled(state, [held, *_tower(state, target)])
            fallen = _moved(state, [("on_table", held)])
            return [(0.6, stacked), (0.25, fallen), *((0.15 / len(heaps), heap) for heap in heaps)]
        case Action("drop") if held is not None:
            return [(1.0, _moved(state, [("on_table", held)]))]
        case Action("dry") if wet:
            return [(0.8, state.updated(remove=[("wet",)])), (0.2, state)]
    return [(1.0, state)]


def _toppled(state: State, blocks: list[Id]) -> list[State]:
    """The blocks of a tower lie on the table, but for one that lands on another tower if there is one."""
    heap = _moved(state, [("on_table", block) for block in blocks])
    tops = [top for top in _tops(heap) if top not in blocks] or blocks
    return [_moved(heap, [("on", block, top)]) for block in blocks for top in tops if top != block]


def _moved(state: State, places: Iterable[Fact]) -> State:
    """The state with blocks in new places. Each fact has its block first."""
    new = {fact[1]: fact for fact in places}
    return state.updated(add=new.values(), remove=[fact for fact in state.facts if fact[1:] and fact[1] in new])


def _tops(state: State) -> list[Id]:
    covered = {row[-1] for relation in ("on", "held") for row in state.table(relation)}
    return [block.id for block in state.objects if block.id not in covered]


def _tower(state: State, top: Id) -> list[Id]:
    """The block and all below it, from the top down."""
    under = {row[0]: row[1] for row in state.table("on")}
    tower = [top]
    while tower[-1] in under:
        tower.append(under[tower[-1]])
    return tower
