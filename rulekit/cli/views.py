"""What the commands that question a model print in common: prose with rule text in it, and states side by side."""

from collections.abc import Iterable, Mapping

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from rulekit.analysis.statements import code_spans, line_of, wording
from rulekit.cli.console import drawing_text, legend_entry, out, rules_text
from rulekit.drawing.closeups import closeups
from rulekit.drawing.glyphs import Drawing, shared_legend
from rulekit.drawing.words import describe
from rulekit.logic.topics import Statement
from rulekit.runtime.state import State

_MARKS = {
    "✓ fired": "bold green",
    "✗ did not fire": "bold red",
    "✗": "bold red",
    "!": "bold yellow",
    "→": "bold",
    "↓": "bold",
}


def prose(lines: Iterable[str], indent: int = 0) -> Text:
    """The lines, with what stands in backticks coloured as rules are."""
    texts = []
    for line in lines:
        text = Text(" " * indent)
        for piece, is_code in code_spans(line):
            text.append(Text.assemble(("`", "dim"), rules_text(piece), ("`", "dim")) if is_code else piece)
        text.highlight_regex(r"\bline \d+:", "dim")
        if mark := next((mark for mark in _MARKS if line.startswith(mark)), None):
            text.stylize(_MARKS[mark], indent, indent + len(mark))
        texts.append(text)
    return Text("\n").join(texts)


def quoted(statement: Statement, sign: Text) -> Text:
    """A statement after a sign, with the number of its first line."""
    lines = rules_text(wording(statement)).split()
    numbers = [str(line_of(statement) or ""), *[""] * (len(lines) - 1)]
    return Text("\n").join(Text.assemble(sign, (f"{n:>4}  ", "dim"), line) for n, line in zip(numbers, lines))


def side_by_side(drawings: Mapping[str, Drawing]) -> RenderableType:
    """Captioned drawings in a row, as far as they fit, and one legend."""
    panels = [
        Text("\n").join([Text(caption, "bold"), drawing_text(drawing, legend=False)])
        for caption, drawing in drawings.items()
    ]
    entries = map(legend_entry, shared_legend([*drawings.values()]))
    legend = Text("\n").join([Text(), *entries])
    return Columns([*panels, legend], padding=(0, 4))


def witness(state: State) -> RenderableType:
    """A small state: its grid if it has one, and every object and fact in it."""
    (drawing,) = closeups([state])
    things = [describe(thing, with_id=True) for thing in state.objects]
    listing = Text("\n".join(dict.fromkeys([*things, *drawing.notes])) or "no object at all")
    grid = drawing_text(Drawing(drawing.rows, [], []))
    return Columns([grid, listing], padding=(0, 3)) if drawing.rows else listing


def indented(*parts: RenderableType, by: int = 4) -> RenderableType:
    return Padding(Group(*parts), (0, 0, 0, by), expand=False)


def show(*parts: RenderableType) -> None:
    """Print without the spaces with which Rich fills the lines of a layout."""
    with out.capture() as captured:
        for part in parts:
            out.print(part, soft_wrap=isinstance(part, Text))
    out.file.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())
    out.file.flush()
