"""Actions that now and then change objects that have nothing to do with them, in no way that rules tell."""

from collections.abc import Callable, Iterator

import numpy as np

from rulekit.learners.induction import constants
from rulekit.learners.induction.changes import Changes, Cover, Slot
from rulekit.learners.induction.dataset import Ints
from rulekit.learners.induction.fitting import Fitting
from rulekit.learners.induction.scopes import TIME, Scopes, Setting
from rulekit.learners.induction.targets import Fit, Target, nothing

_SELDOM, _BURST = 0.35, 2.0
"""Changes that no reference reaches may be noise if they come in so few transitions, and so many at once."""
_MOSTLY = 0.7
_ENOUGH = 10
"""If no condition foretells so many such transitions, it is not worth looking for rules about every object."""


def noise_fits(changes: Changes, fitting: Fitting, slot_fits: Callable[[Slot], list[Fit]]) -> Iterator[Fit]:
    """For each such action, when it does so. Its covers keep only the patterns of its regular effects."""
    for action, covers in changes.covers.items():
        noisy = np.concatenate([cover.missed for cover in covers.values()])
        regular = {feature: _apart_from(noisy, cover) for feature, cover in covers.items()}
        missed = np.concatenate([cover.missed for cover in regular.values()])
        noisy, eventful = np.unique(missed), np.concatenate([changes.changed[feature].times for feature in covers])
        if any(cover.coincidental for cover in regular.values()):
            continue
        if not 0 < len(noisy) <= _SELDOM * len(np.intersect1d(eventful, fitting.scopes.times([action]))):
            continue
        # What happens of itself also happens where the action does nothing.
        accompanied = np.bincount(eventful)[noisy] > np.bincount(missed)[noisy]
        if len(missed) < _BURST * len(noisy) or accompanied.mean() < _MOSTLY:
            continue
        fit = fitting.fit(_target(action, noisy, fitting.scopes))
        slots = (changes.slot(feature, fit.actions, None) for feature, cover in covers.items() if len(cover.missed))
        unforeseen = len(noisy) >= _ENOUGH and all(0 in entry.distribution.weights for entry in fit.entries)
        if unforeseen or not all(own.certain for slot in slots for own in slot_fits(slot)):
            covers |= regular
            yield fit


def _apart_from(noisy: Ints, cover: Cover) -> Cover:
    """The cover without the patterns that mostly name changes of these transitions."""
    if not (rare := [n for n, times in enumerate(cover.named) if np.isin(times, noisy).mean() >= _MOSTLY]):
        return cover
    patterns = [pattern for n, pattern in enumerate(cover.patterns) if n not in rare]
    return Cover(patterns, np.concatenate([cover.missed, *(cover.named[n] for n in rare)]))


def _target(action: str, noisy: Ints, scopes: Scopes) -> Target:
    setting = Setting((), frozenset([action]))
    regular = ~np.isin(scopes[setting].table.variable(TIME), noisy)
    lengths, everywhere = np.full(len(regular), constants.NOISE), np.ones(len(regular), bool)
    return Target("noise", setting, scopes[setting], [nothing(regular)], lengths, everywhere, is_noise=True)
