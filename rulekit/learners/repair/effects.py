"""The effects that would make the changes which the data shows at a site, from the engine's search for terms."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulekit.learners.induction.changes import Slot, same
from rulekit.learners.induction.dataset import NONE_CODE, Mask
from rulekit.learners.induction.evaluate import Table
from rulekit.learners.induction.grammar.facts import facts
from rulekit.learners.induction.grammar.scope import Scope, Term
from rulekit.learners.induction.scopes import TIME, Setting
from rulekit.learners.induction.terms import EFFECT, TermSearch, results
from rulekit.learners.repair.bindings import Bindings
from rulekit.learners.repair.hypotheses import Priced
from rulekit.learners.repair.sites import Site, sites
from rulekit.logic import formulas as f
from rulekit.logic.dependencies import Feature
from rulekit.logic.rules import Assign, Delete, Effect, ForEach, Outcome, Rule, SetFact

_ADDITION = 3.0
"""Besides the grammar's price of the effect."""
_KEPT = 8
"""For each part of the state."""


class Explanation(NamedTuple):
    price: float
    effect: Effect
    subject: f.Expr
    """What it writes."""
    rows: Mask
    """The bindings in unexplained cases whose change it makes."""


def added_effects(rule: Rule, bindings: Bindings) -> Iterator[Priced]:
    for site in sites(rule, bindings.model):
        if isinstance(node := site.node, Outcome | ForEach) and not (isinstance(node, Outcome) and node.noise):
            for price, effect, _, _ in explanations(inside(site), bindings):
                yield price, site.put(replace(node, effects=(*node.effects, effect)))


def inside(site: Site) -> Site:
    """The site of one more effect in an outcome or a `forall`."""
    variables = {variable.name: variable for variable in getattr(site.node, "variables", ())}
    return Site((*site.path, Outcome()), {**site.scope, **variables})


def explanations(site: Site, bindings: Bindings) -> list[Explanation]:
    """For each part of the state, the best first."""
    table, data = bindings.table(site.path), bindings.data
    table = table.select(np.flatnonzero(table.variable(TIME) < bindings.unexplained))
    if not len(table):
        return []
    scope, variables = bindings.scope(table, site.scope.values()), site.scope.values()
    later = {v.name: data.later[table.rows(f.Var(v.name))] if v.classes else table.variable(v.name) for v in variables}
    after = Table(data, table.states + 1, {name: column.astype(float) for name, column in later.items()})
    found = []
    for literal in facts(scope, scope.terms):
        if isinstance(atom := literal.expr, f.Atom):
            old, new = table.mask(atom), after.mask(atom)
            found += [
                Explanation(_ADDITION + EFFECT, SetFact(atom, b), atom, (old != b) & (new == b)) for b in (True, False)
            ]
    for term in scope.terms:
        if term.classes:
            gone = ((rows := table.rows(term.expr)) >= 0) & (data.later[rows] < 0)
            found.append(Explanation(_ADDITION + EFFECT + term.price, Delete(term.expr), term.expr, gone))
        if isinstance(term.expr, f.Attr | f.Apply):
            found += sorted(_assignments(term, scope, after), key=lambda each: (-each.rows.sum(), each.price))[:_KEPT]
    return [each for each in found if each.rows.any()]


def _assignments(term: Term, scope: Scope, after: Table) -> Iterator[Explanation]:
    target = term.expr
    assert isinstance(target, f.Attr | f.Apply)
    old, new = scope.column(term), after.column(target)
    if term.classes:
        new = np.where(new >= 0, scope.data.earlier[after.rows(target)], NONE_CODE)
    lasting = after.rows(target.owner) >= 0 if isinstance(target, f.Attr) else np.ones(len(old), bool)
    slot = Slot(Feature("attribute", term.label), Setting((), frozenset()), scope, term, old, new, lasting)
    if slot.changed.any():
        search = TermSearch(slot)
        compound = search.compound(scope.terms, deep=False) if search.numeric else ()
        for proposal in dict.fromkeys([*search.constants(), *search.simple(scope.terms), *compound]):
            effect, rows = Assign(proposal.op, target, proposal.value.expr), same(results(slot, proposal), new)
            yield Explanation(_ADDITION + EFFECT + proposal.value.price, effect, target, rows & slot.changed)
