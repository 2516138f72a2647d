"""The figures of the Neural NID experiments."""

from __future__ import annotations

from statistics import mean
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
    dependent = grouped(rows, "attention")["dependent"]
    usual = grouped(dependent, "K")[4]
    terms = dict(sorted(grouped(usual, "terms").items()))
    axes = panels(
        figure,
        *(f"Embeddings, entropy terms: {name}" for name in terms),
        *(f"Silhouette and test error, by {column}" for column in ("lambda1", "lambda2", "K")),
        "Mean test error after 8 steps",
        *(f"Compound test error, by {study}" for study in ("entropy terms", "K", "attention")),
        "Training loss and test error",
        columns=4,
    )
    for panel, members in zip(axes, terms.values()):
        _embeddings(panel, members)
    for panel, column in zip(axes[4:], ("lambda1", "lambda2", "K")):
        _cloud(panel, _finals(dependent), "silhouette", by=column)
    _weights_table(figure, axes[7], _finals(usual))
    curves(axes[8], usual, "step", "test_error", by="terms")
    curves(axes[9], grouped(dependent, "terms")["both"], "step", "test_error", by="K")
    curves(axes[10], grouped(grouped(rows, "K")[4], "terms")["both"], "step", "test_error", by="attention")
    _cloud(axes[11], _finals(dependent), "cross_entropy", by="lambda2")
    axes[11].set_xscale("log")


def _finals(rows: list[Row]) -> list[Row]:
    """One row for each network on the grid of entropy weights."""
    return [row for row in rows if "silhouette" in row and row["lambda1"] and row["lambda2"]]


def _embeddings(axes: Axes, rows: list[Row]) -> None:
    """The network with the median silhouette."""
    points = [row for row in rows if "x" in row]
    for color, members in grouped(points, "color").items():
        for downhill, slope in grouped(members, "downhill").items():
            x, y = ([row[column] for row in slope] for column in "xy")
            axes.scatter(x, y, color=_INKS.get(color, color), marker="<>"[downhill > 0], alpha=0.6)
    [score] = [row["silhouette"] for row in rows if "silhouette" in row and row["seed"] == points[0]["seed"]]
    axes.set(xlabel=f"PC 1 (markers point downhill; silhouette {score:.2f})", ylabel="PC 2")


def _cloud(axes: Axes, rows: list[Row], x: str, by: str) -> None:
    for value, members in grouped(rows, by).items():
        axes.scatter([row[x] for row in members], [row["final_error"] for row in members], s=12, label=f"{value:g}")
    axes.set(xlabel=x.replace("_", " "), ylabel="test error after 8 steps")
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
