"""Conditions and effects as NID literals, and the symbols.dat that they call for."""

import re
import unicodedata
from collections.abc import Hashable, Sequence

from rulekit.errors import RulekitError
from rulekit.formats.nid.syntax import CLASS_PREFIX, ENDING, name_comment
from rulekit.formats.nid.vocabulary import LETTERS
from rulekit.logic import formulas as f
from rulekit.logic.formulas import Compare, Const, Expr, Var, Variable, conjuncts
from rulekit.logic.linear import summands, total
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import nnf
from rulekit.logic.operators import MIRRORED
from rulekit.logic.printer import show, show_value
from rulekit.logic.rules import Assign, Definition, Effect, SetFact
from rulekit.logic.schema import Schema
from rulekit.logic.simplify import negate
from rulekit.logic.substitution import free_variables, fresh, rename_apart
from rulekit.logic.types import BOOL, INT, SYMBOL, Int, Type

Scope = dict[str, Variable]
"""The variables of a rule or a definition, in the order of their letters."""

_RANGES: dict[Type, str] = {INT: "integers", BOOL: "booleans", SYMBOL: "symbols"}


class Symbols:
    """Writes literals, and declares each symbol that they use."""

    def __init__(self, schema: Schema, definitions: dict[str, Definition]) -> None:
        self.schema = schema
        self._definitions = definitions
        self._under_way: set[str] = set()
        self._names: dict[Hashable, str] = {}
        self._taken = {"default", "dialect", "true", "false", ENDING}
        self._comments: list[str] = []
        self._lines: list[str] = []
        self.extensions: dict[str, None] = {}
        """What is used that libPRADA lacks."""

    def text(self) -> str:
        label = ["dialect rulekit"] if self.extensions else []
        return "\n".join([*self._comments, *label, *self._lines]) + "\n"

    def declare(self, key: Hashable, original: str, line: str, prefix: str = "", parts: int = 0) -> str:
        """The symbol for `key`, declared on first use. A vector has one for each of its `parts`."""
        if key not in self._names:
            wanted = _spelling(original, prefix)
            if " primitive " in line and "binary" not in line and re.search(r"_\d+$", wanted):
                wanted += "_"  # Otherwise it would read as a component of a vector.
            name = fresh(wanted, self._taken)
            self._names[key] = name
            declared = [f"{name}_{part}" for part in range(parts)] or [name]
            self._taken.update([name, *declared])
            self._lines += [f"{each} {line}" for each in declared]
            if name != prefix + original:
                self._comments.append(name_comment(name, original))
        return self._names[key]

    def cls(self, name: str) -> str:
        return self.declare(("class", name), name, "1 primitive binary", CLASS_PREFIX)

    def relation(self, name: str) -> str:
        places = len(self.schema.relation_named[name].places)
        return self.declare(("relation", name), name, f"{places} primitive binary")

    def function(self, name: str, type: Type) -> str:
        parts = type.size if isinstance(type, Int) and type.size > 1 else 0
        if parts:
            self.extensions["vectors, whose components are the functions f_0, f_1, ..."] = None
        elif type != INT:
            self.extensions["functions whose values are booleans or symbols"] = None
        return self.declare((name, type), name, f"1 primitive {_RANGES.get(type, 'integers')}", parts=parts)

    def ending(self, condition: Expr) -> None:
        self.extensions[f"{ENDING}, a derived symbol that holds in final states"] = None
        condition = rename_apart(condition, set())
        bound, body = (condition.variables, condition.body) if isinstance(condition, f.Exists) else ((), condition)
        literals = self._body(body, {variable.name: variable for variable in bound})
        self._lines.append(f"{ENDING} 0 conjunction binary <-- {literals}")

    def conjunction(self, condition: Expr, scope: Scope, typed: Sequence[Variable]) -> list[str]:
        """The literals of a condition in negation normal form, after those for the classes of `typed`."""
        literals = [self.literal(part, scope) for part in conjuncts(condition)]
        mentioned = free_variables(condition)
        tests = (self._class_test(v, _letter(v.name, scope), v.name in mentioned) for v in typed)
        return [*filter(None, tests), *literals]

    def _class_test(self, variable: Variable, letter: str, optional: bool) -> str:
        classes = variable.classes
        if len(classes) == len(self.schema.classes) and optional:
            return ""
        if len(classes) == 1:
            return f"{self.cls(classes[0])}({letter})"
        others = " ".join(f"-{self.cls(cls)}(X)" for cls in classes)
        return f"-{self._derived('_'.join(['no', *classes]), 1, others)}({letter})"

    def _derived(self, title: str, arity: int, body: str, kind: str = "conjunction binary") -> str:
        title = fresh(_spelling(title[:60] or "test", ""), self._taken)
        return self.declare((arity, body), title, f"{arity} {kind} <-- {body}")

    def literal(self, test: Expr, scope: Scope) -> str:
        match test:
            case f.Atom(relation, arguments):
                return f"{self.relation(relation)}({' '.join(self._object(a, scope) for a in arguments)})"
            case f.Call(name, arguments):
                return f"{self._defined(name)}({' '.join(self._object(a, scope) for a in arguments)})"
            case f.Attr():
                return f"{self._value(test, scope)}=true"
            case f.Not(f.Attr() as field):
                return f"{self._value(field, scope)}=false"
            case f.In(term, options) | f.Not(f.In(term, options)):
                self.extensions["sets of values"] = None
                members = ",".join(self._sum(option, scope) for option in options)
                return f"{self._value(term, scope)}{'=' if isinstance(test, f.In) else '!='}{{{members}}}"
            case f.Not(inner):
                return _opposite(self.literal(inner, scope))
            case Compare(op, Var() | f.Named() as left, right):
                self.extensions["comparisons of objects"] = None
                return f"{self._object(left, scope)}{op}{self._object(right, scope)}"
            case Compare():
                return self._comparison(test, scope)
            case f.Or() | f.Forall() | Const(False):
                return _opposite(self._named(nnf(test, holds=False), scope))
        return self._named(test, scope)

    def _defined(self, name: str) -> str:
        """The derived symbol for one of the model's definitions."""
        if ("definition", name) in self._names:
            return self._names["definition", name]
        if name in self._under_way:
            raise RulekitError(f"`{name}` is recursive, and NID's only recursion is the closure of a relation")
        self._under_way.add(name)
        definition = self._definitions[name]
        if step := _closed_relation(definition):
            line = f"transclosure binary <-- + {self.relation(step)}"
        else:
            body = rename_apart(definition.body, {parameter.name for parameter in definition.parameters})
            universal = isinstance(body, f.Forall) and len(body.variables) == len(self.schema.classes) == 1
            bound: tuple[Variable, ...] = ()
            if isinstance(body, f.Exists) or (isinstance(body, f.Forall) and universal):
                bound, body = body.variables, body.body
            scope = {variable.name: variable for variable in (*definition.parameters, *bound)}
            quantifier = f"All {_letter(bound[0].name, scope)} " if universal else ""
            line = f"conjunction binary <-- {quantifier}{self._body(body, scope)}"
        return self.declare(("definition", name), name, f"{len(definition.parameters)} {line}")

    def _body(self, condition: Expr, scope: Scope) -> str:
        if literals := self.conjunction(condition, scope, [*scope.values()]):
            return " ".join(literals)
        anything = self._derived("anything", 0, f"{self.cls(self.schema.classes[0].name)}(X)")
        return f"-{self._derived('never', 0, f'{anything}() -{anything}()')}()"

    def _named(self, test: Expr, scope: Scope) -> str:
        """A literal of a derived symbol, for a conjunction that may be under `exists`."""
        bound, body = (test.variables, test.body) if isinstance(test, f.Exists) else ((), test)
        head, inner = _frame(test, bound, scope)
        return _applied(self._derived(_title(bound, body), len(head), self._body(body, inner)), head, scope)

    def _comparison(self, test: Compare, scope: Scope) -> str:
        """With one function alone on the left."""
        parts = summands(test.left) + summands(test.right, -1)
        unknowns = [n for n, (_, term) in enumerate(parts) if not isinstance(term, Const)]
        sign, term = parts.pop(unknowns[0])
        rest = parts[0][1] if _is_symbol(parts[0][1]) else total([(-sign * s, t) for s, t in parts])
        op = test.op if sign > 0 else MIRRORED[test.op]
        if op == "!=" and isinstance(rest, Const) and isinstance(rest.value, int):
            return _opposite(self._named(negate(test), scope))
        return f"{self._value(term, scope)}{op}{self._sum(rest, scope)}"

    def effect(self, effect: Effect, scope: Scope) -> str:
        match effect:
            case SetFact(atom, holds):
                return ("" if holds else "-") + self.literal(atom, scope)
            case Assign(op, target, value):
                value = total(summands(value, -1)) if op == "-=" else value
                return f"{self._value(target, scope)}{'=' if op == ':=' else '+='}{self._sum(value, scope)}"
        raise RulekitError(f"NID has no effect like `{show(effect)}`")

    def _sum(self, term: Expr, scope: Scope) -> str:
        if isinstance(term, Const):
            return show_value(term.value)
        self.extensions["functions on the right of a comparison or an assignment"] = None
        parts = (
            f"{'+-'[sign < 0]}{self._sum(t, scope) if isinstance(t, Const) else self._value(t, scope)}"
            for sign, t in summands(term)
        )
        return "".join(parts).removeprefix("+").replace("+-", "-").replace("--", "+")

    def _value(self, term: Expr, scope: Scope) -> str:
        match term:
            case f.Attr(owner, name) | f.Index(f.Attr(owner, name)):
                letter = self._object(owner, scope)
                assert isinstance(owner, Var)
                function = self.function(name, self.schema.attributes(scope[owner.name].classes[0])[name])
                return f"{function}_{term.index}({letter})" if isinstance(term, f.Index) else f"{function}({letter})"
            case f.Count([counted], body):
                head, inner = _frame(term, [counted], scope)
                letter = _letter(counted.name, inner)
                tested = self._derived(_title([counted], body), len(inner), self._body(nnf(body), inner))
                line = f"Num {letter} {tested}({' '.join(LETTERS[: len(inner)])})"
                return _applied(self._derived(f"number_{tested}", len(head), line, "count integers"), head, scope)
            case f.Sum(variables, f.Sub(first, second), body):
                head, inner = _frame(term, variables, scope)
                parts = [self._value(first, inner), self._value(second, inner)]
                line = " ".join([*parts, *self.conjunction(nnf(body), inner, variables)])
                return _applied(self._derived("gap", len(head), line, "function_difference integers"), head, scope)
            case f.Sum([variable], summed, Const(True)) if not free_variables(term) and len(self.schema.classes) == 1:
                function, arguments = self._value(summed, {variable.name: variable}).split("(")
                if arguments == "X)":
                    return f"{self._derived(f'sum_{function}', 0, f'Sum {function}', 'sum integers')}()"
        raise RulekitError(f"NID has no term like `{show(term)}`")

    def _object(self, term: Expr, scope: Scope) -> str:
        if not isinstance(term, Var):
            raise RulekitError(f"NID rules cannot name the object `{show(term)}`")
        return _letter(term.name, scope)


def _spelling(name: str, prefix: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    word = re.sub(r"\W", "_", plain.replace("+", "_plus_")).strip("_") or "name"
    return prefix + word if prefix or (word[0].isalpha() and not word.startswith(CLASS_PREFIX)) else f"n_{word}"


def _closed_relation(definition: Definition) -> str | None:
    """`r`, if the definition reads `d(a, b) = r(a, b) or exists c (r(a, c) and d(c, b))`."""
    ends = tuple(Var(parameter.name) for parameter in definition.parameters)
    match definition.body:
        case f.Or([f.Atom(step, arguments), f.Exists([middle], onward)]) if arguments == ends and len(ends) == 2:
            between = Var(middle.name)
            chain = {f.Atom(step, (ends[0], between)), f.Call(definition.name, (between, ends[1]))}
            return step if set(conjuncts(onward)) == chain else None
    return None


def _frame(formula: Expr, bound: Sequence[Variable], scope: Scope) -> tuple[list[str], Scope]:
    """The arguments of a derived symbol, and the scope of its definition."""
    free = free_variables(formula)
    head = [name for name in scope if name in free]
    return head, {**{name: scope[name] for name in head}, **{variable.name: variable for variable in bound}}


def _letter(name: str, scope: Scope) -> str:
    if len(scope) > len(LETTERS):
        raise RulekitError(f"a NID rule has at most {len(LETTERS)} variables")
    return LETTERS[[*scope].index(name)]


def _applied(symbol: str, variables: Sequence[str], scope: Scope) -> str:
    return f"{symbol}({' '.join(_letter(name, scope) for name in variables)})"


def _opposite(literal: str) -> str:
    return literal[1:] if literal.startswith("-") else f"-{literal}"


def _is_symbol(term: Expr) -> bool:
    return isinstance(term, Const) and isinstance(term.value, str)


def _title(bound: Sequence[Variable], body: Expr) -> str:
    """A name that says what a derived symbol looks for: `some_wall_position_m1_0`."""
    kinds = (variable.classes if len(variable.classes) < 3 else ["object"] for variable in bound)
    words = [word for classes in kinds for word in ("some", *classes)]
    for node in walk(body):
        match node:
            case f.Attr(_, name) | f.Atom(name) | f.Call(name):
                words.append(name)
    offsets = []
    for test in conjuncts(body):
        if isinstance(test, Compare) and any(isinstance(node, f.Index) for node in walk(test)):
            terms = summands(test.right) + summands(test.left, -1)
            offsets.append(sum(s * t.value for s, t in terms if isinstance(t, Const) and isinstance(t.value, int)))
    return "_".join([*dict.fromkeys(words), *(str(offset).replace("-", "m") for offset in offsets)])
