"""Rules and effects on columns."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from rulekit.logic import rules as r
from rulekit.logic.dependencies import Feature
from rulekit.logic.formulas import Atom, Attr, Expr, Index, Var, Variable, conjuncts
from rulekit.logic.nodes import children, walk
from rulekit.logic.normalize import nnf, unnested
from rulekit.logic.operators import operation
from rulekit.logic.schema import Given
from rulekit.logic.simplify import simplify
from rulekit.planning.frames.batches import Join, Rows, Term
from rulekit.planning.frames.changes import Changes
from rulekit.planning.frames.formulas import Formulas
from rulekit.planning.frames.joins import join, joins_for_some
from rulekit.planning.frames.layout import NotArrays

Writer = Callable[[Rows, Changes], None]


def rule_writer(rule: r.Rule, formulas: Formulas) -> Writer:
    rule = formulas.prepared(rule)
    outcomes = [_writer(outcome.effects, formulas) for outcome in rule.possible]
    chances = [formulas.amount(outcome.chance) for outcome in rule.possible]
    write = outcomes[0] if len(outcomes) == 1 else partial(_draw, chances, outcomes)
    if len(outcomes) > 1 and {outcome.effects for outcome in rule.possible} == {(), (r.End(),)}:
        write = partial(_risk, [c for c, outcome in zip(chances, rule.possible) if outcome.effects], write)
    return _wherever(rule.variables, rule.context, write, rule.stochastic or _earns(rule), formulas)


def _writer(effects: Sequence[r.Effect], formulas: Formulas) -> Writer:
    writers = [
        _wherever(variables, condition, _effect(effect, formulas), _earns(effect), formulas)
        for variables, condition, effect in unnested(effects)
    ]

    def write_all(rows: Rows, changes: Changes) -> None:
        for write in writers:
            write(rows, changes)

    return write_all


def _earns(node: r.Rule | r.Effect) -> bool:
    return any(isinstance(part, r.Reward) for part in walk(node))


def _wherever(variables: Sequence[Variable], condition: Expr, write: Writer, once: bool, formulas: Formulas) -> Writer:
    """Unless each binding must come `once`, a faster way to find them may repeat some."""
    test = nnf(simplify(condition))
    joins = [join(variables, conjuncts(test), formulas)] if once else joins_for_some(variables, test, formulas)

    def run(rows: Rows, changes: Changes) -> None:
        for bindings in joins:
            if len(found := bindings(rows)):
                write(found, changes)

    return run


def _effect(effect: r.Effect, formulas: Formulas) -> Writer:
    layout = formulas.layout
    match effect:
        case r.Assign(op, target, value, field=Attr(Var(name), attribute)):
            parts = layout.counters.get(attribute, range(2))
            untouched = effect.untouched
            components = [target.index] if isinstance(target, Index) else range(len(parts))
            written = [None if {n, None} & untouched else parts[n] for n in components]
            term = formulas.term(value if op == ":=" else operation(op[0], target, value))
            return (
                partial(_count, written, term) if attribute in layout.counters else partial(_move, name, written, term)
            )
        case r.Delete(Var(name)):
            return lambda rows, changes: changes.gone.append(changes.objects(rows, name))
        case r.Create(cls, (Given("position", value),), effects=()):
            return partial(_create, layout.bits[Feature("objects", cls)], formulas.term(value))
        case r.SetFact(Atom(name, ()), holds):
            return partial(_flag, layout.bits[Feature("relation", name)], holds)
        case r.Reward():
            return partial(_reward, formulas.amount(effect.gain))
        case r.End():
            return lambda rows, changes: changes.tally.ends.put(rows.frame, True)
        case r.Choose(variables, condition, effects):
            offered = [t for v in variables if v.among for t in children(v.among) if isinstance(t, Expr)]
            options = join(variables, conjuncts(nnf(simplify(condition))), formulas)
            return partial(_choose, [*map(formulas.term, offered)], options, _writer(effects, formulas))
    raise NotArrays


def _move(name: str, axes: list[int | None], place: Term, rows: Rows, changes: Changes) -> None:
    objects, values = changes.objects(rows, name), changes.value(place, rows)
    changes.moves += [(objects, axis, value) for axis, value in zip(axes, values) if axis is not None]


def _count(columns: list[int | None], term: Term, rows: Rows, changes: Changes) -> None:
    frames, values = changes.frames(rows), changes.value(term, rows)
    changes.counts += [(frames, column, value) for column, value in zip(columns, values) if column is not None]


def _create(bit: int, place: Term, rows: Rows, changes: Changes) -> None:
    changes.made.append(changes.numbered(rows, rows.batch.layout.cell(*changes.value(place, rows)), bit))


def _flag(bit: int, holds: bool, rows: Rows, changes: Changes) -> None:
    (changes.made if holds else changes.gone).append(changes.numbered(rows, rows.batch.layout.beyond, bit))


def _reward(gain: Term, rows: Rows, changes: Changes) -> None:
    np.add.at(changes.tally.reward, rows.frame, changes.value(gain, rows)[0])


def _draw(chances: list[Term], outcomes: list[Writer], rows: Rows, changes: Changes) -> None:
    weights, dice = np.array([changes.value(chance, rows)[0] for chance in chances], float), changes.tally.dice
    changes.tally.drew[rows.frame], sums = True, weights.cumsum(axis=0)
    drawn = (sums <= dice(rows) * sums[-1]).sum(axis=0) if dice else weights.argmax(axis=0)
    for number, write in enumerate(outcomes):
        if len(own := rows.where(drawn == number)):
            write(own, changes)


def _risk(chances: list[Term], draw: Writer, rows: Rows, changes: Changes) -> None:
    """A chance of nothing but an ending needs no dice."""
    if changes.tally.dice:
        draw(rows, changes)
    else:
        np.multiply.at(changes.tally.survival, rows.frame, 1 - sum(changes.value(own, rows)[0] for own in chances))


def _choose(needed: list[Term], options: Join, write: Writer, rows: Rows, changes: Changes) -> None:
    for term in needed:
        changes.value(term, rows)
    found, origins = rows.traced(options)
    if len(found):
        changes.tally.drew[found.frame], order = True, np.argsort(origins, kind="stable")
        choosers, chosen, counts = np.unique(origins[order], return_index=True, return_counts=True)
        if dice := changes.tally.dice:
            chosen += (dice(rows.take(choosers)) * counts).astype(np.intp)
        write(found.take(order[chosen]), changes)
