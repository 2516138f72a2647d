"""From the parse tree of grammars/rules.lark to the AST."""

from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from lark import Token, Transformer, Tree
from lark.tree import Meta

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.formats.parsing import Source, integer, number, symbol
from rulekit.logic import formulas, rules
from rulekit.logic.formulas import TRUE, Atom, Call, Const, Var, Variable
from rulekit.logic.operators import operation
from rulekit.logic.rules import Create, Definition, Effect, Ending, Outcome, Rule, SetFact, Theory, Trigger, When
from rulekit.logic.schema import ActionType, Attribute, Class, Function, Given, NamedObject, Relation, Schema
from rulekit.logic.substitution import free_variables
from rulekit.logic.typer import Typer
from rulekit.logic.types import ANY_OBJECT, BOOL, INT, NUMBER, SYMBOL, Int, Objects, Type, Value
from rulekit.runtime.model import Model

_VALUE_TYPES: dict[str, Type] = {"int": INT, "number": NUMBER, "bool": BOOL, "symbol": SYMBOL}
_LONGEST_PROBABILITY = 200

_LISTS = {
    "attributes",
    "choices",
    "constants",
    "declarations",
    "givens",
    "outcomes",
    "parameters",
    "parents",
    "triggers",
    "variables",
}
_PLAIN_NODES: dict[str, Any] = {
    "attr": formulas.Attr,
    "count": formulas.Count,
    "definition": Definition,
    "delete": rules.Delete,
    "ending": Ending,
    "exists": formulas.Exists,
    "for_each": rules.ForEach,
    "forall": formulas.Forall,
    "class_": Class,
    "given": Given,
    "neg": formulas.Neg,
    "not_": formulas.Not,
    "var": Var,
    "variable": Variable,
}
"""The rules of the grammar whose children are a node's fields, in order."""
_MANY_PARTS: dict[str, Any] = {"and_": formulas.And, "or_": formulas.Or, "vector": formulas.Vector}


class _Quoted(str):
    """A name that was written in backticks, and so is never a built-in type or effect."""


class _Domain(NamedTuple):
    name: str
    span: Span


def mark_plain_probabilities(tree: Tree[Token]) -> Tree[Token]:
    """`0.25` and `1/4` keep their spelling as probabilities, and may have more digits than other numbers."""
    for chance in tree.find_data("chance"):
        written: Any = chance.children[0]
        parts = written.children if written.data == "infix" and written.children[1].children == ["/"] else [written]
        if all(part.data == "number" for part in parts[::2]):
            chance.children[0] = Token("PROBABILITY", "".join(part.children[0] for part in parts))
    return tree


class Builder(Transformer[Token, Any]):
    def __init__(self, source: Source, version: int) -> None:
        super().__init__(visit_tokens=False)
        self._source = source
        self._version = version

    def __default__(self, data: str, children: list[Any], meta: Meta) -> Any:
        if data in _LISTS:
            return tuple(child for child in children if child is not None)
        span = self._source.span(meta)
        if data in _PLAIN_NODES:
            return _PLAIN_NODES[data](*children, span=span)
        if data in _MANY_PARTS:
            return _MANY_PARTS[data](tuple(children), span=span)
        built = _build(str(data), children, span)
        if data == "name" and self._version == 1 and built in ("number", "end"):
            return _Quoted(built)
        return built


def _build(kind: str, children: list[Any], span: Span) -> Any:
    match kind, children:
        case "name", [token]:
            return _name(token, span)
        case "comparator" | "adder" | "multiplier", [token]:
            return str(token)
        case "condition", [expr]:
            return expr
        case "header", _:
            return span
        case "model", [header, *statements]:
            return _model(header, statements)
        case "domain", [name]:
            return _Domain(name, span)
        # Declarations
        case "attribute", [hidden, name, type, optional, default]:
            return Attribute(name, type, bool(optional), bool(hidden), default and _plain_value(default), span=span)
        case "relation", [name, *places]:
            if not all(isinstance(place, Objects) for place in places):
                raise RulekitError("a relation holds between objects; values belong in attributes", span)
            return Relation(name, tuple(places), span=span)
        case "function", [name, *places, type]:
            if not all(isinstance(place, Objects) for place in places):
                raise RulekitError("a function takes objects; a definition can take values", span)
            return Function(name, tuple(places), type, span=span)
        case "object_name", [name]:
            return NamedObject(name, "", span=span)
        case "objects", [*objects, cls]:
            return tuple(replace(named, cls=cls) for named in objects)
        case "action", [name, parameters, constants, requires]:
            return ActionType(name, parameters, requires or TRUE, constants, span=span)
        case "type", [name] if name in _VALUE_TYPES and not isinstance(name, _Quoted):
            return _VALUE_TYPES[name]
        case "type", classes:
            return Objects(tuple(dict.fromkeys(map(str, classes))))
        case "vector_type", [name, size]:
            if name != "int":
                raise RulekitError(f"vectors hold integers: write int[{size}]", span)
            return Int(integer(size, span))
        case "any_object", _:
            return ANY_OBJECT
        # Rules
        case "rule", [triggers, stage, variables, context, outcomes]:
            return Rule(triggers, variables or (), context or TRUE, outcomes, 1 if stage is None else stage, span=span)
        case "stage", [stage]:
            return integer(stage, span)
        case "trigger", [action, *arguments]:
            return Trigger(action, tuple(arguments), span=span)
        case "certain", [effects]:
            return Outcome(effects or (), noise=effects is None, span=span)
        case "chance", [str(written), effects]:
            probability = _probability(written, span)
            return Outcome(effects or (), probability, effects is None, spelling=str(written), span=span)
        case "chance", [term, effects]:
            return Outcome(effects or (), noise=effects is None, term=term, span=span)
        case "rest", [effects]:
            return Outcome(effects or (), noise=effects is None, spelling="else", span=span)
        case "effects", effects:
            return _with_dependents([effect for effect in effects if effect])
        case "noise" | "nothing", _:
            return None
        case "when", [effect, condition]:
            return effect and When(effect, condition, span=span)
        case "assign", [target, op, value]:
            return rules.Assign(op.value, target, value, span=span)
        case "add_fact", [Var("end" as name)] if not isinstance(name, _Quoted):
            return rules.End(span=span)
        case "add_fact" | "remove_fact", [Var(relation) | Call(relation) as fact]:
            return SetFact(
                Atom(relation, getattr(fact, "arguments", ()), span=fact.span), kind == "add_fact", span=span
            )
        case "add_fact" | "remove_fact", _:
            raise RulekitError("this is no effect; an attribute is changed with `:=`, `+=` or `-=`", span)
        case "reward" | "cost", [amount]:
            return rules.Reward(amount, kind == "cost", span=span)
        case "create", [name, cls, values]:
            return Create(cls, values, (Variable(name, Objects((cls,)), span=span),) if name else (), span=span)
        case "choose", [variables, condition, effects]:
            return rules.Choose(variables, condition or TRUE, effects, span=span)
        case "among_options", [name, *items]:
            return Variable(name, INT, formulas.Options(tuple(items)), span=span)
        case "among_range", [name, low, high]:
            return Variable(name, INT, formulas.Range(low, high), span=span)
        # Expressions
        case "number", [token]:
            return Const(number(token, span, limits.CONSTANT), span=span)
        case "none", _:
            return Const(None, span=span)
        case "string", [token]:
            return Const(symbol(token, span), span=span)
        case "true" | "false", _:
            return Const(kind == "true", span=span)
        case "infix", [left, op, right]:
            return replace(operation(op, left, right), span=span)
        case "index", [vector, index]:
            return formulas.Index(vector, integer(index, span), span=span)
        case "call", [name, *arguments]:
            return Call(name, tuple(arguments), span=span)
        case "in_", [term, *options]:
            return formulas.In(term, tuple(options), span=span)
        case "sum", [variables, term, body]:
            return formulas.Sum(variables, term, body or TRUE, span=span)
        case ("min" | "max") as op, [variables, term, body]:
            return formulas.Extreme(op, variables, term, body or TRUE, span=span)
        case "first", [name, start, step, body]:
            return formulas.First((Variable(name, INT, span=span),), start, step, body, span=span)
    raise AssertionError(f"the grammar has a rule that builds nothing: {kind}")


def _with_dependents(effects: list[Effect]) -> tuple[Effect, ...]:
    """The effects, with those that name a new object inside the `create` that makes it."""
    later: list[Effect] = []
    for effect in reversed(effects):
        create = effect.effect if isinstance(effect, When) else effect
        if isinstance(create, Create) and create.variables:
            naming = [create.variables[0].name in free_variables(other) for other in later]
            create = replace(create, effects=tuple(other for other, names in zip(later, naming) if names))
            later = [other for other, names in zip(later, naming) if not names]
            if isinstance(effect, When):
                _refuse_entangled(create)
            effect = replace(effect, effect=create) if isinstance(effect, When) else create
        later.insert(0, effect)
    return tuple(later)


def _refuse_entangled(create: Create) -> None:
    """A second new object would come to depend on the `when` of the first, only for being named beside it."""
    name = create.variables[0].name
    for effect in create.effects:
        other = effect.effect if isinstance(effect, When) else effect
        if isinstance(other, Create) and not any(name in free_variables(given) for given in other.values):
            raise RulekitError(
                f"create `{name}`, which has a `when`, after the objects that it is linked to", create.span
            )


def _plain_value(term: formulas.Expr) -> Value:
    constant, _ = Typer(Theory(Schema()), {}).infer(term, {})
    if not isinstance(constant, Const):
        raise RulekitError("a default is a plain value, such as 0 or (0, -1)", term.span)
    return constant.value


def _name(token: Token, span: Span) -> str:
    if token.type == "QUOTED":
        return _Quoted(token[1:-1].replace("``", "`"))
    if not token.isidentifier():
        raise RulekitError(f'`{token}` is not a name; put it in backticks, or a symbol in plain "quotes"', span)
    return str(token)


def _probability(written: str, span: Span) -> Fraction:
    if len(written) <= _LONGEST_PROBABILITY:
        numerator, _, denominator = written.partition("/")
        if Fraction(denominator or 1):
            return Fraction(numerator) / Fraction(denominator or 1)
    raise RulekitError("this is not a probability", span)


def _model(header: Span, statements: list[Any]) -> Model:
    domains = [statement for statement in statements if isinstance(statement, _Domain)]
    if len(domains) > 1:
        raise RulekitError("a file names one domain", domains[1].span)
    name, place = domains[0] if domains else (None, None)
    nodes = [node for s in statements for node in (s if type(s) is tuple else [s])]

    def all_the(kind: type) -> tuple[Any, ...]:
        return tuple(node for node in nodes if isinstance(node, kind))

    kinds = Class, Relation, NamedObject, ActionType, Function
    schema = Schema(*map(all_the, kinds), span=place)
    return Model(schema, all_the(Definition), all_the(Rule), all_the(Ending), name, span=header)
