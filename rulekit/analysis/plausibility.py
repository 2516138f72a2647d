"""The states that a model seems written for. Only in those does a conflict between its rules count.

Rules for one agent often conflict if there are two, and rules for teleporters if two share a cell. Nobody who
wrote them needs to hear that.
"""

from collections.abc import Iterator

from rulekit.logic.dependencies import scoped, writes
from rulekit.logic.formulas import Attr, Compare, Count, Exists, Expr, Extreme, Not, Sum, Var, Variable, all_of
from rulekit.logic.rules import Choose, Create, Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.topics import statements_of
from rulekit.runtime.places import position_attribute


def plausible(model: Theory) -> Expr:
    """That a class which an action moves has at most one object, and no two objects of a class share a cell."""
    schema, x, y = model.schema, Var("x"), Var("y")
    steered, position = steered_classes(model), position_attribute(schema)
    parents = {parent for cls in schema.classes for parent in cls.parents}
    bans = []
    for cls in (name for name in schema.class_named if name not in parents):
        pair = Variable.of("x", cls), Variable.of("y", cls)
        if cls in steered and sum(named.cls == cls for named in schema.objects) < 2:
            bans.append(Not(Exists(pair, Compare("!=", x, y))))
        elif position and position in schema.attributes(cls):
            place = schema.declared(cls)[position]
            together = Compare(
                "=", *(Attr(each, position, type=place.type, optional=place.optional) for each in (x, y))
            )
            bans.append(Not(Exists(pair, all_of([together, Compare("!=", x, y)]))))
    return all_of(bans)


def steered_classes(model: Theory) -> set[str]:
    """Those that an action changes without choosing among their objects, as `rule left for a: agent` does."""
    steered: set[str] = set()
    for rule in model.rules:
        if len(rule.variables) == 1 and rule.triggers and not any(t.arguments for t in rule.triggers):
            own = model.schema.with_subclasses(rule.variables[0].classes)
            steered.update(feature.name for feature in writes(rule, model) if feature.name in own)
    return steered - {*_plural_classes(model)}


def _plural_classes(model: Theory) -> Iterator[str]:
    """Those of which the model expects several objects: it picks, counts or creates them, or speaks of two at once."""
    for statement in statements_of(model):
        for node, scope in scoped(statement, model):
            single = [variable.classes[0] for variable in scope.values() if len(variable.classes) == 1]
            yield from (cls for cls in single if single.count(cls) > 1)
            if isinstance(node, Create):
                yield node.cls
            if isinstance(node, ActionType | Count | Sum | Extreme | Choose):
                variables = node.parameters if isinstance(node, ActionType) else node.variables
                yield from (variable.classes[0] for variable in variables if len(variable.classes) == 1)
