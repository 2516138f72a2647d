"""The one root exception, the one kind of warning, and the places in files that they point to."""

import difflib
import importlib.util
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

_SHOWN_WIDTH = 140
_MOST_CHOICES = 30


@dataclass(frozen=True, slots=True)
class Span:
    """A place in a file. Lines and columns count from 1, and 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    width: int = 1
    text: str = field(default="", repr=False)
    """The whole line, to show with a caret."""

    def __str__(self) -> str:
        return ":".join([self.file, *(str(n) for n in (self.line, self.column) if n)])

    def excerpt(self) -> str:
        """The line with carets under the place, cut to a width that a terminal shows."""
        if not (self.text.strip() and self.column):
            return ""
        cut = max(0, self.column - _SHOWN_WIDTH + 20)
        shown = "".join(c if c.isprintable() else " " for c in self.text[cut : cut + _SHOWN_WIDTH]).rstrip()
        indent = self.column - 1 - cut
        return f"{shown}\n{' ' * indent}{'^' * max(1, min(self.width, len(shown) - indent))}"


class RulekitError(Exception):
    """Bad input. The text starts with `file:line` when a file is to blame."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message, span)
        self.message = message
        self.span = span

    def __str__(self) -> str:
        if self.span is None:
            return self.message
        return f"{self.span}: {self.message}\n{self.span.excerpt()}".rstrip()

    def at(self, span: Span | None) -> "RulekitError":
        """This error, placed at `span` unless it has a place already."""
        return self if self.span else type(self)(self.message, span)


class RulekitWarning(UserWarning):
    """Input that was accepted, but may not mean what its author thinks."""


def warn(message: str, span: Span | None = None, label: str = "warning") -> None:
    warnings.warn(f"{span}: {label}: {message}" if span else f"{label}: {message}", RulekitWarning, stacklevel=2)


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else all of them."""
    names = {candidate.casefold(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.casefold(), names, n=1):
        return f"; did you mean `{names[close[0]]}`?"
    return choices(names.values())


def choices(known: Iterable[str]) -> str:
    """The end of a message that lists the valid names."""
    names = list(known)
    more = ", ..." if len(names) > _MOST_CHOICES else ""
    return f"; choose from {', '.join(names[:_MOST_CHOICES])}{more}" if names else ""


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 rule`, `1,200 rules`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def require_extra(extra: str, *modules: str, purpose: str) -> None:
    """Say in one line how to install an extra whose modules are missing."""
    if not all(importlib.util.find_spec(module) for module in modules):
        raise RulekitError(f'{purpose} needs the `{extra}` extra: run pip install ".[{extra}]" in the rulekit checkout')


@contextmanager
def errors_at(span: Span | None) -> Iterator[None]:
    """An error inside that has no place gets this one."""
    try:
        yield
    except RulekitError as mistake:
        raise mistake.at(span) from None
