"""Transitions cut down to what version 1 of the language can say, for the learners that know no more."""

from dataclasses import replace

from rulekit.errors import RulekitError, warn
from rulekit.logic.numbers import Rational
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Transition


class Restriction:
    """Leaves out new objects, functions and attributes that are `none`, and refuses decimals and frames."""

    def __init__(self) -> None:
        self._warned_of_objects = self._warned_of_functions = False

    def __call__(self, transition: Transition) -> Transition:
        if transition.state.is_frame:
            raise RulekitError("this method follows objects by their ids, which frames lack; use mdl", transition.span)
        try:
            state, after = _restricted(transition.state), _restricted(transition.next)
        except RulekitError as error:
            raise error.at(transition.span) from None
        if transition.state.functions and not self._warned_of_functions:
            warn("this method ignores the values of functions; mdl learns them", transition.span)
            self._warned_of_functions = True
        if state is not transition.state or after is not transition.next:
            _refuse_changes_of_none(transition)
        if new := new_objects(after, state):
            if not self._warned_of_objects:
                warn(f"{new[0].cls} {new[0].id} appeared during a step; this method ignores that", transition.span)
            after, self._warned_of_objects = after.updated(delete=new), True
        same = state is transition.state and after is transition.next
        return transition if same else replace(transition, state=state, next=after)


def _refuse_changes_of_none(transition: Transition) -> None:
    for old, new in transition.changed_objects():
        for name, value in old.attributes.items():
            if new and (value is None) != (new.attributes.get(name, value) is None):
                raise RulekitError(
                    f"`{name}` is sometimes none, which this method cannot learn; use mdl", transition.span
                )


def _restricted(state: State) -> State:
    unusual = [
        group
        for group in state.groups.values()
        if any(kind is Rational or kind is type(None) for shape in group.shapes for _, kind in shape)
    ]
    if not (unusual or state.functions):
        return state
    return State(state.groups, state.tables).updated(_plain(thing) for group in unusual for thing in group)


def _plain(thing: Object) -> Object:
    for name, value in thing.attributes.items():
        if isinstance(value, Rational):
            message = f"`{name}` of object {thing.id} is {value}, not a whole number"
            raise RulekitError(f"{message}; --grid SIZE rounds to steps of that size")
    return Object(thing.id, thing.cls, {name: value for name, value in thing.attributes.items() if value is not None})
