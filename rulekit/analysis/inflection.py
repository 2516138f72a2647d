"""As much English grammar as it takes to put a model's names into sentences."""

import re
from collections.abc import Iterable

PREPOSITIONS = {"aboard", "above", "at", "behind", "below", "beside", "in", "inside", "near", "on", "over", "under"}
_NEGATED = {"is": "is not", "has": "does not have", "can": "cannot", "was": "was not", "does": "does not do"}


def listed(words: Iterable[str], last: str = "and") -> str:
    *others, final = words
    return f"{', '.join(others)} {last} {final}" if others else final


def article(noun: str) -> str:
    return "an" if noun[:1] in "aeio" else "a"


def is_verb(name: str) -> bool:
    """Whether a name starts as `rolls`, `has_key` and `can_move` do."""
    first = name.partition("_")[0]
    return first in _NEGATED or bool(re.fullmatch(r"[a-z]{2,}[^sui]s", first))


def predicate(name: str, holds: bool) -> str:
    """What is said of something that has a property, or lacks it: `is open`, `does not roll`."""
    first, *rest = name.split("_")
    if not is_verb(name):
        return " ".join(["is" if holds else "is not", first, *rest])
    stem = re.sub(r"((?<=ss)|(?<=sh)|(?<=ch)|(?<=[xo]))es$|s$", "", re.sub(r"(?<=\w\w)ies$", "y", first))
    return " ".join([first if holds else _NEGATED.get(first, f"does not {stem}"), *rest])
