"""Names, types, expressions and effects as one line of text each."""

import json
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic import types as t
from rulekit.logic.formulas import TRUE, Expr, Variable
from rulekit.logic.numbers import as_decimal
from rulekit.logic.operators import Precedence, operator_of
from rulekit.logic.rules import Effect, Outcome, Trigger
from rulekit.logic.schema import Attribute, Given

KEYWORDS = frozenset(
    {"rulekit", "domain", "class", "relation", "object", "action", "requires", "define", "ends"}
    | {"rule", "for", "if", "then", "when", "noise", "nothing", "delete", "else", "none"}
    | {"not", "and", "or", "in", "exists", "forall", "true", "false", "int", "bool", "symbol"}
)
"""The words that are names only in backticks."""

_AMOUNT_WORD = re.compile(r"^(reward|cost)\b(?!\.)")
"""Where an effect may start, these words are keywords."""
_BINDING_WORD = re.compile(r"(?<![.\w])(count|sum|min|max|first)$")
"""Before another word, these are keywords."""

Phrase = Expr | Effect | Outcome | Trigger | Variable | Attribute | Given
"""Any part of a statement. Whole statements are laid out by `layout.show_block`."""


def show(node: Phrase) -> str:
    match node:
        case Variable(name, _, f.Options(items)):
            return f"{show_name(name)} in {{{_terms(items)}}}"
        case Variable(name, _, f.Range(low, high)):
            return f"{show_name(name)} in {{{_terms([low])} to {_terms([high])}}}"
        case Variable(name, type):
            return f"{show_name(name)}: {show_type(type)}"
        case Attribute(name, type, optional, hidden, default):
            start = "" if default is None else f" = {show_value(default)}"
            return f"{'hidden ' * hidden}{show_name(name)}: {show_type(type)}{'?' * optional}{start}"
        case Given(name, value):
            return f"{show_name(name)} = {_terms([value])}"
        case Trigger(action, arguments):
            return show_name(action) + (f"({', '.join(map(show_name, arguments))})" if arguments else "")
        case Outcome(effects, _, noise):
            return "noise" if noise else _effects(effects)
    return ", ".join(_effect(node)) if isinstance(node, Effect) else operand(node, Precedence.OR)


def show_name(name: str) -> str:
    return name if name.isidentifier() and name not in KEYWORDS else f"`{name.replace('`', '``')}`"


def show_type(type: t.Type) -> str:
    match type:
        case t.Int(size):
            return "int" if size == 1 else f"int[{size}]"
        case t.Objects(classes):
            names = ("`number`" if cls == "number" else show_name(cls) for cls in classes)
            return "object" if type.implied or not classes else " | ".join(names)
    return {t.NUMBER: "number", t.BOOL: "bool", t.SYMBOL: "symbol", t.MISSING: "none"}[type]


def show_value(value: t.Value) -> str:
    match value:
        case tuple():
            return f"({', '.join(map(str, value))})"
        case None:
            return "none"
        case Fraction():
            return str(value)
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())


def show_probability(probability: Fraction) -> str:
    """A small fraction as such, and otherwise a decimal if one is exact."""
    return (probability.denominator > 4 and as_decimal(probability)) or str(probability)


def show_chance(outcomes: Sequence[Outcome], n: int) -> str:
    """The probability of one of a rule's outcomes."""
    outcome = outcomes[n]
    if n == len(outcomes) - 1 and outcome.term == r.remainder(outcomes[:n]):
        return "else"
    if outcome.term:
        return _AMOUNT_WORD.sub(r"`\1`", _terms([outcome.term]))
    outdated = outcome.spelling == "else" and (n < len(outcomes) - 1 or sum(o.probability for o in outcomes) != 1)
    return outcome.spelling if outcome.spelling and not outdated else show_probability(outcome.probability)


def listed(nodes: Iterable[Phrase]) -> str:
    return ", ".join(map(show, nodes))


def effect_texts(effects: Iterable[Effect]) -> list[str]:
    """The effects as they stand between commas."""
    return [text for effect in effects for text in _effect(effect)]


def operand(expr: Expr, precedence: int) -> str:
    """The expression, in brackets if it binds less tightly than its place needs."""
    text, own = _expression(expr)
    return text if own >= precedence else f"({text})"


def _expression(expr: Expr) -> tuple[str, int]:
    match expr:
        case f.Const(value):
            text = show_value(value)
            if isinstance(value, Fraction) and "/" in text:
                return text, Precedence.PRODUCT
            return text, Precedence.SIGN if text[0] == "-" else Precedence.ACCESS
        case f.Var(name) | f.Named(name):
            text = show_name(name) if isinstance(name, str) else str(name)  # A task's object may have an integer id.
        case f.Attr(owner, name):
            text = f"{operand(owner, Precedence.ACCESS)}.{show_name(name)}"
        case f.Vector(items):
            text = f"({listed(items)})"
        case f.Index(vector, index):
            text = f"{operand(vector, Precedence.ACCESS)}[{index}]"
        case f.Atom(name, arguments) | f.Call(name, arguments) | f.Apply(name, arguments):
            text = f"{show_name(name)}({listed(arguments)})"
        case f.Add() | f.Sub() | f.Neg() | f.Operation() | f.Compare():
            return _operation(expr), operator_of(expr).precedence
        case f.In(term, options):
            return f"{_terms([term])} in {{{_terms(options)}}}", Precedence.COMPARISON
        case f.Not(body):
            return f"not {operand(body, Precedence.NOT)}", Precedence.NOT
        case f.And(parts):
            return " and ".join(operand(part, Precedence.NOT) for part in parts), Precedence.AND
        case f.Or(parts):
            return " or ".join(operand(part, Precedence.AND) for part in parts), Precedence.OR
        case f.Exists(variables, body) | f.Forall(variables, body) | f.Count(variables, body):
            text = f"{type(expr).__name__.lower()} {listed(variables)} ({show(body)})"
        case f.Sum(variables, term, body) | f.Extreme(_, variables, term, body):
            restriction = "" if body == TRUE else f" when {show(body)}"
            word = expr.op if isinstance(expr, f.Extreme) else "sum"
            text = f"{word} {listed(variables)} ({show(term)}{restriction})"
        case f.First(variables, start, step, body):
            text = f"first {show_name(variables[0].name)} from {_terms([start])} by {_terms([step])}"
            text += f" where ({show(body)})"
    return text, Precedence.ACCESS


def _operation(expr: f.Arithmetic | f.Compare) -> str:
    precedence, operands = operator_of(expr).precedence, expr.operands
    if precedence == Precedence.ACCESS:
        return f"{expr.op}({listed(operands)})"
    if len(operands) == 1:
        return expr.op + operand(operands[0], precedence + 1)
    left = operand(operands[0], max(precedence, Precedence.ADDITION))  # Comparisons do not chain.
    if expr.op.isalpha():
        left = _BINDING_WORD.sub(r"`\1`", left)
    return f"{left} {expr.op} {operand(operands[1], precedence + 1)}"


def _terms(terms: Iterable[Expr]) -> str:
    return ", ".join(operand(term, Precedence.ADDITION) for term in terms)


def _effects(effects: Sequence[Effect]) -> str:
    return ", ".join(effect_texts(effects)) or "nothing"


def _effect(effect: Effect) -> list[str]:
    match effect:
        case r.Assign(op, target, value):
            return [_AMOUNT_WORD.sub(r"`\1`", f"{show(target)} {op} {show(value)}")]
        case r.SetFact(atom, holds):
            return [_AMOUNT_WORD.sub(r"`\1`", show(atom) if holds else f"not {show(atom)}")]
        case r.Delete(target):
            return [f"delete {show(target)}"]
        case r.Reward(amount, cost):
            return [f"{'cost' if cost else 'reward'} {show(amount)}"]
        case r.End():
            return ["end"]
        case r.Create(cls, values, variables, effects):
            name = "".join(f"{show_name(variable.name)}: " for variable in variables)
            return [f"create {name}{show_name(cls)}" + f"({listed(values)})" * bool(values), *effect_texts(effects)]
        case r.ForEach(variables, effects):
            return [f"forall {listed(variables)} ({_effects(effects)})"]
        case r.Choose(variables, condition, effects):
            restriction = "" if condition == TRUE else f"if {show(condition)} then "
            return [f"choose {listed(variables)} ({restriction}{_effects(effects)})"]
        case r.When(inner, condition):
            first, *dependent = _effect(inner)
            return [f"{first} when {show(condition)}", *dependent]
