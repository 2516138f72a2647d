"""The types of expressions. On the way, bare names become what they were declared to be."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

from rulekit import limits
from rulekit.errors import RulekitError, counted, suggest
from rulekit.logic import formulas as f
from rulekit.logic.formulas import Const, Expr, Variable
from rulekit.logic.nodes import Node, map_children, notes
from rulekit.logic.numbers import Rational
from rulekit.logic.operators import CALLED, operator_of
from rulekit.logic.partial import may_lack_value
from rulekit.logic.printer import show, show_type
from rulekit.logic.rules import Theory
from rulekit.logic.types import (
    BOOL,
    INT,
    MISSING,
    NUMBER,
    Int,
    Objects,
    Type,
    ValueType,
    common_type,
    fits,
    size_of,
    type_of_value,
)

Types = Mapping[str, Type]


class Result(NamedTuple):
    """What a definition gives."""

    type: Type
    optional: bool = False


class Typer:
    """Checks expressions against a theory's schema and the results of its definitions."""

    def __init__(self, theory: Theory, results: Mapping[str, Result], deleted: Container[str] = ()) -> None:
        """A named object of a class in `deleted` may be gone."""
        self.schema = theory.schema
        self._definitions = theory.definition_named
        self._results = results
        self._deleted = deleted

    def condition(self, expr: Expr, scope: Types) -> Expr:
        return self.expect(expr, BOOL, scope)

    def infer(self, expr: Expr, scope: Types) -> tuple[Expr, Type]:
        """The expression with its names resolved, and its type."""
        match expr:
            case Const(value):
                return expr, type_of_value(value)
            case f.Var(name) if name in scope:
                return expr, scope[name]
            case f.Var(name) | f.Named(name):
                return self._bare_name(expr, name, scope)
            case f.Call(name, arguments) | f.Atom(name, arguments) | f.Apply(name, arguments):
                return self._application(expr, name, arguments, scope)
            case f.Attr(owner):
                owner, classes = self.object(owner, scope)
                type, optional = self._attribute(expr, classes)
                return replace(expr, owner=owner, type=type, optional=optional), type
            case f.Vector(items):
                items = tuple(self.expect(item, INT, scope) for item in items)
                values: tuple[Any, ...] = tuple(item.value for item in items if isinstance(item, Const))
                if len(values) == len(items):
                    return Const(values, **notes(expr)), Int(len(items))
                return replace(expr, items=items), Int(len(items))
            case f.Index(vector, index):
                vector, type = self.number(vector, scope)
                size = size_of(type)
                if not 0 <= index < size:
                    message = f"`{show(vector)}` is {show_type(type)}, whose last component is {size - 1}"
                    raise RulekitError(message, expr.span)
                return (replace(vector, **notes(expr)), type) if size == 1 else (replace(expr, vector=vector), INT)
            case f.Compare("=" | "!=", left, right):
                left, right = self._alike([left, right], scope)
                return replace(expr, left=left, right=right), BOOL
            case f.Add() | f.Sub() | f.Neg() | f.Operation() | f.Compare():
                return self._operation(expr, scope)
            case f.In(term, options):
                term, *others = self._alike([term, *options], scope)
                return replace(expr, term=term, options=tuple(others)), BOOL
            case f.Not() | f.And() | f.Or():
                return map_children(expr, lambda part: self.condition(part, scope)), BOOL
            case f.Exists(variables, body) | f.Forall(variables, body) | f.Count(variables, body):
                variables, inner = self.quantified(variables, scope)
                body = self.condition(body, inner)
                return replace(expr, variables=variables, body=body), INT if isinstance(expr, f.Count) else BOOL
            case f.Sum(variables, term, body) | f.Extreme(_, variables, term, body):
                variables, inner = self.quantified(variables, scope)
                term, type = self.infer(term, inner)
                self.require(term, type, NUMBER)
                return replace(expr, variables=variables, term=term, body=self.condition(body, inner)), type
            case f.First((cell,), start, step, body):
                outer = without(scope, [cell])
                start, type = self.number(start, outer)
                step, body = self.expect(step, type, outer), self.condition(body, {**scope, cell.name: type})
                return replace(expr, variables=(replace(cell, type=type),), start=start, step=step, body=body), type
        raise TypeError(f"{expr} is no expression")

    def with_variables(self, variables: Sequence[Variable], scope: Types) -> Types:
        """The scope with these variables in it."""
        refuse_repeats("variable", variables)
        for variable in variables:
            self.check_type(variable.type, variable)
        return {**scope, **{variable.name: variable.type for variable in variables}}

    def with_objects(self, variables: Sequence[Variable], scope: Types) -> Types:
        for variable in variables:
            if not isinstance(variable.type, Objects):
                message = f"`{variable.name}` must range over a class, not over {show_type(variable.type)}"
                raise RulekitError(message, variable.span)
        return self.with_variables(variables, scope)

    def quantified(self, variables: Sequence[Variable], scope: Types) -> tuple[tuple[Variable, ...], Types]:
        """A quantifier's variables with their types, and the scope with them in it. Each sees those before it."""
        refuse_repeats("variable", variables)
        inner, typed = dict(without(scope, variables)), []
        for variable in variables:
            typed.append(self.ranging(variable, inner))
            inner[variable.name] = typed[-1].type
        return tuple(typed), inner

    def ranging(self, variable: Variable, scope: Types) -> Variable:
        """A variable over objects, or one over values with the type that they have."""
        match variable.among:
            case f.Range(low, high) as among:
                among = replace(among, low=self.expect(low, INT, scope), high=self.expect(high, INT, scope))
                return replace(variable, type=INT, among=among)
            case f.Options(items) as among:
                typed = [self.infer(item, scope) for item in items]
                type = reduce(lambda one, other: common_type(one, other) or one, [type for _, type in typed])
                for item, found in typed:
                    if item == f.NONE or not isinstance(found, ValueType):
                        raise RulekitError("the options are values; objects are chosen as `name: class`", item.span)
                    self.require(item, found, type)
                return replace(variable, type=type, among=replace(among, items=tuple(item for item, _ in typed)))
        self.with_objects([variable], scope)
        return variable

    def check_type(self, type: Type, place: Node) -> None:
        if isinstance(type, Int) and not 1 <= type.size <= limits.VECTOR_SIZE:
            raise RulekitError(f"a vector has 1 to {limits.VECTOR_SIZE:,} components", place.span)
        for cls in type.classes if isinstance(type, Objects) else ():
            if cls not in self.schema.class_named:
                raise RulekitError(f"there is no class `{cls}`{suggest(cls, self.schema.class_named)}", place.span)

    def expect(self, expr: Expr, wanted: Type, scope: Types) -> Expr:
        checked, found = self.infer(expr, scope)
        self.require(checked, found, wanted)
        return checked

    def require(self, expr: Expr, found: Type, wanted: Type) -> None:
        if not fits(found, wanted):
            needed = "a condition" if wanted == BOOL else "a number" if wanted == NUMBER else show_type(wanted)
            hint = "; `div` gives a whole number" if (found, wanted) == (NUMBER, INT) else ""
            raise RulekitError(f"`{show(expr)}` is {show_type(found)}, but {needed} is needed here{hint}", expr.span)

    def number(self, expr: Expr, scope: Types) -> tuple[Expr, Type]:
        """A number or a vector."""
        checked, type = self.infer(expr, scope)
        if not isinstance(type, Int):
            self.require(checked, type, NUMBER)
        return checked, type

    def object(self, expr: Expr, scope: Types) -> tuple[Expr, tuple[str, ...]]:
        checked, type = self.infer(expr, scope)
        if not isinstance(type, Objects) or not type.classes:
            raise RulekitError(f"`{show(expr)}` is not an object of any declared class", expr.span)
        return checked, type.classes

    def _alike(self, terms: Sequence[Expr], scope: Types) -> list[Expr]:
        """Terms that can be compared with one another."""
        typed = [self.infer(term, scope) for term in terms]
        types = [type for _, type in typed if type != MISSING]
        for term, type in typed:
            if type != MISSING and not common_type(types[0], type):
                self.require(term, type, types[0])
        return [term for term, _ in typed]

    def _operation(self, expr: f.Arithmetic | f.Compare, scope: Types) -> tuple[Expr, Type]:
        operator = operator_of(expr)
        operands, types = zip(*[self.number(operand, scope) for operand in expr.operands])
        if (result := operator.result(types)) is None:
            wanted = types[0] if operator.result([types[0]] * len(types)) else INT
            for operand, type in zip(operands, types):
                self.require(operand, type, wanted if type != NUMBER or wanted != INT else NUMBER)
        assert result is not None
        # `-1` and `1/3` are how constants are spelled.
        values: list[Any] = [operand.value for operand in operands if isinstance(operand, Const)]
        spelled = isinstance(expr, f.Neg) or (expr.op == "/" and 0 not in values[1:])
        if spelled and len(values) == len(operands) and isinstance(values[0], int | Rational):
            return self.infer(Const(operator(*values), **notes(expr)), scope)
        remaining = iter(operands)
        expr = map_children(expr, lambda _: next(remaining))
        if isinstance(expr, f.Operation) and isinstance(types[-1], Int):
            expr = replace(expr, divisor_size=types[-1].size)
        return expr, result

    def _attribute(self, attr: f.Attr, classes: tuple[str, ...]) -> Result:
        types, optional = {}, False
        for cls in classes:
            declared = self.schema.declared(cls)
            if attr.name not in declared:
                raise RulekitError(f"{cls} has no attribute `{attr.name}`{suggest(attr.name, declared)}", attr.span)
            types[declared[attr.name].type] = cls
            optional |= declared[attr.name].optional
        if len(types) > 1:
            kinds = " but ".join(f"{show_type(type)} in {cls}" for type, cls in types.items())
            raise RulekitError(f"`{attr.name}` is {kinds}", attr.span)
        return Result(next(iter(types)), optional)

    def _bare_name(self, expr: Expr, name: str, scope: Types) -> tuple[Expr, Type]:
        if name in scope:
            raise RulekitError(f"the variable `{name}` hides the object of that name", expr.span)
        if named := self.schema.object_named.get(name):
            type = Objects((named.cls,))
            return f.Named(name, type=type, optional=named.cls in self._deleted, **notes(expr)), type
        if name in self._definitions or name in self.schema.relation_named or name in self.schema.function_named:
            return self._application(expr, name, (), scope)
        hint = suggest(name, [*scope, *self.schema.object_named, "true", "false"])
        if having := [action.name for action in self.schema.actions if name in action.constant_named]:
            hint = f"; `{having[0]}` has this constant, and a rule can use it if all its actions do, with one type"
        elif "did you mean" not in hint:
            hint = f'; declare it with `for` or `exists`, or write "{name}" for a symbol'
        raise RulekitError(f"`{name}` is not a variable here{hint}", expr.span)

    def _application(self, expr: Expr, name: str, arguments: tuple[Expr, ...], scope: Types) -> tuple[Expr, Type]:
        schema = self.schema
        if definition := self._definitions.get(name):
            checked = self._arguments(expr, name, arguments, [p.type for p in definition.parameters], scope)
            type, optional = self._results[name]
            optional = type != BOOL and (optional or any(map(may_lack_value, checked)))
            return f.Call(name, checked, type=type, optional=optional, **notes(expr)), type
        if relation := schema.relation_named.get(name):
            return f.Atom(name, self._arguments(expr, name, arguments, relation.places, scope), **notes(expr)), BOOL
        if function := schema.function_named.get(name):
            checked = self._arguments(expr, name, arguments, function.places, scope)
            return f.Apply(name, checked, type=function.type, optional=True, **notes(expr)), function.type
        if name in CALLED:
            _check_arity(expr, name, CALLED[name].arity, len(arguments))
            return self._operation(f.Operation(name, arguments, **notes(expr)), scope)
        hint = suggest(name, [*self._definitions, *schema.relation_named, *schema.function_named])
        kinds = "relation, function or definition" if schema.functions else "relation or definition"
        raise RulekitError(f"there is no {kinds} `{name}`{hint}", expr.span)

    def _arguments(
        self, expr: Expr, name: str, arguments: Sequence[Expr], places: Sequence[Type], scope: Types
    ) -> tuple[Expr, ...]:
        _check_arity(expr, name, len(places), len(arguments))
        return tuple(self._argument(argument, place, name, scope) for argument, place in zip(arguments, places))

    def _argument(self, argument: Expr, place: Type, name: str, scope: Types) -> Expr:
        """A definition must cover every class that its argument may have; a relation or function, at least one."""
        if not isinstance(place, Objects):
            return self.expect(argument, place, scope)
        checked, classes = self.object(argument, scope)
        given, taken = (set(self.schema.with_subclasses(names)) for names in (classes, place.classes))
        if not (given <= taken if name in self._definitions else given & taken):
            wanted = show_type(Objects(place.classes))
            message = f"`{show(argument)}` is {show_type(Objects(classes))}, but `{name}` takes {wanted} here"
            raise RulekitError(message, argument.span)
        return checked


def without(scope: Types, variables: Sequence[Variable]) -> Types:
    """The scope of terms that stand beside new variables, and so can mean neither them nor what they hide."""
    names = {variable.name for variable in variables}
    return {name: type for name, type in scope.items() if name not in names}


def refuse_repeats(kind: str, declarations: Sequence[Any]) -> None:
    seen = set()
    for declaration in declarations:
        if declaration.name in seen:
            raise RulekitError(f"the {kind} `{declaration.name}` is declared twice", declaration.span)
        seen.add(declaration.name)


def _check_arity(expr: Expr, name: str, wanted: int, given: int) -> None:
    if given != wanted:
        raise RulekitError(f"`{name}` takes {counted(wanted, 'argument')}, not {given}", expr.span)
