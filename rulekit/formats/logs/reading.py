"""How a log is read. A rule file keeps this in comments, so that later logs and tasks are read the same way."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TypedDict

from rulekit.errors import RulekitError, suggest
from rulekit.runtime.model import Model

ATTRIBUTE, IGNORED = "attribute", "ignored"
HEADINGS = {
    "episode": ("episode", "case", "case_concept_name", "trace_id", "case_id", "caseid", "episode_id", "trace"),
    "step": ("step",),
    "timestamp": ("timestamp", "time_timestamp", "time_stamp", "complete_timestamp", "datetime", "date_time"),
    "action": ("action", "activity", "concept_name", "action_id", "activity_name", "event", "event_name", "operation"),
    "id": ("id", "object_id"),
    "class": ("class", "object_type"),
    "terminal": ("terminal",),
    "reward": ("reward",),
    "cost": ("cost", "costs", "cost_total"),
    "deleted": (),
}
"""The roles that are no attribute, and their usual headings. Of two such headings in one log, the earlier counts."""
ROLES = (*HEADINGS, ATTRIBUTE)
STATES, CHANGES, EVENTS = "states", "changes", "events"

_ROWS = {STATES: "every object at every step", CHANGES: "only the objects that changed", EVENTS: "one for each event"}
_LINE = re.compile(r'# *(?:column (".*"): (\w+)(?: \((.*)\))?|rows: (\w+).*|grid: ([\d.e+-]+)(?:.*: (.*))?) *$', re.M)
_TITLE = " How its logs are read:"


class LogOptions(TypedDict, total=False):
    """The flags `--column`, `--ignore`, `--changes` and `--events`."""

    columns: Mapping[str, str | Sequence[str]] | None
    ignore: str | Iterable[str] | None
    changes: bool | None
    events: bool | None


@dataclass
class Reading:
    """What was asked for; or, once a log is read, all that was found."""

    roles: dict[str, str] = field(default_factory=dict)
    """For a column's heading: one of `ROLES`, or `IGNORED`."""
    reasons: dict[str, str] = field(default_factory=dict)
    """Why a column is ignored, if nobody asked for that."""
    rows: str | None = None
    grid: float | None = None
    rounded: set[str] = field(default_factory=set)
    """The attributes that are counted in steps of the grid."""

    @staticmethod
    def asked(grid: float | None, options: LogOptions) -> "Reading":
        if unknown := options.keys() - LogOptions.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        if grid is not None and not 0 < grid < math.inf:
            raise RulekitError(f"`--grid` must be a size above 0, not {grid}")
        roles = dict.fromkeys(_listed(options.get("ignore")), IGNORED)
        for given, headings in (options.get("columns") or {}).items():
            role = next((role for role, usual in HEADINGS.items() if name_of(given) in usual), name_of(given))
            if role not in ROLES:
                raise RulekitError(f"in --column ROLE=NAME, `{given}` is no role{suggest(given, ROLES)}")
            for heading in _listed(headings):
                if roles.setdefault(heading, role) != role:
                    raise RulekitError(f"the column `{heading}` cannot be both {roles[heading]} and {role}")
        changes, events = options.get("changes"), options.get("events")
        if changes and events:
            raise RulekitError("--changes is for a log of objects and --events for one without; give one of them")
        rows = CHANGES if changes else EVENTS if events else STATES if False in (changes, events) else None
        return Reading(roles, rows=rows, grid=grid)

    @staticmethod
    def kept_in(model: Model | None) -> "Reading":
        kept, text = Reading(), str(model or "")
        for heading, role, reason, rows, grid, rounded in _LINE.findall(text.partition(_TITLE)[2]):
            with suppress(ValueError):  # Then it is a comment like any other.
                if role in (*ROLES, IGNORED):
                    kept.roles[json.loads(heading)] = role
                    kept.reasons[json.loads(heading)] = reason
                elif rows in _ROWS:
                    kept.rows = rows
                elif grid and 0 < float(grid) < math.inf:
                    kept.grid, kept.rounded = float(grid), set(json.loads(f"[{rounded}]"))
        return kept

    def noted_in(self, model: Model) -> Model:
        """The model with comments on all that differs from a log whose headings are the names of their roles."""
        lines = [
            f"column {_quoted(heading)}: {role}" + (f" ({reason})" if (reason := self.reasons.get(heading)) else "")
            for heading, role in self.roles.items()
            if role not in (ATTRIBUTE, name_of(heading))
        ]
        if self.rows and self.rows != STATES:
            lines.append(f"rows: {self.rows} ({_ROWS[self.rows]})")
        if self.grid and self.rounded:
            names = ", ".join(map(_quoted, sorted(self.rounded)))
            lines.append(f"grid: {self.grid!r} is the unit in which the rules count these: {names}")
        if not lines or _TITLE in model.below:
            return model
        return replace(model, below=(*model.below, _TITLE, *(f" {line}" for line in lines)))

    def summary(self) -> list[tuple[str, str]]:
        """Each role that the log has, with its columns."""
        found = [("rows", _ROWS[self.rows])] if self.rows else []
        for role in (*ROLES, IGNORED):
            if headings := [heading for heading, own in self.roles.items() if own == role]:
                named = (f"{h} ({self.reasons[h]})" if self.reasons.get(h) else h for h in headings)
                found.append((role + "s" * (role == ATTRIBUTE), ", ".join(named)))
        return found


def name_of(heading: str) -> str:
    """In lower case, with `_` for spaces and colons. An unnamed column is an index, and gets no name."""
    name = "_".join(heading.strip().lstrip("#").lower().replace(":", " ").split())
    return "" if re.fullmatch(r"unnamed_[\d.]+", name) else name


def _listed(names: str | Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else [*map(str, names or ())]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())
