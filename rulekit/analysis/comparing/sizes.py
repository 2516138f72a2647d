"""The numbers of objects that a model's counts and sums are compared with."""

from collections.abc import Iterator
from typing import Any

from rulekit.logic.formulas import Compare, Const, Count, In, Sum
from rulekit.logic.nodes import Node, map_children, rewrite, walk
from rulekit.logic.normalize import without_constants
from rulekit.logic.substitution import expand
from rulekit.runtime.model import Model

_SMALL, _LARGEST = 2, 2_000


def mentioned_sizes(model: Model) -> Iterator[int]:
    """The numbers of objects around which a test may turn."""
    for test in filter(_tests_a_count, walk(expand(without_constants(model), model))):
        numbers = [abs(node.value) for node in walk(test) if isinstance(node, Const) and type(node.value) is int]
        yield from (n + more for n in (*numbers, sum(numbers)) for more in (0, 1) if n <= _LARGEST)


def with_small_counts(model: Model) -> Model:
    """A model whose rules fire in small states, which show what the large ones must be made of."""

    def lowered(side: Node) -> Any:
        return Const(_SMALL) if isinstance(side, Const) and type(side.value) is int and side.value > _SMALL else side

    expanded: Model = expand(without_constants(model), model)
    return rewrite(expanded, lambda node: map_children(node, lowered) if _tests_a_count(node) else node)


def _tests_a_count(node: Node) -> bool:
    return isinstance(node, Compare | In) and any(isinstance(part, Count | Sum) for part in walk(node))
