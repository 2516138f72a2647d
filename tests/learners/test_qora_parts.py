"""QORA's shortcuts against the plain definitions that they stand for."""

from itertools import product
from math import log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, chi2_contingency, norm

from rulekit.formats.rules import parse_model
from rulekit.learners.qora.conditions import Condition, Kind, Predicate
from rulekit.learners.qora.minimise import minimise
from rulekit.learners.qora.tables import Pool, Table, Tally, contrast, lower_bound
from rulekit.learners.qora.working import WorkingList
from rulekit.learners.qora.writing import write_rules
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action

SCHEMA = parse_model(
    "rulekit 1 class bug(at: int, red: bool) class leaf(at: int, red: bool) action go", "test.rules"
).schema
PREDICATES = [
    *(Predicate(Kind.OWN, None, "at", at) for at in (0, 1)),
    Predicate(Kind.OWN, None, "red", True),
    *(Predicate(Kind.RELATIVE, "leaf", "at", step) for step in (-1, 0, 1)),
    Predicate(Kind.RELATIVE, "leaf", "red"),
    Predicate(Kind.OTHER, "leaf", "at", 2),
    Predicate(Kind.OTHER, "leaf", "red", True),
    Predicate(Kind.PRESENT, "leaf"),
]


def scene(bug, leaves):
    things = [Object(n, "leaf" if n else "bug", {"at": at, "red": red}) for n, (at, red) in enumerate([bug, *leaves])]
    return State.of(things), things[0]


looks = st.tuples(st.integers(0, 2), st.booleans())
conditions = st.lists(st.sampled_from(PREDICATES), max_size=6).map(lambda ps: Condition() + Condition(tuple(ps)))
changes = st.sampled_from([None, 1, -1])


def scenes(fewest_leaves=0):
    return st.builds(scene, looks, st.lists(looks, min_size=fewest_leaves, max_size=4))


def observations(fewest_leaves=0):
    return st.lists(st.tuples(scenes(fewest_leaves), changes), min_size=1, max_size=40)


def tabulate(condition, seen):
    table = Table()
    for (state, target), change in seen:
        table.observe(condition.evaluate(state, target), change)
    return table


def holds(predicate, x, y):
    match predicate:
        case (Kind.PRESENT, *_):
            return True
        case (Kind.RELATIVE, _, attribute, value):
            return y[attribute] - x[attribute] == value
    return y[predicate.attribute] == predicate.value


@given(conditions, scenes())
def test_a_value_is_the_set_of_truths_that_some_object_shows(condition, scene):
    state, x = scene
    assert condition.evaluate(state, x) == {
        (cls, tuple(p for p in predicates if holds(p, x, y)))
        for cls, predicates in condition.groups.items()
        for y in (state.group(cls) if cls else [x])
    }


@given(conditions, conditions, scenes())
def test_a_shorter_condition_is_a_projection(condition, more, scene):
    assert condition.project((condition + more).evaluate(*scene)) == condition.evaluate(*scene)


@given(conditions, observations())
def test_scores_follow_their_definitions(condition, seen):
    table = tabulate(condition, seen)
    rows = [(table.rows[condition.evaluate(*scene)], change) for scene, change in seen]
    assert table.score == pytest.approx(sum(row[y] / row.total() for row, y in rows) / len(seen), abs=1e-8)
    left_out = sum((row[y] - 1) / (row.total() - 1) for row, y in rows if row.total() > 1)
    assert table.fair_score == pytest.approx(left_out / len(seen), abs=1e-8)


@given(conditions, observations(fewest_leaves=1))
def test_counting_only_true_predicates_gives_the_scores_of_full_tables(best, seen):
    working = WorkingList(best)
    for (state, target), change in seen:
        working.observe(state, target, best.evaluate(state, target), change)
    scores = working.scores()
    assert Predicate(Kind.PRESENT, "leaf") in scores
    for predicate, score in scores.items():
        assert score == pytest.approx(tabulate(best + Condition((predicate,)), seen).score, abs=1e-8)


@given(conditions, observations(), st.lists(scenes(), max_size=20))
def test_rules_give_each_seen_value_its_chances_and_never_fire_together(condition, seen, unseen):
    table = tabulate(condition, seen)
    rules = write_rules(SCHEMA, [("go", "bug", "at", cover) for cover in minimise(condition, table)])
    evaluator = parse_model(str(Model(SCHEMA, rules=rules)), "written.rules").evaluator
    pools = {case: pool for pool in table.pools() for case in pool.cases}
    for (state, bug), _ in seen:
        prediction = evaluator.predict(state, Action("go"))
        for chance, change in pools[condition.evaluate(state, bug)].chances():
            after = state.updated([bug.updated(at=bug["at"] + (change or 0))])
            assert prediction.probability(after) == pytest.approx(float(chance))
    for state, _ in unseen:
        assert len(evaluator.firings(state, Action("go"))) <= 1


def test_minimising_drops_what_does_not_matter():
    every = [*product(range(3), (False, True))]
    condition = Condition() + Condition(tuple(PREDICATES))
    seen = [(scene(bug, leaves), 1 if bug[1] else None) for bug in every for leaves in product(every, every)]
    (cover,) = minimise(condition, tabulate(condition, seen))
    ((test,),) = cover.clauses
    assert test.wanted == ((Predicate(Kind.OWN, None, "red", True), True),)


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=8))
def test_chances_are_close_to_the_frequencies_and_sum_to_one(counts):
    chances = Pool([], Tally(dict(enumerate(counts)))).chances()
    assert sum(chance for chance, _ in chances) == 1
    for chance, change in chances:
        assert chance > 0 and abs(chance - counts[change] / sum(counts)) <= 0.001


@pytest.mark.parametrize(("hits", "count"), [(0, 5), (7, 7), (30, 100), (990, 1000)])
def test_the_bound_is_wilsons(hits, count):
    expected = binomtest(hits, count).proportion_ci(0.99, "wilson").low
    assert lower_bound(hits / count, count, norm.ppf(0.995)) == pytest.approx(expected, abs=1e-9)


def test_contrast_is_half_the_g_statistic():
    g = chi2_contingency([[30, 10], [5, 25]], correction=False, lambda_="log-likelihood").statistic
    assert contrast(Tally({1: 30, 2: 10}), Tally({1: 5, 2: 25})) == pytest.approx(g / 2)
    assert contrast(Tally({1: 1}), Tally({2: 1})) == pytest.approx(2 * log(2))
