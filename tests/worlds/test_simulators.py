from collections import Counter
from itertools import islice
from random import Random

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulekit
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action
from rulekit.worlds.catalog import make_world
from rulekit.worlds.maze import random_maze

CLASSES = {"#": "wall", "P": "player", "G": "guard", "X": "gate", "1": "P1", "2": "P2", "f": "fish"}


def level(*rows):
    cells = [(mark, (x, y)) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark != "."]
    return State.of(
        Object(CLASSES[mark] + ("" if mark in "PG12" else str(cell)), CLASSES[mark], {"position": cell})
        for mark, cell in cells
    )


def positions(state, cls):
    return [thing["position"] for thing in state.group(cls)]


@given(st.integers(5, 14), st.floats(0, 0.9), st.integers())
def test_a_maze_is_closed_and_connected(size, share, seed):
    count = int(share * (size - 2) ** 2)
    maze = random_maze(size, count, Random(seed))
    grid = nx.grid_2d_graph(size, size)
    walls = {wall["position"] for wall in maze.walls}
    assert len(walls) == 4 * (size - 1) + count
    assert sorted([*walls, *maze.free]) == sorted(grid)
    assert all(0 < x < size - 1 and 0 < y < size - 1 for x, y in maze.free)
    assert nx.is_connected(grid.subgraph(maze.free))


def test_every_connected_maze_can_be_drawn():
    inside = nx.grid_2d_graph(range(1, 4), range(1, 4))
    rests = (frozenset(inside) - {a, b} for a in inside for b in inside if a != b)
    rng = Random(0)
    drawn = {frozenset(random_maze(5, 2, rng).free) for _ in range(1000)}
    assert drawn == {rest for rest in rests if nx.is_connected(inside.subgraph(rest))}


@pytest.mark.parametrize(
    ("spec", "counts"),
    [
        ("walls:size=128", {"player": 1, "wall": 5270}),
        ("doors:size=12,doors=14", {"player": 1, "door": 14, "wall": 74}),
        ("fish:fish=3", {"fish": 3, "wall": 38}),
        ("players:n=2", {"P1": 1, "P2": 1, "wall": 38}),
        ("lights:fewest=30,lights=30", {"switch": 1, "light": 30}),
        ("paths:n=10,cells=200", {"player": 1, "path": 200}),
    ],
)
def test_parameters_set_the_counts(spec, counts):
    assert Counter(thing.cls for thing in make_world(spec).start(0).state.objects) == counts


def test_doors_of_two_colours_never_touch():
    for seed in range(50):
        state = make_world("doors:doors=13").start(seed).state
        colors = {door["position"]: door["color"] for door in state.group("door")}
        assert positions(state, "player")[0] not in colors
        for (x, y), color in colors.items():
            assert colors.get((x + 1, y), color) == colors.get((x, y + 1), color) == color


def test_doors_follows_its_written_rules(examples):
    model = rulekit.load(examples / "doors.rules")
    for seen in islice(make_world("doors:doors=10").transitions(), 1000):
        assert model.predict(seen.state, seen.action).probability(seen.next) == 1


def test_fish_follows_its_written_rules(examples):
    model = rulekit.load(examples / "fish.rules")
    for seen in islice(make_world("fish").transitions(), 200):
        (alternatives,) = seen.truth
        for chance, state in alternatives:
            assert model.predict(seen.state, seen.action).probability(state) == pytest.approx(chance)


def test_a_blocked_fish_stays():
    world, rng, corner = make_world("fish"), Random(0), level(".#.", "#f.")
    ends = Counter(positions(world.step(corner, Action("MOVE"), rng), "fish")[0] for _ in range(2000))
    assert {cell: n / 2000 for cell, n in ends.items()} == pytest.approx(
        {(1, 1): 0.5, (2, 1): 0.25, (1, 2): 0.25}, abs=0.04
    )


@pytest.mark.parametrize(
    ("spec", "row", "action", "cls", "x"),
    [
        ("walls", "P.", "MOVE_RIGHT", "player", 1),
        ("walls", "P#", "MOVE_RIGHT", "player", 0),
        ("moves", ".P", "LEFT_3", "player", 0),
        ("players", "12", "P1_RIGHT", "P1", 1),
        ("players", "12", "P1_RIGHT", "P2", 1),
        ("complex", "PX", "PLAYER_RIGHT", "player", 0),
        ("complex", "PG", "PLAYER_RIGHT", "player", 1),
        ("complex", "PG", "GUARD_LEFT", "guard", 1),
        ("complex", "PGX", "GUARD_RIGHT", "guard", 2),
        ("complex", "PX.", "JUMP_RIGHT", "player", 2),
        ("complex", "PXX", "JUMP_RIGHT", "player", 0),
        ("complex", "PX#", "JUMP_RIGHT", "player", 0),
        ("complex", "P..", "JUMP_RIGHT", "player", 0),
    ],
)
def test_what_blocks_a_move(spec, row, action, cls, x):
    assert positions(make_world(spec).step(level(row), Action(action), Random()), cls) == [(x, 0)]


def test_a_floor_switch_toggles_on_any_action_taken_on_it():
    world = make_world("complex")
    state = level("P.G").updated([Object("s", "switch", {"position": (0, 0), "on": 0})])
    lit = []
    for action in ("GUARD_UP", "JUMP_UP", "PLAYER_RIGHT", "PLAYER_LEFT"):
        state = world.step(state, Action(action), Random())
        lit.append(state.find("s")["on"])
    assert lit == [1, 0, 1, 1]


def test_the_switch_toggles_the_light_on_its_channel():
    for seen in islice(make_world("lights:steps=20").transitions(), 300):
        (switch,) = seen.state.group("switch")
        toggled = [before["channel"] for before, _ in seen.changed_objects() if before.cls == "light"]
        tuned = seen.action.name == "SWITCH" and 0 <= switch["channel"] < len(seen.state.group("light"))
        assert toggled == [switch["channel"]] * tuned
        assert seen.next.find(switch.id)["channel"] - switch["channel"] == {"INCR": 1, "DECR": -1}.get(
            seen.action.name, 0
        )


def test_the_player_moves_onto_paths_only():
    for seen in islice(make_world("paths:n=2,steps=20").transitions(), 300):
        (target,) = map(list, positions(seen.state, "player"))
        target[int(seen.action.name[-1])] += int(seen.action.name[-2] + "1")
        free = tuple(target) in positions(seen.state, "path")
        assert positions(seen.next, "player") == ([tuple(target)] if free else positions(seen.state, "player"))


def test_the_default_goal_is_the_farthest_cell():
    state = level("#####", "#P..#", "###.#", "#...#", "#####")
    assert make_world("walls").goal(state, Random()) == "exists p: player (p.position = (1, 3))"
