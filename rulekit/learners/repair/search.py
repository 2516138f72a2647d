"""The search: for each action that the data contradicts, the cheapest edits that put it right."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest

from rulekit.learners.repair.additions import (
    Gap,
    added_effects,
    borrowed_tests,
    both_ways,
    constants_in,
    copies,
    gaps,
    retriggered,
)
from rulekit.learners.repair.chances import refitted, with_outcome_added
from rulekit.learners.repair.drafts import Draft, Edit
from rulekit.learners.repair.race import Race
from rulekit.learners.repair.relearning import relearned
from rulekit.learners.repair.tweaks import DROP_REFUTED, tweaks
from rulekit.learners.repair.words import Priced, Words
from rulekit.logic.formulas import TRUE, Exists, Expr, Not, all_of
from rulekit.logic.rules import Ending, Rule
from rulekit.logic.schema import ActionType
from rulekit.logic.topics import ENDINGS, Statement, Topic, statements_of
from rulekit.logic.types import Value

_REMOVAL, _RETRIGGER, _COPY = 7.0, 4.0, 5.0
_NEEDLESS = 2.0
_GOOD_TWEAK = 0.25
"""A tweak that mends this share of what is wrong, and breaks nothing, is taken without a look at dearer edits."""
_CHEAP = 10.0
"""No learned rule costs less."""
_AMPLE = 6
_MOST_SIBLINGS = 6
_MOST_REFINED = 8


def improvements(draft: Draft) -> Iterator[Draft]:
    """Ever better drafts. There is none if the data does not contradict the model."""
    for topic in sorted(draft.cases, key=lambda topic: -len(draft.wrong(topic))):
        for attempt in _attempts(draft, topic):
            if attempt.cost < draft.cost:
                yield (draft := attempt)
    yield from _undone(draft)


def _undone(draft: Draft) -> Iterator[Draft]:
    """A later edit, such as one of a definition, may have made an earlier one needless."""
    for place, original in enumerate(statements_of(draft.given)):
        # Preconditions that were learned along with an action's rules stay, though no failure may call for them.
        learned = isinstance(original, ActionType) and not draft.given.rules_about[original.name]
        if draft.statements[place] is not original and not learned:
            restored = draft.edited(Edit(-_NEEDLESS, {place: original}))
            if restored.cost < draft.cost:
                yield (draft := restored)


def _attempts(start: Draft, topic: Topic) -> Iterator[Draft]:
    """Edit by edit. That is greedy, so unless one edit does it all, other ways get their turn."""
    path = [start]
    for draft in _edited(start, topic):
        path.append(draft)
        yield draft
    if _outcomes(path[-1]) > _outcomes(start):
        yield from _edited(start, topic, by_chance=False)
    elif (len(path) <= 2 or path[-1].price <= start.price + _CHEAP) and not path[-1].wrong(topic):
        return
    rivals = [*relearned(start, topic), *(relearned(path[-1], topic, keep_all=True) if path[1:] else ())]
    if rivals and (rival := min(rivals, key=lambda rival: rival.cost)).cost < path[-1].cost:
        yield rival
        yield from _edited(rival, topic)


def _outcomes(draft: Draft) -> int:
    return sum(len(rule.outcomes) - 1 for rule in draft.model.rules)


def _edited(draft: Draft, topic: Topic, by_chance: bool = True) -> Iterator[Draft]:
    """The draft after each edit, for as long as one is worth its price."""
    while troubled := _troubled(draft, topic):
        race = Race(draft, topic, troubled)
        search = _Search(draft, topic, race)
        stages = [search.tweak, search.add_parts, search.add_searches, *[search.add_outcomes] * by_chance]
        for stage in stages if _recurs(draft, topic) else stages[:1]:
            stage()
            if race.solves(_GOOD_TWEAK if stage is stages[0] else 1):
                break
        if race.best is None:
            return
        yield (draft := race.best.draft)


def _recurs(draft: Draft, topic: Topic) -> bool:
    """Whether the trouble is more than one record, which may be a stray."""
    return not draft.wrong(topic) or sum(case.times for each in draft.cases for case in draft.wrong(each)) > 1


def _troubled(draft: Draft, topic: Topic) -> list[int]:
    """The cases that the model rules out, and those that it finds much rarer than they are."""
    marks, rare = draft.marks(topic), set[int]()
    for edit in _refits(draft, topic):
        if (better := draft.edited(edit)).loss(topic) + edit.price < draft.loss(topic):
            rare.update(n for n, marked in enumerate(better.marks(topic)) if marked.loss < marks[n].loss - 1e-6)
    in_turn = zip_longest((n for n, marked in enumerate(marks) if marked.wrong), sorted(rare))
    return [*dict.fromkeys(n for pair in in_turn for n in pair if n is not None)]


def _refits(draft: Draft, topic: Topic) -> Iterator[Edit]:
    for place, rule in draft.about(topic).items():
        if isinstance(rule, Rule) and rule.stochastic:
            yield from (Edit(price, {place: new}) for price, new in refitted(rule, draft))


class _Search:
    """The kinds of edit, from the cheapest to the dearest."""

    def __init__(self, draft: Draft, topic: Topic, race: Race) -> None:
        self._draft, self._topic, self._race = draft, topic, race
        self._words = Words(draft.model, race.witnesses, sum(case.times for case in draft.wrong(topic)) >= _AMPLE)
        self._suspects = draft.about(topic)
        self._rules = {place: rule for place, rule in self._suspects.items() if isinstance(rule, Rule)}
        self._gaps: list[tuple[int, Gap]] = []

    def tweak(self) -> None:
        """Change or drop something that is there."""
        edits = [e for place, old in self._suspects.items() for e in self._edits(place, tweaks(old, self._words), 1)]
        removal = DROP_REFUTED if self._words.ample else _REMOVAL
        edits += [Edit(removal, {p: None}, 2) for p, old in self._suspects.items() if isinstance(old, Rule | Ending)]
        for place, rule in enumerate(self._draft.statements):
            if self._topic and isinstance(rule, Rule) and place not in self._rules:
                changed = (replace(rule, triggers=new) for new in retriggered(rule, self._topic, self._words))
                edits += self._edits(place, ((_RETRIGGER, new) for new in changed), 1)
        self._race.run([*edits, *_refits(self._draft, self._topic)])

    def add_parts(self) -> None:
        """Add a simple test, a test that stands elsewhere, an effect, or a rule like another."""
        words, edits = self._words, list[Edit]()
        everywhere = [(place, gap) for place, statement in self._suspects.items() for gap in gaps(statement, words)]
        self._gaps = [(p, gap) for p, gap in everywhere if self._race.matters(Edit(0, {p: gap.fill(gap.extreme)}))]
        if self._topic is ENDINGS:
            self._gaps.append((self._draft.end, Gap({}, Ending, TRUE, 1.0)))
        for place, gap in self._gaps:
            tests = [*words.tests(gap.scope, self._constants(place)), *borrowed_tests(gap.scope, words)]
            edits += self._filled(place, gap, both_ways(tests))
        for place, rule in self._rules.items():
            edits += self._edits(place, added_effects(rule, words))
        for copy in self._siblings():
            variants = [(0.0, copy), *tweaks(copy, words)]
            edits += self._edits(self._draft.end, ((_COPY + price / 2, new) for price, new in variants))
        self._race.run(edits)

    def add_searches(self) -> None:
        """Add `exists y: T (test)`; and to those that help most, a second test."""
        origins: dict[int, tuple[Edit, int, Gap, Expr]] = {}
        for place, gap in ((place, gap) for place, gap in self._gaps if not gap.nested):
            for price, test in both_ways(self._words.searches(gap.scope, self._constants(place))):
                origins |= {id(edit): (edit, place, gap, test) for edit in self._filled(place, gap, [(price, test)])}
        helpful = self._race.run(edit for edit, *_ in origins.values())
        if not self._race.solves(1):
            promising = self._race.most_helpful_first(helpful)[:_MOST_REFINED]
            self._race.run(new for edit in promising for new in self._refined(*origins[id(edit)]))

    def add_outcomes(self) -> None:
        """Put down to chance what no test foretells."""
        for place, rule in self._rules.items():
            self._race.run(self._edits(place, with_outcome_added(rule, self._draft, self._words)))

    def _refined(self, edit: Edit, place: int, gap: Gap, test: Expr) -> Iterator[Edit]:
        search = test.body if isinstance(test, Not) else test
        assert isinstance(search, Exists)
        for price, more in both_ways(self._words.tests_of(search.variables[0], gap.scope, self._constants(place))):
            refined = replace(search, body=all_of([search.body, more]))
            yield from self._filled(
                place, gap, [(edit.price + price / 2, Not(refined) if search is not test else refined)]
            )

    def _siblings(self) -> list[Rule]:
        """Copies of the rules that come closest to making the changes that were missed."""
        if not self._topic:
            return []
        rules = [*dict.fromkeys(copies(self._draft.model.rules, self._topic, self._words))]
        return [rule for rule in rules if self._words.writes_what_changed(rule)][:_MOST_SIBLINGS]

    def _constants(self, place: int) -> list[Value]:
        return constants_in(self._suspects[place]) if place in self._suspects else []

    def _filled(self, place: int, gap: Gap, tests: Iterable[Priced]) -> Iterator[Edit]:
        return self._edits(place, ((price + gap.price, gap.fill(test)) for price, test in tests))

    def _edits(self, place: int, statements: Iterable[tuple[float, Statement]], support: int = 2) -> Iterator[Edit]:
        return (Edit(price, {place: new}, support) for price, new in statements if self._words.well_typed(new))
