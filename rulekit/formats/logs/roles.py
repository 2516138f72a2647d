"""What each column of a log is for: as asked, as a model has kept it, or else by its heading."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from rulekit.errors import RulekitError, choices, suggest
from rulekit.formats.logs.reading import ATTRIBUTE, HEADINGS, IGNORED, Reading, name_of
from rulekit.formats.logs.tables import Column, Table

FREE_TEXT = "free text"
REMARKS = re.compile(r"(.*_)?(comment|remark|note|description|memo|message|text|detail)s?")
_ROLE_OF = {heading: role for role, usual in HEADINGS.items() for heading in usual}


def header_rating(cells: Sequence[str], wanted: Collection[str]) -> int:
    """A header has a column for the action. Of other rows, the more `wanted` or usual headings the better."""
    names = {name_of(cell) for cell in cells}
    return len(names & {*wanted, *_ROLE_OF}) + 2 * (not names.isdisjoint(HEADINGS["action"]))


class Roles:
    """The columns of a table by their roles. Whoever learns more about one from its cells gives it another."""

    def __init__(self, table: Table, asked: Reading, kept: Reading, declared: Collection[str]) -> None:
        """`declared` has the attributes of a model, which no heading takes from it."""
        self.table = table
        self.columns = {name: column for column in table.columns if (name := name_of(column.heading))}
        self._roles: dict[str, str] = {}
        self._reasons: dict[str, str] = {}
        for heading, role in asked.roles.items():
            if name_of(heading) not in self.columns:
                raise RulekitError(f"there is no column `{heading}`{suggest(heading, self.headings)}", table.header)
            if not self._offer(name_of(heading), role):
                raise RulekitError(f"only one column can be the {role}")
        for name in declared:
            if name not in ("action", "episode", "step", "id", "class", "terminal"):
                self._offer(name, ATTRIBUTE)
        for heading, role in kept.roles.items():
            self._offer(name_of(heading), role, kept.reasons[heading])
        for name, count in Counter(name_of(column.heading) for column in table.columns).items():
            if count > 1 and REMARKS.fullmatch(name):
                self._offer(name, IGNORED, FREE_TEXT)
            if name and count > 1 and self._roles.get(name) != IGNORED:
                raise RulekitError(f"the header gives `{name}` twice; --ignore leaves both out", table.header)
        self.settled = set(self._roles)
        """The columns whose role no guess may change."""
        for name, role in _ROLE_OF.items():
            self._offer(name, role)

    def _offer(self, name: str, role: str, reason: str = "") -> bool:
        free = name in self.columns and name not in self._roles and (role in (ATTRIBUTE, IGNORED) or not self.get(role))
        if free:
            self.assign(name, role, reason)
        return free

    def assign(self, name: str, role: str, reason: str = "") -> None:
        self._roles[name], self._reasons[name] = role, reason

    def name(self, role: str) -> str | None:
        return next((name for name, own in self._roles.items() if own == role), None)

    def get(self, role: str) -> Column | None:
        return self.columns.get(self.name(role) or "")

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns.values()]

    @property
    def attributes(self) -> dict[str, Column]:
        return {name: column for name, column in self.columns.items() if self._roles.get(name, ATTRIBUTE) == ATTRIBUTE}

    @property
    def open(self) -> dict[str, Column]:
        """The attributes that may turn out to be something else."""
        return {name: column for name, column in self.attributes.items() if name not in self.settled}

    def lacking(self, role: str, why: str) -> RulekitError:
        message = f"{why}; say which column that is with --column {role}=NAME{choices(self.headings)}"
        return RulekitError(message, self.table.header)

    def note_in(self, reading: Reading) -> None:
        for name, column in self.columns.items():
            reading.roles[column.heading] = self._roles.get(name, ATTRIBUTE)
            reading.reasons[column.heading] = self._reasons.get(name, "")
