"""Finding the bindings of variables that meet a condition, by look-ups in indexes wherever a test allows one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Protocol

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.formulas import NONE, Atom, Attr, Compare, Const, Expr, In, Index, Not, Range, Var, Variable
from rulekit.logic.linear import solve_for, summands
from rulekit.logic.nodes import children
from rulekit.logic.partial import is_total, may_lack_value
from rulekit.logic.schema import Schema
from rulekit.logic.substitution import free_variables
from rulekit.logic.types import Objects
from rulekit.runtime.state import NO_FACTS, NO_OBJECTS, Column, Object, Row, State

Env = dict[str, Any]
"""The objects and values of the variables in scope."""
Code = Callable[[State, Env], Any]
Classes = dict[str, tuple[str, ...]]
"""Each variable still to be bound, with every class that its object may have; with none if it holds a value."""


class Undefined(Exception):
    """A term has no value. The test around it is false, and an effect makes its action inapplicable."""


def or_false(test: Code) -> Code:
    def run(state: State, env: Env) -> Any:
        try:
            return test(state, env)
        except Undefined:
            return False

    return run


class Compiles(Protocol):
    schema: Schema

    def code(self, expr: Expr) -> Code: ...

    def test(self, condition: Expr) -> Code: ...

    def present(self, term: Expr) -> Code: ...

    def all_true(self, tests: Sequence[Code]) -> Code: ...


@dataclass(frozen=True)
class _Source:
    """A way to bind some variables."""

    binds: tuple[str, ...]
    settles: tuple[Expr, ...]
    """The tests that hold for every binding it makes."""
    anchors: float
    """How many known objects or computed values narrow it down."""
    size: Callable[[State], int]
    loop: Callable[[Code], Code]


def join(variables: Sequence[Variable], tests: Sequence[Expr], then: Code, compiler: Compiles) -> Code:
    """Code that runs `then` for each binding that passes all tests, until it returns true, and tells if it did."""
    free = {test: free_variables(test) for test in tests}
    valued = [(variable, free_variables(variable)) for variable in variables if variable.among]

    def plan(unbound: Classes, tests: list[Expr]) -> Code:
        ready = [compiler.test(test) for test in tests if free[test].isdisjoint(unbound)]
        waiting = [test for test in tests if not free[test].isdisjoint(unbound)]

        def starting_with(source: _Source) -> Code:
            later = {name: classes for name, classes in unbound.items() if name not in source.binds}
            loop = source.loop(plan(later, [test for test in waiting if test not in source.settles]))
            return loop if all(map(is_total, source.settles)) else or_false(loop)

        if not unbound:
            return compiler.all_true([*ready, then])
        sources = [*_sources(unbound, waiting, compiler)]
        sources += [_values(v, compiler) for v, needs in valued if v.name in unbound and needs.isdisjoint(unbound)]
        best = max(sources, key=lambda source: source.anchors)
        if best.anchors or len(sources) == 1:
            return compiler.all_true([*ready, starting_with(best)])
        return compiler.all_true([*ready, _smallest_first(sources, starting_with)])

    return plan({v.name: compiler.schema.with_subclasses(v.classes) for v in variables}, [*free])


def _smallest_first(sources: list[_Source], starting_with: Callable[[_Source], Code]) -> Code:
    """With nothing to look up by, start from the source that is smallest in the state at hand."""
    planned = cache(lambda n: starting_with(sources[n]))

    def run(state: State, env: Env) -> Any:
        sizes = [source.size(state) for source in sources]
        return planned(sizes.index(min(sizes)))(state, env)

    return run


def _sources(unbound: Classes, tests: list[Expr], compiler: Compiles) -> Iterator[_Source]:
    for test in tests:
        if isinstance(test, Atom):
            if all(isinstance(a, Var) or free_variables(a).isdisjoint(unbound) for a in test.arguments):
                yield _rows(test, unbound, compiler)
        elif isinstance(test, Compare) and test.op == "=":
            for one, other in ((test.left, test.right), (test.right, test.left)):
                if isinstance(one, Var) and unbound.get(one.name) and free_variables(other).isdisjoint(unbound):
                    yield _same_object(one.name, unbound[one.name], compiler.code(other), test)
    yield from (_objects(name, unbound, tests, compiler) for name, classes in unbound.items() if classes)
    for test in tests:
        match test:
            case In(Attr(Var(name), attribute) as held, options) if name in unbound:
                if isinstance(held.type, Objects) or any(map(may_lack_value, (held, *options))):
                    continue
                used = {variable for option in options for variable in free_variables(option)}
                if used and used.isdisjoint(unbound):
                    yield _among(name, attribute, unbound[name], [*map(compiler.code, options)], test)


def _values(variable: Variable, compiler: Compiles) -> _Source:
    """The values of a variable. They come after any look-up, and before a scan, which they may turn into one."""
    name = variable.name

    def loop(rest: Code) -> Code:
        values = _offered(variable, compiler)

        def run(state: State, env: Env) -> bool:
            for env[name] in values(state, env):  # noqa: B020, SIM110
                if rest(state, env):
                    return True
            return False

        return run

    return _Source((name,), (), 0.5, lambda state: 1, loop)


def _offered(variable: Variable, compiler: Compiles) -> Code:
    """Code for the distinct values of a variable's options, or for its range."""
    assert variable.among
    terms = [term for term in children(variable.among) if isinstance(term, Expr)]
    codes = [compiler.code(term) for term in terms]

    def known(state: State, env: Env) -> list[Any]:
        found = []
        for code in codes:
            with suppress(Undefined):
                found.append(code(state, env))
        return found

    def between(state: State, env: Env) -> range:
        if len(ends := known(state, env)) < 2:
            return range(0)
        if ends[1] - ends[0] >= limits.RANGE_VALUES:
            raise RulekitError(f"this ranges over more than {limits.RANGE_VALUES:,} values", variable.span)
        return range(ends[0], ends[1] + 1)

    if isinstance(variable.among, Range):
        return between
    constants = dict.fromkeys(term.value for term in terms if isinstance(term, Const) and term != NONE)
    if len(constants) == len(terms):
        return lambda state, env: constants
    return lambda state, env: dict.fromkeys([value for value in known(state, env) if value is not None])


def _same_object(name: str, classes: tuple[str, ...], other: Code, test: Expr) -> _Source:
    def loop(rest: Code) -> Code:
        def run(state: State, env: Env) -> Any:
            env[name] = thing = other(state, env)
            return thing is not None and thing.cls in classes and rest(state, env)

        return run

    return _Source((name,), (test,), 1000, lambda state: 1, loop)


def _objects(name: str, unbound: Classes, tests: list[Expr], compiler: Compiles) -> _Source:
    """The objects of a variable's classes, narrowed by every test that gives one of their attributes a value."""
    classes = unbound[name]
    keys: dict[Column, tuple[Expr, Expr]] = {}
    for test in tests:
        if found := _key(name, test, unbound):
            keys.setdefault(found[0], (found[1], test))
    columns = tuple(keys)

    def scan(rest: Code) -> Code:
        def run(state: State, env: Env) -> bool:
            for cls in classes:
                for env[name] in state.groups.get(cls, NO_OBJECTS).by_id.values():
                    if rest(state, env):
                        return True
            return False

        return run

    def look_up(rest: Code) -> Code:
        values = [compiler.code(value) for value, _ in keys.values()]
        references = {attribute for cls in classes for attribute in compiler.schema.references.get(cls, ())}
        values = [partial(_stored, v) if column[0] in references else v for column, v in zip(columns, values)]
        key_of = values[0] if len(values) == 1 else lambda state, env: tuple([v(state, env) for v in values])

        def run(state: State, env: Env) -> bool:
            key = key_of(state, env)
            for cls in classes:
                if cls in state.groups:
                    for env[name] in state.groups[cls].index(columns).get(key, ()):
                        if rest(state, env):
                            return True
            return False

        return run

    anchors = sum(not isinstance(value, Const) or isinstance(value.value, tuple) for value, _ in keys.values())
    settled = tuple(test for _, test in keys.values())
    return _Source((name,), settled, anchors, partial(_population, classes), look_up if keys else scan)


def _stored(term: Code, state: State, env: Env) -> Any:
    value = term(state, env)
    return value.id if type(value) is Object else value


def _among(name: str, attribute: str, classes: tuple[str, ...], options: list[Code], test: Expr) -> _Source:
    """The objects whose attribute has one of a few computed values, such as the cells around another."""
    columns = ((attribute, None),)

    def loop(rest: Code) -> Code:
        def run(state: State, env: Env) -> bool:
            for key in dict.fromkeys([option(state, env) for option in options]):
                for cls in classes:
                    for env[name] in state.group(cls).index(columns).get(key, ()):
                        if rest(state, env):
                            return True
            return False

        return run

    return _Source((name,), (test,), 1, partial(_population, classes), loop)


def _population(classes: tuple[str, ...], state: State) -> int:
    return sum([len(state.group(cls).by_id) for cls in classes])


def _key(name: str, test: Expr, unbound: Classes) -> tuple[Column, Expr] | None:
    """The column of `name` that a test fixes, and the term for its value."""
    match test:
        case Attr(Var(owner), attribute) | Not(Attr(Var(owner), attribute, optional=False)) if owner == name:
            return (attribute, None), Const(isinstance(test, Attr))
        case Compare("=", left, right) if NONE not in (left, right):
            for _, term in summands(left) + summands(right):
                field, part = (term.vector, term.index) if isinstance(term, Index) else (term, None)
                if isinstance(field, Attr) and field.owner == Var(name):
                    value = solve_for(term, test)
                    if value and free_variables(value).isdisjoint(unbound):
                        return (field.name, part), value
    return None


def _rows(test: Atom, unbound: Classes, compiler: Compiles) -> _Source:
    """The facts of a relation that agree with the arguments that are known."""
    relation = test.relation
    open_places = {n: a.name for n, a in enumerate(test.arguments) if isinstance(a, Var) and a.name in unbound}
    known = tuple(n for n in range(len(test.arguments)) if n not in open_places)
    names = tuple(dict.fromkeys(open_places.values()))
    targets = [(place, name, unbound[name]) for place, name in open_places.items()]

    def bind(row: Row, state: State, env: Env) -> bool:
        for place, name, classes in targets:
            for cls in classes:
                if thing := state.groups.get(cls, NO_OBJECTS).by_id.get(row[place]):
                    env[name] = thing
                    break
            else:
                return False
        return len(names) == len(targets) or all(env[name].id == row[place] for place, name, _ in targets)

    def loop(rest: Code) -> Code:
        arguments = [compiler.present(test.arguments[place]) for place in known]

        def run(state: State, env: Env) -> bool:
            facts = state.tables.get(relation, NO_FACTS)
            key = tuple([argument(state, env).id for argument in arguments])
            for row in facts.index(known).get(key, ()) if known else facts.rows:
                if bind(row, state, env) and rest(state, env):
                    return True
            return False

        return run

    return _Source(names, (test,), len(known), lambda state: len(state.table(relation)), loop)
