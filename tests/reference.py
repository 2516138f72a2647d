"""The meaning of the language, read off its definition by brute force: no indexes, closures or factors."""

import operator
from collections import Counter
from itertools import product

from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.runtime.state import Object, State

OPERATORS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge", "+=": "add", "-=": "sub"}


class Conflict(Exception):
    pass


def lifted(op, *values):
    return tuple(map(op, *values)) if isinstance(values[0], tuple) else op(*values)


class Reference:
    def __init__(self, model, state):
        self.model, self.state = model, state

    def bindings(self, variables, env):
        lineage = self.model.schema.lineage
        ranges = [[o for o in self.state.objects if set(lineage(o.cls)) & set(v.classes)] for v in variables]
        return [env | {v.name: o for v, o in zip(variables, chosen)} for chosen in product(*ranges)]

    def value(self, expr, env, open_calls=frozenset()):
        def of(part, env=env):
            return self.value(part, env, open_calls)

        match expr:
            case f.Const(value):
                return value
            case f.Var(name):
                return env[name]
            case f.Named(name):
                return self.state.find(name)
            case f.Attr(owner, name):
                return of(owner)[name]
            case f.Vector(items):
                return tuple(map(of, items))
            case f.Index(vector, index):
                return of(vector)[index]
            case f.Add(left, right):
                return lifted(operator.add, of(left), of(right))
            case f.Sub(left, right):
                return lifted(operator.sub, of(left), of(right))
            case f.Neg(term):
                return lifted(operator.neg, of(term))
            case f.Count(variables, body):
                return sum(of(body, inner) for inner in self.bindings(variables, env))
            case f.Sum(variables, term, body):
                return sum(of(term, inner) for inner in self.bindings(variables, env) if of(body, inner))
            case f.Compare(op, left, right):
                return getattr(operator, OPERATORS[op])(of(left), of(right))
            case f.In(term, options):
                return of(term) in map(of, options)
            case f.Not(body):
                return not of(body)
            case f.And(parts):
                return all(map(of, parts))
            case f.Or(parts):
                return any(map(of, parts))
            case f.Exists(variables, body):
                return any(of(body, inner) for inner in self.bindings(variables, env))
            case f.Forall(variables, body):
                return all(of(body, inner) for inner in self.bindings(variables, env))
            case f.Atom(relation, arguments):
                return (relation, *(of(argument).id for argument in arguments)) in self.state.facts
            case f.Call(name, arguments):
                definition, call = self.model.definition_named[name], (name, *map(of, arguments))
                inner = {p.name: value for p, value in zip(definition.parameters, call[1:])}
                return call not in open_calls and self.value(definition.body, inner, open_calls | {call})

    def writes(self, effect, env):
        match effect:
            case r.When(inner, condition):
                return self.writes(inner, env) if self.value(condition, env) else []
            case r.ForEach(variables, effects):
                return [w for inner in self.bindings(variables, env) for e in effects for w in self.writes(e, inner)]
            case r.Delete(target):
                return [("delete", self.value(target, env).id, None)]
            case r.SetFact(f.Atom(relation, arguments), holds):
                return [("fact", (relation, *(self.value(a, env).id for a in arguments)), holds)]
        op, target, term = effect.op, effect.target, effect.value
        field, part = (target.vector, target.index) if isinstance(target, f.Index) else (target, None)
        new = self.value(term, env)
        if op != ":=":
            new = lifted(getattr(operator, OPERATORS[op]), self.value(target, env), new)
        if not isinstance(new, tuple):
            parts = [(part, new, term)]
        elif isinstance(term, f.Const):
            parts = zip(range(len(new)), new, map(f.Const, term.value))
        else:
            parts = zip(range(len(new)), new, term.items if isinstance(term, f.Vector) else [None] * len(new))
        owner = self.value(field.owner, env).id
        return [("set", (owner, field.name, n), v) for n, v, written in parts if op == ":=" or written != f.Const(0)]

    def after(self, writes):
        attributes = {thing.id: dict(thing.attributes) for thing in self.state.objects}
        values = {}
        for kind, place, value in writes:
            if kind == "set":
                if values.setdefault(place, value) != value:
                    raise Conflict
                id, name, part = place
                old = attributes[id][name]
                attributes[id][name] = value if part is None else (*old[:part], value, *old[part + 1 :])
        gone = {place for kind, place, _ in writes if kind == "delete"}
        removed, added = ({p for kind, p, holds in writes if kind == "fact" and holds == h} for h in (False, True))
        facts = [fact for fact in (set(self.state.facts) - removed) | added if gone.isdisjoint(fact[1:])]
        return State.of([Object(o.id, o.cls, attributes[o.id]) for o in self.state.objects if o.id not in gone], facts)

    def draws(self, action):
        declared = self.model.schema.action_named[action.name]
        arguments = [self.state.find(id) for id in action.arguments]
        if not self.value(declared.requires, {p.name: a for p, a in zip(declared.parameters, arguments)}):
            return []
        return [
            [(p, None if o.noise else [w for e in o.effects for w in self.writes(e, env)]) for p, o in rule.chances]
            for rule in self.model.rules
            if (trigger := rule.trigger(action.name))
            for env in self.bindings(rule.variables, dict(zip(trigger.arguments, arguments)))
            if self.value(rule.context, env)
        ]

    def distribution(self, draws):
        distribution = Counter()
        for drawn in product(*draws):
            probability, writes = 1, []
            for p, part in drawn:
                probability *= p
                writes = None if part is None or writes is None else writes + part
            distribution[None if writes is None else self.after(writes)] += probability
        return distribution
