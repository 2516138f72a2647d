"""Exploration: plan, with the rules so far, towards what has been tried least.

A *trial* is an action together with a feature of the state that it is taken in, or with a rule that it fires.
The explorer heads for the nearest action that would make a trial not yet made `enough` times, coarse trials
before fine ones. A new rule is thus put to the test at once, and a step that the rules got wrong counts for
little, so it is tried again. When a level has nothing coarse to offer, `enough` goes up.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from rulekit.agents.situations import Feature, Observer, Situation, roles
from rulekit.learners.base import Learner
from rulekit.logic.schema import Schema
from rulekit.runtime.model import Model
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import Episode, World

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
    if learner.batch_size is not None:  # It has no rules to plan with until it has all its data.
        yield from world.transitions(seed)
    explorer = _Explorer(learner, Random(seed))
    while True:
        yield from islice(explorer.play(world.start(explorer.rng.getrandbits(31))), _LEVEL_STEPS)


class _Explorer:
    def __init__(self, learner: Learner, rng: Random) -> None:
        self.rng = rng
        self._learner = learner
        self._observer = Observer()
        self._tried: dict[str, dict[Feature, float]] = defaultdict(lambda: defaultdict(float))
        self._enough = 1.0
        self._model = Model(Schema())
        self._revision = learner.revision
        self._rule_numbers: dict[Feature, int] = {}
        self._number_of: dict[int, int] = {}
        self._surprises: dict[tuple[State, Action], Transition] = {}

    def play(self, episode: Episode) -> Iterator[Transition]:
        self._observer.see_level(episode.state)
        self._surprises = {}
        detail, idle, busy = 0, 0, False
        route: Route = {}
        while not episode.over and idle < _IDLE_STEPS and (actions := episode.actions()):
            if self._refresh():
                detail, route = 0, {}
            while detail <= _FINEST and route.get(episode.state) not in actions:
                route = self._route(episode.state, actions, detail)
                detail += not route
            busy |= detail < _FINEST
            idle += detail >= _FINEST
            planned = route.pop(episode.state, None)
            transition = episode.step(
                planned if planned and self.rng.random() > _WHIM else self.rng.choice(actions)
            )
            self._count(transition)
            yield transition
        self._enough += 0.02 if busy else 1  # A trial that is out of reach must not hold the others back.

    def _refresh(self) -> bool:
        """Take up the learner's rules if they have changed. A rule that stayed keeps its number."""
        if self._revision == self._learner.revision:
            return False
        self._model, self._revision = self._learner.model(), self._learner.revision
        self._number_of = {}
        for rule in self._model.rules:
            meaning = rule.context, frozenset(outcome.effects for outcome in rule.outcomes)
            self._number_of[id(rule)] = self._rule_numbers.setdefault(meaning, len(self._rule_numbers))
        return True

    def _count(self, transition: Transition) -> None:
        state, action, evaluator = transition.state, transition.action, self._model.evaluator
        likely = evaluator.predict(state, action).probability(transition.next) >= _UNFORESEEN
        foreseen = likely and evaluator.ended(transition.next) == transition.terminal
        if not foreseen:
            self._surprises[state, action] = transition
        self._observer.see(transition)
        situation = self._observer.situation(state)
        features = [feature for detail in range(_FINEST + 1) for feature in situation.features(detail)]
        for feature in {*features, *self._uses(state, action)}:
            self._tried[action.name][feature] += 1 if foreseen else _DOUBTFUL

    def _uses(self, state: State, action: Action) -> list[Feature]:
        """The rules that an action fires, and the roles of its arguments."""
        fired = self._model.evaluator.firings(state, action)
        return [*(self._number_of[id(firing.rule)] for firing in fired), *roles(state, action)]

    def _route(self, start: State, actions: Sequence[Action], detail: int) -> Route:
        """Breadth-first search for a trial that is wanted; an empty route if there is none within reach.

        As in width-based planning, it only goes on from a state that has a mark which no earlier one had.
        """
        came_from: dict[State, tuple[State, Action] | None] = {start: None}
        frontier = deque([start])
        marks: set[Feature] = set()
        edges = 0
        while frontier and edges < _SEARCH_EDGES:
            state = frontier.popleft()
            situation = self._observer.situation(state)
            if (own := _marks(state, situation)) <= marks:
                continue
            marks |= own
            features = situation.features(detail)
            if wanted := [action for action in actions if self._wanted(state, action, features)]:
                return _traced(came_from, (state, self.rng.choice(wanted)))
            for action in self.rng.sample(actions, len(actions)):
                edges += 1
                for after in self._successors(state, action):
                    if after not in came_from:
                        came_from[after] = state, action
                        frontier.append(after)
        return {}

    def _wanted(self, state: State, action: Action, features: list[Feature]) -> bool:
        tried = self._tried[action.name]
        return any(
            tried.get(feature, 0) < int(self._enough) for feature in (*features, *self._uses(state, action))
        )

    def _successors(self, state: State, action: Action) -> list[State]:
        """Where an action may lead without ending the episode. What this level showed beats the rules."""
        if seen := self._surprises.get((state, action)):
            return [] if seen.terminal else [seen.next]
        evaluator = self._model.evaluator
        outcomes = islice(evaluator.predict(state, action).outcomes(), _OUTCOMES)
        return [after for _, after in outcomes if after is not None and not evaluator.ended(after)]


def _marks(state: State, situation: Situation) -> set[Feature]:
    features = (sum(map(len, state.groups.values())), *situation.contacts, *situation.places, *state.facts)
    return {(feature, situation.traits) for feature in features}


def _traced(came_from: dict[State, tuple[State, Action] | None], last: tuple[State, Action]) -> Route:
    route: Route = {}
    step: tuple[State, Action] | None = last
    while step is not None:
        route[step[0]] = step[1]
        step = came_from[step[0]]
    return route
