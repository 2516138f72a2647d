"""The verdict on two models, with the evidence for it."""

from dataclasses import dataclass
from typing import Any

from rulekit.analysis.comparing.alignment import clashes, merged, respelled, unhidden, unshared
from rulekit.analysis.comparing.attribution import Attribution
from rulekit.analysis.comparing.search import Case, DifferenceSearch
from rulekit.analysis.forecasts import Forecast, forecast
from rulekit.analysis.possibilities import plain_forecast
from rulekit.analysis.statements import Readable, plain_statement
from rulekit.errors import counted
from rulekit.logic.topics import Statement
from rulekit.runtime.model import Model
from rulekit.runtime.plain import plain_action, plain_state
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action


@dataclass(frozen=True)
class View:
    """One model's side of a difference."""

    statements: tuple[Statement, ...]
    """Its rules, definitions and endings on the matter that the other model does not have in any wording."""
    ended: bool
    forecast: Forecast | None


@dataclass(frozen=True)
class Difference:
    """A small state on which two models disagree: about an action or, without one, about the ending."""

    state: State
    action: Action | None
    first: View
    second: View

    def plain(self) -> dict[str, Any]:
        views = {
            name: {"statements": [*map(plain_statement, view.statements)], "ended": view.ended}
            | (plain_forecast(self.state, view.forecast) if view.forecast else {})
            for name, view in (("first", self.first), ("second", self.second))
        }
        return {"state": plain_state(self.state), "action": self.action and plain_action(self.action), **views}


@dataclass(frozen=True, repr=False)
class Comparison(Readable):
    """`proved` is false only if the models seem equal, but the search for a difference was not exhaustive."""

    equal: bool
    proved: bool = True
    differences: tuple[Difference, ...] = ()
    """One for each action on which the models were found to differ, and one for the endings."""
    clashes: tuple[str, ...] = ()
    """Declarations that contradict each other, so that no state suits both models."""
    unshared: tuple[list[str], list[str]] = ([], [])
    """What only the first model declares, and what only the second."""
    objects: int = 0
    """Without a proof: no state with at most this many objects of each class shows a difference."""
    states: int = 0
    """Without a proof: how many more states were tried."""
    excused: bool = False
    """Whether just one model has a conflict in some implausible states, which were left out."""

    def __str__(self) -> str:
        if self.clashes:
            return f"The models differ: {'; '.join(self.clashes)}."
        if not self.equal:
            topics = (each.action.name if each.action else "the ending" for each in self.differences)
            return f"The models differ on {', '.join(topics)}."
        if self.proved and self.excused:
            return (
                "The models are equal. That is proved, except where one has a conflict because two objects"
                " are moved by one action or share a cell."
            )
        if self.proved:
            return "The models are equal. That is proved for every state, of any size, and every action."
        small = [f"no state with at most {counted(self.objects, 'object')} of each class"] * bool(self.objects)
        tried = [f"none of {counted(self.states, 'state')} built from the rules' conditions"] * bool(self.states)
        searched = ", and ".join(small + tried) or "no state that was tried"
        return f"The models seem equal, but that is not proved: {searched} shows a difference."

    def plain(self) -> dict[str, Any]:
        return {
            "equal": self.equal,
            "proved": self.proved,
            "excused": self.excused,
            "searched": None if self.proved else {"objects": self.objects, "states": self.states},
            "differences": [difference.plain() for difference in self.differences],
            "clashes": [*self.clashes],
            "only_first": self.unshared[0],
            "only_second": self.unshared[1],
        }


def compare(first: Model, second: Model) -> Comparison:
    second = respelled(second, first.schema)
    only = unshared(first.schema, second.schema), unshared(second.schema, first.schema)
    if clashing := tuple(clashes(first.schema, second.schema)):
        return Comparison(equal=False, clashes=clashing, unshared=only)
    first, second = unhidden(first), unhidden(second)
    search = DifferenceSearch(first, second, merged(first.schema, second.schema))
    search.run()
    if search.found:
        attribution = Attribution(first, second, search.schema)
        differences = tuple(_difference(case, attribution) for case in search.found.values())
        return Comparison(equal=False, differences=differences, unshared=only)
    return Comparison(
        True, not search.open, unshared=only, objects=search.objects, states=search.states, excused=search.excused
    )


def _difference(case: Case, attribution: Attribution) -> Difference:
    state, action = case
    first, second = (
        View(tuple(own), model.evaluator.ended(state), forecast(model, state, action) if action else None)
        for model, own in zip(attribution.models, attribution.behind(case))
    )
    return Difference(state, action, first, second)
