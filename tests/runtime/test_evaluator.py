from collections import Counter
from itertools import islice
from math import prod
from random import Random

import pytest
from hypothesis import given, settings

import rulekit
from rulekit.errors import RulekitError, RulekitWarning
from rulekit.formats.rules import parse_model
from rulekit.runtime.changes import ConflictError
from rulekit.runtime.prediction import NOISE_DENSITY
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.catalog import make_world
from tests.reference import Conflict, Reference
from tests.strategies import all_actions, any_models, random_state

HEAD = "rulekit 1\nclass bot(at: int[2], fuel: int)\nrelation sees(bot, bot)\naction go, hit(b: bot)\n"
BOTS = [{"id": n, "class": "bot", "at": [n, 0], "fuel": 5} for n in (0, 1)]


def after(rules, action="go", state=BOTS):
    return parse_model(HEAD + rules, "m.rules").predict(state, action).most_likely()


@settings(max_examples=settings().max_examples * 8)
@given(any_models())
def test_the_evaluator_agrees_with_brute_force(model):
    rng = Random(0)
    for state in (random_state(model, rng) for _ in range(3)):
        reference = Reference(model, state)
        assert model.evaluator.ended(state) == any(reference.holds(e.condition, {}) for e in model.endings)
        allowed = []
        for action in all_actions(model, state):
            try:
                draws = reference.draws(action)
            except Conflict:
                with pytest.raises(ConflictError):
                    model.evaluator.predict(state, action)
                break
            if prod(map(len, draws)) > 80 or sum(max(map(created, draw)) for draw in draws) > 4:
                break
            try:
                expected = reference.results(draws)
            except Conflict:
                with pytest.raises(ConflictError):
                    model.evaluator.predict(state, action)
                break
            assert model.evaluator.applicable(state, action) == reference.applies(action)
            if reference.applies(action):
                allowed.append(action)
                assert len(model.evaluator.firings(state, action)) == len(draws)
            assert_same_distribution(model.evaluator.predict(state, action), expected, reference, rng)
        else:
            assert sorted(model.evaluator.actions(state)) == sorted(allowed)


def created(outcome):
    return sum(kind in ("create", "created") for kind, _, _ in outcome[1] or ())


def assert_same_distribution(prediction, results, reference, rng):
    states, seen, endings = Counter(), Counter(), Counter()
    for (state, _, ends), p in results.items():
        states[state] += p
        if state:
            seen[reference.normal(reference.visible(state))] += p
            endings[state, ends] += p
    outcomes = list(prediction.outcomes())
    assert [p for p, _ in outcomes] == pytest.approx(sorted(map(float, states.values()), reverse=True))
    for p, following in outcomes:
        assert p == pytest.approx(float(states[following and reference.normal(following)]))
    for observed, p in seen.items():
        assert prediction.probability(observed) == pytest.approx(float(p), abs=1e-8)
    assert reference.visible(reference.state) in seen or prediction.probability(reference.state) <= NOISE_DENSITY
    drawn = prediction.draw(rng)
    assert ((reference.normal(drawn.state), drawn.reward, drawn.ends) if drawn else (None, 0, False)) in results
    found = Counter()
    for result in prediction.results():
        found[reference.normal(result.state), result.ends] += result.probability
    assert found == pytest.approx({key: float(p) for key, p in endings.items()})
    if quiet := sum(endings.values()):
        assert prediction.reward == pytest.approx(float(sum(p * r for (_, r, _), p in results.items()) / quiet))
        assert prediction.end_probability == pytest.approx(float(sum(p * e for (_, e), p in endings.items()) / quiet))


def test_written_doors_rules_agree_with_the_simulator(examples):
    scores = rulekit.evaluate(examples / "doors.rules", "doors:size=12,doors=14", steps=500)
    assert (scores.transitions, scores.inexact, scores.emd) == (500, 0, 0)


def test_forty_fish_are_not_enumerated(examples):
    state = make_world("fish:size=16,fish=40").start(0).state
    prediction = rulekit.load(examples / "fish.rules").predict(state, "MOVE")
    best = [p for p, _ in islice(prediction.outcomes(), 5)]
    assert best == sorted(best, reverse=True)
    assert prediction.probability(prediction.most_likely()) == pytest.approx(best[0])
    assert 0 < prediction.probability(prediction.sample(Random(1))) < 1e-10


def test_a_test_of_position_reads_no_other_wall(examples):
    reads = []

    class Counting(dict):
        def __getitem__(self, name):
            reads.append(name)
            return super().__getitem__(name)

    walls = [Object(n, "wall", Counting(position=(n, 1))) for n in range(1, 500)]
    state = State.of([*walls, Object(0, "player", {"position": (5, 0), "color": 0})])
    evaluator = rulekit.load(examples / "doors.rules").evaluator
    state = evaluator.successor(state, Action("MOVE_LEFT"))
    reads.clear()
    assert evaluator.successor(state, Action("MOVE_DOWN")) == state
    assert reads == []


def test_neighbours_are_counted_once_each():
    near = "count c: bot (c.at in {b.at + (1, 0), b.at - (1, 0), (1, 0)})"
    state = after(f"rule go for b: bot then b.fuel := {near}")
    assert [(thing["at"], thing["fuel"]) for thing in state.objects] == [((0, 0), 1), ((1, 0), 2)]


def test_equal_increments_count_once():
    assert after("rule go for b: bot then b.fuel += 1\nrule * for b: bot then b.fuel := 6").find(0)["fuel"] == 6


def test_a_written_zero_leaves_its_component_to_another_rule():
    assert after("rule go for b: bot then b.at += (1, 0), b.at -= (0, 2)").find(1)["at"] == (2, -2)


def test_a_conflict_names_both_lines_and_the_object():
    with pytest.raises(ConflictError, match=r"m.rules:6:.*`fuel` of bot 0 to 4.*m.rules:5 sets it to 6"):
        after("rule go for b: bot then b.fuel += 1\nrule go for b: bot then b.fuel -= 1")


def test_a_fact_both_added_and_removed_ends_true():
    assert after("rule hit(b) then sees(b, b), not sees(b, b)", "hit 1").facts == [("sees", 1, 1)]


def test_deleting_an_object_removes_its_facts():
    state = after("rule hit(b) then delete b", "hit 1", {"objects": BOTS, "facts": [["sees", 0, 1], ["sees", 0, 0]]})
    assert ([thing.id for thing in state.objects], state.facts) == ([0], [("sees", 0, 0)])


def test_probabilities_near_one_are_scaled():
    model = parse_model(HEAD + "rule hit(b) then 0.33: b.fuel := 0 | 0.33: b.fuel := 1 | 0.33: nothing")
    assert [p for p, _ in model.predict(BOTS, "hit 0").outcomes()] == pytest.approx([1 / 3] * 3)


def test_what_is_undeclared_passes_through_with_a_warning():
    state = [{**BOTS[0], "name": "R"}, {"id": 9, "class": "tree"}]
    with pytest.warns(RulekitWarning) as warnings:
        moved = after("rule go for b: object then b.fuel -= 1", state=state)
    assert (moved.find(0)["name"], moved.find(0)["fuel"], moved.find(9).cls) == ("R", 4, "tree")
    assert len(warnings) == 2


def test_names_match_regardless_of_case_and_separators():
    state = [{"id": 0, "class": "Bot", "AT": [0, 0], "Fu_el": 1}]
    assert after("rule go for b: bot then b.fuel += 1", "GO", state).find(0)["Fu_el"] == 2


@pytest.mark.parametrize(
    ("state", "action", "message"),
    [
        (BOTS, "fly", "no action `fly`; choose from go, hit"),
        (BOTS, "hit", "takes 1 argument, not 0"),
        (BOTS, "hit 7", "no bot `7`; choose from 0, 1"),
        ([{"id": 0, "class": "bot", "at": [0, 0]}], "go", "bot 0 has no `fuel`"),
        ([{**BOTS[0], "at": 3}], "go", r"`at` of bot 0 is 3, but the model declares it int\[2\]"),
        ([BOTS[0], BOTS[0]], "go", "two objects of one state have the id 0"),
    ],
)
def test_a_state_or_action_that_does_not_fit_is_refused(state, action, message):
    with pytest.raises(RulekitError, match=message):
        after("", action, state)


def test_an_action_may_take_a_value():
    model = parse_model(HEAD + "action fill(n: int) requires n > 0\nrule fill(n) for b: bot then b.fuel := n")
    assert model.predict(BOTS, "fill 9").most_likely().find(1)["fuel"] == 9
    assert model.predict(BOTS, "fill -1").most_likely().find(1)["fuel"] == 5
