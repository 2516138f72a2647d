"""QORA's observation and prediction functions (Algorithms 1 and 5)."""

from collections import Counter
from statistics import NormalDist

from rulekit.errors import RulekitError
from rulekit.learners.base import Learner
from rulekit.learners.qora.conditions import difference, is_numeric, shifted
from rulekit.learners.qora.predictor import Predictor
from rulekit.learners.qora.tables import Change
from rulekit.learners.qora.writing import write_rules
from rulekit.logic.checking import checked
from rulekit.logic.types import Value
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import Group, Object, State
from rulekit.runtime.transition import Action, Transition

_MOST_NAMED = 3


class Qora(Learner):
    """Learns online, from counts alone, how each attribute of each class changes under each action.

    `alpha` is the chance of error that a confidence interval allows: the lower it is, the more evidence a
    condition needs.
    """

    def __init__(self, alpha: float = 0.01) -> None:
        super().__init__()
        if not 0 < alpha / 2 < 0.5:
            raise RulekitError(f"alpha must be above 0 and below 1, not {alpha}")
        self.alpha = alpha
        self._z = -NormalDist().inv_cdf(alpha / 2)
        self._predictors: dict[tuple[str, str], dict[str, Predictor]] = {}
        """By action and class, then by attribute. An attribute has none until it first changes."""
        self._seen: Counter[tuple[str, str]] = Counter()
        self._deleted: Counter[str] = Counter()
        self._endings = self._rewards = 0

    def _learn(self, transition: Transition) -> bool:
        """Algorithm 1. A transition was foreseen if it was predicted with certainty."""
        _refuse_relational(transition)
        self._endings += transition.terminal
        self._rewards += bool(transition.reward)
        state, action, foreseen = transition.state, transition.action.name, True
        for cls, group in state.groups.items():
            later = transition.next.group(cls)
            if (action, cls) in self._predictors or later != group:
                foreseen &= self._observe(state, action, cls, later)
            else:
                self._seen[action, cls] += len(group)
        return foreseen

    def _observe(self, state: State, action: str, cls: str, later: Group) -> bool:
        predictors, foreseen = self._predictors.setdefault((action, cls), {}), True
        for thing in state.group(cls):
            if (after := later.by_id.get(thing.id)) is None:
                self._deleted[cls] += 1
                continue
            for attribute, value in thing.attributes.items():
                change = _change(value, after[attribute])
                if change is not None and attribute not in predictors:
                    predictors[attribute] = Predictor(self._z, self._seen[action, cls])
                if predictor := predictors.get(attribute):
                    revision = predictor.revision
                    foreseen &= predictor.observe(state, thing, change)
                    self.revision += predictor.revision != revision
            self._seen[action, cls] += 1
        return foreseen

    def _predict(self, state: State, action: Action) -> Prediction:
        """Algorithm 5: each attribute of each object draws its change independently, from its predictor."""
        chances = []
        for cls, group in state.groups.items():
            for attribute, predictor in self._predictors.get((action.name, cls), {}).items():
                for thing in group:
                    if not (pool := predictor.predict(state, thing)).idle:
                        chances.append([(float(p), _after(state, thing, attribute, c)) for p, c in pool.chances()])
        return Prediction.of_chances(state, chances)

    def model(self) -> Model:
        schema = self._watcher.schema()
        covers = [(*key, cover) for key, predictor in self._ordered() for cover in predictor.covers()]
        return checked(Model(schema, rules=write_rules(schema, covers)))

    def progress(self) -> dict[str, int]:
        return {"candidates": sum(predictor.candidates() for _, predictor in self._ordered())}

    def remarks(self) -> list[str]:
        remarks = []
        if unsure := [
            f"{cls}.{attribute} under {action}"
            for (action, cls, attribute), predictor in self._ordered()
            if predictor.table.score < 1
        ]:
            more = f" and {len(unsure) - _MOST_NAMED} more" if len(unsure) > _MOST_NAMED else ""
            remarks.append(
                f"qora found no condition that settles {', '.join(unsure[:_MOST_NAMED])}{more}: the world is "
                "random there, or it takes more observations, or a test that only the `mdl` method has."
            )
        if self._deleted:
            counts = ", ".join(f"{count:,} {cls}" for cls, count in sorted(self._deleted.items()))
            remarks.append(f"Objects were deleted ({counts}), which qora cannot model; the `mdl` method can.")
        if self._endings:
            remarks.append(f"qora cannot learn when an episode ends, as {self._endings:,} did; the `mdl` method can.")
        if self._rewards:
            remarks.append("qora cannot learn rewards; the `mdl` method can.")
        if self._watcher.schema().relations:
            remarks.append("The states have facts, which qora's conditions cannot test; the `mdl` method's can.")
        return remarks

    def _ordered(self) -> list[tuple[tuple[str, str, str], Predictor]]:
        """The predictors by action, class and attribute, in the order of the schema."""
        schema = self._watcher.schema()
        return [
            ((action.name, cls.name, attribute.name), predictor)
            for cls in schema.classes
            for attribute in cls.attributes
            for action in schema.actions
            if (predictor := self._predictors.get((action.name, cls.name), {}).get(attribute.name))
        ]


def _refuse_relational(transition: Transition) -> None:
    if transition.action.arguments:
        cause = f"actions with arguments, such as `{transition.action}`"
    elif transition.state.tables != transition.next.tables:
        cause = "facts that change"
    else:
        return
    raise RulekitError(f"qora cannot learn {cause}; use the `mdl` method", transition.span)


def _change(before: Value, after: Value) -> Change:
    if before == after:
        return None
    return difference(after, before) if is_numeric(after) else after


def _after(state: State, thing: Object, attribute: str, change: Change) -> State:
    if change is None:
        return state
    value = shifted(thing[attribute], change) if is_numeric(change) else change
    return state.updated([Object(thing.id, thing.cls, {**thing.attributes, attribute: value})])
