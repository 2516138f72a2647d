"""Each game here is plain Python over sets of cells. Rules from small levels must hold in larger ones."""

from random import Random

import numpy as np
import pytest

import rulekit
from rulekit.formats.rules import parse_model
from rulekit.runtime.memory import completed
from rulekit.runtime.plain import as_state
from rulekit.runtime.tracking import Tracker
from rulekit.runtime.transition import Action

STEPS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
SIDEWAYS = ["left", "right", "wait"]


def plus(cell, step):
    return cell[0] + step[0], cell[1] + step[1]


def frame(size, kinds):
    held = [[[kind for kind in kinds if (x, y) in kinds[kind]] for x in range(size[0])] for y in range(size[1])]
    signs = {tuple(own): chr(65 + n) for n, own in enumerate(own for row in held for own in row)}
    legend = {sign: [*own] for own, sign in signs.items()}
    return {"legend": legend, "grid": ["".join(signs[tuple(own)] for own in row) for row in held]}


def recorded(game, size, episodes, seed, length=15):
    rng, lines = Random(seed), []
    for episode in range(episodes):
        level, over = game(size, rng), False
        for _ in range(length):
            lines.append(frame(size, level.kinds) | {"episode": episode, "action": rng.choice(level.actions)})
            lines[-1]["reward"], over = level.press(lines[-1]["action"]) or (0, False)
            if over:
                break
        lines.append(frame(size, level.kinds) | {"episode": episode, "terminal": over})
    return lines


class Room:
    """Walls all round, and things in random cells. Nothing happens."""

    actions, things = [*STEPS], ()

    def __init__(self, size, rng):
        cells = [(x, y) for x in range(size[0]) for y in range(size[1])]
        floor = [(x, y) for x, y in cells if 0 < x < size[0] - 1 and 0 < y < size[1] - 1]
        self.kinds = {"wall": {*cells} - {*floor}}
        rng.shuffle(floor)
        for kind in ("player", "wall", *self.things * (len(floor) // 16)):
            self.kinds.setdefault(kind, set()).add(floor.pop())

    def push(self, step):
        """The player and the whole row of crates before it."""
        (player,), crates = self.kinds["player"], self.kinds["crate"]
        end = ahead = plus(player, step)
        while end in crates:
            end = plus(end, step)
        if end not in self.kinds["wall"]:
            self.kinds |= {"player": {ahead}, "crate": (crates | {end}) - {ahead}}


class Rows(Room):
    things = ("crate",) * 5 + ("target",)

    def press(self, key):
        self.push(STEPS[key])
        return 0, self.kinds["target"] <= self.kinds["crate"]


class Falling(Room):
    """After the player's step, the crate falls until it rests on a wall or on the player."""

    things = ("crate",)

    def __init__(self, size, rng):
        super().__init__(size, rng)
        self.kinds["crate"] = {min(self.kinds["crate"])}

    def press(self, key):
        (player,), (crate,) = self.kinds["player"], self.kinds["crate"]
        if plus(player, STEPS[key]) not in self.kinds["wall"] | {crate}:
            player = plus(player, STEPS[key])
        while plus(crate, (0, 1)) not in self.kinds["wall"] | {player}:
            crate = plus(crate, (0, 1))
        self.kinds |= {"player": {player}, "crate": {crate}}


class Ice(Room):
    """The player slides to the next wall, and lights the lamp on which it stops."""

    things = ("dark",) * 6

    def press(self, key):
        (player,) = self.kinds["player"]
        while plus(player, STEPS[key]) not in self.kinds["wall"]:
            player = plus(player, STEPS[key])
        lit = self.kinds.get("lit", set()) | (self.kinds["dark"] & {player})
        self.kinds |= {"player": {player}, "lit": lit, "dark": self.kinds["dark"] - lit}


@pytest.mark.parametrize(("game", "most_rules"), [(Rows, 2), (Falling, 2), (Ice, 2)])
def test_a_game_is_learned_in_small_rooms_and_holds_in_large_ones(game, most_rules):
    model = rulekit.learn(recorded(game, (6, 6), 120, seed=0))
    scores = rulekit.evaluate(model, recorded(game, (10, 8), 20, seed=1))
    assert (scores.wrong, scores.wrong_endings) == (0, 0) and len(model.rules) <= most_rules
    assert not model.schema.hidden and parse_model(str(model)) == model


def test_a_win_asks_for_a_crate_on_every_target():
    model = rulekit.learn(recorded(Rows, (8, 6), 60, seed=0) + recorded(Rows, (10, 6), 150, seed=1))
    legend = {"#": ["wall"], ".": [], "@": ["player"], "o": ["crate"], "x": ["target"]}
    plan = rulekit.plan(model, {"legend": legend, "grid": ["#########", "#@oo..xx#", "#########"]})
    assert [action.name for action in plan.actions] == ["right"] * 4


class Field:
    """No walls. The player walks along the lowest row."""

    actions = SIDEWAYS

    def __init__(self, size, rng):
        self.width, self.height, self.time, self.rng = *size, 0, rng
        self.kinds = {"player": {(rng.randrange(self.width), self.height - 1)}}

    def walk(self, key):
        ((x, y),) = self.kinds["player"]
        self.kinds["player"] = {(min(max(x + STEPS.get(key, (0, 0))[0], 0), self.width - 1), y)}
        self.time += 1


class Traffic(Field):
    """Carts go round, one cell on every third step."""

    def __init__(self, size, rng):
        super().__init__(size, rng)
        self.kinds["cart"] = {(rng.randrange(self.width), y) for y in range(self.height - 1)}

    def press(self, key):
        self.walk(key)
        if self.time % 3 == 0:
            self.kinds["cart"] = {((x + 1) % self.width, y) for x, y in self.kinds["cart"]}


class Gun(Field):
    """A shot flies up at once, and the gun then needs six steps."""

    actions, ready = [*SIDEWAYS, "fire"], 0

    def press(self, key):
        self.walk(key)
        shots = self.kinds.get("shot", set())
        if key == "fire" and self.time >= self.ready:
            shots, self.ready = shots | self.kinds["player"], self.time + 6
        self.kinds["shot"] = {(x, y - 1) for x, y in shots if y}


class Ball(Field):
    """It rests for a step where it bounces. The frame does not show its way."""

    def __init__(self, size, rng):
        super().__init__(size, rng)
        self.kinds["ball"], self.way = {(rng.randrange(self.width), 0)}, 1

    def press(self, key):
        self.walk(key)
        ((x, y),) = self.kinds["ball"]
        if 0 <= x + self.way < self.width:
            self.kinds["ball"] = {(x + self.way, y)}
        else:
            self.way *= -1


@pytest.mark.parametrize("game", [Traffic, Gun, Ball])
def test_what_the_frames_hide_becomes_one_hidden_attribute(game):
    model = rulekit.learn(recorded(game, (6, 4), 25, seed=0, length=40))
    assert len(model.schema.hidden["grid"]) == 1 and not model.stochastic
    assert rulekit.evaluate(model, recorded(game, (9, 5), 4, seed=1, length=60)).wrong == 0


class Cliff(Field):
    """A stone falls on one in five who stand at the left edge. The coin under the lowest right cell pays."""

    def __init__(self, size, rng):
        super().__init__(size, rng)
        self.kinds |= {"stone": set(), "coin": {(self.width - 1, self.height - 1)}}

    def press(self, key):
        self.walk(key)
        if min(self.kinds["player"])[0] == 0 and self.rng.random() < 0.2:
            self.kinds["stone"] = self.kinds["player"]
        return int(self.kinds["coin"] == self.kinds["player"]), bool(self.kinds["stone"])


def test_an_ending_that_nothing_foretells_gets_a_chance():
    model = rulekit.learn(recorded(Cliff, (5, 2), 150, seed=0))

    def after(x, action):
        return model.predict(frame((5, 2), {"player": {(x, 1)}, "coin": {(4, 1)}}), action)

    assert after(1, "left").end_probability == pytest.approx(0.2, abs=0.05)
    assert (after(1, "right").end_probability, after(1, "right").reward, after(3, "right").reward) == (0, 0, 1)


def test_a_timer_that_is_off_falls_back_into_step():
    model = parse_model("""rulekit 2
        class grid(size: int[2], hidden since: int = 0) class cart(position: int[2]) action wait
        rule wait for g: grid, c: cart if g.since >= 3 then c.position += (1, 0), g.since := 0
        rule wait at stage 2 for g: grid then g.since += 1""")
    tracker, believed = Tracker(model), []
    first, *others = (as_state(frame((9, 1), {"cart": {(x, 0)}})) for x in (0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 3))
    state = completed(first, model.schema)
    for seen in others:
        state = tracker.followed(state, Action("wait"), model.predict(state, "wait"), seen)
        believed.append(state.grid["since"])
    assert believed == [1, 2, 3, 1, 2, 1, 2, 3, 3, 1]


def test_a_wrong_heading_is_reversed():
    model = parse_model("""rulekit 2
        class grid(size: int[2], hidden dx: int = 1) class ball(position: int[2]) action wait
        rule wait for g: grid, b: ball then b.position += (g.dx, 0), g.dx := -g.dx when b.position[0] = 1""")
    before, after = (as_state(frame((9, 1), {"ball": {(x, 0)}})) for x in (6, 5))
    before = completed(before, model.schema)
    assert Tracker(model).followed(before, Action("wait"), model.predict(before, "wait"), after).grid["dx"] == -1


@pytest.mark.parametrize("rare_first", [False, True])
def test_repeated_steps_count_each_time(rare_first):
    still = {"stone": {(1, 0)}, "moss": {(0, 0), (2, 0)}}
    steps = [(frame((3, 1), still), "go", frame((3, 1), still))] * 20
    paid = [rulekit.Transition(as_state(a), Action(b), as_state(c), False, 1) for a, b, c in steps]
    rare = [rulekit.Transition(paid[0].state, paid[0].action, paid[0].next, True, 0)]
    model = rulekit.learn(rare + paid if rare_first else paid + rare)
    assert model.predict(paid[0].state, "go").reward == 1 and rulekit.evaluate(model, paid).wrong_endings == 0


def test_an_attribute_that_changes_gets_a_remark():
    lines = [frame((2, 1), {"a": {(0, 0)}}) | {"action": "go", "attributes": {"lives": n}} for n in (3, 3, 2)]
    learner = rulekit.Mdl().fit(rulekit.transitions([line | {"episode": 0} for line in lines]))
    assert "No rule explains the frame's `lives`" in learner.remarks()[0]


def test_no_name_of_a_kind_is_special():
    def renamed(line):
        names = {"wall": "the outside", "dark": "fired 1.0"}
        return line | {"legend": {sign: [names.get(k, k) for k in kinds] for sign, kinds in line["legend"].items()}}

    model = rulekit.learn([*map(renamed, recorded(Ice, (6, 6), 60, seed=0))])
    assert rulekit.evaluate(model, [*map(renamed, recorded(Ice, (8, 8), 5, seed=1))]).wrong == 0


def test_a_chance_of_ending_comes_after_a_reward_has_reset_its_timer():
    """Rewards and endings come at random, and a lamp shines three steps after each reward."""
    rng, steps, x, since = Random(0), [], 0, 9

    def frame():
        return np.stack([np.eye(1, 6, x), np.eye(1, 6) * (since == 3)], axis=2).astype(bool)

    for _ in range(1500):
        before, action = frame(), rng.choice(["left", "right"])
        x = min(max(x + (1 if action == "right" else -1), 0), 5)
        since = 0 if rng.random() < 0.1 else since + 1
        ended = rng.random() < 0.02
        steps.append({"state": before, "action": action, "next": frame(), "reward": int(not since), "terminal": ended})
        x, since = (0, 9) if ended else (x, since)
    model = rulekit.learn(steps)
    assert "since_reward" in str(model)
    assert 0.01 < model.predict(steps[0]["state"], "left").end_probability < 0.04
