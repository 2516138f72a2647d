"""From text to a checked model or condition, with advice on the mistakes that people make."""

import difflib
import re
from collections.abc import Sequence
from itertools import chain

from lark import Lark, Token

from rulekit.errors import RulekitError, Span
from rulekit.formats.grammars import grammar
from rulekit.formats.parsing import Source, parse, transform
from rulekit.formats.rules.building import Builder, mark_plain_probabilities
from rulekit.formats.rules.comments import with_comments
from rulekit.logic.checking import checked, checked_condition
from rulekit.logic.formulas import Expr, Variable
from rulekit.logic.printer import KEYWORDS
from rulekit.logic.renaming import names_in
from rulekit.logic.rules import Theory
from rulekit.logic.versions import LATEST, constructs, version_of
from rulekit.runtime.model import Model
from rulekit.runtime.state import State

_OPENERS = frozenset({"DOMAIN", "CLASS", "RELATION", "OBJECT", "ACTION", "DEFINE", "RULE", "ENDS"})
_NEW_KEYWORDS = frozenset(
    {"function", "hidden", "with", "create", "choose", "to", "reward", "cost", "else", "none"}
    | {"div", "mod", "min", "max", "first", "from", "by", "where", "at", "stage"}
)
"""Plain names in version 1."""


def parse_model(text: str, file: str = "<rules>") -> Model:
    """The model that a rule file's text says."""
    source = Source(text, file)
    version = _version(source)
    try:
        model = _model(source, version)
    except RulekitError:
        if version < LATEST and (later := _as_latest(source)):
            _refuse_new_constructs(later)
        raise
    if version < LATEST:
        _refuse_new_constructs(model)
    return model


def _model(source: Source, version: int) -> Model:
    tree = parse(_parser(), source, "model", _advice, _OPENERS, _NEW_KEYWORDS if version == 1 else ())
    model = transform(mark_plain_probabilities(tree), Builder(source, version))
    text = source.text
    commented: Model = with_comments(model, _parser().lex(text, dont_ignore=True)) if "#" in text else model
    return checked(commented)


def _as_latest(source: Source) -> Model | None:
    """What the text would say under another first line, as when a learned file is edited."""
    try:
        return _model(source, LATEST)
    except RulekitError:
        return None


def _refuse_new_constructs(model: Model) -> None:
    for construct in constructs(model):
        message = f"{construct.name} needs version {LATEST} of the language: make the first line `rulekit {LATEST}`"
        raise RulekitError(message, construct.span) from None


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
    objects = {thing.id: thing.cls for thing in state.objects if isinstance(thing.id, str)} if state else {}

    def read(*unreserved: str) -> Expr:
        tree = parse(_parser(), source, "condition", _advice, _OPENERS, unreserved)
        return checked_condition(transform(tree, Builder(source, LATEST)), theory, variables, objects)

    # A condition has no version. Where `none` names something, as version 1 allows, it is that name.
    if "none" in text and version_of(theory) == 1:
        names = {*objects, *theory.definition_named, *chain(*names_in(theory.schema).values())}
        if "none" in names | {variable.name for variable in variables} or re.search(r"\bnone\s*:", text):
            return read("else", "none")
    return read("else")


def _parser() -> Lark:
    return grammar("rules", "model", "condition")


def _version(source: Source) -> int:
    """Read before parsing, since a later version may have another grammar."""
    for number, line in enumerate(source.lines, 1):
        if code := line.partition("#")[0].strip():
            span = Span(source.file, number, 1, len(line), line)
            header = re.match(r"rulekit\b\s*(\d{1,9})?", code)
            if not header:
                raise RulekitError(
                    f"a rule file starts with `rulekit 1` or `rulekit {LATEST}`; a title needs a `#`", span
                )
            if header[1] and not 1 <= int(header[1]) <= LATEST:
                message = f"this file is in version {header[1]} of the rule language, and this rulekit reads"
                raise RulekitError(f"{message} versions 1 to {LATEST}; a newer rulekit may read it", span)
            return int(header[1] or LATEST)
    raise RulekitError(f"there are no rules here; a rule file starts with `rulekit {LATEST}`", Span(source.file, 1))


def _advice(token: Token, expected: set[str]) -> str:
    if expected == {"STAGE"} or (token == "stage" and "FOR" in expected):
        return "a stage is written `at stage 2`"
    if token == "at" and "THEN" in expected and "FOR" not in expected:
        return "`at stage` comes right after the rule's actions"
    keywords = [word for word in sorted(KEYWORDS) if word.upper() in expected]
    if token.type == "NAME" and (close := difflib.get_close_matches(token.lower(), keywords, n=1, cutoff=0.65)):
        return f"did you mean `{close[0]}`?"
    if "ASSIGNMENT" in expected and token in ("=", "+", "-", "*", "/"):
        return "an effect is written with `:=`, `+=` or `-=`"
    if token == "=" and "STRING" in expected:
        return "equality is a single `=`"
    if "STRING" in expected:
        return "expected a term or a condition"
    if "NAME" in expected and token in KEYWORDS:
        return "expected a name, and a keyword can be one only in backticks"
    if "THEN" in expected and "RPAR" not in expected:
        return "expected `then` and the rule's effects"
    return ""
