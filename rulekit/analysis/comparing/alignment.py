"""One vocabulary for two models, so that both can be run on one state."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rulekit.logic.formulas import Variable
from rulekit.logic.hierarchy import flattened
from rulekit.logic.nodes import rewrite
from rulekit.logic.printer import show_type, show_value
from rulekit.logic.renaming import loose_match, names_in, renamed
from rulekit.logic.schema import ActionType, Attribute, Class, Function, Relation, Schema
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


def unhidden(model: Model) -> Model:
    """The model with its memory in plain sight, since a step that changes it tells in later ones."""
    if not model.schema.hidden:
        return model
    schema = rewrite(model.schema, lambda node: replace(node, hidden=False) if isinstance(node, Attribute) else node)
    return replace(model, schema=schema)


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
    classes, functions, relations, actions = [], [], [], []
    for name in {**left.class_named, **right.class_named}:
        declared = [_attributes(schema, name) for schema in (left, right) if name in schema.class_named]
        attributes = (
            Attribute(key, _both(one.type, other.type), one.optional and other.optional)
            for key, one in (declared[0] | declared[-1]).items()
            for other in [declared[0].get(key, one)]
        )
        classes.append(Class(name, tuple(attributes)))
    for name in {**left.function_named, **right.function_named}:
        own = [(s, s.function_named[name]) for s in (left, right) if name in s.function_named]
        rows, types = [_flat(s, each.places) for s, each in own], [flattened(each.type, s) for s, each in own]
        functions.append(Function(name, tuple(map(_common, rows[0], rows[-1])), _both(types[0], types[-1])))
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
    return Schema(tuple(classes), tuple(relations), tuple(objects.values()), tuple(actions), tuple(functions))


def _attributes(schema: Schema, cls: str) -> dict[str, Attribute]:
    return {name: replace(a, type=flattened(a.type, schema)) for name, a in schema.declared(cls).items()}


def _both(one: Type, other: Type) -> Type:
    return _common(one.classes, other.classes) if isinstance(one, Objects) and isinstance(other, Objects) else one


def _flat(schema: Schema, types: Iterable[Type]) -> list[tuple[str, ...]]:
    return [schema.with_subclasses(type.classes) if isinstance(type, Objects) else () for type in types]


def _common(first: tuple[str, ...], second: tuple[str, ...]) -> Objects:
    return Objects(tuple(cls for cls in first if cls in second) or first + second)


def _signatures(schema: Schema) -> dict[str, str]:
    def kind(type: Type) -> str:
        return "object" if isinstance(type, Objects) else show_type(type)

    def places(types: Sequence[Type]) -> str:
        return f"({', '.join(map(kind, types))})"

    return {
        **{
            f"`{cls}.{name}`": f"hidden {kind(a.type)} = {show_value(a.default)}" if a.hidden else kind(a.type)
            for cls in schema.class_named
            for name, a in schema.declared(cls).items()
        },
        **{f"the function `{f.name}`": f"{kind(f.type)} over {places(f.places)}" for f in schema.functions},
        **{f"the relation `{r.name}`": f"over {places(r.places)}" for r in schema.relations},
        **{f"the object `{named.name}`": f"of class {named.cls}" for named in schema.objects},
        **{f"the action `{a.name}`": f"over {places([p.type for p in a.parameters])}" for a in schema.actions},
    }
