"""Names, types, expressions and effects as one line of text each."""

import json
from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction

from rulekit.logic.formulas import (
    TRUE,
    Add,
    And,
    Atom,
    Attr,
    Call,
    Compare,
    Const,
    Count,
    Exists,
    Expr,
    Forall,
    In,
    Index,
    Named,
    Neg,
    Not,
    Or,
    Sub,
    Sum,
    Var,
    Variable,
    Vector,
)
from rulekit.logic.rules import Assign, Delete, Effect, ForEach, Outcome, SetFact, Trigger, When
from rulekit.logic.schema import Attribute
from rulekit.logic.types import Bool, Int, Objects, Symbol, Type, Value

KEYWORDS = frozenset(
    {"rulekit", "domain", "class", "relation", "object", "action", "requires", "define", "ends"}
    | {"rule", "for", "if", "then", "when", "noise", "nothing", "delete"}
    | {"not", "and", "or", "in", "exists", "forall", "true", "false", "int", "bool", "symbol"}
)

OR, AND, NOT, COMPARISON, ADDITION, SIGN, ACCESS = range(7)
"""How tightly each form binds."""

Phrase = Expr | Effect | Outcome | Trigger | Variable | Attribute
"""Any part of a statement. Whole statements are laid out by `layout.show_block`."""


def show(node: Phrase) -> str:
    match node:
        case Variable(name, type) | Attribute(name, type):
            return f"{show_name(name)}: {show_type(type)}"
        case Trigger(action, arguments):
            return show_name(action) + (f"({', '.join(map(show_name, arguments))})" if arguments else "")
        case Outcome(effects, _, noise):
            return "noise" if noise else listed(effects) or "nothing"
    return _effect(node) if isinstance(node, Effect) else operand(node, OR)


def show_name(name: str) -> str:
    return name if name.isidentifier() and name not in KEYWORDS else f"`{name.replace('`', '``')}`"


def show_type(type: Type) -> str:
    match type:
        case Int(size):
            return "int" if size == 1 else f"int[{size}]"
        case Bool():
            return "bool"
        case Symbol():
            return "symbol"
        case Objects(classes):
            return "object" if type.implied or not classes else " | ".join(map(show_name, classes))


def show_value(value: Value) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(str, value))})"
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())


def show_probability(probability: Fraction) -> str:
    """A small fraction as such, and otherwise a decimal if one is exact."""
    decimal = Decimal(probability.numerator) / probability.denominator
    return f"{decimal:f}" if probability.denominator > 4 and decimal == probability else str(probability)


def listed(nodes: Iterable[Phrase]) -> str:
    return ", ".join(map(show, nodes))


def operand(expr: Expr, tightness: int) -> str:
    """The expression, in brackets if it binds less tightly than its place needs."""
    text, own = _expression(expr)
    return text if own >= tightness else f"({text})"


def _expression(expr: Expr) -> tuple[str, int]:
    match expr:
        case Const(value):
            return show_value(value), SIGN if isinstance(value, int) and value < 0 else ACCESS
        case Var(name) | Named(name):
            return show_name(name), ACCESS
        case Attr(owner, name):
            return f"{operand(owner, ACCESS)}.{show_name(name)}", ACCESS
        case Vector(items):
            return f"({listed(items)})", ACCESS
        case Index(vector, index):
            return f"{operand(vector, ACCESS)}[{index}]", ACCESS
        case Atom(name, arguments) | Call(name, arguments):
            return f"{show_name(name)}({listed(arguments)})", ACCESS
        case Neg(term):
            return f"-{operand(term, ACCESS)}", SIGN
        case Add(left, right) | Sub(left, right):
            sign = "+" if isinstance(expr, Add) else "-"
            return f"{operand(left, ADDITION)} {sign} {operand(right, SIGN)}", ADDITION
        case Compare(op, left, right):
            return f"{operand(left, ADDITION)} {op} {operand(right, ADDITION)}", COMPARISON
        case In(term, options):
            members = ", ".join(operand(option, ADDITION) for option in options)
            return f"{operand(term, ADDITION)} in {{{members}}}", COMPARISON
        case Not(body):
            return f"not {operand(body, NOT)}", NOT
        case And(parts):
            return " and ".join(operand(part, NOT) for part in parts), AND
        case Or(parts):
            return " or ".join(operand(part, AND) for part in parts), OR
        case Exists(variables, body) | Forall(variables, body) | Count(variables, body):
            return f"{type(expr).__name__.lower()} {listed(variables)} ({show(body)})", ACCESS
        case Sum(variables, term, body):
            restriction = "" if body == TRUE else f" when {show(body)}"
            return f"sum {listed(variables)} ({show(term)}{restriction})", ACCESS


def _effect(effect: Effect) -> str:
    match effect:
        case Assign(op, target, value):
            return f"{show(target)} {op} {show(value)}"
        case SetFact(atom, holds):
            return show(atom) if holds else f"not {show(atom)}"
        case Delete(target):
            return f"delete {show(target)}"
        case ForEach(variables, effects):
            return f"forall {listed(variables)} ({listed(effects) or 'nothing'})"
        case When(inner, condition):
            return f"{show(inner)} when {show(condition)}"
