"""What an experiment declares: its runs, how one run becomes numbers, and how the numbers become a figure."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = Mapping[str, Any]
"""Plain values by column: numbers, strings, booleans or None."""


@dataclass(frozen=True)
class Run:
    """All that one measurement may depend on."""

    parameters: Row
    seed: int
    seeds: int = 1
    """How many seeds it stands for. If there are several, each of its rows names its own `seed`."""

    def __getitem__(self, parameter: str) -> Any:
        return self.parameters[parameter]


@dataclass(frozen=True)
class Experiment:
    name: str
    summary: str
    settings: Sequence[Row]
    """The parameters of the runs. Each setting is run once with every seed."""
    quick_settings: Sequence[Row]
    """The same for `--quick`, which takes under a minute."""
    measure: Callable[[Run], Iterable[Row]]
    """The numbers of one run. It is sent to other processes, and draws all its luck from the run's seed."""
    draw: Callable[[Figure, list[Row]], None]
    """Fills an empty figure from all rows, each of which also has its run's parameters and `seed`."""
    seeds: int = 5
    quick_seeds: int = 1
    neural: bool = False
    """Whether it needs torch."""
    ensembles: bool = False
    """Whether all seeds of a setting are one run: many small networks train together almost as fast as one."""
    full_settings: Sequence[Row] = ()
    """Those of `--full`, the paper's own scale, where they differ."""
    full_seeds: int | None = None

    def runs(self, quick: bool = False, seeds: int | None = None, full: bool = False) -> list[Run]:
        settings, usual = (self.quick_settings, self.quick_seeds) if quick else (self.settings, self.seeds)
        if full:
            settings, usual = self.full_settings or self.settings, self.full_seeds or self.seeds
        if self.ensembles:
            return [Run(setting, 0, seeds or usual) for setting in settings]
        return [Run(setting, seed) for setting in settings for seed in range(seeds or usual)]


def grid(**choices: Iterable[Any]) -> list[Row]:
    """A setting for every combination of the parameters' values."""
    return [dict(zip(choices, values)) for values in product(*choices.values())]
