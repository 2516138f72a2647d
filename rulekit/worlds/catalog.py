"""The worlds by name, and the text that names one: `doors:size=12,colors=1` or `gym:Taxi-v4`."""

import ast
import re
from contextlib import suppress
from dataclasses import fields
from typing import Any

from rulekit.errors import RulekitError, choices, require_extra
from rulekit.worlds.base import World
from rulekit.worlds.belts import Belts
from rulekit.worlds.blocks import Blocks
from rulekit.worlds.complex import Complex
from rulekit.worlds.doors import Doors
from rulekit.worlds.fish import Fish
from rulekit.worlds.incline import Incline, InclineAgent, InclineValley
from rulekit.worlds.lights import Lights
from rulekit.worlds.paths import Paths
from rulekit.worlds.walls import Moves, Players, Walls

WORLDS: dict[str, type[World]] = {
    world.name: world
    for world in (
        Walls,
        Doors,
        Lights,
        Fish,
        Moves,
        Players,
        Paths,
        Complex,
        Incline,
        InclineAgent,
        InclineValley,
        Belts,
        Blocks,
    )
}

_WORDS = {"true": True, "false": False, "none": None}


def names_a_world(spec: str) -> bool:
    """Whether the text starts as a world's does, whatever its parameters."""
    name, colon, _ = spec.partition(":")
    return name.strip().lower() in WORLDS or (name.strip().lower(), colon) == ("gym", ":")


def make_world(spec: str, grid: float | None = None) -> World:
    """The world that `NAME`, `NAME:KEY=VALUE,...`, `gym:ID` or `gym:ID:KEY=VALUE,...` stands for.

    `grid` is the step to which an environment's decimals are rounded.
    """
    name, _, rest = (part.strip() for part in spec.partition(":"))
    if name.lower() == "gym":
        return _gym_world(rest, grid)
    world: Any = WORLDS.get(name.lower())
    if world is None:
        raise RulekitError(f"there is no world `{name}`{choices([*WORLDS, 'gym:ENV_ID'])}")
    defaults = {field.name: field.default for field in fields(world)}
    settings = {}
    for key, text in _settings(rest).items():
        if key.lower() not in defaults:
            raise RulekitError(f"{world.name} has no parameter `{key}`{choices(defaults)}")
        kind, value = type(defaults[key.lower()]), _value(text)
        if kind is int and type(value) is not int:
            raise RulekitError(f"{world.name}: `{key}` must be a whole number, not `{text}`")
        settings[key.lower()] = text if kind is str else value
    made: World = world(**settings)
    return made


def _gym_world(text: str, grid: float | None) -> World:
    require_extra("gym", "gymnasium", purpose="a `gym:` world")
    from rulekit.worlds.gym import GymWorld

    head = text.partition("=")[0].rpartition(":")[0]  # An id may hold a colon of its own, after a module's name.
    id, rest = (head, text[len(head) + 1 :]) if "=" in text else (text, "")
    if not id:
        raise RulekitError("`gym:` needs the id of an environment, as in `gym:FrozenLake-v1`")
    settings = {key: _value(value) for key, value in _settings(rest).items()}
    names = {key: settings.pop(key) for key in ("legend", "actions") if isinstance(settings.get(key), list | dict)}
    if not all(isinstance(name, str) for name in names.get("actions", ())):
        raise RulekitError("`actions` is a list of names, as in `actions=[left,right]`")
    return GymWorld(id, settings=settings, grid=grid, **names)


def _settings(text: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    for setting in filter(str.strip, _split(text)):
        key, _, value = (part.strip() for part in setting.partition("="))
        if not (key and value):
            raise RulekitError(f"`{setting.strip()}` is no parameter: write NAME=VALUE, as in `walls:size=12`")
        if key.lower() in map(str.lower, settings):
            raise RulekitError(f"the parameter `{key}` is given twice")
        settings[key] = value
    return settings


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|.""", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _value(text: str) -> Any:
    """A Python literal, in which a bare word is text."""
    if text.lower() in _WORDS and text != "none":  # Environments have modes of that name.
        return _WORDS[text.lower()]
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    if not text.startswith(("(", "[", "{", "'", '"')):
        return text
    try:
        return ast.literal_eval(_Words().visit(ast.parse(text, mode="eval")))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise RulekitError(f"`{text}` is no value: write a tuple or list such as (2,3) or [red,blue]") from None


class _Words(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(_WORDS.get(node.id.lower(), node.id))
