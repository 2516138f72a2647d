"""Deictic references for effects to read: the coin in the cell ahead, and the pad that shares a channel with that."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from rulekit.learners.induction.changes import Slot
from rulekit.learners.induction.evaluate import TooLarge, known
from rulekit.learners.induction.grammar.aggregates import bodies
from rulekit.learners.induction.grammar.links import links
from rulekit.learners.induction.grammar.scope import Link, Scope, Term
from rulekit.learners.induction.scopes import Scopes
from rulekit.learners.induction.terms import surprise
from rulekit.logic.formulas import TRUE, Compare, Var, all_of

_TRIED = 150
_KEPT = 6
_FOLLOWED = 3


def referenced_terms(slot: Slot, scopes: Scopes) -> tuple[list[Term], Callable[[], list[Term]]]:
    """Terms about the objects that are most often at hand when the slot changes in an unusual way; and a way to go one link further."""
    nearest = _best(slot, slot.scope, scopes)

    def further() -> list[Term]:
        return [term for scope in nearest[:_FOLLOWED] for inner in _best(slot, scope, scopes) for term in inner.newest]

    return [term for scope in nearest for term in scope.newest], further


def _best(slot: Slot, scope: Scope, scopes: Scopes) -> list[Scope]:
    """Scopes over the same table, each with the variables of one more link."""
    changed, ranked = slot.changed, dict[bytes, tuple[float, Sequence[Term]]]()
    weights = surprise(slot.old[changed], slot.new[changed]) + 0.1
    options = [link for link in links(scope, scope.newest) if _informative(link, slot)]
    for link in sorted(options, key=lambda link: link.price)[:_TRIED]:
        for terms in _singled_out(link, scope, scopes):
            column = scope.column(terms[0])
            share, usual = np.average(known(column)[changed], weights=weights), known(column)[slot.rows].mean()
            if known(column)[changed].sum() > 1:
                ranked.setdefault(column.tobytes(), (2 * share - usual - link.price / 20, terms))
    best = sorted(ranked.values(), key=lambda entry: -entry[0])[:_KEPT]
    return [replace(scope, variables=tuple(terms), parent=scope) for _, terms in best]


def _informative(link: Link, slot: Slot) -> bool:
    """Whether its objects have anything to read that the link has not fixed."""
    schema = slot.scope.data.schema
    attributes = max(len(schema.attributes(cls)) for variable in link.variables for cls in variable.classes)
    fixed = isinstance(link.condition, Compare) and link.condition.op == "="
    return attributes > fixed or bool(schema.functions or slot.term.classes)


def _singled_out(link: Link, scope: Scope, scopes: Scopes) -> Iterator[Sequence[Term]]:
    """The link's objects if it has one at most: as it is, apart from those known already, or with a simple test."""
    (new, *_) = link.variables
    alike = [term for term in scope.terms if isinstance(term.expr, Var) and scope.overlap(term.classes, new.classes)]
    apart = all_of([link.condition, *(Compare("!=", Var(new.name), term.expr) for term in alike)])
    others = link._replace(condition=apart, names=link.names.union(*(term.names for term in alike)))
    if terms := scopes.bound(scope, link) or (scopes.bound(scope, others) if alike else []):
        yield terms
    elif link.condition == TRUE:
        try:
            yield from filter(None, [scopes.bound(scope, body) for body, _ in bodies(link, scope.inside(link))])
        except TooLarge:
            return
