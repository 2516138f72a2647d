"""From a route through a space back to the model itself: its own ids, and all that the space leaves out."""

from collections.abc import Sequence
from itertools import product

from rulekit.errors import RulekitError
from rulekit.planning.endings import without_end_fact
from rulekit.planning.packing import Node
from rulekit.planning.space import Route, Space
from rulekit.runtime.changes import Slot, Writes, apply, feature_of, is_reference, objects_in, read
from rulekit.runtime.factors import Factor
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action


def replayed(space: Space, route: Route) -> tuple[tuple[Action, ...], tuple[State, ...]]:
    """The actions and the states of the whole model along a route. What cannot matter takes its likeliest course."""
    actions, states = list[Action](), [space.first]
    for action, node in route:
        actions.append(space.in_state(action, space.located(states[-1])[1]) if space.naming else action)
        states.append(_successor(space, states[-1], actions[-1], node))
    return tuple(actions), tuple(map(without_end_fact, states))


def followed(space: Space, actions: Sequence[Action], author: str) -> Route:
    """The route of a plan that was found elsewhere. It is an error if the plan fails."""
    route, node = Route(), space.start
    for number, action in enumerate(actions, 1):
        if (child := space.step(node, action)) is None:
            raise RulekitError(f"{author}'s plan fails in the model: step {number}, `{action}`, cannot be taken")
        route.append((action, node := child))
    if not space.is_goal(space.state(node)):
        raise RulekitError(f"{author}'s plan fails in the model: the goal does not hold at its end")
    return route


def _successor(space: Space, state: State, action: Action, target: Node) -> State:
    prediction = space.whole.evaluator.predict(state, action)
    if not prediction.factors:
        return prediction.base
    wanted = space.state(target)
    options = [_agreeing(space, factor, prediction.base, wanted) for factor in prediction.factors]
    states = (apply(prediction.base, {s: v for part in parts for s, v in part.items()}) for parts in product(*options))
    return next(after for after in states if space.node(after) == target)


def _agreeing(space: Space, factor: Factor, base: State, wanted: State) -> list[Writes]:
    """The likeliest alternative that agrees with the wanted state, or all that may, where ids stand in the way."""

    def is_comparable(slot: Slot) -> bool:
        if not space.naming:
            return True
        things = map(base.find, objects_in(slot))
        return all(t and t.cls not in space.created for t in things) and not is_reference(slot, space.whole.schema)

    slots = {slot for _, writes in factor for slot in writes if feature_of(slot) in space.changing}
    comparable = [*filter(is_comparable, slots)]
    states = ((writes, apply(base, writes)) for _, writes in factor)
    agreeing = [writes for writes, after in states if all(read(after, s) == read(wanted, s) for s in comparable)]
    return agreeing[:1] if len(comparable) == len(slots) and not base.is_frame else agreeing
