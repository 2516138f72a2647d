"""Writes drafts out as a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from rulekit.learners.mdl.drafting.drafts import Deed, Draft, with_noise
from rulekit.learners.mdl.language import (
    HEADING,
    STEP,
    Atom,
    Condition,
    Formula,
    Gate,
    Role,
    Test,
    flattened,
    free_roles,
    gate,
    members,
    refs,
    renamed,
)
from rulekit.learners.mdl.observations.data import Data
from rulekit.learners.mdl.writing.abbreviations import with_counts, with_facing
from rulekit.learners.mdl.writing.naming import Glossary, Mention
from rulekit.learners.mdl.writing.phrasing import Scope, class_initials, condensed
from rulekit.logic.checking import checked
from rulekit.logic.formulas import TRUE, Exists, Variable, all_of
from rulekit.logic.rules import Definition, Effect, Ending, ForEach, Outcome, Rule, Theory, Trigger, When
from rulekit.logic.types import Objects, Type
from rulekit.runtime.model import Model


def write_model(
    data: Data,
    drafts: Sequence[Draft],
    ending: Formula | None,
    given: Sequence[Definition],
    domain: str | None,
) -> Model:
    """A model with a rule for each draft, in order. `given` are the definitions that a person wrote."""
    schema = data.schema
    scope = Scope(data, class_initials(data), {})
    writers = [_RuleWriter(draft, scope) for draft in drafts]
    taken = {*schema.class_named, *schema.action_named, *schema.object_named, *(d.name for d in given)}
    glossary = Glossary([mention for writer in writers for mention in writer.mentions()], taken, scope)
    endings = _endings(ending, scope) if ending else ()
    rules = tuple(writer.rule(glossary) for writer in writers)
    theory = Theory(schema, tuple(glossary.definitions()), rules, tuple(endings))
    theory = with_counts(with_facing(theory, taken), taken)
    return checked(Model(schema, (*given, *theory.definitions), theory.rules, theory.endings, domain))


def _endings(formula: Formula, scope: Scope) -> Iterator[Ending]:
    for part in members(condensed(flattened(formula), list(scope.data.schema.class_named)), conjunctive=False):
        variables, inner = [], scope
        for role in _pivots(part) if isinstance(part, Gate) else ():
            variable, inner = inner.declare(role, [str(role.which)])
            variables.append(variable)
        yield Ending(Exists(tuple(variables), inner.formula(part)) if variables else inner.formula(part))


def _pivots(formula: Formula, needed: bool = True) -> list[Role]:
    """The single objects that a formula turns on, which become variables of its rule.

    The others are only asked about, as in `not exists k: key (k.held)`, which also holds in a level without keys.
    """
    if isinstance(formula, Gate):
        return [
            *dict.fromkeys(role for part in formula.parts for role in _pivots(part, needed and formula.conjunctive))
        ]
    roles = free_roles(formula)
    match formula.query:
        case (Atom("=", left),) if not (needed and formula.holds) if len(roles) > 1 else left.parts[0][1].sort != "int":
            return []
    return [role for role in roles if role.kind == "only"]


class _RuleWriter:
    def __init__(self, draft: Draft, scope: Scope) -> None:
        self._draft = draft
        self._deeds = [*dict.fromkeys(deed for _, deeds in draft.outcomes for deed in deeds)]
        self._schema = scope.data.schema
        self._types: dict[Role, Type] = {}
        self._variables: list[Variable] = []
        self._mentions: dict[Deed | None, list[Mention]] = {}
        conditions = [*draft.context, *(condition for deed in self._deeds for condition in deed.when)]
        effects = [deed.effect for deed in self._deeds]
        read = [
            ref.role
            for e in effects
            for ref in (e.target, *(r for _, r in (e.value.parts if e.value else ())), *refs(e.referent))
        ]
        self._arguments: tuple[str, ...] = ()
        if any(role.kind == "argument" for role in (*read, *(r for c in conditions for r in free_roles(c.formula)))):
            parameters = self._schema.action_named[draft.actions[0]].parameters
            self._arguments = tuple(parameter.name for parameter in parameters)
            self._types = {Role("argument", n): parameter.type for n, parameter in enumerate(parameters)}
            scope = replace(scope, names=dict(zip(self._types, self._arguments)), taken=frozenset(self._arguments))
        context, scope = self._as_argument(scope)
        singles = {*read, *(role for condition in conditions for role in _pivots(condition.formula))}
        for cls in self._schema.class_named:
            for role in (Role("only", cls), Role("subject", cls)):
                if role not in scope.names and (role == draft.subject or (role.kind == "only" and role in singles)):
                    variable, scope = scope.declare(role, [cls])
                    self._variables.append(variable)
                    self._types[role] = variable.type
        self._scope = scope
        self._mentions[None] = self._mentioned(context, self._deeds[0], self._types)
        for deed in self._deeds:
            subject = deed.effect.target.role
            self._mentions[deed] = self._mentioned(
                deed.when, deed, {subject: Objects((str(subject.which),)), **self._types}
            )

    def _as_argument(self, scope: Scope) -> tuple[Sequence[Condition], Scope]:
        """The context; if it says that the subject is an argument of the action, the argument's name serves."""
        subject, context = self._draft.subject, self._draft.context
        for condition in context:
            match condition.formula:
                case Test((Atom("=", left),), True) if left.parts[0][1].sort == "object" and subject:
                    roles = free_roles(condition.formula)
                    if roles[0] == subject and self._types.get(roles[1]) == Objects((str(subject.which),)):
                        rest = [
                            c._replace(formula=renamed(c.formula, {subject: roles[1]}))
                            for c in context
                            if c != condition
                        ]
                        self._types[subject] = self._types[roles[1]]
                        return rest, replace(scope, names={**scope.names, subject: scope.names[roles[1]]})
        return context, scope

    def _mentioned(self, conditions: Iterable[Condition], deed: Deed, types: Mapping[Role, Type]) -> list[Mention]:
        by_direction: dict[Condition, list[Formula]] = {}
        for condition in conditions:
            if STEP not in (roles := free_roles(condition.formula)) and HEADING in roles:  # One direction is a step.
                condition = Condition(renamed(condition.formula, {HEADING: STEP}), condition.heading)
            by_direction.setdefault(condition._replace(formula=Gate(True)), []).append(condition.formula)
        classes = list(self._schema.class_named)
        return [
            Mention(
                way._replace(formula=condensed(gate(True, parts), classes)),
                types,
                self._draft.actions,
                deed.effect,
            )
            for way, parts in by_direction.items()
        ]

    def mentions(self) -> list[Mention]:
        return [mention for mentions in self._mentions.values() for mention in mentions]

    def rule(self, glossary: Glossary) -> Rule:
        draft, scope = self._draft, self._scope
        referents = {deed.effect.referent for deed in self._deeds}
        shared = referents.pop() if len(referents) == 1 and draft.subject else ()
        variables, parts, scope = scope.bind(shared)
        context = all_of([*parts, *(glossary.say(mention, scope) for mention in self._mentions[None])])
        effects = {deed: self._effects(deed, scope, bool(shared), glossary) for deed in self._deeds}
        outcomes = (
            Outcome(tuple(effect for deed in deeds or () for effect in effects[deed]), p, deeds is None)
            for p, deeds in with_noise(draft)
        )
        every = len(draft.actions) == len(self._schema.actions) > 1 and not self._arguments
        triggers = () if every else tuple(Trigger(action, self._arguments) for action in draft.actions)
        return Rule(triggers, (*self._variables, *variables), context, tuple(outcomes))

    def _effects(self, deed: Deed, scope: Scope, bound: bool, glossary: Glossary) -> tuple[Effect, ...]:
        """The effect, under `forall` if it is on objects that the rule does not bind."""
        subject, variables = deed.effect.target.role, []
        if subject not in scope.names:
            variable, scope = scope.declare(subject, [str(subject.which)])
            variables.append(variable)
        more, parts, scope = scope.bind(() if bound else deed.effect.referent)
        condition = all_of([*parts, *(glossary.say(mention, scope) for mention in self._mentions[deed])])
        effects = tuple(one if condition == TRUE else When(one, condition) for one in scope.effects(deed.effect))
        return (ForEach((*variables, *more), effects),) if variables or more else effects
