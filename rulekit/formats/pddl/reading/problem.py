"""A PDDL problem as a task for a model."""

from collections.abc import Iterator

from rulekit.errors import RulekitError, suggest, warn
from rulekit.formats.files import PathLike
from rulekit.formats.pddl import reserved
from rulekit.formats.pddl.names import legal
from rulekit.formats.pddl.reading.declarations import declare_objects
from rulekit.formats.pddl.reading.facts import Held, Stored, ground, plain_words, state_of
from rulekit.formats.pddl.reading.formulas import Formulas
from rulekit.formats.pddl.reading.metrics import metric_of
from rulekit.formats.pddl.reading.signature import Signature, wrong_type
from rulekit.formats.pddl.reading.syntax import (
    Document,
    Form,
    Item,
    Word,
    error,
    function_name,
    head,
    read_document,
    typed_list,
)
from rulekit.formats.pddl.reading.untyped_objects import declare_by_use
from rulekit.formats.pddl.reading.values import without_values
from rulekit.formats.pddl.reading.widening import typed_condition, widened_for
from rulekit.logic.formulas import Apply, Const, Expr
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Theory
from rulekit.logic.tidying import Tidier
from rulekit.logic.types import NUMBER, Objects
from rulekit.runtime.transition import Task

_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":goal-reward", ":length")


def read_problem(path: PathLike, model: Theory) -> Task:
    """The start state, goal and metric of a problem, written for the model's domain or for an export of it.

    The state may have decimals and unset values that only `widened_for(model, state)` declares.
    """
    problem = read_document(path, "problem", _SECTIONS)
    for name in problem.items(":domain"):
        if model.domain and name not in (model.domain.lower(), legal(model.domain)):
            warn(f"this problem is for another domain than `{model.domain}`", name.span)
    signature = Signature.of(model)
    places = declare_objects(signature, problem, ":objects") if model.domain else declare_by_use(signature, problem)
    for word, original in problem.names.items():
        signature.objects.add(word, Const(original))

    identified: dict[tuple[str, tuple[str, ...]], str] = {}

    def identify(word: Word, wanted: Objects, form: Form) -> str:
        if (word, wanted.classes) not in identified:
            identified[word, wanted.classes], kind = signature.object(word)
            if not signature.within(kind, wanted):
                raise wrong_type(word, kind, form, wanted)
        return identified[word, wanted.classes]

    listed = problem.items(":init")
    if len(listed) == 1 and isinstance(listed[0], Form) and head(listed[0]) == "and":
        listed = [*listed[0][1:]]
    absent = [item for item in listed if isinstance(item, Form) and head(item) == reserved.DELETED]
    spares = {signature.object(word)[0] for item in absent for word in plain_words(item)}
    listed = [item for item in listed if head(item) != reserved.DELETED]
    facts = [ground(item, signature, identify) for item in _declared(listed, signature)]
    classes = {
        id: cls for id, cls in signature.class_of.items() if cls in model.schema.class_named and id not in spares
    }
    stored = (fact for fact in facts if isinstance(fact, Stored))
    tabled = any(kind == reserved.INT for _, kind in typed_list(problem.items(":objects")))
    fluents = {slot.name for slot in signature.functions.exact.values() if slot.type == NUMBER or not tabled}
    state = state_of(classes, stored, model.schema, lambda id: places.get(id, problem.name).span, fluents)
    state = state.updated(add=[(fact.relation, *fact.row) for fact in facts if isinstance(fact, Held)])
    model = widened_for(model, state, problem.name.span)
    metric = metric_of(problem, signature, model, state)
    return Task(state, _goal(problem, signature, model), str(problem.name), metric)


def _declared(listed: list[Item], signature: Signature) -> Iterator[Item]:
    """Without the values of functions that the model lacks, which competition problems often have."""
    warned = {reserved.VALUE, reserved.TIME, *signature.tallies}
    for item in listed:
        name = function_name(item[1]) if isinstance(item, Form) and head(item) == "=" and len(item) == 3 else ""
        if not name or signature.functions.get(name):
            yield item
        elif name not in warned:
            warned.add(name)
            hint = suggest(name, signature.functions.exact)
            warn(f"the function `{name}` is not declared, so its values are left out{hint}", item.span)


def _goal(problem: Document, signature: Signature, model: Theory) -> Expr | None:
    if not (written := problem.items(":goal")):
        return None
    if len(written) > 1:
        raise error("a goal is one condition: join these with `(and ...)`", written[1])
    goal = without_values(Formulas(signature).condition(written[0], {}))
    for node in walk(goal):
        if isinstance(node, Apply) and node.function in signature.tallies:
            message = f"a goal can only read `{node.function}` if some condition of the domain does"
            raise RulekitError(message, node.span)
    return typed_condition(Tidier(model.schema, signature.class_of).condition(goal), model, signature.class_of)
