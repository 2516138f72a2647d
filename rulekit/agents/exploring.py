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

from rulekit.agents.situations import REMEMBERED_STATES, Feature, Observer, Situation, roles
from rulekit.learners.base import Learner
from rulekit.logic.schema import Schema
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import Episode, World

Step = tuple[State, Action]
Route = dict[State, Action]
"""The action to take in each state along the way. The last one is the trial."""

_FINEST = 2
_LEVEL_STEPS = 400
_IDLE_STEPS = 20
"""How long to stay in a level once it has no coarse trial left."""
_SEARCH_EDGES = 10_000
_OUTCOMES = 4
"""How many of an action's likeliest outcomes a route may count on."""
_WHIM = 0.05
"""The chance of a random step, which finds what the features cannot tell apart."""
_UNFORESEEN = 0.01
"""A step less likely than this counts as a wrong prediction."""
_DOUBTFUL = 0.25
"""What a wrongly predicted trial counts for."""


def explore(world: World, learner: Learner, seed: int = 0) -> Iterator[Transition]:
    """Endless directed play. The consumer gives each transition to `learner` before asking for the next."""
    rng = Random(seed)
    explorer = _Explorer(learner, rng)
    while True:
        yield from islice(explorer.play(world.start(rng.getrandbits(31))), _LEVEL_STEPS)


class _Beliefs:
    """What one revision of the rules says of a step. A rule keeps its entry in `numbers` while it lasts."""

    def __init__(self, model: Model, numbers: dict[Feature, int]) -> None:
        self._evaluator = model.evaluator
        self._number_of = {}
        for rule in model.rules:
            meaning = rule.context, frozenset(outcome.effects for outcome in rule.outcomes)
            self._number_of[id(rule)] = numbers.setdefault(meaning, len(numbers))
        self.uses = lru_cache(8 * REMEMBERED_STATES)(self._uses)
        self.successors = lru_cache(8 * REMEMBERED_STATES)(self._successors)

    def foresee(self, seen: Transition) -> bool:
        likely = self._evaluator.predict(seen.state, seen.action).probability(seen.next) >= _UNFORESEEN
        return likely and self._evaluator.ended(seen.next) == seen.terminal

    def _uses(self, state: State, action: Action) -> list[Feature]:
        """The rules that an action fires, and the roles of its arguments."""
        fired = self._evaluator.firings(state, action)
        return [*(self._number_of[id(firing.rule)] for firing in fired), *roles(state, action)]

    def _successors(self, state: State, action: Action) -> list[State]:
        """Where else an action may lead without ending the episode."""
        outcomes = islice(self._evaluator.predict(state, action).outcomes(), _OUTCOMES)
        others = [after for _, after in outcomes if after is not None and after is not state]
        return [after for after in others if not self._evaluator.ended(after)]


class _Explorer:
    def __init__(self, learner: Learner, rng: Random) -> None:
        self._learner, self._rng = learner, rng
        self._revision = learner.revision
        self._rule_numbers: dict[Feature, int] = {}
        self._beliefs = _Beliefs(Model(Schema()), self._rule_numbers)
        self._surprises: dict[Step, list[State]] = {}
        """Where the steps of this level led that the rules got wrong. That beats what they say."""
        self._observer = Observer()
        self._tried: dict[str, dict[Feature, float]] = defaultdict(lambda: defaultdict(float))
        self._enough = 1.0

    def play(self, episode: Episode) -> Iterator[Transition]:
        self._observer.see_level(episode.state)
        self._surprises = {}
        detail, idle, busy = 0, 0, False
        route: Route = {}
        while not episode.over and idle < _IDLE_STEPS and (actions := episode.actions()):
            if self._revision != self._learner.revision:
                self._revision = self._learner.revision
                self._beliefs = _Beliefs(self._learner.model(), self._rule_numbers)
                detail, route = 0, {}
            while detail <= _FINEST and route.get(episode.state) not in actions:
                route = self._route(episode.state, actions, detail)
                detail += not route
            busy |= detail < _FINEST
            idle += detail >= _FINEST
            action = route.pop(episode.state, None)
            if action is None or self._rng.random() < _WHIM:
                action = self._rng.choice(actions)
            transition = episode.step(action)
            self._count(transition)
            yield transition
        self._enough += 0.02 if busy else 1  # A trial that is out of reach must not hold the others back.

    def _count(self, seen: Transition) -> None:
        if not (foreseen := self._beliefs.foresee(seen)):
            self._surprises[seen.state, seen.action] = [] if seen.terminal else [seen.next]
        self._observer.see(seen)
        features = map(self._observer.situation(seen.state).features, range(_FINEST + 1))
        for feature in {*chain(*features), *self._beliefs.uses(seen.state, seen.action)}:
            self._tried[seen.action.name][feature] += 1 if foreseen else _DOUBTFUL

    def _route(self, start: State, actions: Sequence[Action], detail: int) -> Route:
        """Breadth-first search for a trial that is wanted; an empty route if there is none within reach.

        As in width-based planning, it only goes on from a state that has a mark which no earlier one had.
        """
        came_from: dict[State, Step | None] = {start: None}
        frontier = deque([start])
        marks: set[Feature] = set()
        actions = self._rng.sample(actions, len(actions))
        edges = 0
        while frontier and edges < _SEARCH_EDGES:
            state = frontier.popleft()
            situation = self._observer.situation(state)
            if (own := _marks(state, situation)) <= marks:
                continue
            marks |= own
            features = situation.features(detail)
            for action in actions:
                if self._wanted(action, chain(features, self._beliefs.uses(state, action))):
                    return _traced(came_from, (state, action))
                for after in self._surprises.get((state, action), self._beliefs.successors(state, action)):
                    if after not in came_from:
                        came_from[after] = state, action
                        frontier.append(after)
            edges += len(actions)
        return {}

    def _wanted(self, action: Action, features: Iterator[Feature]) -> bool:
        return min(map(self._tried[action.name].__getitem__, features), default=self._enough) < int(
            self._enough
        )


def _marks(state: State, situation: Situation) -> set[Feature]:
    population = sum(map(len, state.groups.values()))
    features = (population, *situation.contacts, *situation.places, *state.facts)
    return {(feature, situation.traits) for feature in features}


def _traced(came_from: dict[State, Step | None], step: Step | None) -> Route:
    route: Route = {}
    while step is not None:
        state, action = step
        route[state] = action
        step = came_from[state]
    return route
