"""Deictic references for effects to read: the coin in the cell ahead, and the pad that shares a channel with that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from rulekit.learners.induction.changes import Slot
from rulekit.learners.induction.evaluate import TooLarge, equal, known
from rulekit.learners.induction.grammar.aggregates import bodies
from rulekit.learners.induction.grammar.attributes import attribute_of, shared_attributes
from rulekit.learners.induction.grammar.links import links
from rulekit.learners.induction.grammar.scope import Link, Scope, Term
from rulekit.learners.induction.scopes import Scopes
from rulekit.learners.induction.terms import surprise
from rulekit.logic.formulas import TRUE, Compare, conjuncts
from rulekit.logic.types import fits

_TRIED = 150
_KEPT = 3
_FOLLOWED = 2


def referenced_terms(slot: Slot, scopes: Scopes) -> tuple[list[Term], Callable[[], list[Term]]]:
    """Terms about the objects that are at hand when the slot changes, and a way to go one link further."""
    nearest = _best(slot, slot.scope, scopes)

    def further() -> list[Term]:
        return [term for scope in nearest[:_FOLLOWED] for inner in _best(slot, scope, scopes) for term in inner.newest]

    return [term for scope in nearest for term in scope.newest], further


def _best(slot: Slot, scope: Scope, scopes: Scopes) -> list[Scope]:
    """Scopes over the same table, each with the variables of one more link.

    First come those whose objects turn up just when the slot changes, and then those that hold its new values.
    """
    changed, found = slot.changed, dict[bytes, tuple[float, float, Sequence[Term]]]()
    old, new = slot.old[changed], slot.new[changed]
    weights = surprise(old, new) + 0.1

    def supplied(term: Term) -> float:
        values = scope.column(term)[changed]
        return max(float(np.average(equal(values, goal), weights=weights)) for goal in (new, new - old, old - new))

    options = [link for link in links(scope, scope.newest) if _informative(link, slot)]
    for link in sorted(options, key=lambda link: link.price)[:_TRIED]:
        for terms in _singled_out(link, scope, scopes):
            present = known(column := scope.column(terms[0]))
            if present[changed].sum() > 1 and column.tobytes() not in found:
                timely = np.average(present[changed], weights=weights) - present[slot.rows].mean()
                held = (attribute_of(term, own) for term in terms for own in shared_attributes(scope, term.classes))
                supply = max((supplied(term) for term in held if fits(term.type, slot.term.type)), default=0)
                found[column.tobytes()] = timely - link.price / 100, supply - link.price / 100, terms
    ranked = (sorted(found, key=lambda key: -found[key][n])[:_KEPT] for n in (0, 1))  # type: ignore[operator]
    return [replace(scope, variables=tuple(found[key][2]), parent=scope) for key in dict.fromkeys(chain(*ranked))]


def _informative(link: Link, slot: Slot) -> bool:
    """Whether its objects have anything to read that the link has not fixed."""
    schema = slot.scope.data.schema
    attributes = max(len(schema.attributes(cls)) for variable in link.variables for cls in variable.classes)
    fixed = any(isinstance(test, Compare) and test.op == "=" for test in conjuncts(link.condition))
    return attributes > fixed or bool(schema.functions or slot.term.classes)


def _singled_out(link: Link, scope: Scope, scopes: Scopes) -> Iterator[Sequence[Term]]:
    """The link's objects if it has one at most, as it is or with a simple test."""
    if terms := scopes.bound(scope, link):
        yield terms
    elif link.condition == TRUE:
        try:
            yield from filter(None, [scopes.bound(scope, body) for body, _ in bodies(link, scope.inside(link), False)])
        except TooLarge:
            return
