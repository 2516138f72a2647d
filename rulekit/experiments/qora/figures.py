"""The figures of the QORA experiments. A panel's letter is that of the paper."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rulekit.experiments.base import Row
from rulekit.experiments.figures import curves, grouped, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_EMD = "error (EMD)"


def networks(figure: Figure, rows: list[Row]) -> None:
    learning, moved = panels(figure, "(a) 8x8 walls, n steps a level", "(b) Then other sizes, unseen")
    _errors(learning, rows)
    _transfers(moved, rows)
    learning.set(yscale="log", xlim=(100, None))
    moved.set_yscale("log")


def walls(figure: Figure, rows: list[Row]) -> None:
    learning, moved = panels(figure, "(c) 8x8 walls, n steps a level", "(d) Then other sizes, unseen")
    _errors(learning, rows)
    _transfers(moved, rows)
    moved.sharey(learning)


def transfer(figure: Figure, rows: list[Row]) -> None:
    titles = "(a) 8x8 doors", "(a) Then 16x16 doors, with two colours", "(b) One fish", "(b) Then more fish, unseen"
    doors, larger, fish, school, lights, complex4 = panels(figure, *titles, "(c) Lights", "(d) complex(4)", columns=2)
    studies = grouped(rows, "study")
    _errors(doors, [row for row in studies["doors"] if "seen_since" not in row])
    _errors(larger, studies["doors"], x="seen_since")
    _errors(fish, studies["fish"])
    _transfers(school, studies["fish"])
    _errors(lights, studies["lights"])
    _errors(complex4, studies["complex"])
    complex4.set_yscale("symlog", linthresh=0.001)
    complex4.set_ylim(bottom=0)


def alpha(figure: Figure, rows: list[Row]) -> None:
    axes = panels(figure, "(a) Walls", "(b) Walls, at the end", "(c) Fish", "(d) Fish, at the end", columns=2)
    for (learning, candidates), members in zip((axes[:2], axes[2:]), grouped(rows, "world").values()):
        _errors(learning, members)
        _cloud(candidates, [row for row in members if row["seen"] == row["observations"]], "alpha", "candidates")
        candidates.set_xscale("log")


def samples(figure: Figure, rows: list[Row]) -> None:
    studies = grouped(rows, "study")
    titles = (f"({letter}) {study}(n)" for letter, study in zip("abcd", studies))
    for panel, members in zip(panels(figure, *titles, columns=2), studies.values()):
        curves(panel, members, "n", "last_error", by="label")
        panel.set(ylabel="observations to the last error", xticks=list(grouped(members, "n")))
    panel.set_yscale("log")


def times(figure: Figure, rows: list[Row]) -> None:
    titles = "(5a, c, e) Until the last error", "(5b, d) Each window of observations", "(5f) paths(3, 20)"
    axes = panels(figure, *titles, "Predictions", "(6a) 8x8 walls, NPE in batches", "(6b) 10x10 walls, no batches")
    studies = grouped(rows, "study")
    sets = studies["sets"]
    curves(axes[0], [row for row in sets if not row["converged"]], "actions", "observe_us", by="label")
    _cloud(axes[1], sets, "candidates", "observe_us")
    curves(axes[3], sets, "actions", "predict_us", by="label")
    for panel, study in zip((axes[2], *axes[4:]), ("paths", "batches", "no batches")):
        curves(panel, studies[study], "seen", "observe_us", by="label")
        panel.set_xlabel("observations")
    for panel in axes:
        panel.set(yscale="log", ylabel="µs an observation")
    axes[1].set_xscale("log")
    axes[1].legend(frameon=True)
    axes[3].set_ylabel("µs a prediction")


def planning(figure: Figure, rows: list[Row]) -> None:
    plans, acting = panels(figure, "Plans as good as the oracle's", "Acting in walls, from no rules")
    curves(plans, rows, "observations", "optimal", by="label")
    plans.set(xscale="log", ylim=(0, 1.05), ylabel="share of the tasks")
    curves(acting, rows, "episode", "steps", by="label")
    acting.set_ylim(bottom=0)


def _errors(axes: Axes, rows: list[Row], x: str = "seen") -> None:
    curves(axes, shown := [row for row in rows if x in row], x, "error", by="label")
    axes.set_xscale("symlog", linthresh=10, linscale=0.3)
    axes.set(xlabel="observations", ylabel=_EMD, xlim=(0, max(row[x] for row in shown)))


def _transfers(axes: Axes, rows: list[Row]) -> None:
    """The worlds stand side by side, in the order in which they were tested."""
    worlds = list(grouped(rows, "transfer"))
    placed = [{**row, "place": worlds.index(row["transfer"])} for row in rows if "transfer" in row]
    curves(axes, placed, "place", "transfer_error", by="label")
    axes.set_xticks(range(len(worlds)), [_short(world) for world in worlds])
    axes.set(xlabel="", ylabel=_EMD)


def _short(world: str) -> str:
    return "\n".join(setting for setting in world.partition(":")[2].split(",") if not setting.startswith("steps"))


def _cloud(axes: Axes, rows: list[Row], x: str, y: str) -> None:
    for label, members in grouped(rows, "label").items():
        axes.scatter([row[x] for row in members], [row[y] for row in members], s=12, alpha=0.6, label=label)
    axes.set(xlabel=x, ylabel=y)
