"""Effects turned into closures that read the old state and note their writes."""

from collections.abc import Callable, Sequence
from operator import add, sub

from rulekit.logic.formulas import TRUE, Attr, Const, Expr, Index, Vector
from rulekit.logic.rules import Assign, Delete, Effect, ForEach, SetFact, When
from rulekit.runtime.changes import Changes, Component, FactSlot, Presence
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.joins import Env
from rulekit.runtime.state import State

Writer = Callable[[State, Env, Changes], None]


def writer(effects: Sequence[Effect], in_scope: list[str], compiler: Compiler) -> Writer:
    writers = [_writer(effect, in_scope, compiler) for effect in effects]

    def write_all(state: State, env: Env, changes: Changes) -> None:
        for write in writers:
            write(state, env, changes)

    return writers[0] if len(writers) == 1 else write_all


def written_zeros(term: Expr) -> set[int | None]:
    """The components that adding `term` leaves alone; None stands for a whole integer."""
    match term:
        case Const(tuple(components)):
            return {part for part, value in enumerate(components) if value == 0}
        case Vector(items):
            return {part for part, item in enumerate(items) if item == Const(0)}
    return {None} if term == Const(0) else set()


def _writer(effect: Effect, in_scope: list[str], compiler: Compiler) -> Writer:
    origin = effect.span
    match effect:
        case Assign():
            return _assignment(effect, in_scope, compiler)
        case SetFact(atom, holds):
            arguments = [compiler.expression(argument, in_scope) for argument in atom.arguments]

            def run(state: State, env: Env, changes: Changes) -> None:
                row = tuple([argument(state, env).id for argument in arguments])
                changes.write(FactSlot(atom.relation, row), holds, origin)

        case Delete(term):
            target = compiler.expression(term, in_scope)

            def run(state: State, env: Env, changes: Changes) -> None:
                thing = target(state, env)
                changes.write(Presence(thing.cls, thing.id), False, origin)

        case When(inner, condition):
            test, write = compiler.expression(condition, in_scope), _writer(inner, in_scope, compiler)

            def run(state: State, env: Env, changes: Changes) -> None:
                if test(state, env):
                    write(state, env, changes)

        case ForEach(variables, effects):
            # A condition that all the effects share narrows the search, instead of being tried on every binding.
            guards = {part.condition if isinstance(part, When) else TRUE for part in effects}
            guard = guards.pop() if len(guards) == 1 else TRUE
            parts = [part.effect if isinstance(part, When) and guard != TRUE else part for part in effects]
            solve = compiler.solver(variables, guard, in_scope)
            write = writer(parts, [*in_scope, *(variable.name for variable in variables)], compiler)

            def run(state: State, env: Env, changes: Changes) -> None:
                for binding in solve(state, env):
                    write(state, binding, changes)

    return run


def _assignment(effect: Assign, in_scope: list[str], compiler: Compiler) -> Writer:
    field, only = (
        (effect.target.vector, effect.target.index) if isinstance(effect.target, Index) else (effect.target, None)
    )
    assert isinstance(field, Attr)
    name, origin = field.name, effect.span
    owner, value_of = compiler.expression(field.owner, in_scope), compiler.expression(effect.value, in_scope)
    op = {":=": None, "+=": add, "-=": sub}[effect.op]
    untouched = written_zeros(effect.value) if op else set()

    def run(state: State, env: Env, changes: Changes) -> None:
        thing, value = owner(state, env), value_of(state, env)
        old = thing.attributes[name]
        if type(value) is tuple:
            for part, new in enumerate(value):
                if part not in untouched:
                    changes.write(Component(thing.cls, thing.id, name, part), op(old[part], new) if op else new, origin)
        elif not untouched:
            new = op(old if only is None else old[only], value) if op else value
            changes.write(Component(thing.cls, thing.id, name, only), new, origin)

    return run
