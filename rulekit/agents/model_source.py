"""Where an agent's model comes from: a file, a learner, or first one and then the other."""

from rulekit.learners.base import Learner
from rulekit.logic.determinize import determinize
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Choose
from rulekit.runtime.fitting import Fitter
from rulekit.runtime.inference import SchemaWatcher
from rulekit.runtime.model import Model
from rulekit.runtime.transition import Transition
from rulekit.worlds.base import Episode, World


class ModelSource:
    """A given model is trusted for ever or, if there is also a learner, until it is first wrong."""

    def __init__(self, world: World, model: Model | None, learner: Learner | None) -> None:
        self._stochastic = world.stochastic
        self._given = Fitter(model) if model else None
        self._learner = learner
        self._observations = 0

    @property
    def learning(self) -> bool:
        return self._learner is not None

    def rules(self) -> Model:
        """The rules as they stand, to be kept."""
        if self._given:
            return self._given.model
        assert self._learner
        return self._learner.model()

    def model(self, episode: Episode, keep_chances: bool = False) -> Model:
        """The rules to plan with, in the world's spelling of names."""
        state = episode.state
        if self._given:
            for action in {action.name: action for action in episode.actions()}.values():
                self._given.fit(state, action)
            return self._given.fit(state).priced_for(state)
        if not self._observations:
            watcher = SchemaWatcher()
            watcher.see(Transition(state, episode.actions()[0], state))
            return Model(watcher.schema())
        # In a world without chance, a learned probability only stands for a condition that is still missing.
        rules = self.rules()
        plain = all(rule.fixed_chances for rule in rules.rules) and not any(isinstance(n, Choose) for n in walk(rules))
        return determinize(rules, "likeliest") if plain and not (self._stochastic or keep_chances) else rules

    def observe(self, transition: Transition, surprising: bool) -> None:
        if self._learner:
            self._learner.update(transition)
            self._observations += 1
            if surprising:
                self._given = None
