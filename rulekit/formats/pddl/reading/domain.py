"""A PDDL or PPDDL domain as a model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rulekit.errors import choices, warn
from rulekit.formats.files import PathLike
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.reading.debts import without_debts
from rulekit.formats.pddl.reading.declarations import declared
from rulekit.formats.pddl.reading.derived import definitions_of, inliner
from rulekit.formats.pddl.reading.effects import flattened
from rulekit.formats.pddl.reading.formulas import Formulas, Scope
from rulekit.formats.pddl.reading.rules import rules_of
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, error, head, read_document
from rulekit.formats.pddl.reading.values import without_values
from rulekit.formats.pddl.reading.widening import typed
from rulekit.logic.formulas import FALSE, Expr, Index, Var, Variable, all_of
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import nnf
from rulekit.logic.rules import Ending, Rule
from rulekit.logic.schema import ActionType
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import free_variables, fresh, substitute
from rulekit.logic.tidying import Tidier
from rulekit.logic.types import INT, Int, Objects, Type
from rulekit.runtime.model import Model

_SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":derived", ":action")
_FIELDS = (":parameters", ":precondition", ":effect")

_QUANTIFIERS = (":existential-preconditions", ":universal-preconditions")
_IMPLIED = {
    ":adl": (
        *(":typing", ":negative-preconditions", ":disjunctive-preconditions", ":equality"),
        *(":conditional-effects", *_QUANTIFIERS),
    ),
    ":quantified-preconditions": _QUANTIFIERS,
    ":disjunctive-preconditions": (":negative-preconditions",),
    **dict.fromkeys((":fluents", ":action-costs", ":rewards"), (":numeric-fluents",)),
    ":mdp": (":probabilistic-effects", ":numeric-fluents"),
}


def read_domain(path: PathLike) -> Model:
    """The model that a domain describes, whether rulekit wrote it or not."""
    domain = without_debts(read_document(path, "domain", _SECTIONS))
    signature = declared(domain)
    formulas, tidier = Formulas(signature), Tidier(signature.schema, signature.class_of)
    labelled = definitions_of(domain, formulas)
    inline = inliner(labelled, signature.schema)
    definitions = tuple(
        replace(
            definition, body=tidier.within(definition.parameters).condition(without_values(inline(definition.body)))
        )
        for definition in labelled
        if not definition.name.startswith(reserved.PREFIX)
    )
    read = [_action(form, domain, formulas, tidier, inline) for form in domain.forms(":action")]
    endings = [e for e in read[0][2] if all(e in others for _, _, others in read)] if read else []
    actions = tuple(
        replace(action, requires=all_of([action.requires, *(negate(e) for e in own if e not in endings)]))
        for action, _, own in read
    )
    model = Model(
        replace(signature.schema, actions=actions),
        definitions,
        tuple(_shared([rule for _, rules, _ in read for rule in rules], actions)),
        tuple(Ending(condition) for condition in endings),
        None if domain.name == reserved.NAMELESS else str(domain.name),
    )
    model = typed(_without_needless_root(model))
    _warn(domain, formulas)
    return model


def _action(
    form: Form, domain: Document, formulas: Formulas, tidier: Tidier, inline: Any
) -> tuple[ActionType, list[Rule], list[Expr]]:
    """The action, its rules, and the endings that its precondition names."""
    if len(form) < 2 or not isinstance(name := form[1], Word) or not name.is_name:
        raise error("an action needs a name", form)
    fields = _fields(form)
    _, scope = formulas.variables(fields[":parameters"], {})
    parameters, components = _with_vectors(scope)
    tidier = tidier.within(parameters)

    def meaning(written: Item) -> Expr:
        return tidier.condition(without_values(substitute(inline(formulas.condition(written, scope)), components)))

    precondition = fields[":precondition"]
    requires, endings = [], []
    for part in _conjuncts(precondition):
        match part:
            case ["imply", ending, [reserved.ENDLESS]] if not free_variables(condition := meaning(ending)):
                endings.append(condition)
            case ["or", going_on, [reserved.ENDLESS]] if not free_variables(condition := meaning(going_on)):
                endings.append(tidier.condition(nnf(condition, holds=False)))
            case _:
                requires.append(part)
    needed = meaning(Form.at([Word.at("and", precondition.span), *requires], precondition.span))
    action = ActionType(domain.original(name), parameters, needed, span=name.span)
    effects = [substitute(inline(effect), components) for effect in flattened(fields[":effect"], scope, formulas)]
    return action, rules_of(action, effects, tidier), [ending for ending in endings if ending != FALSE]


def _fields(action: Form) -> dict[str, Item]:
    fields: dict[str, Item] = {}
    for place in range(2, len(action), 2):
        key = action[place]
        if not isinstance(key, Word) or key not in _FIELDS:
            unsupported = f"`{key}` is not supported" if isinstance(key, Word) and key[0] == ":" else ""
            raise error(f"{unsupported or 'expected a part of an action'}{choices(_FIELDS)}", key)
        if key in fields or place + 1 == len(action):
            raise error(f"`{key}` must come once, with one form after it", key)
        fields[key] = action[place + 1]
    return dict.fromkeys(_FIELDS, Form.at((), action.span)) | fields


def _conjuncts(condition: Item) -> Iterator[Item]:
    if isinstance(condition, Form) and head(condition) == "and":
        yield from (leaf for part in condition[1:] for leaf in _conjuncts(part))
    else:
        yield condition


def _with_vectors(scope: Scope) -> tuple[tuple[Variable, ...], dict[str, Expr]]:
    """The parameters with `step: int[2]` for `?step-0 ?step-1 - rk-int`, and the terms for those two."""
    parameters: list[Variable] = []
    components: dict[str, Expr] = {}
    words = [word if scalar.type == INT else "" for word, scalar in scope.items()]
    for place, (word, scalar) in enumerate(scope.items()):
        stem = word.removesuffix("-0")
        size = next(n for n in range(len(words) + 1) if words[place + n : place + n + 1] != [f"{stem}-{n}"])
        if size > 1:
            name = fresh(scalar.name.rpartition("_0")[0] or "v", {other.name for other in scope.values()})
            parameters.append(Variable(name, Int(size), span=scalar.span))
            components |= {scope[f"{stem}-{n}"].name: Index(Var(name), n) for n in range(size)}
        elif scalar.name not in components:
            parameters.append(scalar)
    return tuple(parameters), components


def _shared(rules: Sequence[Rule], actions: Sequence[ActionType]) -> list[Rule]:
    """One rule in place of equal rules of several actions without parameters."""
    result: list[Rule] = []
    places: dict[Rule, list[int]] = {}
    for rule in rules:
        (trigger,) = rule.triggers
        alike = places.setdefault(replace(rule, triggers=()), []) if not trigger.arguments else []
        free = [n for n in alike if trigger not in result[n].triggers]
        if free and (rule.variables or rule.stochastic):
            result[free[0]] = replace(result[free[0]], triggers=(*result[free[0]].triggers, trigger))
        else:
            alike.append(len(result))
            result.append(rule)
    return [replace(rule, triggers=()) if len(rule.triggers) == len(actions) > 1 else rule for rule in result]


def _without_needless_root(model: Model) -> Model:
    """PDDL's type `object` is a class only if something has that type and no other."""
    schema = model.schema
    if not schema.classes or (root := schema.classes[0]).span is not None or root.attributes:
        return model
    used = {named.cls for named in schema.objects}
    types: list[Type] = [place for relation in schema.relations for place in relation.places]
    types += [kind for function in schema.functions for kind in (*function.places, function.type)]
    types += [attribute.type for cls in schema.classes for attribute in cls.attributes]
    used.update(cls for kind in types if isinstance(kind, Objects) for cls in kind.classes)
    used.update(cls for node in walk(model) if isinstance(node, Variable) for cls in node.classes)
    if root.name in used:
        return model
    classes = (replace(cls, parents=()) if cls.parents == (root.name,) else cls for cls in schema.classes[1:])
    return replace(model, schema=replace(schema, classes=tuple(classes)))


def _warn(domain: Document, formulas: Formulas) -> None:
    sections = {":types": ":typing", ":derived": ":derived-predicates"}
    needs = {need: form for key, need in sections.items() for form in domain.forms(key)[:1]} | formulas.needs
    listed = domain.items(":requirements")
    granted = {
        *listed,
        *(implied for word in listed if isinstance(word, Word) for implied in _IMPLIED.get(word, ())),
    }
    for need, place in needs.items():
        if need not in granted:
            warn(f"this needs `{need}`, which `:requirements` does not list", place.span)
