"""Small models drawn at random from the kinds of condition and effect that the engine should find, and play in them."""

from dataclasses import replace
from random import Random

import rulekit
from rulekit import Action, Object, State, Transition

HEAD = """rulekit 2
class bot(at: int[2], fuel: int, lit: bool)
class box(at: int[2], size: int, paint: symbol, partner: box?)
relation marked(box)
relation link(box, box)
action left with step = (-1, 0)
action right with step = (1, 0)
action up with step = (0, -1)
action use(t: box)
action wait
"""
ABOUT_BOT = ["b.lit", "b.fuel > 2", "b.fuel mod 2 = 0", "exists o: box (o.at = b.at)", "count o: box (marked(o)) >= 2"]
MOVING = ["exists o: box (o.at = b.at + step)", 'exists o: box (o.at = b.at + step and o.paint = "red")']
ABOUT_BOX = [
    "marked({})",
    '{}.paint = "red"',
    "{}.size < b.fuel",
    "{}.at[0] = b.at[0]",
    "{}.partner.size > 2",
    "exists o: box (link({}, o) and marked(o))",
]
RULES = [
    ("left, right, up for b: bot", MOVING * 2, ["b.at += step", "b.at += step, b.fuel -= 1"], None),
    (
        "use(t) for b: bot",
        [],
        [
            "b.fuel += t.size",
            "b.fuel := t.size * b.fuel",
            "t.size := min(t.size, b.fuel)",
            "marked(t)",
            "delete t",
            "b.at := t.at",
            "reward t.size",
            'create box(at = b.at, size = t.size, paint = "red")',
            "t.partner.size += 1 when t.partner != none",
        ],
        "t",
    ),
    ("wait for b: bot, x: box", [], ["x.size += 1", "not marked(x)", 'x.paint := "blue"', "x.at += (0, 1)"], "x"),
]


def drawn_model(seed):
    """Two rules, each with one or two literals."""
    rng, text = Random(seed), HEAD
    for head, own, effects, subject in rng.sample(RULES, 2):
        tests = [*ABOUT_BOT, *own, *(test.format(subject) for test in ABOUT_BOX * 2 if subject)]
        chosen = dict.fromkeys(rng.sample(tests, rng.choice([1, 1, 2])))
        context = " and ".join(rng.choice(["", "not "]) + test for test in chosen)
        text += f"rule {head} if {context} then {rng.choice(effects)}\n"
    return rulekit.parse(text)


def played(model, count, seed, size=4):
    """Single steps from random states, with about `size` boxes and numbers up to about that."""
    rng, steps = Random(seed), []

    def cell():
        return rng.randrange(size - 1), rng.randrange(size - 1)

    for _ in range(count):
        ids = [f"box{n}" for n in range(rng.randint(2, size + 1))]
        objects = [Object("bot", "bot", {"at": cell(), "fuel": rng.randrange(size + 3), "lit": rng.random() < 0.5})]
        for id in ids:
            own = {"size": rng.randrange(size + 2), "paint": rng.choice(["red", "blue", "green"])}
            objects.append(Object(id, "box", {"at": cell(), **own, "partner": rng.choice([None, *ids])}))
        facts = [("marked", id) for id in ids if rng.random() < 0.5]
        facts += [("link", one, other) for one in ids for other in ids if rng.random() < 0.25]
        state, use = State.of(objects, facts), Action("use", (rng.choice(ids),))
        action = rng.choice([use, use, Action("wait"), Action("wait"), *map(Action, ["left", "right", "up"])])
        prediction = model.evaluator.predict(state, action)
        steps.append(Transition(state, action, prediction.base, reward=prediction.reward))
    return steps


def mistakes(model, transitions):
    predictions = ((model.predict(step.state, step.action), step) for step in transitions)
    return sum(found.probability(step.next) < 1 or found.reward != step.reward for found, step in predictions)


def cluttered(transitions, seed):
    """The same steps with a fact that always holds, serial numbers, and objects that play no part."""
    rng, steps = Random(seed), []
    for step in transitions:
        serials = {thing.id: rng.randrange(10**6) for thing in step.state.objects if thing.cls == "bot"}
        bystanders = [Object(f"tree{n}", "tree", {"age": rng.randrange(50)}) for n in range(rng.randint(1, 3))]
        state, after = (
            own.updated([*bystanders, *(own.find(id).updated(serial=n) for id, n in serials.items())], add=[("day",)])
            for own in (step.state, step.next)
        )
        steps.append(replace(step, state=state, next=after))
    return steps
