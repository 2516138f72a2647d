"""Worlds in which one walker meets things that stay where they are."""

from itertools import product

from tests.learners.puzzles.level import COLORS, WAYS, plus


def locks(level, rng):
    """A key is used by walking onto it. A lock gives way to the colour last picked up."""
    level.walls(0)
    player = level.put("player", holding=rng.choice(["none", *COLORS]))
    for cls in ("key", "lock") * (level.size - 2):
        level.put(cls, color=rng.choice(COLORS))

    def step(action):
        thing = level.at(plus(player.pos, WAYS[action]), "key", "lock")
        if thing and thing.cls == "lock" and thing.color != player.holding:
            return
        level.walk(player, WAYS[action])
        if thing:
            level.things.remove(thing)
            player.holding = thing.color if thing.cls == "key" else "none"

    return WAYS, step


def keyring(level, rng):
    """A door lets through whoever has taken a key of its colour."""
    level.walls(0)
    player = level.put("player")
    keys = [level.put("key", color=rng.choice(COLORS), taken=rng.random() < 0.4) for _ in range(3)]
    for _ in range(level.size):
        level.put("door", color=rng.choice(COLORS))

    def step(action):
        if action == "take":
            for key in keys:
                key.taken |= key.pos == player.pos
        elif not (door := level.at(plus(player.pos, WAYS[action]), "door")) or any(
            key.taken and key.color == door.color for key in keys
        ):
            level.walk(player, WAYS[action])

    return [*WAYS, "take"], step


def teleporters(level, rng):
    level.walls()
    player = level.put("player")
    pads = [level.put("pad", channel=channel) for channel in range(level.size // 3) for _ in range(2)]

    def step(action):
        if level.walk(player, WAYS[action]) and (pad := level.at(player.pos, "pad")):
            player.pos = next(other.pos for other in pads if other is not pad and other.channel == pad.channel)

    return WAYS, step


def portals(level, rng):
    """A portal holds the place that it leads to."""
    level.walls()
    player = level.put("player")
    for _ in range(3):
        level.put("portal", target=level.free.pop())

    def step(action):
        if level.walk(player, WAYS[action]) and (portal := level.at(player.pos, "portal")):
            player.pos = portal.target

    return WAYS, step


def belts(level, rng):
    level.walls()
    player = level.put("player")
    for _ in range(level.size):
        level.put("belt", way=rng.choice(list(WAYS.values())))

    def step(action):
        if belt := level.at(player.pos, "belt"):
            level.walk(player, belt.way)
        elif action in WAYS:
            level.walk(player, WAYS[action])

    return [*WAYS, "wait"], step


def fuel(level, rng):
    level.walls()
    car = level.put("car", fuel=rng.randrange(13))
    for _ in range(level.size - 2):
        level.put("pump")

    def step(action):
        if action == "fill":
            car.fuel = 12 if level.at(car.pos, "pump") else car.fuel
        elif car.fuel >= 2 and level.walk(car, WAYS[action]):
            car.fuel -= 2

    return [*WAYS, "fill"], step


def coins(level, rng):
    level.walls()
    player = level.put("player", score=0)
    for _ in range(rng.randint(1, level.size)):
        level.put("coin", worth=rng.randint(1, 9))

    def step(action):
        if level.walk(player, WAYS[action]) and (coin := level.at(player.pos, "coin")):
            player.score += coin.worth
            level.things.remove(coin)
        return not any(thing.cls == "coin" for thing in level.things)

    return WAYS, step


def pits(level, rng):
    level.walls()
    player, start = level.put("player"), level.put("start")
    for _ in range(level.size - 2):
        level.put("pit")

    def step(action):
        if level.walk(player, WAYS[action]) and level.at(player.pos, "pit"):
            player.pos = start.pos

    return WAYS, step


def plates(level, rng):
    """A gate is open after a step that began with the player or a crate on a plate of its colour."""
    level.walls(0)
    player = level.put("player")
    for color in COLORS:
        level.put("plate", color=color)
    gates = [level.put("gate", color=rng.choice(COLORS), open=False) for _ in range(level.size - 2)]
    pressed = [thing for thing in level.things if thing.cls == "plate"]
    level.add("crate", pos=rng.choice([level.free.pop(), pressed[0].pos, pressed[1].pos]))

    def step(action):
        colors = {plate.color for plate in pressed if level.at(plate.pos, "player", "crate")}
        if not (gate := level.at(plus(player.pos, WAYS[action]), "gate")) or gate.open:
            level.walk(player, WAYS[action])
        for gate in gates:
            gate.open = gate.color in colors

    return WAYS, step


def terrain(level, rng):
    """Every cell is a tile, and its kind says whether it can be entered."""
    for cell in product(range(level.size), repeat=2):
        level.add("tile", pos=cell, kind=rng.choice(["grass", "sand", "road", "mud", "water", "rock"]))
    player = level.put("player")

    def step(action):
        tile = level.at(plus(player.pos, WAYS[action]), "tile")
        if tile and tile.kind not in ("water", "rock"):
            player.pos = tile.pos

    return WAYS, step


def skating(level, rng):
    """The player slides until a wall stops it."""
    level.walls()
    player = level.put("player")

    def step(action):
        while level.walk(player, WAYS[action]):
            pass

    return WAYS, step


def one_way(level, rng):
    """An arrow is entered only along its direction, spikes hurt, and the hurt end the episode."""
    level.walls(0)
    player = level.put("player", health=rng.randint(1, 5))
    for _ in range(level.size - 1):
        level.put("arrow", way=rng.choice(list(WAYS.values())))
        level.put("spike")

    def step(action):
        arrow = level.at(plus(player.pos, WAYS[action]), "arrow")
        if (not arrow or arrow.way == WAYS[action]) and level.walk(player, WAYS[action]):
            player.health -= bool(level.at(player.pos, "spike"))
        return player.health == 0

    return WAYS, step


def compass(level, rng):
    """The heading is a number from 0 to 3."""
    level.walls()
    robot, ways = level.put("robot", heading=rng.randrange(4)), [(1, 0), (0, 1), (-1, 0), (0, -1)]

    def step(action):
        if action == "forward":
            level.walk(robot, ways[robot.heading])
        else:
            robot.heading = (robot.heading + (1 if action == "right" else -1)) % 4

    return ["forward", "forward", "left", "right"], step


def coordinates(level, rng):
    """A place is two numbers, not a vector."""
    level.walls()
    player = level.put("player", paint=0)
    for _ in range(level.size):
        level.put("puddle", paint=rng.randrange(4))
    for thing in level.things:
        thing.x, thing.y = vars(thing).pop("pos")

    def step(action):
        x, y = plus((player.x, player.y), WAYS[action])
        there = {thing.cls: thing for thing in level.things if (thing.x, thing.y) == (x, y)}
        if "wall" not in there:
            player.x, player.y, player.paint = x, y, there.get("puddle", player).paint

    return WAYS, step


def torus(level, rng):
    board = level.add("board", width=rng.randint(3, level.size), height=rng.randint(3, level.size))
    player = level.add("player", pos=(rng.randrange(board.width), rng.randrange(board.height)))

    def step(action):
        x, y = plus(player.pos, WAYS[action])
        player.pos = x % board.width, y % board.height

    return WAYS, step


def ring(level, rng):
    """A fixed board that wraps around, and a clock."""
    player = level.add("player", pos=(rng.randrange(6), rng.randrange(5)), hour=rng.randrange(12))

    def step(action):
        x, y = plus(player.pos, WAYS[action])
        player.pos, player.hour = (x % 6, y % 5), (player.hour + 1) % 12

    return WAYS, step


def wind(level, rng):
    """Each column has a wind of its own, which adds to every step."""
    columns = [level.add("column", x=x, wind=rng.randrange(3)) for x in range(-12, 13)]
    player = level.add("player", pos=(0, rng.randrange(level.size)))

    def step(action):
        player.pos = plus(plus(player.pos, WAYS[action]), (0, columns[player.pos[0] + 12].wind))

    return WAYS, step
