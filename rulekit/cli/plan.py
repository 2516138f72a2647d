"""`rulekit plan`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from rulekit.cli.options import Goal, Json, ModelArgument, Seed, TaskArgument
from rulekit.planning.options import MAX_STATES, TIME_LIMIT

if TYPE_CHECKING:
    from rulekit.planning.result import Plan

Search = Annotated[str, Option(metavar="optimal|greedy", help="The fewest steps, or any plan, sooner.")]
Engine = Annotated[str, Option(metavar="builtin|fast-downward", help="The latter needs the `planner` extra.")]
TimeLimit = Annotated[float, Option(metavar="SECONDS", help="Give up a search after this long.")]
MaxStates = Annotated[int, Option(metavar="N", help="Give up a search after this many states.")]

_EXIT_STATUS = {"solved": 0, "unsolvable": 1, "limit": 3}
_SHOWN_DECISIONS = 12


def plan(
    model: ModelArgument,
    task: TaskArgument,
    goal: Goal = None,
    search: Search = "optimal",
    engine: Engine = "builtin",
    time_limit: TimeLimit = TIME_LIMIT,
    max_states: MaxStates = MAX_STATES,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Find a plan of fewest steps, or a policy where chance matters."""
    from rulekit.api import planning

    found = planning.plan(
        model,
        task,
        goal,
        search=search,
        engine=engine,
        time_limit=time_limit,
        max_states=max_states,
        seed=seed,
    )
    if as_json:
        from rulekit.cli.console import print_json

        print_json(_as_json(found))
    else:
        _show(found)
    if found.status == "limit":
        hint = "--time-limit or --max-states" + (", or try --search greedy" if search == "optimal" else "")
        typer.echo(f"A plan may still exist: raise {hint}.", err=True)
    raise typer.Exit(_EXIT_STATUS[found.status])


def _as_json(found: "Plan") -> dict[str, Any]:
    from rulekit.runtime.plain import plain_state

    data = {
        "status": found.status,
        "plan": [str(action) for action in found.actions],
        "goal": found.goal,
        "optimal": found.optimal,
        "searched": found.searched,
        "reason": found.reason or None,
        "success_probability": found.success_probability,
        "expected_steps": found.expected_steps,
        "samples": found.samples,
    }
    policy = [{"state": plain_state(state), "action": str(action)} for state, action in found.decisions.items()]
    return {**data, "policy": policy} if policy else data


def _show(found: "Plan") -> None:
    from rich.text import Text

    from rulekit.cli.console import drawing_text, out, rules_text
    from rulekit.runtime.drawing import draw

    out.print(drawing_text(draw(found.states[0], found.states[1:])), end="\n\n")
    out.print(Text.assemble(("Goal: ", "bold"), rules_text(found.goal)))
    out.print(str(found), style="bold green" if found else "bold red")
    if found.stochastic:
        _show_decisions(found)
        out.print("One run that succeeds:")
    step = 1
    for action, run in groupby(found.actions):
        times = len([*run])
        out.print(Text.assemble((f"{step:4}  ", "dim"), str(action), (f"  x{times}" if times > 1 else "", "dim")))
        step += times


def _show_decisions(found: "Plan") -> None:
    from rulekit.cli.console import out, table
    from rulekit.runtime.drawing import describe_changes

    decisions = [*found.decisions.items()]
    rows = table("Where it differs from the start", "Do")
    for state, action in decisions[:_SHOWN_DECISIONS]:
        rows.add_row("; ".join(describe_changes(decisions[0][0], state)) or "nowhere", str(action))
    if decisions:
        out.print(rows)
    if len(decisions) > _SHOWN_DECISIONS:
        out.print(f"and {len(decisions) - _SHOWN_DECISIONS:,} less likely states, which --json lists", style="dim")
