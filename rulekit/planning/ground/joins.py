"""Joins of growing relations, a whole list of rows at a time."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from rulekit.planning.budget import Budget
from rulekit.runtime.state import Row

Names = tuple[str, ...]
"""What each place of a row holds."""

MOST_ROWS = 1_000_000
"""Of a join at any stage, and of all the ground actions and effects."""
_CHUNK = 256


class NotGround(Exception):
    """The task is too large to ground, or has something that a ground task cannot hold."""


def picker(wanted: Sequence[Any], layout: Sequence[Any]) -> Callable[[Row], Row]:
    """From a row of `layout` to one of `wanted`."""
    places = [layout.index(name) for name in wanted]
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


class Relation:
    """Rows that only ever grow. An index catches up when it is asked for."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.members = dict.fromkeys(rows)
        self.rows = [*self.members]
        self._indexes: dict[tuple[int, ...], tuple[dict[Row, list[Row]], int]] = {}

    def add(self, rows: Iterable[Row]) -> list[Row]:
        """Those of the rows that are new."""
        news = [row for row in dict.fromkeys(rows) if row not in self.members]
        self.members.update(dict.fromkeys(news))
        self.rows += news
        return news

    def index(self, places: tuple[int, ...]) -> dict[Row, list[Row]]:
        index, done = self._indexes.get(places) or ({}, 0)
        if done < len(self.rows):
            key = picker(places, range(len(self.rows[0])))
            for row in self.rows[done:]:
                index.setdefault(key(row), []).append(row)
            self._indexes[places] = index, len(self.rows)
        return index


class Pattern(NamedTuple):
    relation: Relation
    names: Names


class Filter(NamedTuple):
    names: Names
    test: Callable[[Row], Any]


Stage = Callable[[list[Row]], list[Row]]


class Join:
    """The ways to extend a row of `given` that match all patterns and pass all filters, as rows of `wanted`."""

    def __init__(
        self, given: Names, patterns: Sequence[Pattern], filters: Sequence[Filter], wanted: Names, budget: Budget
    ) -> None:
        self.patterns = patterns
        self._given, self._filters, self._wanted, self._budget = given, filters, wanted, budget
        self._plans: dict[tuple[int | None, int], list[Stage]] = {}

    def rows(self, given: Row, news: tuple[int, list[Row]] | None = None) -> list[Row]:
        """With `news`, only those in which the pattern of this number matches one of these rows."""
        first, rows = (news[0], [given + row for row in news[1]]) if news else (None, [given])
        size = sum([len(pattern.relation.rows) for pattern in self.patterns]).bit_length()
        if (first, size) not in self._plans:
            self._plans[first, size] = self._plan(first)
        for stage in self._plans[first, size]:
            if not (rows := stage(rows)):
                break
        return rows

    def _plan(self, first: int | None) -> list[Stage]:
        """Next always comes the pattern that adds the fewest rows, and each test as soon as it can be made."""
        layout, waiting, filters = [*self._given], [*self.patterns], [*self._filters]
        stages: list[Stage] = []

        def extend(names: Names, matched: Sequence[str]) -> None:
            for name in names:
                if name in layout:
                    layout.append(copy := f"{name}`{len(layout)}")
                    if name not in matched:
                        filters.append(Filter((name, copy), lambda pair: pair[0] == pair[1]))
                else:
                    layout.append(name)

        def known(pattern: Pattern) -> tuple[int, ...]:
            return tuple([place for place, name in enumerate(pattern.names) if name in layout])

        def fan_out(pattern: Pattern) -> float:
            return len(pattern.relation.rows) / (len(pattern.relation.index(known(pattern))) or 1)

        if first is not None:
            extend(waiting.pop(first).names, ())
        while True:
            bound = set(layout)
            filters += [Filter(p.names, p.relation.members.__contains__) for p in waiting if bound.issuperset(p.names)]
            stages += [self._filtering(picker(f.names, layout), f.test) for f in filters if bound.issuperset(f.names)]
            filters[:] = [f for f in filters if not bound.issuperset(f.names)]
            if not (waiting := [pattern for pattern in waiting if not bound.issuperset(pattern.names)]):
                break
            waiting.remove(pattern := min(waiting, key=fan_out))
            matched = [name for name in pattern.names if name in bound]
            stages.append(self._matching(pattern.relation, known(pattern), picker(matched, layout)))
            extend(pattern.names, matched)
        pick = picker(self._wanted, layout)
        return [*stages, lambda rows: [*map(pick, rows)]]

    def _matching(self, relation: Relation, places: tuple[int, ...], key: Callable[[Row], Row]) -> Stage:
        def stage(rows: list[Row]) -> list[Row]:
            matches, found = relation.index(places).get, list[Row]()
            for start in range(0, len(rows), _CHUNK):
                chunk = [(row, matches(key(row), ())) for row in rows[start : start + _CHUNK]]
                if len(found) + sum([len(others) for _, others in chunk]) > MOST_ROWS:
                    raise NotGround
                found += [row + other for row, others in chunk for other in others]
                self._budget.check_time()
            return found

        return stage

    def _filtering(self, pick: Callable[[Row], Row], test: Callable[[Row], Any]) -> Stage:
        def stage(rows: list[Row]) -> list[Row]:
            starts = self._budget.timed(range(0, len(rows), _CHUNK))
            return [row for start in starts for row in rows[start : start + _CHUNK] if test(pick(row))]

        return stage
