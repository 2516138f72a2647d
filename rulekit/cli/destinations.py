"""The files that a command is to write, checked before its work begins."""

from pathlib import Path
from tempfile import TemporaryFile

from rulekit.errors import RulekitError, Span
from rulekit.formats.files import TABLE_KINDS, kind_of

_OTHER_KINDS = (*TABLE_KINDS, ".pddl", ".ppddl", ".dat", ".json", ".jsonl", ".ndjson")


def check_outputs(rules: Path, plot: Path | None = None, weights: Path | None = None) -> None:
    if kind_of(rules) in _OTHER_KINDS:
        raise RulekitError(f"this writes a rule file, so name it .rules, not {rules.name}; `export` writes the rest")
    if plot:
        from rulekit.analysis.plots import picture_format

        picture_format(plot)
    for path in filter(None, (rules, plot, weights)):
        try:
            if path.exists() and not path.is_file():
                raise RulekitError("cannot write this: it is a folder or a device", Span(str(path)))
            TemporaryFile(dir=next(filter(Path.exists, path.resolve().parents))).close()
        except OSError as error:
            raise RulekitError(f"cannot write this: {str(error.strerror).lower()}", Span(str(path))) from None
