"""The statements of a model as they are quoted to a person: where they stand, and what they say."""

import re
from typing import Any

from rulekit.logic.layout import show_block
from rulekit.logic.nodes import Node, uncommented
from rulekit.logic.topics import Statement

_CODE = re.compile(r"(?<!\S)`(.+?)`(?=$|[ ,:;])")


class Readable:
    """A result that a prompt or a notebook shows as its text."""

    def __repr__(self) -> str:
        return str(self)


def code_spans(line: str) -> list[tuple[str, bool]]:
    """The pieces of a message, and whether each is rule text that stood in backticks."""
    return [(piece, n % 2 == 1) for n, piece in enumerate(_CODE.split(line))]


def line_of(node: Node) -> int | None:
    """None for a model that comes from no file."""
    return (node.span.line or None) if node.span else None


def wording(statement: Statement) -> str:
    """The statement's text without its comments."""
    return show_block(uncommented(statement))


def heading(statement: Statement) -> str:
    return wording(statement).partition("\n")[0]


def cited(node: Node, text: str) -> str:
    return f"line {line}: {text}" if (line := line_of(node)) else text


def citation(statement: Statement) -> str:
    return cited(statement, f"`{heading(statement)}`")


def plain_statement(statement: Statement) -> dict[str, Any]:
    return {"line": line_of(statement), "text": wording(statement)}
