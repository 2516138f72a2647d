"""The `mdl` learner from the outside: what it learns, how that reads, and what it says when it falls short."""

import os
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import accumulate, islice, pairwise
from random import Random

import pytest

import rulekit
from rulekit.learners.induction import constants
from rulekit.learners.induction.pool import Pool
from rulekit.learners.mdl import Mdl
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
    return Mdl(**options).fit(transitions)


@cache
def trained(world, count):
    return taught(steps(world, count)).model()


def inexact(model, transitions):
    """How many transitions the printed rules do not predict with certainty, endings included."""
    evaluator = rulekit.parse(str(model)).evaluator
    predictions = ((t, evaluator.predict(t.state, t.action)) for t in transitions)
    return sum(
        p.probability(t.next) < 1 or max(evaluator.ended(t.next), p.end_probability) != t.terminal
        for t, p in predictions
    )


def table(rows):
    """Transitions of one object, from pairs of its attributes before and after."""
    states = ([State.of([Object(0, "box", values)]) for values in row] for row in rows)
    return [Transition(before, Action("go"), after) for before, after in states]


@pytest.mark.parametrize(
    ("world", "count", "larger", "rules"),
    [
        ("walls", 50, "walls:size=16", 1),
        ("lights", 50, "lights:lights=40", 2),
        ("paths:n=3", 100, "paths:n=3,cells=40", 1),
        ("players:n=2", 150, "players:n=2,size=12", 2),
        ("doors", 400, "doors:size=12,doors=14", 2),
        ("complex:n=4", 800, "complex:n=4,size=10", 4),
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


def test_the_doors_rules_mean_what_a_person_wrote(examples):
    assert rulekit.diff(trained("doors", 400), examples / "doors.rules").equal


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


def test_fish_get_one_rule_with_the_true_chances(examples):
    model, truth = trained("fish", 500), rulekit.load(examples / "fish.rules")
    assert len(model.rules) == 1
    for step in steps("fish:size=12,fish=3", 30, seed=1):
        ours, true = (m.predict(step.state, step.action).probability(step.next) for m in (model, truth))
        assert ours == pytest.approx(true)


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


def test_wrong_records_change_no_likeliest_prediction():
    rng, clean = Random(0), steps("walls", 400)
    learner = taught(replace(t, action=rng.choice(clean).action) if rng.random() < 0.06 else t for t in clean)
    assert rulekit.evaluate(learner.model(), steps("walls:size=12", 300, seed=1)).wrong == 0
    assert learner.remarks()


def test_it_tells_chance_from_a_rule_that_it_cannot_state():
    rng = Random(0)
    hidden = table(({"lit": False}, {"lit": rng.random() < 0.5}) for _ in range(60))
    (remark,) = taught(hidden).remarks()
    assert "box.lit is left to chance" in remark and "different results" in remark
    scrambled = table(({"n": n}, {"n": pow(7, n, 100_003)}) for n in range(2, 60))
    remark, *_ = taught(scrambled).remarks()
    assert "No rule explains box.n" in remark and "after which `n` of box 0 was" in remark


def test_a_time_limit_that_has_passed_leaves_rules_that_run_and_says_so():
    learner = Mdl()
    learner.deadline = 0
    model = learner.fit(steps("doors", 100)).model()
    assert rulekit.parse(str(model)) == model
    assert "cut short" in learner.remarks()[0]


def test_ctrl_c_in_a_search_leaves_the_rules_so_far(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Pool, "refine", interrupt)
    learner = Mdl()
    with pytest.raises(KeyboardInterrupt):
        learner.fit(steps("doors", 400))
    assert "p.position += step" in str(learner.model()) and "cut short" in learner.remarks()[0]


def one_step(before, action, after, **more):
    def objects(spec):
        return [{"id": id, "class": cls, **values} for id, (cls, values) in spec.items()]

    return {"state": objects(before), "action": action, "next": objects(after), **more}


def test_an_id_in_an_attribute_is_a_reference_and_may_be_followed():
    def assignment(rng, count):
        machines = {f"m{n}": ("machine", {"rate": rng.randrange(1, 50) / 4}) for n in range(count)}
        old, new = rng.choice([None, *machines]), rng.choice([*machines])
        before, after = ({**machines, "j": ("job", {"machine": machine})} for machine in (old, new))
        return one_step(before, ["assign", "j", new], after, reward=machines[old][1]["rate"] if old else 0)

    rng = Random(0)
    model = rulekit.learn([assignment(rng, 3) for _ in range(100)])
    scores = rulekit.evaluate(model, [assignment(rng, 9) for _ in range(50)])
    assert (scores.inexact, scores.wrong_rewards) == (0, 0) and "machine: machine?" in str(model)


def test_a_pushed_row_of_any_length_is_two_rules():
    def push(rng, longest):
        length, blocked, way = rng.randint(0, longest), rng.random() < 0.4, rng.choice([*WAYS])
        start = rng.randrange(5), rng.randrange(5)
        cells = [plus(start, WAYS[way], n) for n in range(length + 4)]
        kinds = ["bot", *["crate"] * length, "rock" if blocked else None, "crate", "rock"]
        before = {n: (cls, {"at": cell}) for n, (cls, cell) in enumerate(zip(kinds, cells)) if cls}
        moved = {n: (kinds[n], {"at": cells[n + 1]}) for n in range(length + 1) if not blocked}
        return one_step(before, way, before | moved)

    rng = Random(0)
    model = rulekit.learn([push(rng, 4) for _ in range(300)])
    assert (rulekit.evaluate(model, [push(rng, 12) for _ in range(60)]).inexact, len(model.rules)) == (0, 2), model


def test_what_spreads_along_a_relation_is_a_recursive_definition():
    def pulled(rng, count):
        order = rng.sample([f"b{n}" for n in range(count)], count)
        facts = [("tied", one, other) for one, other in pairwise(order) if rng.random() < 0.85]
        state = State.of([Object(id, "boat", {"moved": 0}) for id in sorted(order)], facts)
        towed = [rng.choice(order)]
        for id in towed:
            towed += [fact[2] for fact in facts if fact[1] == id]
        after = state.updated(state.find(id).updated(moved=1) for id in towed[1:])
        return Transition(state, Action("pull", (towed[0],)), after)

    rng = Random(0)
    model = taught([pulled(rng, 6) for _ in range(150)]).model()
    assert inexact(model, [pulled(rng, 15) for _ in range(30)]) == 0


def test_an_action_that_ends_the_episode_is_no_final_state():
    hands = [{0: ("hand", {"cards": n})} for n in range(4)]
    seen = [one_step(hands[n], "add", hands[n + 1]) for n in range(3)]
    model = rulekit.learn(seen * 3 + [one_step(hand, "stop", hand, terminal=True) for hand in hands])
    assert not model.endings and model.predict(seen[0]["state"], "stop").end_probability == 1


def test_a_probability_that_an_attribute_holds_carries_over():
    rng = Random(0)
    risks = [rng.choice([0.1, 0.35, 0.6, 0.9]) for _ in range(500)]
    seen = [
        one_step({0: ("fuse", {"risk": p})}, "on", {} if rng.random() < p else {0: ("fuse", {"risk": p})})
        for p in risks
    ]
    prediction = rulekit.learn(seen).predict([{"id": 0, "class": "fuse", "risk": 0.77}], "on")
    assert prediction.probability(State.of([])) == pytest.approx(0.77)


def test_arrivals_are_learned_with_their_chance():
    rng, desk = Random(0), {"d": ("desk", {"size": 4})}
    seen = [
        one_step(desk, "wait", desk | ({f"j{n}": ("job", {"left": 4})} if rng.random() < 0.25 else {}))
        for n in range(400)
    ]
    outcomes = rulekit.learn(seen).predict(seen[0]["state"], "wait").outcomes()
    assert [(p, len(state.objects)) for p, state in outcomes] == [(0.75, 1), (0.25, 2)]


@pytest.mark.parametrize("clutter", ["fact", "pixels"])
def test_a_constant_fact_and_the_size_of_a_cell_change_nothing(clutter):
    def changed(state):
        scaled = (thing.updated(position=plus((5000, 5000), thing["position"], 32)) for thing in state.objects)
        return state.updated(add=[("daylight",)]) if clutter == "fact" else state.updated(scaled)

    seen, fresh = (
        [replace(t, state=changed(t.state), next=changed(t.next)) for t in steps("doors", 400, seed)] for seed in (0, 1)
    )
    model = taught(seen).model()
    assert (inexact(model, fresh), len(model.rules)) == (0, 2)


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


def one(**attributes):
    return [{"id": 0, "class": "tank", **attributes}]


def test_a_reward_that_nothing_tells_is_owned_up_to():
    rng = Random(0)
    learner = taught(
        {"state": one(x=0), "action": "go", "next": one(x=0), "reward": rng.randrange(999)} for _ in range(40)
    )
    assert "right 40" not in str(learner.model())
    assert "miss the reward" in learner.remarks()[-1]


def test_floating_point_error_is_named():
    levels = [*accumulate([0.1] * 40)]
    assert "floating-point" in taught((one(x=a), "fill", one(x=b)) for a, b in pairwise(levels)).remarks()[0]


def test_bounds_that_differ_past_the_ninth_decimal_are_no_error():
    rng, levels = Random(0), [0.1, 0.2, 0.30000000000000004, 0.3000000000000001, 0.5, 0.7]
    taps = [(x, x > levels[2] and rng.random() < 0.7) for x in rng.choices(levels, k=60)]
    data = [(one(x=x, n=0), "tap" if tap else "wait", one(x=x, n=1 + tap)) for x, tap in taps]
    assert rulekit.evaluate(taught(data).model(), data).inexact == 0


def test_a_name_with_brackets_is_no_component():
    rng, data = Random(0), []
    for _ in range(30):
        boxes = [{"id": n + 1, "class": "box", "w[kg]": rng.randrange(1, 30)} for n in range(rng.randrange(2, 5))]
        data.append((boxes + one(x=0), "weigh", boxes + one(x=sum(box["w[kg]"] for box in boxes))))
    assert "sum " in str(taught(data).model())


def test_a_state_with_too_many_pairs_is_refused(monkeypatch):
    monkeypatch.setattr(constants, "JOIN_ROWS", 100)
    people = [{"id": n, "class": "person"} for n in range(30)]
    facts = [["knows", n, n + 1] for n in range(0, 30, 2)]
    step = (
        {"objects": people, "facts": facts},
        "wait",
        {"objects": people, "facts": facts + [[r, b, a] for r, a, b in facts]},
    )
    with pytest.raises(rulekit.RulekitError, match="too many combinations"):
        taught([step])


def test_a_comment_in_a_signature_means_nothing():
    signature = rulekit.parse("""rulekit 2 class tank(x: int) action go
        # transitive closure
        define low(t: tank) = t.x mod 7 < 3""")
    model = taught([(one(x=x), "go", one(x=x + (x % 7 < 3))) for x in range(40)], signature=signature).model()
    assert "if low(t)" in str(model)
