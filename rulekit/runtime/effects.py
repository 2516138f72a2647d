"""Effects turned into closures that read the old state and note their writes."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any

from rulekit import limits
from rulekit.errors import RulekitError, Span
from rulekit.logic.formulas import TRUE, Call, Expr, Index, Operation, Options, Range
from rulekit.logic.nodes import walk
from rulekit.logic.operators import OPERATORS
from rulekit.logic.rules import Assign, Choose, Create, Delete, Effect, End, ForEach, Reward, SetFact, When
from rulekit.logic.types import Int, Objects
from rulekit.runtime.changes import Changes, Component, FactSlot, Presence, Slot, ValueSlot
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.joins import Code, Env, Undefined
from rulekit.runtime.state import Object, State

Writer = Callable[[State, Env, Changes], None]
"""It raises `Undefined` if the action turns out not to apply."""
_make: Callable[[type, tuple[Any, ...]], Slot] = tuple.__new__
"""Builds a named tuple several times as fast as its class does."""


def writer(effects: Sequence[Effect], in_scope: list[str], compiler: Compiler) -> Writer:
    writers = [_writer(effect, in_scope, compiler) for effect in effects]

    def write_all(state: State, env: Env, changes: Changes) -> None:
        for write in writers:
            write(state, env, changes)

    return writers[0] if len(writers) == 1 else write_all


def _writer(effect: Effect, in_scope: list[str], compiler: Compiler) -> Writer:
    origin = effect.span
    match effect:
        case Assign():
            return _assignment(effect, in_scope, compiler)
        case SetFact(atom, holds):
            arguments = [compiler.definite(argument, in_scope) for argument in atom.arguments]

            def run(state: State, env: Env, changes: Changes) -> None:
                row = tuple([argument(state, env).id for argument in arguments])
                changes.write(_make(FactSlot, (atom.relation, row)), holds, origin)

        case Delete(term):
            target = compiler.definite(term, in_scope)

            def run(state: State, env: Env, changes: Changes) -> None:
                thing = target(state, env)
                changes.write(Presence(thing.cls, thing.id), False, origin)

        case Create():
            return _creation(effect, in_scope, compiler)
        case Choose():
            return _choice(effect, in_scope, compiler)
        case Reward():
            gain = compiler.definite(effect.gain, in_scope)

            def run(state: State, env: Env, changes: Changes) -> None:
                changes.reward += gain(state, env)

        case End():

            def run(state: State, env: Env, changes: Changes) -> None:
                changes.ends = True

        case When(inner, condition):
            test, write = compiler.condition(condition, in_scope), _writer(inner, in_scope, compiler)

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
    field, origin = effect.field, effect.span
    only = effect.target.index if isinstance(effect.target, Index) else None
    value_of = _stored(effect.value, field.type, field.optional, in_scope, compiler)
    op = None if effect.op == ":=" else OPERATORS[effect.op[0], 2].function
    untouched = effect.untouched
    reads_old = op is not None or only is not None
    size = field.type.size if isinstance(field.type, Int) and only is None else 1
    owners = [compiler.definite(a, in_scope) for a in field.owners]
    on_object, name = field.key

    def run(state: State, env: Env, changes: Changes) -> None:
        if on_object:
            thing = owners[0](state, env)
            old, slot, place = thing.attributes[name], Component, (thing.cls, thing.id, name)
        else:
            row = tuple([owner(state, env).id for owner in owners])
            old, slot, place = state.value(name, *row), ValueSlot, (name, row)  # type: ignore[assignment]
        if old is None and reads_old:
            raise Undefined
        value = value_of(state, env)
        if value is None and size > 1:
            value = (None,) * size
        if type(value) is tuple:
            for part, new in enumerate(value):
                if part not in untouched:
                    changes.write(_make(slot, (*place, part)), op(old[part], new) if op else new, origin)
        elif not untouched:
            changes.write(
                _make(slot, (*place, only)), op(old if only is None else old[only], value) if op else value, origin
            )

    return run


def _stored(term: Expr, type: object, optional: bool, in_scope: list[str], compiler: Compiler) -> Code:
    """Code for what a state is to hold of a term."""
    value_of = (compiler.expression if optional else compiler.definite)(term, in_scope)
    if isinstance(type, Objects):
        return lambda state, env: (thing := value_of(state, env)) and thing.id
    if any(isinstance(node, Operation | Call) for node in walk(term)):
        return lambda state, env: _bounded(value_of(state, env), term.span)
    return value_of


def _bounded(value: Any, span: Span | None) -> Any:
    for number in value if type(value) is tuple else [value]:
        if isinstance(number, int | Fraction) and max(abs(number.numerator), number.denominator) >> limits.NUMBER_BITS:
            raise RulekitError(f"this number has grown past {limits.NUMBER_BITS:,} bits", span)
    return value


def _creation(effect: Create, in_scope: list[str], compiler: Compiler) -> Writer:
    cls, declared = effect.cls, compiler.schema.declared(effect.cls)
    defaults = {name: attribute.default for name, attribute in declared.items()}
    values = {v.name: _stored(v.value, declared[v.name].type, v.optional, in_scope, compiler) for v in effect.values}
    names = [variable.name for variable in effect.variables]
    write = writer(effect.effects, [*in_scope, *names], compiler)

    def run(state: State, env: Env, changes: Changes) -> None:
        attributes = defaults | {name: value_of(state, env) for name, value_of in values.items()}
        if changes.ids.given >= limits.CREATED_OBJECTS:
            raise RulekitError(f"this step creates over {limits.CREATED_OBJECTS:,} objects", effect.span)
        thing = Object(changes.ids.take(cls, state), cls, attributes)
        changes.write(Presence(cls, thing.id), thing, effect.span)
        write(state, env | dict.fromkeys(names, thing), changes)

    return run


def _choice(effect: Choose, in_scope: list[str], compiler: Compiler) -> Writer:
    options = {v.name: _options(v.among, in_scope, compiler) for v in effect.variables if v.among}
    solve = compiler.solver([v for v in effect.variables if not v.among], effect.condition, [*in_scope, *options])
    write = writer(effect.effects, [*in_scope, *(variable.name for variable in effect.variables)], compiler)

    def run(state: State, env: Env, changes: Changes) -> None:
        values = [values_of(state, env) for values_of in options.values()]
        if prod(map(len, values)) > limits.JOINT_OUTCOMES:
            raise RulekitError(f"this chooses among over {limits.JOINT_OUTCOMES:,} values", effect.span)
        alternatives = []
        for chosen in product(*values):
            for binding in solve(state, env | dict(zip(options, chosen))):
                alternatives.append(changes.sibling())
                write(state, binding, alternatives[-1])
        if alternatives:
            changes.choices += (alternatives,)

    return run


def _options(among: Options | Range, in_scope: list[str], compiler: Compiler) -> Code:
    if isinstance(among, Range):
        low, high = (compiler.definite(end, in_scope) for end in (among.low, among.high))
        return lambda state, env: range(low(state, env), high(state, env) + 1)[: limits.JOINT_OUTCOMES + 1]
    items = [compiler.definite(item, in_scope) for item in among.items]
    return lambda state, env: [*dict.fromkeys([item(state, env) for item in items])]
