"""Successive states as an animated GIF."""

from collections.abc import Sequence
from functools import cache
from io import BytesIO
from math import ceil
from textwrap import shorten

from PIL import Image, ImageColor, ImageDraw, ImageFont

from rulekit.drawing.glyphs import EMPTY, SOLID, Canvas, Drawing, Glyph, shared_legend
from rulekit.runtime.state import State

_CELL, _SMALLEST_CELL, _WIDEST_GRID = 36, 4, 480
_MARGIN, _LINE, _LONGEST_LINE = 12, 20, 100
_MOST_STATES = 1_000
_PAUSE_MILLISECONDS = 1_500
_PAPER, _RULE, _INK = "#ffffff", "#e9ecef", "#212529"
_ARROWS = str.maketrans("→←↓↑█", "><v^ ")


def gif(states: Sequence[State], captions: Sequence[str], milliseconds: int = 250) -> bytes:
    """Each state under its caption. Of more than 1,000, every second is shown, or every third, and so on."""
    numbers = [*range(0, len(states) - 1, ceil(len(states) / _MOST_STATES)), len(states) - 1]
    canvas = Canvas([states[n] for n in numbers])
    drawings = [canvas.draw(states[n]) for n in numbers]
    page = _Page(drawings, captions)
    palette = page.image(drawings[0], captions[0]).quantize()  # Its legend has every colour.
    pages = (page.image(drawing, captions[n]) for drawing, n in zip(drawings, numbers))
    images = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in pages)
    next(images).save(
        file := BytesIO(),
        "GIF",
        save_all=True,
        append_images=images,
        duration=[*[milliseconds] * (len(drawings) - 1), _PAUSE_MILLISECONDS],
        loop=0,
        optimize=False,
    )
    return file.getvalue()


class _Page:
    """A caption above the grid, the legend to its right, and notes below."""

    def __init__(self, drawings: Sequence[Drawing], captions: Sequence[str]) -> None:
        rows, legend = drawings[0].rows, shared_legend(drawings)
        columns = len(rows[0]) if rows else 0
        self._cell = max(_SMALLEST_CELL, min(_CELL, _WIDEST_GRID // max(columns, len(rows), 1)))
        left = 2 * _MARGIN + columns * self._cell
        self._top = _MARGIN + _LINE + _MARGIN // 2
        self._bottom = self._top + max(len(rows) * self._cell, len(legend) * _LINE) + _MARGIN // 2
        lines = {*captions, *(note for drawing in drawings for note in drawing.notes)}
        width = max([_MARGIN + max(map(_width, lines)), *(left + _LINE + _width(glyph.label) for glyph in legend)])
        height = self._bottom + _LINE * max(len(drawing.notes) for drawing in drawings)
        self._blank = Image.new("RGB", (width + _MARGIN, height + _MARGIN // 2), _PAPER)
        for n, glyph in enumerate(legend):
            self._blank.paste(_tile(glyph, _LINE - 2), (left, self._top + n * _LINE))
            _write(self._blank, glyph.label, left + _LINE + 2, self._top + n * _LINE)

    def image(self, drawing: Drawing, caption: str) -> Image.Image:
        image = self._blank.copy()
        _write(image, caption, _MARGIN, _MARGIN)
        for y, row in enumerate(drawing.rows):
            for x, glyph in enumerate(row):
                image.paste(_tile(glyph, self._cell), (_MARGIN + x * self._cell, self._top + y * self._cell))
        for n, note in enumerate(drawing.notes):
            _write(image, note, _MARGIN, self._bottom + n * _LINE)
        return image


@cache
def _tile(glyph: Glyph, size: int) -> Image.Image:
    """Drawn large and then shrunk, for smooth edges."""
    ground = glyph.colour if glyph.text == SOLID else _PAPER
    image = Image.new("RGB", (100, 100), ground)
    if glyph.under:
        image = Image.blend(image, Image.new("RGB", image.size, ImageColor.getrgb(glyph.under)), 0.45)
    pen = ImageDraw.Draw(image)
    if glyph.text != SOLID:
        pen.rectangle((0, 0, 99, 99), outline=_RULE, width=2)
    if glyph.text not in (SOLID, EMPTY.text):
        pen.rounded_rectangle((12, 12, 87, 87), 37 if glyph.agent else 12, glyph.colour)
        pen.text((50, 50), glyph.text.translate(_ARROWS).strip(), _PAPER, _font(46), "mm", stroke_width=1)
    return image.resize((size, size), Image.Resampling.BOX)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _width(text: str) -> int:
    return ceil(_font(14).getlength(shorten(text, _LONGEST_LINE)))


def _write(image: Image.Image, text: str, x: int, y: int) -> None:
    ImageDraw.Draw(image).text((x, y), shorten(text, _LONGEST_LINE), _INK, _font(14))
