from itertools import islice, pairwise

import pytest

from rulekit.analysis.rollouts import episodes, rollout_error
from rulekit.errors import RulekitError
from rulekit.formats.rules import parse_model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.incline import Incline


def at(position):
    return State.of([Object(0, "cart", {"x": position}), Object(1, "post", {"x": 0})])


def drive(*positions):
    return [Transition(at(a), Action("go"), at(b)) for a, b in pairwise(positions)]


def model(limit):
    head = "rulekit 1 class cart(x: int) class post(x: int) action go"
    return parse_model(f"{head} rule go for c: cart if c.x != {limit} then c.x += 1", "cart.rules")


def test_one_wrong_step_compounds():
    error = rollout_error(model(limit=1), drive(0, 1, 2, 3) + drive(5, 6, 7, 8))
    assert error.compound == [0, 0.25, 0.5]
    assert error.exact == 0.5


def test_episodes_end_at_a_jump_and_at_the_length():
    assert [len(episode) for episode in episodes(drive(0, 1, 2, 3) + drive(7, 8), 2)] == [2, 1, 1]
    assert [len(episode) for episode in episodes(islice(Incline().transitions(), 24), 100)] == [8, 8, 8]


def test_no_episode_is_no_score():
    with pytest.raises(RulekitError, match="no episode"):
        rollout_error(model(limit=1), [])


def test_hidden_attributes_are_not_compared_and_triples_will_do():
    head = "rulekit 2 class cart(x: int, hidden wear: int = 0) class post(x: int) action go"
    worn = parse_model(f"{head} rule go for c: cart then c.x += 1, c.wear += 1", "cart.rules")
    error = rollout_error(worn, [(step.state, "go", step.next) for step in drive(0, 1, 2)])
    assert (error.compound, error.exact) == ([0, 0], 1)


def test_a_wrong_fact_counts_against_its_objects():
    idle = parse_model("rulekit 1 class cart(x: int) class post(x: int) relation parked(cart) action go", "cart.rules")
    assert rollout_error(idle, [(at(0), "go", at(0).updated(add=[("parked", 0)]))]).compound == [0.5]
