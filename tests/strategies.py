"""Hypothesis strategies for well-typed models over one small schema, and for states of it."""

from dataclasses import dataclass
from fractions import Fraction
from random import Random

from hypothesis import strategies as st

from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic.checking import checked
from rulekit.logic.schema import ActionType, Attribute, Class, NamedObject, Relation, Schema
from rulekit.logic.types import BOOL, INT, SYMBOL, Int, Objects
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action

PAIR = Int(2)
ATTRIBUTES = {
    "bot": {"at": PAIR, "fuel": INT, "lit": BOOL},
    "box": {"at": PAIR, "paint": SYMBOL},
    "crate": {"at": PAIR, "paint": SYMBOL, "fuel": INT},
}
RELATIONS = {"holds": ("bot", "box"), "on": ("box", "box"), "night": ()}


@dataclass(frozen=True)
class Features:
    """The parts of the language that generated models may use."""

    attributes: bool = True
    relations: bool = True
    arguments: bool = True
    chance: bool = True
    noise: bool = True
    deletion: bool = True
    endings: bool = True
    counts: bool = True
    recursion: bool = True
    subclasses: bool = True
    named: bool = True
    forall_effects: bool = True


def models(**features):
    return st.integers(0, 2**32).map(lambda seed: _Maker(Random(seed), Features(**features)).model())


def states(model):
    return st.integers(0, 2**32).map(lambda seed: random_state(model, Random(seed)))


def random_state(model, rng):
    schema = model.schema
    things = [(named.name, named.cls) for named in schema.objects]
    things += [(f"{cls}{n}", cls) for cls in schema.class_named for n in range(rng.choice([0, 1, 1, 2, 2]))]
    objects = [
        Object(id, cls, {name: random_value(type, rng) for name, type in schema.attributes(cls).items()})
        for id, cls in things
    ]
    facts = []
    for relation in schema.relations:
        places = [[id for id, cls in things if cls in schema.with_subclasses(p.classes)] for p in relation.places]
        if all(places):
            facts += [(relation.name, *map(rng.choice, places)) for _ in range(rng.randrange(4 if places else 2))]
    return State.of(objects, facts)


def random_value(type, rng):
    if type == BOOL:
        return rng.random() < 0.5
    if type == SYMBOL:
        return rng.choice(["red", "blue"])
    return rng.randint(-1, 2) if type == INT else (rng.randint(0, 1), rng.randint(-1, 1))


def all_actions(model, state):
    """Every action with arguments of the right classes, whether it applies or not."""
    for action in model.schema.actions:
        if not action.parameters:
            yield Action(action.name)
        for parameter in action.parameters:
            classes = model.schema.with_subclasses(parameter.classes)
            yield from (Action(action.name, (thing.id,)) for thing in state.objects if thing.cls in classes)


class _Maker:
    def __init__(self, rng, features):
        self.rng, self.can = rng, features
        self.classes = ["bot", "box", "crate"] if features.subclasses else ["bot", "box"]
        self.definitions = []

    def pick(self, *options):
        return self.rng.choice([option for option in options if option])

    def model(self):
        can = self.can
        if can.relations and can.recursion and self.rng.random() < 0.3:
            a, b, c = (f.Var(name) for name in "abc")
            step = f.Exists((f.Variable.of("c", "box"),), f.And((f.Atom("on", (a, c)), f.Call("above", (c, b)))))
            boxes = tuple(f.Variable.of(name, "box") for name in "ab")
            self.definitions.append(r.Definition("above", boxes, f.Or((f.Atom("on", (a, b)), step))))
        for n in range(self.rng.randrange(3)):
            parameters = (self.variable({}), *([f.Variable("step", PAIR)] if can.attributes and n else []))
            body = self.condition({p.name: p.type for p in parameters}, 2)
            self.definitions.append(r.Definition(f"test{n}", parameters, body))
        actions = [ActionType("go", (), self.maybe({}, 0.2)), ActionType("wait")]
        if can.arguments:
            target = f.Variable.of("t", "box")
            actions.append(ActionType("push", (target,), self.maybe({"t": target.type}, 0.5)))
        schema = Schema(
            tuple(map(self.declared, self.classes)),
            tuple(Relation(name, tuple(Objects((c,)) for c in places)) for name, places in RELATIONS.items())
            if can.relations
            else (),
            (NamedObject("home", "box"),) if can.named else (),
            tuple(actions),
        )
        rules = tuple(self.rule() for _ in range(self.rng.randint(1, 3)))
        endings = (r.Ending(self.condition({}, 2)),) if can.endings and self.rng.random() < 0.3 else ()
        return checked(Model(schema, tuple(self.definitions), rules, endings))

    def declared(self, cls):
        inherited = ATTRIBUTES["box"] if cls == "crate" else {}
        own = [Attribute(name, type) for name, type in ATTRIBUTES[cls].items() if name not in inherited]
        return Class(cls, tuple(own) if self.can.attributes else (), "box" if inherited else None)

    def maybe(self, scope, chance):
        return self.condition(scope, 2) if self.rng.random() < chance else f.TRUE

    def variable(self, taken):
        classes = self.pick(("bot", "box"), *[(cls,) for cls in self.classes] * 2)
        return f.Variable.of(self.pick(*(name for name in "xyz" if name not in taken)), *classes)

    def objects(self, scope, *classes):
        wanted = {*classes, *(["crate"] if "box" in classes else [])}
        found = [f.Var(name) for name, t in scope.items() if isinstance(t, Objects) and wanted >= set(t.classes)]
        return found + ([f.Named("home")] if self.can.named and "box" in classes else [])

    def fields(self, scope, type):
        owners = {f.Var(name): t.classes for name, t in scope.items() if isinstance(t, Objects)}
        return [
            f.Attr(owner, name)
            for owner, classes in owners.items()
            for name in ATTRIBUTES[classes[0]]
            if self.can.attributes and all(ATTRIBUTES[cls].get(name) == type for cls in classes)
        ]

    def term(self, type, scope, depth):
        leaves = self.fields(scope, type) + [f.Var(name) for name, held in scope.items() if held == type]
        if not depth or not isinstance(type, Int) or self.rng.random() < 0.4:
            return self.pick(f.Const(random_value(type, self.rng)), *leaves * 3)

        def part(type=type):
            return self.term(type, scope, depth - 1)

        def aggregate():
            variable = self.variable({})
            inner = {**scope, variable.name: variable.type}
            body = self.condition(inner, 1)
            return self.pick(f.Count((variable,), body), f.Sum((variable,), self.term(INT, inner, 0), body))

        return self.pick(
            lambda: f.Add(part(), part()),
            lambda: f.Sub(part(), part()),
            lambda: f.Neg(part()),
            (lambda: f.Index(part(PAIR), self.rng.randrange(2))) if type == INT else None,
            (lambda: f.Vector((part(INT), part(INT)))) if type == PAIR else None,
            type == INT and self.can.counts and aggregate,
        )()

    def atom(self, scope):
        name = self.pick(*RELATIONS)
        places = [self.objects(scope, cls) for cls in RELATIONS[name]]
        return f.Atom(name, tuple(map(self.rng.choice, places))) if all(places) else f.Atom("night")

    def literal(self, scope):
        def compare(type, *ops):
            return f.Compare(self.pick(*ops), self.term(type, scope, 1), self.term(type, scope, 1))

        def call():
            definition = self.rng.choice(self.definitions)
            places = [
                self.objects(scope, *p.classes) if p.classes else [self.term(PAIR, scope, 1)]
                for p in definition.parameters
            ]
            return f.Call(definition.name, tuple(map(self.rng.choice, places))) if all(places) else f.TRUE

        things, values = self.objects(scope, *self.classes), self.can.attributes
        return self.pick(
            values and (lambda: compare(PAIR, "=", "=", "!=")),
            values and (lambda: compare(INT, "=", "=", "!=", "<", "<=", ">", ">=")),
            values and (lambda: compare(SYMBOL, "=", "!=")),
            values and (lambda: self.term(BOOL, scope, 0)),
            values and (lambda: f.In(self.term(INT, scope, 1), (f.Const(0), self.term(INT, scope, 1)))),
            *[self.can.relations and (lambda: self.atom(scope))] * 2,
            things and (lambda: f.Compare(self.pick("=", "!="), self.pick(*things), self.pick(*things))),
            self.definitions and call,
        )()

    def condition(self, scope, depth):
        if not depth or (scope and self.rng.random() < 0.25):
            return self.literal(scope)
        kind = self.pick(f.Not, f.And, f.And, f.Or, f.Exists, f.Exists, f.Forall)
        if kind is f.Not:
            return f.Not(self.condition(scope, depth - 1))
        if kind in (f.And, f.Or):
            return kind((self.condition(scope, depth - 1), self.condition(scope, depth - 1)))
        variables = self.variables({}, self.pick(1, 1, 2))
        return kind(variables, self.condition({**scope, **{v.name: v.type for v in variables}}, depth - 1))

    def variables(self, taken, count):
        made = {}
        for _ in range(count):
            variable = self.variable({**taken, **made})
            made[variable.name] = variable
        return tuple(made.values())

    def effect(self, scope, depth):
        def assign():
            field, type = self.rng.choice(fields)
            if type == PAIR and self.rng.random() < 0.3:
                field, type = f.Index(field, self.rng.randrange(2)), INT
            op = self.pick(":=", "+=", "-=") if isinstance(type, Int) else ":="
            return r.Assign(op, field, self.term(type, scope, 1))

        def for_each():
            variable = self.variable({})
            return r.ForEach((variable,), (self.effect({**scope, variable.name: variable.type}, 0),))

        fields = [(field, type) for type in (PAIR, INT, BOOL, SYMBOL) for field in self.fields(scope, type)]
        mortal = [thing for thing in self.objects(scope, "bot") if self.can.deletion]
        effect = self.pick(
            *[fields and assign] * 3,
            *[self.can.relations and (lambda: r.SetFact(self.atom(scope), self.rng.random() < 0.5))] * 2,
            mortal and (lambda: r.Delete(self.pick(*mortal))),
            depth and self.can.forall_effects and for_each,
        )()
        return r.When(effect, self.condition(scope, 1)) if self.rng.random() < 0.25 else effect

    def rule(self):
        go, wait, push = r.Trigger("go"), r.Trigger("wait"), r.Trigger("push", ("t",))
        triggers = self.rng.choice([(go,), (go, wait), (), *[(push,)] * 2 * self.can.arguments])
        variables = self.variables({}, self.rng.choice([1, 1, 2, *([0] if self.can.relations else [])]))
        scope = {v.name: v.type for v in variables} | ({"t": Objects(("box",))} if push in triggers else {})
        odds = self.pick(["1"], self.can.chance and ["1/4", "3/4"], self.can.chance and ["1/2", "1/3", "1/6"])
        outcomes = [
            r.Outcome(tuple(self.effect(scope, 1) for _ in range(self.rng.choice([0, 1, 1, 1, 2]))), Fraction(p))
            for p in odds
        ]
        if len(odds) == 3 and self.can.noise:
            outcomes[-1] = r.Outcome((), outcomes[-1].probability, noise=True)
        return r.Rule(triggers, variables, self.maybe(scope, 0.8), tuple(outcomes))
