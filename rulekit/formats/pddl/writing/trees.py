"""PDDL conditions, with what is always true or always false folded away."""

from collections.abc import Iterable, Sequence

from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Tree, typed

ALWAYS: Tree = ("and",)
NEVER: Tree = (reserved.NEVER,)

Typed = Sequence[tuple[str, str]]
"""Variables with their types."""


def conjunction(parts: Iterable[Tree]) -> Tree:
    flat = _flattened("and", parts)
    return NEVER if NEVER in flat else flat[0] if len(flat) == 1 else ("and", *flat)


def disjunction(parts: Iterable[Tree]) -> Tree:
    flat = [part for part in _flattened("or", parts) if part != NEVER]
    return ALWAYS if ALWAYS in flat else ("or", *flat) if len(flat) > 1 else flat[0] if flat else NEVER


def negation(tree: Tree) -> Tree:
    return NEVER if tree == ALWAYS else ALWAYS if tree == NEVER else tree[1] if tree[0] == "not" else ("not", tree)


def existential(variables: Typed, body: Tree) -> Tree:
    if variables and body == ALWAYS:  # Fast Downward would take that for true, even of a type without objects.
        body = ("=", variables[0][0], variables[0][0])
    return ("exists", typed(variables), body) if variables and body != NEVER else body


def universal(variables: Typed, body: Tree) -> Tree:
    if body[0] == "or" and len(body) == 3 and body[1][0] == "not":
        body = ("imply", body[1][1], body[2])
    return ("forall", typed(variables), body) if variables and body != ALWAYS else body


def for_enhsp(tree: Tree) -> Tree:
    """The tree with `(and ...)` around what ENHSP loses otherwise: the body of `exists`, and a comparison in `or`."""
    if isinstance(tree, str):
        return tree
    match type(tree)(map(for_enhsp, tree)):
        case ("exists", variables, body) if body[0] != "and":
            return ("exists", variables, ("and", body))
        case ("when", ("or", *parts), effect):
            return ("when", ("or", *(part if part[0] == "and" else ("and", part) for part in parts)), effect)
        case other:
            return other


def _flattened(connective: str, parts: Iterable[Tree]) -> list[Tree]:
    return [*dict.fromkeys(leaf for part in parts for leaf in (part[1:] if part[0] == connective else [part]))]
