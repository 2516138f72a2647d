"""Reading text within limits, and writing it so that no edit is ever lost."""

import gzip
import lzma
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from filecmp import cmp
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

from rulekit import limits
from rulekit.errors import RulekitError, Span, warn

PathLike = str | os.PathLike[str]

TABLE_KINDS = (".csv", ".tsv", ".tab")
_COMPRESSED = (".gz", ".xz")
_MOST_LINES_ABOVE = 100_000


def kind_of(path: PathLike) -> str:
    """The suffix that says what a file holds: `.jsonl` for `log.JSONL.gz`."""
    name = Path(Path(path).name.lower())
    return (name.with_suffix("") if name.suffix in _COMPRESSED else name).suffix


def stem_of(path: PathLike) -> str:
    """The name of a file up to its first dot."""
    return Path(path).name.lstrip(".").partition(".")[0] or "model"


def read_lines(path: PathLike, limit: int = limits.STREAM_BYTES) -> Iterator[tuple[int, str]]:
    """The numbered lines of a UTF-8 file, plain, .gz or .xz, each ending in `\\n` but perhaps the last."""
    number = size = empty = 0
    try:
        if Path(path).is_fifo():
            raise RulekitError("this is a pipe, and rulekit reads its input twice; save it to a file", Span(str(path)))
        with _open(Path(path)) as file:
            for number, line in enumerate(iter(partial(file.readline, limits.LINE_BYTES + 1), ""), 1):
                size += len(line)
                empty = empty + 1 if line.isspace() else 0
                if problem := _problem(line, size, empty, limit):
                    raise RulekitError(problem, Span(str(path), number))
                yield number, line
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise RulekitError(f"the file is cut off or corrupt: {error}", Span(str(path), number + 1)) from None
    except OSError as error:
        raise RulekitError(f"cannot read this: {_reason(error)}", Span(str(path))) from None


def read_text(path: PathLike, limit: int = limits.TEXT_BYTES) -> str:
    return "".join(line for _, line in read_lines(path, limit))


def first_words(path: PathLike) -> str:
    """The start of the first line that is neither empty nor a comment, which tells the kind of a file."""
    lines = (line.strip()[:80] for _, line in islice(read_lines(path, limits.TEXT_BYTES), _MOST_LINES_ABOVE))
    return next((line for line in lines if line and line[0] not in "#;"), "")


def _problem(line: str, size: int, empty: int, limit: int) -> str | None:
    if size > limit:
        return f"the file is over the limit of {limit // 2**20:,} MB"
    if empty > limits.EMPTY_LINES:
        return f"there are over {limits.EMPTY_LINES:,} empty lines in a row"
    if len(line) > limits.LINE_BYTES:
        return f"this line is over the limit of {limits.LINE_BYTES // 2**20} MB"
    if "\0" in line or (not line.isascii() and any("\udc80" <= c <= "\udcff" for c in line)):
        return "this is not UTF-8 text; save text as UTF-8, and a spreadsheet as CSV UTF-8"
    return None


def _open(path: Path) -> IO[str]:
    opener: Any = {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix.lower(), open)
    file: IO[str] = opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape")
    return file


def write_file(path: PathLike, content: str | bytes | Iterable[str], backup: bool = True) -> None:
    """Write all of a file or none of it. A different file that is in the way is kept as a numbered .bak."""
    chunks = [content] if isinstance(content, str | bytes) else content
    with replacing(path, backup) as draft, draft.open("wb") as file, _compressing(file, Path(path)) as stream:
        for chunk in chunks:
            stream.write(chunk.encode() if isinstance(chunk, str) else chunk)


@contextmanager
def replacing(path: PathLike, backup: bool = True) -> Iterator[Path]:
    """A draft to write to, which takes the place of `path` if the block ends well."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(4)}.draft{target.suffix}")
    try:
        if target.exists() and not target.is_file():
            raise RulekitError("cannot write this: it is a folder or a device", Span(str(path)))
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
                if backup and not cmp(target, draft, shallow=False):
                    _back_up(target, path)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RulekitError(f"cannot write this: {_reason(error)}", Span(str(path))) from None


def _back_up(target: Path, shown: PathLike) -> None:
    names = (target.with_name(f"{target.name}.{n}.bak") for n in count(1))
    spare = next(name for name in names if not os.path.lexists(name))
    target.rename(spare)
    warn(f"{shown} was different, and is kept as {spare.name}", label="note")


def _compressing(file: IO[bytes], path: Path) -> Any:
    match path.suffix.lower():
        case ".gz":
            return gzip.GzipFile("", "wb", fileobj=file, mtime=0)  # No name or time, so the bytes repeat.
        case ".xz":
            return lzma.LZMAFile(file, "wb", preset=3)
    return file


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
