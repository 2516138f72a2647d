"""Reading text within limits, and writing it so that no edit is ever lost."""

import gzip
import io
import lzma
import os
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from filecmp import cmp
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import IO, Any

from rulekit import limits
from rulekit.errors import RulekitError, Span, warn

PathLike = str | os.PathLike[str]

WORKBOOK_KINDS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_KINDS = (".parquet", ".pq")
TABLE_KINDS = (".csv", ".tsv", ".tab", *WORKBOOK_KINDS, *PARQUET_KINDS)
_COMPRESSED = (".gz", ".xz")
_MOST_LINES_ABOVE = 100_000
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp932", "gb18030"),
)
"""The usual ones. With more to choose from, a few accents in a short file are often read as some rare code page."""
_SAMPLE_BYTES = 2**22
"""The start of a streamed file, which stands for its encoding."""
_NO_TEXT = "this is not text in one usual encoding; save it as UTF-8"


def kind_of(path: PathLike) -> str:
    """The suffix that says what a file holds: `.jsonl` for `log.JSONL.gz`."""
    name = Path(Path(path).name.lower())
    return (name.with_suffix("") if name.suffix in _COMPRESSED else name).suffix


def stem_of(path: PathLike) -> str:
    """The name of a file up to its first dot."""
    return Path(path).name.lstrip(".").partition(".")[0] or "model"


def read_lines(path: PathLike, limit: int = limits.STREAM_BYTES) -> Iterator[tuple[int, str]]:
    """The numbered lines of a text file, plain, .gz or .xz, each ending in `\\n` but perhaps the last."""
    number = size = empty = 0
    with _opened(path, lambda: number + 1) as binary:
        encoding = _encoding(binary.read(_SAMPLE_BYTES))
        binary.seek(0)
        with io.TextIOWrapper(binary, encoding, errors="surrogateescape") as file:
            for number, line in enumerate(iter(partial(file.readline, limits.LINE_BYTES + 1), ""), 1):
                size += len(line)
                empty = empty + 1 if line.isspace() else 0
                if problem := _problem(line, size, empty, limit):
                    raise RulekitError(problem, Span(str(path), number))
                yield number, line


def read_bytes(path: PathLike, limit: int) -> bytes:
    """All of a file, plain, .gz or .xz."""
    with _opened(path, lambda: 1) as file:
        chunks = [*islice(iter(partial(file.read, 2**20), b""), limit // 2**20 + 1)]
    if sum(map(len, chunks)) > limit:
        raise RulekitError(f"the file is over the limit of {limit // 2**20:,} MB", Span(str(path)))
    return b"".join(chunks)


def decoded(data: bytes, path: PathLike) -> str:
    """The text of a whole file."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        raise RulekitError(_NO_TEXT, Span(str(path), data.count(b"\n", 0, error.start) + 1)) from None
    if (place := text.find("\0")) >= 0:
        raise RulekitError(_NO_TEXT, Span(str(path), text.count("\n", 0, place) + 1))
    return text


def read_text(path: PathLike, limit: int = limits.TEXT_BYTES) -> str:
    return "".join(line for _, line in read_lines(path, limit))


def first_words(path: PathLike) -> str:
    """The start of the first line that is neither empty nor a comment, which tells the kind of a file."""
    if kind_of(path) in (*WORKBOOK_KINDS, *PARQUET_KINDS):
        return ""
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
        return _NO_TEXT
    return None


def _encoding(data: bytes) -> str:
    if data.isascii() and b"\0" not in data:  # Loading chardet would double the time of a short command.
        return "utf-8"
    import chardet

    return chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"] or "utf-8"


@contextmanager
def _opened(path: PathLike, line: Callable[[], int]) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed. A failure to read them is an error at the `line` that was reached."""
    opener: Any = {".gz": gzip.open, ".xz": lzma.open}.get(Path(path).suffix.lower(), open)
    try:
        if Path(path).is_fifo():
            raise RulekitError("this is a pipe, and rulekit reads its input twice; save it to a file", Span(str(path)))
        with opener(path, "rb") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, UnicodeError) as error:
        raise RulekitError(f"the file is cut off or corrupt: {error}", Span(str(path), line())) from None
    except OSError as error:
        raise RulekitError(f"cannot read this: {_reason(error)}", Span(str(path))) from None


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
