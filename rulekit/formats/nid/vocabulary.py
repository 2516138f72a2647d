"""What the symbols of a symbols.dat mean: classes, attributes, relations and definitions."""

import re
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import cast

from rulekit import limits
from rulekit.errors import RulekitError, Span, counted, suggest
from rulekit.formats.nid.clamping import clamped
from rulekit.formats.nid.syntax import (
    ACTION_KINDS,
    CLASS_PREFIX,
    ENDING,
    LETTERS,
    ONLY_CLASS,
    PER_OBJECT,
    Application,
    Literal,
    Summands,
    Symbol,
)
from rulekit.logic import formulas as f
from rulekit.logic.formulas import TRUE, Const, Expr, Var, Variable, all_of
from rulekit.logic.partial import has_value
from rulekit.logic.rules import Assign, Definition, Effect, Ending, SetFact, When
from rulekit.logic.schema import Attribute, Class, Function, Relation, Schema
from rulekit.logic.types import ANY_OBJECT, BOOL, INT, SYMBOL, Int, Objects, ValueType

_DEEPEST = limits.NESTING // 2
"""A derived symbol is two levels of a formula: its use and its body."""
_RANGES: dict[str, ValueType] = {
    "integers": INT,
    "reals": INT,
    "integer_set": INT,
    "booleans": BOOL,
    "symbols": SYMBOL,
}
_DERIVED = {
    "conjunction": ("", "All"),
    "transclosure": ("+",),
    "count": ("Num",),
    "sum": ("Sum",),
    "function_difference": ("",),
}
"""The kinds of derived symbols, with the words that may start their definitions."""
_KINDS = [*ACTION_KINDS, "primitive", *_DERIVED]

Scope = dict[str, tuple[str, ...]]
"""The classes that each variable may have."""


class Vocabulary:
    """Translates literals. Definitions are made, and attributes given to classes, as they are used."""

    def __init__(self, symbols: Sequence[Symbol], dialect: bool, originals: dict[str, str]) -> None:
        self.symbols = {symbol.name: symbol for symbol in symbols}
        self._primitives = {
            symbol.name for symbol in symbols if symbol.kind == "primitive" and symbol.range != "binary"
        }
        self.definitions: dict[str, Definition | None] = {}
        self._applied: set[str] = set()
        self._depth = 0
        self._dialect, self._originals = dialect, originals
        self.classes = tuple(filter(None, map(self._class, symbols))) or (ONLY_CLASS,)
        self._attributes: dict[str, dict[str, ValueType]] = {cls: {} for cls in self.classes}

    def name(self, written: str) -> str:
        return self._originals.get(written, written)

    def left_out(self) -> list[str]:
        """The derived symbols, and the functions that are no attributes, which nothing has used."""
        used = {*self.definitions, *self._applied, *([ENDING] if self._dialect else [])}
        return [
            name
            for name, symbol in self.symbols.items()
            if (symbol.kind in _DERIVED or (name in self._primitives and symbol.arity != 1))
            and name not in used
            and self._class_test(symbol) is None
        ]

    def endings(self) -> tuple[Ending, ...]:
        if not (self._dialect and (symbol := self.symbols.get(ENDING))):
            return ()
        if (symbol.kind, symbol.arity) != ("conjunction", 0):
            raise RulekitError(f"`{ENDING}` must be a conjunction without arguments", symbol.span)
        return (Ending(self._body(symbol), span=symbol.span),)

    def declarations(self) -> Schema:
        """All but the actions. An attribute belongs to the classes that it is used on, or to the only class."""
        primitives = [symbol for symbol in self.symbols.values() if symbol.kind == "primitive"]
        valued = [symbol for symbol in primitives if symbol.range != "binary"]
        fields = dict.fromkeys(self._field(symbol)[:2] for symbol in valued if symbol.arity == 1)
        classes = (
            Class(cls, tuple(Attribute(n, t) for n, t in fields if used.get(n) == t or len(self.classes) == 1))
            for cls, used in self._attributes.items()
        )
        place = ANY_OBJECT if len(self.classes) > 1 else Objects(self.classes)
        relations = (
            Relation(self.name(symbol.name), (place,) * symbol.arity)
            for symbol in primitives
            if symbol.range == "binary" and not self._class(symbol)
        )
        functions = (
            Function(self.name(symbol.name), (place,) * symbol.arity, _RANGES[symbol.range])
            for symbol in valued
            if symbol.arity != 1 and symbol.name in self._applied
        )
        return Schema(tuple(classes), tuple(relations), functions=tuple(functions))

    def symbol(self, application: Application) -> Symbol:
        name = application.name
        if name not in self.symbols:
            raise RulekitError(f"symbols.dat has no `{name}`{suggest(name, self.symbols)}", application.span)
        if (arity := self.symbols[name].arity) != len(application.arguments):
            message = f"`{name}` takes {counted(arity, 'argument')}, not {len(application.arguments)}"
            raise RulekitError(message, application.span)
        return self.symbols[name]

    def typed(self, literals: Sequence[Literal], given: Iterable[str] = ()) -> tuple[Scope, list[Literal]]:
        """The variables, `given` first, with the classes that the literals allow; and the other literals."""
        applications = [a for literal in literals for a in _applications(literal)]
        scope = dict.fromkeys([*given, *(name for a in applications for name in a.arguments)], self.classes)
        others = []
        for literal in literals:
            allowed, name = self._allowed(literal), "".join(literal.head.arguments)
            if allowed and (left := tuple(cls for cls in scope[name] if cls in allowed)):
                scope[name] = left
            elif allowed is not None and self._class(self.symbol(literal.head)):
                raise RulekitError(f"no class is left for `{name}`", literal.head.span)
            else:
                others.append(literal)
        return scope, others

    def variables(self, names: Iterable[str], scope: Scope) -> tuple[Variable, ...]:
        return tuple(Variable.of(name.lower(), *scope[name]) for name in names)

    def condition(self, literals: Iterable[Literal], scope: Scope) -> Expr:
        return all_of(self._test(literal, scope) for literal in literals)

    def effects(self, literal: Literal, scope: Scope) -> list[Effect]:
        symbol, span = self.symbol(literal.head), literal.head.span
        target = self._term(literal.head, scope) if symbol.kind == "primitive" and not self._class(symbol) else None
        if isinstance(target, f.Atom) and literal.op in ("", "-"):
            return [SetFact(target, not literal.op, span=span)]
        assigns = literal.op in ("=", "+=", "-=") and len(literal.values) == 1
        if not (assigns and isinstance(target, f.Attr | f.Index | f.Apply)):
            raise RulekitError("an outcome sets primitives: `p(X)`, `-p(X)`, `f(X)=4` or `f(X)+=1`", span)
        value = self._sum(literal.values[0], scope)
        if literal.op == "=":
            return [Assign(":=", target, value, span=span)]
        change = Assign("+=" if literal.op == "+=" else "-=", target, value, span=span)
        if symbol.bounds:
            return clamped(change, symbol.bounds)
        return [When(change, has_value(target)) if isinstance(target, f.Apply) else change]

    def _class(self, symbol: Symbol) -> str | None:
        plain = (symbol.kind, symbol.range, symbol.arity) == ("primitive", "binary", 1)
        name = symbol.name.removeprefix(CLASS_PREFIX)
        return self._originals.get(symbol.name, name) if plain and name and name != symbol.name else None

    def _allowed(self, literal: Literal, depth: int = 2) -> set[str] | None:
        """The classes that a literal allows its one variable, if that is all that it says."""
        if literal.op not in ("", "-") or literal.head.name == "=":
            return None
        classes = self._class_test(self.symbol(literal.head), depth)
        return set(self.classes) - classes if classes is not None and literal.op else classes

    def _class_test(self, symbol: Symbol, depth: int = 2) -> set[str] | None:
        """The classes of which a symbol holds: it is `class_a`, or made of such tests that are negated or in `All`."""
        if cls := self._class(symbol):
            return {cls}
        parts = symbol.literals
        if not depth or (symbol.kind, symbol.arity) != ("conjunction", 1):
            return None
        if not all(part.head.arguments == ("X",) and (symbol.keyword or part.op == "-") for part in parts):
            return None
        allowed = [classes for part in parts if (classes := self._allowed(part, depth - 1)) is not None]
        return set(self.classes).intersection(*allowed) if len(allowed) == len(parts) else None

    def _field(self, symbol: Symbol) -> tuple[str, ValueType, int | None]:
        """The attribute behind a function. In the dialect, `f_0`, `f_1`, ... are the components of a vector."""
        if self._dialect and (match := re.fullmatch(r"(.+)_(0|[1-9]\d{0,3})", symbol.name)):
            size = next(n for n in range(len(self.symbols) + 1) if f"{match[1]}_{n}" not in self._primitives)
            if size > max(1, int(match[2])):
                return self.name(match[1]), Int(size), int(match[2])
        return self.name(symbol.name), _RANGES[symbol.range], None

    def _test(self, literal: Literal, scope: Scope) -> Expr:
        head, op, span = literal.head, literal.op, literal.head.span
        if op in ("+=", "-=") or (op not in ("=", "!=") and (len(literal.values) > 1 or head.name == "=")):
            raise RulekitError(f"`{op}` cannot stand in this test", span)
        if head.name == "=":
            return f.Compare("=" if op == "=" else "!=", *(_var(name, scope, span) for name in head.arguments))
        term, values = self._term(head, scope), [self._sum(value, scope) for value in literal.values]
        if op in ("", "-"):
            return f.Not(term) if op else term
        if len(values) == 1:
            return f.Compare(cast(f.Comparison, op), term, values[0], span=span)
        member = f.In(term, tuple(values), span=span)
        if not values:
            return has_value(term) if isinstance(term, f.Apply) else TRUE
        return member if op == "=" else f.Not(member)

    def _sum(self, summands: Summands, scope: Scope) -> Expr:
        terms = [(s, self._term(t, scope) if isinstance(t, Application) else Const(t)) for s, t in summands]
        first = f.Neg(terms[0][1]) if terms[0][0] < 0 else terms[0][1]
        return reduce(lambda left, right: (f.Add if right[0] > 0 else f.Sub)(left, right[1]), terms[1:], first)

    def _term(self, application: Application, scope: Scope) -> Expr:
        symbol, span = self.symbol(application), application.span
        arguments = tuple(_var(name, scope, span) for name in application.arguments)
        if symbol.kind in _DERIVED:
            return self._call(symbol, arguments, [scope[name] for name in application.arguments], span)
        if symbol.kind != "primitive":
            raise RulekitError(f"`{symbol.name}` is an action", span)
        if cls := self._class(symbol):
            return f.Exists((Variable.of("same", cls),), f.Compare("=", Var("same"), arguments[0]))
        if symbol.range == "binary":
            return f.Atom(self.name(symbol.name), arguments, span=span)
        if symbol.arity != 1:
            self._applied.add(symbol.name)
            return f.Apply(self.name(symbol.name), arguments, span=span)
        name, type, part = self._field(symbol)
        for cls in scope[application.arguments[0]]:
            self._attributes[cls][name] = type
        field = f.Attr(arguments[0], name, span=span)
        return field if part is None else f.Index(field, part, span=span)

    def _call(self, symbol: Symbol, arguments: tuple[Expr, ...], classes: list[tuple[str, ...]], span: Span) -> Expr:
        """A derived symbol is false for an object outside the classes that its definition asks for."""
        head = LETTERS[: symbol.arity]
        scope, _ = self.typed(symbol.literals if symbol.kind == "conjunction" and not symbol.keyword else (), head)
        if symbol.name not in self.definitions:
            if self._depth == _DEEPEST:
                raise RulekitError(f"derived symbols are nested over {_DEEPEST} deep here", span)
            self.definitions[symbol.name] = None  # A recursive use finds it under way.
            self._depth += 1
            body = self._body(symbol)
            self._depth -= 1
            name = self.name(symbol.name)
            self.definitions[symbol.name] = Definition(name, self.variables(head, scope), body, span=symbol.span)
        narrower = {n: f"{head[n].lower()}_" for n, given in enumerate(classes) if set(given) - set(scope[head[n]])}
        passed = tuple(Var(narrower[n]) if n in narrower else argument for n, argument in enumerate(arguments))
        call = f.Call(self.name(symbol.name), passed, span=span)
        same = [f.Compare("=", passed[n], arguments[n]) for n in narrower]
        guards = tuple(Variable.of(name, *scope[head[n]]) for n, name in narrower.items())
        return f.exists(guards, all_of([*same, call]))

    def _body(self, symbol: Symbol) -> Expr:
        head = LETTERS[: symbol.arity]
        scope, others = self.typed(symbol.literals, head)
        if symbol.keyword == "All":
            scope, others = dict.fromkeys(scope, self.classes), list(symbol.literals)
        extra = self.variables([name for name in scope if name not in head], scope)

        def applied(name: str, *arguments: str) -> Expr:
            return self._term(Application(name, arguments, symbol.span), dict.fromkeys(LETTERS, self.classes))

        match symbol.kind:
            case "transclosure":
                onward = all_of([applied(symbol.operand, "X", "Z"), applied(symbol.name, "Z", "Y")])
                return f.Or((applied(symbol.operand, "X", "Y"), f.Exists((Variable.of("z", *self.classes),), onward)))
            case "sum":
                summed = self.symbols.get(symbol.operand)
                places = LETTERS[: max(1, summed.arity if summed else 1)]
                everything = tuple(Variable.of(name.lower(), *self.classes) for name in places[symbol.arity :])
                term = applied(symbol.operand, *places)
                if summed and summed.range == "binary":
                    return f.Count(everything, term)
                return f.Sum(everything, term, has_value(term) if isinstance(term, f.Apply) else TRUE)
            case "function_difference" if len(others) >= 2:  # Only the dialect's is left: see `libprada_reading`.
                first, second = (self._term(literal.head, scope) for literal in others[:2])
                difference = f.Sub(first, second)
                return f.Sum(extra, difference, self.condition(others[2:], scope)) if extra else difference
            case "count" if extra:
                return f.Count(extra, self.condition(others, scope))
            case "conjunction":
                body = self.condition(others, scope)
                return (f.Forall if symbol.keyword else f.Exists)(extra, body) if extra else body
        raise RulekitError(f"this is no definition of a {symbol.kind}", symbol.span)


def check_symbols(symbols: Sequence[Symbol]) -> None:
    earlier: set[str] = set()
    for symbol in symbols:
        _check(symbol, earlier)
        earlier.add(symbol.name)


def _check(symbol: Symbol, earlier: set[str]) -> None:
    if symbol.name in earlier:
        problem = f"`{symbol.name}` is declared twice"
    elif symbol.kind not in _KINDS:
        problem = f"symbols of the kind `{symbol.kind}` are not supported{suggest(symbol.kind, _KINDS)}"
    elif symbol.range not in ("binary", *_RANGES):
        problem = f"there is no range `{symbol.range}`{suggest(symbol.range, ['binary', *_RANGES])}"
    elif symbol.arity > len(LETTERS) or (symbol.kind == PER_OBJECT and symbol.arity != 1):
        problem = f"`{symbol.name}` cannot have {symbol.arity} places"
    elif (symbol.keyword if symbol.literals or symbol.operand else None) not in _DERIVED.get(symbol.kind, [None]):
        problem = f"the definition of `{symbol.name}` does not fit its kind, {symbol.kind}"
    else:
        return
    raise RulekitError(problem, symbol.span)


def _applications(literal: Literal) -> list[Application]:
    return [
        literal.head,
        *(term for value in literal.values for _, term in value if isinstance(term, Application)),
    ]


def _var(name: str, scope: Scope, span: Span) -> Var:
    if not (name.isupper() and name.isalnum()):
        raise RulekitError(f"`{name}` is no variable; rules about particular objects are not supported", span)
    if name not in scope:
        raise RulekitError(f"`{name}` is neither an argument nor in the context", span)
    return Var(name.lower(), span=span)
