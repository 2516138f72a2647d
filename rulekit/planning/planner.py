"""From a task to a `Plan`: the easy answers first, then the search that suits the model."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from math import inf

from rulekit.errors import RulekitError, counted
from rulekit.logic.dependencies import reads
from rulekit.logic.formulas import Exists, Expr, conjuncts
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import nnf
from rulekit.logic.numbers import plain_number
from rulekit.logic.printer import show, show_type
from rulekit.logic.substitution import expand
from rulekit.planning.bellman_ford import bellman_ford
from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.certainty import certain_route
from rulekit.planning.costs import least_step_cost
from rulekit.planning.distance import least_steps
from rulekit.planning.endings import ENDED
from rulekit.planning.options import MAX_STATES, Options
from rulekit.planning.packing import Node
from rulekit.planning.relaxed.grounding import ground
from rulekit.planning.relaxed.heuristic import Heuristic
from rulekit.planning.relevance import optimistic
from rulekit.planning.replanning import sampled_policy
from rulekit.planning.replay import followed, replayed
from rulekit.planning.result import Plan
from rulekit.planning.search import a_star, greedy
from rulekit.planning.space import Route, Space
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_EXACT_OUTCOMES = 200_000
"""How many outcomes an exact policy may be built from. A tenth of it for the greedy search."""
_FIRST_TRY_STATES, _FIRST_TRY_SECONDS = MAX_STATES, 10.0
"""What the built-in search may spend on a classical task before `auto` turns to Fast Downward."""


def solve(
    model: Model, start: State, goal: Expr | None, options: Options, avoid: Iterable[tuple[State, Action]] = ()
) -> Plan:
    """Plan for a checked goal, or else for an ending that is no loss, without the steps in `avoid`."""
    budget = Budget(options.time_limit, options.max_states)
    space = Space(model, start, goal, budget, avoid)
    try:
        plan = _without_search(space) or _searched(space, options, budget)
    except _Unsolvable as proof:
        plan = Plan("unsolvable", reason=str(proof))
    except LimitReached as limit:
        plan = Plan("limit", reason=str(limit), limit=limit.limit)
    return replace(
        plan,
        states=plan.states or (start,),
        goal=_shown(space.goal),
        searched=budget.searched,
        counts_steps=not space.has_rewards,
        horizon=options.horizon,
    )


class _Unsolvable(Exception):
    """There is no plan, and this is why."""


def _shown(goal: Expr) -> str:
    return show(goal).replace(show(ENDED), "end")


def _without_search(space: Space) -> Plan | None:
    if space.is_goal(space.first):
        return _plan_of([], space, optimal=True)
    if space.model.evaluator.ended(space.first):
        raise _Unsolvable("the start is a final state, since `ends when` holds there")
    for part in conjuncts(space.goal):
        relaxed = optimistic(nnf(expand(part, space.whole)), space.changing, space.whole)
        if not space.evaluator.compile(relaxed)(space.first):
            raise _Unsolvable(f"`{_shown(part)}` is false, and {_obstacle(relaxed, space)}")
    return None


def _obstacle(condition: Expr, space: Space) -> str:
    for part in walk(condition):
        if isinstance(part, Exists):
            for variable in (variable for variable in part.variables if variable.classes):
                if not any(map(space.first.group, space.whole.schema.with_subclasses(variable.classes))):
                    return f"the task has no `{show_type(variable.type)}`"
    return f"no rule changes {_unchanged(condition, space) or 'that'}"


def _searched(space: Space, options: Options, budget: Budget) -> Plan:
    if options.engine == "fast-downward" and not space.avoid:
        if plan := _by_fast_downward(space, options, budget):
            return plan
    elif options.engine == "auto" and _is_classical(space) and not space.may_gain and find_spec("up_fast_downward"):
        if plan := _builtin_first(space, options, budget):
            return plan
        try:
            if plan := _by_fast_downward(space, options, budget):
                return plan
        except (RulekitError, LimitReached):  # The export was refused, or the planner failed.
            budget.check_time()
        budget.searched = 0
    return _builtin(space, options, budget)


def _is_classical(space: Space) -> bool:
    """Whether there is no chance and no stage, only facts change, and the model alone says what may be done."""
    special = space.model.stochastic or space.model.staged or space.open_parameters or space.avoid or space.may_lose
    return space.only_facts_change and not special


def _builtin_first(space: Space, options: Options, budget: Budget) -> Plan | None:
    space.budget = Budget(min(_FIRST_TRY_SECONDS, budget.seconds_left / 3), min(_FIRST_TRY_STATES, budget.states))
    try:
        return _builtin(space, options, space.budget)
    except LimitReached as limit:
        if limit.limit == "max_states" and budget.states < _FIRST_TRY_STATES:  # The user asked for a small search.
            raise
        return None
    finally:
        budget.searched, space.budget = space.budget.searched, budget


def _by_fast_downward(space: Space, options: Options, budget: Budget) -> Plan | None:
    """None if the built-in search must take over. An export holds no horizon, and only a range of numbers."""
    from rulekit.planning.downward import fast_downward

    optimal = options.search == "optimal"
    whole = not space.open_parameters and not space.created
    whole &= all(feature.kind in ("relation", "objects") for feature in space.changing)
    route = fast_downward(space, optimal, budget)
    if route is None and whole:
        raise _Unsolvable("Fast Downward has proved it")
    return None if route is None or len(route) > options.most_steps else _plan_of(route, space, optimal and whole)


def _builtin(space: Space, options: Options, budget: Budget) -> Plan:
    if space.model.stochastic:
        return _policy(space, options, budget)
    if space.first.is_frame and not (space.has_rewards or space.avoid) and (plan := _on_frames(space, options, budget)):
        return plan
    if options.search == "greedy":
        route, proved = greedy(space, _heuristic(space, budget), options.most_steps, budget), False
    else:
        route, proved = _cheapest(space, options, budget)
    if route is None:
        raise _exhausted(space, options, budget)
    return _plan_of(route, space, proved and not space.open_parameters)


def _on_frames(space: Space, options: Options, budget: Budget) -> Plan | None:
    """None if the model does not suit the search of many frames at once."""
    from rulekit.planning.frames import NotArrays, shortest_plan  # NumPy is slow to import.

    try:
        actions = shortest_plan(space, options.most_steps, budget)
    except NotArrays:
        budget.searched = 0
        return None
    if actions is None:
        raise _exhausted(space, options, budget)
    return _plan_of(followed(space, actions, "The search of frames"), space, optimal=True)


def _cheapest(space: Space, options: Options, budget: Budget) -> tuple[Route | None, bool]:
    """A route, and whether it is proved to be the cheapest."""
    if _is_classical(space):
        from rulekit.planning.ground import NotGround, OutOfReach, cheapest_plan  # NumPy is slow to import.

        with suppress(NotGround):
            try:
                actions = cheapest_plan(space, budget)
            except OutOfReach as lost:
                raise _out_of_reach(lost.part) from None
            route = None if actions is None else followed(space, actions, "The ground search")
            if route is None or len(route) <= options.most_steps:
                return route, True
            if not space.has_rewards:
                raise _Unsolvable(f"the shortest plan has {counted(len(route), 'step')}, which is past the horizon")
            budget.searched = 0
    if space.may_gain:
        return bellman_ford(space, options.most_steps, budget, acting=not options.scored)
    least_cost = least_step_cost(space.model) if space.has_rewards else None
    return a_star(space, least_steps(space), least_cost, options.most_steps, budget), True


def _policy(space: Space, options: Options, budget: Budget) -> Plan:
    from rulekit.planning.policies import TooLarge, exact_policy  # SciPy is slow to import.

    def certain() -> Plan | None:
        route = certain_route(space, options.most_steps, budget) if options.search == "optimal" else None
        return _plan_of(route, space, not (space.open_parameters or space.may_gain)) if route else None

    # Where objects are created, the states have no end, and listing them would only use up the time.
    endless = bool(space.created) and not (space.first.is_frame or space.may_gain)
    if endless and (plan := certain()):
        return plan
    most, horizon = max(_EXACT_OUTCOMES, options.max_states // 5), options.horizon
    try:
        plan = exact_policy(space, most if options.search == "optimal" else most // 10, horizon, budget)
    except TooLarge:
        budget.check_time()
        return (not endless and certain()) or sampled_policy(space, _heuristic(space, budget), budget, options)
    if plan is None:
        raise _exhausted(space, options, budget)
    return plan


def _heuristic(space: Space, budget: Budget) -> Heuristic:
    heuristic = Heuristic(ground(space, budget))
    if heuristic.graph.exact and (lost := heuristic.out_of_reach(space.first)):
        raise _out_of_reach(lost[0])
    return heuristic


def _out_of_reach(part: Expr) -> Exception:
    return _Unsolvable(f"no sequence of actions makes `{_shown(part)}` true")


def _exhausted(space: Space, options: Options, budget: Budget) -> Exception:
    searched = f"none of the {budget.searched:,} states that matter and can be reached meets the goal"
    if options.horizon is not None:
        searched = f"the goal cannot be reached in {counted(options.horizon, 'step')}"
    elif budget.searched == 1 and not space.may_lose:
        searched = "no action in the start state brings the goal nearer"
    if space.may_lose:
        searched += ", except by a step whose reward shows a loss"
    elif fixed := _unchanged(space.goal, space):
        searched += f"; note that no rule changes {fixed}"
    for action, parameter in space.open_parameters:
        tried = f"`{parameter.name}` of `{action.name}` only took values from the task and the rules"
        return LimitReached(f"{searched}, but {tried}")
    return _Unsolvable(searched)


def _unchanged(condition: Expr, space: Space) -> str:
    """The attributes, relations and functions of a condition that stay as they are."""
    fixed = sorted(reads(condition, space.whole) - space.changing)
    return " or ".join(f"`{feature}`" for feature in fixed if feature.kind != "objects")


def _plan_of(route: Route, space: Space, optimal: bool) -> Plan:
    steps = [*zip([space.start, *(node for _, node in route)], (action for action, _ in route))]
    evaluator = space.model.evaluator
    rewards = (evaluator.predict(space.state(node), action).payoff.reward for node, action in steps)
    last = dict(steps)

    def act(node: Node, left: int | None) -> Action | None:
        """Only a plan that gains by going round until the horizon comes to a state twice."""
        if len(last) < len(steps):
            return next((a for n, (at, a) in enumerate(steps) if at == node and len(steps) - n <= (left or inf)), None)
        return last.get(node)

    return Plan(
        "solved",
        *replayed(space, route),
        optimal=optimal,
        success_probability=1.0,
        expected_steps=float(len(route)),
        cost=plain_number(-sum(rewards)) if space.has_rewards else len(route),
        _policy=space.policy(act),
    )
