"""Worlds without a grid: plain variables, and actions with arguments."""

from itertools import product

from tests.learners.puzzles.level import COLORS, WAYS, plus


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


def workshop(level, rng):
    """Counters with caps, and recipes."""
    shop = level.add(
        "shop", wood=rng.randrange(6), iron=rng.randrange(4), axes=rng.randrange(2), room=rng.randint(5, 9)
    )

    def step(action):
        if action == "chop":
            shop.wood = min(shop.room, shop.wood + (3 if shop.axes else 1))
        elif action == "mine":
            shop.iron = min(5, shop.iron + 1)
        elif action == "forge" and shop.wood >= 2 and shop.iron >= 3:
            shop.wood, shop.iron, shop.axes = shop.wood - 2, shop.iron - 3, shop.axes + 1
        elif action == "sell":
            shop.axes = max(0, shop.axes - 1)

    return ["chop", "mine", "forge", "sell"], step


def bounce(level, rng):
    ball = level.add("ball", pos=(rng.randrange(8), rng.randrange(6)), speed=(rng.choice((1, -1)), rng.choice((1, -1))))

    def step(action):
        ahead = plus(ball.pos, ball.speed)
        inside = [0 <= place < limit for place, limit in zip(ahead, (8, 6))]
        ball.pos = tuple(new if fits else old for new, old, fits in zip(ahead, ball.pos, inside))
        ball.speed = tuple(part if fits else -part for part, fits in zip(ball.speed, inside))

    return ["tick"], step


def racer(level, rng):
    car = level.add("car", pos=(rng.randrange(20), rng.randrange(20)), speed=(0, 0))

    def step(action):
        car.pos = plus(car.pos, car.speed)
        car.speed = tuple(max(-3, min(3, part)) for part in plus(car.speed, WAYS.get(action, (0, 0))))

    return [*WAYS, "coast"], step


def lift(level, rng):
    cabin = level.add("cabin", floor=rng.randrange(level.size), top=level.size - 1, open=False)
    people = [
        level.add("person", floor=rng.randrange(level.size), goal=rng.randrange(level.size), inside=False)
        for _ in range(4)
    ]

    def step(action):
        if action == "door":
            cabin.open = not cabin.open
        elif action == "wait" and cabin.open:
            for person in people:
                person.inside = person.floor == cabin.floor and person.floor != person.goal
        elif action != "wait" and not cabin.open:
            cabin.floor = max(0, min(cabin.top, cabin.floor + (1 if action == "up" else -1)))
            for person in people:
                person.floor = cabin.floor if person.inside else person.floor

    return ["up", "down", "door", "wait"], step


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


def hanoi(level, rng):
    disks = {disk.id: disk for disk in (level.add("disk", size=n, peg=rng.randrange(3)) for n in range(level.size - 3))}

    def step(action, moved, peg):
        disk = disks[moved]
        if not any(other.size < disk.size and other.peg in (peg, disk.peg) for other in disks.values()):
            disk.peg = peg

    return [*product(["move"], disks, range(3))], step


def rooms(level, rng):
    """A graph whose edges are objects, and whose nodes are symbols."""
    names = [f"room {n}" for n in range(level.size - 2)]
    player = level.add("player", at=rng.choice(names))
    ways = [level.add("way", start=a, end=b) for a in names for b in names if a != b and rng.random() < 0.5]

    def step(action, room):
        if any((way.start, way.end) == (player.at, room) for way in ways):
            player.at = room

    return [*product(["go"], names)], step
