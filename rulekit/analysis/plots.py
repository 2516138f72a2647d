"""Pictures of a Neural NID network: its embeddings, its learning curve, and a rollout beside the truth."""

from __future__ import annotations

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from rulekit.analysis.rollouts import Episode, rollout
from rulekit.errors import RulekitError, Span, choices
from rulekit.formats.files import PathLike, write_file
from rulekit.runtime.state import State

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.axes import Axes
    from numpy.typing import NDArray

    from rulekit.learners.neural_nid.fit import Fit
    from rulekit.learners.neural_nid.layout import Layout

_FORMATS = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
"""For each format, the metadata to leave out so that the same network gives the same bytes."""
_MARKERS = "os^vDP<>X*"
_MOST_LABELS = 12


def picture_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in _FORMATS:
        known = choices(f".{name}" for name in _FORMATS)
        raise RulekitError(f"the name must end in a picture format{known}", Span(str(path)))
    return suffix


def draw_network(fit: Fit, episode: Episode | None, path: PathLike) -> None:
    """Write one figure. Without an episode, it has no rollout."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    suffix, image = picture_format(path), BytesIO()
    with rc_context({"text.parse_math": False, "svg.hashsalt": "rulekit", "font.size": 9}):
        figure = Figure(figsize=(10, 7.5 if episode else 3.75), layout="constrained")
        panels = figure.subplots(2 if episode else 1, 2).flatten()
        _draw_embeddings(panels[0], fit)
        _draw_curve(panels[1], fit)
        if episode:
            true = [episode[0].state, *(transition.next for transition in episode)]
            _draw_paths(panels[2], fit.network.layout, true, "The truth: a recorded episode")
            predicted = [true[0], *rollout(fit, episode)]
            _draw_paths(panels[3], fit.network.layout, predicted, "The network, from its first state alone")
        figure.savefig(image, format=suffix, dpi=150, metadata=_FORMATS[suffix])
    write_file(path, image.getvalue())


def principal_components(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """The first two principal components."""
    import numpy as np

    centred = points - points.mean(axis=0)
    flat: NDArray[np.float32] = centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T
    return flat


def _colors(layout: Layout) -> list[str]:
    """For each kind: the colour that it is named after, if any."""
    from matplotlib.colors import CSS4_COLORS

    names = [str(kind).lower() for kind in layout.kinds]
    named = {**CSS4_COLORS, "yellow": "gold", "white": "lightgray", "agent": "black"}
    return [str(named.get(name, f"C{index}")) for index, name in enumerate(names)]


def _draw_embeddings(axes: Axes, fit: Fit) -> None:
    from rulekit.learners.neural_nid.embeddings import embed

    layout, embeddings = fit.network.layout, embed(fit.untied, fit.network)
    points, behaviours = principal_components(embeddings.points), list(dict.fromkeys(embeddings.behaviours))
    colors = dict(zip(layout.kinds, _colors(layout)))
    for index, behaviour in enumerate(behaviours):
        chosen = [n for n, own in enumerate(embeddings.behaviours) if own == behaviour]
        marker, fills = _MARKERS[index % len(_MARKERS)], [colors[embeddings.kinds[n]] for n in chosen]
        axes.scatter(points[chosen, 0], points[chosen, 1], c=fills, marker=marker, alpha=0.7, edgecolors="none")
    if len(colors) <= _MOST_LABELS:
        swatches = [axes.scatter([], [], color=color) for color in colors.values()]
        axes.legend(swatches, [f" {kind}" for kind in colors])  # A label that starts with _ would be hidden.
    axes.set(title="Embeddings before tying; a shape for each behaviour", xlabel="PC 1", ylabel="PC 2")


def _draw_curve(axes: Axes, fit: Fit) -> None:
    axes.semilogy([step for step, _ in fit.curve], [error for _, error in fit.curve])
    axes.yaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="y", which="minor", labelleft=False)
    axes.set(title="Learning curve", xlabel="step", ylabel="cross entropy")


def _draw_paths(axes: Axes, layout: Layout, states: Sequence[State], title: str) -> None:
    """A line for each object: on a line of cells against time, and otherwise seen from above."""
    colors, across = _colors(layout), layout.axes[0]
    for thing, kind in layout.placed(states[0]):
        nudge = 0.5 * ((kind + 0.5) / len(colors) - 0.5)  # Objects in one cell stay apart.
        cells = [layout.cell_of(found) for state in states if (found := state.find(thing.id))]
        xs, ys = zip(*((x + nudge, *others, time)[:2] for time, (x, *others) in enumerate(cells)))
        axes.plot(xs, ys, color=colors[kind], marker=".", alpha=0.8)
        axes.plot(xs[0], ys[0], color=colors[kind], marker="o", markersize=10, alpha=0.8)
    flat = len(layout.axes) == 1
    top, bottom = (0, len(states) - 1) if flat else (layout.axes[1].low, layout.axes[1].high)
    axes.set(title=title, xlim=(across.low - 0.5, across.high + 0.5), ylim=(bottom + 0.5, top - 0.5))
    axes.set(xlabel=layout.position + "[0]" * (not flat), ylabel="step" if flat else f"{layout.position}[1]")
    axes.locator_params(integer=True)
