from collections import Counter
from itertools import islice
from random import Random

import pytest

from rulekit.formats.rules import parse_condition, parse_model
from rulekit.runtime.transition import Action
from rulekit.worlds.blocks import Blocks


@pytest.fixture(scope="module")
def truth(examples):
    return parse_model((examples / "slippery-blocks.rules").read_text(), "slippery-blocks.rules")


@pytest.mark.parametrize("blocks", [3, 4, 12])
def test_the_example_rules_give_the_true_chances_and_toppling_is_their_noise(truth, blocks):
    for step in islice(Blocks(blocks=blocks).transitions(), 300):
        [alternatives] = step.truth
        prediction = truth.predict(step.state, step.action)
        foreseen = [(float(p), state) for p, state in prediction.outcomes() if state is not None]
        assert [outcome for outcome in foreseen if outcome not in alternatives] == []
        assert sum(p for p, state in alternatives if (p, state) not in foreseen) == pytest.approx(prediction.noise)


def test_every_block_is_in_one_place_and_under_one_block_at_most():
    for step in islice(Blocks(blocks=6, steps=50).transitions(), 1000):
        facts = [fact for fact in step.next.facts if fact != ("wet",)]
        assert sorted(fact[1] for fact in facts) == [f"b{n}" for n in range(1, 7)]
        assert max(Counter(under for _, under in step.next.table("on")).values(), default=0) <= 1


def test_steps_are_drawn_with_their_chances():
    world, rng = Blocks(), Random(0)
    wet = next(state for state in (world.level(rng) for _ in range(20)) if ("wet",) in state.facts)
    dried = sum(world.step(wet, Action("dry"), rng) != wet for _ in range(1000))
    assert 760 < dried < 840


@pytest.mark.parametrize("blocks", [3, 8])
def test_the_goal_does_not_hold_at_the_start(truth, blocks):
    for seed in range(20):
        episode = Blocks(blocks=blocks).start(seed)
        assert not truth.evaluator.compile(parse_condition(episode.goal(), truth))(episode.state)
