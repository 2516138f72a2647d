"""The parsers of the grammars. Working out a parser's tables is slow, so the user's cache folder keeps them as JSON."""

import json
import os
import zlib
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import lark
from lark import Lark
from lark.grammar import Rule
from lark.lexer import TerminalDef

from rulekit.errors import RulekitError
from rulekit.formats.files import write_file


@cache
def grammar(name: str, *starts: str, lexer: str = "basic") -> Lark:
    """The LALR parser of grammars/NAME.lark."""
    text = files("rulekit.grammars").joinpath(f"{name}.lark").read_text(encoding="utf-8")
    options = {"parser": "lalr", "lexer": lexer, "start": [*starts] or "start", "propagate_positions": True}
    recipe = repr((lark.__version__, options, text))
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (`Path.home` may raise)
    path = Path(folder, "rulekit", f"{name}-{zlib.crc32(recipe.encode()):08x}.json")
    with suppress(Exception):  # Tables that are missing or damaged in any way are worked out anew.
        checksum, _, tables = path.read_text(encoding="utf-8").partition("\n")
        if checksum == _checksum(recipe, tables):
            return Lark.load({**json.loads(tables, object_pairs_hook=_with_integer_keys)})  # A dict is not unpickled.
    parser = Lark(text, **options)
    data, memo = parser.memo_serialize([TerminalDef, Rule])
    tables = json.dumps({"data": data, "memo": memo}, separators=(",", ":"))
    with suppress(RulekitError):
        write_file(path, f"{_checksum(recipe, tables)}\n{tables}", backup=False)
    return parser


def _checksum(recipe: str, tables: str) -> str:
    return str(zlib.crc32((recipe + tables).encode()))


def _with_integer_keys(pairs: list[tuple[str, Any]]) -> dict[int | str, Any]:
    return {int(key) if key.isdigit() else key: value for key, value in pairs}
