"""What a new part of a model takes from the old ones: a rule of another action, and the names of variables."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from rulekit.logic.dependencies import Feature, writes
from rulekit.logic.formulas import Var, Variable
from rulekit.logic.naming import short_name
from rulekit.logic.nodes import map_children, uncommented, walk
from rulekit.logic.printer import KEYWORDS
from rulekit.logic.rules import Rule, Theory, Trigger
from rulekit.logic.substitution import Binder


def retriggered(rule: Rule, action: str, model: Theory) -> Iterator[tuple[Trigger, ...]]:
    """The rule's triggers with the action added, and with it in the place of each; none if its arguments differ."""
    actions = model.schema.action_named
    own, first = actions[action].parameters, rule.triggers[0]
    types = [[p.type if not p.classes else None for p in each] for each in (own, actions[first.action].parameters)]
    if not first.arguments or types[0] == types[1]:
        new = Trigger(action, first.arguments)
        yield (*rule.triggers, new)
        yield from ((*rule.triggers[:n], new, *rule.triggers[n + 1 :]) for n in range(len(rule.triggers)))


def copies(model: Theory, action: str, changed: Collection[Feature]) -> Iterator[Rule]:
    """The rules that write some of what changed, as they would be for the action alone."""
    for rule in model.rules:
        if rule.triggers and not writes(rule, model).isdisjoint(changed):
            for triggers in islice(retriggered(rule, action, model), 1):
                yield uncommented(replace(rule, triggers=triggers[-1:]))


def familiar(top: Any, model: Theory, outer: Collection[str] = ()) -> Any:
    """Each bound variable gets the name that the author always gives to such variables, or a short one."""
    used = {node for node in walk(model) if isinstance(node, Variable)}
    usual = {one.type: one.name for one in used if sum(other.type == one.type for other in used) == 1}
    arguments = [name for trigger in getattr(top, "triggers", ()) for name in trigger.arguments]
    constants = [constant.name for action in model.schema.actions for constant in action.constants]
    reserved = {*outer, *arguments, *constants, *model.schema.object_named, *KEYWORDS}

    def visit(node: Any, names: dict[str, str]) -> Any:
        if isinstance(node, Var | Variable):
            node = replace(node, name=names.get(node.name, node.name))
        for variable in node.variables if isinstance(node, Binder) else ():
            name, taken = usual.get(variable.type), {*reserved, *names.values()}
            names = {**names, variable.name: name if name and name not in taken else short_name(variable, taken, False)}
        return map_children(node, lambda child: visit(child, names))

    return visit(top, {})
