"""A small grid game, played at random and written as frames: `python potholes.py > potholes.jsonl`.

The player pushes rocks, a whole row at once. A rock fills the hole that it falls into. To win, fill every hole.
"""

import json
import random

LEGEND = {".": [], "#": ["wall"], "@": ["player"], "o": ["rock"], "_": ["hole"]}
STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


def new_level(rng):
    """The sign in each cell of a small room."""
    width, height = rng.randint(6, 7), rng.randint(5, 6)
    level = {(x, y): "#" for y in range(height) for x in range(width)}
    floor = [(x, y) for x, y in level if 0 < x < width - 1 and 0 < y < height - 1]
    signs = [*("@#ooooo" + "_" * rng.randint(1, 2)).ljust(len(floor), ".")]
    rng.shuffle(signs)
    return level | dict(zip(floor, signs))


def press(level, key):
    (dx, dy), (x, y) = STEPS[key], next(cell for cell, sign in level.items() if sign == "@")
    ahead = end = x + dx, y + dy
    while level[end] == "o":
        end = end[0] + dx, end[1] + dy
    if level[end] == "." or (level[end] == "_" and end != ahead):
        level[end] = "o" if level[end] == "." else "."
        level[x, y], level[ahead] = ".", "@"


def rows(level):
    width, height = (last + 1 for last in max(level))
    return ["".join(level[x, y] for x in range(width)) for y in range(height)]


if __name__ == "__main__":
    rng = random.Random(0)
    print(json.dumps({"legend": LEGEND}))
    for episode in range(100):
        level = new_level(rng)
        for key in rng.choices([*STEPS], k=20):
            if "_" in level.values():
                print(json.dumps({"episode": episode, "grid": rows(level), "action": key}))
                press(level, key)
        print(json.dumps({"episode": episode, "grid": rows(level), "terminal": "_" not in level.values()}))
