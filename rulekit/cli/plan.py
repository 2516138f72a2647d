"""`rulekit plan`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from rulekit.cli.options import Goal, Json, ModelArgument, Seed, TaskArgument
from rulekit.cli.output import print_json
from rulekit.planning.options import MAX_STATES, TIME_LIMIT

if TYPE_CHECKING:
    from rulekit.planning.result import Plan

Search = Annotated[str, Option(metavar="optimal|greedy", help="The cheapest plan, or any plan, sooner.")]
Engine = Annotated[
    str,
    Option(
        metavar="auto|builtin|fast-downward", help="`auto` hands hard classical tasks to Fast Downward, if installed."
    ),
]
Horizon = Annotated[
    int | None,
    Option(min=0, metavar="N", help="Reach the goal within this many steps. By default, a world's own limit."),
]
TimeLimit = Annotated[float, Option(metavar="SECONDS", help="Give up a search after this long.")]
MaxStates = Annotated[int, Option(metavar="N", help="Give up a built-in search after this many states.")]

_EXIT_STATUS = {"solved": 0, "unsolvable": 1, "limit": 3}
_SHOWN_DECISIONS, _SHOWN_CHANGES = 12, 2


def plan(
    model: ModelArgument,
    task: TaskArgument,
    goal: Goal = None,
    search: Search = "optimal",
    engine: Engine = "auto",
    horizon: Horizon = None,
    time_limit: TimeLimit = TIME_LIMIT,
    max_states: MaxStates = MAX_STATES,
    seed: Seed = 0,
    gif: Annotated[Path | None, Option(metavar="FILE", help="Also write the plan as an animated GIF.")] = None,
    as_json: Json = False,
) -> None:
    """Find a cheapest plan, or a policy where chance matters."""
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
        horizon=horizon,
    )
    if as_json:
        print_json(_as_json(found))
    else:
        _show(found)
    if gif and found:
        found.save_gif(gif)
    if found.status == "limit":
        hints = [f"raise --{found.limit.replace('_', '-')}"] if found.limit else []
        hints += ["try --search greedy"] if search == "optimal" and not found.states[0].is_frame else []
        typer.echo(f"A plan may still exist{': ' if hints else ''}{', or '.join(hints)}.", err=True)
    raise typer.Exit(_EXIT_STATUS[found.status])


def _as_json(found: "Plan") -> dict[str, Any]:
    from rulekit.runtime.plain import plain_state

    data = {
        "status": found.status,
        "plan": [str(action) for action in found.actions],
        "cost": found.cost,
        "goal": found.goal,
        "horizon": found.horizon,
        "optimal": found.optimal,
        "searched": found.searched,
        "reason": found.reason or None,
        "success_probability": found.success_probability,
        "expected_steps": found.expected_steps,
        "samples": found.samples,
    }
    policy = []
    for state, action in found.decisions.items():
        later = [
            {"steps_left": left, "action": str(late)} for left, late in found.late_decisions.get(state, {}).items()
        ]
        policy.append({"state": plain_state(state), "action": str(action), **({"later": later} if later else {})})
    return {**data, "policy": policy} if policy else data


def _show(found: "Plan") -> None:
    from rich.text import Text

    from rulekit.cli.console import drawing_text, out, rules_text
    from rulekit.drawing.glyphs import draw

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
    from rulekit.drawing.words import describe_changes

    decisions = [*found.decisions.items()]
    rows = table("Where it differs from the start", "Do")
    for state, action in decisions[:_SHOWN_DECISIONS]:
        later = [f"{late} from {left} steps left" for left, late in found.late_decisions.get(state, {}).items()]
        advice = [str(action), *later[:_SHOWN_CHANGES], *["..."] * (len(later) > _SHOWN_CHANGES)]
        rows.add_row("; ".join(describe_changes(decisions[0][0], state)) or "nowhere", "; ".join(advice))
    if decisions:
        out.print(rows)
    if len(decisions) > _SHOWN_DECISIONS:
        out.print(f"and {len(decisions) - _SHOWN_DECISIONS:,} less likely states, which --json lists", style="dim")
