"""How a model fares on the transitions that it was learned from: rule by rule, and where it falls short."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from rulekit.errors import counted
from rulekit.learners.base import with_evidence
from rulekit.logic.dependencies import writes
from rulekit.logic.numbers import Exact
from rulekit.logic.printer import show_value
from rulekit.logic.rules import Rule
from rulekit.runtime.agreement import is_same_reward
from rulekit.runtime.changes import (
    Changes,
    ConflictError,
    FactSlot,
    Presence,
    Slot,
    difference,
    feature_of,
    is_reference,
    objects_in,
    read,
)
from rulekit.runtime.factors import Draw
from rulekit.runtime.fresh import new_objects
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition

FEW = 5
"""So few exceptions may just be too few to show their cause."""
MOST = 4
"""The most remarks."""
_REMEMBERED = 20_000
_MOST_TOTALS = 1_000
_LONG_DECIMAL = re.compile(r"\.\d{10}")
_REMEDY = "add an attribute or a definition (--signature) that holds the cause"


class Evidence:
    def __init__(self, model: Model) -> None:
        self.model, self.count = model, 0
        self._fired, self._right = Counter[int](), Counter[int]()
        self.wrong: dict[str, list[tuple[Transition, str]]] = defaultdict(list)
        """For each part of the state, the transitions in which the rules allow no such result, and what it was."""
        self._results: dict[tuple[State, Action], State] = {}
        self._contradicted: set[str] = set()
        self._wrong_rewards = 0

    def see(self, transition: Transition) -> bool:
        """Counts a transition, and tells whether the rules allow it without noise."""
        faults = self._faults(transition)
        for subject, result in sorted(faults.items()):
            self.wrong[subject].append((transition, result))
        self._remember(transition)
        self.count += 1
        return not faults

    def _faults(self, transition: Transition) -> Mapping[str, str]:
        try:
            draws = self.model.evaluator.draws(transition.state, transition.action)
        except ConflictError:
            draws = []
        explained, faults, made = dict[Slot, object](), dict[str, str](), Counter[str]()
        last_writes = _last_writes(draws) if self.model.staged else {}
        wrong_reward = self.model.has_rewards and _reward_is_wrong(draws, transition.reward)
        self._wrong_rewards += wrong_reward
        for rule, draw in draws:
            self._fired[id(rule)] += 1
            refuted = partial(self._refuted, transition=transition, last_writes=last_writes, stage=rule.stage)
            fitting = [changes for _, changes in draw if changes and not any(refuted(changes))]
            self._right[id(rule)] += any(not (wrong_reward and changes.reward) for changes in fitting)
            for changes in fitting:
                explained |= changes.values
                made.update(value.cls for value in changes.values.values() if isinstance(value, Object))
            for slot in () if fitting else refuted(draw[0][1] or Changes()):
                faults.setdefault(self._subject(slot), _result(slot, transition))
        for slot in difference(transition.state, transition.next).keys() - explained.keys():
            if not self._by_deletion(slot, transition):
                faults.setdefault(self._subject(slot), _result(slot, transition))
        for cls in Counter(thing.cls for thing in new_objects(transition.next, transition.state)) - made:
            faults[f"the arrival of a {cls}"] = f"a {cls} appeared"
        if self._ending_is_wrong(draws, transition):
            faults["the ending"] = "the episode ended" if transition.terminal else "the episode went on"
        return faults

    def _refuted(
        self, changes: Changes, transition: Transition, last_writes: Mapping[Slot, int], stage: int
    ) -> Iterator[Slot]:
        """What a later stage writes again shows nothing against an earlier one."""
        before, after = transition.state, transition.next
        for slot, value in changes.values.items():
            if last_writes and last_writes[slot] > stage:
                continue
            if isinstance(value, Object):
                if not any(thing.cls == value.cls for thing in new_objects(after, before)):
                    yield slot
            elif read(after, slot) != value and (isinstance(slot, Presence) or all(map(after.find, objects_in(slot)))):
                readded = (
                    isinstance(slot, FactSlot) and not value and read(before, slot) and slot in self._added(transition)
                )
                yield from [slot] * (not readded and all(map(before.find, objects_in(slot))))

    def _added(self, transition: Transition) -> set[Slot]:
        """A fact that is both removed and added ends true."""
        draws = self.model.evaluator.draws(transition.state, transition.action)
        return {
            slot
            for _, draw in draws
            for _, changes in draw
            if changes
            for slot, v in changes.values.items()
            if v is True
        }

    def _by_deletion(self, slot: Slot, transition: Transition) -> bool:
        """Whether a change only follows from an object's coming or going."""
        if isinstance(slot, Presence):
            return False
        ids = [*objects_in(slot), *[read(transition.state, slot)] * is_reference(slot, self.model.schema)]
        return not all(id is None or (transition.state.find(id) and transition.next.find(id)) for id in ids)

    def _ending_is_wrong(self, draws: list[tuple[Rule, Draw]], transition: Transition) -> bool:
        if self.model.evaluator.ended(transition.next):
            return not transition.terminal
        ends = [[bool(changes and changes.ends) for _, changes in draw] for _, draw in draws]
        return not any(map(any, ends)) if transition.terminal else any(map(all, ends))

    def _remember(self, transition: Transition) -> None:
        if (self.model.stochastic or self.wrong) and len(self._results) < _REMEMBERED:
            earlier = self._results.setdefault((transition.state, transition.action), transition.next)
            if earlier is not transition.next:
                self._contradicted.update(map(self._subject, difference(earlier, transition.next)))

    def _subject(self, slot: Slot) -> str:
        return f"the deletion of a {slot.cls}" if isinstance(slot, Presence) else str(feature_of(slot))

    def annotated(self) -> Model:
        """The model with a comment on each rule."""
        rules = (with_evidence(rule, self._fired[id(rule)], self._right[id(rule)]) for rule in self.model.rules)
        return replace(self.model, rules=tuple(rules))

    def remarks(self) -> list[str]:
        """A sentence for each part of the state that the rules do not always get right, the worst first."""
        worst = sorted(self.wrong.items(), key=lambda item: -len(item[1]))
        found = [self._about_mistakes(subject, cases) for subject, cases in worst]
        random = {
            f for rule in self.model.rules if rule.stochastic for f in writes(rule, self.model) if f.kind != "objects"
        }
        found += [self._about_chance(subject) for subject in sorted(map(str, random)) if subject not in self.wrong]
        if len(found) > MOST:
            found[MOST:] = [f"The same goes for {counted(len(found) - MOST, 'more part')} of the state."]
        if self._wrong_rewards:
            count = f"{self._wrong_rewards:,} of {counted(self.count, 'transition')}"
            found.append(
                f"The rules miss the reward in {count}. Where nothing in the state tells it, they give its mean."
            )
        return found

    def _about_mistakes(self, subject: str, cases: list[tuple[Transition, str]]) -> str:
        transition, result = cases[0]
        place = f" at {transition.span}" if transition.span else ""
        if subject in self._contradicted:
            why = (
                "The same state and action had different results: this is chance, wrong records or a hidden attribute."
            )
        elif any(_LONG_DECIMAL.search(result) for _, result in cases):
            why = "Values with over nine decimals look like floating-point error: round them, or use --grid."
        elif len(cases) <= FEW:
            why = "They are too few to show their cause, so more data is likely to help."
        else:
            why = f"More of the same data is unlikely to help. Unless they are wrong records, {_REMEDY}."
        count = f"{len(cases):,} of {counted(self.count, 'transition')}"
        return (
            f"No rule explains {subject} in {count}, such as `{transition.action}`{place}, after which {result}. {why}"
        )

    def _about_chance(self, subject: str) -> str:
        if subject in self._contradicted:
            why = "The same state and action had different results, so more data will only sharpen the probabilities."
        else:
            why = (
                f"No condition that the learner can state tells the outcomes apart. If they are not random, {_REMEDY}."
            )
        return f"{subject} is left to chance. {why}"


def _reward_is_wrong(draws: list[tuple[Rule, Draw]], reward: Exact | None) -> bool:
    """Whether one was recorded that no outcomes add up to. Noise may pay anything."""
    totals = {0.0}
    for _, draw in draws:
        if len(totals) > _MOST_TOTALS or any(changes is None for _, changes in draw):
            return False
        totals = {round(total + changes.reward, 12) for total in totals for _, changes in draw if changes}
    return reward is not None and not any(is_same_reward(total, reward) for total in totals)


def _last_writes(draws: list[tuple[Rule, Draw]]) -> dict[Slot, int]:
    """The last stage that may write each slot."""
    return {slot: rule.stage for rule, draw in draws for _, changes in draw if changes for slot in changes.values}


def _result(slot: Slot, transition: Transition) -> str:
    value = read(transition.next, slot)
    if isinstance(slot, Presence):
        return (
            f"{slot.cls} {slot.id} was {'there' if value else 'gone'}"
            if transition.state.find(slot.id)
            else f"no {slot.cls} appeared"
        )
    if isinstance(slot, FactSlot):
        return f"`{slot.relation}({', '.join(map(str, slot.row))})` was {show_value(value)}"
    return f"{slot} was {show_value(value)}"
