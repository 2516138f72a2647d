"""Worlds with luck in them."""

from tests.learners.puzzles.crowds import boxes
from tests.learners.puzzles.level import WAYS, plus


def slippery_boxes(level, rng):
    return boxes(level, rng, grip=0.7)


def ice(level, rng):
    """On ice, one step in five goes to each side."""
    level.walls()
    player = level.put("player")
    for _ in range(2 * level.size):
        level.put("ice")

    def step(action):
        x, y = WAYS[action]
        slips = [(y, x), (-y, -x)] if level.at(player.pos, "ice") else []
        level.walk(player, rng.choice([(x, y)] * 3 + slips))

    return WAYS, step


def tide(level, rng):
    """All the boats drift together, or none does."""
    boats = [level.put("boat") for _ in range(3)]

    def step(action):
        drift = int(rng.random() < 0.25)
        for boat in boats:
            boat.pos = plus(boat.pos, (drift, 0))

    return ["wait", "whistle"], step


def wanderer(level, rng):
    """A ghost takes any of the free ways, each as likely as the others."""
    level.walls()
    ghost = level.put("ghost")

    def step(action):
        free = [way for way in WAYS.values() if not level.at(plus(ghost.pos, way), "wall")]
        level.walk(ghost, rng.choice(free or [(0, 0)]))

    return ["tick"], step


def dice(level, rng):
    cup = [level.add("die", face=rng.randint(1, 6), held=rng.random() < 0.3) for _ in range(3)]

    def step(action):
        for die in cup:
            die.face = die.face if die.held else rng.randint(1, 6)

    return ["roll"], step


def machine(level, rng):
    """It breaks down less often when it is oiled."""
    machine = level.add("machine", broken=False, oiled=rng.random() < 0.5, made=0)

    def step(action):
        if action == "run" and not machine.broken:
            if rng.random() < (0.1 if machine.oiled else 0.4):
                machine.broken = True
            else:
                machine.made += 1
        elif action == "fix" and rng.random() < 0.8:
            machine.broken = False

    return ["run", "run", "fix"], step


def respawn(level, rng):
    """Food that is eaten turns up anywhere."""
    level.walls(0)
    player, food = level.put("player", score=0), level.put("food")

    def step(action):
        if level.walk(player, WAYS[action]) and player.pos == food.pos:
            player.score, food.pos = player.score + 1, rng.choice(level.free)

    return WAYS, step
