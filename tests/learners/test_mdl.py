"""The `mdl` learner from the outside: what it learns, how that reads, and what it says when it falls short."""

import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import islice
from random import Random

import pytest

import rulekit
from rulekit.learners.mdl import Mdl
from rulekit.learners.mdl.conditions import guards
from rulekit.logic.printer import show
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.catalog import make_world
from tests.learners.puzzles import chance, crowds, mazes, tables
from tests.learners.puzzles.junk import junk
from tests.learners.puzzles.level import WAYS, play, plus


def steps(world, count, seed=0):
    return list(islice(make_world(world).transitions(seed), count))


def taught(transitions, **options):
    learner = Mdl(**options)
    for transition in transitions:
        learner.update(transition)
    return learner


@cache
def trained(world, count):
    return taught(steps(world, count)).model()


def inexact(model, transitions):
    """How many transitions the printed rules do not predict with certainty, endings included."""
    evaluator = rulekit.parse(str(model)).evaluator
    return sum(
        evaluator.predict(t.state, t.action).probability(t.next) < 1 or evaluator.ended(t.next) != t.terminal
        for t in transitions
    )


def table(rows):
    """Transitions of one object, from pairs of its attributes before and after."""
    states = ([State.of([Object(0, "box", values)]) for values in row] for row in rows)
    return [Transition(before, Action("go"), after) for before, after in states]


@pytest.mark.parametrize(
    ("world", "count", "larger", "rules"),
    [
        ("walls", 50, "walls:size=16", 4),
        ("lights", 50, "lights:lights=40", 3),
        ("paths:n=3", 100, "paths:n=3,cells=40", 6),
        ("players:n=2", 150, "players:n=2,size=12", 8),
        ("doors", 400, "doors:size=12,doors=14", 5),
        ("complex:n=4", 800, "complex:n=4,size=10", 13),
    ],
)
def test_a_few_observations_give_rules_that_hold_in_larger_levels(world, count, larger, rules):
    model = trained(world, count)
    assert (inexact(model, steps(larger, 300, seed=1)), len(model.rules)) == (0, rules)


PUZZLES = [
    (mazes.locks, 500),
    (mazes.coins, 400),
    (mazes.terrain, 300),
    (mazes.coordinates, 400),
    (mazes.torus, 300),
    (crowds.boxes, 400),
    (crowds.gravity, 300),
    (crowds.bombs, 100),
    (tables.workshop, 600),
    (tables.bank, 300),
    (tables.satchel, 500),
    (tables.rooms, 200),
]
"""The quick ones. `benchmarks/puzzles.py` runs them all."""


@pytest.mark.parametrize(("puzzle", "count"), PUZZLES, ids=[puzzle.__name__ for puzzle, _ in PUZZLES])
def test_worlds_of_other_kinds_are_learned_exactly(puzzle, count):
    learner = taught(play(puzzle, count))
    assert inexact(learner.model(), play(puzzle, 200, seed=1, size=9)) == 0, learner.model()
    assert learner.remarks() == []


def test_the_doors_rules_are_those_that_a_person_wrote(examples):
    learned, written = trained("doors", 400), rulekit.load(examples / "doors.rules")
    assert learned.definitions == written.definitions
    moves = {rule for rule in written.rules if not rule.trigger("CHANGE_COLOR")}
    assert len(moves) == 4 and moves < set(learned.rules)


def test_what_all_actions_do_is_one_rule():
    (switching,) = (rule for rule in trained("complex:n=4", 800).rules if not rule.triggers)
    assert show(switching.context) == "s.position = p.position"


def test_the_evidence_counts_every_observation():
    seen = steps("walls", 300)
    moves = sum(t.next != t.state for t in seen)
    assert sum(map(int, re.findall(r"fired (\d+)", str(taught(seen).model())))) == moves


def test_rules_that_are_never_surprised_stay():
    learner = taught(steps("walls", 100))
    learner.model()
    revision = learner.revision
    assert all(learner.update(transition) for transition in steps("walls", 200, seed=1))
    assert learner.revision == revision


def test_a_bound_that_an_attribute_holds_carries_over():
    rows = [({"level": n, "most": 6}, {"level": min(n + 1, 6), "most": 6}) for n in range(7)] * 4
    larger = [({"level": n, "most": 9}, {"level": min(n + 1, 9), "most": 9}) for n in range(10)]
    assert inexact(taught(table(rows)).model(), table(larger)) == 0


def test_a_signatures_definitions_are_used():
    signature = rulekit.parse(
        "rulekit 1 class player(position: int[2]) class wall(position: int[2])\n"
        "define open_way(p: player, d: int[2]) = forall w: wall (w.position != p.position + d)"
    )
    model = taught(steps("walls", 60), signature=signature).model()
    assert [definition.name for definition in model.definitions] == ["open_way"]
    assert inexact(model, steps("walls", 100, seed=1)) == 0


def test_a_definition_is_not_called_on_an_object_of_another_class():
    signature = rulekit.parse(
        "rulekit 1 class player(pos: int[2], score: int) class wall(pos: int[2])\n"
        "define free(p: player, d: int[2]) = p.score >= 0 and forall w: wall (w.pos != p.pos + d)"
    )
    model = taught(play(mazes.coins, 300), signature=signature).model()
    assert inexact(model, play(mazes.coins, 100, seed=1)) == 0


def test_fish_get_one_rule_with_simple_fractions():
    (rule,) = trained("fish", 500).rules
    assert [str(p) for p, _ in rule.chances] == ["1/4"] * 4


def test_an_even_choice_among_free_ways_holds_for_every_set_of_them():
    model = taught(play(chance.wanderer, 300)).model()
    for state in {t.state for t in play(chance.wanderer, 200, seed=1, size=5)}:
        (ghost,), walls = state.group("ghost"), {wall["pos"] for wall in state.group("wall")}
        free = [cell for way in WAYS.values() if (cell := plus(ghost["pos"], way)) not in walls]
        for cell in free:
            moved = state.updated([ghost.updated(pos=cell)])
            assert model.predict(state, "tick").probability(moved) == pytest.approx(1 / len(free))


def test_objects_that_share_their_luck_share_a_draw():
    seen = play(chance.tide, 300)
    outcomes = list(taught(seen).model().predict(seen[0].state, "wait").outcomes())
    assert [p for p, _ in outcomes] == [0.75, 0.25]


def test_odds_may_depend_on_the_state():
    model = taught(play(chance.machine, 1500)).model()
    for oiled, risk in ((True, 0.1), (False, 0.4)):
        state = State.of([Object(0, "machine", {"broken": False, "oiled": oiled, "made": 0})])
        chances = Counter()
        for p, after in model.predict(state, "run").outcomes():
            chances[after.find(0)["broken"], after.find(0)["made"]] += p
        assert chances == pytest.approx({(True, 0): risk, (False, 1): 1 - risk}, abs=0.1)


def test_stray_records_become_noise_and_no_rules():
    rng, clean = Random(0), steps("walls", 400)
    learner = taught(replace(t, action=rng.choice(clean).action) if rng.random() < 0.06 else t for t in clean)
    model = learner.model()
    assert [rule.context for rule in model.rules] == [rule.context for rule in trained("walls", 50).rules]
    assert any(outcome.noise for rule in model.rules for outcome in rule.outcomes)
    assert "stray records" in learner.remarks()[-1]


def test_it_tells_a_hidden_attribute_from_a_rule_that_it_cannot_state():
    rng = Random(0)
    hidden = table(({"lit": False}, {"lit": rng.random() < 0.5}) for _ in range(60))
    (remark,) = taught(hidden).remarks()
    assert "After go, box.lit is left to chance" in remark and "different results" in remark
    squares = table(({"n": n}, {"n": n * n}) for n in range(2, 60))
    remark, *_ = taught(squares).remarks()
    assert "box.n is wrong" in remark and "unlikely to help" in remark


def test_it_says_when_the_search_met_its_limit(monkeypatch):
    monkeypatch.setattr(guards, "EFFORT", -1)
    assert "met its limit" in taught(steps("walls", 100)).remarks()[0]


def test_an_effect_that_reads_one_of_several_objects_does_not_conflict():
    def offers(*prices):
        shops = [Object(n, "shop", {"price": price}) for n, price in enumerate(prices, 1)]
        before, after = (State.of([Object(0, "buyer", {"paid": paid}), *shops]) for paid in (0, prices[0]))
        return Transition(before, Action("buy"), after)

    model = taught([*(offers(price) for price in range(10, 40)), offers(20, 21)]).model()
    assert inexact(model, [offers(77)]) == 0
    assert model.predict(offers(70, 80).state, "buy").certain


def test_many_readers_in_a_few_states_do_not_show_that_an_object_is_unique():
    def market(*offers):
        shops = [Object(f"s{n}", "shop", {"price": price, "open": open}) for n, (price, open) in enumerate(offers)]
        price = next(price for price, open in offers if open)
        before, after = ([Object(n, "buyer", {"paid": paid}) for n in range(5)] for paid in (0, price))
        return Transition(State.of([*before, *shops]), Action("buy"), State.of([*after, *shops]))

    prices = [(31, 12), (17, 45), (28, 23), (11, 50), (39, 14), (22, 36)]
    model = taught(market((first, True), (second, False)) for first, second in prices).model()
    assert inexact(model, [market((70, False), (80, True))]) == 0
    assert model.predict(market((70, True), (80, True)).state, "buy").certain


@pytest.mark.parametrize("seed", range(1, 13))
def test_junk_gives_rules_that_print_and_run(seed):
    seen = list(junk(seed, 6))
    learner = taught(seen)
    model = learner.model()
    assert rulekit.parse(str(model)) == model
    mistakes = sum(not transition.next.find("new") and inexact(model, [transition]) for transition in seen)
    assert learner.remarks() or not mistakes


def test_the_rules_do_not_depend_on_the_hash_seed():
    code = "import rulekit; print(rulekit.learn('complex:n=3', steps=60))"
    runs = (
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": s}) for s in "12"
    )
    assert len(set(runs)) == 1
