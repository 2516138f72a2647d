from itertools import islice
from random import Random

import pytest

from rulekit.errors import RulekitError
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.belts import Belts
from rulekit.worlds.catalog import make_world
from rulekit.worlds.incline import Incline


def after(spec, action="step", **cells):
    """Where everything is after one step."""
    things = [
        Object(name, "agent", {"position": cell})
        if name == "agent"
        else Object(name, "thing", {"color": name, "position": cell})
        for name, cell in cells.items()
    ]
    state = make_world(spec).step(State.of(things), Action(action), Random(0))
    return {name: state.find(name)["position"] for name in cells}


def test_balls_roll_away_from_the_ridge_until_the_ends():
    assert after("incline", green=5, yellow=6, red=2) == {"green": 4, "yellow": 7, "red": 2}
    assert after("incline", green=0, yellow=11) == {"green": 0, "yellow": 11}
    assert after("incline:length=20,ridge=3", green=3, yellow=18) == {"green": 4, "yellow": 19}


def test_a_ball_blocks_a_ball_in_one_variant_only():
    assert after("incline", green=4, yellow=3) == {"green": 4, "yellow": 2}
    assert after("incline:blockers=fixed", green=4, yellow=3) == {"green": 3, "yellow": 2}
    assert after("incline:blockers=fixed", green=4, red=3) == {"green": 4, "red": 3}


def test_the_agent_neither_blocks_nor_is_blocked():
    assert after("incline-agent", "left", agent=3, green=4, red=2) == {"agent": 2, "green": 3, "red": 2}


def test_a_grab_carries_uphill_and_frees_a_ball_a_step_later():
    assert after("incline-agent", "grab_right", agent=5, yellow=5) == {"agent": 6, "yellow": 6}
    assert after("incline-agent", "grab_left", agent=3, red=3, green=4) == {"agent": 2, "red": 2, "green": 4}
    assert after("incline-agent", "grab_left", agent=0, red=0) == {"agent": 0, "red": 0}


def test_balls_roll_down_to_the_floor_of_the_valley():
    assert after("incline-valley", "left", agent=9, green=0, yellow=11) == {"agent": 8, "green": 1, "yellow": 10}
    assert after("incline-valley", "left", agent=9, green=4, yellow=7) == {"agent": 8, "green": 5, "yellow": 6}
    assert after("incline-valley", "left", agent=9, green=5) == {"agent": 8, "green": 5}
    assert after("incline-valley", "left", agent=9, green=6) == {"agent": 8, "green": 6}


def test_in_the_valley_a_freed_ball_rolls_in_the_same_step():
    assert after("incline-valley", "grab_left", agent=8, purple=8, green=9) == {"agent": 7, "purple": 7, "green": 8}
    assert after("incline-valley", "left", agent=8, purple=8, green=9) == {"agent": 7, "purple": 8, "green": 9}


def test_colour_and_belt_together_decide():
    assert after("belts", blue=(2, 2), red=(3, 3), gray=(1, 1)) == {
        "blue": (2, 1),
        "red": (2, 3),
        "gray": (1, 1),
    }
    assert after("belts", cyan=(5, 5), orange=(7, 6), blue=(5, 4)) == {
        "cyan": (5, 6),
        "orange": (7, 6),
        "blue": (5, 4),
    }


def test_the_test_split_has_every_start_that_training_lacks():
    assert sum(1 for _ in Incline(split="test").layouts()) == 12 * 11 * 10 * 9 - 6 * 5 * 10 * 9 == 9180


@pytest.mark.parametrize("name", ["incline", "incline-agent", "incline-valley"])
def test_training_keeps_yellow_and_purple_on_the_left(name):
    states = (seen.next for seen in islice(make_world(name).transitions(), 2000))
    pairs = {(thing["color"], thing["position"] > 5) for state in states for thing in state.group("thing")}
    assert {color for color, right in pairs if right} == {"green", "red"}
    assert len(pairs) == 6


def test_belts_hold_out_nine_pairs_of_colour_and_belt():
    def pairs(world):
        things = (thing for seen in islice(world.transitions(), 300) for thing in seen.next.objects)
        return {(thing["color"], world.belt(thing["position"])) for thing in things}

    assert (len(pairs(Belts())), len(pairs(Belts(split="test")))) == (15, 24)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("incline:split=dev", "choose from train, test, all"),
        ("incline:rolling=red", "none twice"),
        ("incline:unseen=pink", "`unseen` must name"),
        ("incline:ridge=12", "from 2 to 11"),
        ("incline:length=4,rolling=a+b+c", "for these colours"),
        ("belts:size=4,things=17", "at size 4"),
    ],
)
def test_bad_parameters_are_named(spec, said):
    with pytest.raises(RulekitError, match=said):
        make_world(spec)
