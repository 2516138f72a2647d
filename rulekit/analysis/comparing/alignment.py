"""One vocabulary for two models, so that both can be run on one state."""

from collections.abc import Iterable, Iterator, Sequence

from rulekit.logic.formulas import Variable
from rulekit.logic.printer import show_type
from rulekit.logic.renaming import loose_match, names_in, renamed
from rulekit.logic.schema import ActionType, Attribute, Class, Relation, Schema
from rulekit.logic.types import Objects, Type
from rulekit.runtime.model import Model


def respelled(model: Model, like: Schema) -> Model:
    """The model with the other's spelling of each name that matches regardless of case, `-` and `_`."""
    wanted = names_in(like)
    for kind, own in names_in(model.schema).items():
        theirs, ours = [n for n in wanted[kind] if n not in own], [n for n in own if n not in wanted[kind]]
        matches = {name: match for name in ours if (match := loose_match(name, theirs))}
        if spellings := {name: match for name, match in matches.items() if loose_match(match, ours)}:
            model = renamed(model, kind, spellings)
    return model


def clashes(left: Schema, right: Schema) -> Iterator[str]:
    """What both declare, but so differently that no state or action suits both."""
    first, second = _signatures(left), _signatures(right)
    for name, signature in first.items():
        if second.get(name, signature) != signature:
            yield f"{name} is {signature} in the first, but {second[name]} in the second"


def unshared(schema: Schema, other: Schema) -> list[str]:
    """What one schema declares and the other does not."""
    theirs = names_in(other)
    return [f"{kind} {name}" for kind, own in names_in(schema).items() for name in own if name not in theirs[kind]]


def merged(left: Schema, right: Schema) -> Schema:
    """A flat schema for the states that suit both, and the actions that either knows. The two must not clash."""
    classes, relations, actions = [], [], []
    for name in {**left.class_named, **right.class_named}:
        declared = [schema.attributes(name) for schema in (left, right) if name in schema.class_named]
        classes.append(Class(name, tuple(Attribute(*pair) for pair in (declared[0] | declared[-1]).items())))
    for name in {**left.relation_named, **right.relation_named}:
        rows = [_flat(s, s.relation_named[name].places) for s in (left, right) if name in s.relation_named]
        relations.append(Relation(name, tuple(map(_common, rows[0], rows[-1]))))
    for name, action in {**left.action_named, **right.action_named}.items():
        rows = [
            _flat(s, (p.type for p in s.action_named[name].parameters)) for s in (left, right) if name in s.action_named
        ]
        parameters = (
            Variable.of(p.name, *dict.fromkeys(a + b)) if p.classes else p
            for p, a, b in zip(action.parameters, rows[0], rows[-1])
        )
        actions.append(ActionType(name, tuple(parameters)))
    objects = {**left.object_named, **right.object_named}
    return Schema(tuple(classes), tuple(relations), tuple(objects.values()), tuple(actions))


def _flat(schema: Schema, types: Iterable[Type]) -> list[tuple[str, ...]]:
    return [schema.with_subclasses(type.classes) if isinstance(type, Objects) else () for type in types]


def _common(first: tuple[str, ...], second: tuple[str, ...]) -> Objects:
    return Objects(tuple(cls for cls in first if cls in second) or first + second)


def _signatures(schema: Schema) -> dict[str, str]:
    def places(types: Sequence[Type]) -> str:
        return f"({', '.join('object' if isinstance(type, Objects) else show_type(type) for type in types)})"

    return {
        **{
            f"`{cls}.{name}`": show_type(type)
            for cls in schema.class_named
            for name, type in schema.attributes(cls).items()
        },
        **{f"the relation `{r.name}`": f"over {places(r.places)}" for r in schema.relations},
        **{f"the object `{named.name}`": f"of class {named.cls}" for named in schema.objects},
        **{f"the action `{a.name}`": f"over {places([p.type for p in a.parameters])}" for a in schema.actions},
    }
