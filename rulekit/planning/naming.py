"""Standard ids for created objects, so that a search meets a state once, however its objects came about."""

from collections.abc import Mapping, Set
from typing import Any

from rulekit.logic.dependencies import Feature, deleted_classes
from rulekit.planning.relevance import changing_part
from rulekit.runtime.fresh import FreshIds, canonical_order, with_ids
from rulekit.runtime.model import Model
from rulekit.runtime.state import Group, Id, State
from rulekit.runtime.transition import Action


class Naming:
    """An object of the start also gets a standard id if its own may be freed and given to a new one of its class."""

    def __init__(self, model: Model, start: State, created: Set[str], changing: Set[Feature]) -> None:
        self._schema = model.schema
        self._changing = changing
        groups = dict(start.groups)
        for cls in created & deleted_classes(model).keys():
            things = start.group(cls).by_id
            kept = (id for id in things if id in model.schema.object_named or not _may_be_fresh(id))
            groups[cls] = Group({id: things[id] for id in kept})
        self._lasting = State(groups, {})

    def standard(self, state: State) -> tuple[State, dict[Id, Id]]:
        """The changing part of a state under standard ids, and the standard id of each object that has one."""
        part = changing_part(state, self._changing)
        fresh, new = FreshIds(), canonical_order(self._without_fixed_references(part), self._lasting, self._schema)
        ids = {thing.id: fresh.take(thing.cls, self._lasting) for thing in new}
        return with_ids(part, ids, self._schema), ids

    def _without_fixed_references(self, state: State) -> State:
        """A reference that cannot matter must not tell new objects apart."""
        cleared = [
            thing.updated(**dict.fromkeys(fixed))
            for cls, names in self._schema.references.items()
            if (fixed := [name for name in names if Feature("attribute", cls, name) not in self._changing])
            for thing in state.group(cls)
        ]
        return state.updated(cleared) if cleared else state

    def renamed(self, action: Action, ids: Mapping[Any, Id]) -> Action:
        if (declared := self._schema.action_named.get(action.name)) is None:
            return action
        pairs = zip(declared.parameters, action.arguments)
        return Action(action.name, tuple(ids.get(value, value) if p.classes else value for p, value in pairs))


def _may_be_fresh(id: Id) -> bool:
    return isinstance(id, int) or id.startswith("new_")
