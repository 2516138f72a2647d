"""The one evaluator: which actions apply, which rules fire, and what follows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Protocol

from rulekit.logic.dependencies import rule_arguments
from rulekit.logic.formulas import TRUE, Const, Expr, Variable, any_of
from rulekit.logic.nodes import walk
from rulekit.logic.rules import Rule, Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.types import BOOL, Objects, Type, Value, type_of_value
from rulekit.runtime.changes import Changes
from rulekit.runtime.compiler import Compiler
from rulekit.runtime.effects import writer
from rulekit.runtime.joins import Env
from rulekit.runtime.prediction import Draw, Prediction
from rulekit.runtime.state import NO_OBJECTS, State
from rulekit.runtime.transition import Action

Binding = Mapping[str, Any]
"""An `Object` or a value for each variable."""


class Query(Protocol):
    def __call__(self, state: State, binding: Binding | None = None) -> Any: ...


class Firing(NamedTuple):
    """A rule whose context holds, with its action's arguments and its own variables."""

    rule: Rule
    binding: Binding


class _CompiledRule:
    def __init__(self, rule: Rule, theory: Theory, compiler: Compiler) -> None:
        arguments = [argument.name for argument in rule_arguments(rule, theory)]
        self.rule = rule
        self.names = [*arguments, *(variable.name for variable in rule.variables)]
        self.bindings = compiler.solver(rule.variables, rule.context, arguments)
        self.outcomes = [
            (float(p), None if outcome.noise else writer(outcome.effects, self.names, compiler))
            for p, outcome in rule.chances
        ]
        self.sure = None if rule.stochastic else self.outcomes[0][1]

    def draw(self, state: State, env: Env) -> Draw:
        draw: list[tuple[float, Changes | None]] = []
        for p, write in self.outcomes:
            changes = Changes()
            if write:
                write(state, env, changes)
            draw.append((p, changes if write else None))
        return draw


class _CompiledAction:
    def __init__(self, action: ActionType, rules: list[_CompiledRule], compiler: Compiler) -> None:
        self.names = [parameter.name for parameter in action.parameters]
        self.classes = [compiler.schema.with_subclasses(parameter.classes) for parameter in action.parameters]
        self.requires = None if action.requires == TRUE else compiler.expression(action.requires, self.names)
        self.rules = [(rule, trigger.arguments) for rule in rules if (trigger := rule.rule.trigger(action.name))]

    def arguments(self, state: State, given: Sequence[Any]) -> list[Any] | None:
        """The objects and values that the action is applied to, or None if it does not apply."""
        if len(given) != len(self.names):
            return None
        values = []
        for value, classes in zip(given, self.classes):
            for cls in classes:
                if thing := state.groups.get(cls, NO_OBJECTS).by_id.get(value):
                    values.append(thing)
                    break
            else:
                if classes:
                    return None
                values.append(value)
        return values if not self.requires or self.requires(state, dict(zip(self.names, values))) else None


class Evaluator:
    """Runs a checked theory. Each action is compiled when it is first taken.

    It trusts a state to have the attributes that the theory declares; `Fitter` checks outside data.
    """

    def __init__(self, theory: Theory) -> None:
        self._theory = theory
        self._compiler = Compiler(theory)
        self._rules: dict[int, _CompiledRule] = {}
        self._actions: dict[str, _CompiledAction] = {}

    def predict(self, state: State, action: Action) -> Prediction:
        """The distribution of the next state. An action that is undeclared, or does not apply, changes nothing."""
        certain, draws = Changes(), []
        for rule, bindings in self._firings(state, action):
            for env in bindings:
                if rule.sure:
                    rule.sure(state, env, certain)
                else:
                    draws.append(rule.draw(state, env))
        return Prediction.of_draws(state, certain, draws)

    def successor(self, state: State, action: Action) -> State:
        """The likeliest next state: for a deterministic model, the next state."""
        return self.predict(state, action).most_likely()

    def firings(self, state: State, action: Action) -> list[Firing]:
        return [
            Firing(rule.rule, {name: env[name] for name in rule.names})
            for rule, bindings in self._firings(state, action)
            for env in bindings
        ]

    def applicable(self, state: State, action: Action) -> bool:
        compiled = self._action(action.name)
        return compiled is not None and compiled.arguments(state, action.arguments) is not None

    def actions(self, state: State) -> list[Action]:
        """Every action that applies. A parameter that holds a value tries those in the state and in the rules."""
        return [action for ground in self._groundings for action in ground(state)]

    def ended(self, state: State) -> bool:
        return bool(self._ending(state))

    def compile(self, expr: Expr) -> Query:
        """A function that gives the value of a checked term or condition."""
        code = self._compiler.expression(expr, ())
        return lambda state, binding=None: code(state, dict(binding or ()))

    def solver(self, variables: Sequence[Variable], condition: Expr) -> Query:
        """A function that lists each way to extend a binding by `variables` so that the condition holds."""
        solve, names = self._compiler.solver(variables, condition, ()), [v.name for v in variables]

        def solutions(state: State, binding: Binding | None = None) -> list[Binding]:
            given = dict(binding or ())
            return [given | {name: env[name] for name in names} for env in solve(state, given)]

        return solutions

    def _firings(self, state: State, action: Action) -> list[tuple[_CompiledRule, list[Env]]]:
        compiled = self._action(action.name)
        if compiled is None or (values := compiled.arguments(state, action.arguments)) is None:
            return []
        return [(rule, rule.bindings(state, dict(zip(names, values)))) for rule, names in compiled.rules]

    def _action(self, name: str) -> _CompiledAction | None:
        if name not in self._actions and name in self._theory.schema.action_named:
            rules = [self._rule(rule) for rule in self._theory.rules_about[name]]
            self._actions[name] = _CompiledAction(self._theory.schema.action_named[name], rules, self._compiler)
        return self._actions.get(name)

    def _rule(self, rule: Rule) -> _CompiledRule:
        if id(rule) not in self._rules:
            self._rules[id(rule)] = _CompiledRule(rule, self._theory, self._compiler)
        return self._rules[id(rule)]

    @cached_property
    def _ending(self) -> Query:
        return self.compile(any_of(ending.condition for ending in self._theory.endings))

    @cached_property
    def _groundings(self) -> list[Callable[[State], Iterator[Action] | list[Action]]]:
        return [self._grounding(action) for action in self._theory.schema.actions]

    def _grounding(self, action: ActionType) -> Callable[[State], Iterator[Action] | list[Action]]:
        if not action.parameters and action.requires == TRUE:
            always = [Action(action.name)]
            return lambda state: always
        objects = [p for p in action.parameters if isinstance(p.type, Objects)]
        valued = {p.name: p.type for p in action.parameters if p not in objects}
        solve = self._compiler.solver(objects, action.requires, valued)

        def ground(state: State) -> Iterator[Action]:
            for values in product(*(self._values(type, state) for type in valued.values())):
                for env in solve(state, dict(zip(valued, values))):
                    arguments = [env[p.name] if p.name in valued else env[p.name].id for p in action.parameters]
                    yield Action(action.name, tuple(arguments))

        return ground

    def _values(self, type: Type, state: State) -> list[Value]:
        if type == BOOL:
            return [False, True]
        held = (value for thing in state.objects for value in thing.attributes.values())
        return sorted({value for value in (*self._constants, *held) if type_of_value(value) == type})

    @cached_property
    def _constants(self) -> list[Value]:
        return [node.value for node in walk(self._theory) if isinstance(node, Const)]
