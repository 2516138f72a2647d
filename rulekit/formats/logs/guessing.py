"""Which columns tell the objects and their classes, where no heading says so."""

import re

import numpy as np

from rulekit.formats.logs.actions import LONGEST_ID
from rulekit.formats.logs.roles import Roles
from rulekit.formats.logs.steps import combined
from rulekit.formats.logs.tables import Column
from rulekit.formats.logs.times import holds_times

_PHRASES = 200


def find_objects(roles: Roles) -> None:
    """Several rows to a step are objects, whose ids the actions name. A class lacks columns that another has."""
    if not (roles.get("id") or roles.get("class")) and (actions := roles.get("action")):
        endings = [_endings(text) for text in actions.texts[:_PHRASES] if text not in ("", actions.heading)]
        for name, column in roles.open.items():
            named = set[str]().union(*endings).intersection(column.texts) - {""}
            often = 2 * sum(not named.isdisjoint(own) for own in endings) > len(endings)
            if often and not all(map(str.isdecimal, named)) and _distinguishes_rows(column, actions, roles):
                roles.assign(name, "id")
                break
    for name in ("type", "kind") if roles.get("id") and not roles.get("class") else ():
        if name in roles.open and any(_lacked(roles.open[name], column) for column in roles.attributes.values()):
            roles.assign(name, "class")
            break


def _endings(phrase: str) -> set[str]:
    """What its last argument might be."""
    words = re.findall(r"[^\s,()]+", phrase)[1:]
    return {" ".join(words[n:]) for n in range(len(words))[-LONGEST_ID:]}


def _distinguishes_rows(column: Column, actions: Column, roles: Roles) -> bool:
    """Whether rows share their case, time and action, and this column tells them apart."""
    clock = roles.get("step") or roles.get("timestamp") or next(filter(holds_times, roles.open.values()), None)
    if not clock or column.holds("").any():
        return False
    steps = combined(*(each.codes for each in (roles.get("episode"), clock, actions) if each))
    return bool(steps.max() < 0.8 * len(steps) and combined(steps, column.codes).max() + 1 > 0.9 * len(steps))


def _lacked(kinds: Column, column: Column) -> bool:
    """Whether the column is empty in all rows of one kind, and in none of another."""
    codes = combined(kinds.codes)
    shares = np.bincount(codes, column.holds("")) / np.bincount(codes)
    return bool(column is not kinds and not kinds.holds("").any() and shares.min() == 0 and shares.max() == 1)
