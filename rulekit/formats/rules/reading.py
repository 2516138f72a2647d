"""From text to a checked model or condition, with advice on the mistakes that people make."""

import difflib
import re
from collections.abc import Sequence

from lark import Lark, Token

from rulekit.errors import RulekitError, Span
from rulekit.formats.parsing import Source, grammar, parse, transform
from rulekit.formats.rules.building import Builder
from rulekit.formats.rules.comments import with_comments
from rulekit.logic.checking import checked, checked_condition
from rulekit.logic.formulas import Expr, Variable
from rulekit.logic.layout import VERSION
from rulekit.logic.printer import KEYWORDS
from rulekit.logic.rules import Theory
from rulekit.runtime.model import Model
from rulekit.runtime.state import State

_OPENERS = frozenset({"DOMAIN", "CLASS", "RELATION", "OBJECT", "ACTION", "DEFINE", "RULE", "ENDS"})


def parse_model(text: str, file: str = "<rules>") -> Model:
    """The model that a rule file's text says."""
    source = Source(text, file)
    _check_version(source)
    model = transform(parse(_parser(), source, "model", _advice, _OPENERS), Builder(source))
    commented: Model = with_comments(model, _parser().lex(text, dont_ignore=True)) if "#" in text else model
    return checked(commented)


def parse_condition(
    text: str,
    theory: Theory,
    variables: Sequence[Variable] = (),
    span: Span | None = None,
    state: State | None = None,
) -> Expr:
    """A condition in a model's words, such as a goal. Its text starts at `span`, and may name `state`'s objects."""
    span = span or Span("goal")
    source = Source("\n" * (span.line - 1) + " " * (span.column - 1) + text, span.file)
    condition = transform(parse(_parser(), source, "condition", _advice, _OPENERS), Builder(source))
    objects = {thing.id: thing.cls for thing in state.objects if isinstance(thing.id, str)} if state else {}
    return checked_condition(condition, theory, variables, objects)


def _parser() -> Lark:
    return grammar("rules", "model", "condition")


def _check_version(source: Source) -> None:
    """Done before parsing, since a later version may have another grammar."""
    for number, line in enumerate(source.lines, 1):
        if code := line.partition("#")[0].strip():
            span = Span(source.file, number, 1, len(line), line)
            header = re.match(r"rulekit\b\s*(\d{1,9})?", code)
            if not header:
                raise RulekitError(f"a rule file starts with `rulekit {VERSION}`; a title needs a `#`", span)
            if header[1] and int(header[1]) != VERSION:
                message = f"this file is in version {header[1]} of the rule language, and this rulekit reads"
                raise RulekitError(f"{message} version {VERSION}; a newer rulekit may read it", span)
            return
    raise RulekitError(f"there are no rules here; a rule file starts with `rulekit {VERSION}`", Span(source.file, 1))


def _advice(token: Token, expected: set[str]) -> str:
    keywords = [word for word in sorted(KEYWORDS) if word.upper() in expected]
    if token.type == "NAME" and (close := difflib.get_close_matches(token.lower(), keywords, n=1, cutoff=0.65)):
        return f"did you mean `{close[0]}`?"
    if "ASSIGNMENT" in expected:
        return "an effect is written with `:=`, `+=` or `-=`"
    if token == "=" and "STRING" in expected:
        return "equality is a single `=`"
    if token.type == "DECIMAL" and "STRING" in expected:
        return "terms are integers"
    if "STRING" in expected:
        return "expected a term or a condition"
    if "NAME" in expected and token in KEYWORDS:
        return "expected a name, and a keyword can be one only in backticks"
    if "THEN" in expected and "RPAR" not in expected:
        return "expected `then` and the rule's effects"
    return ""
