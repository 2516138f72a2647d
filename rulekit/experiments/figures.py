"""The look that all figures share, and the kind of plot that most of them are."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from io import BytesIO
from typing import TYPE_CHECKING, Any

from rulekit.experiments.base import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANEL_INCHES = (4.2, 3.2)
_STYLE = {
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "font.size": 9,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}


def render(draw: Callable[[Figure, list[Row]], None], rows: list[Row]) -> bytes:
    """The figure as a PNG file."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", "tableau-colorblind10", _STYLE]):
        figure = Figure(figsize=_PANEL_INCHES, layout="constrained")
        draw(figure, rows)
        image = BytesIO()
        figure.savefig(image, format="png", dpi=120)
    return image.getvalue()


def panels(figure: Figure, *titles: str, columns: int = 3) -> list[Axes]:
    """A panel for each title. The figure grows to hold them."""
    columns = min(columns, len(titles))
    lines = -(-len(titles) // columns)
    figure.set_size_inches(columns * _PANEL_INCHES[0], lines * _PANEL_INCHES[1])
    return [figure.add_subplot(lines, columns, place, title=title) for place, title in enumerate(titles, 1)]


def grouped(rows: Iterable[Row], column: str) -> dict[Any, list[Row]]:
    """The rows by their value in a column, in order of appearance. Rows without a value are left out."""
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        if row.get(column) is not None:
            groups.setdefault(row[column], []).append(row)
    return groups


def curves(axes: Axes, rows: Iterable[Row], x: str, y: str, by: str) -> None:
    """The mean of `y` against `x` with a band of one standard error: a curve for each value of `by`."""
    import numpy as np

    for label, members in grouped((row for row in rows if row.get(y) is not None), by).items():
        points = grouped(members, x)
        places = sorted(points)
        samples = [np.array([row[y] for row in points[place]], dtype=float) for place in places]
        mean = np.array([sample.mean() for sample in samples])
        error = np.array([sample.std() / np.sqrt(max(1, len(sample) - 1)) for sample in samples])
        [line] = axes.plot(places, mean, label=str(label), marker="." if len(places) < 20 else "")
        axes.fill_between(places, mean - error, mean + error, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set(xlabel=x.replace("_", " "), ylabel=y.replace("_", " "))
    if axes.lines:
        axes.legend()
