"""Where an action's name ends and its arguments begin: `assign J1 M2`, but `send reminder by post`."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress

from rulekit.errors import RulekitError
from rulekit.formats.logs.cells import parse_cell, parse_label
from rulekit.logic.renaming import loose_match
from rulekit.logic.schema import ActionType
from rulekit.runtime.plain import as_action
from rulekit.runtime.state import Id
from rulekit.runtime.transition import Action

_CALL = re.compile(r"([^\s(]+)\((.*)\)", re.DOTALL)
_WORD = re.compile(r"\[[^][]*\]|\([^()]*\)|[^\s,]+")
LONGEST_ID = 4
"""The most words in an object's id."""


class Phrases:
    """A word is an argument if it is an id, a number, a vector or a last small letter, and so are all words after it.

    The last word of two is one too if it varies, and is always a value of some attribute: `paint red`.
    """

    def __init__(
        self,
        texts: Collection[str],
        ids: Mapping[str, Id],
        is_value: Callable[[str], bool],
        declared: Mapping[str, ActionType],
    ) -> None:
        self._ids, self._declared = ids, declared
        self._spaced = any(" " in id for id in ids)
        self._parts = {text: self._parted(text) for text in texts}
        seconds, uses = defaultdict(list), defaultdict(list)
        for text, (name, arguments) in self._parts.items():
            if arguments:
                uses[name].append(text)
            elif len(words := name.split()) == 2 and name not in declared:
                seconds[words[0]].append((text, words[1]))
        for verb, found in seconds.items():
            if len(found) > 1 and verb not in self._parts and all(is_value(word) for _, word in found):
                self._parts |= {text: (verb, [word]) for text, word in found}
        for name, own in uses.items():
            self._settle(name, own)

    def action(self, text: str) -> Action:
        name, words = self._parts[text]
        if None not in (ids := tuple(map(self._ids.get, words))) and name.isprintable():
            return Action(name, ids)
        arguments = [self._ids[word] if word in self._ids else parse_cell(word) for word in words]
        return as_action([name, *(word if value is None else value for word, value in zip(words, arguments))])

    def _parted(self, text: str) -> tuple[str, list[str]]:
        if text in self._declared:
            return text, []
        if "(" in text and (call := _CALL.fullmatch(text)):
            return call[1], self._joined(_WORD.findall(call[2]))
        if len(words := _WORD.findall(text)) < 2:
            return str(parse_label(text)), []
        if self._spaced:
            words[1:] = self._joined(words[1:])
        for n in range(1, len(words)):
            letters = len(words[n]) == 1 and all(len(word) == 1 and word.islower() for word in words[n:])
            argument = words[n] in self._ids or letters or _is_literal(words[n])
            if argument or (self._declared and self._takes(" ".join(words[:n]), len(words) - n)):
                return " ".join(words[:n]), words[n:]
        return " ".join(text.split()), []

    def _takes(self, name: str, count: int) -> bool:
        action = self._declared.get(name) or self._declared.get(loose_match(name, self._declared) or "")
        return action is not None and len(action.parameters) == count

    def _joined(self, words: list[str]) -> list[str]:
        """With each id of several words as one."""
        for start in range(len(words) if self._spaced else 0):
            for end in range(min(len(words), start + LONGEST_ID), start + 1, -1):
                if (id := " ".join(words[start:end])) in self._ids:
                    words[start:end] = [id]
                    break
        return words

    def _settle(self, name: str, texts: list[str]) -> None:
        """A word that never varies is no argument: `move J1 to M2`. Nor are those of `remind 2` beside `remind`."""
        lists = [self._parts[text][1] for text in texts]
        if len({*map(len, lists)}) > 1 or name in self._parts:
            if not any(word in self._ids for words in lists for word in words):
                self._parts |= {text: (" ".join(text.split()), []) for text in texts}
        elif len(texts) > 1 and not self._takes(name, len(lists[0])):
            for place, word in reversed([*enumerate(lists[0])]):
                if word not in self._ids and not _is_literal(word) and all(words[place] == word for words in lists):
                    for words in lists:
                        del words[place]


def _is_literal(word: str) -> bool:
    with suppress(RulekitError):
        return not isinstance(parse_cell(word), str | None)
    return True
