"""Evidence from frames. Their objects have no lasting ids, so a rule is right if the kinds that it changes are."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rulekit.errors import RulekitError
from rulekit.learners.mdl.evidence import Evidence
from rulekit.logic.dependencies import writes
from rulekit.logic.printer import show_value
from rulekit.logic.rules import Rule
from rulekit.runtime.changes import Slot, feature_of
from rulekit.runtime.memory import completed
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction, closest
from rulekit.runtime.state import State
from rulekit.runtime.tracking import Tracker
from rulekit.runtime.transition import Transition

_REMEMBERED = 20_000
_ENDING = "the ending"


class _Verdict(NamedTuple):
    faults: Mapping[str, str]
    fired: Sequence[Rule]
    believed: State
    """The next frame, with its hidden attributes."""


class FrameEvidence(Evidence):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._subjects = {id(rule): {_about(f.name) for f in writes(rule, model)} or {_ENDING} for rule in model.rules}
        self._verdicts: dict[tuple[State, Transition], _Verdict] = {}
        self._tracker = Tracker(model)
        self._last: tuple[State, State] | None = None

    def _faults(self, transition: Transition) -> Mapping[str, str]:
        seen, state = self._last or (None, transition.state)
        state = state if seen == transition.state else completed(transition.state, self.model.schema)
        verdict = self._verdicts.get((state, transition)) or self._verdict(state, transition)
        if len(self._verdicts) < _REMEMBERED:
            self._verdicts[state, transition] = verdict
        for rule in verdict.fired:
            self._fired[id(rule)] += 1
            self._right[id(rule)] += self._subjects[id(rule)].isdisjoint(verdict.faults)
        self._last = None if transition.terminal else (transition.next, verdict.believed)
        return verdict.faults

    def _verdict(self, state: State, transition: Transition) -> _Verdict:
        evaluator, after, faults = self.model.evaluator, transition.next, {}
        try:
            prediction = evaluator.predict(state, transition.action)
        except RulekitError:
            prediction = Prediction(state)
        expected = closest(prediction, after)[1]
        for kind in expected.groups.keys() | after.groups.keys():
            foreseen, found = expected.group(kind).by_id, after.group(kind).by_id
            if wrong := foreseen.keys() ^ found.keys():
                cell = (found.get(first := min(wrong)) or foreseen[first])["position"]
                faults[_about(kind)] = f"there was {'one' if first in found else 'none'} at {show_value(cell)}"
        for name, value in after.grid.attributes.items() if after.grid else ():
            if expected.grid and expected.grid.attributes.get(name) != value:
                faults[f"the frame's `{name}`"] = f"it was {show_value(value)}"
        if evaluator.end_probability(prediction, after) == (not transition.terminal):
            faults[_ENDING] = "the episode ended" if transition.terminal else "the episode went on"
        fired = [firing.rule for firing in evaluator.firings(state, transition.action)]
        return _Verdict(faults, fired, self._tracker.followed(state, transition.action, prediction, after))

    def _subject(self, slot: Slot) -> str:
        return _about(feature_of(slot).name)


def _about(kind: str) -> str:
    return f"the place of each {kind}"
