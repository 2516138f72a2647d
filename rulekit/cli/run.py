"""`rulekit run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from rulekit.cli.options import Goal, Grid, Json, Seed, WorldArgument
from rulekit.cli.output import print_json
from rulekit.cli.plan import Engine, MaxStates, Search, TimeLimit
from rulekit.planning.options import EPISODES, MAX_STATES, MAX_STEPS, TIME_LIMIT

if TYPE_CHECKING:
    from rulekit.agents.runs import Attempt, Run, Surprise

_SHOWN_SURPRISES = 5


def run(
    world: WorldArgument,
    model: Annotated[str | None, Option("--model", metavar="MODEL", help="The rules to plan with.")] = None,
    learn: Annotated[bool, Option("--learn", help="Learn the rules while acting.")] = False,
    method: Annotated[str | None, Option(metavar="qora|mdl", help="By default, what suits the world.")] = None,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="For the learned rules.")] = None,
    goal: Goal = None,
    episodes: Annotated[int, Option(min=1, metavar="N", help="How many levels to play.")] = EPISODES,
    max_steps: Annotated[int, Option(min=1, metavar="N", help="Give up an episode after this many steps.")] = MAX_STEPS,
    search: Search = "greedy",
    engine: Engine = "auto",
    time_limit: TimeLimit = TIME_LIMIT,
    max_states: MaxStates = MAX_STATES,
    seed: Seed = 0,
    discount: Annotated[
        float | None, Option(metavar="FACTOR", help="Play for the return, discounted so, even if there is a goal.")
    ] = None,
    grid: Grid = None,
    gif: Annotated[Path | None, Option(metavar="FILE", help="Write the first episode as an animated GIF.")] = None,
    as_json: Json = False,
) -> None:
    """Act in a world for its goal or its return, and tell where model and world parted."""
    from rulekit.api import planning
    from rulekit.cli import console
    from rulekit.cli.destinations import check_outputs
    from rulekit.errors import RulekitError
    from rulekit.formats.files import write_file

    if (output or method) and not learn:
        raise RulekitError("--method and --output need --learn")
    if output:
        check_outputs(output)
    result = planning.run(
        world,
        model,
        learn=method or learn,
        goal=goal,
        episodes=episodes,
        max_steps=max_steps,
        search=search,
        engine=engine,
        time_limit=time_limit,
        max_states=max_states,
        seed=seed,
        discount=discount,
        grid=grid,
        gif=gif,
        on_episode=_tell,
    )
    if as_json:
        print_json(_as_json(result))
    else:
        if learn:
            console.out.print(console.rules_text(str(result.model)), end="\n\n")
        else:
            _show_surprises(result)
        console.out.print(str(result), style="bold")
    if output:
        write_file(output, str(result.model))


def _tell(attempt: "Attempt") -> None:
    from rulekit.errors import counted

    steps = counted(attempt.steps, "step")
    surprises = f", {counted(len(attempt.surprises), 'surprise')}" if attempt.surprises else ""
    verdict = (
        f"solved in {steps}{surprises}" if attempt.solved else f"failed after {steps}{surprises}: {attempt.failure}"
    )
    if attempt.for_return:
        how = attempt.failure or "the episode ended"
        verdict = f"return {attempt.reward or 0:,.6g} in {steps}{surprises}: {how}"
    typer.echo(f"seed {attempt.seed}: {verdict}", err=True)


def _show_surprises(result: "Run") -> None:
    """The first surprise of each action, and a drawing of the very first."""
    from rulekit.cli.console import drawing_text, out
    from rulekit.drawing.glyphs import draw

    firsts: dict[str, tuple[int, Surprise]] = {}
    for attempt in result.attempts:
        for surprise in attempt.surprises:
            firsts.setdefault(surprise.transition.action.name, (attempt.seed, surprise))
    for number, (seed, surprise) in enumerate([*firsts.values()][:_SHOWN_SURPRISES]):
        if not number:
            out.print("Model and world first parted here:", style="bold")
            out.print(drawing_text(draw(surprise.transition.state)), end="\n\n")
        out.print(f"seed {seed}, step {surprise.step}: {surprise.transition.action}", style="bold")
        out.print(f"  model: {surprise.predicted}\n  world: {surprise.observed}")


def _as_json(result: "Run") -> dict[str, Any]:
    attempts = [
        {
            "seed": attempt.seed,
            "solved": attempt.solved,
            "steps": attempt.steps,
            "failure": attempt.failure,
            "return": attempt.reward,
            "truncated": attempt.truncated,
            "surprises": [
                {
                    "step": s.step,
                    "action": str(s.transition.action),
                    "predicted": s.predicted,
                    "observed": s.observed,
                }
                for s in attempt.surprises
            ],
        }
        for attempt in result.attempts
    ]
    totals = {"episodes": result.episodes, "solved": result.solved, "steps": result.steps}
    return totals | {"mean_return": result.mean_return, "attempts": attempts}
