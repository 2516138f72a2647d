"""Small relational domains, each with a trait that trips learners up, and random play in them."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise, product
from random import Random

from rulekit import Action, Object, State, Transition, parse
from rulekit.logic.formulas import Var, conjuncts
from rulekit.logic.printer import show
from rulekit.logic.substitution import substitute


class Domain:
    def __init__(self, level: Callable):
        self._level = level

    @cached_property
    def truth(self):
        return parse(f"rulekit 1\n{self._level.__doc__}")

    def level(self, rng, size):
        classes, facts = self._level(rng, size)
        things = (
            thing if isinstance(thing, Object) else Object(thing, cls) for cls in classes for thing in classes[cls]
        )
        return State.of(things, facts)

    def play(self, episodes=12, steps=20, size=4, seed=0, failures=0.0, skip=()):
        """Episodes of actions that apply. With the chance `failures`, a step tries any action at all."""
        rng, evaluator = Random(seed), self.truth.evaluator
        played = []
        for _ in range(episodes):
            state, episode = self.level(rng, size), []
            while len(episode) < steps and not evaluator.ended(state):
                options = self._any(state, rng) if rng.random() < failures else evaluator.actions(state)
                if not (names := sorted({action.name for action in options} - set(skip))):
                    break
                name = rng.choice(names)
                action = rng.choice([action for action in options if action.name == name])
                after = evaluator.predict(state, action).sample(rng)
                episode.append(Transition(state, action, after, evaluator.ended(after)))
                state = after
            played.append(episode)
        return played

    def _any(self, state, rng):
        return [
            Action(action.name, tuple(rng.choice(members(self.truth, state, p.type)) for p in action.parameters))
            for action in self.truth.schema.actions
        ]


def members(model, state, type):
    return [thing.id for cls in model.schema.with_subclasses(type.classes) for thing in state.group(cls)]


def joined(episodes):
    return [step for episode in episodes for step in episode]


def literals(model):
    """The preconditions and effects of each action, with its parameters named by position."""
    found = set()
    for action in model.schema.actions:
        places = {parameter.name: Var(f"x{n}") for n, parameter in enumerate(action.parameters)}
        parts = [("requires", part) for part in conjuncts(action.requires)]
        for rule in model.rules_about[action.name]:
            parts += [("if", part) for part in conjuncts(rule.context)]
            parts += [("then", effect) for outcome in rule.outcomes for effect in outcome.effects]
        found |= {f"{action.name} {word} {show(substitute(part, places))}" for word, part in parts}
    return found


def flipped(episode, time, fact):
    """The episode with one fact wrongly recorded in one state."""
    states = [episode[0].state, *(step.next for step in episode)]
    states[time] = states[time].updated(**{"remove" if fact in states[time].facts else "add": [fact]})
    return [Transition(before, step.action, after) for step, (before, after) in zip(episode, pairwise(states))]


def misrecorded(episode, model, share, rng):
    """Each state loses a share of its facts, and gains as many false ones."""
    for time, state in enumerate([episode[0].state, *(step.next for step in episode)]):
        places = {r.name: [members(model, state, place) for place in r.places] for r in model.schema.relations}
        false = [(name, *row) for name in places for row in product(*places[name]) if row not in state.table(name)]
        dropped = [fact for fact in state.facts if rng.random() < share]
        for fact in (*dropped, *rng.sample(false, len(dropped))):
            episode = flipped(episode, time, fact)
    return episode


def named(stem, count):
    return [f"{stem}{n}" for n in range(count)]


def ring(relation, ids):
    return [(relation, *pair) for a, b in pairwise([*ids, ids[0]]) for pair in ((a, b), (b, a))]


def towers(rng, blocks):
    order = rng.sample(blocks, len(blocks))
    facts = [("on", b, a) if a and rng.random() < 0.5 else ("on_table", b) for a, b in pairwise([None, *order])]
    return facts + [("clear", block) for block in blocks if all(fact[2:] != (block,) for fact in facts)]


@Domain
def ferry(rng, size):
    """domain ferry
    class place class thing class car extends thing class boat extends thing
    relation at(thing, place) relation aboard(car, boat) relation empty(boat) relation route(place, place)
    action sail(b: boat, p: place, q: place) requires at(b, p) and route(p, q)
    action board(c: car, b: boat, p: place) requires at(c, p) and at(b, p) and empty(b)
    action land(c: car, b: boat, p: place) requires aboard(c, b) and at(b, p)
    rule sail(b, p, q) then at(b, q), not at(b, p)
    rule board(c, b, p) then aboard(c, b), not at(c, p), not empty(b)
    rule land(c, b, p) then at(c, p), empty(b), not aboard(c, b)"""
    places, cars = named("port", size), named("car", size)
    facts = [("at", thing, rng.choice(places)) for thing in (*cars, "boat0")]
    return {"place": places, "car": cars, "boat": ["boat0"]}, [*facts, ("empty", "boat0"), *ring("route", places)]


@Domain
def canteen(rng, size):
    """class tray class place class dish object kitchen: place
    relation at(tray, place) relation cooked(dish) relation on(dish, tray) relation served(dish, place)
    relation hot()
    action move(t: tray, p: place, q: place) requires at(t, p)
    action load(d: dish, t: tray) requires at(t, kitchen) and cooked(d) and hot()
    action serve(d: dish, t: tray, p: place) requires at(t, p) and on(d, t)
    action heat
    rule move(t, p, q) then at(t, q), not at(t, p)
    rule load(d, t) then on(d, t), not cooked(d), not hot()
    rule serve(d, t, p) then served(d, p), not on(d, t)
    rule heat then hot()"""
    trays, dishes, places = named("tray", 2), named("dish", 2 * size), ["kitchen", *named("table", size - 1)]
    facts = [*(("at", tray, rng.choice(places)) for tray in trays), *(("cooked", dish) for dish in dishes)]
    return {"tray": trays, "dish": dishes, "place": places}, facts


@Domain
def levels(rng, size):
    """class tank class level
    relation has(tank, level) relation next(level, level) relation tried(tank)
    action pour(s: tank, t: tank, a: level, b: level, c: level, d: level)
      requires has(s, b) and has(t, c) and next(a, b) and next(c, d) and s != t
    rule pour(s, t, a, b, c, d) then has(s, a), has(t, d), tried(s), not has(s, b), not has(t, c)"""
    tanks, marks = named("tank", size), named("level", 3)
    facts = [*(("has", tank, rng.choice(marks)) for tank in tanks), *(("next", *pair) for pair in pairwise(marks))]
    return {"tank": tanks, "level": marks}, facts


@Domain
def stacks(rng, size):
    """class block
    relation on(block, block) relation on_table(block) relation clear(block)
    action stack(b: block, c: block) requires on_table(b) and clear(b) and clear(c) and b != c
    action unstack(b: block, c: block) requires on(b, c) and clear(b)
    rule stack(b, c) then on(b, c), not on_table(b), not clear(c)
    rule unstack(b, c) then on_table(b), clear(c), not on(b, c)"""
    return {"block": named("b", size)}, towers(rng, named("b", size))


@Domain
def locks(rng, size):
    """class room
    relation at(room) relation door(room, room) relation locked(room)
    action go(r: room, s: room) requires at(r) and door(r, s) and not locked(s)
    action lock(r: room, s: room) requires at(r) and door(r, s)
    action unlock(r: room, s: room) requires at(r) and door(r, s) and locked(s)
    rule go(r, s) then at(s), not at(r)
    rule lock(r, s) then locked(s)
    rule unlock(r, s) then not locked(s)"""
    rooms = named("room", size)
    return {"room": rooms}, [
        ("at", rooms[0]),
        *ring("door", rooms),
        *(("locked", r) for r in rooms if rng.random() < 0.4),
    ]


@Domain
def briefcase(rng, size):
    """class place class item
    relation here(place) relation at(item, place) relation packed(item) relation fragile(item) relation broken(item)
    action move(p: place, q: place) requires here(p) and p != q
    action pack(i: item, p: place) requires here(p) and at(i, p) and not packed(i)
    action drop(i: item) requires packed(i)
    rule move(p, q) then here(q), not here(p), forall i: item (at(i, q) when packed(i), not at(i, p) when packed(i))
    rule pack(i, p) then packed(i)
    rule drop(i) then not packed(i), broken(i) when fragile(i)"""
    places, items = named("place", size - 1), named("item", 2 * size)
    facts = [*(("at", i, rng.choice(places)) for i in items), *(("fragile", i) for i in items if rng.random() < 0.4)]
    return {"place": places, "item": items}, [("here", places[0]), *facts]


@Domain
def gripper(rng, size):
    """class block
    relation on(block, block) relation on_table(block) relation clear(block) relation held(block) relation free()
    action take(b: block) requires clear(b) and free()
    action put(b: block) requires clear(b) and not free()
    action drop requires not free()
    rule take(b) then held(b), not free(), not clear(b), not on_table(b)
    rule take(b) for c: block if on(b, c) then clear(c), not on(b, c)
    rule put(b) for c: block if held(c) then on(c, b), clear(c), free(), not held(c), not clear(b)
    rule drop for c: block if held(c) then on_table(c), clear(c), free(), not held(c)"""
    return {"block": named("b", size)}, [("free",), *towers(rng, named("b", size))]


@Domain
def rover(rng, size):
    """class robot(charge: int) class site class rock
    relation at(robot, site) relation path(site, site) relation lies(rock, site) relation cliff(site)
    action drive(r: robot, s: site, t: site) requires at(r, s) and path(s, t) and r.charge > 0
    action crush(r: robot, k: rock, s: site) requires at(r, s) and lies(k, s)
    action rest(r: robot)
    rule drive(r, s, t) then at(r, t), not at(r, s), r.charge -= 1
    rule crush(r, k, s) then delete k
    rule rest(r) then r.charge := 2
    ends when exists r: robot, s: site (at(r, s) and cliff(s))"""
    sites, rocks = named("site", size + 2), named("rock", size)
    facts = [("at", "r", sites[0]), ("cliff", rng.choice(sites[2:])), *(("lies", k, rng.choice(sites)) for k in rocks)]
    robot = Object("r", "robot", {"charge": rng.randrange(4)})
    return {"robot": [robot], "site": sites, "rock": rocks}, facts + ring("path", sites)
