"""The changes and draws of an action, gathered into rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulekit.errors import RulekitError, warn
from rulekit.formats.pddl.reading.creations import pools_of, with_creations
from rulekit.formats.pddl.reading.effects import Activation, Branch, Change, Draw, Noise, Retraction
from rulekit.formats.pddl.reading.increments import as_assignments, drawn_together
from rulekit.formats.pddl.reading.values import solved, without_values
from rulekit.logic.formulas import (
    FALSE,
    NONE,
    TRUE,
    Apply,
    Attr,
    Compare,
    Const,
    Expr,
    Variable,
    all_of,
    conjuncts,
    without_index,
)
from rulekit.logic.normalize import nnf
from rulekit.logic.printer import show
from rulekit.logic.rules import Assign, Effect, ForEach, Outcome, Rule, Trigger, when
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import free_variables
from rulekit.logic.tidying import Tidier
from rulekit.logic.unions import joined, union

Guard = tuple[tuple[Variable, ...], frozenset[Expr]]


def rules_of(action: ActionType, effects: Sequence[Change | Draw], tidier: Tidier) -> list[Rule]:
    """One rule for each draw, and one for the certain changes that share their variables and condition."""
    triggers = (Trigger(action.name, tuple(p.name for p in action.parameters), span=action.span),)
    effects = drawn_together(effects)
    changes = _readable([e for e in effects if isinstance(e, Change)], tidier, action.requires)
    rules = [
        Rule(triggers, first.variables, first.condition, (_outcome(group, tidier),), span=first.span)
        for first, group in _by_guard(changes)
    ]
    for draw in (e for e in effects if isinstance(e, Draw)):
        for case in solved(replace(draw, condition=without_values(draw.condition)), None):
            rules.append(replace(_drawn(case, tidier.within(case.variables), action.requires), triggers=triggers))
    return joined([rule for rule in rules if rule.context != FALSE], lambda a, b: union(a, b, tidier.schema))


def _readable(changes: Sequence[Change], tidier: Tidier, given: Expr) -> list[Change]:
    """The changes over objects only, with tidy conditions, and each assignment in one piece."""
    cases = [
        _tidied(case, tidier.within(case.variables))
        for change in changes
        for case in solved(replace(change, condition=without_values(change.condition)), _target(change))
    ]
    cases = [case for case in cases if case.condition != FALSE]
    _check_halves(changes, cases, tidier)
    cases = as_assignments([case for case in cases if not isinstance(case.effect, Retraction)], tidier, given)
    return with_creations(joined(cases, lambda first, second: _truth(first, second, tidier)), tidier)


def _tidied(change: Change, tidier: Tidier) -> Change:
    """What is about a spare stays so, even if it cannot happen: that rules out the whole `create`."""
    rest = all_of(part for part in conjuncts(change.condition) if part not in pools_of(change))
    return replace(change, condition=all_of([*pools_of(change), tidier.condition(rest)]))


def _target(change: Change) -> Expr | None:
    return change.effect.target if isinstance(change.effect, Assign | Retraction) else None


def _guard(change: Change) -> Guard:
    return change.variables, frozenset(conjuncts(change.condition))


def _by_guard(changes: Sequence[Change]) -> Iterator[tuple[Change, list[Change]]]:
    groups: dict[Guard, list[Change]] = {}
    for change in changes:
        groups.setdefault(_guard(change), []).append(change)
    return ((group[0], group) for group in groups.values())


def _core_guard(change: Change) -> Guard:
    """The guard without the tests that a value exists, or differs from the old one."""
    variables, tests = _guard(change)
    idle = (t for t in tests if isinstance(t, Compare) and t.op == "!=" and {NONE, _target(change)} & {*t.operands})
    return variables, tests - {*idle}


def _check_halves(written: Sequence[Change], cases: Sequence[Change], tidier: Tidier) -> None:
    """An attribute has one value, so taking the old one away only makes sense beside giving a new one."""
    optional = {a.name for c in tidier.schema.classes for a in c.attributes if a.optional}

    def may_be_none(change: Change) -> bool:
        field = (target := _target(change)) and without_index(target)
        return isinstance(field, Apply) or (isinstance(field, Attr) and field.name in optional)

    written, cases = ([change for change in changes if not may_be_none(change)] for changes in (written, cases))
    given = {_target(change) for change in (*written, *cases) if isinstance(change.effect, Assign)}
    for case in cases:
        if isinstance(case.effect, Retraction) and case.effect.target not in given:
            message = f"this takes the value of `{show(case.effect.target)}` away, but gives it no new one"
            raise RulekitError(message, case.span)
    # The two halves need the same `when`. They have it in the text, or else once values are solved for.
    whole = {(_target(c), _core_guard(c)) for c in (*written, *cases) if isinstance(c.effect, Assign)}

    def is_matched(half: Change) -> bool:
        """By one assignment, or by the several cases of a value."""
        narrower = [guard for target, guard in whole if target == _target(half) and _core_guard(half)[1] <= guard[1]]
        return _core_guard(half) in narrower or len([guard for guard in narrower if guard[0] == half.variables]) > 1

    halves = [change for change in written if isinstance(change.effect, Retraction)]
    for half in halves:
        forms = [case for case in cases if case.effect.span == half.effect.span]
        if forms and not any(is_matched(form) for form in (half, *forms)):
            warn("the new value is given under another condition than this, and only that one counts", half.span)


def _truth(first: Change, second: Change, tidier: Tidier) -> Change | None:
    """`a := true when c` and `a := false when not c` are `a := c`. Where both happen, true wins."""
    match first.effect, second.effect:
        case Assign(_, target, Const(bool(one))) as effect, Assign(_, other, Const(bool(two))):
            if target != other or one == two or first.variables != second.variables:
                return None
        case _:
            return None
    yes, no = (conjuncts(change.condition) for change in ((first, second) if one else (second, first)))
    value, opposite = all_of(p for p in yes if p not in no), all_of(p for p in no if p not in yes)
    inner = tidier.within(first.variables)
    if TRUE not in (value, opposite) and inner.condition(nnf(opposite, False)) != inner.condition(nnf(value)):
        return None
    return replace(first, effect=replace(effect, value=value), condition=all_of(p for p in yes if p in no))


def _outcome(changes: Sequence[Change], tidier: Tidier) -> Outcome:
    if any(isinstance(change.effect, Noise) for change in changes):
        return Outcome(noise=True)
    return Outcome(tuple(_effects(changes, tidier)))


def _effects(changes: Sequence[Change], tidier: Tidier) -> list[Effect]:
    """The effects of changes that share their guard."""
    effects = [change.effect for change in changes if not isinstance(change.effect, Activation | Retraction | Noise)]
    return tidier.within(changes[0].variables).effects(effects)


def _drawn(draw: Draw, tidier: Tidier, given: Expr) -> Rule:
    """What every change of every branch asks for is the rule's context."""
    branches = [replace(b, changes=tuple(_readable(b.changes, tidier, given))) for b in draw.branches]
    asked = [
        [part for part in conjuncts(c.condition) if free_variables(part).isdisjoint(v.name for v in c.variables)]
        for branch in branches
        for c in branch.changes
    ]
    shared = [part for part in asked[0] if all(part in parts for parts in asked)] if asked else []
    outcomes = tuple(_branch(branch, shared, tidier) for branch in branches)
    return Rule((), draw.variables, tidier.condition(all_of([draw.condition, *shared])), outcomes, span=draw.span)


def _branch(branch: Branch, shared: Sequence[Expr], tidier: Tidier) -> Outcome:
    effects: list[Effect] = []
    for first, group in _by_guard(branch.changes):
        condition = all_of(part for part in conjuncts(first.condition) if part not in shared)
        if any(isinstance(change.effect, Noise) for change in group):
            if first.variables or condition != TRUE:
                raise RulekitError("`(rk-noise)` cannot have a condition that the other branches lack", first.span)
            return Outcome((), branch.probability, noise=True)
        guarded = [when(e, condition) for e in _effects(group, tidier)]
        effects += [ForEach(first.variables, tuple(guarded))] if first.variables else guarded
    return Outcome(tuple(effects), branch.probability)
