"""The figures of the Neural NID experiments."""

from __future__ import annotations

from statistics import mean, median
from typing import TYPE_CHECKING

from rulekit.experiments.base import Row
from rulekit.experiments.figures import curves, grouped, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INKS = {"yellow": "gold"}


def comparison(figure: Figure, rows: list[Row]) -> None:
    titles = "Compound error: training split", "Compound error: test split", "Learning curves"
    train, test, learning = panels(figure, *titles)
    curves(train, rows, "step", "train_error", by="model")
    curves(test, rows, "step", "test_error", by="model")
    train.sharey(test)
    curves(learning, rows, "training_step", "cross_entropy", by="model")
    learning.set(xscale="log", yscale="log")


def ablations(figure: Figure, rows: list[Row]) -> None:
    studies = grouped(rows, "study")
    regularisers = grouped(studies["entropy"], "variant")
    titles = [
        *(f"Embeddings: {name}" for name in regularisers),
        *(f"Silhouette and test error, by {weight}" for weight in ("lambda1", "lambda2")),
        "Mean test error after 8 steps",
        "Silhouette and training loss",
        *(f"Compound test error: {study}" for study in ("entropy terms", "K (4 in Table 1)", "attention")),
    ]
    axes = panels(figure, *titles, columns=4)
    for panel, members in zip(axes, regularisers.values()):
        _embeddings(panel, members)
    ends = [row for row in studies["grid"] if "silhouette" in row]
    _cloud(axes[4], ends, "final_error", by="lambda1")
    _cloud(axes[5], ends, "final_error", by="lambda2")
    _weights_table(figure, axes[6], ends)
    _cloud(axes[7], ends, "cross_entropy", by="lambda2")
    axes[7].set_yscale("log")
    for panel, study in zip(axes[8:], ("entropy", "rank", "attention")):
        table_1 = [] if study == "entropy" else regularisers["Table 1"]
        curves(panel, [*table_1, *studies[study]], "step", "test_error", by="variant")


def _embeddings(axes: Axes, rows: list[Row]) -> None:
    first_run = [row for row in rows if row["seed"] == rows[0]["seed"]]
    for color, points in grouped(first_run, "color").items():
        for downhill, slope in grouped(points, "downhill").items():
            x, y = ([row[column] for row in slope] for column in "xy")
            axes.scatter(x, y, color=_INKS.get(color, color), marker="<>"[downhill > 0], alpha=0.6)
    score = median(row["silhouette"] for row in rows if "silhouette" in row)
    axes.set(xlabel=f"PC 1 (markers point downhill; median silhouette {score:.2f})", ylabel="PC 2")


def _cloud(axes: Axes, rows: list[Row], y: str, by: str) -> None:
    for value, members in grouped(rows, by).items():
        axes.scatter([row["silhouette"] for row in members], [row[y] for row in members], s=12, label=f"{value:g}")
    axes.set(xlabel="silhouette, by the true categories", ylabel=y.replace("_", " "))
    axes.legend(title=by, frameon=True)


def _weights_table(figure: Figure, axes: Axes, rows: list[Row]) -> None:
    lines = [grouped(line, "lambda2").values() for line in grouped(rows, "lambda1").values()]
    errors = [[mean(row["final_error"] for row in cell) for cell in line] for line in lines]
    figure.colorbar(axes.imshow(errors, origin="lower", aspect="auto", vmin=0))
    firsts, seconds = ([f"{value:g}" for value in grouped(rows, weight)] for weight in ("lambda1", "lambda2"))
    axes.set_xticks(range(len(seconds)), seconds)
    axes.set_yticks(range(len(firsts)), firsts)
    axes.set(xlabel="lambda2", ylabel="lambda1")
    axes.grid(False)
