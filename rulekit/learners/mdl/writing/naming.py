"""Finds the conditions that several rules share, and makes each a definition with a telling name."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from rulekit.learners.mdl.language import (
    HEADING,
    STEP,
    Atom,
    Condition,
    Effect,
    Formula,
    Gate,
    Join,
    Numbers,
    Role,
    Term,
    Test,
    free_roles,
    gate,
    ground,
    grounded,
    members,
    negated,
    renamed,
)
from rulekit.learners.mdl.writing.phrasing import Scope
from rulekit.logic.formulas import Call, Const, Expr, Not, Var, Variable, all_of
from rulekit.logic.rules import Definition
from rulekit.logic.substitution import fresh
from rulekit.logic.types import Int, Objects, Type


class Mention(NamedTuple):
    """A conjunction in a rule, with the rule's variables, its actions, and the effect that it guards."""

    condition: Condition
    types: Mapping[Role, Type]
    actions: tuple[str, ...]
    effect: Effect


@dataclass
class _Shared:
    """A condition over parameters, as the first mention has it, and all the places that say it or deny it."""

    formula: Formula
    mentions: list[tuple[Mention, list[Role]]] = field(default_factory=list)
    name: str = ""
    denied: bool = False
    """Whether the definition is the opposite of the formula."""

    def directions(self) -> dict[Role, set[Numbers]]:
        roles = [role for role in (STEP, HEADING) if role in free_roles(self.formula)]
        return {
            role: {m.condition.step if role == STEP else m.condition.heading for m, _ in self.mentions}
            for role in roles
        }

    def types(self, classes: Sequence[str]) -> list[Type]:
        found: list[Type] = []
        for given in zip(*([mention.types[role] for role in roles] for mention, roles in self.mentions)):
            used = {cls for type in given if isinstance(type, Objects) for cls in type.classes}
            found.append(Objects(tuple(cls for cls in classes if cls in used)) if used else given[0])
        return found


def _abstracted(formula: Formula, given: Mapping[Role, object]) -> tuple[Formula, list[Role]]:
    """The formula over numbered parameters, and the variables that they stand for."""
    roles = [role for role in free_roles(formula) if role in given and role not in (STEP, HEADING)]
    return renamed(formula, {role: Role("parameter", n) for n, role in enumerate(roles)}), roles


def _key(formula: Formula) -> Hashable:
    return (formula.conjunctive, frozenset(map(_key, formula.parts))) if isinstance(formula, Gate) else formula


class Glossary:
    """Conjuncts that always come together are one condition. Each that comes twice or more gets a definition."""

    def __init__(self, mentions: Sequence[Mention], taken: set[str], scope: Scope) -> None:
        self._scope = scope
        self._classes = list(scope.data.schema.class_named)
        self._places: dict[Formula, list[int]] = {}
        for n, mention in enumerate(mentions):
            for part in members(mention.condition.formula):
                self._places.setdefault(_abstracted(part, mention.types)[0], []).append(n)
        found: dict[Hashable, _Shared] = {}
        for mention in mentions:
            for group in self._groups(mention):
                formula, roles = _abstracted(group, mention.types)
                key = _key(negated(formula)) if _key(negated(formula)) in found else _key(formula)
                found.setdefault(key, _Shared(formula)).mentions.append((mention, roles))
        self._shared = {
            key: shared for key, shared in found.items() if len(shared.mentions) > 1 and _wordy(shared.formula)
        }
        self._name_all(taken)

    def definitions(self) -> Iterator[Definition]:
        for shared in self._shared.values():
            scope, parameters = replace(self._scope, names={}, taken=frozenset(("step", "heading"))), []
            for n, type in enumerate(shared.types(self._classes)):
                role = Role("parameter", n)
                if isinstance(type, Objects) and len(type.classes) == 1:
                    name = scope.declare(role, type.classes)[0].name
                else:
                    name = fresh("x" if isinstance(type, Objects) else "value", scope.taken)
                parameters.append(Variable(name, type))
                scope = replace(scope, names={**scope.names, role: name}, taken=scope.taken | {name})
            body = negated(shared.formula) if shared.denied else shared.formula
            for role, ways in shared.directions().items():
                if len(ways) > 1:
                    parameters.append(Variable(role.kind, Int(len(min(ways)))))
                    scope = replace(scope, names={**scope.names, role: role.kind})
            step, heading = (shared.directions().get(role, {()}) for role in (STEP, HEADING))
            body = grounded(body, *(min(ways) if len(ways) == 1 else None for ways in (step, heading)))
            yield Definition(shared.name, tuple(parameters), scope.formula(body))

    def say(self, mention: Mention, scope: Scope) -> Expr:
        return all_of(self._said(group, mention, scope) for group in self._groups(mention))

    def _said(self, formula: Formula, mention: Mention, scope: Scope) -> Expr:
        abstract, roles = _abstracted(formula, mention.types)
        same = self._shared.get(_key(abstract))
        if (shared := same or self._shared.get(_key(negated(abstract)))) and any(
            m is mention for m, _ in shared.mentions
        ):
            ways = {STEP: mention.condition.step, HEADING: mention.condition.heading}
            varied = [ways[role] for role, values in shared.directions().items() if len(values) > 1]
            arguments: list[Expr] = [Var(scope.names[role]) for role in roles]
            call = Call(shared.name, (*arguments, *(Const(scope.data.value(way, "int")) for way in varied)))
            return call if (same is None) == shared.denied else Not(call)
        return scope.formula(ground(mention.condition._replace(formula=formula)))

    def _groups(self, mention: Mention) -> list[Formula]:
        groups: dict[tuple[int, ...], list[Formula]] = {}
        for part in members(mention.condition.formula):
            groups.setdefault(tuple(self._places[_abstracted(part, mention.types)[0]]), []).append(part)
        return [gate(True, parts) for parts in groups.values()]

    def _name_all(self, taken: set[str]) -> None:
        """Each takes the first of its names that no other wants."""
        wishes = {key: _wishes(shared, self._classes) for key, shared in self._shared.items()}
        demand = Counter(name for names in wishes.values() for name in dict.fromkeys(names))
        for key, names in wishes.items():
            name = next((name for name in names if demand[name] == 1 and name not in taken), names[0])
            self._shared[key].name = fresh(name, taken)
            taken.add(self._shared[key].name)


def _wordy(formula: Formula) -> bool:
    if isinstance(formula, Gate):
        return len(formula.parts) > 2 or any(map(_wordy, formula.parts)) or STEP in free_roles(formula)
    return not isinstance(formula.query, Gate) and any(isinstance(item, Join) and item.key for item in formula.query)


def _wishes(shared: _Shared, classes: Sequence[str]) -> list[str]:
    """Names for a definition, the plainest first. It also settles whether the definition is the denial."""
    first, _ = shared.mentions[0]
    formula, (target, value, _) = shared.formula, first.effect
    verb = _common_words([action for mention, _ in shared.mentions for action in mention.actions])
    moves = value is not None and target.size > 1 and value.parts[:1] == ((1, target),)
    needs = any(_needs_something(part) for part in members(formula))
    shared.denied = not needs and (moves or isinstance(formula, Test))
    if moves and not needs:
        name = "blocked"
    elif isinstance(formula, Test):
        name, shared.denied = _described(formula), not formula.holds
    else:
        name = f"can_{verb or 'move'}" if verb or moves else _outcome(first.effect)
    owners = [type.classes[0] for type in shared.types(classes) if isinstance(type, Objects) and len(type.classes) == 1]
    wishes = [name, *(f"{owner}_{name}" for owner in owners[:1]), *([f"{name}_{verb}"] if verb else [])]
    return [re.sub(r"\W+", "_", wish).lower() for wish in wishes]


def _outcome(effect: Effect) -> str:
    if effect.value is None:
        return "vanishes"
    switches_on = effect.target.sort == "bool" and effect.value == Term((), (1,))
    return f"turns_{effect.target.attribute}" if switches_on else f"{effect.target.attribute}_changes"


def _needs_something(formula: Formula) -> bool:
    """Whether it asks for something to be so, rather than for nothing to be in the way."""
    if isinstance(formula, Gate):
        return all(map(_needs_something, formula.parts))
    match formula.query:
        case (Atom(op),) if op != "=":
            return False
    return formula.holds


def _described(test: Test) -> str:
    assert not isinstance(test.query, Gate)
    join = next(item for item in test.query if isinstance(item, Join) and item.key)
    assert join.key is not None
    what, key = "_or_".join(join.classes) if 0 < len(join.classes) < 3 else "something", join.key
    if not key.right.parts:
        return f"some_{what}"
    if len(key.right.parts) > 1 or any(key.right.constant):
        return f"{what}_ahead" if key.right.parts[-1][0] > 0 and not any(key.right.constant) else f"{what}_near"
    return f"on_{what}" if key.left.parts[0][1].size > 1 else f"matching_{what}"


def _common_words(actions: Sequence[str]) -> str:
    """The words that all the names have: `jump` for JUMP_UP and JUMP_LEFT."""
    words = [re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", action).lower()) for action in actions]
    return "_".join(word for word in words[0] if all(word in others for others in words))
