"""The standard layout of a rule file: statements, their line breaks and their comments."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from rulekit.logic.formulas import TRUE, And, Exists, Expr, Forall, Not, Or
from rulekit.logic.implied import with_safe_spelling
from rulekit.logic.nodes import Node
from rulekit.logic.operators import Precedence
from rulekit.logic.printer import effect_texts, listed, operand, show, show_chance, show_name, show_type
from rulekit.logic.rules import Definition, Effect, Ending, ForEach, Outcome, Rule, Theory, When
from rulekit.logic.schema import ActionType, Class, Function, NamedObject, Relation
from rulekit.logic.versions import version_of

WIDTH = 90

_CONNECTIVES: dict[type, tuple[str, int]] = {And: ("and ", Precedence.NOT), Or: ("or ", Precedence.AND)}


def show_block(node: Node) -> str:
    """A statement with its comments, or a whole theory."""
    if isinstance(node, Theory):
        return "\n\n".join("\n".join(block) for block in _blocks(with_safe_spelling(node)) if block) + "\n"
    return "\n".join(_statement(node))


def parts_of(condition: Expr) -> tuple[Expr, ...]:
    """The pieces of a statement's condition that may each have a line, and so comments."""
    return condition.parts if isinstance(condition, And | Or) else (condition,)


def _blocks(theory: Theory) -> Iterator[list[str]]:
    schema = theory.schema
    domain = [] if theory.domain is None else _line(schema, f"domain {show_name(theory.domain)}")
    yield _line(theory, f"rulekit {version_of(theory)}") + domain
    declarations = *schema.classes, *schema.relations, *schema.functions, *schema.objects
    yield [line for node in declarations for line in _statement(node)]
    yield [line for actions in _action_lines(schema.actions) for line in _actions(actions)]
    # The author of a rule file may put a definition beside the rules that use it.
    kinds = theory.definitions, theory.rules, theory.endings
    for node in heapq.merge(*kinds, key=_line_number) if theory.span else chain(*kinds):
        yield _statement(node)
    yield _comments(theory.below, "")


def _line_number(node: Node) -> int:
    return node.span.line if node.span else 0


def _statement(node: Node) -> list[str]:
    match node:
        case Class():
            return _class(node)
        case Relation(name, places):
            return _line(node, f"relation {show_name(name)}({', '.join(map(show_type, places))})")
        case Function(name, places, result):
            return _line(node, f"function {show_name(name)}({', '.join(map(show_type, places))}): {show_type(result)}")
        case NamedObject(name, cls):
            return _line(node, f"object {show_name(name)}: {show_name(cls)}")
        case ActionType():
            return _actions([node])
        case Definition(name, parameters, body):
            return _headed(node, f"define {show_name(name)}({listed(parameters)}) =", "", body)
        case Ending(condition):
            return _headed(node, "ends when", "", condition)
        case Rule(triggers, variables, context, outcomes, stage):
            head = f"rule {listed(triggers) or '*'}" + f" at stage {stage}" * (stage != 1)
            head += f" for {listed(variables)}" if variables else ""
            bare = context == TRUE and not _has_comments([context])
            return _line(node, head) + ([] if bare else _condition("if ", context)) + _outcomes(outcomes)
    raise TypeError(f"{type(node).__name__} is not a statement")


def _class(cls: Class) -> list[str]:
    head = f"class {show_name(cls.name)}"
    tail = f" extends {', '.join(map(show_name, cls.parents))}" if cls.parents else ""
    line = f"{head}({listed(cls.attributes)}){tail}" if cls.attributes else head + tail
    if not cls.attributes or (len(line) <= WIDTH and not _has_comments(cls.attributes)):
        return _line(cls, line)
    ends = [","] * (len(cls.attributes) - 1) + [")" + tail]
    rows = (_line(attribute, show(attribute) + end, "  ") for attribute, end in zip(cls.attributes, ends))
    return _line(cls, head + "(") + [line for row in rows for line in row]


def _action_lines(actions: Sequence[ActionType]) -> Iterator[list[ActionType]]:
    """The actions that share a line: those written on one, as far as they fit."""
    for _, run in groupby(actions, _line_number):
        line: list[ActionType] = []
        for action in run:
            too_long = len("action " + ", ".join(map(_signature, [*line, action]))) > WIDTH
            if line and (too_long or _has_comments([action]) or not all(map(_is_plain, (line[-1], action)))):
                yield line
                line = []
            line.append(action)
        yield line


def _is_plain(action: ActionType) -> bool:
    return action.requires == TRUE and not action.constants


def _signature(action: ActionType) -> str:
    constants = "".join(f" with {show(constant)}" for constant in action.constants)
    return show_name(action.name) + (f"({listed(action.parameters)})" if action.parameters else "") + constants


def _actions(actions: list[ActionType]) -> list[str]:
    first, head = actions[0], "action " + ", ".join(map(_signature, actions))
    if first.requires == TRUE and not _has_comments([first.requires]):
        return _line(first, head)
    return _headed(first, head, "requires ", first.requires)


def _headed(node: Node, head: str, keyword: str, condition: Expr) -> list[str]:
    """A statement that ends in a condition: on one line if it fits."""
    line = f"{head} {keyword}{show(condition)}"
    if len(line) <= WIDTH - 10 and not _has_comments(parts_of(condition)):
        return _line(node, line)
    return _line(node, head) + _condition(keyword, condition)


def _condition(keyword: str, condition: Expr) -> list[str]:
    parts = parts_of(condition)
    if len(keyword + show(condition)) + 2 <= WIDTH - 10 and not _has_comments(parts):
        return [f"  {keyword}{show(condition)}"]
    word, precedence = _CONNECTIVES.get(type(condition), ("", Precedence.OR))
    lines = []
    for n, part in enumerate(parts):
        first, *rest = _folded(word if n else keyword, part, precedence, "  ")
        lines += _line(part, first, "  ") + ["  " + line for line in rest]
    return lines


def _folded(lead: str, part: Expr, precedence: int, indent: str) -> list[str]:
    """A test on one line or, if it is a long compound one, with a line for each of its own tests."""
    line = lead + operand(part, precedence)
    compound = part.body if isinstance(part, Not) else part
    if len(indent + line) <= WIDTH + 10 or not isinstance(compound, Exists | Forall | And | Or):
        return [line]
    whole = compound.body if isinstance(compound, Exists | Forall) else compound
    body = _tests("", whole, indent)
    if line == lead + show(whole):  # An `and` in an `or` has no brackets.
        return [lead + body[0].lstrip(), *body[1:]]
    return [line[: len(line) - len(show(whole)) - 1], *body[:-1], body[-1] + ")"]


def _tests(keyword: str, condition: Expr, indent: str) -> list[str]:
    """The parts of a condition, one under another and indented."""
    word, precedence = _CONNECTIVES.get(type(condition), ("", Precedence.OR))
    parts = enumerate(parts_of(condition))
    return [
        f"  {text}" for n, part in parts for text in _folded(word if n else keyword, part, precedence, indent + "  ")
    ]


def _outcomes(outcomes: Sequence[Outcome]) -> list[str]:
    lines = []
    for n, outcome in enumerate(outcomes):
        lead = "   | " if n else "then "
        if len(outcomes) > 1 or outcome.probability != 1 or outcome.term:
            lead += f"{show_chance(outcomes, n)}: "
        first, *rest = _effects(outcome.effects, len(lead) + 2) if outcome.effects else [show(outcome)]
        lines += _line(outcome, lead + first, "  ") + [" " * (len(lead) + 2) + line for line in rest]
    return lines


def _effects(effects: Sequence[Effect], indent: int) -> list[str]:
    texts = [text for effect in effects for text in _effect(effect, indent)]
    return [line for text in _wrapped(texts, indent) for line in text.split("\n")]


def _effect(effect: Effect, indent: int) -> list[str]:
    """What stands between commas. A long `when` or `forall` has line breaks."""
    texts = effect_texts([effect])
    if len(texts) == 1 and indent + len(texts[0]) > WIDTH + 10:
        match effect:
            case When(inner, condition):
                return ["\n".join([*effect_texts([inner]), *_tests("when ", condition, " " * indent)])]
            case ForEach(variables, (_, *_) as effects):
                return ["\n  ".join([f"forall {listed(variables)} (", *_effects(effects, indent + 2)]) + ")"]
    return texts


def _wrapped(items: list[str], indent: int) -> list[str]:
    lines = [items[0]]
    for item in items[1:]:
        # After a `when`, a comma on the same line would read as part of its condition.
        if indent + len(lines[-1]) + len(item) + 3 > WIDTH or " when " in lines[-1] + item:
            lines[-1] += ","
            lines.append(item)
        else:
            lines[-1] += f", {item}"
    return lines


def _has_comments(nodes: Sequence[Node]) -> bool:
    return any(node.above or node.beside for node in nodes)


def _comments(texts: Sequence[str], indent: str) -> list[str]:
    return [f"{indent}#{text}".rstrip() if text else "" for text in texts]


def _line(node: Node, text: str, indent: str = "") -> list[str]:
    beside = "".join(f"  #{comment}".rstrip() for comment in node.beside)
    return [*_comments(node.above, indent), indent + text + beside]
