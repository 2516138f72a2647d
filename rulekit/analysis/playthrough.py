"""A model played step by step, beside the true world if there is one, while its file is being edited."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from rulekit.analysis.explanation import Explanation, explained
from rulekit.analysis.forecasts import Failure, forecast, payoffs
from rulekit.analysis.possibilities import reward_in_words
from rulekit.drawing.words import describe_changes
from rulekit.errors import RulekitError, choices
from rulekit.logic.dependencies import writes
from rulekit.logic.numbers import Exact, plain_number
from rulekit.logic.renaming import loose_match
from rulekit.runtime.agreement import ending_agrees, reward_agrees
from rulekit.runtime.fitting import Fitter, resolve_action
from rulekit.runtime.memory import completed
from rulekit.runtime.model import Model
from rulekit.runtime.plain import ActionLike, as_action
from rulekit.runtime.prediction import Prediction, followed
from rulekit.runtime.state import NO_OBJECTS, Id, State
from rulekit.runtime.transition import Action, Task, Transition
from rulekit.worlds.base import Episode, World


@dataclass(frozen=True)
class Move:
    """One step: where it took the model, and what the world did."""

    action: Action
    state: State
    truth: Transition | None = None
    surprise: bool = False
    """Whether the model, given the world's own state, rules out what the world did."""
    note: str = ""
    reward: Exact | float = 0
    ends: bool = False
    """Whether an `end` happened in the model."""
    believed: State | None = None
    """The world's next state, with the hidden attributes that the model gives it."""

    @property
    def together(self) -> bool:
        """Whether the model and the world are now in the same state."""
        return self.believed == self.state


class Playthrough:
    """The model and the world each go their own way from one start. While they agree, they share their random draws."""

    def __init__(
        self, opener: Callable[[], tuple[Model, Task, World | None]], files: Sequence[Path], seed: int
    ) -> None:
        self.moves: list[Move] = []
        self.problem: RulekitError | None = None
        """What is wrong with the file as it is now. The last rules that loaded stay in force."""
        self.warnings: list[str] = []
        self.reloads = 0
        self._opener, self._files, self._seed = opener, files, seed
        self._stamps = self._read_stamps()
        self._episode: Episode | None = None
        self._load()

    @property
    def state(self) -> State:
        return self.moves[-1].state if self.moves else self.task.state

    @property
    def true_state(self) -> State | None:
        """The world's state, if there is a world."""
        return self._live_episode().state if self.world else None

    @property
    def reward(self) -> float:
        """What the model's steps have earned so far."""
        return plain_number(sum(move.reward for move in self.moves))

    @property
    def solved(self) -> bool:
        """Whether the goal holds in the model's state."""
        return self.task.goal is not None and bool(self.model.evaluator.compile(self.task.goal)(self.state))

    @property
    def over(self) -> bool:
        if self.world:
            return self._live_episode().over
        return any(move.ends for move in self.moves) or self.model.evaluator.ended(self.state)

    def actions(self) -> Sequence[Action]:
        if self.over:
            return []
        return self._live_episode().actions() if self.world else self.model.evaluator.actions(self.state)

    def protagonist(self) -> list[Id]:
        """The object to keep in view, if any: the first of the rarest class that rules change."""
        classes = {feature.name for feature in writes(self.model, self.model) if feature.kind == "attribute"}
        groups = (group for cls, group in self.state.groups.items() if cls in classes)
        return [thing.id for thing in min(groups, key=len, default=NO_OBJECTS)][:1]

    def step(self, action: ActionLike) -> State:
        """Take an action such as `"MOVE_LEFT"` or `"put b"`, and return the model's next state."""
        if self.over:
            raise RulekitError("the episode has ended; undo a step to go on")
        if self.world:
            offered = {str(each): each for each in self.actions()}
            if not (match := loose_match(str(as_action(action)), offered)):
                raise RulekitError(f"the world has no action `{as_action(action)}` here{choices(offered)}")
            self._follow(offered[match], self._live_episode().step(offered[match]))
        else:
            self._follow(resolve_action(action, self.model.schema, self.state), None)
        return self.state

    def undo(self, steps: int = 1) -> State:
        del self.moves[max(0, len(self.moves) - steps) :]
        self._episode = None
        return self.state

    def explanation(self) -> Explanation | None:
        """The model's last step, rule by rule."""
        if not self.moves or self.moves[-1].action.name not in self.model.schema.action_named:
            return None
        before = self.moves[-2].state if len(self.moves) > 1 else self.task.state
        action = self.moves[-1].action
        try:
            return explained(self.model, before, resolve_action(action, self.model.schema, before))
        except RulekitError:  # After an edit, or once the states differ, the model's state may lack an argument.
            return None

    def reload(self) -> bool:
        """If a file was saved since it was last read, read it again and replay the moves. True if one was."""
        if (stamps := self._read_stamps()) == self._stamps:
            return False
        self._stamps = stamps
        kept = dict(vars(self))
        try:
            self._load()
            self.reloads += 1
        except RulekitError as error:
            vars(self).update(kept)  # The new rules may fail only in the middle of the replay.
            self.problem, self._episode = error, None
        return True

    def _repr_html_(self) -> str:
        return self.state._repr_html_()

    def _load(self) -> None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model, task, self.world = self._opener()
            self._episode = None
            fitter = Fitter(model)
            for action in [*(move.action for move in self.moves), *(self.actions() if self.world else ())]:
                fitter.fit(task.state, action)
        self.model, self.task, self.problem = fitter.model, task, None
        self.warnings = [*dict.fromkeys(str(warning.message) for warning in caught)]
        played, self.moves = self.moves, []
        for move in played:
            self._follow(move.action, move.truth)

    def _follow(self, action: Action, truth: Transition | None) -> None:
        before, expected = self.state, forecast(self.model, self.state, action)
        move = Move(action, before, truth)
        if isinstance(expected, Prediction):
            if drawn := expected.draw(Random(f"{self._seed} {len(self.moves)}")):
                move = replace(move, state=drawn.state, reward=drawn.reward, ends=drawn.ends)
            else:
                move = replace(move, note="Noise was drawn; the state is left as it was.")
        self.moves.append(self._judged(move, truth) if truth else move)

    def _judged(self, move: Move, truth: Transition) -> Move:
        """The move beside the world's, whose random draws it takes if the two started from one state."""
        start = (self.moves[-1].believed if self.moves else None) or self.task.state
        judged = forecast(self.model, start, move.action)
        if isinstance(judged, Failure) or not judged.allows(truth.next):
            changes = "; ".join(describe_changes(truth.state, truth.next)) or "nothing changes"
            believed = truth.next if isinstance(judged, Failure) else followed(judged, truth.next)
            believed = completed(believed, self.model.schema)
            return replace(move, surprise=True, note=f"The world: {changes}", believed=believed)
        move = replace(move, believed=(believed := followed(judged, truth.next)))
        truth = replace(truth, next=believed)
        if start == self.state:
            known = [*payoffs(judged, believed)] or [(move.reward, move.ends)]
            reward, ends = min(known, key=lambda p: (p[1] != truth.terminal, abs(p[0] - (truth.reward or 0))))
            move = replace(move, state=believed, reward=reward, ends=ends, note="")
        if not ending_agrees(self.model, truth, judged):
            return replace(
                move, surprise=True, note=f"The world: the episode {'ends' if truth.terminal else 'goes on'}"
            )
        if self.model.has_rewards and not reward_agrees(truth, judged):
            return replace(move, surprise=True, note=f"The world: {reward_in_words(truth.reward or 0)}")
        return move

    def _live_episode(self) -> Episode:
        """A world cannot step back, so after an undo it is started again from its seed."""
        if self._episode is None:
            assert self.world
            self._episode = self.world.start(self._seed)
            for move in self.moves:
                self._episode.step(move.action)
        return self._episode

    def _read_stamps(self) -> list[tuple[int, int] | None]:
        return [*map(_stamp, self._files)]


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:  # Some editors take a file away for a moment when they save it.
        return None
    return status.st_mtime_ns, status.st_size
