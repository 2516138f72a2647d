"""Each action's rules in the shape that NID needs: about its arguments, or about one object at a time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from rulekit.errors import RulekitError
from rulekit.formats.nid.syntax import PER_BINDING, PER_OBJECT
from rulekit.logic.checking import type_of, typer_of
from rulekit.logic.components import by_component
from rulekit.logic.formulas import And, Exists, Expr, Forall, Not, Or, Var, Variable, all_of
from rulekit.logic.layout import show_block
from rulekit.logic.miniscoping import with_idle_variables_quantified
from rulekit.logic.nodes import N, Node, map_children, rewrite, walk
from rulekit.logic.normalize import nnf, unnested, with_parameters, without_constants
from rulekit.logic.rules import Assign, Create, Definition, Effect, End, Outcome, Reward, Rule, Theory, When, when
from rulekit.logic.schema import ActionType, Attribute, Class, Function
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand, rename_apart, substitute
from rulekit.logic.types import BOOL, NUMBER
from rulekit.logic.unrolling import refuse_values, unrolled
from rulekit.logic.versions import constructs

_SUBJECT = "it"


class Prepared(NamedTuple):
    kind: str
    rules: dict[tuple[Variable, ...], list[Rule]]
    """The rules by their NID arguments, with only their deictic references as variables."""


class Preparer:
    def __init__(self, theory: Theory, native: bool) -> None:
        """The rules of a `native` theory already have NID's meaning."""
        self._native = native
        self._theory = theory
        self._typer = typer_of(theory)
        self._kept = {
            definition.name
            for definition in theory.definitions
            if all(parameter.classes for parameter in definition.parameters)
            and type_of(definition.body, theory, definition.parameters) == BOOL
        }
        """The definitions that become derived symbols. The others take or give values, and are written out."""

    def definitions(self) -> dict[str, Definition]:
        kept = (definition for definition in self._theory.definitions if definition.name in self._kept)
        return {d.name: self._plain(expand(d, self._theory, self._kept), d.parameters) for d in kept}

    def ending(self) -> Expr:
        ended = self._theory.final_condition
        return nnf(self._plain(expand(ended, self._theory, self._kept), ()))

    def prepared(self, action: ActionType, exact: bool) -> Prepared:
        """If it must be `exact`, an action whose rules have deictic references gets rulekit's meaning, not NID's."""
        for parameter in action.parameters:
            if not parameter.classes:
                raise RulekitError("the arguments of a NID action are objects", parameter.span)
        rules = [
            rule for source in self._theory.rules_about[action.name] for rule in _lifted(self._merged(source, action))
        ]
        changes_attributes = not self._native and any(isinstance(node, Assign) for rule in rules for node in walk(rule))
        rules = rules if self._native else [*map(with_idle_variables_quantified, rules)]
        if changes_attributes and not action.parameters and all(len(rule.variables) == 1 for rule in rules):
            kind, placed = PER_OBJECT, [pair for rule in rules for pair in self._by_class(rule)]
        else:
            kind = PER_BINDING if exact and any(rule.variables for rule in rules) else "action"
            placed = [(action.parameters, rule) for rule in rules]
        groups: dict[tuple[Variable, ...], list[Rule]] = {}
        for arguments, rule in placed:
            groups.setdefault(arguments, []).append(self._plain(rule, arguments))
        return Prepared(kind, groups)

    def _merged(self, rule: Rule, action: ActionType) -> Rule:
        """The rule with the action's names for the arguments and its `requires`, under its text as a comment."""
        names = [parameter.name for parameter in action.parameters]
        merged = with_parameters(rule, rule, action)
        renamed: Rule = rename_apart(expand(merged, self._theory, self._kept), {*names, _SUBJECT})
        context = all_of([expand(action.requires, self._theory, self._kept), renamed.context])
        text = tuple(f" {line}" for line in show_block(rule).splitlines())
        return replace(renamed, context=context, above=text, beside=())

    def _by_class(self, rule: Rule) -> Iterator[tuple[tuple[Variable, ...], Rule]]:
        """A rule's one variable as the argument of an action that applies to each object."""
        (subject,) = rule.variables
        about_subject = substitute(replace(rule, variables=()), {subject.name: Var(_SUBJECT)})
        for cls in subject.classes:
            yield (Variable.of(_SUBJECT, cls),), about_subject

    def _plain(self, statement: N, arguments: tuple[Variable, ...]) -> N:
        """Without vectors, and with `not` only on single tests."""

        def normal(node: Node) -> Any:
            match node:
                case Rule():
                    return replace(node, context=_comparable(nnf(node.context)))
                case Definition():
                    return replace(node, body=nnf(node.body))
                case When():
                    return replace(node, condition=_comparable(nnf(node.condition)))
            return node

        scope = {argument.name: argument.type for argument in arguments}
        scalar: N = simplify(by_component(simplify(statement), scope, self._typer))
        return rewrite(scalar, normal)


def _comparable(condition: Expr, depth: int = 0) -> Expr:
    """With `not exists` for `forall` and numbers for bound variables, so that a test is known when it comes again."""
    match condition:
        case And() | Or():
            return map_children(condition, lambda part: _comparable(part, depth))
        case Forall(variables, body):
            return Not(_comparable(Exists(variables, nnf(body, holds=False)), depth))
        case Exists(variables, body):
            numbered = tuple(replace(variable, name=f"`{n}") for n, variable in enumerate(variables, depth))
            body = substitute(body, {old.name: Var(new.name) for old, new in zip(variables, numbered)})
            return Exists(numbered, _comparable(body, depth + len(variables)))
    return condition


def in_version_1(theory: Theory) -> Theory:
    """The theory with its constants written in, unless it needs a part of version 2 that NID lacks."""
    theory = unrolled(without_constants(theory))
    refuse_values(theory, "NID")
    for construct in constructs(theory):
        match construct.node:
            case Class() | Outcome(term=None):  # Classes are flattened, and this `else` is a constant.
                continue
        other = _suggested_format(construct.node, theory)
        raise RulekitError(f"NID cannot carry {construct.name}; `--to {other}` can", construct.span)
    return theory


def _suggested_format(construct: Node, theory: Theory) -> str:
    """A format to try. `pddl-numeric` has no chance, and `ppddl` no decimals."""
    if theory.staged or not isinstance(construct, Attribute | Function | Reward | End | Create):
        return "rules"
    if not theory.stochastic:
        return "pddl-numeric"
    return "rules" if isinstance(construct, Attribute | Function) and construct.type == NUMBER else "ppddl"


def _lifted(rule: Rule) -> Iterator[Rule]:
    """A certain rule's `forall` effects as rules of their own."""
    groups: dict[tuple[Variable, ...], list[Effect]] = {(): []}
    for variables, condition, effect in unnested(rule.outcomes[0].effects):
        groups.setdefault(variables, []).append(when(effect, condition))
    if len(rule.outcomes) > 1 or len(groups) == 1:
        yield rule
        return
    for variables, effects in groups.items():
        if effects:
            outcomes = (replace(rule.outcomes[0], effects=tuple(effects)),)
            yield replace(rule, variables=rule.variables + variables, outcomes=outcomes)
