"""What `object` stands for: the declared classes that have the attributes used, through definitions too."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from rulekit.errors import RulekitError, suggest
from rulekit.logic.formulas import Attr, Call, Var, Variable
from rulekit.logic.nodes import N, Node, children, rewrite
from rulekit.logic.rules import Definition, T, Theory
from rulekit.logic.schema import ActionType, Attribute, Function, Relation
from rulekit.logic.substitution import Binder
from rulekit.logic.types import ANY_OBJECT, Objects, Type


def with_explicit_classes(node: N, theory: Theory) -> N:
    """The node with an explicit set of classes wherever it says `object`."""
    anything = Objects(theory.schema.topmost(theory.schema.class_named), implied=True)

    def settle(owner: Any) -> Any:
        if isinstance(owner, Relation | Function | Attribute):
            return _retyped(owner, lambda type: type if type.classes else anything)
        if not (field := _variables_field(owner)):
            return owner
        variables = getattr(owner, field)
        if all(variable.type != ANY_OBJECT for variable in variables):
            return owner
        settled = (
            replace(v, type=Objects(_implied(v, owner, theory), implied=True)) if v.type == ANY_OBJECT else v
            for v in variables
        )
        return replace(owner, **{field: tuple(settled)})

    return rewrite(node, settle)


def with_safe_spelling(theory: T) -> T:
    """The theory with its sets marked as `object` only where that would resolve to the same set again."""
    everything = theory.schema.topmost(theory.schema.class_named)

    def spelled(variable: Variable, owner: Node) -> Variable:
        if not (isinstance(variable.type, Objects) and variable.type.implied):
            return variable
        same = _implied(variable, owner, theory) == variable.classes
        return variable if same else replace(variable, type=Objects(variable.classes))

    def settle(owner: Any) -> Any:
        if isinstance(owner, Relation | Function | Attribute):
            return _retyped(owner, lambda type: type if type.classes == everything else Objects(type.classes))
        if field := _variables_field(owner):
            return replace(owner, **{field: tuple(spelled(v, owner) for v in getattr(owner, field))})
        return owner

    return rewrite(theory, settle)


def _retyped(declaration: Relation | Function | Attribute, change: Callable[[Objects], Type]) -> Node:
    changed: dict[str, Any] = {}
    if not isinstance(declaration, Attribute):
        changed["places"] = tuple(map(change, declaration.places))
    if not isinstance(declaration, Relation) and isinstance(declaration.type, Objects):
        changed["type"] = change(declaration.type)
    return replace(declaration, **changed)


def _variables_field(node: Node) -> str | None:
    if isinstance(node, Definition | ActionType):
        return "parameters"
    return "variables" if isinstance(node, Binder) else None


def _implied(variable: Variable, owner: Node, theory: Theory) -> tuple[str, ...]:
    schema = theory.schema
    possible = set(schema.class_named)
    waiting: list[tuple[str, Node]] = [(variable.name, owner)]
    if isinstance(owner, ActionType):
        place = owner.parameters.index(variable)
        triggers = ((rule.trigger(owner.name), rule) for rule in theory.rules_about[owner.name])
        waiting += [(t.arguments[place], rule) for t, rule in triggers if t and len(t.arguments) > place]
    followed: set[tuple[str, str]] = set()
    while waiting:
        name, scope = waiting.pop()
        for use in _uses(name, scope):
            if isinstance(use, Attr):
                having = {cls for cls in possible if use.name in schema.attributes(cls)}
                if not having:
                    known = [attribute for cls in sorted(possible) for attribute in schema.attributes(cls)]
                    message = f"no class that `{name}` can have has the attribute `{use.name}`"
                    raise RulekitError(message + suggest(use.name, known), use.span)
                possible = having
            elif definition := theory.definition_named.get(use.definition):
                for argument, parameter in zip(use.arguments, definition.parameters):
                    if argument != Var(name) or (definition.name, parameter.name) in followed:
                        continue
                    followed.add((definition.name, parameter.name))
                    if parameter.type == ANY_OBJECT:
                        waiting.append((parameter.name, definition))
                    else:  # A clash is left for the type check, which names the call.
                        possible = possible.intersection(schema.with_subclasses(parameter.classes)) or possible
    return schema.topmost(possible)


def _uses(name: str, scope: Node) -> Iterator[Attr | Call]:
    """The attributes read from a variable, and the calls that it is passed to."""
    for node in children(scope):
        if isinstance(node, Attr) and node.owner == Var(name):
            yield node
        elif not (isinstance(node, Binder) and any(variable.name == name for variable in node.variables)):
            if isinstance(node, Call) and Var(name) in node.arguments:
                yield node
            yield from _uses(name, node)
