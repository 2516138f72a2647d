"""Worlds in which a longer account fits the data too, and `mdl` must find the short one."""

from tests.learners.puzzles.level import COLORS, WAYS, play, plus
from tests.learners.test_mdl import inexact, taught


def check(puzzle, count, rules, steps=12):
    model = taught(play(puzzle, count, steps=steps)).model()
    assert (inexact(model, play(puzzle, 300, seed=99, size=9)), len(model.rules)) == (0, rules), model


def test_a_chain_to_the_object_that_an_effect_reads_is_found_among_many_shorter_queries():
    def tunnels(level, rng):
        level.walls()
        player = level.put("player")
        level.put("tree")
        exits = {channel: level.put("exit", channel=channel) for channel in rng.sample(range(6), 2)}
        for channel in exits:
            level.put("tunnel", channel=channel)

        def step(action):
            if level.walk(player, WAYS[action]) and (tunnel := level.at(player.pos, "tunnel")):
                player.pos = exits[tunnel.channel].pos

        return WAYS, step

    check(tunnels, 800, rules=2)


def test_actions_with_one_effect_keep_conditions_of_their_own():
    def easel(level, rng):
        brush = level.add("brush", pos=(0, 0), color=rng.choice(COLORS), wet=rng.random() < 0.8)
        tiles = [level.add("tile", pos=(n, 0), color=rng.choice(COLORS)) for n in range(level.size - 3)]

        def step(action):
            tile = level.at(brush.pos, "tile")
            if action == "swap":
                tile.color, brush.color = brush.color, tile.color
            elif brush.wet:
                tile.color = brush.color

        brush.pos = rng.choice(tiles).pos
        return ["paint", "swap"], step

    check(easel, 40, rules=2, steps=1)


def test_a_direction_that_an_object_holds_gives_one_rule():
    def currents(level, rng):
        boat = level.put("boat")
        for _ in range(12):
            level.put("current", way=rng.choice(list(WAYS.values())))

        def step(action):
            if action in WAYS:
                boat.pos = plus(boat.pos, WAYS[action])
            elif current := level.at(boat.pos, "current"):
                boat.pos = plus(boat.pos, current.way)

        return [*WAYS, "drift"], step

    check(currents, 600, rules=2)


def test_meeting_an_object_takes_one_rule_for_each_of_the_two():
    def potions(level, rng):
        player = level.put("player", drunk=0)
        for _ in range(8):
            level.put("potion")

        def step(action):
            player.pos = plus(player.pos, WAYS[action])
            if potion := level.at(player.pos, "potion"):
                level.things.remove(potion)
                player.drunk += 1

        return WAYS, step

    check(potions, 200, rules=3)
