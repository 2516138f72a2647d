"""Plan files as planners and rulekit write them, and the actions that their steps name."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError, Span, counted, suggest
from rulekit.formats.files import PathLike, read_text
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Spelling
from rulekit.logic.formulas import Variable
from rulekit.logic.printer import show_type
from rulekit.logic.renaming import loose_match
from rulekit.logic.rules import Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.types import SYMBOL, Int, Objects, Value, fits, type_of_value
from rulekit.runtime.state import Id, State
from rulekit.runtime.transition import Action
from rulekit.runtime.values import value_from_text

# What rulekit, ENHSP, FF and unified-planning print above a plan, and what they print below it.
_HEADING = re.compile(
    r"\s*(A plan of .* steps?\b|One run that succeeds:|The goal already holds"
    r"|Found Plan:|ff: found legal plan|SequentialPlan:)"
)
_FOOTER = re.compile(r"\s*(Plan-Length|plan cost|time spent)", re.IGNORECASE)
_COMMENT = re.compile(r"(\[D:[^\]]*\]\s*)?(;.*)?$")
"""Also what LPG notes of a step."""
_STAMP = re.compile(r"\s*(?:step\s+)?(\d+(?:\.\d*)?)\s*(?::|(?<=\.)\s|\)\s)", re.IGNORECASE)
_LISTED = re.compile(r"\s*\d+  (.*?)(?:  x(\d{1,9}))?")
_REMARK = re.compile(r"(\[[^,\[\]]*\]|(?<=\s)\([\d.]+\))\s*$")
_FORM = re.compile(r"\(([^()]*)\)")
_CALL = re.compile(r"([^\s()]+)\(([^()]*)\)")
_VECTOR = re.compile(r"(?:\[|(?<![^\s(,])\()(\s*-?\d+\s*(?:,\s*-?\d+\s*)+)[\])]")
_LONGEST_STEP = 10_000
"""The characters of a step that goes on over several lines."""


class Step(NamedTuple):
    words: tuple[str, ...]
    span: Span | None = None


def read_plan(path: PathLike) -> list[Step]:
    """The steps of a file of lines such as `put a b`, `(put a b)` or `0: (put a b) [1]`, or of `plan --json`."""
    text = read_text(path)
    if text.lstrip().startswith(("{", "[")):
        return _json_steps(text, Span(str(path), 1))
    if text.count("\n") > limits.PLAN_STEPS:
        raise RulekitError(f"the plan is over the limit of {limits.PLAN_STEPS:,} lines", Span(str(path)))
    lines = [*enumerate(text.split("\n"), 1)]
    start = max((number for number, line in lines if _HEADING.match(line)), default=0)
    stamped: list[tuple[float, Step]] = []
    time, waiting = 0.0, ""
    for number, line in lines[start:]:
        span, said = Span(str(path), number, 1, len(line), line), waiting + _COMMENT.sub("", line)
        if len(waiting) > _LONGEST_STEP or (start and _FOOTER.match(line)):
            break
        if line.lstrip().startswith("#") or (waiting := said + " " if said.count("(") > said.count(")") else ""):
            continue
        times = 1
        if stamp := _STAMP.match(said):
            time, said = float(stamp[1]), said[stamp.end() :]
        elif start and (listed := _LISTED.fullmatch(line)):
            said, times = listed[1], int(listed[2] or 1)
        steps = steps_in(_REMARK.sub("", said).rstrip(), span)
        if len(stamped) + len(steps) * times > limits.PLAN_STEPS:
            raise RulekitError(f"the plan is over the limit of {limits.PLAN_STEPS:,} steps", span)
        stamped += [(time, step) for step in steps] * times
    if waiting:
        raise RulekitError("a `)` is missing, or the file is cut off", Span(str(path), len(lines)))
    return [step for _, step in sorted(stamped, key=lambda pair: pair[0])]


def steps_in(text: str, span: Span | None = None) -> list[Step]:
    """The steps in `put a b`, `put(a, b)` or `(put a b) (put b c)`."""
    text = _VECTOR.sub(lambda found: f" [{''.join(found[1].split())}]", text) if " " in text else text
    if not _FORM.sub("", text).strip("() \t"):
        lists = [form.split() for form in _FORM.findall(text)]
    elif not _CALL.sub("", text).strip():
        lists = [[name, *re.findall(r"\[[^\]]*\]|[^\s,]+", inside)] for name, inside in _CALL.findall(text)]
    else:
        lists = [text.split()]
        with suppress(ValueError):
            lists = [shlex.split(text)] if re.search(r"(^|\s)[\"']", text) else lists
    return [Step(tuple(words), span) for words in lists if words]


def steps_of(actions: Sequence[Any], span: Span | None = None) -> list[Step]:
    """The steps of a list of strings, actions, or lists such as `["put", "a", "b"]`."""

    def word(value: Any) -> str:
        return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)

    lists = ([action.name, *action.arguments] if isinstance(action, Action) else action for action in actions)
    found = (
        [Step(tuple(map(word, a)), span)] if isinstance(a, list | tuple) else steps_in(word(a), span) for a in lists
    )
    return [step for steps in found for step in steps if step.words]


def _json_steps(text: str, span: Span) -> list[Step]:
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise RulekitError(f"this is no valid JSON: {error.msg.lower()}", Span(span.file, error.lineno)) from None
    except (RecursionError, ValueError):
        raise RulekitError("this JSON is nested too deep, or has a number too large", span) from None
    if not isinstance(actions := data.get("plan") if isinstance(data, dict) else data, list):
        raise RulekitError('a plan in JSON is a list of actions, or {"plan": [...]}', span)
    return steps_of(actions, span)


class Naming:
    """The model's actions for steps in its own spelling, in an export's, or in any case."""

    def __init__(self, model: Theory, state: State) -> None:
        spelling = Spelling(model, numeric=False)
        self._model = model
        self._actions = {word: name for name, word in spelling.actions.items()}
        self._own_ids = {str(thing.id): thing.id for thing in state.objects}
        self._ids = {word: id for id, (word, _) in spelling.name_objects(model.schema, state).items()}
        held = [*(v for thing in state.objects for v in thing.attributes.values()), *(e[-1] for e in state.values)]
        self._symbols = {str(value).lower(): value for value in held if isinstance(value, str)}
        self._symbols |= {word: symbol for symbol, word in spelling.symbols.items()}
        self._own_symbols = {*held, *spelling.symbols}

    def actions(self, steps: Sequence[Step]) -> Iterator[tuple[Action, Span | None]]:
        """Those that only pay an export's costs are left out. An object that the task lacks keeps its name."""
        for words, span in steps:
            if not reserved.is_bookkeeping(words[0]) or words[0] in self._model.schema.action_named:
                try:
                    action, given = self._declared(words)
                    yield Action(action.name, self._arguments(action, given)), span
                except RulekitError as error:
                    raise error.at(span) from None

    def _declared(self, words: Sequence[str]) -> tuple[ActionType, list[str]]:
        """A name may have spaces, and `--determinize all` numbers it."""
        named = self._model.schema.action_named
        names = [(" ".join(words[:n]), n) for n in range(min(len(words), limits.NESTING), 0, -1)]
        exported = [(self._actions.get(name.lower()), length) for name, length in names]
        loose = ((loose_match(name, named), length) for name, length in names)
        for name, length in chain(names, exported, loose):
            if name in named:
                return named[name], [*words[length:]]
        if self._model.stochastic and (variant := re.fullmatch(r"(.+)_\d+", words[0])):
            return self._declared([variant[1], *words[1:]])
        raise RulekitError(f"the model has no action `{words[0]}`{suggest(words[0], named)}")

    def _arguments(self, action: ActionType, given: list[str]) -> tuple[Value, ...]:
        count, arguments = len(given), []
        for parameter in action.parameters:
            if not given:
                break
            length = 1
            if isinstance(parameter.type, Int) and not given[0].startswith("["):
                length = parameter.type.size
            elif count > len(action.parameters):
                known = self._own_ids if parameter.classes else self._own_symbols
                length = next(
                    (n for n in range(min(len(given), limits.NESTING), 0, -1) if " ".join(given[:n]) in known), 1
                )
            arguments.append(self._argument(parameter, given[:length]))
            given = given[length:]
        if given or len(arguments) < len(action.parameters):
            raise RulekitError(f"`{action.name}` takes {counted(len(action.parameters), 'argument')}, not {count}")
        return tuple(arguments)

    def _argument(self, parameter: Variable, words: Sequence[str]) -> Value:
        text = " ".join(words)
        if isinstance(parameter.type, Objects):
            return self._id(text)
        if parameter.type == SYMBOL:
            return text if text in self._own_symbols else self._symbols.get(text.lower(), text)
        parts = [_plain(word.lower()) for word in words]
        with suppress(ValueError, RecursionError, RulekitError):
            value = value_from_text(parts[0] if len(parts) == 1 else f"[{','.join(parts)}]", parameter.name)
            if fits(type_of_value(value), parameter.type):
                return value
        raise RulekitError(f"`{parameter.name}` is {show_type(parameter.type)}, and `{text}` is not")

    def _id(self, text: str) -> Id:
        ids: Mapping[str, Id] = self._own_ids if text in self._own_ids else self._ids
        if (id := ids.get(text, ids.get(text.lower()))) is not None:
            return id
        if match := loose_match(text, self._own_ids):
            return self._own_ids[match]
        return int(text) if re.fullmatch(r"\d{1,10}", text) else text.lower() if reserved.is_spare(text) else text


def _plain(word: str) -> str:
    """An export's `n3` or `rk-true`, as JSON has it."""
    number = reserved.value_of(word)
    return word.removeprefix(reserved.PREFIX) if number is None else str(number)
