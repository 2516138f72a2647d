"""Random well-typed models over one small schema."""

from dataclasses import dataclass, replace
from fractions import Fraction

from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic.checking import checked
from rulekit.logic.numbers import exact
from rulekit.logic.printer import show
from rulekit.logic.schema import ActionType, Attribute, Class, Function, Given, NamedObject, Relation, Schema
from rulekit.logic.substitution import free_variables
from rulekit.logic.types import BOOL, INT, NUMBER, SYMBOL, Int, Objects
from rulekit.runtime.model import Model

PAIR = Int(2)
ATTRIBUTES = {
    "bot": {"at": PAIR, "fuel": INT, "lit": BOOL},
    "box": {"at": PAIR, "paint": SYMBOL},
    "crate": {"at": PAIR, "paint": SYMBOL, "fuel": INT},
}
RELATIONS = {"holds": ("bot", "box"), "on": ("box", "box"), "night": ()}
BOT, BOX = Objects(("bot",)), Objects(("box",))
NEW_ATTRIBUTES = {
    "numbers": ("bot", Attribute("price", NUMBER)),
    "optional": ("bot", Attribute("charge", INT, optional=True)),
    "optional_vectors": ("box", Attribute("goal", PAIR, optional=True)),
    "references": ("box", Attribute("owner", BOT, optional=True)),
    "hidden": ("bot", Attribute("timer", INT, hidden=True, default=0)),
}
FUNCTIONS = (Function("gap", (BOX, BOX), INT), Function("funds", (), NUMBER), Function("driver", (BOX,), BOT))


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
    # Version 2
    numbers: bool = False
    operators: bool = False
    extremes: bool = False
    optional: bool = False
    optional_vectors: bool = False
    references: bool = False
    functions: bool = False
    hidden: bool = False
    creation: bool = False
    rewards: bool = False
    end: bool = False
    chance_terms: bool = False
    choice: bool = False
    constants: bool = False
    lines: bool = False
    value_recursion: bool = False
    several_parents: bool = False
    mortal_names: bool = False
    stages: bool = False
    values: bool = False


def random_value(type, rng):
    if type == BOOL:
        return rng.random() < 0.5
    if type == NUMBER:
        return exact(rng.choice(["0", "0.5", "-1.25", "2", "0.1"]))
    if type == SYMBOL:
        return rng.choice(["red", "blue"])
    return rng.randint(-1, 2) if type == INT else (rng.randint(0, 1), rng.randint(-1, 1))


def _optional(field):
    return isinstance(field, f.Apply) or field.name in ("charge", "goal", "owner")


class Maker:
    def __init__(self, rng, features):
        self.rng, self.can = rng, features
        self.classes = ["bot", "box", "crate"] if features.subclasses else ["bot", "box"]
        self.definitions = []
        self.attributes = {cls: {n: Attribute(n, t) for n, t in own.items()} for cls, own in ATTRIBUTES.items()}
        for feature, (cls, attribute) in NEW_ATTRIBUTES.items():
            for owner in [cls, "crate"][: 1 + (cls == "box")] if getattr(features, feature) else ():
                self.attributes[owner][attribute.name] = attribute
        self.functions = [fn for fn in FUNCTIONS if features.functions and (features.references or fn.type != BOT)]
        self.new = 0

    def pick(self, *options):
        return self.rng.choice([option for option in options if option])

    def model(self):
        can = self.can
        if can.relations and can.recursion and self.rng.random() < 0.3:
            a, b, c = (f.Var(name) for name in "abc")
            step = f.Exists((f.Variable.of("c", "box"),), f.And((f.Atom("on", (a, c)), f.Call("above", (c, b)))))
            boxes = tuple(f.Variable.of(name, "box") for name in "ab")
            self.definitions.append(r.Definition("above", boxes, f.Or((f.Atom("on", (a, b)), step))))
        if can.value_recursion and can.attributes and self.rng.random() < 0.5:
            a, c, step = map(f.Var, ("a", "c", "step"))
            behind = f.Compare("=", f.Attr(a, "at"), f.Add(f.Attr(c, "at"), step))
            first = f.Exists((f.Variable.of("c", "bot"),), behind)
            later = f.Exists((f.Variable.of("c", "box"),), f.And((behind, f.Call("pushed", (c, step)))))
            parameters = f.Variable.of("a", "box"), f.Variable("step", PAIR)
            self.definitions.append(r.Definition("pushed", parameters, f.Or((first, later))))
        for n in range(self.rng.randrange(3)):
            parameters = (self.variable({}), *([f.Variable("step", PAIR)] if can.attributes and n else []))
            body = self.condition({p.name: p.type for p in parameters}, 2)
            self.definitions.append(r.Definition(f"test{n}", parameters, body))
        go, wait = ((Given("way", f.Const(way)),) * can.constants for way in ((1, 0), (0, -1)))
        actions = [
            ActionType("go", (), self.maybe({"way": PAIR} if go else {}, 0.2), go),
            ActionType("wait", constants=wait),
        ]
        if can.arguments:
            target = f.Variable.of("t", "box")
            actions.append(ActionType("push", (target,), self.maybe({"t": target.type}, 0.5)))
        schema = Schema(
            (*map(self.declared, self.classes), *[Class("cargo")] * (can.several_parents and can.subclasses)),
            tuple(Relation(name, tuple(Objects((c,)) for c in places)) for name, places in RELATIONS.items())
            if can.relations
            else (),
            (NamedObject("home", "box"),) if can.named else (),
            tuple(actions),
            tuple(self.functions),
        )
        rules = tuple(self.rule() for _ in range(self.rng.randint(1, 3)))
        if can.stages:
            rules = tuple(replace(rule, stage=4 if rule.stochastic else self.pick(1, 2, 4)) for rule in rules)
            rules += (self.certain_rule(),)
        endings = (r.Ending(self.condition({}, 2)),) if can.endings and self.rng.random() < 0.3 else ()
        return checked(Model(schema, tuple(self.definitions), rules, endings))

    def declared(self, cls):
        inherited = self.attributes["box"] if cls == "crate" else {}
        own = [attribute for name, attribute in self.attributes[cls].items() if name not in inherited]
        parents = ("box", "cargo") if self.can.several_parents else ("box",)
        return Class(cls, tuple(own) if self.can.attributes else (), parents if inherited else ())

    def maybe(self, scope, chance):
        return self.condition(scope, 2) if self.rng.random() < chance else f.TRUE

    def variable(self, taken):
        classes = self.pick(("bot", "box"), *[(cls,) for cls in self.classes] * 2)
        return f.Variable.of(self.pick(*(name for name in "xyz" if name not in taken)), *classes)

    def quantified(self, variables, scope):
        """The variables of a quantifier, at times with one over values among them or for them; and their scope."""
        if self.can.values and self.can.attributes and self.rng.random() < 0.5:
            name, place = self.pick("v", "w"), self.rng.randint(0, len(variables))
            before, after = self.rng.choice([(variables[:place], variables[place:]), ((), ())])
            seen = {n: t for n, t in scope.items() if n not in (name, *(v.name for v in after))}
            seen |= {v.name: v.type for v in before}
            type = self.pick(PAIR, PAIR, INT, INT, SYMBOL, BOOL, self.can.numbers and NUMBER)
            among = f.Options(tuple(self.term(type, seen, self.pick(1, 2) - 1) for _ in range(self.pick(1, 2, 3))))
            if type == INT and self.rng.random() < 0.7:
                among = f.Range(self.term(INT, self.rng.choice([seen, {}]), 0), self.term(INT, seen, 0))
            variables = (*before, f.Variable(name, type, among), *after)
        return variables, {**scope, **{v.name: v.type for v in variables}}

    def objects(self, scope, *classes):
        wanted = {*classes, *(["crate"] if "box" in classes else [])}
        found = [f.Var(name) for name, t in scope.items() if isinstance(t, Objects) and wanted >= set(t.classes)]
        found += self.fields(scope, BOT) if "bot" in classes else []
        return found + ([f.Named("home")] if self.can.named and "box" in classes else [])

    def fields(self, scope, type):
        """The attributes and functions of a type that can be read and written."""
        owners = {f.Var(name): t.classes for name, t in scope.items() if isinstance(t, Objects)}
        owners |= {} if type == BOT else dict.fromkeys(self.fields(scope, BOT)[:1], ("bot",))
        attributes = [
            f.Attr(owner, name)
            for owner, classes in owners.items()
            for name in self.attributes[classes[0]]
            if self.can.attributes and all(getattr(self.attributes[c].get(name), "type", None) == type for c in classes)
        ]
        boxes = self.objects(scope, "box") if self.functions else []
        return attributes + [
            f.Apply(function.name, tuple(self.rng.choice(boxes) for _ in function.places))
            for function in self.functions
            if function.type == type and (boxes or not function.places)
        ]

    def term(self, type, scope, depth):
        if type == BOT:
            return self.pick(f.NONE, *self.objects(scope, "bot") * 2)
        leaves = self.fields(scope, type) + [f.Var(name) for name, held in scope.items() if held == type]
        if not depth or not (isinstance(type, Int) or type == NUMBER) or self.rng.random() < 0.4:
            return self.pick(f.Const(random_value(type, self.rng)), *leaves * 3)

        def part(type=type):
            return self.term(type, scope, depth - 1)

        def aggregate():
            variables, inner = self.quantified((self.variable({}),), scope)
            body = self.condition(inner, 1)
            return self.pick(
                f.Count(variables, body),
                f.Sum(variables, self.term(INT, inner, 0), body),
                self.can.extremes and f.Extreme(self.pick("min", "max"), variables, self.term(INT, inner, 0), body),
            )

        def operation():
            op = self.pick("*", "abs", "min", "max", "mod", "/" if type == NUMBER else "div")
            return f.Operation(op, (part(),) if op == "abs" else (part(), part(self.pick(type, INT))))

        def first():
            outer = {name: held for name, held in scope.items() if name != "cell"}
            far = f.Compare(">", f.Index(f.Var("cell"), 0), f.Const(2))
            body = self.condition({**scope, "cell": PAIR}, 1)
            step = self.pick(f.Const((1, 0)), f.Const((1, -1)))
            return f.First((f.Variable("cell", PAIR),), self.term(PAIR, outer, 0), step, f.Or((body, far)))

        return self.pick(
            *[self.can.operators and operation] * 2,
            type == PAIR and self.can.lines and first,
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
        optional = [field for type in (INT, PAIR, BOT) for field in self.fields(scope, type) if _optional(field)]
        return self.pick(
            values and (lambda: compare(PAIR, "=", "=", "!=")),
            values and (lambda: compare(INT, "=", "=", "!=", "<", "<=", ">", ">=")),
            values and (lambda: compare(SYMBOL, "=", "!=")),
            values and (lambda: self.term(BOOL, scope, 0)),
            values and (lambda: f.In(self.term(INT, scope, 1), (f.Const(0), self.term(INT, scope, 1)))),
            *[self.can.relations and (lambda: self.atom(scope))] * 2,
            things and (lambda: f.Compare(self.pick("=", "!="), self.pick(*things), self.pick(*things))),
            self.definitions and call,
            values and self.can.numbers and (lambda: compare(NUMBER, "=", "!=", "<", ">=")),
            optional and (lambda: f.Compare(self.pick("=", "!="), self.pick(*optional), f.NONE)),
        )()

    def condition(self, scope, depth):
        if not depth or (scope and self.rng.random() < 0.25):
            return self.literal(scope)
        kind = self.pick(f.Not, f.And, f.And, f.Or, f.Exists, f.Exists, f.Forall)
        if kind is f.Not:
            return f.Not(self.condition(scope, depth - 1))
        if kind in (f.And, f.Or):
            return kind((self.condition(scope, depth - 1), self.condition(scope, depth - 1)))
        variables, inner = self.quantified(self.variables({}, self.pick(1, 1, 2)), scope)
        return kind(variables, self.condition(inner, depth - 1))

    def variables(self, taken, count):
        made = {}
        for _ in range(count):
            variable = self.variable({**taken, **made})
            made[variable.name] = variable
        return tuple(made.values())

    def effect(self, scope, depth):
        def assign():
            field, type = self.rng.choice(fields)
            if _optional(field) and self.rng.random() < 0.15:
                return r.Assign(":=", field, f.NONE)
            if type == PAIR and self.rng.random() < 0.3:
                field, type = f.Index(field, self.rng.randrange(2)), INT
            op = self.pick(":=", "+=", "-=") if isinstance(type, Int) or type == NUMBER else ":="
            return r.Assign(op, field, self.term(type, scope, 1))

        def for_each():
            variables, inner = self.quantified((self.variable({}),), scope)
            return r.ForEach(variables, (self.effect(inner, 0),))

        def create():
            cls = self.pick("bot", "box")
            needed = [a for a in self.attributes[cls].values() if self.can.attributes]
            needed = [a for a in needed if not (a.optional or a.hidden) or self.rng.random() < 0.5]
            values = tuple(Given(a.name, self.term(a.type, scope, 0)) for a in needed)
            self.new += 1
            new = f.Variable.of(f"new{self.new}", cls)
            links = [r.SetFact(self.atom({**scope, new.name: new.type}), True)] if self.can.relations else []
            links = [link for link in links if f"driver({new.name})" not in show(link)]
            owners = self.fields(scope, BOT) if cls == "bot" else []
            links += [r.Assign(":=", field, f.Var(new.name)) for field in owners[:1] if self.rng.random() < 0.5]
            links = tuple(
                link for link in links if new.name in free_variables(link) and f"{new.name}." not in show(link)
            )
            return r.Create(cls, values, (new,) if links else (), links)

        def choose():
            outer = {name: held for name, held in scope.items() if name != "pick"}
            options = f.Options((self.term(PAIR, outer, 0), f.Const((0, 1)), f.Const((1, 0))))
            variable = self.pick(
                self.variable({}),
                self.can.attributes and f.Variable("pick", PAIR, options),
                self.can.attributes and f.Variable("pick", INT, f.Range(f.Const(0), self.term(INT, outer, 0))),
            )
            inner = {**scope, variable.name: variable.type}
            return r.Choose((variable,), self.maybe(inner, 0.6), (self.effect(inner, 0),))

        types = PAIR, INT, BOOL, SYMBOL, NUMBER, BOT
        fields = [(field, type) for type in types for field in self.fields(scope, type)]
        mortal = self.objects(scope, "bot", *["box"] * self.can.mortal_names) if self.can.deletion else []
        amount = NUMBER if self.can.numbers else INT
        effect = self.pick(
            self.can.creation and create,
            self.can.rewards and (lambda: r.Reward(self.term(amount, scope, 1), self.rng.random() < 0.7)),
            self.can.end and self.rng.random() < 0.5 and r.End,
            depth and self.can.choice and self.can.chance and choose,
            *[fields and assign] * 3,
            *[self.can.relations and (lambda: r.SetFact(self.atom(scope), self.rng.random() < 0.5))] * 2,
            mortal and (lambda: r.Delete(self.pick(*mortal))),
            depth and self.can.forall_effects and for_each,
        )()
        return r.When(effect, self.condition(scope, 1)) if self.rng.random() < 0.25 else effect

    def certain_rule(self):
        can, self.can = self.can, replace(self.can, chance=False)
        rule, self.can = self.rule(), can
        return replace(rule, stage=self.pick(1, 2))

    def rule(self):
        go, wait, push = r.Trigger("go"), r.Trigger("wait"), r.Trigger("push", ("t",))
        triggers = self.rng.choice([(go,), (go, wait), (), *[(push,)] * 2 * self.can.arguments])
        variables = self.variables({}, self.rng.choice([1, 1, 2, *([0] if self.can.relations else [])]))
        scope = {v.name: v.type for v in variables} | ({"t": Objects(("box",))} if push in triggers else {})
        scope |= {"way": PAIR} if self.can.constants and go in triggers else {}
        odds = self.pick(["1"], self.can.chance and ["1/4", "3/4"], self.can.chance and ["1/2", "1/3", "1/6"])
        outcomes = [
            r.Outcome(tuple(self.effect(scope, 1) for _ in range(self.rng.choice([0, 1, 1, 1, 2]))), Fraction(p))
            for p in odds
        ]
        if len(odds) == 3 and self.can.noise:
            outcomes[-1] = r.Outcome((), outcomes[-1].probability, noise=True)
        if len(odds) == 2 and self.can.chance_terms and self.rng.random() < 0.7:
            share = f.Operation("/", (f.Operation("mod", (self.term(INT, scope, 0), f.Const(3))), f.Const(2)))
            outcomes = [r.Outcome(outcomes[0].effects, term=share), r.Outcome(outcomes[1].effects, spelling="else")]
        return r.Rule(triggers, variables, self.maybe(scope, 0.8), tuple(outcomes))
