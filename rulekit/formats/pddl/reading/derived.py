"""Derived predicates as definitions."""

from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any

from rulekit.errors import RulekitError
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.reading.formulas import Formulas
from rulekit.formats.pddl.reading.signature import Predicate, wrong_type
from rulekit.formats.pddl.reading.syntax import Document, Form, Word, error, typed_list
from rulekit.logic.dependencies import recursive_definitions
from rulekit.logic.formulas import Compare, Exists, Expr, Var, Variable, all_of, any_of
from rulekit.logic.nodes import Node, walk
from rulekit.logic.rules import Definition, Theory
from rulekit.logic.schema import Schema
from rulekit.logic.sizes import refuse_oversized
from rulekit.logic.substitution import expand, fresh, substitute
from rulekit.logic.unions import over_classes


def definitions_of(domain: Document, formulas: Formulas) -> list[Definition]:
    """One definition for all the `:derived` sections of each predicate."""
    clauses: dict[Predicate, list[Definition]] = {}
    for form in domain.forms(":derived"):
        match form:
            case [_, [Word() as name, *_] as skeleton, body] if isinstance(skeleton, Form):
                predicate = formulas.signature.predicates[name]
                assert isinstance(predicate, Predicate)
            case _:
                raise error("expected `(:derived (NAME ?x - TYPE ...) CONDITION)`", form)
        parameters, scope = formulas.variables(Form.at(skeleton[1:], skeleton.span), {})
        if len(parameters) != len(predicate.places):
            raise error(
                f"`{name}` is declared with {len(predicate.places)} arguments, not {len(parameters)}",
                skeleton,
            )
        settled = {}
        for (word, written), parameter, place in zip(typed_list(skeleton[1:], True), parameters, predicate.places):
            settled[str(word)] = replace(parameter, type=place) if written == "object" else parameter
            if not formulas.signature.overlap(settled[word].type, place):
                raise wrong_type(word, parameter.type, skeleton, place)
        clause = Definition(predicate.name, (*settled.values(),), formulas.condition(body, {**scope, **settled}))
        clauses.setdefault(predicate, []).append(replace(clause, span=name.span))
    return [_joined(predicate, found, formulas.signature.schema) for predicate, found in clauses.items()]


def _joined(predicate: Predicate, clauses: list[Definition], schema: Schema) -> Definition:
    first = clauses[0]
    columns = [[clause.parameters[n] for clause in clauses] for n in range(len(predicate.places))]
    same = all(c.body == first.body and _names(c) == _names(first) for c in clauses)
    combinations = prod(len({parameter.type for parameter in column}) for column in columns)
    if same and 1 < len({clause.parameters for clause in clauses}) == combinations:  # One for each class.
        return replace(first, parameters=tuple(_widened(column, schema) for column in columns))
    parameters = tuple(replace(p, type=place) for p, place in zip(first.parameters, predicate.places))
    return replace(first, parameters=parameters, body=any_of(_case(c, parameters, schema) for c in clauses))


def _names(clause: Definition) -> list[str]:
    return [parameter.name for parameter in clause.parameters]


def _widened(column: list[Variable], schema: Schema) -> Variable:
    classes = schema.topmost(cls for parameter in column for cls in parameter.classes)
    return over_classes(column[0], classes) if classes else column[0]


def _case(clause: Definition, parameters: tuple[Variable, ...], schema: Schema) -> Expr:
    """The clause in terms of the parameters. Where it is about a subclass, the argument must be of that."""
    taken = {node.name for node in walk(clause) if isinstance(node, Variable)} | {p.name for p in parameters}
    narrower, tests, names = [], [], {}
    for own, parameter in zip(clause.parameters, parameters):
        names[own.name] = Var(parameter.name)
        if not set(schema.with_subclasses(parameter.classes)) <= set(schema.with_subclasses(own.classes)):
            taken.add(name := fresh(own.name, taken))
            names[own.name] = Var(name)
            narrower.append(replace(own, name=name))
            tests.append(Compare("=", Var(name), Var(parameter.name)))
    body: Expr = substitute(clause.body, names)
    return Exists(tuple(narrower), all_of([*tests, body])) if narrower else body


def inliner(definitions: list[Definition], schema: Schema) -> Callable[[Node], Any]:
    """A function that writes out the `rk-` predicates, whose names are only labels."""
    labels = tuple(d for d in definitions if d.name.startswith(reserved.PREFIX))
    theory, kept = Theory(schema, labels), {d.name for d in definitions} - {label.name for label in labels}
    for name in recursive_definitions(theory):
        message = f"`{name}` is recursive, so give it a name that does not start with `rk-`"
        raise RulekitError(message, theory.definition_named[name].span)
    refuse_oversized((), theory)
    return lambda node: expand(node, theory, kept) if labels else node
