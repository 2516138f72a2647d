"""Unobserved states, filled in by the fewest STRIPS effects that lead from each observed state to the next.

This is a MaxSAT problem with two variables for each atom over an action's parameters: whether the action adds it,
and whether it deletes it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise, product
from typing import Any, NamedTuple

import z3

from rulekit.formats.pddl.reading.traces import Step, Trace
from rulekit.runtime.state import Fact, State

_EFFORT = 50_000_000
"""In Z3's own steps, which unlike a time limit gives repeatable answers."""
_MOST_TOUCHES = 2_000_000
"""The pairs of a step and an atom that it might write."""
_EFFECT, _NEEDLESS = 1, 3
"""The prices of an effect, and of one that deletes what did not hold: an action mostly requires what it deletes."""


class _Atom(NamedTuple):
    action: str
    relation: str
    places: tuple[int, ...]

    def of(self, step: Step) -> Fact:
        return (self.relation, *(str(step.action.arguments[place]) for place in self.places))


class _Stretch(NamedTuple):
    """The steps from one observed state to the next."""

    before: State
    steps: Sequence[Step]
    after: State


class _Course(NamedTuple):
    """One fact in one stretch: whether it holds at the start and the end, and the atoms that name it in each step."""

    before: bool
    touches: tuple[tuple[_Atom, ...], ...]
    after: bool


def filled(traces: Sequence[Trace]) -> list[Trace] | None:
    """With the states between observed ones. None if none is missing, or if STRIPS does not explain the traces."""
    stretches = [stretch for trace in traces for _, stretch in _stretches(trace)]
    if not any(stretch.steps[1:] for stretch in stretches):
        return None
    if any((before.groups, before.functions) != (after.groups, after.functions) for before, _, after in stretches):
        return None
    atoms = _atoms(stretches)
    if sum(len(atoms[step.action.name]) for stretch in stretches for step in stretch.steps) > _MOST_TOUCHES:
        return None
    # A lone step that changed nothing may have failed.
    telling = (stretch for stretch in stretches if stretch.steps[1:] or stretch.before != stretch.after)
    effects = _effects([*dict.fromkeys(course for stretch in telling for course in _courses(stretch, atoms))])
    return effects and [_replayed(trace, *effects) for trace in traces]


def _stretches(trace: Trace) -> Iterator[tuple[int, _Stretch]]:
    observed = ((n, state) for n, state in enumerate(trace.states) if state)
    for (start, before), (end, after) in pairwise(observed):
        yield start, _Stretch(before, trace.steps[start:end], after)


def _atoms(stretches: Sequence[_Stretch]) -> dict[str, list[_Atom]]:
    """Those of each action in which all arguments are of classes that the relation has been seen with."""
    classes: dict[tuple[str, int], set[str]] = defaultdict(set)
    parameters: dict[tuple[str, int], set[str]] = defaultdict(set)
    arities, actions = dict[str, int](), dict[str, int]()
    for before, steps, after in stretches:
        class_of: dict[Any, str] = {thing.id: thing.cls for thing in before.objects}
        for relation, *row in sorted(set(before.facts) ^ set(after.facts)):
            arities[str(relation)] = len(row)
            for place, id in enumerate(row):
                classes[str(relation), place].add(class_of[id])
        for name, arguments in (step.action for step in steps):
            actions[name] = min(len(arguments), actions.get(name, len(arguments)))
            for place, argument in enumerate(arguments):
                parameters[name, place].add(class_of.get(argument, ""))

    def places(action: str, relation: str) -> Iterator[tuple[int, ...]]:
        wanted = (classes[relation, place] for place in range(arities[relation]))
        return product(*([n for n in range(actions[action]) if parameters[action, n] & own] for own in wanted))

    return {name: [_Atom(name, r, each) for r in arities for each in places(name, r)] for name in actions}


def _courses(stretch: _Stretch, atoms: dict[str, list[_Atom]]) -> Iterator[_Course]:
    before, after = set(stretch.before.facts), set(stretch.after.facts)
    touches: dict[Fact, dict[int, list[_Atom]]] = {fact: {} for fact in sorted(before ^ after)}
    for n, step in enumerate(stretch.steps):
        for atom in () if step.failed else atoms[step.action.name]:
            touches.setdefault(atom.of(step), {}).setdefault(n, []).append(atom)
    for fact, own in touches.items():
        yield _Course(fact in before, tuple(map(tuple, own.values())), fact in after)


def _effects(courses: Sequence[_Course]) -> tuple[list[_Atom], list[_Atom]] | None:
    """What the actions add, and what they delete. The problem is given as text, which Z3 takes in far sooner."""
    atoms = dict.fromkeys(atom for course in courses for step in course.touches for atom in step)
    number, lines, serial = {atom: n for n, atom in enumerate(atoms)}, list[str](), count()
    for n in range(len(atoms)):
        for name, price in (("add", _EFFECT), ("del", _EFFECT), ("needless", _NEEDLESS)):
            lines.append(f"(declare-const {name}{n} Bool) (assert-soft (not {name}{n}) :weight {price})")
    for course in courses:
        holds = str(course.before).lower()
        for numbers in ([number[atom] for atom in step] for step in course.touches):
            lines += (f"(assert (or {holds} (not del{n}) needless{n}))" for n in numbers)
            added, deleted = (" ".join(f"{name}{n}" for n in numbers) for name in ("add", "del"))
            formula, holds = f"(or {added} (and {holds} (not (or {deleted}))))", f"holds{next(serial)}"
            lines.append(f"(declare-const {holds} Bool) (assert (= {holds} {formula}))")
        lines.append(f"(assert (= {holds} {str(course.after).lower()}))")
    solver = z3.Optimize(ctx=z3.Context())
    solver.set(rlimit=_EFFORT)
    solver.from_string("\n".join(lines))
    if solver.check() != z3.sat:
        if "keyboard" in solver.reason_unknown():
            raise KeyboardInterrupt  # Z3 takes the signal while it runs.
        return None
    answer = solver.model()
    chosen = {variable.name() for variable in answer if z3.is_true(answer[variable])}
    return [a for a in atoms if f"add{number[a]}" in chosen], [a for a in atoms if f"del{number[a]}" in chosen]


def _replayed(trace: Trace, added: Sequence[_Atom], deleted: Sequence[_Atom]) -> Trace:
    states = [*trace.states]
    for start, (state, steps, _) in _stretches(trace):
        for n, step in enumerate(steps[:-1], start + 1):
            add, remove = ([a.of(step) for a in own if a.action == step.action.name] for own in (added, deleted))
            states[n] = state = state if step.failed else state.updated(add=add, remove=[*{*remove} - {*add}])
    return replace(trace, states=states)
