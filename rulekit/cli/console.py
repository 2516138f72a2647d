"""Output. Results go to stdout and messages to stderr; no text is ever read as Rich markup."""

import shlex

from rich.console import Console
from rich.table import Table
from rich.text import Text

from rulekit.drawing.glyphs import Drawing, Glyph

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def rules_text(text: str) -> Text:
    """Text in the rule language, coloured."""
    from rich.syntax import Syntax

    from rulekit.logic.highlight import RulesLexer

    coloured = Syntax("", RulesLexer(), theme="ansi_dark", background_color="default").highlight(text)
    coloured.rstrip()
    return coloured


def drawing_text(drawing: Drawing, legend: bool = True) -> Text:
    lines = [Text.assemble(*(part for glyph in row for part in _coloured(glyph))) for row in drawing.rows]
    if legend:
        entries = [*map(legend_entry, drawing.legend)]
        if len(entries) <= len(lines) and 2 * len(drawing.rows[0] if lines else ()) + 30 <= out.width:
            for line, entry in zip(lines, entries):
                line.append("   ").append(entry)
        else:
            lines += entries
    return Text("\n").join([*lines, *map(Text, drawing.notes)])


def legend_entry(glyph: Glyph) -> Text:
    return Text.assemble(*_coloured(glyph), f" {glyph.label}")


def _coloured(glyph: Glyph) -> list[tuple[str, str]]:
    return [*zip(glyph.text, (glyph.colour, glyph.under))] if glyph.under else [(glyph.text, glyph.colour)]


def table(*columns: str) -> Table:
    """A plain table. Its cells are text, as all that these consoles print."""
    return Table(*columns, box=None, header_style="bold", show_header=any(columns), pad_edge=False)


def suggest_command(*words: object) -> None:
    err.print(Text.assemble(("Next: ", "dim"), (shlex.join(["rulekit", *map(str, words)]), "bold")))
