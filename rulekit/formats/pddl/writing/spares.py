"""Spare objects, which count as deleted until a `create` brings them to life.

Each `create` has a chain of them for each binding of its variables, so that all firings of a step take their own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, pairwise, product
from math import prod
from typing import NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Tree
from rulekit.formats.pddl.names import Spelling
from rulekit.logic.formulas import Variable
from rulekit.logic.schema import Schema

SPARES = 3
"""How many objects a `create` can make for each binding, unless the user says otherwise."""

_MOST_FOR_SPARES = 40
"""Spares that are there for bindings to other spares. Each is one more object for a planner to ground."""


@dataclass(frozen=True)
class Spare(Variable):
    """A variable for a spare, which is bound by a test of its own."""

    test: Tree = field(default=(), kw_only=True)


class Pool(NamedTuple):
    predicate: str
    """It holds of a binding and the next spare of its chain."""
    cls: str
    keys: tuple[Variable, ...]
    span: Span | None


class Spares(NamedTuple):
    classes: dict[str, str]
    """The class of each, by its name."""
    facts: list[Tree]


def spares_of(pools: list[Pool], size: int, things: dict[str, str], schema: Schema, spelling: Spelling) -> Spares:
    """Chains for the bindings to a task's `things`, given with their classes; and if they are few, to spares."""
    spares, serial = Spares({}, []), count(1)
    served: set[tuple[str, tuple[str, ...]]] = set()

    def options(pool: Pool) -> list[list[str]]:
        below = [schema.with_subclasses(key.classes) for key in pool.keys]
        return [[word for word, cls in (things | spares.classes).items() if cls in classes] for classes in below]

    def chains(pool: Pool, places: list[list[str]]) -> Iterator[Tree]:
        for row in product(*places):
            if (pool.predicate, row) not in served:
                served.add((pool.predicate, row))
                chain = [spelling.claim(reserved.spare(pool.cls, next(serial))) for _ in range(size)]
                spares.classes.update(dict.fromkeys(chain, pool.cls))
                yield from [(pool.predicate, *row, first) for first in chain[:1]]
                yield from ((reserved.AFTER, *pair) for pair in pairwise(chain))
                yield from ((reserved.DELETED, word) for word in chain)

    for most in (limits.SPARE_OBJECTS, _MOST_FOR_SPARES):
        wanted = [(pool, options(pool)) for pool in pools]
        if (total := size * sum(prod(map(len, places)) for _, places in wanted)) <= most:
            spares.facts.extend(fact for pool, places in wanted for fact in chains(pool, places))
        elif most == limits.SPARE_OBJECTS:
            message = f"this task needs {total:,} spare objects, and the limit is {most:,}: give fewer --spares"
            raise RulekitError(message, pools[0].span)
    return spares
