"""Small worlds of many kinds, written without the evaluator, for testing learners on what they were not built for.

A puzzle is a function that draws a level of a given size and returns the actions and a step function. A step
changes the level in place, and returns True if the episode ended.
"""

from itertools import product
from random import Random
from types import SimpleNamespace

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition

WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
COLORS = ["red", "green", "blue"]


def plus(a, b, times=1):
    return tuple(x + times * y for x, y in zip(a, b))


class Level:
    def __init__(self, rng, size):
        self.rng, self.size, self.things = rng, size, []
        self.free = list(product(range(1, size - 1), repeat=2))
        rng.shuffle(self.free)

    def add(self, cls, **attributes):
        self.things.append(SimpleNamespace(id=f"{cls}{len(self.things)}", cls=cls, **attributes))
        return self.things[-1]

    def put(self, cls, **attributes):
        return self.add(cls, pos=self.free.pop(), **attributes)

    def walls(self, share=0.12):
        for cell in product(range(self.size), repeat=2):
            if {0, self.size - 1} & set(cell):
                self.add("wall", pos=cell)
        for _ in range(int(share * len(self.free))):
            self.put("wall")

    def at(self, pos, *classes):
        return next((thing for thing in self.things if thing.cls in classes and thing.pos == pos), None)

    def walk(self, walker, way):
        if not (stopped := self.at(plus(walker.pos, way), "wall")):
            walker.pos = plus(walker.pos, way)
        return not stopped

    def state(self):
        plain = (dict(vars(thing)) for thing in self.things)
        return State.of(Object(values.pop("id"), values.pop("cls"), values) for values in plain)


def play(puzzle, count, seed=0, size=7, steps=12):
    """So many transitions of random play."""
    rng, transitions = Random(seed), []
    while len(transitions) < count:
        level = Level(rng, size)
        actions, step = puzzle(level, rng)
        state = level.state()
        for _ in range(steps):
            action = rng.choice(list(actions))
            name, *arguments = [action] if isinstance(action, str) else action
            ended = step(name, *arguments) is True
            transitions.append(Transition(state, Action(name, tuple(arguments)), state := level.state(), ended))
            if ended:
                break
    return transitions[:count]
