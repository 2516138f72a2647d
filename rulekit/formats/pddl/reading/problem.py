"""A PDDL problem as a task for a model."""

from collections.abc import Iterator

from rulekit.errors import warn
from rulekit.formats.files import PathLike
from rulekit.formats.pddl.names import legal
from rulekit.formats.pddl.reading.declarations import declare_objects
from rulekit.formats.pddl.reading.facts import Held, Stored, ground, objects_of
from rulekit.formats.pddl.reading.formulas import Formulas
from rulekit.formats.pddl.reading.signature import Signature, wrong_type
from rulekit.formats.pddl.reading.sorts import declare_by_use
from rulekit.formats.pddl.reading.syntax import Document, Form, Item, Word, error, head, read_document
from rulekit.formats.pddl.reading.values import without_values
from rulekit.formats.tidy import Tidier
from rulekit.logic.checking import checked_condition
from rulekit.logic.formulas import Const, Expr
from rulekit.logic.rules import Theory
from rulekit.logic.types import Objects
from rulekit.runtime.state import State
from rulekit.runtime.transition import Task

_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":goal-reward", ":length")
_USUAL_METRICS = [((name,),) for name in ("total-cost", "reward", "total-time")]
"""The domain has warned of the first two, and the third counts steps."""


def read_problem(path: PathLike, model: Theory) -> Task:
    """The start state and the goal of a problem, written for the model's domain or for an export of it."""
    problem = read_document(path, "problem", _SECTIONS)
    for name in problem.items(":domain"):
        if model.domain and name not in (model.domain.lower(), legal(model.domain)):
            warn(f"this problem is for another domain than `{model.domain}`", name.span)
    signature = Signature.of(model)
    places = declare_objects(signature, problem, ":objects") if model.domain else declare_by_use(signature, problem)
    for word, original in problem.names.items():
        signature.objects.add(word, Const(original))

    def identify(word: Word, wanted: Objects, form: Form) -> str:
        id, kind = signature.object(word)
        if not signature.within(kind, wanted):
            raise wrong_type(word, kind, form, wanted)
        return id

    listed = problem.items(":init")
    if len(listed) == 1 and isinstance(listed[0], Form) and head(listed[0]) == "and":
        listed = [*listed[0][1:]]
    facts = [ground(item, signature, identify) for item in _without_costs(listed, problem, signature)]
    classes = {id: cls for id, cls in signature.class_of.items() if cls in model.schema.class_named}
    stored = (fact for fact in facts if isinstance(fact, Stored))
    objects = objects_of(classes, stored, model.schema, lambda id: places.get(id, problem.name).span)
    state = State.of(objects, [(fact.relation, *fact.row) for fact in facts if isinstance(fact, Held)])
    return Task(state, _goal(problem, signature, model), str(problem.name))


def _without_costs(listed: list[Item], problem: Document, signature: Signature) -> Iterator[Item]:
    """Without the values of functions that no model keeps: prices, and those that are not of one object."""
    for metric in problem.forms(":metric"):
        if metric[2:] not in _USUAL_METRICS:
            warn("this metric is left out: plans count steps", metric.span)
    costs = bool(problem.forms(":metric")) or any(head(_function(item)) == "total-cost" for item in listed)
    for item in listed:
        name = head(function := _function(item))
        if not name or signature.functions.get(name) or (len(function) == 2 and not costs):
            yield item


def _function(item: Item) -> Item:
    """The `(name ...)` in `(= (name ...) value)`, or an empty form."""
    return item[1] if isinstance(item, Form) and head(item) == "=" and len(item) == 3 else Form()


def _goal(problem: Document, signature: Signature, model: Theory) -> Expr | None:
    if not (written := problem.items(":goal")):
        return None
    if len(written) > 1:
        raise error("a goal is one condition: join these with `(and ...)`", written[1])
    goal = without_values(Formulas(signature).condition(written[0], {}))
    return checked_condition(
        Tidier(model.schema, signature.class_of).condition(goal), model, objects=signature.class_of
    )
