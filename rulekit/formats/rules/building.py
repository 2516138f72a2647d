"""From the parse tree of grammars/rules.lark to the AST."""

from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from lark import Token, Transformer
from lark.tree import Meta

from rulekit.errors import RulekitError, Span
from rulekit.formats.parsing import Source, integer, symbol
from rulekit.logic import formulas, rules
from rulekit.logic.formulas import TRUE, Atom, Call, Const, Variable
from rulekit.logic.rules import Definition, Ending, Outcome, Rule, SetFact, Trigger
from rulekit.logic.schema import ActionType, Attribute, Class, NamedObject, Relation, Schema
from rulekit.logic.types import ANY_OBJECT, BOOL, INT, SYMBOL, Int, Objects, Type
from rulekit.runtime.model import Model

_VALUE_TYPES: dict[str, Type] = {"int": INT, "bool": BOOL, "symbol": SYMBOL}
_LONGEST_PROBABILITY = 200

_LISTS = {"attributes", "declarations", "effects", "outcomes", "parameters", "triggers", "variables"}
_PLAIN_NODES: dict[str, Any] = {
    "add": formulas.Add,
    "attr": formulas.Attr,
    "count": formulas.Count,
    "definition": Definition,
    "delete": rules.Delete,
    "ending": Ending,
    "exists": formulas.Exists,
    "for_each": rules.ForEach,
    "forall": formulas.Forall,
    "class_": Class,
    "neg": formulas.Neg,
    "not_": formulas.Not,
    "sub": formulas.Sub,
    "var": formulas.Var,
    "variable": Variable,
}
"""The rules of the grammar whose children are a node's fields, in order."""
_MANY_PARTS: dict[str, Any] = {"and_": formulas.And, "or_": formulas.Or, "vector": formulas.Vector}


class _Quoted(str):
    """A name that was written in backticks, and so is never a built-in type."""


class _Domain(NamedTuple):
    name: str
    span: Span


class Builder(Transformer[Token, Any]):
    def __init__(self, source: Source) -> None:
        super().__init__(visit_tokens=False)
        self._source = source

    def __default__(self, data: str, children: list[Any], meta: Meta) -> Any:
        if data in _LISTS:
            return tuple(child for child in children if child is not None)
        span = self._source.span(meta)
        if data in _PLAIN_NODES:
            return _PLAIN_NODES[data](*children, span=span)
        if data in _MANY_PARTS:
            return _MANY_PARTS[data](tuple(children), span=span)
        return _build(str(data), children, span)


def _build(kind: str, children: list[Any], span: Span) -> Any:
    match kind, children:
        case "name", [token]:
            return _name(token, span)
        case "comparator", [token]:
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
        case "attribute", [name, Objects(classes)]:
            message = f"an attribute is int, int[N], bool or symbol, not `{' | '.join(classes) or 'object'}`"
            raise RulekitError(f"{message}; a relation links objects", span)
        case "attribute", [name, type]:
            return Attribute(name, type, span=span)
        case "relation", [name, *places]:
            if not all(isinstance(place, Objects) for place in places):
                raise RulekitError("a relation holds between objects; values belong in attributes", span)
            return Relation(name, tuple(places), span=span)
        case "object_name", [name]:
            return NamedObject(name, "", span=span)
        case "objects", [*objects, cls]:
            return tuple(replace(named, cls=cls) for named in objects)
        case "action", [name, parameters, requires]:
            return ActionType(name, parameters, requires or TRUE, span=span)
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
        case "rule", [triggers, variables, context, outcomes]:
            return Rule(triggers, variables or (), context or TRUE, outcomes, span=span)
        case "trigger", [action, *arguments]:
            return Trigger(action, tuple(arguments), span=span)
        case "certain", [effects]:
            return Outcome(effects or (), noise=effects is None, span=span)
        case "chance", [written, effects]:
            return Outcome(effects or (), _probability(written, span), effects is None, spelling=written, span=span)
        case "probability", parts:
            return "/".join(filter(None, parts))
        case "noise" | "nothing", _:
            return None
        case "when", [effect, condition]:
            return effect and rules.When(effect, condition, span=span)
        case "assign", [target, op, value]:
            return rules.Assign(op.value, target, value, span=span)
        case "fact", [relation, *arguments]:
            return Atom(relation, tuple(arguments), span=span)
        case "add_fact" | "remove_fact", [atom]:
            return SetFact(atom, kind == "add_fact", span=span)
        # Expressions
        case "integer", [token]:
            return Const(integer(token, span), span=span)
        case "string", [token]:
            return Const(symbol(token, span), span=span)
        case "true" | "false", _:
            return Const(kind == "true", span=span)
        case "compare", [left, op, right]:
            return formulas.Compare(op, left, right, span=span)
        case "index", [vector, index]:
            return formulas.Index(vector, integer(index, span), span=span)
        case "call", [name, *arguments]:
            return Call(name, tuple(arguments), span=span)
        case "in_", [term, *options]:
            return formulas.In(term, tuple(options), span=span)
        case "sum", [variables, term, body]:
            return formulas.Sum(variables, term, body or TRUE, span=span)
    raise AssertionError(f"the grammar has a rule that builds nothing: {kind}")


def _name(token: Token, span: Span) -> str:
    if token.type == "QUOTED":
        return _Quoted(token[1:-1].replace("``", "`"))
    if not token.isidentifier():
        raise RulekitError(f'`{token}` is not a name; put it in backticks, or a symbol in plain "quotes"', span)
    return str(token)


def _probability(written: str, span: Span) -> Fraction:
    if len(written) <= _LONGEST_PROBABILITY:
        numerator, _, denominator = written.partition("/")
        if int(denominator or 1):
            return Fraction(numerator) / int(denominator or 1)
    raise RulekitError("this is not a probability", span)


def _model(header: Span, statements: list[Any]) -> Model:
    domains = [statement for statement in statements if isinstance(statement, _Domain)]
    if len(domains) > 1:
        raise RulekitError("a file names one domain", domains[1].span)
    name, place = domains[0] if domains else (None, None)
    nodes = [node for s in statements for node in (s if type(s) is tuple else [s])]

    def all_the(kind: type) -> tuple[Any, ...]:
        return tuple(node for node in nodes if isinstance(node, kind))

    schema = Schema(all_the(Class), all_the(Relation), all_the(NamedObject), all_the(ActionType), span=place)
    return Model(schema, all_the(Definition), all_the(Rule), all_the(Ending), name, span=header)
