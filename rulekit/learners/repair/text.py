"""Writing edits into the text that a person typed, so that every other byte stays."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import count
from typing import Any, NamedTuple

from lark import Lark

from rulekit.errors import RulekitError
from rulekit.formats.grammars import grammar
from rulekit.formats.rules import parse_model
from rulekit.learners.base import with_evidence
from rulekit.learners.repair.hypotheses import Hypothesis
from rulekit.logic.implied import with_safe_spelling
from rulekit.logic.layout import show_block
from rulekit.logic.nodes import Node, uncommented
from rulekit.logic.rules import Definition, Ending, Rule
from rulekit.logic.schema import ActionType, Class, Function, Relation
from rulekit.logic.topics import statements_of
from rulekit.logic.versions import LATEST, constructs

_REMOVED = "# The data contradicts this:"
_TREES: dict[type, str] = {
    Class: "class_",
    Relation: "relation",
    Function: "function",
    ActionType: "action",
    Definition: "definition",
    Rule: "rule",
    Ending: "ending",
}
"""The kinds of statement in their usual order, with their names in the grammar."""

Key = tuple[type, str | int]
"""A kind of statement, and the name of one or, for those that have none, its number."""
Changes = Mapping[Key, Node | None]


class _Extent(NamedTuple):
    start: int
    end: int
    statement: Node


class _Word(NamedTuple):
    gap: str
    """The space and comments before it."""
    text: str


def changes_of(hypothesis: Hypothesis) -> Changes:
    """How the hypothesis differs from its given model. New rules carry their evidence."""
    given, safe = statements_of(hypothesis.given), iter(statements_of(with_safe_spelling(hypothesis.model)))
    spelled: dict[int, Any] = {id(statement): next(safe) for statement in statements_of(hypothesis.model)}
    changes: dict[Key, Node | None] = {}
    for key, old, new in zip(_keys(given), given, hypothesis.statements):
        if new != old:
            changes[key] = new and spelled[id(new)]
    for place, new in enumerate(hypothesis.statements[len(given) :], len(given)):
        if isinstance(new, Rule):
            changes[Rule, place] = with_evidence(spelled[id(new)], *hypothesis.evidence(new))
        elif new:
            changes[Ending, place] = new
    return changes


def rewritten(text: str, changes: Changes) -> str:
    """The text with statements changed or removed. A new one follows the last of its kind."""
    if not changes:
        return text
    if any(new and next(constructs(new), None) for new in changes.values()):
        text = re.sub(r"^(\s*rulekit\s+)1\b", rf"\g<1>{LATEST}", text, count=1, flags=re.MULTILINE)
    plain, bracketed = (_spliced(text, changes, keep_brackets) for keep_brackets in (False, True))
    with suppress(RulekitError):
        if bracketed == plain or parse_model(bracketed) == parse_model(plain):
            return bracketed
    return plain


def _spliced(text: str, changes: Changes, keep_brackets: bool) -> str:
    extents, splices = _extents(text), []
    kinds = {kind for kind, _ in extents}
    for key, new in changes.items():
        if key in extents:
            start, end, old = extents[key]
            words = _patched(text[start:end], old, new, keep_brackets) if new else _removed(text, start, end)
            splices.append((start, end, words))
        elif new:
            after = _place_for(type(new), extents, text)
            apart = isinstance(new, Rule | Ending) or type(new) not in kinds
            splices.append((after, after, "\n" * (1 + apart) + show_block(new)))
            kinds.add(type(new))
    for start, end, words in sorted(splices, key=lambda splice: splice[:2])[::-1]:
        text = text[:start] + words + text[end:]
    return text


def _parser() -> Lark:
    return grammar("rules", "model", "condition")


def _keys(statements: Sequence[Node]) -> list[Key]:
    numbers = {kind: count() for kind in _TREES}
    return [(type(each), getattr(each, "name", None) or next(numbers[type(each)])) for each in statements]


def _extents(text: str) -> dict[Key, _Extent]:
    """Where each statement starts and ends."""
    model, tree = parse_model(text), _parser().parse(text, start="model")
    statements = [*model.schema.classes, *model.schema.relations, *model.schema.functions, *statements_of(model)]
    parts = (part for name in _TREES.values() for part in tree.iter_subtrees_topdown() if part.data == name)
    extents = (_Extent(part.meta.start_pos, part.meta.end_pos, each) for each, part in zip(statements, parts))
    return dict(zip(_keys(statements), extents))


def _place_for(kind: type, extents: Mapping[Key, _Extent], text: str) -> int:
    """The end of the line on which the last statement of this kind ends, or else of a kind that comes before it."""
    kinds = [*_TREES]
    for earlier in reversed(kinds[: kinds.index(kind) + 1]):
        if ends := [extent.end for (its, _), extent in extents.items() if its is earlier]:
            rest = text[max(ends) :].partition("\n")[0]
            if not rest.partition("#")[0].strip():
                return max(ends) + len(rest)
    return len(text.rstrip())


def _removed(text: str, start: int, end: int) -> str:
    """The statement as a comment, since its author may want it back."""
    lines = [_REMOVED, *(f"# {line}" for line in text[start:end].split("\n"))]
    shares_its_line = text[end:].partition("\n")[0].partition("#")[0].strip()
    return "\n".join(lines) + "\n" * bool(shares_its_line)


def _patched(typed: str, old: Node, new: Node, keep_brackets: bool) -> str:
    """The words of the new statement. Between those that the old one had too, its spaces and comments stay."""
    had, wanted = _words(typed), _printed(new)
    if keep_brackets:
        wanted = _bracketed(wanted, _printed(old), had)
    if [_kind(word.text) for word in had] == [_kind(word.text) for word in wanted]:
        return "".join(place.gap + word.text for place, word in zip(had, wanted))
    gaps = [*(word.gap for word in wanted), ""]
    for verdict, i, i_end, j, j_end in _alignment(had, wanted):
        for n, (gap, _) in enumerate(had[i:i_end]):
            place = j + n if verdict == "equal" else j if n == 0 else j_end
            if verdict == "equal" and n == 0 and j and wanted[j - 1].text == "not" != had[i - 1].text:
                place -= 1  # A new `not` stays with what it negates.
            if "#" in gap:
                gaps[place] = gaps[place] + gap if "#" in gaps[place] else gap
            elif "#" not in gaps[place] and (verdict == "equal" or (n == 0 and j < j_end)):
                gaps[place] = gap if n or "\n" in gap else _plain(gaps[place], typed)
    return "".join(gap + word.text for gap, word in zip(gaps, wanted)) + gaps[-1]


def _bracketed(new: list[_Word], old: list[_Word], typed: list[_Word]) -> list[_Word]:
    """The new words with the brackets that were typed, though the printer needs none. The meaning may change."""
    starts, ends = {len(old): len(new)}, {0: 0}
    for verdict, i, i_end, j, j_end in _alignment(old, new):
        for n in range(i_end - i):
            starts[i + n], ends[i + n + 1] = (j + n, j + n + 1) if verdict == "equal" else (j, j_end)
    words = [*new, _Word("", "")]
    for verdict, i, i_end, j, _ in reversed(_alignment(typed, old)):
        for bracket in reversed(typed[i:i_end]) if verdict == "delete" else ():
            if bracket.text == "(":
                gap, text = words[starts[j]]
                words[starts[j] : starts[j] + 1] = _Word(gap, "("), _Word("", text)
            elif bracket.text == ")":
                words.insert(ends[j], _Word("", ")"))
    return words[:-1]


def _alignment(first: list[_Word], second: list[_Word]) -> Sequence[tuple[str, int, int, int, int]]:
    return SequenceMatcher(None, [w.text for w in first], [w.text for w in second], autojunk=False).get_opcodes()


def _kind(word: str) -> tuple[bool, bool]:
    """Words of one kind need the same spaces around them."""
    return word[0].isdigit(), word[0].isidentifier()


def _plain(gap: str, typed: str) -> str:
    """A statement that was typed on one line stays on one."""
    return gap if "\n" in typed else gap and " "


def _printed(statement: Node) -> list[_Word]:
    text = show_block(uncommented(statement))
    return _words(text.removeprefix("action ") if isinstance(statement, ActionType) else text)


def _words(text: str) -> list[_Word]:
    """`x.size` is one word."""
    words, end = list[_Word](), 0
    for token in _parser().lex(text):
        gap, end = text[end : token.start_pos], token.end_pos or 0
        if words and not gap and (token == "." or words[-1].text.endswith(".")):
            words[-1] = _Word(words[-1].gap, words[-1].text + token)
        else:
            words.append(_Word(gap, str(token)))
    return words
