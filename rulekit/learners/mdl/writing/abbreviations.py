"""Gives names to small phrases that a model repeats."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial

from rulekit.logic.dependencies import scoped
from rulekit.logic.formulas import Add, Attr, Call, Compare, Count, Expr, In, Var, Variable
from rulekit.logic.nodes import Node, rewrite, walk
from rulekit.logic.rules import Definition, Theory
from rulekit.logic.substitution import free_variables, fresh
from rulekit.logic.types import ANY_OBJECT, Int


def with_facing(theory: Theory, taken: set[str]) -> Theory:
    """The theory with `faces(a, o)` for `o.pos = a.pos + a.dir`, if it says that three times or more."""
    attributes = {cls: theory.schema.attributes(cls) for cls in theory.schema.class_named}
    for (place, way), count in Counter(found[:2] for node in walk(theory) if (found := _facing(node))).items():
        types = {own[name] for own in attributes.values() for name in (place, way) if name in own}
        if count >= 3 and len(types) == 1 and types != {Int()}:
            taken.add(name := fresh("faces", taken))
            owners = [cls for cls, own in attributes.items() if place in own and way in own]
            one = Var(initial if re.fullmatch("[a-np-z]", initial := owners[0][:1].lower()) else "x")
            body = Compare("=", Attr(Var("o"), place), Add(Attr(one, place), Attr(one, way)))
            faces = Definition(name, (Variable.of(one.name, *owners), Variable("o", ANY_OBJECT)), body)
            theory = rewrite(theory, partial(_as_call, name, (place, way)))
            theory = replace(theory, definitions=(faces, *theory.definitions))
    return theory


def _facing(node: Node) -> tuple[str, str, Expr, Expr] | None:
    match node:
        case Compare("=", Attr(other, place), Add(Attr(one, same), Attr(owner, way))):
            return (place, way, one, other) if (place, one) == (same, owner) else None
    return None


def _as_call(name: str, attributes: tuple[str, str], node: Node) -> Node:
    return Call(name, found[2:]) if (found := _facing(node)) and found[:2] == attributes else node


def with_counts(theory: Theory, taken: set[str]) -> Theory:
    """The theory with a definition for each count that it makes twice or more."""
    if not any(isinstance(node, Count) for node in walk(theory)):
        return theory
    uses: dict[Count, list[tuple[Variable, ...]]] = {}
    for node, scope in scoped(theory, theory):
        if isinstance(node, Count):
            uses.setdefault(node, []).append(tuple(scope[n] for n in sorted(free_variables(node))))
    calls: dict[Node, Call] = {}
    definitions = []
    for count, (parameters, *others) in uses.items():
        if others and set(others) == {parameters}:
            around = any(isinstance(node, In) for node in walk(count))
            taken.add(name := fresh("neighbours" if around else f"{count.variables[-1].classes[0]}_count", taken))
            calls[count] = Call(name, tuple(Var(parameter.name) for parameter in parameters))
            definitions.append(Definition(name, parameters, count))
    theory = rewrite(theory, lambda node: calls.get(node, node) if isinstance(node, Count) else node)
    return replace(theory, definitions=(*definitions, *theory.definitions))
