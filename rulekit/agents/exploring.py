"""Exploration: plan, with the rules so far, towards what has been tried least.

A *trial* is an action together with a feature of the state that it is taken in, or with a rule that it fires.
The explorer heads for the nearest action that would make a trial not yet made `enough` times, coarse trials
before fine ones. A new rule is thus put to the test at once, and a step that the rules got wrong counts for
little, so it is tried again. When a level has nothing coarse to offer, `enough` goes up.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from random import Random

from rulekit.agents.routes import Route, Step, Successors, safest, shortest
from rulekit.agents.situations import REMEMBERED_STATES, Observer, Situation, StateFeature, roles
from rulekit.learners.base import Learner
from rulekit.logic.schema import Schema
from rulekit.runtime.memory import completed, remembering
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import followed
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import Episode, World

_FINEST = 2
LEVEL_STEPS = 400
_IDLE_STEPS = 20
"""How long to stay in a level once it has no coarse trial left."""
_SEARCH_EDGES = 10_000
_OUTCOMES = 4
"""How many of an action's likeliest outcomes a route may count on."""
_COVERED = 0.75
"""If `_OUTCOMES` outcomes cannot cover this much probability, only the likeliest is searched."""
_EPSILON = 0.05
"""The chance of a random step, which finds what the features cannot tell apart."""
_UNFORESEEN = 0.01
"""A step less likely than this counts as a wrong prediction."""
_DOUBTFUL = 0.25
"""What a trial counts for if it was wrongly predicted, or if a route to it failed."""
_PATIENCE = 6
"""How many times its shortest length a route may take, when chance keeps turning it aside."""


def explore(world: World, learner: Learner, seed: int = 0) -> Iterator[Transition]:
    """Endless directed play. The consumer gives each transition to `learner` before asking for the next."""
    rng = Random(seed)
    explorer = Explorer(learner, rng)
    while True:
        yield from islice(explorer.play(world.start(rng.getrandbits(31))), LEVEL_STEPS)


class _CachedModel:
    """What one revision of the rules says of a step. A rule keeps its entry in `numbers` while it lasts."""

    def __init__(self, model: Model, numbers: dict[StateFeature, int]) -> None:
        self._evaluator = model.evaluator
        self.schema = model.schema
        self.stochastic = model.stochastic
        self._number_of = {}
        for rule in model.rules:
            meaning = rule.context, frozenset(outcome.effects for outcome in rule.outcomes)
            self._number_of[id(rule)] = numbers.setdefault(meaning, len(numbers))
        self.uses = lru_cache(8 * REMEMBERED_STATES)(self._uses)
        self.successors = lru_cache(8 * REMEMBERED_STATES)(self._successors)
        self._shared = lru_cache(8 * REMEMBERED_STATES)(lambda state: state)
        """One object for equal states, which are then compared at once."""

    def follow(self, state: State, seen: Transition) -> tuple[State, bool]:
        """The next state with its hidden attributes, and whether the step was foreseen."""
        prediction = self._evaluator.predict(state, seen.action)
        after = followed(prediction, seen.next)
        ending = self._evaluator.end_probability(prediction, after)
        return after, min(prediction.probability(seen.next), ending if seen.terminal else 1 - ending) >= _UNFORESEEN

    def _uses(self, state: State, action: Action) -> list[StateFeature]:
        """The rules that an action fires, and the roles of its arguments."""
        fired = self._evaluator.firings(state, action)
        return [*(self._number_of[id(firing.rule)] for firing in fired), *roles(state, action)]

    def _successors(self, state: State, action: Action) -> Successors:
        ranked = self._evaluator.predict(state, action).results()
        results = [*islice(ranked, 1)]
        if results and results[0].probability * _OUTCOMES >= _COVERED:
            results += islice(ranked, _OUTCOMES - 1)
        going_on = ((p, self._shared(after)) for p, after, _, ends in results if not ends)
        return [(p, after) for p, after in going_on if after is state or not self._evaluator.ended(after)]


class Explorer:
    def __init__(self, learner: Learner, rng: Random) -> None:
        self._learner, self._rng = learner, rng
        self._revision = learner.revision
        self._rule_numbers: dict[StateFeature, int] = {}
        self._model = _CachedModel(Model(Schema()), self._rule_numbers)
        self._surprises: dict[Step, Successors] = {}
        """Where the steps of this level led that the rules got wrong. That beats what they say."""
        self._observer = Observer()
        self._tried: dict[str, dict[StateFeature, float]] = defaultdict(lambda: defaultdict(float))
        self._enough = 1.0
        self._state = State.of(())
        """As observed, with the hidden attributes that the rules give it."""

    def play(self, episode: Episode) -> Iterator[Transition]:
        self._observer.see_level(episode.state)
        self._state, self._surprises = completed(episode.state, self._model.schema), {}
        self._enough += 0.02  # A trial that is out of reach must not hold the others back for ever.
        detail, idle, busy = 0, 0, False
        while not episode.over and idle < _IDLE_STEPS and (actions := episode.actions()):
            if self._revision != self._learner.revision:
                self._revision = self._learner.revision
                self._model = _CachedModel(self._learner.model(), self._rule_numbers)
                schema = self._model.schema
                self._state, detail = remembering(episode.state, completed(self._state, schema), schema), 0
            route = None
            while detail <= _FINEST and not (route := self._route(self._state, actions, detail)):
                detail += 1
            busy |= detail < _FINEST
            for seen in self._follow(episode, route) if route else [self._step(episode, self._rng.choice(actions))]:
                idle += detail >= _FINEST
                yield seen
        self._enough += not busy

    def _follow(self, episode: Episode, route: Route) -> Iterator[Transition]:
        """Take a route until it arrives or fails. The rules may have only imagined its target."""
        for _ in range(_PATIENCE * route.length):
            state, action, surprises = self._state, route.actions.get(self._state), len(self._surprises)
            if episode.over or action is None or action not in episode.actions():
                break
            at_random = self._rng.random() < _EPSILON
            yield self._step(episode, self._rng.choice(episode.actions()) if at_random else action)
            if at_random or (state, action) == route.target or self._revision != self._learner.revision:
                return
            if len(self._surprises) > surprises:
                break
        for feature in self._trials(*route.target):
            for tried in self._tried.values():
                if tried[feature] < int(self._enough):
                    tried[feature] += _DOUBTFUL

    def _step(self, episode: Episode, action: Action) -> Transition:
        state, seen = self._state, episode.step(action)
        self._state, foreseen = self._model.follow(state, seen)
        if not foreseen:
            self._surprises[state, action] = [] if seen.terminal else [(1.0, self._state)]
        self._observer.see(seen)
        for feature in self._trials(state, action):
            self._tried[action.name][feature] += 1 if foreseen else _DOUBTFUL
        return seen

    def _trials(self, state: State, action: Action) -> set[StateFeature]:
        features = map(self._observer.situation(state).features, range(_FINEST + 1))
        return {*chain(*features), *self._model.uses(state, action)}

    def _route(self, start: State, actions: Sequence[Action], detail: int) -> Route | None:
        """Breadth-first search for a trial that is wanted, if there is one within reach.

        As in width-based planning, it only goes on from a state that has a mark which no earlier one had.
        """
        came_from: dict[State, Step | None] = {start: None}
        graph: dict[State, dict[Action, Successors]] = {}
        frontier = deque([start])
        atoms: set[StateFeature] = set()
        actions = self._rng.sample(actions, len(actions))
        edges = len(actions) * (_OUTCOMES if self._model.stochastic else 1)
        while frontier and len(graph) * edges < _SEARCH_EDGES:
            state = frontier.popleft()
            situation = self._observer.situation(state)
            if (own := _novelty_atoms(state, situation)) <= atoms:
                continue
            atoms |= own
            features, graph[state] = situation.features(detail), {}
            for action in actions:
                step = state, action
                if self._wanted(action, chain(features, self._model.uses(*step))):
                    route = shortest(came_from, step)
                    return safest(graph, route) if self._model.stochastic else route
                graph[state][action] = self._surprises.get(step, self._model.successors(*step))
                for _, after in graph[state][action]:
                    if after not in came_from:
                        came_from[after] = step
                        frontier.append(after)
        return None

    def _wanted(self, action: Action, features: Iterator[StateFeature]) -> bool:
        return min(map(self._tried[action.name].__getitem__, features), default=self._enough) < int(self._enough)


def _novelty_atoms(state: State, situation: Situation) -> set[StateFeature]:
    features = (None, *situation.contacts, *situation.places, *state.facts)
    return {(feature, situation.traits) for feature in features}
