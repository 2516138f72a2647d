"""The files as they are written, before their symbols get a meaning."""

import json
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from lark import Token, Transformer
from lark.tree import Meta

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.formats.grammars import grammar
from rulekit.formats.parsing import Source, integer, parse, symbol, transform
from rulekit.logic.types import Value

LETTERS = "XYZVWU"
"""libPRADA's variables. A definition's first ones are its arguments."""
DEFAULT = "default"
"""The action of the rule that applies when no other does."""
ONLY_CLASS = "thing"
"""The class of every object, in files that have no classes."""
CLASS_PREFIX = "class_"
"""A one-place primitive that is named so says which class an object has."""
PER_OBJECT = "per_object"
"""The kind of an action that applies to each object from the same state."""
PER_BINDING = "per_binding"
"""The kind of an action whose rules all fire, once for each binding of their variables, as rulekit's do."""
ACTION_KINDS = ("action", PER_OBJECT, PER_BINDING)
ENDING = "episode_ends"
"""In the dialect, the derived symbol that holds in final states."""

_UNLISTED_SET = (0, 5)
"""The bounds of an `integer_set` that lists no values."""
_ORIGINAL_NAME = re.compile(r'^# (\w+) stands for (".*")\s*$', re.MULTILINE)


@dataclass(frozen=True)
class Application:
    name: str
    arguments: tuple[str, ...]
    span: Span


Summands = tuple[tuple[int, Application | Value], ...]


@dataclass(frozen=True)
class Literal:
    """`p(X)`, `-p(X)`, `f(X)<=2`, `f(X)={1,2}`, `f(X)=?` (no values), or `X!=Y` (no application)."""

    head: Application
    op: str = ""
    """Empty or `-` for a predicate; otherwise the operator. Two variables are compared under the name `=`."""
    values: tuple[Summands, ...] = ()


@dataclass(frozen=True)
class Symbol:
    name: str
    arity: int
    kind: str
    range: str
    bounds: tuple[int, int] | None
    """The least and the greatest value of an `integer_set`."""
    keyword: str
    """What starts the definition: `All`, `Num`, `Sum`, `+` or nothing."""
    operand: str
    """The symbol after `Sum` or `+`."""
    literals: tuple[Literal, ...]
    span: Span


@dataclass(frozen=True)
class WrittenOutcome:
    probability: Fraction
    literals: tuple[Literal, ...]
    noise: bool
    span: Span


@dataclass(frozen=True)
class WrittenRule:
    action: Application
    context: tuple[Literal, ...]
    outcomes: tuple[WrittenOutcome, ...]


def parse_symbols(text: str, file: str) -> tuple[list[Symbol], bool]:
    """The symbols, and whether the file is labelled as rulekit's dialect."""
    lines = _parse(text, file, "symbols")
    return [line for line in lines if line], None in lines


def parse_rules(text: str, file: str) -> list[WrittenRule]:
    return _parse(text, file, "rules")


def parse_state(text: str, file: str) -> tuple[list[str], list[Literal]]:
    """The numbers of objects that stand in brackets before the literals, if any do, and the literals."""
    numbers, *lines = _parse(text, file, "state")
    return [*map(str, numbers or ())], [literal for line in lines for literal in line]


def name_comment(name: str, original: str) -> str:
    return f"# {name} stands for {json.dumps(original, ensure_ascii=False)}"


def original_names(text: str, file: str) -> dict[str, str]:
    """The names that `name_comment` noted."""
    names = {name: symbol(quoted, Span(file, 1)) for name, quoted in _ORIGINAL_NAME.findall(text)}
    return {name: original for name, original in names.items() if original and original.isprintable()}


def _parse(text: str, file: str, start: str) -> list[Any]:
    source = Source(text + "\n", file)
    parser = grammar("nid", "symbols", "rules", "state", lexer="contextual")
    return transform(parse(parser, source, start), _Builder(source))


class _Builder(Transformer[Token, list[Any]]):
    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self._source = source

    def __default__(self, data: str, children: list[Any], meta: Meta) -> Any:
        return _build(str(data), children, self._source.span(meta))


def _build(kind: str, children: list[Any], span: Span) -> Any:
    match kind, children:
        case "dialect", [name]:
            if name.lower() != "rulekit":
                raise RulekitError(f"the dialect `{name}` is unknown; a newer rulekit may read it", span)
            return None
        case "symbol", [name, arity, sort, (range, bounds), definition]:
            keyword, operand, literals = definition or ("", "", ())
            places = integer(arity, span)
            return Symbol(str(name), places, sort.lower(), range, bounds, keyword, operand, literals, span)
        case "range", [name, *numbers]:
            unlisted = _UNLISTED_SET if name.lower() == "integer_set" else None
            return name.lower(), unlisted if None in numbers else (min(numbers), max(numbers))
        case "number", [sign, digits]:
            return integer((sign or "") + digits, span)
        case "closure", [name]:
            return "+", str(name), ()
        case "quantified", [keyword, *operands, None]:
            if len(operands) != 1:
                raise RulekitError("a definition is literals, `Sum f` or `+ r`", span)
            return keyword.capitalize(), str(operands[0]), ()
        case "quantified", [keyword, *_, literals]:  # Whichever variables it lists, it is about all but the arguments.
            return "" if keyword.capitalize() == "Ex" else keyword.capitalize(), "", literals
        case "conjunction", [literals]:
            return "", "", literals
        case "rule", [action, context, *outcomes]:
            return WrittenRule(action, context[0] if context else (), tuple(outcomes))
        case "outcome", [probability, result]:
            noise = isinstance(result, Token) and result.type == "NOISE"
            return WrittenOutcome(probability, result if isinstance(result, tuple) else (), noise, span)
        case "probability", [numerator, denominator]:
            if len(numerator) > 200 or not (divisor := integer(denominator or "1", span)):
                raise RulekitError("this is not a probability", span)
            return Fraction(numerator.value) / divisor
        case "call", [name, *arguments]:
            return Application(str(name), tuple(map(str, arguments)), span)
        case "atom" | "negated", [call]:
            return Literal(call, "-" if kind == "negated" else "")
        case "comparison", [call, op, value]:
            return Literal(call, "=" if op == "==" else str(op), tuple(value) if type(value) is list else (value,))
        case "identity", [left, op, right]:
            return Literal(Application("=", (str(left), str(right)), span), str(op))
        case "first", [sign, summand]:
            return _signed(sign, summand, span)
        case "sum", [first, *rest]:
            if len(rest) > 2 * limits.NESTING:
                raise RulekitError(f"this sum has over {limits.NESTING} terms", span)
            return (first, *(_signed(sign, summand, span) for sign, summand in zip(rest[::2], rest[1::2])))
        case "literals", _:
            return tuple(children)
    return children


def _signed(sign: str | None, summand: Application | Token, span: Span) -> tuple[int, Application | Value]:
    value: Application | Value
    if isinstance(summand, Application):
        value = summand
    elif summand.type == "STRING":
        value = symbol(summand, span)
    elif summand.type == "BOOLEAN":
        value = summand == "true"
    elif whole := re.fullmatch(r"(\d+)(\.0+)?", summand):
        value = integer(whole[1], span)
    else:
        raise RulekitError(f"real values such as {summand[:20]} are not supported, only integers", span)
    return -1 if sign == "-" else 1, value
