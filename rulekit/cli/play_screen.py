"""The screen and the keys of `rulekit play`."""

import io
import re
from collections.abc import Iterable, Iterator

from prompt_toolkit import ANSI, Application
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import Dimension, FormattedTextControl, HSplit, Layout, Window
from rich.columns import Columns
from rich.console import Console, RenderableType
from rich.text import Text

from rulekit.analysis.playthrough import Playthrough
from rulekit.analysis.possibilities import reward_in_words
from rulekit.cli.console import rules_text
from rulekit.cli.views import indented, prose, show, side_by_side
from rulekit.drawing.closeups import alike, closeups
from rulekit.drawing.glyphs import Drawing
from rulekit.errors import counted
from rulekit.logic.printer import show as show_formula
from rulekit.runtime.places import position_attribute
from rulekit.runtime.transition import Action

_ACTION_KEYS = "123456789abcdefghi"
_ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}
_HEADINGS = {"west": "left", "east": "right", "north": "up", "south": "down", "forward": "up"}
_WATCH_SECONDS = 0.25
_LINES_BESIDES_GRID = 12


class Screen:
    def __init__(self, game: Playthrough, title: str) -> None:
        self.game = game
        self.title = title
        self._page = 0
        self._painted: tuple[tuple[int, int], ANSI, ANSI] | None = None

    def follow(self, lines: Iterable[str]) -> None:
        """Play without a terminal."""
        show(*self._body(None))
        for command in filter(None, map(str.strip, lines)):
            self.game.reload()
            if command == "undo":
                self.game.undo()
            else:
                self.game.step(command)
            show(Text(), *self._body(None))

    def run(self) -> None:
        keys = KeyBindings()
        keys.add("<any>")(self._press)
        body = Window(FormattedTextControl(lambda: self._paint()[0]), height=Dimension(preferred=1))
        footer = Window(FormattedTextControl(lambda: self._paint()[1]), dont_extend_height=True)
        self._app: Application[None] = Application(
            Layout(HSplit([body, footer])), key_bindings=keys, full_screen=True, refresh_interval=_WATCH_SECONDS
        )
        self._app.run()

    def _press(self, event: KeyPressEvent) -> None:
        key = event.key_sequence[0].key
        self._painted = None
        match getattr(key, "value", key):
            case "q" | "c-d":
                event.app.exit()
            case "c-c":
                event.app.exit(exception=KeyboardInterrupt)
            case "u" | "c-h":  # Ctrl-H is Backspace.
                self.game.undo()
            case "r":
                self.game.undo(len(self.game.moves))
            case "c-i":  # Tab
                self._page += 1
            case name if action := self._menu().get(name):
                self.game.step(action)
                self._page = 0

    def _menu(self) -> dict[str, Action]:
        """The actions of this page by their keys, and any that is named like an arrow by that arrow too."""
        actions = self.game.actions()
        start = self._page % (-(-len(actions) // len(_ACTION_KEYS)) or 1) * len(_ACTION_KEYS)
        menu = dict(zip(_ACTION_KEYS, actions[start:]))
        for action in actions:
            for word in re.findall("[a-z]+", action.name.lower()):
                if (arrow := _HEADINGS.get(word, word)) in _ARROWS:
                    menu.setdefault(arrow, action)
        return menu

    def _paint(self) -> tuple[ANSI, ANSI]:
        """The two parts of the screen, drawn anew after a key, a save or a change of size."""
        size = self._app.output.get_size()
        if self.game.reload() or not self._painted or self._painted[0] != size:
            parts = self._body((size.rows, size.columns)), self._footer()
            self._painted = size, _rendered(parts[0], size.columns), _rendered(parts[1], size.columns)
        return self._painted[1:]

    def _body(self, size: tuple[int, int] | None) -> Iterator[RenderableType]:
        game = self.game
        reloaded = f"   reloaded {counted(game.reloads, 'time')}" if game.reloads else ""
        earned = f"   {reward_in_words(game.reward)} so far" if game.model.has_rewards else ""
        yield Text.assemble((self.title, "bold"), f"   step {len(game.moves)}{earned}", (reloaded, "green"))
        if game.problem:
            yield Text(f"{game.problem}\nThe last rules that loaded stay in force.", "red")
        yield from (Text(warning, "yellow") for warning in game.warnings[:3])
        if game.task.goal is not None:
            reached = "  ✓ reached" if game.solved else ""
            yield Text.assemble(("Goal: ", "dim"), rules_text(show_formula(game.task.goal)), (reached, "bold green"))
        yield from (Text(), side_by_side(self._drawings(size)), Text())
        yield from self._last_move()
        if game.over:
            yield Text("The episode has ended.", "bold")

    def _drawings(self, size: tuple[int, int] | None) -> dict[str, Drawing]:
        """The whole level if it fits, and else the part around the object that the rules are about."""
        game = self.game
        states = {"model": game.state} | ({"world": world} if (world := game.true_state) else {})
        drawings = alike([*states.values()])
        if size and position_attribute(game.state):
            rows, height, width = (drawings[0].rows, size[0] - _LINES_BESIDES_GRID, size[1] // (2 * len(states)) - 2)
            if not rows or len(rows) > height or len(rows[0]) > width:
                drawings = closeups([*states.values()], game.protagonist(), max(2, min(height, width) // 2))
        return dict(zip(states, drawings))

    def _last_move(self) -> Iterator[RenderableType]:
        if not self.game.moves:
            return
        move = self.game.moves[-1]
        verdict = ("", "")
        if move.surprise:
            verdict = ("✗ the model is wrong here", "bold red")
        elif move.truth and not move.together:
            verdict = ("the two parted at an earlier step", "yellow")
        elif move.truth:
            verdict = ("✓ the world agrees", "green")
        yield Text.assemble((str(move.action), "bold"), "   ", verdict)
        if move.note:
            yield Text(move.note, "red" if move.surprise else "yellow")
        if explanation := self.game.explanation():
            for line in explanation.lines():  # So that a long line keeps its indent when it is wrapped.
                yield indented(prose([line.lstrip()]), by=len(line) - len(line.lstrip()))

    def _footer(self) -> Iterator[RenderableType]:
        menu = self._menu()
        arrows = {action: f" {_ARROWS[key]}" for key, action in menu.items() if key in _ARROWS}
        keys = {key + arrows.get(action, ""): str(action) for key, action in menu.items() if key not in _ARROWS}
        more = {"Tab": "more actions"} if len(self.game.actions()) > len(_ACTION_KEYS) else {}
        for row in (keys, {**more, "u": "undo", "r": "restart", "q": "quit"}):
            yield Columns((Text.assemble((key, "bold cyan"), f" {name}") for key, name in row.items()), padding=(0, 3))


def _rendered(parts: Iterable[RenderableType], width: int) -> ANSI:
    file = io.StringIO()
    console = Console(file=file, width=width, force_terminal=True, color_system="256", markup=False, emoji=False)
    for part in parts:
        console.print(part)
    return ANSI(file.getvalue().rstrip("\n"))
