"""What makes a state easy to read: few objects, none related to itself, small numbers, a cell for each."""

from collections.abc import Iterator

from rulekit import limits
from rulekit.analysis.solving import smt
from rulekit.analysis.solving.smt import Smt
from rulekit.analysis.solving.terms import NO_SYMBOL
from rulekit.analysis.solving.universe import Universe
from rulekit.logic.types import NUMBER, SYMBOL, Int, Type
from rulekit.runtime.places import position_attribute

_RANGES = ((-limits.INTEGER, limits.INTEGER), (-12, 12), (0, 4))


def preferences(universe: Universe) -> Iterator[Smt]:
    """Soft constraints on a state, the most important first."""
    schema = universe.schema
    owners: dict[tuple[str, Type], list[str]] = {}
    for cls in universe.kinds:
        for attribute in schema.attributes(cls).items():
            owners.setdefault(attribute, []).append(cls)
    terms = {(name, type): universe.attribute("x", name, type).parts for name, type in owners}
    numbers = {attribute: terms[attribute] for attribute in owners if _numeric(attribute[1])}
    things = {function: [f"x{n}" for n in range(len(function.places))] for function in schema.functions}
    entries = {function: universe.entry(function.name, row).parts for function, row in things.items()}

    def within(least: int, most: int) -> Iterator[Smt]:
        for attribute, parts in numbers.items():
            yield universe.forall("x", owners[attribute], _between(least, parts, most))
        for function in (function for function in schema.functions if _numeric(function.type)):
            bounds = _between(least, entries[function], most)
            for thing, place in zip(things[function], function.places):
                bounds = universe.forall(thing, universe.classes(place), bounds)
            yield bounds

    yield from within(*_RANGES[0])
    for relation in (relation for relation in schema.relations if len(relation.places) == 2):
        yield universe.forall("x", tuple(universe.kinds), smt.negated(universe.fact(relation.name, ["x", "x"])))
    yield from (_alone(universe, cls) for cls in universe.kinds)
    yield from (universe.forall("x", [cls], smt.NO) for cls in universe.kinds)
    yield from within(*_RANGES[1])
    position = position_attribute(schema)
    for (name, type), parts in numbers.items():
        classes = owners[name, type]
        if name == position:
            yield from (_apart(universe, name, cls, classes) for cls in classes)
        elif len(parts) > 1:  # Most often a direction.
            length = smt.total(smt.apply("abs", part) for part in parts)
            yield universe.forall("x", classes, smt.same(length, "1"))
    yield from within(*_RANGES[2])
    for (name, type), (symbol, *_) in terms.items():
        if type == SYMBOL:  # Prefer symbols that no rule names, which a reader takes for irrelevant.
            yield universe.forall("x", owners[name, type], smt.apply("<", symbol, NO_SYMBOL))


def _numeric(type: Type) -> bool:
    return isinstance(type, Int) or type == NUMBER


def _between(least: int, parts: tuple[Smt, ...], most: int) -> Smt:
    return smt.every(smt.apply("<=", smt.number(least), part, smt.number(most)) for part in parts)


def _alone(universe: Universe, cls: str) -> Smt:
    """That there is at most one object of the class."""
    return smt.negated(universe.several("x", [cls], lambda _: smt.YES))


def _apart(universe: Universe, position: str, cls: str, others: list[str]) -> Smt:
    """That no object of the class shares its cell with an object of the other classes."""
    type = universe.schema.attributes(cls)[position]
    together = smt.all_same(*(universe.attribute(thing, position, type).parts for thing in "xy"))
    return universe.forall("x", [cls], universe.forall("y", others, smt.implies(together, smt.same("x", "y"))))
