"""Names for variables, and definitions for what rules say more than once."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulekit.logic import formulas as f
from rulekit.logic.dependencies import Scope, scoped
from rulekit.logic.formulas import And, Exists, Expr, Not, Or, Var, Variable
from rulekit.logic.nodes import Node, map_children, walk
from rulekit.logic.printer import KEYWORDS
from rulekit.logic.rules import Definition, Rule, T
from rulekit.logic.substitution import Binder, free_variables, fresh
from rulekit.logic.types import BOOL, Int

_WORTH_A_NAME = 18
"""The nodes that a definition must save."""


def with_short_names(theory: T, keep: int = 0) -> T:
    """Each variable is called by the initial of its class, and an argument as its action calls it."""
    schema = theory.schema
    reserved = {*KEYWORDS, *schema.object_named, *(c.name for action in schema.actions for c in action.constants)}

    def visit(node: Any, names: Mapping[str, str]) -> Any:
        if isinstance(node, Var | Variable):
            node = replace(node, name=names.get(node.name, node.name))
        if isinstance(node, Rule) and node.triggers and node.triggers[0].arguments:
            parameters = schema.action_named[node.triggers[0].action].parameters
            names = dict(zip(node.triggers[0].arguments, (parameter.name for parameter in parameters)))
            node = replace(node, triggers=tuple(replace(t, arguments=tuple(names.values())) for t in node.triggers))
        for variable in node.variables if isinstance(node, Binder) else getattr(node, "parameters", ()):
            taken = {*names.values(), *reserved - ({"step"} if isinstance(node, Definition) else set())}
            names = {**names, variable.name: short_name(variable, taken, isinstance(node, Definition))}
        return map_children(node, lambda child: visit(child, names))

    return replace(
        theory,
        definitions=(*theory.definitions[:keep], *(visit(definition, {}) for definition in theory.definitions[keep:])),
        rules=tuple(visit(rule, {}) for rule in theory.rules),
        endings=tuple(visit(ending, {}) for ending in theory.endings),
    )


def short_name(variable: Variable, taken: set[str], parameter: bool) -> str:
    if len(variable.classes) == 1:
        cls = variable.classes[0].lower()
        options = [name for name in (cls[0], cls[:2]) if name.isidentifier()] or ["x"]
        return next(
            (name for name in options if name not in taken and options[0] not in taken), fresh(options[0], taken)
        )
    if variable.classes:
        return fresh("o", taken)
    if not (isinstance(variable.type, Int) and variable.type.size > 1):
        return fresh("n", taken)
    return fresh("step" if parameter and variable.name != "cell" else "way" if variable.among else "cell", taken)


def with_definitions(theory: T) -> T:
    """The theory with a definition for each long condition or term that it has several times."""
    while True:
        uses: dict[tuple[Expr, tuple[Variable, ...]], list[tuple[Node, tuple[Expr, ...]]]] = defaultdict(list)
        for statement in (*theory.rules, *theory.endings):
            for node, scope in scoped(statement, theory):
                if isinstance(node, Exists | f.Forall | And | Or | f.First | f.Count | f.Sum):
                    body, parameters, arguments = _abstracted(node, scope)
                    uses[body, parameters].append((node, arguments))

        def saving(key: tuple[Expr, tuple[Variable, ...]], uses: Any = uses) -> int:
            return (len(uses[key]) - 1) * (sum(1 for _ in walk(key[0])) - len(key[1]) - 1)

        if not uses or saving(best := max(uses, key=saving)) < _WORTH_A_NAME:
            return theory
        theory = _defined(theory, *best, uses[best])


def _abstracted(node: Expr, scope: Scope) -> tuple[Expr, tuple[Variable, ...], tuple[Expr, ...]]:
    """The node as the body of a definition: its free variables become parameters, and so does its one constant step."""
    free = free_variables(node)
    names = [*dict.fromkeys(part.name for part in walk(node) if isinstance(part, Var) and part.name in free)]
    names.sort(key=lambda name: not scope[name].classes)
    arguments: list[Expr] = [*map(Var, names)]
    types = [scope[name].type for name in names]
    steps = {
        part.right for part in walk(node) if isinstance(part, f.Add) and isinstance(part.right, f.Const | f.Vector)
    }
    if len(steps) == 1 and isinstance(step := steps.pop(), f.Const) and isinstance(step.value, tuple):
        arguments.append(step)
        types.append(Int(len(step.value)))
    parameters = tuple(Variable(f"parameter {n}", type) for n, type in enumerate(types))
    replacements = {argument: Var(parameter.name) for argument, parameter in zip(arguments, parameters)}

    def visit(part: Any, names: Mapping[Expr, Expr], depth: int) -> Any:
        if isinstance(part, Var | f.Const):
            return names.get(part, part)
        if isinstance(part, Variable):
            part = replace(part, name=names[Var(part.name)].name)  # type: ignore[union-attr]
        if isinstance(part, Binder):
            names = {**names, **{Var(v.name): Var(f"bound {depth}.{n}") for n, v in enumerate(part.variables)}}
        return map_children(part, lambda child: visit(child, names, depth + isinstance(part, Binder)))

    return visit(node, replacements, 0), parameters, tuple(arguments)


def _defined(theory: T, body: Expr, parameters: tuple[Variable, ...], uses: list[tuple[Node, tuple[Expr, ...]]]) -> T:
    schema = theory.schema
    name = fresh(_name_for(body), {*theory.definition_named, *schema.relation_named, *schema.function_named, *KEYWORDS})
    arguments = {id(node): given for node, given in uses}
    condition = not isinstance(body, f.First | f.Count | f.Sum)

    def visit(node: Any) -> Any:
        if id(node) in arguments:
            return f.Call(name, arguments[id(node)], type=BOOL if condition else None, optional=not condition)
        return map_children(node, visit)

    definitions = (*theory.definitions, Definition(name, parameters, body))
    return replace(
        theory,
        definitions=definitions,
        rules=tuple(map(visit, theory.rules)),
        endings=tuple(map(visit, theory.endings)),
    )


def _name_for(body: Expr) -> str:
    """After what it mentions: `wall_at`, `free`, `count_crate`."""
    nodes = [*walk(body)]
    classes = [cls for node in nodes if isinstance(node, Variable) for cls in node.classes]
    subject = "_or_".join([*dict.fromkeys(classes)][:2])
    relations = [node.relation for node in nodes if isinstance(node, f.Atom)]
    offset = any(isinstance(node, f.Add | f.Sub) for node in nodes)
    match body:
        case f.First(_, _, _, Not()):
            name = f"past_{subject}"
        case f.First():
            name = f"before_{subject}"
        case f.Count() | f.Sum():
            name = f"{type(body).__name__.lower()}_{relations[-1] if relations else subject}"
        case And(parts) if offset and any(isinstance(part, Not) for part in parts):
            name = "can_move"
        case Or() if offset:
            name = "blocked"
        case Exists() if not relations:
            name = f"{subject}_ahead" if offset else f"{subject}_here"
        case _:
            name = f"when_{relations[-1]}" if relations else "condition"
    return name if name.isidentifier() else "condition"
