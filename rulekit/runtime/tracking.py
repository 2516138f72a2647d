"""Following an episode with a model that has hidden attributes, which a surprise may show to be off."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from rulekit.logic.dependencies import reads, writes
from rulekit.logic.formulas import Attr, Neg
from rulekit.logic.nodes import walk
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction, closest, followed
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action

_TRIED = 12
"""How many other values of a hidden attribute are tried after a wrong prediction."""


class Tracker:
    """On frames, it corrects the whole numbers that the grid object hides.

    Where the rules that read one put things in the wrong place, it takes the nearest value that removes most of the
    wrong cells: an earlier one or the next or, if rules negate it, the opposite. So a timer whose period the rules only
    know roughly falls back into step.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._held: dict[str, set[int]] = defaultdict(set)
        self._governed: dict[str, set[str]] = defaultdict(set)
        """The kinds that each attribute has a say in."""
        nodes = walk(model) if model.schema.hidden else ()
        self._negated = {node.term.name for node in nodes if isinstance(node, Neg) and isinstance(node.term, Attr)}
        for rule in model.rules if model.schema.hidden else ():
            kinds = {feature.name for feature in writes(rule, model)}
            for feature in reads(rule, model):
                if feature.attribute in model.schema.hidden.get(feature.name, ()):
                    self._governed[feature.attribute] |= kinds - {feature.name}

    def followed(self, state: State, action: Action, prediction: Prediction, observed: State) -> State:
        """The observed next state, with the hidden attributes that it most likely has."""
        for name, kinds in self._governed.items() if state.is_frame else ():
            assert state.grid
            if type(value := state.grid.attributes.get(name)) is not int:
                continue
            self._held[name].add(value)
            wrong = partial(wrong_cells, kinds, observed)
            extra, missing = wrong(prediction)
            for other in self._others(name, value) if extra and missing else ():
                corrected = state.updated([state.grid.updated(**{name: other})])
                if sum(wrong(rival := self._model.evaluator.predict(corrected, action))) < (extra + missing) / 2:
                    state, prediction = corrected, rival
                    break
        return followed(prediction, observed)

    def _others(self, name: str, value: int) -> list[int]:
        others = {-value} if name in self._negated else (self._held[name] | {value + 1}) - {value}
        return sorted(others, key=lambda other: (abs(other - value), other))[:_TRIED]


def wrong_cells(kinds: Iterable[str], observed: State, prediction: Prediction) -> tuple[int, int]:
    """How many objects are only expected, and how many only observed."""
    expected = closest(prediction, observed)[1] if prediction.factors else prediction.base
    cells = [(expected.group(kind).by_id.keys(), observed.group(kind).by_id.keys()) for kind in kinds]
    return sum(len(ours - theirs) for ours, theirs in cells), sum(len(theirs - ours) for ours, theirs in cells)
