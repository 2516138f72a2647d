"""Models and states as HTML, with inline styles that suit light and dark pages."""

from collections.abc import Sequence
from html import escape

import pygments
from pygments.formatters.html import HtmlFormatter
from pygments.style import Style
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from rulekit.logic.highlight import RulesLexer
from rulekit.logic.rules import Theory
from rulekit.runtime.drawing import EMPTY, SOLID, Drawing, Glyph, draw
from rulekit.runtime.state import State

_MONOSPACE = "font-family: ui-monospace, Menlo, Consolas, monospace"
_CELL, _SMALLEST_CELL, _WIDEST_GRID = 28, 6, 560


class _Colours(Style):
    styles = {  # noqa: RUF012
        Comment: "italic #808a94",
        Keyword: "bold #8460e8",
        Keyword.Type: "nobold #0c9599",
        Operator.Word: "#8460e8",
        Name.Class: "bold #0c9599",
        Name.Function: "#1c7ed6",
        Name.Decorator: "bold #d6336c",
        Name.Attribute: "#0c9599",
        Number: "#d9600f",
        String: "#2f9e44",
    }


def rules_html(text: str) -> str:
    """Text in the rule language as coloured spans."""
    formatter = HtmlFormatter(style=_Colours, noclasses=True, nowrap=True)
    return str(pygments.highlight(text, RulesLexer(), formatter)).rstrip("\n")


def model_html(model: Theory) -> str:
    return f'<pre style="{_MONOSPACE}; line-height: 1.4">{rules_html(str(model))}</pre>'


def state_html(state: State, trail: Sequence[State] = ()) -> str:
    """The state, with the path that its objects take through the later states of `trail`."""
    drawing = draw(state, trail)
    parts = grid_html(drawing) + f"<div>{legend_html(drawing.legend)}{notes_html(drawing.notes)}</div>"
    return f'<div style="display: flex; flex-wrap: wrap; gap: 1em; align-items: flex-start">{parts}</div>'


def grid_html(drawing: Drawing) -> str:
    """The grid as SVG, in which a cell is one unit. Pointing at an object tells what and where it is."""
    if not drawing.rows:
        return ""
    width, height = len(drawing.rows[0]), len(drawing.rows)
    left, top = drawing.origin
    rules = [f"M{x} 0V{height}" for x in range(width + 1)] + [f"M0 {y}H{width}" for y in range(height + 1)]
    cells = (
        f'<g transform="translate({x} {y})">'
        f"<title>{escape(glyph.label)} at ({left + x}, {top + y})</title>{_shape(glyph)}</g>"
        for y, row in enumerate(drawing.rows)
        for x, glyph in enumerate(row)
        if glyph != EMPTY
    )
    lines = f'<path d="{"".join(rules)}" stroke="{EMPTY.colour}" stroke-opacity=".35" stroke-width=".03"/>'
    return _svg(width, height, max(_SMALLEST_CELL, min(_CELL, _WIDEST_GRID // width)), lines + "".join(cells))


def legend_html(legend: Sequence[Glyph]) -> str:
    return "".join(
        f'<div style="font-size: 13px">{_svg(1, 1, 18, _shape(glyph))} {escape(glyph.label)}</div>'
        for glyph in legend
    )


def notes_html(notes: Sequence[str]) -> str:
    return "".join(f'<div style="{_MONOSPACE}; font-size: 13px">{escape(note)}</div>' for note in notes)


def _svg(width: int, height: int, cell: int, content: str) -> str:
    box = f'viewBox="-.02 -.02 {width}.04 {height}.04" width="{width * cell}" height="{height * cell}"'
    style = f"vertical-align: middle; max-width: 100%; height: auto; {_MONOSPACE}"
    return f'<svg role="img" {box} text-anchor="middle" font-weight="bold" style="{style}">{content}</svg>'


def _shape(glyph: Glyph) -> str:
    if glyph.text == SOLID:
        return f'<rect width="1" height="1" fill="{glyph.colour}"/>'
    text = escape(glyph.text.strip())
    if not glyph.label:  # A mark of a path.
        return f'<text x=".5" y=".72" font-size=".68" fill="{glyph.colour}">{text}</text>'
    tile = f'<rect x=".07" y=".07" width=".86" height=".86" rx=".2" fill="{glyph.colour}"/>'
    return f'{tile}<text x=".5" y=".68" font-size=".52" fill="#fff">{text}</text>'
