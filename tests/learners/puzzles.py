"""Small worlds of many kinds, written without the evaluator, for testing learners on what they were not built for.

A puzzle is a function that draws a level of a given size and returns the actions and a step function. A step
changes the level in place, and returns True if the episode ended.
"""

from itertools import product
from random import Random
from types import SimpleNamespace

from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition

WAYS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
COLORS = ["red", "green", "blue"]


def plus(a, b, times=1):
    return tuple(x + times * y for x, y in zip(a, b))


class Level:
    def __init__(self, rng, size):
        self.rng, self.size, self.things = rng, size, []
        self.free = list(product(range(1, size - 1), repeat=2))
        rng.shuffle(self.free)

    def add(self, cls, **attributes):
        self.things.append(SimpleNamespace(id=f"{cls}{len(self.things)}", cls=cls, **attributes))
        return self.things[-1]

    def put(self, cls, **attributes):
        return self.add(cls, pos=self.free.pop(), **attributes)

    def walls(self, share=0.12):
        for cell in product(range(self.size), repeat=2):
            if {0, self.size - 1} & set(cell):
                self.add("wall", pos=cell)
        for _ in range(int(share * len(self.free))):
            self.put("wall")

    def at(self, pos, *classes):
        return next((thing for thing in self.things if thing.cls in classes and thing.pos == pos), None)

    def walk(self, walker, way):
        if not (stopped := self.at(plus(walker.pos, way), "wall")):
            walker.pos = plus(walker.pos, way)
        return not stopped

    def state(self):
        plain = (dict(vars(thing)) for thing in self.things)
        return State.of(Object(values.pop("id"), values.pop("cls"), values) for values in plain)


def play(puzzle, count, seed=0, size=7, steps=12):
    """So many transitions of random play."""
    rng, transitions = Random(seed), []
    while len(transitions) < count:
        level = Level(rng, size)
        actions, step = puzzle(level, rng)
        state = level.state()
        for _ in range(steps):
            action = rng.choice(list(actions))
            name, *arguments = [action] if isinstance(action, str) else action
            ended = step(name, *arguments) is True
            transitions.append(Transition(state, Action(name, tuple(arguments)), state := level.state(), ended))
            if ended:
                break
    return transitions[:count]


def boxes(level, rng, grip=1.0):
    level.walls()
    player = level.put("player")
    for _ in range(level.size - 1):
        level.put("box")

    def step(action):
        box, beyond = level.at(plus(player.pos, WAYS[action]), "box"), plus(player.pos, WAYS[action], 2)
        if rng.random() < grip and not (box and level.at(beyond, "wall", "box")):
            level.walk(player, WAYS[action])
            if box:
                box.pos = beyond

    return WAYS, step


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


def gravity(level, rng):
    """The player walks or jumps from the ground, and otherwise falls. So do rocks."""
    level.walls(0.25)
    player = level.put("player")
    rocks = [level.put("rock") for _ in range(level.size // 2)]

    def step(action):
        for rock in [rock for rock in rocks if not level.at(plus(rock.pos, (0, 1)), "wall", "rock")]:
            rock.pos = plus(rock.pos, (0, 1))
        if not level.walk(player, (0, 1)) and action in WAYS:
            level.walk(player, WAYS[action])

    return ["left", "right", "up", "wait"], step


def torus(level, rng):
    board = level.add("board", width=rng.randint(3, level.size), height=rng.randint(3, level.size))
    player = level.add("player", pos=(rng.randrange(board.width), rng.randrange(board.height)))

    def step(action):
        x, y = plus(player.pos, WAYS[action])
        player.pos = x % board.width, y % board.height

    return WAYS, step


def chase(level, rng):
    """Ghosts pass through walls towards where the player was: along the row first."""
    level.walls()
    player = level.put("player")
    ghosts = [level.put("ghost") for _ in range(2)]

    def step(action):
        for ghost in ghosts:
            dx, dy = ((a > b) - (a < b) for a, b in zip(player.pos, ghost.pos))
            ghost.pos = plus(ghost.pos, (dx, 0) if dx else (0, dy))
        level.walk(player, WAYS[action])
        return any(ghost.pos == player.pos for ghost in ghosts)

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


def bounce(level, rng):
    ball = level.add("ball", pos=(rng.randrange(8), rng.randrange(6)), speed=(rng.choice((1, -1)), rng.choice((1, -1))))

    def step(action):
        ahead = plus(ball.pos, ball.speed)
        inside = [0 <= place < limit for place, limit in zip(ahead, (8, 6))]
        ball.pos = tuple(new if fits else old for new, old, fits in zip(ahead, ball.pos, inside))
        ball.speed = tuple(part if fits else -part for part, fits in zip(ball.speed, inside))

    return ["tick"], step


def boiler(level, rng):
    """A plain table of variables."""
    room = level.add("room", heat=rng.randrange(100), target=rng.randrange(30, 70), burning=False, mode="off")

    def step(action):
        cold, mode = room.heat < room.target, room.mode
        room.heat += 3 if room.burning else -1 if room.heat > 15 else 0
        room.burning = mode == "boost" or (mode == "auto" and cold)
        if action == "mode":
            room.mode = {"off": "auto", "auto": "boost", "boost": "off"}[mode]
        elif action == "warmer" and room.target < 60:
            room.target += 5

    return ["wait", "mode", "warmer"], step


def jugs(level, rng):
    """Actions with objects as arguments."""
    found = {jug.id: jug for jug in (level.add("jug", size=rng.randint(3, 9), water=0) for _ in range(level.size // 2))}

    def step(action, first, second=None):
        jug = found[first]
        if action == "pour":
            amount = min(jug.water, found[second].size - found[second].water)
            jug.water, found[second].water = jug.water - amount, found[second].water + amount
        else:
            jug.water = jug.size if action == "fill" else 0

    pours = [("pour", a, b) for a in found for b in found if a != b]
    return [*pours, *product(("fill", "fill", "empty"), found)], step


def bank(level, rng):
    """Actions with values as arguments."""
    level.walls()
    account, player = level.add("account", balance=rng.randrange(20), paint="red"), level.put("player")

    def step(action, value):
        if action == "go":
            level.walk(player, value)
        elif action == "paint":
            account.paint = value
        elif action == "deposit" or value <= account.balance:
            account.balance += value if action == "deposit" else -value

    money = product(("deposit", "withdraw"), (1, 2, 5, 8, 13))
    return [*money, *product(["go"], WAYS.values()), *product(["paint"], COLORS)], step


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


def life(level, rng):
    cells = [level.add("cell", pos=pos, alive=rng.random() < 0.4) for pos in product(range(level.size), repeat=2)]

    def step(action):
        living = {cell.pos for cell in cells if cell.alive}
        for cell in cells:
            near = sum(plus(cell.pos, way) in living for way in product((-1, 0, 1), repeat=2) if any(way))
            cell.alive = near == 3 or (near == 2 and cell.alive)

    return ["tick"], step


def skating(level, rng):
    """The player slides until a wall stops it."""
    level.walls()
    player = level.put("player")

    def step(action):
        while level.walk(player, WAYS[action]):
            pass

    return WAYS, step


def satchel(level, rng):
    """The player has room for two gems."""
    player = level.add("player", room=rng.randrange(3))
    gems = {gem.id: gem for gem in (level.add("gem", room=rng.randrange(3), held=False) for _ in range(level.size))}

    def step(action, argument):
        if action == "go":
            player.room = argument
        elif action == "drop" and gems[argument].held:
            gems[argument].held, gems[argument].room = False, player.room
        elif action == "take" and gems[argument].room == player.room and sum(gem.held for gem in gems.values()) < 2:
            gems[argument].held, gems[argument].room = True, -1

    return [*product(["go"], range(3)), *product(("take", "take", "take", "drop"), gems)], step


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


SURE = [boxes, locks, keyring, teleporters, belts, fuel, coins, gravity, torus, chase, pits, plates, bounce]
SURE += [boiler, jugs, bank, terrain, life, skating, satchel]
