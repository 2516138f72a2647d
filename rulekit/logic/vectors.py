"""Putting vectors together again from their components."""

from collections.abc import Callable, Sequence

from rulekit.logic.formulas import Apply, Attr, Compare, Comparison, Const, Expr, Index, Vector, without_index
from rulekit.logic.linear import Linear, total
from rulekit.logic.rules import Assign

SizeOf = Callable[[Expr], int]
"""The number of components of an attribute or a variable."""


def whole(components: Sequence[Linear], size_of: SizeOf) -> Expr:
    """One term for the components: `p.at[0] + 1` and `p.at[1]` make `p.at + (1, 0)`."""
    vectors = Linear({})
    for term, times in components[0].terms.items():
        if isinstance(term, Index) and size_of(term.vector) == len(components):
            parts = [Index(term.vector, index) for index in range(len(components))]
            if term == parts[0] and all(c.terms.get(part) == times for c, part in zip(components, parts)):
                vectors += Linear({term.vector: times})
                components = [component.without(part) for component, part in zip(components, parts)]
    if any(component.terms for component in components):
        rest: Expr = Vector(tuple(component.expr for component in components))
    else:
        rest = Const(tuple(component.constant for component in components))
    return total([*vectors.summands, (1, rest)])


def whole_comparisons(parts: Sequence[Expr], op: Comparison, size_of: SizeOf) -> list[Expr]:
    """The parts with one comparison in place of a comparison for each component of a vector."""
    remaining = dict.fromkeys(parts)
    candidates: dict[Expr, list[Compare]] = {}
    for part in remaining:
        if isinstance(part, Compare) and part.op == op and isinstance(part.left, Index):
            candidates.setdefault(part.left, []).append(part)
    joined: dict[Expr, Expr] = {}
    for left, firsts in candidates.items():
        assert isinstance(left, Index)
        for first in firsts if left.index == 0 else ():
            others = [candidates.get(Index(left.vector, index), []) for index in range(1, size_of(left.vector))]
            if all(others):
                group = [first, *(min(found, key=lambda part: _distance(part, first)) for found in others)]
                for found, part in zip(others, group[1:]):
                    found.remove(part)
                    del remaining[part]
                value = whole([Linear.of(part.right) for part in group], size_of)
                joined[first] = Compare(op, left.vector, value, span=first.span)
    return [joined.get(part, part) for part in remaining]


def _distance(one: Compare, other: Compare) -> int:
    """In how many vectors two right sides differ."""
    first, second = ({without_index(term) for term in Linear.of(part.right).terms} for part in (one, other))
    return len(first ^ second)


def whole_assignments(assignments: Sequence[Assign], size_of: SizeOf) -> list[Assign]:
    """Assignments to integers and components, by whole vectors and as increments where they are that."""
    groups: dict[tuple[Expr, int], dict[int, Assign]] = {}
    for assignment in assignments:
        target = assignment.target
        vector, index = (target.vector, target.index) if isinstance(target, Index) else (target, 0)
        repeat = next(n for n in range(len(assignments)) if index not in groups.get((vector, n), ()))
        groups.setdefault((vector, repeat), {})[index] = assignment
    return [joined for (vector, _), group in groups.items() for joined in _joined(vector, group, size_of)]


def _joined(vector: Expr, group: dict[int, Assign], size_of: SizeOf) -> list[Assign]:
    size, first = size_of(vector), next(iter(group.values()))
    values = {index: Linear.of(assignment.value) for index, assignment in group.items()}
    steps = {i: values[i].without(a.target) for i, a in group.items() if values[i].terms.get(a.target) == 1}
    if size == 1:
        return [_scalar(first, steps.get(0))]
    assert isinstance(vector, Attr | Apply)
    if len(steps) == len(group):
        step = whole([steps.get(index, Linear({})) for index in range(size)], size_of)
        return [Assign("+=", vector, step, span=first.span)]
    if len(group) == size:
        value = whole([values[index] for index in range(size)], size_of)
        return [Assign(":=", vector, value, span=first.span)]
    return [_scalar(assignment, steps.get(index)) for index, assignment in group.items()]


def _scalar(assignment: Assign, step: Linear | None) -> Assign:
    if step is None:
        return Assign(":=", assignment.target, Linear.of(assignment.value).expr, span=assignment.span)
    falls = step.constant <= 0 and all(times < 0 for times in step.terms.values()) and step != Linear({})
    return Assign("-=" if falls else "+=", assignment.target, (-step if falls else step).expr, span=assignment.span)
