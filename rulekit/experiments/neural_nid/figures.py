"""The figures of the Neural NID experiments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rulekit.experiments.base import Row
from rulekit.experiments.figures import curves, grouped, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INKS = {"yellow": "gold"}
_GRID = ("lambda1", "lambda2", "K", "first_kernels")


def comparison(figure: Figure, rows: list[Row]) -> None:
    titles = "The paper's measure: training split", "The paper's measure: test split", "Compound error: test split"
    train, test, errors, learning = panels(figure, *titles, "Learning curves", columns=2)
    rows = sorted(rows, key=lambda row: row["model"] == "reliable")  # Rules have no cross entropy, and shift no colour.
    curves(train, rows, "step", "train_cross_entropy", by="model")
    curves(test, rows, "step", "test_cross_entropy", by="model")
    train.sharey(test)
    curves(errors, rows, "step", "test_error", by="model")
    curves(learning, rows, "training_step", "cross_entropy", by="model")
    learning.set(xscale="log", yscale="log")


def ablations(figure: Figure, rows: list[Row]) -> None:
    studies = grouped(rows, "study")
    terms = grouped(studies["terms"], "terms")
    axes = panels(
        figure,
        *(f"Embeddings, entropy terms: {name}" for name in terms),
        *(f"Silhouette and test error, by {column}" for column in _GRID),
        *(f"Test split, by {study}" for study in ("entropy terms", "K", "attention")),
        "Training loss and test error",
        columns=4,
    )
    for panel, members in zip(axes, terms.values()):
        _embeddings(panel, members)
    networks = [row for row in studies["grid"] if "silhouette" in row]
    for panel, column in zip(axes[4:], _GRID):
        _cloud(panel, networks, "silhouette", by=column)
    curves(axes[8], studies["terms"], "step", "test_cross_entropy", by="terms")
    for panel, study in zip(axes[9:], ("K", "attention")):
        usual = [{**row, study: "Table 1"} for row in terms["both"]]
        curves(panel, [*usual, *studies[study]], "step", "test_cross_entropy", by=study)
    _cloud(axes[11], networks, "cross_entropy", by="lambda2")
    axes[11].set_xscale("log")


def readings(figure: Figure, rows: list[Row]) -> None:
    """A dot for each seed."""
    measures = {"train_error": "Training error", "test_error": "Test error", "test_cross_entropy": "Test cross entropy"}
    axes = panels(figure, *(f"{title} after 8 steps" for title in measures.values()))
    last = grouped(rows, "step")[8]
    figure.set_figheight(1 + 0.2 * len(grouped(last, "reading")))
    for panel, measure in zip(axes, measures):
        panel.scatter([row[measure] for row in last], [row["reading"] for row in last], s=12, alpha=0.4)
        panel.invert_yaxis()
        panel.tick_params(labelleft=panel is axes[0])


def _embeddings(axes: Axes, rows: list[Row]) -> None:
    """The network with the median silhouette."""
    points = [row for row in rows if "x" in row]
    [score] = [row["silhouette"] for row in rows if "silhouette" in row and row["seed"] == points[0]["seed"]]
    for color, members in grouped(points, "color").items():
        for downhill, slope in grouped(members, "downhill").items():
            x, y = ([row[column] for row in slope] for column in "xy")
            axes.scatter(x, y, color=_INKS.get(color, color), marker="<>"[downhill > 0], alpha=0.6)
    axes.set(xlabel=f"PC 1 (markers point downhill; silhouette {score:.2f})", ylabel="PC 2")


def _cloud(axes: Axes, rows: list[Row], x: str, by: str) -> None:
    for value, members in sorted(grouped(rows, by).items()):
        errors = [row["final_cross_entropy"] for row in members]
        axes.scatter([row[x] for row in members], errors, s=8, alpha=0.6, label=str(value))
    axes.set(xlabel=x.replace("_", " "), ylabel="test cross entropy after 8 steps")
    axes.legend(title=by, frameon=True)
