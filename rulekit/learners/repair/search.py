"""The search: for each action that the data contradicts, the cheapest edits that put it right."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest

from rulekit.learners.induction.budget import Budget
from rulekit.learners.repair.bindings import Bindings
from rulekit.learners.repair.chances import refitted, with_outcome_added
from rulekit.learners.repair.choice import Choice
from rulekit.learners.repair.conditions import added_tests
from rulekit.learners.repair.copying import copies, retriggered
from rulekit.learners.repair.effects import added_effects
from rulekit.learners.repair.hypotheses import Edit, Hypothesis, Priced
from rulekit.learners.repair.losses import REMOVAL
from rulekit.learners.repair.relearning import relearned
from rulekit.learners.repair.tweaks import DROP_REFUTED, tweaks
from rulekit.logic.rules import Ending, Rule
from rulekit.logic.schema import ActionType
from rulekit.logic.topics import Topic, statements_of
from rulekit.runtime.changes import difference, feature_of

_RETRIGGER, _COPY = 4.0, 5.0
_NEEDLESS = 2.0
_GOOD_TWEAK = 0.25
"""While a tweak mends this share of what is wrong, and breaks nothing, no outcome is added."""
_CHEAP = 10.0
"""No learned rule costs less."""
_MOST_COPIES = 6


def improvements(hypothesis: Hypothesis, budget: Budget) -> Iterator[Hypothesis]:
    """Ever better hypotheses. There is none if the data does not contradict the model."""
    for topic in sorted(hypothesis.cases, key=lambda topic: -len(hypothesis.wrong(topic))):
        for attempt in _attempts(hypothesis, topic, budget) if not budget.spent else ():
            if attempt.cost < hypothesis.cost:
                yield (hypothesis := attempt)
    if not budget.spent:
        yield from _undone(hypothesis)


def _undone(hypothesis: Hypothesis) -> Iterator[Hypothesis]:
    """A later edit, such as one of a definition, may have made an earlier one needless."""
    for place, original in enumerate(statements_of(hypothesis.given)):
        # Preconditions that were learned along with an action's rules stay, though no failure may call for them.
        learned = isinstance(original, ActionType) and not hypothesis.given.rules_about[original.name]
        if hypothesis.statements[place] is not original and not learned:
            restored = hypothesis.edited(Edit(-_NEEDLESS, {place: original}))
            if restored.cost < hypothesis.cost:
                yield (hypothesis := restored)


def _attempts(start: Hypothesis, topic: Topic, budget: Budget) -> Iterator[Hypothesis]:
    """Edit by edit. That is greedy, so unless one edit does it all, other ways get their turn."""
    path = [start]
    for hypothesis in _edited(start, topic, budget):
        path.append(hypothesis)
        yield hypothesis
    if _outcomes(path[-1]) > _outcomes(start):
        yield from _edited(start, topic, budget, by_chance=False)
    elif (len(path) <= 2 or path[-1].price <= start.price + _CHEAP) and not path[-1].wrong(topic):
        return
    rivals = [
        *relearned(start, topic, budget),
        *(relearned(path[-1], topic, budget, keep_all=True) if path[1:] else ()),
    ]
    if rivals and (rival := min(rivals, key=lambda rival: rival.cost)).cost < path[-1].cost:
        yield rival
        yield from _edited(rival, topic, budget)


def _outcomes(hypothesis: Hypothesis) -> int:
    return sum(len(rule.outcomes) - 1 for rule in hypothesis.model.rules)


def _edited(hypothesis: Hypothesis, topic: Topic, budget: Budget, by_chance: bool = True) -> Iterator[Hypothesis]:
    """The hypothesis after each edit, for as long as one is worth its price."""
    while not budget.spent and (unexplained := _unexplained(hypothesis, topic)):
        choice, bindings = Choice(hypothesis, topic, unexplained, budget), Bindings(hypothesis, topic, unexplained)
        choice.consider(_tweaks(bindings, topic))
        partial = choice.solves(_GOOD_TWEAK)
        if not choice.solves(1) and _recurs(hypothesis, topic) and not budget.spent:
            choice.consider(_additions(bindings, topic, budget))
            if by_chance and not (partial or choice.solves(1)):
                choice.consider(_new_outcomes(bindings, topic, budget))
        if choice.best is None:
            return
        yield (hypothesis := choice.best)


def _recurs(hypothesis: Hypothesis, topic: Topic) -> bool:
    """Whether more than one record is unexplained. A single one may be wrong."""
    return (
        not hypothesis.wrong(topic)
        or sum(case.times for each in hypothesis.cases for case in hypothesis.wrong(each)) > 1
    )


def _unexplained(hypothesis: Hypothesis, topic: Topic) -> list[int]:
    """The cases that the model rules out, and those that it finds much rarer than they are."""
    scores, rare = hypothesis.scores(topic), set[int]()
    for edit in _refits(hypothesis, topic):
        if (better := hypothesis.edited(edit)).loss(topic) + edit.price < hypothesis.loss(topic):
            rare.update(n for n, score in enumerate(better.scores(topic)) if score.loss < scores[n].loss - 1e-6)
    in_turn = zip_longest((n for n, score in enumerate(scores) if score.wrong), sorted(rare))
    return [*dict.fromkeys(n for pair in in_turn for n in pair if n is not None)]


def _refits(hypothesis: Hypothesis, topic: Topic) -> Iterator[Edit]:
    for place, rule in hypothesis.about(topic).items():
        if isinstance(rule, Rule) and rule.stochastic:
            yield from (Edit(price, {place: new}) for price, new in refitted(rule, hypothesis))


def _tweaks(bindings: Bindings, topic: Topic) -> Iterator[Edit]:
    """Change or drop something that is there."""
    hypothesis = bindings.hypothesis
    for place, old in hypothesis.about(topic).items():
        yield from _edits(place, tweaks(old, bindings.read_by(old)), support=1)
        if isinstance(old, Rule | Ending):
            yield Edit(DROP_REFUTED if bindings.ample else REMOVAL, {place: None}, 2)
    for place, rule in enumerate(hypothesis.statements):
        if topic and isinstance(rule, Rule) and place not in hypothesis.about(topic):
            for triggers in retriggered(rule, topic, bindings.model):
                yield Edit(_RETRIGGER, {place: replace(rule, triggers=triggers)})
    yield from _refits(hypothesis, topic)


def _additions(bindings: Bindings, topic: Topic, budget: Budget) -> Iterator[Edit]:
    """Add a test, an effect, or a rule like another."""
    for place, old in bindings.hypothesis.about(topic).items():
        yield from _edits(place, added_tests(place, old, bindings.read_by(old), budget))
        if isinstance(old, Rule):
            yield from _edits(place, added_effects(old, bindings.read_by(old)))
    unexplained = bindings.data.transitions[: bindings.unexplained]
    changed = {feature_of(slot) for each in unexplained for slot in difference(each.state, each.next)}
    for copy in [*dict.fromkeys(copies(bindings.model, topic, changed))][:_MOST_COPIES] if topic else ():
        variants = [(0.0, copy), *tweaks(copy, bindings.read_by(copy))]
        yield from _edits(bindings.hypothesis.end, ((_COPY + price / 2, new) for price, new in variants))


def _new_outcomes(bindings: Bindings, topic: Topic, budget: Budget) -> Iterator[Edit]:
    """Put down to chance what no test foretells."""
    for place, old in bindings.hypothesis.about(topic).items():
        if isinstance(old, Rule) and not budget.spent:
            yield from _edits(place, with_outcome_added(old, bindings.read_by(old)))


def _edits(place: int, statements: Iterable[Priced], support: int = 2) -> Iterator[Edit]:
    return (Edit(price, {place: new}, support) for price, new in statements)
