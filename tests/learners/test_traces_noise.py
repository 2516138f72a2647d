"""Wrongly recorded facts neither delete a precondition nor invent an effect, and clean data is left alone."""

from random import Random

import pytest

import rulekit
from tests.learners import domains
from tests.learners.domains import briefcase, ferry, flipped, gripper, joined, literals, locks, misrecorded


def learned(episodes, domain):
    learner = rulekit.Mdl(domain.truth)
    for step in joined(episodes):
        learner.update(step)
    return learner.model(), " ".join(learner.remarks())


def facts_about(step):
    return [fact for fact in step.state.facts if {*fact[1:]} <= {*step.action.arguments}]


@pytest.mark.parametrize("time", [0, 1, 7, 19])
def test_any_one_fact_about_the_arguments_may_be_missing(time):
    first, *others = ferry.play()
    for fact in facts_about(first[time]):
        model, _ = learned([flipped(first, time, fact), *others], ferry)
        assert literals(model) == literals(ferry.truth), fact


@pytest.mark.parametrize("steps", [1, 20])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_facts_may_be_missing_from_episodes_or_from_single_transitions(seed, steps):
    rng = Random(seed)
    episodes = [episode[at : at + steps] for episode in ferry.play(seed=seed) for at in range(0, 20, steps)]
    rng.shuffle(episodes)
    for n in range(4):
        time = rng.randrange(steps)
        episodes[n] = flipped(episodes[n], time, rng.choice(facts_about(episodes[n][time])))
    model, remarks = learned(episodes, ferry)
    assert literals(model) == literals(ferry.truth)
    assert "seemed wrong" in remarks


@pytest.mark.parametrize("name", ["ferry", "canteen", "levels", "stacks", "locks"])
def test_a_twentieth_of_all_facts_may_be_wrong(name):
    domain, rng = getattr(domains, name), Random(0)
    model, _ = learned([misrecorded(episode, domain.truth, 0.05, rng) for episode in domain.play()], domain)
    assert literals(model) == literals(domain.truth)


def test_single_transitions_may_each_have_wrong_records_of_their_own():
    rng = Random(0)
    singles = [misrecorded([step], ferry.truth, 0.05, rng) for step in joined(ferry.play(episodes=5))]
    assert literals(learned(singles, ferry)[0]) == literals(ferry.truth)


def test_wrong_records_are_told_from_failures():
    rng = Random(0)
    episodes = [misrecorded(episode, locks.truth, 0.01, rng) for episode in locks.play(episodes=20, failures=0.5)]
    assert literals(learned(episodes, locks)[0]) == literals(locks.truth)


@pytest.mark.parametrize("domain", [briefcase, gripper], ids=["universal", "deictic"])
def test_wrong_records_are_told_from_effects_beyond_strips(domain):
    rng = Random(0)
    model, remarks = learned([misrecorded(episode, domain.truth, 0.02, rng) for episode in domain.play(size=6)], domain)
    assert "seemed wrong" in remarks
    for step in joined(domain.play(episodes=3, seed=99)):
        assert model.predict(step.state, step.action).probability(step.next) > 0.9


def test_an_effect_seen_once_is_believed_when_later_states_bear_it_out():
    """Only one room is ever locked when `unlock` is tried, among many wrong records of the doors."""
    truth = rulekit.parse(str(locks.truth).replace(" and locked(s)", ""))
    state, rng, episodes = locks.level(Random(0), 4), Random(0), []
    for locked in [[("locked", "room1")], [], [], []]:
        now, episode = state.updated(remove=[f for f in state.facts if f[0] == "locked"], add=locked), []
        for name, *rooms in [("go", 0, 3), ("go", 3, 0), ("go", 0, 3), ("go", 3, 0), ("unlock", 0, 1)] * 4:
            action = rulekit.Action(name, tuple(f"room{n}" for n in rooms))
            episode.append(rulekit.Transition(now, action, now := truth.evaluator.successor(now, action)))
        episodes.append(misrecorded(episode, truth, 0.03, rng))
    assert "unlock then not locked(x1)" in literals(learned(episodes, locks)[0])
