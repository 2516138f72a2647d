"""Parsing with one of the Lark grammars, with errors that point into the file."""

import json
from collections.abc import Callable, Container
from functools import cached_property
from typing import Any, TypeVar

from lark import Lark, Token, Transformer, Tree, UnexpectedCharacters, UnexpectedToken
from lark.exceptions import VisitError
from lark.lexer import PatternStr
from lark.tree import Meta

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.logic.numbers import Exact, exact

R = TypeVar("R")

_MOST_EXPECTED = 7
_STACK_PER_LEVEL = 6


class Source:
    """The text of a file under the name by which messages know it."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def span(self, place: Token | Meta) -> Span:
        """Where a token or a tree starts, and how much of that line it takes."""
        line, column = getattr(place, "line", None) or 1, getattr(place, "column", None) or 1
        text = self.lines[line - 1]
        end = getattr(place, "end_column", None) if getattr(place, "end_line", None) == line else None
        return Span(self.file, line, column, (end or len(text) + 1) - column, text)


def parse(
    parser: Lark,
    source: Source,
    start: str = "start",
    advice: Callable[[Token, set[str]], str] = lambda token, expected: "",
    openers: Container[str] = (),
    unreserved: Container[str] = (),
) -> Tree[Token]:
    """The parse tree, of bounded depth. `advice` may say more about an unexpected token than what was expected.

    If the language has `openers`, the tokens that start a statement, each statement is of bounded length too.
    The keywords in `unreserved` are read as a `NAME`.
    """
    interactive = parser.parse_interactive(source.text, start)
    stack, last, length = interactive.parser_state.state_stack, None, 0
    try:
        for last in interactive.iter_parse():
            if last in unreserved:
                last.type = "NAME"
            if len(stack) > _STACK_PER_LEVEL * limits.NESTING:
                raise _too_deep(source.span(last))
            length = 0 if last.type in openers else length + 1
            if openers and length > limits.FORMULA_NODES:
                raise RulekitError(f"this statement has over {limits.FORMULA_NODES:,} parts", source.span(last))
        tree: Tree[Token] = interactive.feed_eof(last)
    except UnexpectedCharacters as error:
        span = Span(source.file, error.line, error.column, 1, source.lines[error.line - 1])
        problem = "is never closed" if error.char in '"`' else "has no meaning here"
        raise RulekitError(f"the character {error.char!r} {problem}", span) from None
    except UnexpectedToken as error:
        token, expected = error.token, set(error.expected)
        found = "end of the text" if token.type == "$END" else f"`{token[:40]}`"
        message = f"unexpected {found}; {advice(token, expected) or _expectation(parser, expected)}"
        raise RulekitError(message, source.span(token)) from None
    _check_depth(tree, source)
    return tree


def transform(tree: Tree[Token], builder: Transformer[Token, R]) -> R:
    """What the builder makes of the tree, with its errors as it raised them."""
    try:
        return builder.transform(tree)
    except VisitError as error:
        raise error.orig_exc from None


def integer(text: str, span: Span, limit: int = limits.INTEGER) -> int:
    if len(text) > 40 or abs(int(text)) > limit:
        raise RulekitError(f"integers go up to {limit:,}", span)
    return int(text)


def number(text: str, span: Span, limit: int = limits.INTEGER) -> Exact:
    """An integer or a decimal."""
    whole, _, decimals = text.partition(".")
    integer(whole if whole.strip("+-") else "0", span, limit)
    if len(decimals) > limits.DECIMALS:
        raise RulekitError(f"a number has up to {limits.DECIMALS} decimals", span)
    return exact(text)


def symbol(text: str, span: Span) -> str:
    """A string in double quotes, with JSON's escapes."""
    try:
        value = str(json.loads(text, strict=False))
        value.encode()
    except ValueError:
        raise RulekitError("a backslash in a symbol starts an escape, as in JSON; write \\\\", span) from None
    return value


def _expectation(parser: Lark, expected: set[str]) -> str:
    patterns = {terminal.name: terminal.pattern for terminal in parser.terminals}
    words = sorted(
        f"`{pattern.value}`" if isinstance(pattern := patterns.get(name), PatternStr) else _described(name)
        for name in expected
    )
    words = [*dict.fromkeys(words)]
    if len(words) > _MOST_EXPECTED:
        return "something is missing or misspelled just before it"
    return "expected " + " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _described(terminal: str) -> str:
    special = {
        "_NL": "a new line",
        "$END": "the end",
        "QUOTED": "a name",
        "INT": "a number",
        "DECIMAL": "a number",
    }
    word = terminal.strip("_").replace("_", " ").lower()
    return special.get(terminal, f"{'an' if word[0] in 'aeiou' else 'a'} {word}")


def _check_depth(tree: Tree[Token], source: Source) -> None:
    waiting: list[tuple[Any, int]] = [(tree, 0)]
    while waiting:
        node, depth = waiting.pop()
        if depth > limits.NESTING:
            raise _too_deep(source.span(node.meta))
        waiting += [(child, depth + 1) for child in node.children if isinstance(child, Tree)]


def _too_deep(span: Span) -> RulekitError:
    return RulekitError(f"this is nested over {limits.NESTING} deep", span)
