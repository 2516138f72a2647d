"""An export: its files, a command that plans with them, and the way back from a plan's steps."""

import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rulekit.errors import RulekitError, choices
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.layout import Comment, Tree, render
from rulekit.formats.pddl.names import legal, names_comment, vector
from rulekit.formats.pddl.planners import FAST_DOWNWARD, fast_downward_driver, planner_command
from rulekit.formats.pddl.writing.context import ENCODINGS
from rulekit.formats.pddl.writing.domain import domain_tree, write_sections
from rulekit.formats.pddl.writing.preparing import prepared
from rulekit.formats.pddl.writing.problem import problem_of
from rulekit.formats.pddl.writing.spares import SPARES
from rulekit.formats.pddl.writing.trees import for_enhsp
from rulekit.logic.rules import Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.types import Value, size_of
from rulekit.runtime.transition import Action, Task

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
        sizes = [size_of(p.type) for p in action.parameters] if action else []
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
    context, task = prepared(model, task, ENCODINGS[encoding])
    spelling, suffix = context.spelling, "ppddl" if context.encoding.probabilistic else "pddl"
    write_sections(context)
    name = legal(model.domain or reserved.NAMELESS)
    constants, in_domain = dict(context.values), dict(spelling.originals)
    problem = problem_of(task, context, constants, spares) if task else None

    domain = domain_tree(context, name, constants, problem.goal if problem else ())
    fitted = for_enhsp if context.encoding.numeric else lambda tree: tree
    about = f"{_PREAMBLE} To plan:\n  {planner_command(context.encoding)}"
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
    planner = shlex.join([sys.executable, str(driver)]) if driver else FAST_DOWNWARD
    return PddlFiles(files, planner_command(context.encoding, planner), actions, meanings)
