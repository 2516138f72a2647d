"""`rulekit worlds` and `rulekit record`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rulekit.cli.options import Grid, Seed, WorldArgument


def worlds(
    name: Annotated[
        str | None, Argument(metavar="WORLD", help="A world, perhaps with parameters: doors:size=12.")
    ] = None,
    seed: Seed = 0,
    grid: Grid = None,
) -> None:
    """List the worlds, or show one's parameters and a level."""
    from dataclasses import fields, is_dataclass

    from rulekit.cli import console
    from rulekit.drawing.glyphs import draw
    from rulekit.worlds.catalog import WORLDS, make_world

    if name is None:
        table = console.table("world", "learner", "")
        for listed in WORLDS.values():
            table.add_row(listed.name, listed.method, _summary(listed))
        table.add_row("gym:ENV_ID", "mdl", "Any Gymnasium environment with discrete actions.")
        console.out.print(table)
        return
    world = make_world(name, grid)
    episode = world.start(seed)
    console.out.print(f"{world.name}: {_summary(world)}\n", soft_wrap=False)
    if is_dataclass(world):
        table = console.table("parameter", "value", "")
        for field in fields(world):
            table.add_row(field.name, str(getattr(world, field.name)), field.metadata.get("help", ""))
        console.out.print(table, "")
    console.out.print(console.drawing_text(draw(episode.state)))
    console.out.print(f"\nactions: {', '.join(dict.fromkeys(action.name for action in episode.actions()))}")
    if goal := episode.goal():
        console.out.print(f"goal: {goal}")


def _summary(world: Any) -> str:
    return str(world.__doc__ or "").partition("\n")[0]


def record(
    world: WorldArgument,
    output: Annotated[Path, Option("-o", "--output", help="A .jsonl file; .gz or .xz after it compresses.")],
    steps: Annotated[int, Option(metavar="N", min=1, max=10**9, help="How many transitions.")] = 3000,
    seed: Seed = 0,
    grid: Grid = None,
) -> None:
    """Write random play in a world as a recording."""
    from rulekit.api import scoring
    from rulekit.cli.console import err
    from rulekit.errors import counted

    scoring.record(world, output, steps=steps, seed=seed, grid=grid)
    err.print(f"Wrote {counted(steps, 'transition')} to {output}.")
