"""Standard output, whose failure must not look like an answer: Typer and Rich would end with status 1."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rulekit.errors import RulekitError

_BROKEN_PIPE = 141
"""The status of a program that SIGPIPE ends."""


class _Output(io.FileIO):
    failed = False

    def write(self, data: Any, /) -> int:
        if self.failed:
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self.failed = True
            if isinstance(error, BrokenPipeError):
                sys.exit(_BROKEN_PIPE)
            raise RulekitError(f"cannot write to standard output: {(error.strerror or '').lower()}") from None


def print_json(data: Any) -> None:
    print(json.dumps(data))


@contextmanager
def checked_output() -> Iterator[None]:
    """Rules and drawings are UTF-8, also through a pipe on Windows."""
    if isinstance(stream := sys.stdout, io.TextIOWrapper):
        if not stream.isatty():
            with suppress(io.UnsupportedOperation):
                buffer = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
                sys.stdout = stream = io.TextIOWrapper(buffer, line_buffering=stream.write_through)
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        yield
    finally:
        if stream is not None:
            stream.flush()
