"""What the characters of a drawn level stand for."""

from dataclasses import dataclass, replace
from typing import Any

from lark import Token, Tree

from rulekit.errors import RulekitError, Span, suggest
from rulekit.formats.grammars import grammar
from rulekit.formats.parsing import Source, integer, number, parse
from rulekit.logic.printer import show_type
from rulekit.logic.renaming import loose_match
from rulekit.logic.schema import Attribute, Schema
from rulekit.logic.types import BOOL, INT, NUMBER, SYMBOL, Int, Objects, Type, Value, fits, type_of_value
from rulekit.runtime.frames import declared_grid
from rulekit.runtime.places import position_attribute
from rulekit.runtime.state import Id, Object

_FLOOR = ("floor", "empty", "nothing")
_MARK = "mark"
_EXAMPLES: dict[Type, str] = {INT: "0", NUMBER: "0.5", SYMBOL: "red", BOOL: "true"}


@dataclass(frozen=True)
class Kind:
    """An object as the legend gives it: all but its place."""

    cls: str
    attributes: dict[str, Value]
    types: dict[str, Type]
    position: str | None
    id: Id | None
    span: Span

    def at(self, cell: tuple[int, int], serial: int) -> Object:
        """The object in this cell. It takes the serial number as its id unless the legend gave it one."""
        values = dict(self.attributes)
        if self.position:
            values[self.position] = cell[0] if self.types[self.position] == INT else cell
        return Object(serial if self.id is None else self.id, self.cls, {name: values[name] for name in self.types})


@dataclass(frozen=True)
class Entry:
    kinds: tuple[Kind, ...] = ()
    mark: bool = False
    """Whether the character also names its cell, for the goal to use."""


def read_entry(span: Span, schema: Schema, placed: bool) -> Entry:
    """The entry from `span` to the end of its line. Unless `placed`, it is not on the grid."""
    try:
        entry = _entry(span, schema, placed)
        return replace(entry, kinds=tuple(replace(kind, span=span) for kind in entry.kinds))
    except RulekitError as error:
        raise RulekitError(error.message, replace(error.span or span, line=span.line, text=span.text)) from None


def _entry(span: Span, schema: Schema, placed: bool) -> Entry:
    source = Source(span.text[span.column - 1 :].rjust(len(span.text)), span.file)
    things: list[Any] = parse(grammar("level"), source).children
    kinds, mark = [], False
    for thing in things:
        word, *settings = thing.children
        name = word.strip("`")
        if cls := loose_match(name, schema.class_named):
            kinds.append(_kind(cls, settings, placed, schema, source, source.span(word)))
        elif placed and not settings and name.lower() in (*_FLOOR, _MARK):
            mark |= name.lower() == _MARK
        elif placed and not settings and declared_grid(schema):  # Fitting the model to the frame warns of it.
            kinds.append(Kind(name, {}, {"position": Int(2)}, "position", None, span))
        else:
            known = suggest(name, [*schema.class_named, *((_FLOOR[0], _MARK) if placed else ())])
            raise RulekitError(f"the model has no class `{name}`{known}", source.span(word))
    return Entry(tuple(kinds), mark)


def _kind(cls: str, settings: list[Any], placed: bool, schema: Schema, source: Source, span: Span) -> Kind:
    types, declared = schema.attributes(cls), schema.declared(cls)
    position = _position(types, schema) if placed and cls != declared_grid(schema) else None
    if placed and not position:
        raise RulekitError(f"{cls} has no position to draw it at; list it on a line of its own, after `also:`", span)
    given: dict[str, Value] = {}
    for word, written in (setting.children for setting in settings):
        here = source.span(word)
        name = loose_match(word.strip("`"), {**types, "id": None})
        if name is None:
            raise RulekitError(f"{cls} has no attribute `{word}`{suggest(word, types)}", here)
        if name in given or name == position:
            raise RulekitError(f"`{name}` is already given{' by the drawing' * (name == position)}", here)
        attribute = declared.get(name, Attribute(name, Objects()))
        given[name] = value = _value(written, attribute, source)
        if not _suits(value, attribute):
            wanted = types.get(name, SYMBOL)
            raise RulekitError(f"`{name}` is {show_type(wanted)}, as in {name}={_example(wanted)}", here)
    values: dict[str, Value] = {name: False for name, type in types.items() if type == BOOL}
    values |= schema.omissible.get(cls, {}) | given
    if cls == declared_grid(schema):
        types = {name: type for name, type in types.items() if name != "size"}
    if missing := [name for name in types if name not in values and name != position]:
        example = " ".join(f"{name}={_example(types[name])}" for name in missing)
        raise RulekitError(f"{cls} also needs a value for `{missing[0]}`, as in `{cls} {example}`", span)
    id: Any = None if "id" in types else given.get("id")
    return Kind(cls, values, types, position, id, span)


def _position(types: dict[str, Type], schema: Schema) -> str | None:
    usual = "position" if declared_grid(schema) else position_attribute(schema)
    if types.get(usual or "") in (INT, Int(2)):
        return usual
    return next((name for name, type in types.items() if type == Int(2)), None)


def _value(written: Tree[Token] | None, attribute: Attribute, source: Source) -> Value:
    """An attribute without a value is true. A bare word is a symbol or an id, or else `true`, `false` or `none`."""
    if written is None:
        return True
    tokens: list[Any] = written.children
    if written.data == "number":
        return number(tokens[0], source.span(tokens[0]))
    if written.data == "vector":
        return tuple(integer(token, source.span(token)) for token in tokens)
    bare = tokens[0].type == "NAME"
    text = str(tokens[0] if bare else tokens[0][1:-1])
    if attribute.optional and bare and text.lower() == "none":
        return None
    return {"true": True, "false": False}.get(text.lower(), text) if attribute.type == BOOL else text


def _suits(value: Value, attribute: Attribute) -> bool:
    found = type_of_value(value)
    return value is None or (
        found in (INT, SYMBOL) if isinstance(attribute.type, Objects) else fits(found, attribute.type)
    )


def _example(type: Type) -> str:
    return str((1, *[0] * (type.size - 1))) if isinstance(type, Int) and type.size > 1 else _EXAMPLES.get(type, "ID")
