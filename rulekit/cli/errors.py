"""What `rulekit eval --errors` prints."""

from collections.abc import Iterable

from rich.text import Text

from rulekit.analysis.mistakes import Mistake
from rulekit.analysis.statements import citation
from rulekit.analysis.tally import find_mistakes
from rulekit.cli.views import indented, prose, show, side_by_side
from rulekit.errors import counted
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition

_DRAWN_GROUPS = 10


def show_errors(model: Model, transitions: Iterable[Transition]) -> None:
    mistakes = find_mistakes(model, transitions)
    if not mistakes.groups:
        show(Text(), Text(f"No mistake in {counted(mistakes.transitions, 'transition')}.", "bold green"))
    for n, group in enumerate(mistakes.groups):
        count = (
            (f"{group.count:,} unlikely", "bold yellow") if group.by_chance else (f"{group.count:,} wrong", "bold red")
        )
        show(Text(), Text.assemble(count, "  ", prose([group.title()])), prose(group.diagnosis(), indent=4))
        if n < _DRAWN_GROUPS and not group.by_chance:
            _show_example(group)
    if mistakes.never_fired:
        show(Text(), Text("Never fired", "bold yellow"))
        show(prose((citation(rule) for rule in mistakes.never_fired), indent=4))


def _show_example(group: Mistake) -> None:
    example = group.example
    span = example.transition.span
    show(Text(f"    For example, on {example.transition.action}{f' at {span}' if span else ''}:"), Text())
    show(indented(side_by_side(example.drawings())), Text())
    show(prose(example.lines(), indent=4))
