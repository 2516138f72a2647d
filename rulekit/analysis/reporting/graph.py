"""What depends on what, laid out from left to right: what is read, definitions, rules, and what they change."""

from dataclasses import dataclass, replace
from statistics import mean
from typing import Any, NamedTuple

import networkx as nx

from rulekit.logic.dependencies import calls, reads, writes
from rulekit.logic.formulas import TRUE
from rulekit.logic.nodes import rewrite, walk
from rulekit.logic.rules import Assign, Definition, End, Reward, Rule, SetFact, Theory
from rulekit.logic.topics import Statement

_PAYOFFS: dict[type, str] = {Reward: "the reward", End: "the ending"}
_MOST_RULES = 40
_LONGEST_LABEL = 34
_LETTER, _PADDING, _GAP, _ROW, _HEIGHT = 7.3, 20, 70, 34, 24


class Node(NamedTuple):
    role: str
    """`read`, `definition`, `rule` or `written`."""
    label: str
    anchor: str = ""


@dataclass(frozen=True)
class Box:
    node: Node
    text: str
    x: int
    y: int
    width: int
    height: int = _HEIGHT


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    arrows: list[tuple[int, int, str]]
    """The numbers of two boxes, and an SVG path between them."""
    width: int
    height: int


def dependency_graph(model: Theory) -> "nx.DiGraph[Node]":
    """Where rules are many, those of the same actions are one node."""
    graph: nx.DiGraph[Node] = nx.DiGraph()
    defined = {d.name: Node("definition", d.name, f"definition-{n}") for n, d in enumerate(model.definitions, 1)}
    hollow = replace(model, definitions=tuple(Definition(name, (), TRUE) for name in defined))

    def add(node: Node, statement: Statement) -> None:
        graph.add_node(node)
        read = sorted(
            feature for feature in reads(rewrite(statement, _without_target), hollow) if feature.kind != "objects"
        )
        graph.add_edges_from((Node("read", str(feature)), node) for feature in read)
        graph.add_edges_from((defined[name], node) for name in calls(statement) if defined[name] != node)
        graph.add_edges_from((node, Node("written", str(feature))) for feature in sorted(writes(statement, model)))
        payoffs = (_PAYOFFS[type(part)] for part in walk(statement) if type(part) in _PAYOFFS)
        graph.add_edges_from((node, Node("written", label)) for label in payoffs)

    for definition in model.definitions:
        add(defined[definition.name], definition)
    firsts: dict[str, Node] = {}
    for n, rule in enumerate(model.rules, 1):
        node = Node("rule", f"{n}. {_actions(rule)}", f"rule-{n}")
        if len(model.rules) > _MOST_RULES:
            node = firsts.setdefault(_actions(rule), node._replace(label=_actions(rule)))
        add(node, rule)
        for action in model.schema.actions:
            if action.requires != TRUE and rule.trigger(action.name):
                add(node, action)
    for ending in model.endings:
        add(Node("rule", "ends when", "ending-1"), ending)
    return graph


def diagram(graph: "nx.DiGraph[Node]") -> Diagram:
    columns = _columns(graph)
    height = _ROW * max(map(len, columns), default=0)
    boxes: dict[Node, Box] = {}
    x = 1
    for column in columns:
        texts = {n: n.label if len(n.label) <= _LONGEST_LABEL else f"{n.label[: _LONGEST_LABEL - 1]}…" for n in column}
        width = round(_LETTER * max(map(len, texts.values()))) + _PADDING
        if column[0].role != "rule":  # Near its neighbours, so that fewer arrows cross. Rules keep their order.
            column.sort(key=lambda n: mean([boxes[p].y for p in graph.predecessors(n) if p in boxes] or [0]))
        for row, node in enumerate(column):
            y = round((row + 0.5) * height / len(column) - _HEIGHT / 2)
            boxes[node] = Box(node, texts[node], x, y, width)
        x += width + _GAP
    number = {node: n for n, node in enumerate(boxes)}
    arrows = [(number[a], number[b], _curve(boxes[a], boxes[b])) for a, b in graph.edges]
    return Diagram([*boxes.values()], arrows, x - _GAP + 1, height)


def _without_target(node: Any) -> Any:
    """An effect counts as reading only what gives its value."""
    return node.value if isinstance(node, Assign) else TRUE if isinstance(node, SetFact) else node


def _columns(graph: "nx.DiGraph[Node]") -> list[list[Node]]:
    """A definition stands to the right of those that it calls, and beside those that it is recursive with."""
    groups = nx.condensation(graph.subgraph(node for node in graph if node.role == "definition"))
    layers = ({n for g in layer for n in groups.nodes[g]["members"]} for layer in nx.topological_generations(groups))
    definitions = [[node for node in graph if node in layer] for layer in layers]
    read, rules, written = ([node for node in graph if node.role == role] for role in ("read", "rule", "written"))
    return [column for column in (read, *definitions, rules, written) if column]


def _curve(start: Box, end: Box) -> str:
    x, y, to_x, to_y = start.x + start.width, start.y + _HEIGHT // 2, end.x - 2, end.y + _HEIGHT // 2
    return f"M{x} {y}C{x + _GAP // 2} {y} {to_x - _GAP // 2} {to_y} {to_x} {to_y}"


def _actions(rule: Rule) -> str:
    actions = ", ".join(trigger.action for trigger in rule.triggers) or "any action"
    return actions + f" at stage {rule.stage}" * (rule.stage > 1)
