"""Models and states as HTML, with inline styles that suit light and dark pages."""

from collections.abc import Sequence
from html import escape
from math import ceil

import pygments
from pygments.formatters.html import HtmlFormatter
from pygments.style import Style
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from rulekit.drawing.glyphs import EMPTY, SOLID, Drawing, Glyph, draw
from rulekit.drawing.words import applied, value_notes
from rulekit.logic.highlight import RulesLexer
from rulekit.logic.printer import show_value
from rulekit.logic.rules import Theory
from rulekit.runtime.state import Fact, Id, State

_MONOSPACE = "font-family: ui-monospace, Menlo, Consolas, monospace"
_CELL, _SMALLEST_CELL, _WIDEST_GRID = 28, 6, 560
_MOST_LINKED = 10
_BLUE, _TEAL = "#1c7ed6", "#0c9599"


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


def as_html(value: State | Theory) -> str:
    return state_html(value) if isinstance(value, State) else model_html(value)


def model_html(model: Theory) -> str:
    return f'<pre style="{_MONOSPACE}; line-height: 1.4">{rules_html(str(model))}</pre>'


def state_html(state: State, trail: Sequence[State] = ()) -> str:
    """The state, with the path that its objects take through the later states of `trail`."""
    drawing = draw(state, trail)
    parts = f"<div>{picture_html(state, drawing)}</div><div>{legend_html(drawing.legend)}</div>"
    return f'<div style="display: flex; flex-wrap: wrap; gap: 1em; align-items: flex-start">{parts}</div>'


def picture_html(state: State, drawing: Drawing) -> str:
    """The state's grid or else, for a few objects, its facts as a diagram. What neither shows is listed below."""
    if drawing.rows:
        return _grid(drawing) + _notes(drawing.notes)
    drawn = [fact for fact in state.facts if len(fact) in (2, 3)]
    if not 0 < len(state.objects) <= _MOST_LINKED or (not drawn and not _references(state) and drawing.notes):
        return _notes(drawing.notes or ["no object"] * (not state.objects))
    others = (fact for fact in state.facts if fact not in drawn)
    return _diagram(state) + _notes([*(applied(name, row) for name, *row in others), *value_notes(state)])


def _references(state: State) -> list[Fact]:
    """The attributes that hold another object's id. An integer may just be a number, so only text counts."""
    return [
        (name, thing.id, value)
        for thing in state.objects
        for name, value in thing.attributes.items()
        if isinstance(value, str) and value != thing.id and state.find(value)
    ]


def _grid(drawing: Drawing) -> str:
    """The grid as SVG, in which a cell is one unit. Pointing at an object tells what and where it is."""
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


def _diagram(state: State) -> str:
    """A few objects in a row, over their attributes and one-place facts, and an arc for each pair that is linked."""
    things = state.objects
    plain = {t.id: [t.cls, *(f"{name}={show_value(value)}" for name, value in t.attributes.items())] for t in things}
    tags = {id: [*words, *(f[0] for f in state.facts if f[1:] == (id,))] for id, words in plain.items()}
    links: dict[tuple[Id, ...], list[str]] = {}
    for relation, *row in (fact for fact in [*state.facts, *_references(state)] if len(fact) == 3):
        links.setdefault(tuple(row), []).append(str(relation))
    step = max(2.2, 0.27 * max(len(str(word)) for id in tags for word in (id, *tags[id])) + 0.4)
    centre = {thing.id: (n + 0.5) * step for n, thing in enumerate(things)}
    rises = {(a, b): 0.7 + 0.6 * abs(centre[a] - centre[b]) / step + 0.55 * (centre[a] > centre[b]) for a, b in links}
    top = max(rises.values(), default=0) * 0.75 + 0.6
    shapes = [_arc(centre[a], centre[b], top, rises[a, b], ", ".join(names)) for (a, b), names in links.items()]
    for id, x in centre.items():
        width = max(0.9, 0.3 * len(str(id)) + 0.4)
        shapes.append(
            f'<rect x="{x - width / 2:.2f}" y="{top:.2f}" width="{width:.2f}" height=".9" rx=".45" fill="{_BLUE}"/>'
        )
        shapes.append(_words(id, x, top + 0.62, "#fff"))
        for n, tag in enumerate(tags[id]):
            shapes.append(_words(tag, x, top + 1.4 + n / 2, EMPTY.colour if n < len(plain[id]) else _TEAL))
    return _svg(ceil(step * len(things)), ceil(top + 1.1 + max(map(len, tags.values())) / 2), _CELL, "".join(shapes))


def legend_html(legend: Sequence[Glyph]) -> str:
    return "".join(
        f'<div style="font-size: 13px">{_svg(1, 1, 18, _shape(glyph))} {escape(glyph.label)}</div>' for glyph in legend
    )


def _notes(notes: Sequence[str]) -> str:
    return "".join(f'<div style="{_MONOSPACE}; font-size: 13px">{escape(note)}</div>' for note in notes)


def _svg(width: int, height: int, cell: int, content: str) -> str:
    box = f'viewBox="-.02 -.02 {width}.04 {height}.04" width="{width * cell}" height="{height * cell}"'
    style = f"vertical-align: middle; max-width: 100%; height: auto; {_MONOSPACE}"
    return f'<svg role="img" {box} text-anchor="middle" font-weight="bold" style="{style}">{content}</svg>'


def _arc(start: float, end: float, y: float, rise: float, label: str) -> str:
    start, end = start + 0.2, end - 0.2
    curve = f"M{start:.2f} {y:.2f}C{start:.2f} {y - rise:.2f} {end:.2f} {y - rise:.2f} {end:.2f} {y:.2f}"
    arrow = f'<path d="{curve}m-.14 -.26l.14 .26l.14 -.26" fill="none" stroke="{_TEAL}" stroke-width=".05"/>'
    return arrow + _words(label, (start + end) / 2, y - 0.75 * rise - 0.1, _TEAL)


def _words(text: object, x: float, y: float, colour: str) -> str:
    return f'<text x="{x:.2f}" y="{y:.2f}" font-size=".44" fill="{colour}">{escape(str(text))}</text>'


def _shape(glyph: Glyph) -> str:
    if glyph.text == SOLID:
        return f'<rect width="1" height="1" fill="{glyph.colour}"/>'
    text = escape(glyph.text.strip(f" {SOLID}"))
    if not glyph.label and len(text) == 1:  # A mark of a path.
        return f'<text x=".5" y=".72" font-size=".68" fill="{glyph.colour}">{text}</text>'
    tile = (
        f'<rect x=".07" y=".07" width=".86" height=".86" rx="{0.43 if glyph.agent else 0.12}" fill="{glyph.colour}"/>'
    )
    ground = f'<rect width="1" height="1" fill="{glyph.under}" opacity=".55"/>' if glyph.under else ""
    return f'{ground}{tile}<text x=".5" y=".68" font-size=".52" fill="#fff">{text}</text>'
