"""From a task to a `Plan`: the easy answers first, then the search that suits the model."""

from collections.abc import Iterable
from dataclasses import replace

from rulekit.logic.dependencies import reads
from rulekit.logic.formulas import Exists, Expr, conjuncts
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import nnf
from rulekit.logic.printer import show, show_type
from rulekit.logic.substitution import expand
from rulekit.planning.budget import Budget, LimitReached
from rulekit.planning.distance import least_steps
from rulekit.planning.options import Options
from rulekit.planning.packing import Node
from rulekit.planning.relaxed.grounding import ground
from rulekit.planning.relaxed.heuristic import Heuristic
from rulekit.planning.relevance import optimistic
from rulekit.planning.result import Plan
from rulekit.planning.sampling import sampled_policy
from rulekit.planning.search import Route, a_star, greedy
from rulekit.planning.space import Space
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_EXACT_OUTCOMES = 200_000
"""How many outcomes an exact policy may be built from. A tenth of it for the greedy search."""


def solve(model: Model, start: State, goal: Expr, options: Options, avoid: Iterable[tuple[State, Action]] = ()) -> Plan:
    """Plan for a checked goal, without the steps in `avoid`."""
    budget = Budget(options.time_limit, options.max_states)
    space = Space(model, start, goal, avoid)
    try:
        plan = _at_a_glance(space) or _searched(space, options, budget)
    except _Unsolvable as proof:
        plan = Plan("unsolvable", reason=str(proof))
    except LimitReached as limit:
        plan = Plan("limit", reason=str(limit))
    return replace(plan, states=plan.states or (start,), goal=show(goal), searched=budget.searched)


class _Unsolvable(Exception):
    """There is no plan, and this is why."""


def _at_a_glance(space: Space) -> Plan | None:
    if space.is_goal(space.first):
        return _plan_of([], space, optimal=True)
    if space.evaluator.ended(space.first):
        raise _Unsolvable("the start is a final state, since `ends when` holds there")
    for part in conjuncts(space.goal):
        hope = optimistic(nnf(expand(part, space.whole)), space.changing, space.whole)
        if not space.evaluator.compile(hope)(space.first):
            raise _Unsolvable(f"`{show(part)}` is false, and {_obstacle(hope, space)}")
    return None


def _obstacle(condition: Expr, space: Space) -> str:
    for part in walk(condition):
        if isinstance(part, Exists):
            for variable in part.variables:
                if not any(map(space.first.group, space.whole.schema.with_subclasses(variable.classes))):
                    return f"the task has no `{show_type(variable.type)}`"
    return f"no rule changes {_unchanged(condition, space) or 'that'}"


def _searched(space: Space, options: Options, budget: Budget) -> Plan:
    optimal = options.search == "optimal"
    if options.engine == "fast-downward" and not space.avoid:
        from rulekit.planning.downward import fast_downward

        # An export holds only a range of numbers. Where they change, it proves nothing, and the search below must.
        whole = all(feature.kind != "attribute" for feature in space.changing) and not space.open_parameters
        if (path := fast_downward(space, optimal, budget)) is not None:
            return _plan_of(path, space, optimal and whole)
        if whole:
            raise _Unsolvable("Fast Downward has proved it")
    if space.model.stochastic:
        return _policy(space, options, budget)
    path = _shortest(space, budget) if optimal else greedy(space, _heuristic(space, budget), budget)
    if path is None:
        raise _exhausted(space, budget)
    return _plan_of(path, space, optimal and not space.open_parameters)


def _shortest(space: Space, budget: Budget) -> Route | None:
    """Where only facts change, the relaxed task also tells which ground actions can matter."""
    if all(feature.kind == "relation" for feature in space.changing):
        graph = _heuristic(space, budget).graph
        space.only = graph.relevant_actions() if graph.exact else None
    return a_star(space, least_steps(space), budget)


def _policy(space: Space, options: Options, budget: Budget) -> Plan:
    from rulekit.planning.policies import TooLarge, exact_policy  # SciPy is slow to import.

    most = max(_EXACT_OUTCOMES, options.max_states // 5)
    try:
        plan = exact_policy(space, most if options.search == "optimal" else most // 10, budget)
    except TooLarge:
        return sampled_policy(space, _heuristic(space, budget), budget, options.seed)
    if plan is None:
        raise _exhausted(space, budget)
    return plan


def _heuristic(space: Space, budget: Budget) -> Heuristic:
    heuristic = Heuristic(ground(space, budget))
    if heuristic.graph.exact and (lost := heuristic.out_of_reach(space.first)):
        raise _Unsolvable(f"no sequence of actions makes `{show(lost[0])}` true")
    return heuristic


def _exhausted(space: Space, budget: Budget) -> Exception:
    searched = f"none of the {budget.searched:,} states that matter and can be reached meets the goal"
    if budget.searched == 1:
        searched = "no action changes anything that matters in the start state"
    if fixed := _unchanged(space.goal, space):
        searched += f"; note that no rule changes {fixed}"
    for action, parameter in space.open_parameters:
        tried = f"`{parameter.name}` of `{action.name}` only took values from the task and the rules"
        return LimitReached(f"{searched}, but {tried}")
    return _Unsolvable(searched)


def _unchanged(condition: Expr, space: Space) -> str:
    """The attributes and relations of a condition that stay as they are."""
    fixed = sorted(reads(condition, space.whole) - space.changing)
    return " or ".join(f"`{feature}`" for feature in fixed if feature.kind != "objects")


def _plan_of(path: Route, space: Space, optimal: bool) -> Plan:
    actions = tuple(action for action, _ in path)
    policy: dict[Node | None, Action] = dict(zip([space.start, *(node for _, node in path)], actions))
    return Plan(
        "solved",
        actions,
        space.replayed(path),
        optimal=optimal,
        success_probability=1.0,
        expected_steps=float(len(path)),
        _policy=lambda state: policy.get(space.node(state)),
    )
