"""Going through transitions to find a model's mistakes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from rulekit.analysis.blame import Blame, Blamer
from rulekit.analysis.explanation import explained
from rulekit.analysis.forecasts import payoffs
from rulekit.analysis.mistakes import ENDING, REWARD, Evidence, Example, Mistake, Mistakes
from rulekit.analysis.pairing import with_observed_ids
from rulekit.analysis.possibilities import reward_in_words
from rulekit.analysis.reasons import Reasoner
from rulekit.analysis.scores import SequentialPredictor
from rulekit.logic.formulas import TRUE, any_of
from rulekit.logic.metrics import without_rewards
from rulekit.runtime.agreement import ending_agrees, reward_agrees
from rulekit.runtime.changes import Presence, Slot, feature_of, objects_in, wrong_slots
from rulekit.runtime.evaluator import Firing
from rulekit.runtime.memory import observable
from rulekit.runtime.model import Model
from rulekit.runtime.prediction import Prediction, closest
from rulekit.runtime.state import Id, Object, State
from rulekit.runtime.transition import Transition

_ENDS = {True: "the episode ends", False: "the episode goes on"}


def find_mistakes(model: Model, transitions: Iterable[Transition]) -> Mistakes:
    tally = _Tally(model)
    for fitted, transition, prediction in map(SequentialPredictor(model), transitions):
        tally.add(fitted, transition, prediction)
    groups = sorted(tally.groups.values(), key=lambda group: (group.by_chance, -group.count))
    return Mistakes(tally.transitions, tally.wrong, groups, tally.evidence)


class _Tally:
    def __init__(self, model: Model) -> None:
        self.transitions = self.wrong = 0
        self.groups: dict[tuple[int | str, str, bool], Mistake] = {}
        self._given, self.evidence = model, [Evidence(rule) for rule in model.rules]
        self._use(model)

    def add(self, model: Model, transition: Transition, prediction: Prediction) -> None:
        if model is not self._blamer.model:  # It was respelled to match the data, or goes without its costs.
            self._use(model)
        self.transitions += 1
        state, action = transition.state, transition.action
        firings = model.evaluator.firings(state, action)
        if firings and prediction.base is state and not model.evaluator.applicable(state, action):
            firings = []
        blames = [*self._blames(transition, prediction, firings), *self._payoff_blames(transition, prediction, firings)]
        wrong = {id(blame.rule) for blame in blames if blame.fault in ("fired", "value")}
        for key in {id(blame.rule) for blame in blames if blame.fault == "silent"}:
            self.evidence[self._numbers[key]].missed += 1
        fired = {id(firing.rule): firing for firing in firings}
        for key, firing in fired.items():
            evidence = self.evidence[self._numbers[key]]
            evidence.fired += 1
            evidence.right += key not in wrong
            if key not in wrong and not evidence.example and (transition.reward or transition.next != state):
                evidence.example = transition, firing
        for rule in () if blames else model.rules_about.get(action.name, ()):
            evidence = self.evidence[self._numbers[id(rule)]]
            if not (id(rule) in fired or evidence.counterexample) and model.evaluator.applicable(state, action):
                evidence.counterexample = transition
        self.wrong += any(blame.fault != "chance" for blame in blames)

    def _use(self, model: Model) -> None:
        self._blamer, given = Blamer(model), self._given
        numbers = [*range(len(given.rules))]
        if len(model.rules) < len(given.rules):
            numbers = [n for n in numbers if without_rewards(replace(given, rules=(given.rules[n],))).rules]
        self._numbers = dict(zip(map(id, model.rules), numbers))

    def _blames(self, transition: Transition, prediction: Prediction, firings: list[Firing]) -> Iterator[Blame]:
        """Count the transition once in each group that it belongs to."""
        predicted, schema = prediction.most_likely(), self._blamer.model.schema
        if prediction.same(predicted, transition.next):
            return
        by_chance = prediction.allows(transition.next)
        predicted = predicted if by_chance else closest(prediction, transition.next)[1]
        if not transition.state.is_frame:
            predicted = with_observed_ids(predicted, transition.next, transition.state, schema)
        seen = set()
        slots = wrong_slots(observable(predicted, schema), observable(transition.next, schema))
        for slot in _causes(slots, transition) if transition.state.is_frame else slots:
            if not isinstance(slot, Presence) and not _in_both(slot, predicted, transition):
                continue
            blame = self._blamer.blame(slot, transition, predicted, firings)
            if by_chance:
                blame = _random_firing(blame, firings)
            if (key := (self._culprit(blame, transition), str(feature_of(slot)), by_chance)) not in seen:
                seen.add(key)
                self._count(key, blame, partial(self._example, transition, predicted, objects_in(slot), blame))
            yield blame

    def _payoff_blames(self, transition: Transition, prediction: Prediction, firings: list[Firing]) -> Iterator[Blame]:
        def example(blame: Blame, predicted: str, observed: str) -> Example:
            changed = tuple(thing.id for thing, _ in transition.changed_objects())
            shown = self._example(transition, closest(prediction, transition.next)[1], changed, blame)
            return replace(shown, payoffs=(predicted, observed))

        def ending(blame: Blame) -> Example:
            shown = example(blame, *(_ENDS[ends] for ends in (not transition.terminal, transition.terminal)))
            if blame.rule or not model.endings:
                return shown
            condition = any_of(each.condition for each in model.endings)
            return replace(shown, reasons=tuple(Reasoner(model, transition.next).reasons(condition, {})))

        model = self._blamer.model
        if model.has_rewards and transition.reward is not None and not reward_agrees(transition, prediction):
            known = payoffs(prediction, transition.next)
            expected = float(max(known, key=known.__getitem__)[0] if known else prediction.reward)
            blame = self._blamer.blame_reward(transition, expected, firings)
            words = map(reward_in_words, (expected, transition.reward))
            self._count((self._culprit(blame, transition), REWARD, False), blame, partial(example, blame, *words))
            yield blame
        if not ending_agrees(model, transition, prediction):
            blame = self._blamer.blame_ending(transition, firings)
            culprit = self._culprit(blame, transition) if blame.rule else ENDING
            self._count((culprit, ENDING, False), blame, partial(ending, blame))
            yield blame

    def _culprit(self, blame: Blame, transition: Transition) -> int | str:
        return self._numbers[id(blame.rule)] if blame.rule else transition.action.name

    def _count(self, key: tuple[int | str, str, bool], blame: Blame, example: Callable[[], Example]) -> None:
        if key not in self.groups:
            self.groups[key] = Mistake(blame.rule, key[1], example())
        self.groups[key].count += 1
        self.groups[key].faults[blame.fault] += 1

    def _example(self, transition: Transition, predicted: State, subjects: Iterable[Id], blame: Blame) -> Example:
        bound = (value.id for value in blame.binding.values() if isinstance(value, Object))
        example = Example(transition, predicted, tuple(dict.fromkeys([*subjects, *bound])))
        model, (_, rule, binding) = self._blamer.model, blame
        if rule is None or None in binding.values():
            return example
        reasoner = Reasoner(model, self._blamer.at_stages(transition)(rule).state)
        if refused := explained(model, transition.state, transition.action).refused:
            return replace(example, reasons=refused)
        if free := [variable for variable in rule.variables if variable.name not in binding]:
            return replace(example, reasons=tuple(reasoner.misses(free, rule.context, binding)))
        return replace(example, reasons=() if rule.context == TRUE else tuple(reasoner.reasons(rule.context, binding)))


def _causes(slots: list[Slot], transition: Transition) -> list[Slot]:
    """In a frame, a kind that is missing where it arrived goes with any other mistake about that kind."""
    cells = [slot for slot in slots if isinstance(slot, Presence)]
    arrivals = {slot for slot in cells if transition.next.find(slot.id) and not transition.state.find(slot.id)}
    others = {slot.cls for slot in cells if slot not in arrivals}
    return [slot for slot in slots if not (isinstance(slot, Presence) and slot in arrivals and slot.cls in others)]


def _in_both(slot: Slot, predicted: State, transition: Transition) -> bool:
    """False for the facts and values of a new object that is missing or extra, which go with that mistake."""
    return all(
        transition.state.find(id) or (predicted.find(id) and transition.next.find(id)) for id in objects_in(slot)
    )


def _random_firing(blame: Blame, firings: list[Firing]) -> Blame:
    """An unlikely outcome is put down to the random rule that wrote the slot, or else to one that has noise."""
    if blame.fault in ("fired", "value") and blame.rule and blame.rule.stochastic:
        return blame._replace(fault="chance")
    return Blame("chance", *next(firing for firing in firings if firing.rule.stochastic))
