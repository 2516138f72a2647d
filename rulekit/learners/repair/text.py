"""Writing edits into the text that a person typed, so that every other byte stays."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import count
from typing import Any, NamedTuple

from lark import Lark

from rulekit.formats.parsing import grammar
from rulekit.formats.rules import parse_model
from rulekit.learners.base import with_evidence
from rulekit.learners.repair.additions import uncommented
from rulekit.learners.repair.drafts import Draft
from rulekit.logic.implied import with_safe_spelling
from rulekit.logic.nodes import Node
from rulekit.logic.printer import show
from rulekit.logic.rules import Definition, Ending, Rule
from rulekit.logic.schema import ActionType, Class, Relation
from rulekit.logic.topics import statements_of

_REMOVED = "# The data contradicts this:"
_TREES: dict[type, str] = {
    Class: "class_",
    Relation: "relation",
    ActionType: "action",
    Definition: "definition",
    Rule: "rule",
    Ending: "ending",
}
"""The kinds of statement in their usual order, with their names in the grammar."""

Key = tuple[type, str | int]
"""A kind of statement, and the name of one or, for those that have none, its number."""
Changes = Mapping[Key, Node | None]


class _Word(NamedTuple):
    gap: str
    """The space and comments before it."""
    text: str


def changes_of(draft: Draft) -> Changes:
    """How the draft differs from its given model. New rules carry their evidence."""
    given, safe = statements_of(draft.given), iter(statements_of(with_safe_spelling(draft.model)))
    spelled: dict[int, Any] = {id(statement): next(safe) for statement in statements_of(draft.model)}
    changes: dict[Key, Node | None] = {}
    for key, old, new in zip(_keys(given), given, draft.statements):
        if new != old:
            changes[key] = new and spelled[id(new)]
    for place, new in enumerate(draft.statements[len(given) :], len(given)):
        if isinstance(new, Rule):
            changes[Rule, place] = with_evidence(spelled[id(new)], *draft.evidence(new))
        elif new:
            changes[Ending, place] = new
    return changes


def rewritten(text: str, changes: Changes) -> str:
    """The text with statements changed or removed. A new one follows the last of its kind."""
    if not changes:
        return text
    extents, splices = _extents(text), []
    kinds = {kind for kind, _ in extents}
    for key, new in changes.items():
        if key in extents:
            start, end = extents[key]
            splices.append((start, end, _patched(text[start:end], new) if new else _removed(text, start, end)))
        elif new:
            after = _place_for(type(new), extents, text)
            apart = isinstance(new, Rule | Ending) or type(new) not in kinds
            splices.append((after, after, "\n" * (1 + apart) + show(new)))
            kinds.add(type(new))
    for start, end, words in sorted(splices, key=lambda splice: splice[:2])[::-1]:
        text = text[:start] + words + text[end:]
    return text


def _parser() -> Lark:
    return grammar("rules", "model", "condition")


def _keys(statements: Sequence[Node]) -> list[Key]:
    numbers = {kind: count() for kind in _TREES}
    return [(type(each), getattr(each, "name", None) or next(numbers[type(each)])) for each in statements]


def _extents(text: str) -> dict[Key, tuple[int, int]]:
    """Where each statement starts and ends."""
    model, tree = parse_model(text), _parser().parse(text, start="model")
    statements = [*model.schema.classes, *model.schema.relations, *statements_of(model)]
    parts = (part for name in _TREES.values() for part in tree.iter_subtrees_topdown() if part.data == name)
    return {key: (part.meta.start_pos, part.meta.end_pos) for key, part in zip(_keys(statements), parts)}


def _place_for(kind: type, extents: Mapping[Key, tuple[int, int]], text: str) -> int:
    """The end of the line on which the last statement of this kind ends, or else of a kind that comes before it."""
    kinds = [*_TREES]
    for earlier in reversed(kinds[: kinds.index(kind) + 1]):
        if ends := [end for (its, _), (_, end) in extents.items() if its is earlier]:
            rest = text[max(ends) :].partition("\n")[0]
            if not rest.partition("#")[0].strip():
                return max(ends) + len(rest)
    return len(text.rstrip())


def _removed(text: str, start: int, end: int) -> str:
    """The statement as a comment, since its author may want it back."""
    lines = [_REMOVED, *(f"# {line}" for line in text[start:end].split("\n"))]
    shares_its_line = text[end:].partition("\n")[0].strip()
    return "\n".join(lines) + "\n" * bool(shares_its_line)


def _patched(typed: str, new: Node) -> str:
    """The words of the new statement. Between those that the old one had too, its spaces and comments stay."""
    printed = show(uncommented(new))
    old, wanted = _words(typed), _words(printed.removeprefix("action ") if isinstance(new, ActionType) else printed)
    matcher = SequenceMatcher(None, [word.text for word in old], [word.text for word in wanted], autojunk=False)
    gaps = [*(word.gap for word in wanted), ""]
    for verdict, i, i_end, j, j_end in matcher.get_opcodes():
        for n, (gap, _) in enumerate(old[i:i_end]):
            if "#" in gap:
                place = j + n if verdict == "equal" else j if n == 0 else j_end
                gaps[place] = gaps[place] + gap if "#" in gaps[place] else gap
            elif "#" not in gaps[j + n * (verdict == "equal")] and (verdict == "equal" or (n == 0 and j < j_end)):
                gaps[j + n] = gap if n or "\n" in gap else _plain(gaps[j], typed)
    return "".join(gap + word.text for gap, word in zip(gaps, wanted)) + gaps[-1]


def _plain(gap: str, typed: str) -> str:
    """A statement that was typed on one line stays on one."""
    return gap if "\n" in typed else gap and " "


def _words(text: str) -> list[_Word]:
    tokens = [*_parser().lex(text)]
    ends = [0, *(token.end_pos for token in tokens)]
    return [_Word(text[end : token.start_pos], str(token)) for end, token in zip(ends, tokens)]
