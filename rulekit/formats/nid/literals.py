"""Conditions and effects as NID literals, and the symbols.dat that they call for."""

import re
import unicodedata
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rulekit.errors import RulekitError
from rulekit.formats.nid.clamping import Bounds
from rulekit.formats.nid.syntax import CLASS_PREFIX, DEFAULT, ENDING, LETTERS, ONLY_CLASS, name_comment
from rulekit.logic import formulas as f
from rulekit.logic.formulas import Compare, Const, Expr, Var, Variable, conjuncts
from rulekit.logic.linear import summands, total
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import nnf
from rulekit.logic.operators import MIRRORED
from rulekit.logic.printer import show, show_value
from rulekit.logic.rules import Assign, Definition, Effect, SetFact
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import free_variables, fresh, rename_apart
from rulekit.logic.types import BOOL, INT, SYMBOL, Int, Type

Scope = dict[str, Variable]
"""The variables of a rule or a definition, in the order of their letters."""

_RANGES: dict[Type, str] = {INT: "integers", BOOL: "booleans", SYMBOL: "symbols"}


class Derived(NamedTuple):
    """A derived symbol, but for its name."""

    arity: int
    body: str
    kind: str = "conjunction binary"


class Symbols:
    """Writes literals in the dialect, and declares each symbol that they use."""

    def __init__(self, schema: Schema, definitions: dict[str, Definition], bounds: dict[str, Bounds]) -> None:
        self.schema = schema
        self.taken = {DEFAULT, "dialect", "true", "false", ENDING}
        self.arities: dict[str, int] = {}
        self.extensions: dict[str, None] = {}
        """What is used that libPRADA lacks."""
        self._definitions, self._bounds = definitions, bounds
        self._under_way: set[str] = set()
        self._names: dict[Hashable, str] = {}
        self._comments: list[str] = []
        self._lines: list[str] = []

    def text(self) -> str:
        label = ["dialect rulekit"] if self.extensions else []
        return "\n".join([*self._comments, *label, *self._lines]) + "\n"

    def spelling(self, name: str) -> str:
        return name

    def declare(self, key: Hashable, original: str, arity: int, kind: str, prefix: str = "", parts: int = 0) -> str:
        """The symbol for `key`, declared on first use. A vector has one for each of its `parts`."""
        if arity > len(LETTERS):
            raise RulekitError(f"`{original}` has {arity} places, and a NID symbol has at most {len(LETTERS)}")
        if key not in self._names:
            wanted = self._wanted(original, prefix)
            if kind.startswith("primitive") and "binary" not in kind and re.search(r"_\d+$", wanted):
                wanted += "_"  # Otherwise it would read as a component of a vector.
            suffixes = [f"_{part}" for part in range(parts)]
            name = fresh(wanted, {*self.taken, *(t.removesuffix(s) for s in suffixes for t in self.taken)})
            declared = [name + suffix for suffix in suffixes] or [name]
            self._names[key], self.arities[name] = name, arity
            self.taken.update([name, *declared])
            self._lines += [f"{each} {arity} {kind}" for each in declared]
            if name != prefix + original:
                self._comments.append(name_comment(name, original))
        return self._names[key]

    def _wanted(self, name: str, prefix: str = "") -> str:
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        word = re.sub(r"\W", "_", plain.replace("+", "_plus_")).strip("_") or "name"
        if prefix:
            return prefix + word
        word = self.spelling(word)
        return word if word[0].isalpha() and not word.startswith(CLASS_PREFIX) else f"n_{word}"

    def cls(self, name: str) -> str:
        return self.declare(("class", name), name, 1, "primitive binary", CLASS_PREFIX)

    def relation(self, name: str) -> str:
        places = len(self.schema.relation_named[name].places)
        return self.declare(("relation", name), name, places, "primitive binary")

    def function(self, name: str, type: Type) -> str:
        parts = type.size if isinstance(type, Int) and type.size > 1 else 0
        if parts:
            self.extensions["vectors, whose components are the functions f_0, f_1, ..."] = None
        elif type != INT:
            self.extensions["functions whose values are booleans or symbols"] = None
        values = _RANGES.get(type, "integers")
        if type == INT and name in self._bounds:
            least, most = self._bounds[name]
            values = f"integer_set [{','.join(map(str, range(least, most + 1)))}]"
        return self.declare((name, type), name, 1, f"primitive {values}", parts=parts)

    def ending(self, condition: Expr) -> None:
        self.extensions[f"{ENDING}, a derived symbol that holds in final states"] = None
        body = self.existential({}, rename_apart(condition, set())).body
        self._lines.append(f"{ENDING} 0 conjunction binary <-- {body}")

    def conjunction(self, condition: Expr, scope: Scope, given: Collection[str] = ()) -> list[str]:
        """The literals of a condition in negation normal form, which bind the variables that are not `given`."""
        literals = [self.literal(part, scope) for part in conjuncts(condition)]
        return [*self.class_tests(scope, {*given, *free_variables(condition)}), *literals]

    def class_tests(self, scope: Scope, bound: Collection[str]) -> Iterator[str]:
        """A variable over all classes needs none, if it is bound in another way."""
        for name, variable in scope.items():
            if name not in bound or len(variable.classes) < len(self.schema.classes):
                yield self.class_test(variable.classes, letter(name, scope))

    def class_test(self, classes: Sequence[str], argument: str) -> str:
        if len(classes) == 1:
            return f"{self.cls(classes[0])}({argument})"
        others = " ".join(f"-{self.cls(cls)}(X)" for cls in classes)
        return f"-{self.derived('_'.join(['no', *classes]), Derived(1, others))}({argument})"

    def derived(self, title: str, definition: Derived) -> str:
        title = fresh(self._wanted(title[:60] or "test"), self.taken)
        return self.declare(definition, title, definition.arity, f"{definition.kind} <-- {definition.body}")

    def applied(self, symbol: str, letters: Sequence[str]) -> str:
        """A place that the symbol has to spare takes the first argument again."""
        return f"{symbol}({' '.join([*letters, *letters][: self.arities[symbol]])})"

    def literal(self, test: Expr, scope: Scope) -> str:
        match test:
            case f.Atom(relation, arguments):
                return f"{self.relation(relation)}({' '.join(self._object(a, scope) for a in arguments)})"
            case f.Call(name, arguments):
                return self.applied(self.defined(name), [self._object(argument, scope) for argument in arguments])
            case f.Attr():
                return f"{self.value(test, scope)}=true"
            case f.Not(f.Attr() as field):
                return f"{self.value(field, scope)}=false"
            case f.In(term, options) | f.Not(f.In(term, options)):
                self.extensions["sets of values"] = None
                members = ",".join(self._sum(option, scope) for option in options)
                return f"{self.value(term, scope)}{'=' if isinstance(test, f.In) else '!='}{{{members}}}"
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

    def defined(self, name: str) -> str:
        """The derived symbol for one of the model's definitions."""
        if ("definition", name) in self._names:
            return self._names["definition", name]
        if name in self._under_way:
            raise RulekitError(f"`{name}` is recursive, and NID's only recursion is the closure of a relation")
        self._under_way.add(name)
        definition = self._definitions[name]
        head = {parameter.name: parameter for parameter in definition.parameters}
        if step := self.closed(name):
            base = self.relation(step.relation) if isinstance(step, f.Atom) else self.defined(step.definition)
            if self.arities[base] != 2:
                self.extensions["closures of conjunctions whose variables may be equal"] = None
            line = Derived(2, f"+ {base}", "transclosure binary")
        else:
            line = self.predicate(head, rename_apart(definition.body, set(head)))
        return self.declare(("definition", name), name, line.arity, f"{line.kind} <-- {line.body}")

    def closed(self, name: str) -> f.Atom | f.Call | None:
        """`r(a, b)`, if the definition reads `d(a, b) = r(a, b) or exists c (r(a, c) and d(c, b))` for every `c`."""
        ends = tuple(Var(parameter.name) for parameter in self._definitions[name].parameters)
        match self._definitions[name].body:
            case f.Or([f.Atom(_, arguments) | f.Call(_, arguments) as step, f.Exists([middle], onward)]) if (
                arguments == ends and len(ends) == 2
            ):
                between = Var(middle.name)
                chain = {replace(step, arguments=(ends[0], between)), f.Call(name, (between, ends[1]))}
                sources, targets = self._places(step)
                if set(conjuncts(onward)) == chain and sources & targets <= set(middle.classes):
                    return step
        return None

    def _places(self, literal: f.Atom | f.Call) -> list[set[str]]:
        if isinstance(literal, f.Atom):
            return [set(place.classes) for place in self.schema.relation_named[literal.relation].places]
        return [set(parameter.classes) for parameter in self._definitions[literal.definition].parameters]

    def predicate(self, head: Scope, condition: Expr) -> Derived:
        """The conjunction symbol that holds of the arguments `head` where the condition does."""
        return self.universal(head, condition) or self.existential(head, condition)

    def universal(self, head: Scope, condition: Expr) -> Derived | None:
        """Under `All` there is no place for a test of a class."""
        if not (isinstance(condition, f.Forall) and len(condition.variables) == len(self.schema.classes) == 1):
            return None
        scope = {**head, condition.variables[0].name: condition.variables[0]}
        literals = self.conjunction(condition.body, scope, scope)
        return Derived(len(head), f"All {letter([*scope][-1], scope)} {' '.join(literals)}")

    def existential(self, head: Scope, condition: Expr) -> Derived:
        bound, body = (condition.variables, condition.body) if isinstance(condition, f.Exists) else ((), condition)
        if literals := self.conjunction(body, {**head, **{variable.name: variable for variable in bound}}):
            return Derived(len(head), " ".join(literals))
        any_class = self.cls(self.schema.classes[0].name if self.schema.classes else ONLY_CLASS)
        anything = self.derived("anything", Derived(0, f"{any_class}(X)"))
        return Derived(0, f"-{self.derived('never', Derived(0, f'{anything}() -{anything}()'))}()")

    def named_symbol(self, test: Expr, head: Scope, counted: Sequence[Variable] = ()) -> str:
        """A derived symbol for a test. What is `counted` needs one without variables of its own."""
        if counted:
            return self.derived(_title(counted, test), self.predicate(head, f.Exists((), test)))
        bound, body = (test.variables, test.body) if isinstance(test, f.Exists) else ((), test)
        return self.derived(_title(bound, body), self.predicate(head, test))

    def _named(self, test: Expr, scope: Scope) -> str:
        """A literal of a derived symbol, for a conjunction that may be under `exists`."""
        head = parameters_of(test, scope)
        return self.applied(self.named_symbol(test, head), [letter(name, scope) for name in head])

    def _comparison(self, test: Compare, scope: Scope) -> str:
        """With one function alone on the left."""
        parts = summands(test.left) + summands(test.right, -1)
        unknowns = [n for n, (_, term) in enumerate(parts) if not isinstance(term, Const)]
        sign, term = parts.pop(unknowns[0])
        rest = parts[0][1] if _is_symbol(parts[0][1]) else total([(-sign * s, t) for s, t in parts])
        return self.comparison(term, test.op if sign > 0 else MIRRORED[test.op], rest, scope)

    def comparison(self, term: Expr, op: f.Comparison, rest: Expr, scope: Scope) -> str:
        if op == "!=" and isinstance(rest, Const) and isinstance(rest.value, int):
            return _opposite(self._named(Compare("=", term, rest), scope))
        return f"{self.value(term, scope)}{op}{self._sum(rest, scope)}"

    def effect(self, effect: Effect, scope: Scope) -> str:
        match effect:
            case SetFact(atom, holds):
                return ("" if holds else "-") + self.literal(atom, scope)
            case Assign(op, target, value):
                value = total(summands(value, -1)) if op == "-=" else value
                return f"{self.value(target, scope)}{'=' if op == ':=' else '+='}{self._sum(value, scope)}"
        raise RulekitError(f"NID has no effect like `{show(effect)}`")

    def _sum(self, term: Expr, scope: Scope) -> str:
        if isinstance(term, Const):
            return show_value(term.value)
        self.extensions["functions on the right of a comparison or an assignment"] = None
        parts = (
            f"{'+-'[sign < 0]}{self._sum(t, scope) if isinstance(t, Const) else self.value(t, scope)}"
            for sign, t in summands(term)
        )
        return "".join(parts).removeprefix("+").replace("+-", "-").replace("--", "+")

    def value(self, term: Expr, scope: Scope) -> str:
        match term:
            case f.Attr(owner, name) | f.Index(f.Attr(owner, name)):
                argument = self._object(owner, scope)
                assert isinstance(owner, Var)
                function = self.function(name, self.schema.attributes(scope[owner.name].classes[0])[name])
                component = f"_{term.index}" if isinstance(term, f.Index) else ""
                return f"{function}{component}({argument})"
            case f.Count():
                return self.count(term, scope)
            case f.Sum(variables, f.Sub(first, second), body):
                self.extensions["function_difference as the sum of the first function minus the second"] = None
                head = parameters_of(term, scope)
                inner = {**head, **{variable.name: variable for variable in variables}}
                parts = [self.value(first, inner), self.value(second, inner), *self.conjunction(nnf(body), inner, head)]
                gap = self.derived("gap", Derived(len(head), " ".join(parts), "function_difference integers"))
                return self.applied(gap, [letter(name, scope) for name in head])
            case f.Sum([variable], summed, Const(True)) if not free_variables(term) and len(self.schema.classes) == 1:
                function, arguments = self.value(summed, {variable.name: variable}).split("(")
                if arguments == "X)":
                    return f"{self.derived(f'sum_{function}', Derived(0, f'Sum {function}', 'sum integers'))}()"
        raise RulekitError(f"NID has no term like `{show(term)}`")

    def count(self, term: f.Count, scope: Scope) -> str:
        head = parameters_of(term, scope)
        inner = {**head, **{variable.name: variable for variable in term.variables}}
        tested = self.named_symbol(nnf(term.body), inner, term.variables)
        counted = f"{tested}({' '.join(LETTERS[: len(inner)])})"
        return self.applied(self.number_of(counted, len(head), len(inner)), [letter(name, scope) for name in head])

    def number_of(self, literal: str, arity: int, variables: int) -> str:
        """The symbol that counts the facts of a literal, over its variables after the first `arity`."""
        body = f"Num {' '.join(LETTERS[arity:variables])} {literal}"
        return self.derived(f"number_{literal.partition('(')[0]}", Derived(arity, body, "count integers"))

    def _object(self, term: Expr, scope: Scope) -> str:
        if not isinstance(term, Var):
            raise RulekitError(f"NID rules cannot name the object `{show(term)}`")
        return letter(term.name, scope)


def parameters_of(formula: Expr, scope: Scope) -> Scope:
    """The arguments of a derived symbol for the formula."""
    free = free_variables(formula)
    return {name: variable for name, variable in scope.items() if name in free}


def letter(name: str, scope: Scope) -> str:
    if len(scope) > len(LETTERS):
        raise RulekitError(f"a NID rule has at most {len(LETTERS)} variables")
    return LETTERS[[*scope].index(name)]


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
