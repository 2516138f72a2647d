"""How large formulas become once their definitions are written out, found without writing them out."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.dependencies import definition_groups
from rulekit.logic.formulas import Call, Var
from rulekit.logic.nodes import Node, children
from rulekit.logic.rules import Theory


class _Size(NamedTuple):
    nodes: int
    depth: int
    uses: Counter[str]
    """How often each variable occurs, since an argument is copied to each place."""


def refuse_oversized(nodes: Iterable[Node], theory: Theory) -> None:
    sizes: dict[str, _Size] = {}

    def measure(node: Node) -> _Size:
        parts = [measure(child) for child in children(node)]
        own, depth, copies = 1, 1 + len(getattr(node, "variables", ())), [1] * len(parts)
        if isinstance(node, Call) and (body := sizes.get(node.definition)):
            own, depth = body.nodes, body.depth
            copies = [body.uses[p.name] for p in theory.definition_named[node.definition].parameters]
        uses = Counter([node.name] if isinstance(node, Var) else [])
        for times, part in zip(copies, parts):
            own += times * part.nodes
            for name, count in part.uses.items():
                uses[name] += times * count
        return _Size(own, depth + max((part.depth for part in parts), default=0), uses)

    def bounded(node: Node) -> _Size:
        size = measure(node)
        if size.nodes > limits.FORMULA_NODES:
            raise RulekitError(f"with its definitions this has over {limits.FORMULA_NODES:,} parts", node.span)
        if size.depth > limits.NESTING:
            raise RulekitError(f"with its definitions this is nested over {limits.NESTING} deep", node.span)
        return size

    for group in definition_groups(theory):
        sizes.update({definition.name: bounded(definition) for definition in group})
    for node in nodes:
        bounded(node)
