"""QORA from the outside: what it learns, how it reads, and what it says that it cannot do."""

import os
import subprocess
import sys
from functools import cache
from itertools import islice
from random import Random

import pytest

from rulekit.errors import RulekitError
from rulekit.formats.rules import parse_model
from rulekit.learners.qora import Qora
from rulekit.logic.printer import show
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.catalog import make_world


def steps(world, count, seed=0):
    return islice(make_world(world).transitions(seed), count)


def taught(transitions, learner=None):
    learner = learner or Qora()
    for transition in transitions:
        learner.update(transition)
    return learner


@cache
def trained(world, count):
    return taught(steps(world, count))


def inexact(learner, transitions):
    """How many transitions the printed rules do not predict with certainty."""
    predict = parse_model(str(learner.model()), "learned.rules").evaluator.predict
    return sum(predict(t.state, t.action).probability(t.next) < 1 for t in transitions)


def contexts(learner):
    return [show(rule.context) for rule in learner.model().rules]


def play(step, start, count, actions=("go",), seed=0):
    """Transitions of a world given by two functions, a step from each start."""
    rng = Random(seed)
    for _ in range(count):
        state, action = start(rng), rng.choice(actions)
        yield Transition(state, Action(action), step(state, action, rng))


@pytest.mark.parametrize(
    ("world", "count", "larger", "rules"),
    [
        ("walls", 400, "walls:size=16", 4),
        ("lights", 400, "lights:lights=40", 4),
        ("paths:n=3,cells=20", 600, "paths:n=3,cells=40", 6),
        ("players:n=2", 800, "players:n=2,size=12", 8),
        ("doors", 12_000, "doors:size=16,doors=30", 6),
    ],
)
def test_rules_are_few_and_exact_on_larger_levels(world, count, larger, rules):
    learner = trained(world, count)
    assert inexact(learner, steps(larger, 400, seed=1)) == 0
    assert len(learner.model().rules) == rules
    assert learner.remarks() == []


def test_walls_transfer_to_five_thousand_objects():
    episode, rng = make_world("walls:size=128").start(1), Random(0)
    walk = [episode.step(rng.choice(episode.actions())) for _ in range(200)]
    assert inexact(trained("walls", 400), walk) == 0


def test_walls_read_as_four_rules_of_one_test():
    assert sorted(contexts(trained("walls", 400))) == [
        f"not exists w: wall (w.position = p.position + {step})" for step in [(-1, 0), (0, -1), (0, 1), (1, 0)]
    ]


def test_doors_read_as_a_person_would_write_them():
    assert (
        "not exists w: wall (w.position = p.position + (1, 0)) and "
        "not exists d: door (d.position = p.position + (1, 0) and d.color != p.color)"
    ) in contexts(trained("doors", 12_000))


@pytest.mark.parametrize(("world", "count"), [("doors", 3_000), ("complex:n=4", 1_500), ("lights", 60)])
def test_half_learned_rules_predict_what_the_learner_predicts(world, count):
    learner = trained(world, count)
    model = parse_model(str(learner.model()), "learned.rules")
    assert model == learner.model()
    assert model.stochastic
    for t in [*steps(world, 200), *steps(world, 200, seed=1)]:
        ours, printed = learner.predict(t.state, t.action), model.evaluator.predict(t.state, t.action)
        for chance, state in islice(ours.outcomes(), 8):
            assert printed.probability(state) == pytest.approx(chance)


def test_learning_goes_on_when_doors_get_a_second_colour():
    learner = taught(steps("doors:colors=1,doors=8", 3_000))
    taught(steps("doors:doors=8", 6_000), learner)
    assert inexact(learner, steps("doors:doors=8", 500, seed=1)) == 0


def test_rules_that_stop_being_true_are_forgotten():
    opposite = {"MOVE_LEFT": "MOVE_RIGHT", "MOVE_RIGHT": "MOVE_LEFT"}

    def swapped(count, seed):
        for t in steps("walls", count, seed):
            yield Transition(t.state, Action(opposite.get(t.action.name, t.action.name)), t.next)

    learner = taught(steps("walls", 1_000))
    revision = learner.revision
    taught(swapped(3_000, 1), learner)
    assert learner.revision > revision
    assert inexact(learner, swapped(300, 2)) == 0
    assert sorted(contexts(learner)) == sorted(contexts(trained("walls", 400)))


def test_chances_are_learned_with_their_condition_and_no_other():
    world, rng = make_world("walls"), Random(0)
    slippery = (
        Transition(t.state, t.action, t.next if rng.random() < 0.8 else t.state)
        for t in steps("walls", 6_000)
        if t.action.name == "MOVE_UP"
    )
    learner = taught(slippery)
    (rule,) = learner.model().rules
    assert show(rule.context) == "not exists w: wall (w.position = p.position + (0, -1))"
    assert [float(chance) for chance, _ in rule.chances] == pytest.approx([0.8, 0.2], abs=0.04)
    assert "player.position under MOVE_UP" in learner.remarks()[0]
    assert learner.predict(world.start(0).state, "never seen").certain


def test_noise_earns_no_condition():
    def jitter(state, _, rng):
        (thing,) = state.group("player")
        return state.updated([thing.updated(position=(thing["position"][0] + rng.randint(-2, 2), 0))])

    def start(rng):
        level = make_world("walls").level(rng)
        return level.updated([thing.updated(position=(3, 0)) for thing in level.group("player")])

    assert contexts(taught(play(jitter, start, 2_000))) == ["true"]


def test_ever_new_changes_are_no_changed_world():
    def leap(state, _, rng):
        return state.updated([state.objects[0].updated(at=rng.randrange(1, 10**9))])

    (rule,) = taught(play(leap, lambda _: State.of([Object(0, "flea", {"at": 0})]), 300)).model().rules
    assert len(rule.outcomes) == 300


def test_booleans_and_symbols_are_set():
    def start(rng):
        colours = ["red", "green", "blue"]
        lamp = Object(0, "lamp", {"lit": rng.random() < 0.5, "paint": rng.choice(colours)})
        return State.of([lamp, Object(1, "lever", {"paint": rng.choice(colours)})])

    def step(state, action, _):
        lamp, lever = state.objects
        if action == "paint":
            return state.updated([lamp.updated(paint="red")])
        return state.updated([lamp.updated(lit=not lamp["lit"])]) if lamp["paint"] == lever["paint"] else state

    learner = taught(play(step, start, 800, ("paint", "pull")))
    assert inexact(learner, play(step, start, 200, ("paint", "pull"), seed=1)) == 0
    text = str(learner.model())
    assert 'if l.paint != "red"\n  then l.paint := "red"' in text
    assert "if not l.lit and exists l2: lever (l2.paint = l.paint)\n  then l.lit := true" in text


def test_the_mere_presence_of_an_object_is_a_condition_and_actions_share_a_rule():
    def start(rng):
        return State.of([Object(0, "plant", {"height": rng.randrange(50)}), Object(1, "sun")][: rng.randint(1, 2)])

    def step(state, *_):
        plant = state.objects[0]
        return state.updated([plant.updated(height=plant["height"] + len(state.group("sun")))])

    learner = taught(play(step, start, 300, ("wait", "sing")))
    assert "rule * for p: plant\n  if exists s: sun (true)\n  then p.height += 1" in str(learner.model())


def test_evidence_counts_the_firings():
    learner, turns = trained("lights", 400), sum(t.action.name == "INCR" for t in steps("lights", 400))
    assert f"# fired {turns} times, right {turns}\nrule INCR" in str(learner.model())


def test_a_lower_alpha_waits_for_more_evidence():
    def last_error(alpha):
        learner = Qora(alpha)
        return max(n for n, t in enumerate(steps("walls", 700)) if not learner.update(t))

    assert last_error(0.05) < last_error(1e-5) < 650


@pytest.mark.parametrize("alpha", [0, 1, -0.1, float("nan")])
def test_alpha_is_a_probability(alpha):
    with pytest.raises(RulekitError, match="alpha must be above 0 and below 1"):
        Qora(alpha)


def test_progress_counts_candidates():
    assert Qora().progress() == {"candidates": 0}
    assert trained("walls", 30).progress()["candidates"] > 100


def test_what_cannot_be_modelled_is_refused_or_remarked():
    box, crate = Object("a", "box", {"size": 1}), Object("b", "crate")
    state = State.of([box, crate], [("on", "a", "b")])
    with pytest.raises(RulekitError, match=r"arguments, such as `lift a`.*`mdl`"):
        Qora().update(Transition(state, Action("lift", ("a",)), state))
    with pytest.raises(RulekitError, match=r"facts that change.*`mdl`"):
        Qora().update(Transition(state, Action("shake"), State.of([box, crate])))

    for transition, word in [
        (Transition(state, Action("wait"), state), "facts"),
        (Transition(State.of([box, crate]), Action("burn"), State.of([box])), "1 crate"),
        (Transition(State.of([box]), Action("wait"), State.of([box]), terminal=True), "episode ends"),
    ]:
        (remark,) = taught([transition]).remarks()
        assert word in remark and "`mdl`" in remark


def test_the_rules_do_not_depend_on_string_hashing():
    script = "import rulekit; print(rulekit.learn('complex:n=4', 'qora', steps=700))"
    texts = {
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(texts) == 1


def test_it_says_that_it_leaves_out_functions_and_rewards():
    before, after = ({"objects": [{"id": 0, "class": "a"}], "values": [["fuel", 0, n]]} for n in (2, 1))
    with pytest.warns(UserWarning, match="ignores the values of functions"):
        learner = Qora().fit([{"state": before, "action": "go", "next": after, "reward": -1}])
    assert "cannot learn rewards" in learner.remarks()[0]


def test_an_attribute_that_becomes_none_is_refused_as_such():
    with pytest.raises(RulekitError, match="`held` is sometimes none"):
        Qora().observe([{"id": 0, "class": "a", "held": "k"}], "drop", [{"id": 0, "class": "a", "held": None}])
