"""rules.dat and symbols.dat as a model."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from rulekit import limits
from rulekit.errors import RulekitError, Span, warn
from rulekit.formats.files import PathLike, read_text
from rulekit.formats.nid.coverage import PREFIX, spelled_out
from rulekit.formats.nid.libprada_reading import in_dialect
from rulekit.formats.nid.syntax import (
    ACTION_KINDS,
    DEFAULT,
    LETTERS,
    PER_BINDING,
    PER_OBJECT,
    Symbol,
    WrittenRule,
    original_names,
    parse_rules,
    parse_symbols,
)
from rulekit.formats.nid.vocabulary import Scope, Vocabulary, check_symbols
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import rule_arguments
from rulekit.logic.formulas import Compare, Exists, Index, Var, Variable, all_of
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Assign, Definition, Effect, Outcome, Rule, Trigger
from rulekit.logic.schema import ActionType
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import rename_apart, substitute
from rulekit.logic.tidying import Tidier
from rulekit.runtime.model import Model

_ROUNDING = 1e-9
"""A remainder this small comes from writing thirds as decimals, and is no noise."""


def read_nid(path: PathLike) -> Model:
    """The model in a rules.dat, whose symbols are in symbols.dat beside it."""
    rules_path, symbols_path = Path(path), Path(path).with_name("symbols.dat")
    if rules_path == symbols_path:
        raise RulekitError("give rules.dat; its symbols.dat is found beside it", Span(str(path), 1))
    if not symbols_path.is_file():
        raise RulekitError("NID rules need their symbols.dat in the same folder", Span(str(path), 1))
    rules, symbols = (read_text(file, limits.MODEL_BYTES) for file in (rules_path, symbols_path))
    return parse_nid(rules, symbols, str(rules_path), str(symbols_path))


def parse_nid(rules: str, symbols: str, rules_file: str = "rules.dat", symbols_file: str = "symbols.dat") -> Model:
    declared, dialect = parse_symbols(symbols, symbols_file)
    check_symbols(declared)
    written = parse_rules(rules, rules_file)
    if not written:
        raise RulekitError("there are no NID rules here", Span(rules_file, 1))
    if not dialect:
        declared, written = in_dialect(declared, written)
    words = Vocabulary(declared, dialect, original_names(symbols, symbols_file))
    defaults = [rule for rule in written if rule.action.name == DEFAULT]
    if len(defaults) > 1:
        raise RulekitError("this is a second default rule", defaults[1].action.span)
    default = _outcomes(defaults[0], words, {}) if defaults else ()
    by_action: dict[str, list[WrittenRule]] = {
        name: [] for name, symbol in words.symbols.items() if symbol.kind in ACTION_KINDS
    }
    for rule in written:
        if rule.action.name != DEFAULT:
            if words.symbol(rule.action).name not in by_action:
                raise RulekitError(f"`{rule.action.name}` is not an action", rule.action.span)
            by_action[rule.action.name].append(rule)
    by_action.pop(DEFAULT, None)
    parts = [_action(words.symbols[name], its_rules, default, words) for name, its_rules in by_action.items()]
    endings = words.endings()
    if unused := words.left_out():
        warn(f"no rule uses {', '.join(unused)}, so their definitions are left out", Span(symbols_file), "note")
    schema = replace(words.declarations(), actions=tuple(action for action, _, _ in parts))
    definitions = [*filter(None, words.definitions.values()), *(d for _, some, _ in parts for d in some)]
    model = checked(Model(schema, tuple(definitions), tuple(rule for _, _, some in parts for rule in some), endings))
    return _with_vectors(simplify(model))


def _with_vectors(model: Model) -> Model:
    """The dialect has a function for each component of a vector. This puts the vectors together again."""
    if not any(isinstance(node, Index) for node in walk(model)):
        return model
    tidier = Tidier(model.schema, {})

    def tidied(rule: Rule) -> Rule:
        inner = tidier.within((*rule_arguments(rule, model), *rule.variables))
        outcomes = (replace(o, effects=tuple(inner.effects([*map(_as_assignment, o.effects)]))) for o in rule.outcomes)
        return replace(rule, context=inner.condition(rule.context), outcomes=tuple(outcomes))

    definitions = (replace(d, body=tidier.within(d.parameters).condition(d.body)) for d in model.definitions)
    endings = (replace(ending, condition=tidier.condition(ending.condition)) for ending in model.endings)
    return replace(model, definitions=tuple(definitions), rules=tuple(map(tidied, model.rules)), endings=tuple(endings))


def _as_assignment(effect: Effect) -> Effect:
    return replace(effect, op=":=", value=effect.result) if isinstance(effect, Assign) else effect


def _action(
    symbol: Symbol, written: list[WrittenRule], default: tuple[Outcome, ...], words: Vocabulary
) -> tuple[ActionType, list[Definition], list[Rule]]:
    name, head = words.name(symbol.name), LETTERS[: symbol.arity]
    if symbol.kind == PER_OBJECT:
        definitions, rules = [], []
        for cls in words.classes:
            subject, trigger = (Variable.of("x", cls),), Trigger(name)
            own = [_rule(rule, trigger, subject, words) for rule in written if cls in _classes(rule, words)[0]]
            more, spelled = spelled_out(_label(f"{symbol.name}_{cls}", words), trigger, subject, own, default)
            definitions += more
            rules += [replace(rule, variables=subject + rule.variables) for rule in spelled]
        return ActionType(name), definitions, rules
    allowed = [_classes(rule, words) for rule in written] or [[words.classes] * len(head)]
    scope = {
        n: tuple(c for c in words.classes if any(c in each for each in place)) for n, *place in zip(head, *allowed)
    }
    parameters = words.variables(head, scope)
    trigger = Trigger(name, tuple(parameter.name for parameter in parameters))
    own = [_rule(rule, trigger, parameters, words) for rule in written]
    if symbol.kind == PER_BINDING:
        return ActionType(name, parameters), [], own
    return ActionType(name, parameters), *spelled_out(_label(name, words), trigger, parameters, own, default)


def _label(name: str, words: Vocabulary) -> str:
    """What the definitions of an action's coverage are named after. They must not be named as a symbol is."""
    while any(words.name(symbol).startswith(f"{PREFIX}{name}_") for symbol in words.symbols):
        name += "_"
    return name


def _classes(rule: WrittenRule, words: Vocabulary) -> list[tuple[str, ...]]:
    """The classes that the context allows each argument."""
    scope, _ = words.typed(rule.context, rule.action.arguments)
    return [scope[name] for name in rule.action.arguments]


def _rule(written: WrittenRule, trigger: Trigger, arguments: tuple[Variable, ...], words: Vocabulary) -> Rule:
    """The rule with its deictic references as variables, and its arguments under the action's names for them."""
    own = written.action.arguments
    if len(set(own)) < len(own):
        raise RulekitError("give each argument a variable of its own", written.action.span)
    scope, literals = words.typed(written.context, own)
    tests = []
    for name, argument in zip(own, arguments):
        scope[name] = tuple(cls for cls in scope[name] if cls in argument.classes)
        if scope[name] != argument.classes:
            tests.append(Exists((Variable.of("same", *scope[name]),), Compare("=", Var("same"), Var(name.lower()))))
    deictic = words.variables([name for name in scope if name not in own], scope)
    context = all_of([*tests, words.condition(literals, scope)])
    rule = Rule((trigger,), deictic, context, _outcomes(written, words, scope), span=written.action.span)
    renamed: Rule = substitute(rule, {name.lower(): Var(argument.name) for name, argument in zip(own, arguments)})
    if {variable.name for variable in renamed.variables} & {argument.name for argument in arguments}:
        renamed = rename_apart(renamed, {argument.name for argument in arguments})
    return renamed


def _outcomes(rule: WrittenRule, words: Vocabulary, scope: Scope) -> tuple[Outcome, ...]:
    """Noise takes whatever probability the other outcomes leave, whether it is listed or not."""
    outcomes = [
        Outcome(
            tuple(e for literal in o.literals for e in words.effects(literal, scope)),
            o.probability,
            span=o.span,
        )
        for o in rule.outcomes
        if o.probability and not o.noise
    ]
    noise = next((outcome for outcome in rule.outcomes if outcome.noise), None)
    remainder = Fraction(1) - sum(outcome.probability for outcome in outcomes)
    if remainder > (0 if noise and noise.probability else _ROUNDING):
        outcomes.append(Outcome((), remainder, noise=True, span=(noise or rule.action).span))
    return tuple(outcomes)
