"""The types of expressions and effects. On the way, bare names become what they were declared to be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rulekit import limits
from rulekit.errors import RulekitError, counted, suggest
from rulekit.logic.formulas import (
    Add,
    And,
    Atom,
    Attr,
    Call,
    Compare,
    Const,
    Count,
    Exists,
    Expr,
    Forall,
    In,
    Index,
    Named,
    Neg,
    Not,
    Or,
    Sub,
    Sum,
    Var,
    Variable,
    Vector,
    all_of,
)
from rulekit.logic.nodes import Node, map_children
from rulekit.logic.printer import show, show_type
from rulekit.logic.rules import Assign, Delete, Effect, ForEach, SetFact, Theory, When
from rulekit.logic.types import BOOL, INT, Int, Objects, Type, type_of_value

Types = Mapping[str, Type]


class Typer:
    """Checks expressions against a theory's schema and the types of its definitions."""

    def __init__(self, theory: Theory, results: Types) -> None:
        self._schema = theory.schema
        self._definitions = theory.definition_named
        self._results = results

    def condition(self, expr: Expr, scope: Types) -> Expr:
        return self._expect(expr, BOOL, scope)

    def infer(self, expr: Expr, scope: Types) -> tuple[Expr, Type]:
        """The expression with its names resolved, and its type."""
        match expr:
            case Const(value):
                return expr, type_of_value(value)
            case Var(name) if name in scope:
                return expr, scope[name]
            case Var(name) | Named(name):
                return self._bare_name(expr, name, scope)
            case Call(name, arguments) | Atom(name, arguments):
                return self._application(expr, name, arguments, scope)
            case Attr(owner):
                owner, classes = self._object(owner, scope)
                return replace(expr, owner=owner), self._attribute(expr, classes)
            case Vector(items):
                items = tuple(self._expect(item, INT, scope) for item in items)
                values: tuple[Any, ...] = tuple(item.value for item in items if isinstance(item, Const))
                if len(values) == len(items):
                    return Const(values, **_notes(expr)), Int(len(items))
                return replace(expr, items=items), Int(len(items))
            case Index(vector, index):
                vector, type = self._number(vector, scope)
                if not 0 <= index < type.size:
                    message = f"`{show(vector)}` is {show_type(type)}, whose last component is {type.size - 1}"
                    raise RulekitError(message, expr.span)
                return replace(vector, **_notes(expr)) if type == INT else replace(expr, vector=vector), INT
            case Neg(term):
                term, type = self._number(term, scope)
                if isinstance(term, Const) and isinstance(term.value, int):
                    return Const(-term.value, **_notes(expr)), type
                return replace(expr, term=term), type
            case Add(left, right) | Sub(left, right):
                left, type = self._number(left, scope)
                return replace(expr, left=left, right=self._expect(right, type, scope)), type
            case Compare("=" | "!=", left, right):
                left, left_type = self.infer(left, scope)
                return replace(expr, left=left, right=self._expect(right, left_type, scope)), BOOL
            case Compare():
                return map_children(expr, lambda side: self._expect(side, INT, scope)), BOOL
            case In(term, options):
                term, term_type = self.infer(term, scope)
                options = tuple(self._expect(option, term_type, scope) for option in options)
                return replace(expr, term=term, options=options), BOOL
            case Not() | And() | Or():
                return map_children(expr, lambda part: self.condition(part, scope)), BOOL
            case Exists(variables, body) | Forall(variables, body) | Count(variables, body):
                body = self.condition(body, self.with_objects(variables, scope))
                return replace(expr, body=body), INT if isinstance(expr, Count) else BOOL
            case Sum(variables, term, body):
                inner = self.with_objects(variables, scope)
                return replace(expr, term=self._expect(term, INT, inner), body=self.condition(body, inner)), INT

    def effect(self, effect: Effect, scope: Types) -> Effect:
        match effect:
            case Assign(op, written, value):
                target, type = self.infer(written, scope) if op == ":=" else self._number(written, scope)
                assert isinstance(target, Attr | Index)
                return replace(effect, target=target, value=self._expect(value, type, scope))
            case SetFact(written):
                atom, _ = self.infer(written, scope)
                if not isinstance(atom, Atom):
                    message = f"`{written.relation}` is a definition, and effects can only change relations"
                    raise RulekitError(message, written.span)
                return replace(effect, atom=atom)
            case Delete(target):
                return replace(effect, target=self._object(target, scope)[0])
            case ForEach(variables, effects):
                inner = self.with_objects(variables, scope)
                return replace(effect, effects=tuple(self.effect(part, inner) for part in effects))
            case When(When(inner_effect, first), second):
                return self.effect(replace(effect, effect=inner_effect, condition=all_of([second, first])), scope)
            case When(inner_effect, condition):
                condition = self.condition(condition, scope)
                return replace(effect, effect=self.effect(inner_effect, scope), condition=condition)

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

    def check_type(self, type: Type, place: Node) -> None:
        if isinstance(type, Int) and not 1 <= type.size <= limits.VECTOR_SIZE:
            raise RulekitError(f"a vector has 1 to {limits.VECTOR_SIZE:,} components", place.span)
        for cls in type.classes if isinstance(type, Objects) else ():
            if cls not in self._schema.class_named:
                raise RulekitError(f"there is no class `{cls}`{suggest(cls, self._schema.class_named)}", place.span)

    def _expect(self, expr: Expr, wanted: Type, scope: Types) -> Expr:
        checked, found = self.infer(expr, scope)
        if found == wanted or (isinstance(found, Objects) and isinstance(wanted, Objects)):
            return checked
        needed = "a condition" if wanted == BOOL else show_type(wanted)
        raise RulekitError(f"`{show(expr)}` is {show_type(found)}, but {needed} is needed here", expr.span)

    def _number(self, expr: Expr, scope: Types) -> tuple[Expr, Int]:
        checked, type = self.infer(expr, scope)
        if not isinstance(type, Int):
            raise RulekitError(f"`{show(expr)}` is {show_type(type)}, but a number is needed here", expr.span)
        return checked, type

    def _object(self, expr: Expr, scope: Types) -> tuple[Expr, tuple[str, ...]]:
        checked, type = self.infer(expr, scope)
        if not isinstance(type, Objects) or not type.classes:
            raise RulekitError(f"`{show(expr)}` is not an object of any declared class", expr.span)
        return checked, type.classes

    def _attribute(self, attr: Attr, classes: tuple[str, ...]) -> Type:
        types = {}
        for cls in classes:
            attributes = self._schema.attributes(cls)
            if attr.name not in attributes:
                raise RulekitError(f"{cls} has no attribute `{attr.name}`{suggest(attr.name, attributes)}", attr.span)
            types[attributes[attr.name]] = cls
        if len(types) > 1:
            kinds = " but ".join(f"{show_type(type)} in {cls}" for type, cls in types.items())
            raise RulekitError(f"`{attr.name}` is {kinds}", attr.span)
        return next(iter(types))

    def _bare_name(self, expr: Expr, name: str, scope: Types) -> tuple[Expr, Type]:
        if name in scope:
            raise RulekitError(f"the variable `{name}` hides the object of that name", expr.span)
        if named := self._schema.object_named.get(name):
            return Named(name, **_notes(expr)), Objects((named.cls,))
        if name in self._definitions or name in self._schema.relation_named:
            return self._application(expr, name, (), scope)
        hint = suggest(name, [*scope, *self._schema.object_named, "true", "false"])
        if "did you mean" not in hint:
            hint = f'; declare it with `for` or `exists`, or write "{name}" for a symbol'
        raise RulekitError(f"`{name}` is not a variable here{hint}", expr.span)

    def _application(self, expr: Expr, name: str, arguments: tuple[Expr, ...], scope: Types) -> tuple[Expr, Type]:
        definition, relation = self._definitions.get(name), self._schema.relation_named.get(name)
        if definition:
            places: Sequence[Type] = [parameter.type for parameter in definition.parameters]
        elif relation:
            places = relation.places
        else:
            hint = suggest(name, [*self._definitions, *self._schema.relation_named])
            raise RulekitError(f"there is no relation or definition `{name}`{hint}", expr.span)
        if len(arguments) != len(places):
            raise RulekitError(f"`{name}` takes {counted(len(places), 'argument')}, not {len(arguments)}", expr.span)
        checked = tuple(self._argument(a, place, name, scope) for a, place in zip(arguments, places))
        if definition:
            return Call(name, checked, **_notes(expr)), self._results[name]
        return Atom(name, checked, **_notes(expr)), BOOL

    def _argument(self, argument: Expr, place: Type, name: str, scope: Types) -> Expr:
        """A definition must cover every class that its argument may have; a relation, at least one."""
        if not isinstance(place, Objects):
            return self._expect(argument, place, scope)
        checked, classes = self._object(argument, scope)
        given, taken = (set(self._schema.with_subclasses(names)) for names in (classes, place.classes))
        if not (given <= taken if name in self._definitions else given & taken):
            wanted = show_type(Objects(place.classes))
            message = f"`{show(argument)}` is {show_type(Objects(classes))}, but `{name}` takes {wanted} here"
            raise RulekitError(message, argument.span)
        return checked


def refuse_repeats(kind: str, declarations: Sequence[Any]) -> None:
    seen = set()
    for declaration in declarations:
        if declaration.name in seen:
            raise RulekitError(f"the {kind} `{declaration.name}` is declared twice", declaration.span)
        seen.add(declaration.name)


def _notes(node: Node) -> dict[str, Any]:
    return {"span": node.span, "above": node.above, "beside": node.beside}
