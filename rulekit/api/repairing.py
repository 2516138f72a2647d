"""Repairing a model that a person wrote."""

import codecs
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path
from typing import Unpack

from rulekit import limits
from rulekit.api.learning import Training
from rulekit.api.models import ModelLike, load
from rulekit.api.sources import SourceLike, open_source
from rulekit.formats.files import PathLike, first_words, kind_of, read_text, write_file
from rulekit.formats.logs.reading import LogOptions
from rulekit.learners.repair import Repair
from rulekit.runtime.model import Model


@dataclass(frozen=True, repr=False)
class Repaired:
    """A rule file before and after its repair. It prints as the difference."""

    model: Model
    given: str
    text: str
    name: str
    remarks: list[str]
    """What the repaired rules still get wrong."""
    _saved: bytes = b""

    @property
    def changed(self) -> bool:
        return self.text != self.given

    @property
    def diff(self) -> str:
        before, after = (text.removesuffix("\n").split("\n") for text in (self.given, self.text))
        return "\n".join(unified_diff(before, after, self.name, "repaired", lineterm=""))

    def save(self, path: PathLike) -> None:
        """Write the text, with the line ends and the byte order mark of the file that it came from."""
        text = self.text.replace("\n", "\r\n") if b"\r\n" in self._saved else self.text
        mark = codecs.BOM_UTF8 if self._saved.startswith(codecs.BOM_UTF8) else b""
        write_file(path, self._saved if self._saved and not self.changed else mark + text.encode())

    def __repr__(self) -> str:
        return "\n".join(filter(None, [self.diff or "Nothing was changed.", *self.remarks]))


class Repairing:
    """A repair on its way through a source. A model from PDDL or NID is repaired as `import` would write it."""

    def __init__(
        self,
        model: ModelLike,
        source: SourceLike,
        steps: int | None = None,
        seed: int = 0,
        explore: bool | None = None,
        grid: float | None = None,
        **layout: Unpack[LogOptions],
    ) -> None:
        loaded = load(model)
        self._name, text, self._saved = "model", str(loaded), b""
        if not isinstance(model, Model):
            self._name = str(model)
            if first_words(model).startswith("rulekit"):
                text = read_text(model, limits.MODEL_BYTES)
                self._saved = Path(model).read_bytes() if Path(model).suffix.lower() == kind_of(model) else b""
        opened = open_source(source, loaded, seed, grid, **layout)
        self._learner = Repair(text, self._name, online=opened.world is not None)
        self.training = Training.of("repair", self._learner, opened, steps, seed, explore)

    def result(self) -> Repaired:
        learner = self._learner
        return Repaired(learner.model(), learner.given, learner.text(), self._name, learner.remarks(), self._saved)


def repair(
    model: ModelLike,
    source: SourceLike,
    *,
    steps: int | None = None,
    seed: int = 0,
    explore: bool | None = None,
    grid: float | None = None,
    **layout: Unpack[LogOptions],
) -> Repaired:
    """Change a model only where the source contradicts it, by the smallest edits: `rulekit learn --from`.

    The result has the `model`, its `text` with all else as it was typed, and the `diff`. `save` writes it.
    """
    repairing = Repairing(model, source, steps, seed, explore, grid, **layout)
    repairing.training.run()
    return repairing.result()
