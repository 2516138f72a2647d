"""An export: its files, a command that plans with them, and the way back from a plan's steps."""

import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from rulekit import limits
from rulekit.errors import RulekitError, choices
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Tree, render
from rulekit.formats.pddl.names import legal, names_comment
from rulekit.formats.pddl.reading.facts import vector
from rulekit.formats.pddl.writing.chances import Grounding
from rulekit.formats.pddl.writing.context import ENCODINGS, Context, Encoding
from rulekit.formats.pddl.writing.domain import domain_tree, write_sections
from rulekit.formats.pddl.writing.fluents import usage
from rulekit.formats.pddl.writing.problem import integers_in, problem_of
from rulekit.formats.pddl.writing.ranges import ROOM, Interval
from rulekit.formats.pddl.writing.spares import SPARES
from rulekit.formats.pddl.writing.trees import for_enhsp
from rulekit.logic.applicability import with_defined_effects
from rulekit.logic.dependencies import created_classes
from rulekit.logic.formulas import TRUE, Arithmetic, Const, Expr, First, Index, Range, Vector
from rulekit.logic.hierarchy import with_single_parents
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import without_constants
from rulekit.logic.partial import operands
from rulekit.logic.rules import Assign, Choose, Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.types import Int, Value
from rulekit.logic.unrolling import refuse_values, unrolled
from rulekit.runtime.transition import Action, Task

_FAST_DOWNWARD = "fast-downward.py"
_PREAMBLE = "Edit freely: rulekit reads this file as a model, and comments change no rule."


@dataclass(frozen=True)
class PddlFiles:
    files: dict[str, str]
    """The text of each file, by its name."""
    command: str
    """A planner's command line, to be run in the folder of the files."""
    _actions: Mapping[str, ActionType] = field(repr=False)
    _meanings: Mapping[str, Value] = field(repr=False)

    def plan(self, steps: Iterable[Sequence[str]]) -> list[Action]:
        """The model's actions for the steps of a plan, of which some may only pay costs."""
        return [self.action(words) for words in steps if not reserved.is_bookkeeping(words[0])]

    def action(self, words: Sequence[str]) -> Action:
        """The model's action for a step of a plan, such as `["put", "block3"]`."""
        name, *given = [word.lower() for word in words] or [""]
        action = self._actions.get(name)
        sizes = [p.type.size if isinstance(p.type, Int) else 1 for p in action.parameters] if action else []
        if action is None or len(given) != sum(sizes) or not all(word in self._meanings for word in given):
            raise RulekitError(f"`({' '.join(words)})` is not an action of this export")
        values = (self._meanings[word] for word in given)
        parts = ([next(values) for _ in range(size)] for size in sizes)
        return Action(action.name, tuple(part[0] if len(part) == 1 else vector(part) for part in parts))


def write_pddl(model: Theory, task: Task | None = None, encoding: str = "pddl", spares: int = SPARES) -> PddlFiles:
    """A domain, and a problem if there is a task, as `pddl`, `pddl-inline`, `pddl-numeric` or `ppddl`.

    Each `create` can make `spares` objects for each binding of its variables.
    """
    if encoding not in ENCODINGS:
        raise RulekitError(f"there is no encoding `{encoding}`{choices(ENCODINGS)}")
    context, task = _prepared(model, task, ENCODINGS[encoding])
    spelling, suffix = context.spelling, "ppddl" if context.encoding.probabilistic else "pddl"
    write_sections(context)
    name = legal(model.domain or reserved.NAMELESS)
    constants, in_domain = dict(context.values), dict(spelling.originals)
    problem = problem_of(task, context, constants, spares) if task else None

    domain = domain_tree(context, name, constants, problem.goal if problem else ())
    fitted = for_enhsp if context.encoding.numeric else lambda tree: tree
    about = f"{_PREAMBLE} To plan:\n  {_command(context.encoding)}"
    files = {f"domain.{suffix}": render(Comment(about), *names_comment(in_domain), Comment(), fitted(domain))}
    if task and problem:
        objects: list[Tree] = [(":objects", *problem.objects)] if problem.objects else []
        title = legal(task.name)
        tree = (
            "define",
            ("problem", title),
            (":domain", name),
            *objects,
            (":init", *problem.init),
            *problem.goal,
        )
        own = {word for word, _ in context.objects.values()} | {*context.values}
        renamed = {word: original for word, original in spelling.originals.items() if word in own}
        files[f"problem.{suffix}"] = render(*names_comment(renamed), fitted(tree))

    meanings: dict[str, Value] = {word: id for id, (word, _) in context.objects.items()}
    meanings |= {word: symbol for symbol, word in spelling.symbols.items()}
    meanings |= {word: truth for truth, word in reserved.TRUTH.items()}
    numbers = (word for word, kind in context.values.items() if kind == reserved.INT)
    meanings |= {word: reserved.value_of(word) or 0 for word in numbers}
    actions = {word: model.schema.action_named[action] for action, word in spelling.actions.items()}
    driver = fast_downward_driver()
    planner = shlex.join([sys.executable, str(driver)]) if driver else _FAST_DOWNWARD
    return PddlFiles(files, _command(context.encoding, planner), actions, meanings)


def _prepared(model: Theory, task: Task | None, encoding: Encoding) -> tuple[Context, Task | None]:
    """The model without what no encoding has: `with`, values, effects that forbid their action, varying chances."""
    model, goal = unrolled(without_constants(model)), unrolled(task.goal) if task and task.goal else None
    _refuse_beyond(model, goal or TRUE, encoding)
    if not encoding.derived:  # Of a type's parents, ENHSP silently keeps one.
        model, goal = with_single_parents(model, goal)
    held = [value for thing in task.state.objects for value in thing.attributes.values()] if task else []
    held += [entry[-1] for entry in task.state.values] if task else []
    seen = Interval.around(integers_in(model, *map(Const, held)))
    integers = Interval(seen.low - ROOM, seen.high + ROOM)
    grounding = Grounding(model, task.state if task else None, integers)
    grounding.ground_terms()
    used = usage(grounding.model, goal, arithmetic=not encoding.whole)
    grounding.model = with_defined_effects(grounding.model)
    grounding.ground_choices()
    context = Context(grounding.model, encoding, used)
    if task:
        context.line_cells = min(len(integers.members), limits.LINE_CELLS)
        lasting = (cls for cls in model.schema.class_named if cls not in created_classes(model))
        context.population = {cls: len(task.state.group(cls)) for cls in lasting}
    return context, task and replace(task, state=task.state.updated(add=grounding.facts), goal=goal)


def _refuse_beyond(model: Theory, goal: Expr, encoding: Encoding) -> None:
    for top in (model, goal):
        refuse_values(top, encoding.name)
    for rule in (rule for rule in model.rules if rule.stage > 1):
        raise RulekitError(f"{encoding.name} cannot carry `at stage`: only rules can", rule.span)
    for rule in model.rules:
        if rule.stochastic and not encoding.probabilistic:
            chooses = not rule.fixed_chances or any(isinstance(node, Choose) for node in walk(rule))
            way_out = "export ppddl" + ", or give --determinize likeliest or all" * (not chooses)
            raise RulekitError(f"{encoding.name} cannot carry a random rule: {way_out}", rule.span)
        for ends in (node for node in walk(rule) if isinstance(node, Range)):
            if not (isinstance(ends.low, Const) and isinstance(ends.high, Const)):
                message = "ppddl cannot carry `choose` over a range whose ends are not constants: only rules can"
                raise RulekitError(message, ends.span or rule.span)
    # A line is cut off at the task's integers. That can only forbid an action, but it could turn a test around.
    stored = {id(part) for node in walk(model) if isinstance(node, Assign) for part in _outside_tests(node.value)}
    for node in (*walk(model), *walk(goal)):
        if isinstance(node, First) and id(node) not in stored:
            message = f"{encoding.name} cannot carry `first`, except as a value that is assigned: only rules can"
            raise RulekitError(message, node.span)


def _outside_tests(term: Expr) -> Iterator[Expr]:
    yield term
    if isinstance(term, Arithmetic | Vector | Index):
        yield from (part for child in operands(term) for part in _outside_tests(child))


def _command(encoding: Encoding, fast_downward: str = _FAST_DOWNWARD) -> str:
    if encoding.probabilistic:
        return "rulekit plan domain.ppddl problem.ppddl"
    if encoding.numeric:
        return "java -jar enhsp.jar -o domain.pddl -f problem.pddl -planner opt-blind"
    # Most of Fast Downward's other searches stall on negated derived predicates, or refuse them.
    return f'{fast_downward} domain.pddl problem.pddl --search "astar(blind())"'


def fast_downward_driver() -> Path | None:
    """The script that starts the planner of the `planner` extra. Importing that package would load unified-planning."""
    package = find_spec("up_fast_downward")
    return Path(package.origin).parent / "downward" / _FAST_DOWNWARD if package and package.origin else None
