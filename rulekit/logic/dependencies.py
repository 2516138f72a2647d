"""What formulas read, what effects write, and which definitions depend on which."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Literal, NamedTuple

from rulekit.logic.formulas import Apply, Atom, Attr, Call, Expr, Named, StateTerm, Var, Variable
from rulekit.logic.nodes import Node, children, walk
from rulekit.logic.rules import Assign, Create, Definition, Delete, Rule, SetFact, Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.types import Objects, Type, common_type, type_of_value

Scope = Mapping[str, Variable]


class Feature(NamedTuple):
    """A part of a state: an attribute of a class, a relation, a function, or which objects of a class exist."""

    kind: Literal["attribute", "relation", "function", "objects"]
    name: str
    """The relation, the function, or the object's own class (never a parent that stands for it)."""
    attribute: str = ""

    def __str__(self) -> str:
        return f"{self.name}.{self.attribute}" if self.attribute else self.name


def calls(node: Node) -> list[str]:
    """The definitions that the node calls itself."""
    return [*dict.fromkeys(part.definition for part in walk(node) if isinstance(part, Call))]


def definition_groups(theory: Theory) -> list[tuple[Definition, ...]]:
    """The definitions in groups that call one another, each after those that it needs."""
    named = theory.definition_named
    needs = {name: [callee for callee in calls(named[name]) if callee in named] for name in named}
    try:
        return [(named[name],) for name in TopologicalSorter(needs).static_order()]
    except CycleError:
        import networkx  # Slow to import, and only recursion needs it.

        graph = networkx.DiGraph((callee, name) for name in needs for callee in (name, *needs[name]))
        groups = networkx.condensation(graph)
        members = (groups.nodes[group]["members"] for group in networkx.topological_sort(groups))
        return [tuple(named[name] for name in sorted(names)) for names in members]


def recursive_definitions(theory: Theory) -> dict[str, tuple[Definition, ...]]:
    """Each recursive definition's name, with the group that is solved together with it."""
    groups = [group for group in definition_groups(theory) if len(group) > 1 or group[0].name in calls(group[0])]
    return {definition.name: group for group in groups for definition in group}


def rule_arguments(rule: Rule, theory: Theory) -> tuple[Variable, ...]:
    """The rule's names for its actions' arguments, each ranging over all that its actions allow."""
    arguments: dict[str, Variable] = {}
    for trigger in rule.triggers:
        for name, parameter in zip(trigger.arguments, theory.schema.action_named[trigger.action].parameters):
            if name in arguments and parameter.classes:
                classes = dict.fromkeys((*arguments[name].classes, *parameter.classes))
                arguments[name] = Variable(name, Objects(tuple(classes)))
            else:
                arguments[name] = Variable(name, parameter.type)
    return tuple(arguments.values())


def constants_of(*actions: ActionType) -> tuple[Variable, ...]:
    """The constants that all these actions have, with values of one type."""
    shared = []
    for name, first in actions[0].constant_named.items() if actions else ():
        type: Type | None = type_of_value(first.value)
        for action in actions:
            constant = action.constant_named.get(name)
            type = common_type(type, type_of_value(constant.value)) if type and constant else None
        shared += [Variable(name, type)] if type else []
    return tuple(shared)


def actions_of(rule: Rule, theory: Theory) -> list[ActionType]:
    return [theory.schema.action_named[trigger.action] for trigger in rule.triggers] or [*theory.schema.actions]


def rule_constants(rule: Rule, theory: Theory) -> tuple[Variable, ...]:
    """The constants of its actions that a rule can use: those that its own names do not hide."""
    own = {*(name for trigger in rule.triggers for name in trigger.arguments), *(v.name for v in rule.variables)}
    return tuple(constant for constant in constants_of(*actions_of(rule, theory)) if constant.name not in own)


def scoped(node: Node, theory: Theory, scope: Scope | None = None) -> Iterator[tuple[Node, Scope]]:
    """The node and all below it, each with the variables that it can see."""
    yield node, (scope := scope or {})
    introduced = (
        *((*rule_constants(node, theory), *rule_arguments(node, theory)) if isinstance(node, Rule) else ()),
        *(constants_of(node) if isinstance(node, ActionType) else ()),
        *getattr(node, "parameters", ()),
        *getattr(node, "variables", ()),
    )
    if introduced:
        scope = {**scope, **{variable.name: variable for variable in introduced}}
    for child in children(node):
        yield from scoped(child, theory, scope)


def reads(node: Node, theory: Theory, scope: Scope | None = None) -> set[Feature]:
    """The features on which a formula, rule or action depends, through definitions too.

    What an effect writes counts as read, since the old value decides whether anything changes.
    """

    def existence(*types: object) -> Iterator[Feature]:
        classes = (cls for type in types if isinstance(type, Objects) for cls in type.classes)
        return (Feature("objects", cls) for cls in theory.schema.with_subclasses(classes))

    found: set[Feature] = set()
    visited: set[str] = set()
    waiting: list[tuple[Node, Scope | None]] = [(node, scope)]
    while waiting:
        top, outer = waiting.pop()
        for part, seen in scoped(top, theory, outer):
            match part:
                case Attr(owner, name):
                    found.update(Feature("attribute", cls, name) for cls in _classes(owner, theory, seen))
                    found.update(existence(part.type))
                case Atom(relation):
                    found.add(Feature("relation", relation))
                    found.update(existence(*theory.schema.relation_named[relation].places))
                case Apply(name):
                    found.add(Feature("function", name))
                    found.update(existence(part.type, *theory.schema.function_named[name].places))
                case Variable() | Named(optional=True):
                    found.update(existence(part.type))
                case Call(name) if name not in visited:
                    visited.add(name)
                    waiting.append((theory.definition_named[name], None))
    return found


def writes(node: Node, theory: Theory, scope: Scope | None = None) -> set[Feature]:
    """The features that the effects in a rule, an effect or a whole theory may change."""
    found: set[Feature] = set()
    for part, seen in scoped(node, theory, scope):
        match part:
            case Assign(field=Attr(owner, name)):
                found.update(Feature("attribute", cls, name) for cls in _classes(owner, theory, seen))
            case Assign(field=Apply(function)):
                found.add(Feature("function", function))
            case Create(cls):
                found.add(Feature("objects", cls))
            case SetFact(Atom(relation)):
                found.add(Feature("relation", relation))
            case Delete(target):
                classes = _classes(target, theory, seen)
                found.update(Feature("objects", cls) for cls in classes)
                found.update(references_to(classes, theory))
    return found


def deleted_classes(theory: Theory) -> dict[str, Delete]:
    """Each class whose objects a rule may delete, with an effect that does."""
    return {
        cls: part
        for rule in theory.rules
        if any(isinstance(part, Delete) for part in walk(rule))
        for part, seen in scoped(rule, theory)
        if isinstance(part, Delete)
        for cls in _classes(part.target, theory, seen)
    }


def references_to(classes: Iterable[str], theory: Theory) -> list[Feature]:
    """The attributes and functions that may refer to an object of these classes."""
    schema, targets = theory.schema, set(classes)
    types = {Feature("attribute", c, n): schema.attributes(c)[n] for c, ns in schema.references.items() for n in ns}
    types |= {Feature("function", function.name): function.type for function in schema.functions}
    return [
        feature
        for feature, type in types.items()
        if isinstance(type, Objects) and not targets.isdisjoint(schema.with_subclasses(type.classes))
    ]


def _classes(term: Expr, theory: Theory, scope: Scope) -> tuple[str, ...]:
    schema = theory.schema
    match term:
        case Var(name) if name in scope:
            return schema.with_subclasses(scope[name].classes)
        case Named(name) if name in schema.object_named:
            return (schema.object_named[name].cls,)
        case StateTerm(type=Objects(classes)):
            return schema.with_subclasses(classes)
    return tuple(schema.class_named)


def created_classes(node: Node) -> set[str]:
    return {part.cls for part in walk(node) if isinstance(part, Create)}


def used_definitions(nodes: Iterable[Node], model: Theory) -> list[Definition]:
    """The definitions that the nodes call, directly or through others, in the model's order."""
    used: set[str] = set()
    waiting = list(nodes)
    while waiting:
        new = [name for name in calls(waiting.pop()) if name not in used]
        used.update(new)
        waiting += [model.definition_named[name] for name in new]
    return [definition for definition in model.definitions if definition.name in used]
