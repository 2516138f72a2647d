"""Worlds in which many things move, change or vanish."""

from itertools import product

from tests.learners.puzzles.level import WAYS, plus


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


def holes(level, rng):
    """A box that is pushed into a hole fills it, and both are gone."""
    level.walls(0)
    player = level.put("player")
    for _ in range(level.size - 1):
        level.put("box"), level.put("hole")

    def step(action):
        ahead, beyond = (level.at(plus(player.pos, WAYS[action], n), "wall", "box", "hole") for n in (1, 2))
        if ahead and (ahead.cls != "box" or (beyond and beyond.cls != "hole")):
            return
        level.walk(player, WAYS[action])
        if ahead and beyond:
            level.things = [thing for thing in level.things if thing not in (ahead, beyond)]
        elif ahead:
            ahead.pos = plus(ahead.pos, WAYS[action])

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


def patrol(level, rng):
    """Guards turn back at walls. A lever beside the player swaps all the gates."""
    level.walls()
    player = level.put("player")
    guards = [level.put("guard", way=rng.choice(list(WAYS.values()))) for _ in range(2)]
    gates = [level.put("gate", open=rng.random() < 0.5) for _ in range(3)]
    for _ in range(3):
        level.put("lever")

    def step(action):
        for guard in guards:
            if not level.walk(guard, guard.way):
                guard.way = plus((0, 0), guard.way, -1)
        if action == "pull":
            for gate in gates if any(level.at(plus(player.pos, way), "lever") for way in WAYS.values()) else ():
                gate.open = not gate.open
        elif not (gate := level.at(plus(player.pos, WAYS[action]), "gate")) or gate.open:
            level.walk(player, WAYS[action])

    return [*WAYS, "pull"], step


def snake(level, rng):
    """Each link goes where the one before it was."""
    level.walls(0)
    y = rng.randrange(1, level.size - 1)
    head = level.add("head", pos=(level.size - 3, y))
    links = [level.add("link", pos=(level.size - 3 - n, y), rank=n) for n in range(1, level.size - 3)]

    def step(action):
        trail = [thing.pos for thing in (head, *links)]
        if not level.at(plus(head.pos, WAYS[action]), "link") and level.walk(head, WAYS[action]):
            for link, pos in zip(links, trail):
                link.pos = pos

    return WAYS, step


def sliding_tiles(level, rng):
    gap = level.put("gap")
    for number in range(len(level.free)):
        level.put("tile", number=number)

    def step(action):
        if tile := level.at(plus(gap.pos, WAYS[action]), "tile"):
            tile.pos, gap.pos = gap.pos, tile.pos

    return WAYS, step


def robots(level, rng):
    """An action names the robot that moves."""
    level.walls()
    team = {robot.id: robot for robot in (level.put("robot") for _ in range(level.size - 3))}

    def step(action, name):
        if not level.at(plus(team[name].pos, WAYS[action]), "robot"):
            level.walk(team[name], WAYS[action])

    return [*product(WAYS, team)], step


def bombs(level, rng):
    """A bomb counts down, and then takes the crates beside it along."""
    for _ in range(3):
        level.put("bomb", fuse=rng.randrange(10))
    for _ in range(2 * level.size):
        level.put("crate")

    def step(action):
        for bomb in [thing for thing in level.things if thing.cls == "bomb"]:
            bomb.fuse -= 1
            if bomb.fuse < 0:
                hit = [bomb, *(level.at(plus(bomb.pos, way), "crate") for way in WAYS.values())]
                level.things = [thing for thing in level.things if thing not in hit]

    return ["tick"], step


def shooter(level, rng):
    """A shot takes a life from every target in the same column, above."""
    ship = level.put("ship", shots=rng.randrange(6))
    for _ in range(level.size):
        level.put("target", lives=rng.randint(1, 3))

    def step(action):
        if action != "fire":
            ship.pos = plus(ship.pos, WAYS[action])
        elif ship.shots:
            ship.shots -= 1
            for target in level.things[1:]:
                target.lives -= target.pos[0] == ship.pos[0] and target.pos[1] < ship.pos[1]
            level.things = [thing for thing in level.things if thing is ship or thing.lives]

    return ["left", "right", "fire"], step


def lights_out(level, rng):
    lamps = {lamp.id: lamp for lamp in (level.put("lamp", lit=rng.random() < 0.5) for _ in level.free[:])}

    def step(action, pressed):
        for lamp in lamps.values():
            lamp.lit ^= sum(map(abs, plus(lamp.pos, lamps[pressed].pos, -1))) <= 1

    return [*product(["press"], lamps)], step


def life(level, rng):
    cells = [level.add("cell", pos=pos, alive=rng.random() < 0.4) for pos in product(range(level.size), repeat=2)]

    def step(action):
        living = {cell.pos for cell in cells if cell.alive}
        for cell in cells:
            near = sum(plus(cell.pos, way) in living for way in product((-1, 0, 1), repeat=2) if any(way))
            cell.alive = near == 3 or (near == 2 and cell.alive)

    return ["tick"], step
