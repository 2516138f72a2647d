"""The meaning of the language, read off its definition by brute force: no indexes, closures or factors."""

import math
import operator
from collections import Counter
from fractions import Fraction
from itertools import count, permutations, product

from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic.nodes import children
from rulekit.logic.numbers import exact
from rulekit.logic.types import ANY_OBJECT, BOOL, Objects, Symbol
from rulekit.runtime.state import Object, State

COMPARISONS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
OPERATORS = {
    "+": operator.add,
    "-": lambda a, b=None: -a if b is None else a - b,
    "*": operator.mul,
    "/": lambda a, b: Fraction(a) / b,
    "div": lambda a, b: math.floor(Fraction(a) / b),
    "mod": operator.mod,
    "abs": abs,
    "min": min,
    "max": max,
}


class Conflict(Exception):
    pass


class Undefined(Exception):
    pass


def lifted(op, *values):
    if size := max(len(value) if isinstance(value, tuple) else 0 for value in values):
        return tuple(lifted(op, *(v[n] if isinstance(v, tuple) else v for v in values)) for n in range(size))
    try:
        return exact(OPERATORS[op](*values))
    except ZeroDivisionError:
        raise Undefined from None


def present(value):
    if value is None:
        raise Undefined
    return value


def spent(write):
    """A write of an earlier stage, of which only a reward or an `end` is still to count."""
    kind, place, value = write
    return {"reward": kind, "end": kind, "create": "created"}.get(kind), place, value


class Reference:
    def __init__(self, model, state):
        self.model, self.state = model, state
        self.serials = count()

    def bindings(self, variables, env):
        found = [env]
        for v in variables:
            found = [known | {v.name: value} for known in found for value in self.range(v, known)]
        return found

    def given(self, terms, env):
        return [self.value(term, env) for term in terms if self.holds(f.Compare("!=", term, f.NONE), env)]

    def range(self, variable, env):
        match variable.among:
            case f.Options(items):
                return [*dict.fromkeys(self.given(items, env))]
            case f.Range(low, high):
                ends = self.given([low, high], env)
                return range(ends[0], ends[1] + 1) if len(ends) == 2 else []
        return [o for o in self.state.objects if set(self.model.schema.lineage(o.cls)) & set(variable.classes)]

    def holds(self, condition, env, open_calls=frozenset()):
        try:
            return bool(self.value(condition, env, open_calls))
        except Undefined:
            return False

    def read(self, stored, type):
        if isinstance(type, Objects):
            return self.state.find(stored)
        return stored if isinstance(type, Symbol) else present(stored)

    def value(self, expr, env, open_calls=frozenset()):
        def of(part, env=env):
            return self.value(part, env, open_calls)

        def holds(part, env=env):
            return self.holds(part, env, open_calls)

        def test(compute):
            try:
                return compute()
            except Undefined:
                return False

        match expr:
            case f.Const(value):
                return value
            case f.Var(name):
                return env[name]
            case f.Named(name):
                return present(self.state.find(name))
            case f.Attr(owner, name):
                thing = present(of(owner))
                return self.read(thing[name], self.model.schema.attributes(thing.cls)[name])
            case f.Apply(name, arguments):
                stored = self.state.value(name, *(present(of(argument)).id for argument in arguments))
                return self.read(stored, self.model.schema.function_named[name].type)
            case f.Vector(items):
                return tuple(map(of, items))
            case f.Index(vector, index):
                return of(vector)[index]
            case f.Add() | f.Sub() | f.Neg() | f.Operation():
                return lifted(expr.op, *map(of, expr.operands))
            case f.Count(variables, body):
                return sum(holds(body, inner) for inner in self.bindings(variables, env))
            case f.Sum(variables, term, body):
                return sum(of(term, inner) for inner in self.bindings(variables, env) if holds(body, inner))
            case f.Extreme(op, variables, term, body):
                values = [of(term, inner) for inner in self.bindings(variables, env) if holds(body, inner)]
                return present(OPERATORS[op](values, default=None))
            case f.First((cell,), start, step, body):
                start, step = of(start), of(step)
                cells = (lifted("+", start, lifted("*", step, n)) for n in range(1000))
                return present(next((c for c in cells if holds(body, env | {cell.name: c})), None))
            case f.Compare(op, term, f.NONE) | f.Compare(op, f.NONE, term):
                return test(lambda: of(term) is not None) == (op == "!=")
            case f.Compare(op, left, right):
                return test(lambda: getattr(operator, COMPARISONS[op])(of(left), of(right)))
            case f.In(term, options):
                return any(of(f.Compare("=", term, option)) for option in options)
            case f.Not(body):
                return not holds(body)
            case f.And(parts):
                return all(map(holds, parts))
            case f.Or(parts):
                return any(map(holds, parts))
            case f.Exists(variables, body):
                return any(holds(body, inner) for inner in self.bindings(variables, env))
            case f.Forall(variables, body):
                return all(holds(body, inner) for inner in self.bindings(variables, env))
            case f.Atom(relation, arguments):
                return test(lambda: (relation, *(present(of(a)).id for a in arguments)) in self.state.facts)
            case f.Call(name, arguments):

                def call():
                    definition, call = self.model.definition_named[name], (name, *map(present, map(of, arguments)))
                    inner = {p.name: value for p, value in zip(definition.parameters, call[1:])}
                    return call not in open_calls and self.value(definition.body, inner, open_calls | {call})

                return test(call) if expr.type == BOOL else call()

    def stored(self, term, env, optional):
        value = self.value(term, env) if optional else present(self.value(term, env))
        return value.id if isinstance(value, Object) else value

    def writes(self, effect, env):
        """A list of (kind, place, value). That of a `choose` holds lists of them, to pick one from."""

        def all_of(effects, env):
            return [write for part in effects for write in self.writes(part, env)]

        match effect:
            case r.When(inner, condition):
                return self.writes(inner, env) if self.holds(condition, env) else []
            case r.ForEach(variables, effects):
                return [write for inner in self.bindings(variables, env) for write in all_of(effects, inner)]
            case r.Choose(variables, condition, effects):
                for term in (term for v in variables if v.among for term in children(v.among)):
                    present(self.value(term, env))
                options = [all_of(effects, e) for e in self.bindings(variables, env) if self.holds(condition, e)]
                return [("choose", None, options)] if options else []
            case r.Delete(target):
                return [("delete", present(self.value(target, env)).id, None)]
            case r.Create(cls, values, variables, effects):
                declared = self.model.schema.declared(cls)
                given = {v.name: self.stored(v.value, env, declared[v.name].optional) for v in values}
                new = Object(f"#{next(self.serials)}", cls, {n: a.default for n, a in declared.items()} | given)
                return [("create", new.id, new), *all_of(effects, env | {v.name: new for v in variables})]
            case r.Reward(amount, cost):
                return [("reward", None, self.value(amount, env) * (-1 if cost else 1))]
            case r.End():
                return [("end", None, True)]
            case r.SetFact(f.Atom(relation, arguments), holds):
                return [("fact", (relation, *(present(self.value(a, env)).id for a in arguments)), holds)]
        return self.assignment(effect, env)

    def assignment(self, effect, env):
        op, target, term = effect.op, effect.target, effect.value
        field, part = (target.vector, target.index) if isinstance(target, f.Index) else (target, None)
        if isinstance(field, f.Attr):
            owner = present(self.value(field.owner, env))
            place, declared = (owner.id, field.name), self.model.schema.declared(owner.cls)[field.name]
        else:
            place = (None, (field.function, *(present(self.value(a, env)).id for a in field.arguments)))
            declared = self.model.schema.function_named[field.function]
        new = self.stored(term, env, getattr(declared, "optional", True))
        old = self.value(target, env) if op != ":=" or part is not None else None
        if op != ":=":
            new = lifted(op[0], old, new)
        if new is None and getattr(declared.type, "size", 1) > 1:
            parts = [(n, None, None) for n in range(declared.type.size)]
        elif not isinstance(new, tuple):
            parts = [(part, new, term)]
        elif isinstance(term, f.Const):
            parts = zip(range(len(new)), new, map(f.Const, term.value))
        else:
            parts = zip(range(len(new)), new, term.items if isinstance(term, f.Vector) else [None] * len(new))
        return [("set", (*place, n), v) for n, v, written in parts if op == ":=" or written != f.Const(0)]

    def after(self, writes):
        """The state after the writes of all stages. A `stage` item holds what the earlier ones left."""
        reached = next((value for kind, _, value in reversed(writes) if kind == "stage"), self)
        return self.normal(reached.written(writes))

    def written(self, writes):
        objects = [*self.state.objects, *(new for kind, _, new in writes if kind == "create")]
        held = {thing.id: dict(thing.attributes) for thing in objects} | {
            None: {e[:-1]: e[-1] for e in self.state.values}
        }
        values = {}
        for kind, place, value in writes:
            if kind == "set":
                if values.setdefault(place, value) != value:
                    raise Conflict
                id, name, part = place
                old = held[id].get(name) or ()
                held[id][name] = value if part is None or value is None else (*old[:part], value, *old[part + 1 :])
        gone = {place for kind, place, _ in writes if kind == "delete"}
        removed, added = ({p for kind, p, holds in writes if kind == "fact" and holds == h} for h in (False, True))
        facts = [fact for fact in (set(self.state.facts) - removed) | added if gone.isdisjoint(fact[1:])]
        entries = [(*key, value) for key, value in held[None].items() if gone.isdisjoint(key[1:])]
        objects = [Object(o.id, o.cls, held[o.id]) for o in objects if o.id not in gone]
        return self.renamed(State.of(objects, facts, entries), dict.fromkeys(gone))

    def renamed(self, state, ids):
        schema = self.model.schema

        def new(value, type=ANY_OBJECT):
            return ids.get(value, value) if isinstance(type, Objects) else value

        return State.of(
            [
                Object(new(o.id), o.cls, {n: new(v, schema.attributes(o.cls)[n]) for n, v in o.attributes.items()})
                for o in state.objects
            ],
            [(name, *map(new, row)) for name, *row in state.facts],
            [(name, *map(new, row), new(v, schema.function_named[name].type)) for name, *row, v in state.values],
        )

    def normal(self, state):
        """Of all the ways to number the new objects, the one that comes first as text."""

        def text(state):
            objects = [(o.id, o.cls, sorted(o.attributes.items())) for o in state.objects]
            return sorted(map(repr, [*objects, *state.facts, *state.values]))

        new = [thing.id for thing in state.objects if not self.state.find(thing.id)]
        orders = permutations(new) if new else ()
        return min(
            (self.renamed(state, {id: f"@{n}" for n, id in enumerate(o)}) for o in orders), key=text, default=state
        )

    def visible(self, state):
        def shown(thing):
            return {n: v for n, v in thing.attributes.items() if not self.model.schema.declared(thing.cls)[n].hidden}

        return State.of([Object(o.id, o.cls, shown(o)) for o in state.objects], state.facts, state.values)

    def applies(self, action):
        return self.attempt(action) is not None

    def draws(self, action):
        """For each firing, its outcomes: a probability, and the writes or None for noise."""
        return self.attempt(action) or []

    def attempt(self, action):
        declared = self.model.schema.action_named[action.name]
        arguments = [self.state.find(id) for id in action.arguments]
        constants = {constant.name: constant.value.value for constant in declared.constants}
        if not self.holds(declared.requires, constants | {p.name: a for p, a in zip(declared.parameters, arguments)}):
            return None
        *earlier, last = sorted({rule.stage for rule in self.model.rules if rule.trigger(action.name)}) or [1]
        reached, past = self, []
        try:
            for stage in earlier:
                firings = [writes for [(_, writes)] in reached.stage(stage, action, constants)]
                reached = type(self)(self.model, reached.written([write for writes in firings for write in writes]))
                reached.serials = self.serials
                past += [[(1, [*map(spent, writes), ("stage", None, reached)])] for writes in firings]
            return past + reached.stage(last, action, constants)
        except Undefined:
            return None

    def stage(self, number, action, constants):
        arguments = [self.state.find(id) for id in action.arguments]
        return [
            [*self.outcomes(rule, env)]
            for rule in self.model.rules
            if rule.stage == number and (trigger := rule.trigger(action.name))
            if all(arguments) or not trigger.arguments
            for env in self.bindings(rule.variables, constants | dict(zip(trigger.arguments, arguments)))
            if self.holds(rule.context, env)
        ]

    def outcomes(self, rule, env):
        chances = [Fraction(self.value(o.term, env) if o.term else o.probability) for o in rule.outcomes]
        for chance, outcome in zip(chances, rule.outcomes):
            if chance and outcome.noise:
                yield chance / sum(chances), None
            elif chance:
                writes = [write for effect in outcome.effects for write in self.writes(effect, env)]
                picks = [*product(*(options for kind, _, options in writes if kind == "choose"))]
                for picked in picks:
                    yield chance / sum(chances) / len(picks), writes + [write for part in picked for write in part]

    def results(self, draws):
        """The probability of each next state with its reward and its ending."""
        results = Counter()
        for drawn in product(*draws):
            probability = math.prod(p for p, _ in drawn)
            if any(part is None for _, part in drawn):
                results[None, 0, False] += probability
                continue
            writes = [write for _, part in drawn for write in part]
            reward = sum(value for kind, _, value in writes if kind == "reward")
            results[self.after(writes), reward, any(kind == "end" for kind, _, _ in writes)] += probability
        return results

    def distribution(self, draws):
        distribution = Counter()
        for (state, _, _), probability in self.results(draws).items():
            distribution[state] += probability
        return distribution
