"""Free variables, substitution without capture, and the writing-out of definitions."""

from collections.abc import Container, Iterable, Mapping, Set
from dataclasses import replace
from itertools import count
from typing import Any

from rulekit.logic.dependencies import calls, recursive_definitions
from rulekit.logic.formulas import Call, Count, Exists, Expr, Extreme, First, Forall, Sum, Var, Variable, all_of
from rulekit.logic.nodes import N, Node, children, map_children, rewrite, walk
from rulekit.logic.partial import as_test, has_value, may_lack_value
from rulekit.logic.rules import Choose, Create, ForEach, Rule, Theory
from rulekit.logic.types import BOOL

Binder = Exists | Forall | Count | Sum | Extreme | First | ForEach | Choose | Create | Rule
"""The nodes whose `variables` are in scope in their other children."""


def free_variables(node: Node) -> set[str]:
    if isinstance(node, Var):
        return {node.name}
    free = {name for child in children(node) for name in free_variables(child)}
    return free - {variable.name for variable in node.variables} if isinstance(node, Binder) else free


def fresh(name: str, taken: Container[str]) -> str:
    """`name`, or the first of `name2`, `name3`, ... that is not taken."""
    return name if name not in taken else next(f"{name}{n}" for n in count(2) if f"{name}{n}" not in taken)


def variable_names(node: Node) -> set[str]:
    """The names of all its variables, free or bound."""
    return {part.name for part in walk(node) if isinstance(part, Var | Variable)}


def fresh_copies(variables: Iterable[Variable], taken: Iterable[str]) -> list[Variable]:
    """For each variable one of its type, under a name that is not taken and that no other copy has."""
    names, copies = set(taken), []
    for variable in variables:
        names.add(name := fresh(variable.name, names))
        copies.append(Variable(name, variable.type))
    return copies


def substitute(node: Node, values: Mapping[str, Expr]) -> Any:
    """The node with terms in place of free variables. A bound variable that would capture one is renamed."""
    if isinstance(node, Var):
        return values.get(node.name, node)
    if not values:
        return node
    if not isinstance(node, Binder):
        return map_children(node, lambda child: substitute(child, values))
    free = free_variables(node)
    inner = {name: value for name, value in values.items() if name in free}
    arriving = {name for value in inner.values() for name in free_variables(value)}
    taken = arriving | free | {variable.name for variable in node.variables}
    names = {}
    for variable in node.variables:
        if variable.name in arriving:
            names[variable.name] = name = fresh(variable.name, taken)
            taken.add(name)
            inner[variable.name] = Var(name)
    node = map_children(node, lambda child: substitute(child, inner))
    return replace(node, variables=tuple(replace(v, name=names.get(v.name, v.name)) for v in node.variables))


def rename_apart(node: N, taken: set[str]) -> N:
    """The node with a name of its own for each bound variable. The names that it uses join `taken`."""
    serial = count(2)

    def visit(node: Any, names: dict[str, str]) -> Any:
        if isinstance(node, Var | Variable):
            name = names.get(node.name, node.name)
            node = node if name == node.name else replace(node, name=name)
        if isinstance(node, Binder):
            names = dict(names)
            for variable in node.variables:
                name = variable.name
                while name in taken:
                    name = f"{variable.name}{next(serial)}"
                taken.add(name)
                names[variable.name] = name
        return map_children(node, lambda child: visit(child, names))

    taken |= free_variables(node)
    renamed: N = visit(node, {})
    return renamed


def expand(node: Node, theory: Theory, keep: Container[str] | None = None) -> Any:
    """The node with the bodies of definitions in place of calls, except `keep`: by default the recursive ones."""
    kept = recursive_definitions(theory) if keep is None else keep
    bodies: dict[str, Expr] = {}

    def inline(node: Node) -> Any:
        if not isinstance(node, Call) or node.definition in kept:
            return node
        definition = theory.definition_named[node.definition]
        if definition.name not in bodies:
            bodies[definition.name] = rewrite(definition.body, inline)
        names = (parameter.name for parameter in definition.parameters)
        body = substitute(bodies[definition.name], dict(zip(names, node.arguments)))
        if node.type != BOOL:
            return body
        guards = [has_value(argument) for argument in node.arguments if may_lack_value(argument)]
        return all_of([*guards, body]) if guards else as_test(body)

    return rewrite(node, inline)


def is_closed(query: Expr, constants: Set[str] = frozenset()) -> bool:
    """Whether its value depends on the state alone. That of a call may change while a fixed point is worked out."""
    return free_variables(query) <= constants and not calls(query)
