"""The object that each row of a log describes."""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from rulekit.errors import errors_at
from rulekit.formats.logs.attributes import CellReader
from rulekit.formats.logs.cells import parse_label
from rulekit.formats.logs.reading import Reading
from rulekit.formats.logs.roles import Roles
from rulekit.formats.logs.steps import combined, first_places, label_ranks, require_filled
from rulekit.formats.logs.tables import Column, Ints, Mask
from rulekit.logic.renaming import loose_match
from rulekit.logic.schema import Schema
from rulekit.runtime.state import Id, Object
from rulekit.runtime.values import as_name


@dataclass(frozen=True)
class Identities:
    """Who each row is about."""

    classes: Column
    ids: dict[str, Id]
    """By their spelling."""
    labels: list[Id]
    codes: Ints
    """The place of each row's id among `labels`."""
    ranks: Ints
    """The rank of each row's id."""
    present: Mask
    """A row without a class, an id and attributes only tells of its step."""


def identities(roles: Roles, schema: Schema) -> Identities:
    """Without ids, there is one object of each class. Ids are integers where all those of their class are."""
    table, ids, classes = roles.table, roles.get("id"), roles.get("class")
    present = np.ones(len(table), bool)
    if given := [column for column in (ids, classes) if column]:
        present = ~np.logical_and.reduce([column.holds("") for column in given])
        for column in roles.attributes.values() if not present.all() else ():
            present |= ~column.holds("")
        for column in given:
            require_filled(table, column, present)
    zeros = np.zeros(len(table), np.intp)
    if not classes:
        only = schema.classes[0].name if len(schema.classes) == 1 else None
        classes = Column("", zeros, [only or ("thing" if ids else "world")])
    named = ids or (classes if given else Column("", zeros, ["0"]))
    labels = [*map(parse_label, named.texts)]
    numbered = np.array([isinstance(label, int) for label in labels])[named.codes]
    for code in np.unique(named.codes[numbered & np.isin(classes.codes, classes.codes[~numbered & present])]).tolist():
        labels[code] = named.texts[code]
    spelled = {str(label): label for label in labels} | dict(zip(named.texts, labels)) if given else {}
    spelled.pop("", None)
    return Identities(classes, spelled, labels, named.codes, label_ranks(labels)[named.codes], present)


def objects_of(
    roles: Roles, who: Identities, among: Mask, schema: Schema, reading: Reading
) -> tuple[Ints, list[Object]]:
    """The distinct objects, and the place of each of these rows' among them."""
    rounded, places, objects = set(reading.rounded), np.full(len(roles.table), -1), list[Object]()
    for code in np.flatnonzero(np.bincount(who.classes.codes[among])):
        rows = np.flatnonzero(among & (who.classes.codes == code))
        with errors_at(roles.table.span(rows[0])):
            cls = as_name(who.classes.texts[code], "a class")
        known = cls if cls in schema.class_named else loose_match(cls, schema.class_named)
        reader = CellReader(roles.table, rows, who.ids, schema.declared(known) if known else {}, reading)
        attributes = reader.attributes(roles.attributes)
        numbers = combined(who.codes[rows], *(attribute.codes for attribute in attributes.values()))
        places[rows], firsts = len(objects) + numbers, first_places(numbers)
        ids = map(who.labels.__getitem__, who.codes[rows[firsts]].tolist())
        values = zip(*(attribute.at(firsts) for attribute in attributes.values())) if attributes else repeat(())
        objects += map(Object, ids, repeat(cls), map(dict, map(zip, repeat([*attributes]), values)))
    if reading.rounded != rounded:  # An attribute has one unit, also in the classes that were read before.
        return objects_of(roles, who, among, schema, reading)
    return places, objects
