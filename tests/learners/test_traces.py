"""Operators and deictic rules, learned from play in domains whose true rules are known."""

import os
import subprocess
import sys
from functools import cache
from itertools import islice
from math import sqrt
from pathlib import Path

import pytest

import rulekit
from rulekit import Action, Object, State, Transition
from rulekit.worlds.blocks import Blocks
from tests.learners import domains
from tests.learners.domains import canteen, ferry, gripper, joined, levels, literals, locks, rover, stacks


def learner_of(steps, signature=None):
    learner = rulekit.Mdl(signature)
    for step in steps:
        learner.update(step)
    return learner


def assert_exact(model, domain, failures=0.0):
    """On larger levels than it was learned from, and after a trip through its text."""
    model = rulekit.parse(str(model))
    for step in joined(domain.play(episodes=6, size=7, seed=99, failures=failures)):
        prediction = model.evaluator.predict(step.state, step.action)
        assert prediction.certain and prediction.most_likely() == step.next
        assert model.evaluator.ended(step.next) == step.terminal


@pytest.mark.parametrize("failures", [0, 0.5])
@pytest.mark.parametrize("name", ["ferry", "canteen", "levels", "stacks", "locks"])
def test_strips_traces_give_the_true_operators(name, failures):
    domain = getattr(domains, name)
    model = rulekit.learn(joined(domain.play(episodes=20, failures=failures)), signature=domain.truth)
    assert literals(model) == literals(domain.truth)


@pytest.mark.parametrize("name", ["ferry", "canteen"])
def test_without_a_signature_constants_and_parent_classes_are_inferred(name):
    domain = getattr(domains, name)
    model = rulekit.learn(joined(domain.play()))
    assert literals(model) == literals(domain.truth)
    assert model.schema.objects == domain.truth.schema.objects
    assert all(len(place.classes) == 1 for relation in model.schema.relations for place in relation.places)


def test_a_mirror_image_stays_if_the_relation_is_not_symmetric():
    def one_way(state):
        return state.updated([Object("dam", "place")], add=[("route", "dam", "port0")])

    steps = [Transition(one_way(step.state), step.action, one_way(step.next)) for step in joined(ferry.play())]
    extra = literals(rulekit.learn(steps, signature=ferry.truth)) - literals(ferry.truth)
    assert extra == {"sail requires route(x2, x1)"}


def test_one_object_in_two_places_gives_the_fewest_effects_and_no_plan_that_the_truth_refutes():
    """Only pours in which both tanks swap levels are shown, so it stays open which argument an effect means."""
    shown = [step for step in joined(levels.play()) if step.action.arguments[2] == step.action.arguments[4]]
    model = rulekit.learn(shown, signature=levels.truth)
    assert len(model.rules[0].outcomes[0].effects) == 5
    for state in (step.state for step in joined(levels.play(episodes=2, seed=5))):
        for action in model.evaluator.actions(state):
            assert model.evaluator.successor(state, action) == levels.truth.evaluator.successor(state, action)


def test_arguments_that_were_always_one_object_must_be_so_in_plans():
    signature = rulekit.parse("rulekit 1 class lamp relation lit(lamp) action light(a: lamp, b: lamp)")
    dark = State.of([Object("x", "lamp"), Object("y", "lamp")])
    steps = [Transition(dark, Action("light", (id, id)), dark.updated(add=[("lit", id)])) for id in "xy"]
    assert literals(rulekit.learn(steps, signature=signature)) == {"light requires x0 = x1", "light then lit(x0)"}


@pytest.mark.parametrize(("domain", "avoided"), [(locks, "`locked(s)`"), (stacks, "`b = c`")])
def test_what_traces_avoid_is_required_only_on_enough_evidence(domain, avoided):
    steps = joined(domain.play())
    [remark] = learner_of(steps, domain.truth).remarks()
    assert avoided in remark
    assert not any(avoided in remark for remark in learner_of(steps[:4], domain.truth).remarks())


def test_no_plan_takes_an_action_that_was_never_seen():
    steps = joined(ferry.play(skip=["land"]))
    learner = learner_of(steps, ferry.truth)
    assert learner.remarks() == ["`land` was never seen, so it requires `false` and no plan takes it."]
    loaded = next(step.next for step in steps if step.action.name == "board")
    goal = "exists b: boat (empty(b))"
    assert rulekit.plan(ferry.truth, loaded, goal).status == "solved"
    assert rulekit.plan(learner.model(), loaded, goal).status == "unsolvable"


def test_a_fact_that_held_only_for_a_subclass_of_the_parameter_is_no_type_error():
    text = "rulekit 1 class thing class car extends thing relation fuelled(car) relation moved(thing)"
    signature = rulekit.parse(f"{text} action push(t: thing)")
    state = State.of([Object("c", "car"), Object("t", "thing")], [("fuelled", "c")])
    step = Transition(state, Action("push", ("c",)), state.updated(add=[("moved", "c")]))
    model = rulekit.parse(str(rulekit.learn([step], signature=signature)))
    assert model.evaluator.actions(state) == [step.action]


@pytest.mark.parametrize("failures", [0, 0.5])
@pytest.mark.parametrize("name", ["briefcase", "gripper", "rover"])
def test_deictic_conditional_and_universal_effects_attributes_and_endings(name, failures):
    domain = getattr(domains, name)
    learner = learner_of(joined(domain.play(episodes=20, failures=failures)), domain.truth)
    assert_exact(learner.model(), domain, failures)
    assert not any("wrong" in remark or "noise" in remark for remark in learner.remarks())


def test_an_operator_has_one_rule_for_each_context():
    model = rulekit.learn(joined(gripper.play()), signature=gripper.truth)
    assert [len(model.rules_about[name]) for name in ("take", "put")] == [2, 2]
    assert {"take requires clear(x0)", "take requires free()"} <= literals(model)


def test_a_recorded_failure_teaches_a_condition_on_an_attribute():
    tries = joined(rover.play(episodes=40, skip=["rest"]))
    flat = [step.state.updated([step.state.find("r").updated(charge=0)]) for step in tries]
    failed = [Transition(state, step.action, state) for state, step in zip(flat, tries) if step.action.name == "drive"]
    model = rulekit.learn([*tries, *failed], signature=rover.truth)
    assert not any(model.evaluator.applicable(step.state, step.action) for step in failed)
    assert all(model.evaluator.applicable(step.state, step.action) for step in tries)


def test_transitions_in_which_nothing_changes_give_no_rule():
    state = canteen.play()[0][0].state.updated(add=[("hot",)])
    with pytest.warns(rulekit.RulekitWarning, match="no state has a fact"):
        assert not rulekit.learn([Transition(state, Action("heat"), state)] * 3, signature=canteen.truth).rules


@cache
def slippery(seed):
    learner = rulekit.Mdl()
    learner.patient = True
    for step in islice(Blocks().transitions(seed), 1000):
        learner.update(step)
    return learner.model()


@pytest.mark.parametrize("seed", [0, 1])
def test_slippery_blocks_have_the_true_outcomes_and_chances_with_three_times_the_blocks(seed, examples):
    model, truth = slippery(seed), rulekit.load(examples / "slippery-blocks.rules")

    def rule_for(model, step):
        return next((id(rule) for rule, _ in model.evaluator.firings(step.state, step.action)), None)

    fired = [rule_for(truth, step) for step in islice(Blocks().transitions(seed), 1000)]
    for step in islice(Blocks(blocks=15).transitions(99), 300):
        rule = rule_for(truth, step)
        ours, true = ({s: p for p, s in m.predict(step.state, step.action).outcomes()} for m in (model, truth))
        assert ours.keys() == true.keys()
        assert all(abs(ours[state] - p) <= 3 * sqrt(p * (1 - p) / fired.count(rule)) for state, p in true.items())
    assert len(model.rules) == len(truth.rules)


@pytest.mark.parametrize(("to", "file"), [("nid", "rules.dat"), ("ppddl", "domain.ppddl")])
def test_slippery_blocks_are_exported(to, file, tmp_path):
    rulekit.export(slippery(0), to, tmp_path)
    back = rulekit.load(tmp_path / file)
    assert len(back.schema.actions) >= 4 and back.stochastic


def test_slippery_blocks_are_planned_in():
    result = rulekit.run(Blocks(blocks=4), slippery(0), episodes=3)
    assert result.solved == 3


def test_the_rules_do_not_depend_on_the_hash_seed():
    program = """
from tests.learners.domains import *
import rulekit
noisy = [misrecorded(episode, briefcase.truth, 0.02, Random(0)) for episode in briefcase.play(episodes=5)]
print(rulekit.learn(joined(noisy)), rulekit.learn(joined(levels.play(episodes=3))))"""
    command, root = [sys.executable, "-c", program], Path(__file__).parents[2]
    one, other = (subprocess.check_output(command, cwd=root, env=os.environ | {"PYTHONHASHSEED": n}) for n in "12")
    assert one == other and b"rule pour" in one
