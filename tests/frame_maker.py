"""Random rules about a small grid, random frames, and what follows by brute force."""

from random import Random

import rulekit
from rulekit.runtime.plain import as_state
from rulekit.runtime.state import Object, State
from tests.reference import Reference

LEGEND = {".": [], "a": ["ant"], "b": ["bee"], "#": ["wall"], "x": ["ant", "bee"], "%": ["ant", "wall"]}
ACTIONS = ("right", "up", "wait")
HEAD = """rulekit 2
class grid(size: int[2])
class bug(position: int[2])
class ant extends bug
class bee extends bug
class wall(position: int[2])
relation lit()
action right with step = (1, 0)
action up with step = (0, -1)
action wait with step = (0, 0)
define row(b: bug, step: int[2]) =
  exists w: wall (w.position + step = b.position) or exists c: bug (c.position + step = b.position and row(c, step))
define inside(c: int[2]) = exists g: grid (c[0] >= 0 and c[1] >= 0 and c[0] < g.size[0] and c[1] < g.size[1])
define joined(b: bug) =
  b.position[0] = 0 or exists c: bug (joined(c) and c.position - b.position in {(0, 1), (0, -1), (1, 0), (-1, 0)})
"""
WAYS = "{(0, -1), (0, 1), (-1, 0), (1, 0)}"
TYPES = ("ant", "bee", "bug", "wall", "ant | wall")


def random_frame(rng, signs="....aab#x%"):
    width, height = rng.randint(1, 4), rng.randint(1, 3)
    return as_state({"legend": LEGEND, "grid": ["".join(rng.choices(signs, k=width)) for _ in range(height)]})


def cells(state):
    return frozenset((thing.cls, thing["position"]) for thing in state.objects if "position" in thing.attributes)


class FrameReference(Reference):
    """After each stage, only the set of kinds in cells is kept."""

    def written(self, writes):
        state, (width, height) = super().written(writes), self.state.grid["size"]
        inside = sorted((kind, (x, y)) for kind, (x, y) in cells(state) if 0 <= x < width and 0 <= y < height)
        things = [Object(f"{kind}@{x},{y}", kind, {"position": (x, y)}) for kind, (x, y) in inside]
        return State.of([*things, self.state.grid], state.facts)

    def normal(self, state):
        return cells(state), frozenset(state.facts)


class RuleMaker:
    def __init__(self, rng: Random, arcade=False):
        """An `arcade` model has rewards, and hidden attributes on its grid."""
        self.rng, self.serial, self.arcade = rng, 0, arcade

    def model(self, chance=False):
        stages = [1, 1, 1] if chance else sorted(self.rng.choices([1, 1, 2], k=3))
        rules = [self.rule(stage, chance) for stage in stages[: self.rng.randint(1, 3)]]
        goal = RuleMaker(self.rng).condition([], 2).replace("step", "(0, 1)")
        hidden = ", hidden tick: int = 1, hidden aim: int[2] = (1, 0), hidden on: bool = false" * self.arcade
        return rulekit.parse(
            "\n".join([HEAD.replace("size: int[2]", f"size: int[2]{hidden}"), *rules, f"ends when {goal}"])
        )

    def rule(self, stage, chance):
        own = self.variable()
        then = self.effect([own])
        if chance:
            then = f"0.25: {then} | 0.25: {self.effect([own])} | 0.5: nothing"
            if self.arcade and self.rng.random() < 0.5:
                new = self.variable()
                among = self.rng.choice([f"{new}: wall", f"{new} in {{0 to 2}}"])
                then = f"choose {among} ({own}.position[0] := {new}{'.position[1]' * (':' in among)})"
        elif self.rng.random() < 0.3:
            then += f", {self.effect([own])}"
        actions = self.rng.choice(["*", "right, up", "right"])
        kind = self.rng.choice(TYPES[:3])
        variables = f"{own}: {kind}" + ", board: grid" * self.arcade
        return f"rule {actions} at stage {stage} for {variables} if {self.condition([own], 2)} then {then}"

    def variable(self):
        self.serial += 1
        return f"v{self.serial}"

    def pick(self, *makers):
        return self.rng.choice(makers)()

    def cell(self, scope, depth=1):
        if not scope:
            return self.rng.choice(["(0, 0)", "(1, 1)", "(2, 0)"])
        at, new, kind = f"{self.rng.choice(scope)}.position", self.variable(), self.rng.choice(TYPES)
        simple = [at, f"{at} + step", f"{at} + step", f"{at} - step", f"{at} + (0, 1)", f"{at} + step * 2"]
        return self.pick(
            *[lambda: self.rng.choice(simple)] * 4,
            lambda: f"({self.number(scope, depth - 1)}, {at}[1])" if depth > 0 else at,
            lambda: f"{at} + board.aim" if self.arcade else at,
            lambda: f"(first {new} from {self.cell(scope, 0)} by step where (not inside({new} + step * 2)))",
            lambda: f"(first {new} from {at} + step by step where (exists o: {kind} (o.position = {new})))",
            lambda: f"(first {new} from {at} by (1, 0) where ({new}[0] >= {self.rng.choice([2, 9])}))",
        )

    def number(self, scope, depth):
        new, kind = self.variable(), self.rng.choice(TYPES)
        part = f"({self.cell(scope, depth)})[{self.rng.randint(0, 1)}]" if scope else "1"
        if depth <= 0:
            return self.rng.choice([part, "0", "1", "2"])
        inner = self.condition([*scope, new], depth - 1)
        return self.rng.choice(
            [
                part,
                "board.tick" if self.arcade else part,
                f"(count {new} in {{{part}, 1, 3 div {part}}} ({new} < 3))",
                f"abs({part} - 2)",
                f"({part} mod 2)",
                f"(3 div {part})",
                f"(count {new}: {kind} ({inner}))",
                f"({self.rng.choice(['sum', 'min', 'max'])} {new}: {kind} ({new}.position[0] when {inner}))",
            ]
        )

    def condition(self, scope, depth):
        new, kind, own = self.variable(), self.rng.choice(TYPES), scope and self.rng.choice(scope)
        comparison = self.rng.choice(["=", "!=", "<", ">="])

        def inner(*more):
            return self.condition([*scope, *more], depth - 1)

        tests = [
            lambda: f"exists {new}: {kind} ({new}.position = {self.cell(scope)})",
            lambda: f"not exists {new}: {kind} ({new}.position = {self.cell(scope)})",
            lambda: f"exists {new}: {kind} ({new}.position in {{{self.cell(scope)}, {self.cell(scope)}}})",
            lambda: f"exists g: grid ({self.number(scope, 0)} < g.size[0] - 1)",
            lambda: f"{self.number(scope, depth)} {comparison} {self.number(scope, 0)}",
            lambda: self.rng.choice(["lit()", "not lit()", *["board.on"] * self.arcade]),
            lambda: f"inside({self.cell(scope)})",
            lambda: f"exists {new} in {WAYS} (exists o: {kind} (o.position = {self.cell(scope)} + {new}))",
            lambda: f"forall {new} in {{0 to {self.number(scope, 0)}}} (exists o: {kind} (o.position[1] = {new}))",
        ]
        if own:
            tests += [
                lambda: f"exists {new}: bug ({new}.position = {own}.position and row({new}, step))",
                lambda: f"exists {new}: bug ({new}.position = {own}.position and not joined({new}))",
                lambda: f"exists {new}: object ({new} != {own} and {new}.position = {own}.position)",
                lambda: f"{self.cell(scope)} {self.rng.choice(['=', '!='])} {self.cell(scope)}",
            ]
        if depth > 0:
            tests += [
                lambda: f"({inner()} and {inner()})",
                lambda: f"({inner()} or {inner()})",
                lambda: f"not ({inner()})",
                lambda: f"{self.rng.choice(['exists', 'forall'])} {new}: {kind} ({inner(new)})",
                lambda: f"exists {new}: {kind} ({new}.position = {self.cell(scope)} and {inner(new)})",
            ]
        return self.pick(*tests)

    def effect(self, scope):
        own, new = scope[-1], self.variable()
        arcade = [
            lambda: f"reward {self.number(scope, 0)} / 4",
            lambda: f"forall {new}: wall (cost 0.5 when {new}.position[0] = 0 or {new}.position[1] = 0)",
            lambda: self.rng.choice(["board.tick += 1", "board.aim += step", "board.aim[1] := board.tick"]),
            lambda: f"board.on := ({self.condition([], 0)})",
        ]
        return self.pick(
            *arcade * (2 * self.arcade),
            *[lambda: f"{own}.position += step"] * 3,
            lambda: f"forall {new} in {WAYS} (create bee(position = {own}.position + {new}))",
            lambda: f"{own}.position -= (0, 1)",
            lambda: f"{own}.position[0] := {self.number(scope, 0)}",
            lambda: f"{own}.position := {self.cell(scope)}",
            lambda: f"delete {own}",
            lambda: f"create {self.rng.choice(['ant', 'bee', 'wall'])}(position = {self.cell(scope)})",
            lambda: self.rng.choice(["lit()", "not lit()", "end"]),
            lambda: f"forall {new}: wall ({new}.position += step when {self.condition([*scope, new], 0)})",
        )
