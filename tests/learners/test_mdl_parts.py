"""The parts of `mdl` that can be checked against plain arithmetic or brute force."""

from fractions import Fraction
from itertools import product
from math import comb, exp
from random import Random

import pytest

from rulekit.learners.mdl import language
from rulekit.learners.mdl.coding import counts_length, snapped
from rulekit.learners.mdl.language import SUBJECT, Atom, Gate, Ref, Term
from rulekit.learners.mdl.observations.data import Data
from rulekit.learners.mdl.observations.store import Store
from rulekit.learners.mdl.reasoning import satisfiable, simplified
from rulekit.logic.operators import COMPARISONS
from rulekit.runtime.inference import SchemaWatcher
from tests.learners.puzzles import mazes, tables
from tests.learners.puzzles.junk import junk
from tests.learners.puzzles.level import play


def stored(transitions):
    store, watcher = Store(), SchemaWatcher()
    for transition in transitions:
        watcher.see(transition)
        store.add(transition)
    return Data(store, watcher.schema())


def test_the_code_for_counts_is_a_distribution():
    assert sum(comb(9, hits) * exp(-counts_length((hits, 9 - hits))) for hits in range(10)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("counts", "fractions"),
    [([331, 342, 327], "1/3 1/3 1/3"), ([795, 0, 205], "4/5 0 1/5"), ([37_000, 63_000], "37/100 63/100")],
)
def test_probabilities_are_as_simple_as_the_counts_allow(counts, fractions):
    assert snapped(counts)[0] == [*map(Fraction, fractions.split())]


@pytest.mark.parametrize("seen", [play(mazes.locks, 50), play(mazes.coordinates, 50), [*junk(3, 50)]])
def test_the_store_gives_back_what_it_was_given(seen):
    assert [*stored(seen).transitions()] == seen


def test_only_numbers_that_make_a_place_are_bundled():
    assert [*stored(play(mazes.coordinates, 50)).bundles.values()] == [("x", "y")]
    assert not stored(play(tables.satchel, 50)).bundles
    assert not stored(play(tables.lift, 50)).bundles


def random_formula(rng, depth):
    if depth and rng.random() < 0.8:
        return Gate(rng.random() < 0.5, tuple(random_formula(rng, depth - 1) for _ in range(rng.randint(2, 3))))
    one, other = (Ref(SUBJECT, name, "int").term() for name in rng.sample("ab", 2))
    right = rng.choice([other, Term((), (0,))]).shifted([rng.randrange(2)])
    return language.Test((Atom(rng.choice([*COMPARISONS]), one, right),), rng.random() < 0.5)


def truth(formula, values):
    if isinstance(formula, Gate):
        return (all if formula.conjunctive else any)(truth(part, values) for part in formula.parts)
    ((op, *sides, _),) = formula.query
    numbers = (side.constant[0] + sum(n * values[ref.attribute] for n, ref in side.parts) for side in sides)
    return COMPARISONS[op](*numbers) == formula.holds


def test_reasoning_agrees_with_brute_force():
    rng, states = Random(0), [dict(zip("ab", pair)) for pair in product(range(-2, 4), repeat=2)]
    formulas = [random_formula(rng, 2) for _ in range(200)]
    for formula in formulas:
        table, simpler = [truth(formula, values) for values in states], simplified(formula)
        assert [truth(simpler, values) for values in states] == table
        assert satisfiable([formula]) or not any(table)
    assert not all(satisfiable([formula]) for formula in formulas)
