"""An episode of `run` for a goal: plan with the model, act, and plan again when the world surprises it."""

from collections import Counter
from dataclasses import replace
from random import Random

from rulekit.agents.model_source import ModelSource
from rulekit.agents.runs import TIMED_OUT, Attempt, Played, Surprise, total_reward
from rulekit.errors import RulekitError, Span, choices, counted
from rulekit.formats.rules import parse_condition
from rulekit.logic.formulas import FALSE, Expr
from rulekit.planning.budget import Budget
from rulekit.planning.options import Options
from rulekit.planning.planner import solve
from rulekit.planning.result import Plan
from rulekit.planning.space import Space, goal_test
from rulekit.runtime.memory import completed
from rulekit.runtime.prediction import followed
from rulekit.runtime.state import State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import Episode, World

_TRIES = 5
"""How often a step that goes wrong is tried, if no plan does without it. It may have been bad luck."""
_LONGEST_PAUSE = 64
"""The most steps of exploring between two searches that find nothing."""


class GoalEpisode:
    """The goal may be the world's `own`."""

    def __init__(
        self,
        world: World,
        episode: Episode,
        source: ModelSource,
        goal: str,
        own: bool,
        max_steps: int,
        options: Options,
    ) -> None:
        self._max_steps = max_steps
        self._world = world
        self._source = source
        self._options = options
        self._episode = episode
        self._state = self._episode.state
        """As observed, with the hidden attributes that the model gives it."""
        self._ended = False
        self._rng = Random(f"exploring {options.seed}")
        self._judged_by_world = own and episode.succeeded is not None
        self._goal_place = Span(f"the goal of {world.name}" if own else "--goal")
        self._goal_text = goal
        self._seen: list[Transition] = []
        self._plan: Plan | None = None
        self._steps = self._next_search = 0
        self._pause = 1
        self._tried: Counter[tuple[State, Action]] = Counter()
        self._mistakes: list[Transition] = []
        self._surprises: list[Surprise] = []
        self._refresh_model()

    def attempt(self) -> Played:
        failure = self._play()
        if self._unread_goal:
            raise self._unread_goal
        truncated = failure is not None and not self._ended and (self._episode.over or self._steps >= self._max_steps)
        surprises, reward = tuple(self._surprises), total_reward(self._seen)
        return Attempt(self._options.seed, self._steps, surprises, failure, reward, truncated), self._seen

    def _play(self) -> str | None:
        episode = self._episode
        while not (episode.succeeded if self._judged_by_world else self._goal_holds(self._state)):
            if self._ended:
                return "the episode ended short of the goal"
            if episode.over:
                return TIMED_OUT
            if self._steps >= self._max_steps:
                return f"the goal was not reached in {counted(self._max_steps, 'step')}"
            if action := self._planned():
                self._follow(action)
            elif self._source.learning:
                self._explore()
            elif self._plan is not None and not self._plan:
                without = " without the steps that kept going wrong" if self._mistakes else ""
                return f"there is no plan{without}: {self._plan.reason}"
            else:
                return "the goal holds, but the world does not count that as success"
        return None

    def _refresh_model(self) -> None:
        """Take up the latest rules. A learner may not yet have seen all that the goal speaks of."""
        self._model = model = self._source.model(self._episode)
        self._state = completed(self._state, model.schema)
        self._goal: Expr = FALSE
        self._unread_goal: RulekitError | None = None
        try:
            self._goal = parse_condition(self._goal_text, model, span=self._goal_place, state=self._episode.state)
        except RulekitError as error:
            if not self._source.learning:
                raise
            self._unread_goal = error
        self._goal_holds = goal_test(model, self._goal)

    def _planned(self) -> Action | None:
        left = self._max_steps - self._steps
        if self._plan and (action := self._plan.action(self._state, left)):
            return action
        if self._steps < self._next_search:
            return None
        if self._source.learning:
            self._refresh_model()
        self._plan = self._search(replace(self._options, horizon=left))
        self._pause = 1 if self._plan.actions else min(2 * self._pause, _LONGEST_PAUSE)
        self._next_search = 0 if self._plan.actions else self._steps + self._pause
        return self._plan.action(self._state)

    def _search(self, options: Options) -> Plan:
        """Plan around every step that went wrong or, failing that, around those that kept doing so."""
        wrong = Counter((step.state, step.action) for step in self._mistakes if self._rules_out(step))
        hopeless = [step for step, times in wrong.items() if times >= _TRIES]
        plan = solve(self._model, self._state, self._goal, options, wrong)
        if not plan and len(hopeless) < len(wrong):
            plan = solve(self._model, self._state, self._goal, options, hopeless)
        return plan

    def _follow(self, action: Action) -> None:
        names = dict.fromkeys(offered.name for offered in self._episode.actions())
        if action.name not in names:
            raise RulekitError(f"the plan takes `{action.name}`, which {self._world.name} lacks{choices(names)}")
        seen, step = self._take(action)
        evaluator = self._model.evaluator
        prediction = evaluator.predict(step.state, action)
        # A model need not say that the episode ends at the goal.
        may_end = prediction.end_probability or evaluator.ended(step.next) or self._goal_holds(step.next)
        if surprising := not prediction.allows(step.next) or (step.terminal and not may_end):
            expected = prediction.most_likely()
            ends = prediction.end_probability > 0.5 or evaluator.ended(expected)
            self._surprises.append(Surprise(self._steps, step, expected, ends))
            space = Space(self._model, step.state, self._goal, Budget(self._options.time_limit, 1))
            if space.node(step.next) != space.node(expected):
                self._mistakes.append(step)
                self._plan = None
        self._source.observe(seen, surprising)

    def _explore(self) -> None:
        """Take one of the actions that were tried least in this state."""
        state = self._episode.state
        action = min(self._episode.actions(), key=lambda action: (self._tried[state, action], self._rng.random()))
        seen, step = self._take(action)
        self._source.observe(seen, self._rules_out(step))

    def _take(self, action: Action) -> tuple[Transition, Transition]:
        """The step as it was observed, and with the hidden attributes."""
        self._steps += 1
        self._tried[self._episode.state, action] += 1
        seen, before = self._episode.step(action), self._state
        self._seen.append(seen)
        self._state, self._ended = followed(self._model.evaluator.predict(before, action), seen.next), seen.terminal
        return seen, replace(seen, state=before, next=self._state)

    def _rules_out(self, step: Transition) -> bool:
        return not self._model.evaluator.predict(step.state, step.action).allows(step.next)
