"""Recordings that are valid and make little sense."""

from random import Random

from rulekit.logic.types import type_of_value
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition

NAMES = ["a", "b", "step", "not", "two words", "o", "é", "heading", "value", "x"]
VALUES = [
    lambda rng: rng.randrange(3),
    lambda rng: rng.randrange(-4, 9),
    lambda rng: rng.choice([-(2**31) + 1, 2**31 - 1, 0]),
    lambda rng: rng.random() < 0.5,
    lambda rng: rng.choice(["red", 'a "b"', ""]),
    lambda rng: (rng.randrange(3), rng.randrange(3)),
    lambda rng: (rng.randrange(-1, 2), rng.randrange(-1, 2)),
    lambda rng: (rng.randrange(2), rng.randrange(2), rng.randrange(2)),
]


def junk(seed, count):
    """Odd names and extreme values, with changes that are partly lawful and partly at random."""
    rng = Random(seed)
    shared = {name: rng.choice(VALUES) for name in rng.sample(NAMES, 3)}
    classes = {
        cls: {name: rng.choice([draw] * 60 + VALUES) for name, draw in shared.items() if rng.random() < 0.6}
        for cls in rng.sample(NAMES, rng.randint(1, 3))
    }
    sizes = {cls: rng.choice([[1], [1], [0, 1], [2], [0, 2, 3]]) for cls in classes}
    actions = {name: rng.choices([None] * 6 + VALUES, k=rng.choice([0, 0, 1, 2])) for name in rng.sample(NAMES, 2)}
    chaos = rng.choice([0, 0.03, 0.3])

    def fresh(id, cls):
        return Object(id, cls, {name: draw(rng) for name, draw in classes[cls].items()})

    def changed(thing, others, action):
        around = [*(value for other in others for value in other.attributes.values()), *action.arguments]
        for name, old in thing.attributes.items():
            fate = Random(repr((seed, thing.cls, name, action.name, 0 in thing.attributes.values()))).random()
            alike = [value for value in around if type_of_value(value) == type_of_value(old)]
            if fate < 0.1 or rng.random() < chaos:
                thing = thing.updated(**{name: classes[thing.cls][name](rng)})
            elif fate < 0.3 and alike:
                thing = thing.updated(**{name: alike[0]})
            elif fate < 0.5 and isinstance(old, tuple):
                thing = thing.updated(**{name: (old[0] + 1, *old[1:])})
            elif fate > 0.95:
                return []
        return [thing] * (rng.random() >= chaos / 3)

    for _ in range(count):
        kinds = [cls for cls in classes for _ in range(rng.choice(sizes[cls]))]
        things = [fresh(f"#{n}", cls) for n, cls in enumerate(kinds)]
        name, places = rng.choice([*actions.items()])
        if things or None not in places:
            action = Action(name, tuple(draw(rng) if draw else rng.choice(things).id for draw in places))
            after = [new for one in things for new in changed(one, [t for t in things if t is not one], action)]
            after += [fresh("new", rng.choice([*classes]))] * (rng.random() < chaos)
            yield Transition(State.of(things), action, State.of(after), seed % 3 == 0 and len(after) == 2)
