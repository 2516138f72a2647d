"""PDDL trajectories: states and actions in turn."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from lark import Token, Tree

from rulekit.errors import RulekitError, Span, choices
from rulekit.formats.files import PathLike
from rulekit.formats.parsing import Source
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import Slot, vector
from rulekit.formats.pddl.reading.facts import Held, Stored, ground, plain_words, state_of
from rulekit.formats.pddl.reading.formulas import constant
from rulekit.formats.pddl.reading.signature import Predicate, Signature, check_arity, wrong_type
from rulekit.formats.pddl.reading.syntax import (
    Form,
    Item,
    Word,
    error,
    fact_of,
    form_of,
    function_name,
    head,
    items_of,
    read_records,
    typed_list,
)
from rulekit.formats.pddl.reading.traces import Step, Trace
from rulekit.logic.formulas import Named
from rulekit.logic.numbers import Exact
from rulekit.logic.rules import Theory
from rulekit.logic.schema import Class, Schema
from rulekit.logic.types import INT, NUMBER, Int, Objects, Value, size_of
from rulekit.runtime.state import Row, State, Table
from rulekit.runtime.transition import Action, Transition

_ROOT = Objects((reserved.ROOT_CLASS,))
_FAILED = {"success": False, "applicable": False, "failure": True, "failed": True, "inapplicable": True}


class _TotalCost(NamedTuple):
    amount: Exact


Fact = Held | Stored | _TotalCost | None
Facts = list[Fact]


class _Listed(NamedTuple):
    span: Span
    facts: Facts | None
    """None between two actions that have no state between them."""


def read_trajectory(path: PathLike, model: Theory | None = None) -> Iterator[Transition]:
    """The steps between observed states."""
    return read_trace(path, model).transitions()


def read_trace(path: PathLike, model: Theory | None = None) -> Trace:
    """`(:trajectory (:state FACT...) (:action (NAME ARGUMENT...)) (:state FACT...) ...)`.

    The objects are all that the file mentions. With a model, each has the most specific class that its uses
    imply; without one, it has the type that `(:objects ...)` gives it, and all others are of one class.
    """
    source, record = read_records(path)
    reader = _Reader(source, model)
    states: list[_Listed] = []
    steps: list[Step] = []
    for place, part in enumerate(record.children[1:]):
        if not isinstance(part, Tree):
            if place == 0 and part.lower() in (":trajectory", ":observation", "trajectory"):
                continue
            raise RulekitError("expected a trajectory of `(:state ...)` and `(:action ...)`", source.span(part))
        span, kind = source.span(part.meta), part.children[1:2]
        keyword = kind[0].lower() if kind and isinstance(kind[0], Token) else ""
        if keyword == ":objects":
            reader.declare(form_of(part, source))
        elif keyword in (":state", ":init") and len(states) == len(steps):
            states.append(_Listed(span, reader.facts(part)))
        elif keyword in (":action", "operator:") and states:
            states += [_Listed(span, None)] * (len(states) == len(steps))
            steps.append(Step(reader.action(form_of(part, source)), span))
        elif keyword in (":transition_status", ":status") and steps:
            steps[-1] = steps[-1]._replace(failed=_is_failure(form_of(part, source)))
        else:
            raise RulekitError(f"expected `({':action' if len(states) > len(steps) else ':state'} ...)`", span)
    if steps and len(steps) == len(states):
        if not steps[-1].failed:
            raise RulekitError("the state after this action is missing", steps[-1].span)
        states.append(states[-1])
    costs = [_total_cost(listed.facts) for listed in states]
    for n, (before, after) in enumerate(pairwise(costs)):
        steps[n] = steps[n]._replace(reward=None if before is None or after is None else before - after)
    return Trace.of([*_states(states, reader)], steps, [listed.facts == [] for listed in states])


def _is_failure(status: Form) -> bool:
    word = function_name(status[1]) if len(status) == 2 else ""
    if word not in _FAILED:
        raise error(f"expected a status such as `({status[0]} (success))`{choices(_FAILED)}", status)
    return _FAILED[word]


def _total_cost(facts: Facts | None) -> Exact | None:
    return next((fact.amount for fact in facts or () if isinstance(fact, _TotalCost)), None)


def _states(states: list[_Listed], reader: "_Reader") -> Iterator[State | None]:
    classes, schema = reader.classes(), reader.signature.schema
    valued = reader.signature.functions.exact or schema.functions or any(cls.attributes for cls in schema.classes)
    state = None
    for span, facts in states:
        if facts is None or (valued and not facts):
            yield None
            continue
        if valued or not state:
            stored = (fact for fact in facts if isinstance(fact, Stored))
            objects = state_of(classes, stored, schema, dict.fromkeys(classes, span).__getitem__)
        yield (state := State(objects.groups, _tables(facts, state or objects), objects.functions))


def stem(id: str) -> str:
    """The word that a name starts with: `truck` for truck1 and truck_2."""
    return match[0] if (match := re.match(r"[^\W\d_]+", id)) else "thing"


def _tables(facts: Facts, before: State) -> dict[str, Table]:
    """The facts by relation, sharing each table that did not change."""
    rows: dict[str, dict[Row, None]] = {}
    for fact in facts:
        if isinstance(fact, Held):
            rows.setdefault(fact.relation, {})[fact.row] = None
    return {
        relation: old if (old := before.table(relation)).rows == found.keys() else Table(found)
        for relation, found in rows.items()
    }


class _Reader:
    """Reads each distinct fact once, and narrows the classes of its objects as it goes."""

    def __init__(self, source: Source, model: Theory | None) -> None:
        self._source = source
        self._open = model is None
        self.signature = Signature.of(model or Theory(Schema((Class(reserved.ROOT_CLASS),))))
        self._known: dict[str, Fact] = {}
        self._typed: dict[str, str] = {}
        self._below: dict[Objects, tuple[str, ...]] = {}
        self._possible: dict[str, tuple[str, ...]] = {id: (cls,) for id, cls in self.signature.class_of.items()}

    def classes(self) -> dict[str, str]:
        """Where an object's uses leave a choice between unrelated classes, its name may settle it."""
        topmost = {options: self.signature.schema.topmost(options) for options in set(self._possible.values())}
        left = {id: (*topmost[options], reserved.ROOT_CLASS) for id, options in self._possible.items()}
        return {id: stem(id) if stem(id) in choice else choice[0] for id, choice in left.items()} | self._typed

    def declare(self, form: Form) -> None:
        for word, written in typed_list(form[1:]):
            kind = _ROOT if self._open else self.signature.type(written)
            if isinstance(kind, Objects):
                self._identify(word, kind, form)
            if self._open and isinstance(written, Word) and written != "object":
                self._typed[str(word)] = str(written)

    def facts(self, state: Tree[Token]) -> Facts:
        facts: Facts = []
        for part in state.children[2:]:
            if isinstance(part, Token) and part.type == "FACTS":
                facts += self._run(part)
            else:
                facts += map(self._fact, items_of(part, self._source))
        return facts

    def _run(self, run: Token) -> Facts:
        texts, known, span = run.split(")")[:-1], self._known, self._source.span(run)
        for place, text in enumerate(texts):
            if text not in known:
                try:
                    known[text] = self._fact(fact_of(text, span))
                except RulekitError as mistake:
                    raise RulekitError(mistake.message, self._span_in(run, texts, place)) from None
        return [known[text] for text in texts]

    def _span_in(self, run: Token, texts: list[str], place: int) -> Span:
        start = (run.start_pos or 0) + len(")".join(texts[: place + 1])) - len(texts[place].lstrip())
        text = self._source.text
        line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
        width = len(texts[place].lstrip()) + 1
        return replace(self._source.span(run), line=line, column=column, width=width, text=self._source.lines[line - 1])

    def _fact(self, item: Item) -> Fact:
        match item:
            case ["=", fluent, amount] if function_name(fluent) in {reserved.COST} & self.signature.tallies:
                return _TotalCost(constant(amount))
            case ["=", fluent, _] if self._open and (name := function_name(fluent)):
                places = (_ROOT,) * (len(fluent) - 1 if isinstance(fluent, Form) else 0)
                self.signature.functions.add(name, Slot("", str(name), None, NUMBER, places))
            case _ if self._open and (name := head(item)) not in ("", "not", "="):
                self.signature.predicates.add(name, Predicate(str(name), (_ROOT,) * (len(item) - 1)))
        return ground(item, self.signature, self._identify)

    def action(self, step: Form) -> Action:
        match step:
            case [_, [Word() as name, *_] as form] if isinstance(form, Form):
                words = plain_words(form)
            case _:
                raise error("expected one action, such as `(:action (stack a b))`", step)
        if (action := self.signature.actions.get(name)) is None:
            anything = self.signature.types.exact["object"]
            assert isinstance(anything, Objects)
            return Action(str(name), tuple(self._identify(word, anything, form) for word in words))
        check_arity(form, sum(size_of(p.type) for p in action.parameters))
        remaining = iter(words)
        arguments: list[Value] = []
        for kind in (parameter.type for parameter in action.parameters):
            if isinstance(kind, Objects):
                arguments.append(self._identify(next(remaining), kind, form))
            elif isinstance(kind, Int) and kind.size > 1:
                arguments.append(vector(self.signature.value(next(remaining), INT) for _ in range(kind.size)))
            else:
                arguments.append(self.signature.value(next(remaining), kind))
        return Action(action.name, tuple(arguments))

    def _identify(self, word: Word, wanted: Objects, form: Form) -> str:
        known = self.signature.objects.get(word)
        id = known.name if isinstance(known, Named) else str(word)
        if wanted not in self._below:
            self._below[wanted] = self.signature.schema.with_subclasses(wanted.classes)
        allowed = self._below[wanted]
        so_far = self._possible.setdefault(id, allowed)
        if so_far is not allowed:
            if not (narrowed := tuple(cls for cls in so_far if cls in allowed)):
                raise wrong_type(word, Objects(self.signature.schema.topmost(so_far)), form, wanted)
            self._possible[id] = narrowed
        return id
