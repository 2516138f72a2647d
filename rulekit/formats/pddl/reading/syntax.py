"""PDDL text as lower-case words and forms, each of which knows where it was written."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from lark import Token, Tree

from rulekit import limits
from rulekit.errors import RulekitError, Span, choices, warn
from rulekit.formats.files import PathLike, read_text
from rulekit.formats.grammars import grammar
from rulekit.formats.parsing import Source, parse
from rulekit.formats.pddl.names import read_names

_WORD = re.compile(r"\(|;.*|[^\s();?]+")
_TIMED = {":durative-action": "durative actions", ":process": "processes", ":event": "events"}
_UNSUPPORTED = _TIMED | {
    ":constraints": "constraints on plans",
    ":axiom": "`:axiom` sections (use `:derived`)",
    ":task": "hierarchical tasks",
    ":method": "hierarchical methods",
    ":htn": "hierarchical tasks",
}


class Word(str):
    __slots__ = ("span", "typed")
    span: Span
    typed: str
    """With its capitals."""

    @staticmethod
    def at(text: str, span: Span) -> "Word":
        word = Word(text.lower())
        word.span, word.typed = span, str(text)
        return word

    @property
    def is_name(self) -> bool:
        return self[0] not in "?:-"


class Form(tuple["Word | Form", ...]):
    """Items in parentheses."""

    span: Span

    @staticmethod
    def at(items: Iterable["Word | Form"], span: Span) -> "Form":
        form = Form(items)
        form.span = span
        return form


Item = Word | Form


def error(message: str, place: Item) -> RulekitError:
    return RulekitError(message, place.span)


def head(item: Item) -> str:
    """The first word of a form, or an empty string."""
    return item[0] if isinstance(item, Form) and item and isinstance(item[0], Word) else ""


def function_name(item: Item) -> str:
    """The name in `(fuel ?t)`. A function without arguments may go without parentheses."""
    return item if isinstance(item, Word) else head(item)


def typed_list(items: Sequence[Item], variables: bool = False) -> Iterator[tuple[Word, Item]]:
    """The words of `a b - block c`, each with its type."""
    waiting: list[Word] = []
    remaining = iter(items)
    for item in remaining:
        if item == "-":
            if (kind := next(remaining, None)) is None or (isinstance(kind, Word) and not kind.is_name):
                raise error("a type must follow this `-`", item)
            yield from ((word, kind) for word in waiting)
            waiting = []
        elif isinstance(item, Word) and (item[0] == "?" if variables else item.is_name):
            if item.endswith("-"):
                warn(f"`{item}` is read as one name; if a type follows, put a space before the `-`", item.span)
            waiting.append(item)
        else:
            raise error(f"expected {'a variable such as `?x`' if variables else 'a name'} here", item)
    yield from ((word, Word.at("object", word.span)) for word in waiting)


@dataclass(frozen=True)
class Document:
    """A `(define (domain NAME) ...)` or a `(define (problem NAME) ...)`."""

    name: Word
    sections: tuple[Form, ...]
    names: Mapping[str, str]
    """The model's own spelling of some words, from the `; names:` comments."""

    def forms(self, keyword: str) -> list[Form]:
        return [section for section in self.sections if section[0] == keyword]

    def items(self, keyword: str) -> list[Item]:
        return [item for section in self.forms(keyword) for item in section[1:]]

    def original(self, word: Word) -> str:
        return self.names.get(word) or word.typed


def read_document(path: PathLike, kind: str, keywords: Sequence[str]) -> Document:
    """The domain or the problem in a file, which may hold both."""
    source = Source(read_text(path, limits.MODEL_BYTES if kind == "domain" else limits.TEXT_BYTES), str(path))
    if excess := next(islice(_WORD.finditer(source.text), limits.PDDL_WORDS, None), None):
        line = source.text.count("\n", 0, excess.start()) + 1
        raise RulekitError(f"the file is over the limit of {limits.PDDL_WORDS:,} words", Span(source.file, line))
    forms = [form_of(tree, source) for tree in _parsed(source, "pddl").children]
    for form in forms:
        match form:
            case ["define", [found, Word() as name], *sections] if found == kind:
                if stray := next((other for other in forms if head(other).startswith(":")), None):
                    raise error(f"this is outside the {kind}: there is a `)` too many above it", stray)
                return Document(name, tuple(_section(s, keywords) for s in sections), read_names(source))
    other = head(forms[0][1]) if len(forms[0]) > 1 else ""
    actual = f", but this is a {other}" if other in ("domain", "problem") and other != kind else ""
    raise error(f"expected `(define ({kind} NAME) ...)`{actual}", forms[0])


def _section(item: Item, keywords: Sequence[str]) -> Form:
    keyword = head(item)
    if keyword in _UNSUPPORTED:
        why = ": in a model, the world changes in steps that take no time" if keyword in _TIMED else ""
        raise error(f"{_UNSUPPORTED[keyword]} are not supported{why}", item)
    if isinstance(item, Word) or keyword not in keywords:
        raise error(f"expected a section{choices(keywords)}", item)
    return item


def read_records(path: PathLike) -> tuple[Source, Tree[Token]]:
    """The outer form of a trajectory, in which runs of facts are still whole tokens."""
    source = Source(read_text(path), str(path))
    (record,) = _parsed(source, "trajectory").children
    assert isinstance(record, Tree)
    return source, record


def form_of(tree: Tree[Token] | Token, source: Source) -> Form:
    if isinstance(tree, Token):
        return fact_of(tree[:-1], source.span(tree))
    items = (item for child in tree.children[1:] for item in items_of(child, source))
    return Form.at(items, source.span(tree.meta))


def items_of(node: Tree[Token] | Token, source: Source) -> list[Item]:
    if isinstance(node, Tree) or node.type == "FACT":
        return [form_of(node, source)]
    if node.type == "VALUE":
        span, (fluent, amount, _) = source.span(node), node[2:].split(")")
        return [Form.at([Word.at("=", span), fact_of(fluent, span), Word.at(amount.strip(), span)], span)]
    if node.type == "FACTS":
        return [fact_of(text, source.span(node)) for text in node.split(")")[:-1]]
    return [Word.at(node, source.span(node))]


def fact_of(text: str, span: Span) -> Form:
    """The form of `(on a b`, all of whose words share one place."""
    return Form.at((Word.at(word, span) for word in text.replace("(", " ").split()), span)


def _parsed(source: Source, language: str) -> Tree[Token]:
    parser = grammar(language)

    def advice(token: Token, expected: set[str]) -> str:
        if token.type != "$END" and token != ")":
            return "PDDL starts with `(`, and a comment with `;`"
        # Sections are the forms that start with a keyword, and all belong directly inside the outer form.
        depth = 0
        for opening, following in pairwise(parser.lex(source.text[: token.end_pos])):
            section = opening == "(" and following.type == "KEYWORD" and following.lower() != ":trajectory"
            if section and depth != 1:
                problem = "a `)` is missing" if depth > 1 else "there is a `)` too many"
                raise RulekitError(f"{problem} before this section", source.span(following))
            depth += (opening == "(") - (opening == ")")
        if token == ")":
            return "it closes nothing"
        return "a `)` is missing, or the file is cut off" if "RPAR" in expected else "the file is empty"

    return parse(parser, source, advice=advice)
