"""What libPRADA makes of its files, where that is more than their plain logic.

What it does by design is spelled out in the dialect. Where it miscomputes, a file is read as written, with a warning.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

from rulekit.errors import RulekitError, Span, warn
from rulekit.formats.nid.syntax import DEFAULT, LETTERS, Application, Literal, Symbol, WrittenOutcome, WrittenRule
from rulekit.logic.substitution import fresh

_DIFFERENCE = "function_difference"
_WORDS = {"=": "is", "!=": "is_not", "<": "below", "<=": "at_most", ">": "above", ">=": "at_least"}


def in_dialect(symbols: Sequence[Symbol], rules: Sequence[WrittenRule]) -> tuple[list[Symbol], list[WrittenRule]]:
    """Symbols and rules whose plain logic is what libPRADA does with these."""
    first: dict[str, Span] = {}
    for span, problem in miscomputations(symbols, rules):
        first.setdefault(problem, span)
    for problem, span in first.items():
        warn(f"libPRADA {problem}; rulekit reads this as it is written", span)
    differences = _Differences(symbols)
    kept = [differences.symbol(_with_distinct(symbol)) for symbol in symbols if symbol.kind != _DIFFERENCE]
    rules = [replace(rule, context=differences.literals(rule.context)) for rule in rules]
    if not any(rule.action.name == DEFAULT for rule in rules):
        span = rules[0].action.span
        even = tuple(WrittenOutcome(Fraction(1, 2), (), noise, span) for noise in (False, True))
        rules.append(WrittenRule(Application(DEFAULT, (), span), (), even))
    return [*kept, *differences.tests.values()], rules


def _with_distinct(symbol: Symbol) -> Symbol:
    """The arguments of `All` are different objects, and so are all variables of another two-place conjunction."""
    if symbol.kind != "conjunction" or not symbol.literals:
        return symbol
    names = [*LETTERS[: symbol.arity]]
    if symbol.keyword != "All":
        names = [*dict.fromkeys(names + _variables(symbol.literals))] if symbol.arity == 2 else []
    tests = (Literal(Application("=", pair, symbol.span), "!=") for pair in combinations(names, 2))
    return replace(symbol, literals=(*symbol.literals, *tests))


class _Differences:
    """`f(Y) f(Z) r(X Y Z)` has the value f(Z) - f(Y) for each binding of `r`. A test holds if one of them fits."""

    def __init__(self, symbols: Sequence[Symbol]) -> None:
        self._differences = {symbol.name: symbol for symbol in symbols if symbol.kind == _DIFFERENCE}
        self._taken = {symbol.name for symbol in symbols}
        self.tests: dict[str, Symbol] = {}
        """A conjunction for each test that is made."""

    def symbol(self, symbol: Symbol) -> Symbol:
        if symbol.operand in self._differences:
            raise _only_compared(symbol.operand, symbol.span)
        return replace(symbol, literals=self.literals(symbol.literals))

    def literals(self, literals: Sequence[Literal]) -> tuple[Literal, ...]:
        return tuple(self._test(each) if each.head.name in self._differences else each for each in literals)

    def _test(self, test: Literal) -> Literal:
        symbol = self._differences[test.head.name]
        if len(symbol.literals) < 2:
            raise RulekitError(f"this is no definition of a {_DIFFERENCE}", symbol.span)
        first, second, *restrictions = symbol.literals
        match test.values:
            case [[(sign, int(size))]] if test.op in _WORDS:
                wanted = f"{symbol.name}_{_WORDS[test.op]}_{'minus_' * (sign < 0)}{size}"
                restrictions.append(Literal(second.head, test.op, (((1, first.head), (sign, size)),)))
            case [] if test.op == "=":
                wanted = f"has_{symbol.name}"
            case _:
                raise _only_compared(symbol.name, test.head.span)
        if wanted not in self.tests:
            self._taken.add(name := fresh(wanted, self._taken))
            self.tests[wanted] = replace(symbol, name=name, kind="conjunction", range="binary")
            self.tests[wanted] = replace(self.tests[wanted], literals=self.literals(restrictions))
        return Literal(replace(test.head, name=self.tests[wanted].name))


def _only_compared(name: str, span: Span) -> RulekitError:
    return RulekitError(f"the {_DIFFERENCE} `{name}` can only be compared with an integer", span)


def miscomputations(symbols: Sequence[Symbol], rules: Sequence[WrittenRule]) -> Iterator[tuple[Span, str]]:
    """The places at which libPRADA halts or gives a wrong result, with what it does there."""
    repeated: set[str] = set()  # The symbols of which libPRADA may list a fact twice.
    sums = {symbol.name for symbol in symbols if symbol.kind == "sum"}
    for tests in (*(symbol.literals for symbol in symbols), *(rule.context for rule in rules)):
        for test in tests:
            if test.head.name in sums and not (test.op == "=" and test.values):
                yield test.head.span, "can compare a sum only by `=`"
    for symbol in symbols:
        literals, arguments = symbol.literals, LETTERS[: symbol.arity]
        if symbol.kind == "count":
            yield from ((symbol.span, problem) for problem in _in_count(symbol, repeated))
        elif symbol.kind in ("conjunction", _DIFFERENCE) and symbol.keyword != "All":
            binders = _binders(literals[2:] if symbol.kind == _DIFFERENCE else literals, ())
            for name in dict.fromkeys([*arguments, *_variables(literals)]):
                if name not in binders or binders[name].op not in ("", "="):
                    yield symbol.span, _unbound(name)
            if len(binders) > symbol.arity or any(binder.head.name in repeated for binder in binders.values()):
                repeated.add(symbol.name)
    for rule in rules:
        positive = _variables([literal for literal in rule.context if not literal.op])
        for name, binder in _binders(rule.context, rule.action.arguments).items():
            if name not in positive or binder.op not in ("", "="):
                yield binder.head.span, _unbound(name)
            elif binder.head.name in repeated:
                yield binder.head.span, f"counts `{name}` once for each way to derive `{binder.head.name}`"


def _in_count(symbol: Symbol, repeated: Collection[str]) -> Iterator[str]:
    match symbol.literals:
        case _ if symbol.arity != 1:
            yield "miscounts unless a count has one argument"
        case [Literal(Application(name, arguments), "" | "=", values)] if (
            "X" in arguments and len({*arguments}) == len(arguments) and (values or not symbol.literals[0].op)
        ):
            if name in repeated:
                yield f"counts a fact of `{name}` once for each way to derive it"
        case _:
            yield "miscounts unless a count is of one positive literal, with `X` and each other variable once"


def _unbound(name: str) -> str:
    return f"does not try every object for `{name}`, since no positive predicate binds it first"


def _binders(literals: Sequence[Literal], given: Collection[str]) -> dict[str, Literal]:
    """The literal at which libPRADA meets each variable that is not given. Negated ones come last."""
    binders: dict[str, Literal] = {}
    for literal in sorted(literals, key=lambda literal: literal.op == "-"):
        binder = literal if literal.values or literal.op != "=" else replace(literal, op="=?")
        binders |= {name: binder for name in literal.head.arguments if name not in binders and name not in given}
    return binders


def _variables(literals: Sequence[Literal]) -> list[str]:
    return [name for literal in literals for name in literal.head.arguments]
