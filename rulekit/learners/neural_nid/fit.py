"""A trained network, with all that is needed to predict with it, show it and distil it."""

from dataclasses import dataclass
from functools import cached_property

from rulekit.errors import warn
from rulekit.learners.neural_nid.distilling import Distilled, distil
from rulekit.learners.neural_nid.layout import plus
from rulekit.learners.neural_nid.network import Network
from rulekit.learners.neural_nid.situations import Examples, Level, Sample
from rulekit.learners.neural_nid.training import Curve, one_thread
from rulekit.logic.schema import Schema
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.model import Model
from rulekit.runtime.plain import ActionLike, StateLike, as_action, as_state
from rulekit.runtime.prediction import Prediction


@dataclass(frozen=True)
class Fit:
    network: Network
    untied: Network
    """The same restart as training left it."""
    examples: Examples
    schema: Schema
    curve: Curve
    seed: int
    rivals: int = 0
    """How many restarts fitted the data as well with other clusters."""

    @cached_property
    def distilled(self) -> Distilled:
        with one_thread():
            return distil(self.network, self.examples, self.schema, self.seed)

    @cached_property
    def _checker(self) -> Fitter[Model]:
        return Fitter(Model(self.schema))

    def predict(self, state: StateLike, action: ActionLike) -> Prediction:
        """Each object steps on its own. Actions and kinds of object that training never showed do nothing."""
        layout, state, name = self.network.layout, as_state(state), as_action(action).name
        self._checker.fit(state)
        placed = layout.placed(state)
        if strangers := [t for cls in layout.traits for t in state.group(cls) if layout.kind_of(t) is None]:
            warn(f"the network does not see {strangers[0].cls} {strangers[0].id}: training showed none like it")
        if not placed or name not in layout.actions:
            return Prediction.of_chances(state, [])
        sample = Sample.of(layout, [Level.of(layout, state, name)])
        chances = self.network.chances(sample.situations)[0, sample.members[0]].double()
        parts = [
            [
                (chance, state.updated([layout.moved(thing, plus(layout.cell_of(thing), offset))]))
                for chance, offset in zip((row / row.sum()).tolist(), layout.offsets)
                if chance
            ]
            for (thing, _), row in zip(placed, chances)
        ]
        return Prediction.of_chances(state, parts)
