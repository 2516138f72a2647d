"""The one evaluator: which actions apply, which rules fire, and what follows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Any, NamedTuple, Protocol

from rulekit import limits
from rulekit.errors import RulekitError
from rulekit.logic.checking import PROBABILITY_SLACK
from rulekit.logic.dependencies import rule_arguments, rule_constants
from rulekit.logic.formulas import TRUE, Const, Expr, Variable
from rulekit.logic.nodes import walk
from rulekit.logic.normalize import for_action
from rulekit.logic.partial import may_lack_value
from rulekit.logic.rules import Rule, Theory
from rulekit.logic.schema import ActionType
from rulekit.logic.substitution import substitute
from rulekit.logic.types import BOOL, Objects, Type, Value, fits, type_of_value
from rulekit.runtime.changes import Changes, ConflictError, Discarded
from rulekit.runtime.compiler import Compiler, Watch
from rulekit.runtime.effects import writer
from rulekit.runtime.factors import Draw
from rulekit.runtime.joins import Env, Undefined
from rulekit.runtime.prediction import Prediction
from rulekit.runtime.state import NO_OBJECTS, Object, State
from rulekit.runtime.transition import Action

Binding = Mapping[str, Any]
"""An `Object` or a value for each variable."""
Arguments = list[Any] | None
"""The objects and values of an action; None once a stage has deleted one, after which no rule that names them fires."""


class Query(Protocol):
    def __call__(self, state: State, binding: Binding | None = None) -> Any: ...


class Firing(NamedTuple):
    """A rule whose context holds, with its action's arguments and constants, and its own variables."""

    rule: Rule
    binding: Binding


class ChanceError(RulekitError):
    """Probabilities that are terms came to no distribution."""


class _CompiledRule:
    def __init__(self, rule: Rule, action: ActionType, theory: Theory, compiler: Compiler) -> None:
        arguments = [argument.name for argument in rule_arguments(rule, theory)]
        self.rule = rule
        self.constants = {c.name: action.constant_named[c.name].value for c in rule_constants(rule, theory)}
        rule = for_action(rule, action) if self.constants else rule
        self.names = [*arguments, *(variable.name for variable in rule.variables)]
        self.bindings = compiler.solver(rule.variables, rule.context, arguments)
        self._writers = [None if o.noise else writer(o.effects, self.names, compiler) for o in rule.possible]
        self._fixed = [float(p) for p, _ in rule.chances] if rule.fixed_chances else []
        self._terms = [] if self._fixed else [(o, compiler.definite(o.chance, self.names)) for o in rule.possible]
        self.sure = None if rule.stochastic else self._writers[0]

    def draw(self, state: State, env: Env, step: Changes) -> Draw:
        draw: list[tuple[float, Changes | None]] = []
        for p, write in zip(self._fixed or self._chances(state, env), self._writers):
            if p and write:
                write(state, env, changes := step.sibling())
                draw += self._chosen(p, changes) if changes.choices else [(p, changes)]
            elif p:
                draw.append((p, None))
        return draw

    def _chances(self, state: State, env: Env) -> list[float]:
        chances = [term(state, env) for _, term in self._terms]
        for chance, (outcome, _) in zip(chances, self._terms):
            if not 0 <= chance <= 1:
                raise ChanceError(f"a probability lies between 0 and 1, and this comes to {chance}", outcome.span)
        if (total := sum(chances)) != 1 and abs(total - 1) > PROBABILITY_SLACK:
            raise ChanceError(f"the probabilities of this rule sum to {float(total):g}, not to 1", self.rule.span)
        return [float(chance) / float(total) for chance in chances]

    def _chosen(self, p: float, changes: Changes) -> Iterator[tuple[float, Changes]]:
        if (count := prod(map(len, changes.choices))) > limits.JOINT_OUTCOMES:
            raise RulekitError(f"this rule has over {limits.JOINT_OUTCOMES:,} outcomes here", self.rule.span)
        for picks in product(*changes.choices):
            yield p / count, reduce(Changes.absorb, picks, Changes().absorb(changes))


class _Stage:
    """The rules of one action that read one state."""

    def __init__(self, number: int, action: ActionType, rules: list[_CompiledRule]) -> None:
        self.number = number
        own = [rule for rule in rules if rule.rule.stage == number]
        self.partial = any(_may_be_undefined(rule.rule) for rule in own)
        self.rules = [(rule, trigger.arguments) for rule in own if (trigger := rule.rule.trigger(action.name))]

    def firings(self, state: State, values: Arguments) -> list[tuple[_CompiledRule, Env]]:
        return [
            (rule, env)
            for rule, names in self.rules
            if values is not None or not names
            for env in rule.bindings(state, dict(zip(names, values or ())))
        ]

    def run(self, state: State, values: Arguments, certain: Changes) -> list[Draw] | None:
        """Fire the rules: the certain ones write, and the others draw. None if one reads what is undefined."""
        draws = []
        try:
            for rule, names in self.rules:
                if names and values is None:
                    continue
                for env in rule.bindings(state, dict(zip(names, values or ())) if names else {}):
                    if rule.sure:
                        rule.sure(state, env, certain)
                    else:
                        draws.append(rule.draw(state, env, certain))
        except Undefined:
            return None
        except ConflictError:  # It is no error if a later effect shows that the action does not apply.
            if not self.partial or self.run(state, values, Discarded()) is not None:
                raise
            return None
        return draws


class _CompiledAction:
    def __init__(self, action: ActionType, rules: list[_CompiledRule], compiler: Compiler) -> None:
        self.names = [parameter.name for parameter in action.parameters]
        self.classes = [compiler.schema.with_subclasses(parameter.classes) for parameter in action.parameters]
        self.requires = None if action.requires == TRUE else compiler.condition(_requires(action), self.names)
        self.stages = [_Stage(number, action, rules) for number in sorted({r.rule.stage for r in rules}) or [1]]
        self.partial = any(stage.partial for stage in self.stages)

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


class _Reached(NamedTuple):
    """A stage that a step has come to, what it reads, and what the stages before it earned."""

    stage: _Stage
    state: State
    values: Arguments
    changes: Changes


def _as_in(state: State, values: Arguments) -> Arguments:
    found = [state.group(v.cls).by_id.get(v.id) if isinstance(v, Object) else v for v in values or ()]
    return None if values is None or None in found else found


def _may_be_undefined(rule: Rule) -> bool:
    return any(isinstance(node, Expr) and may_lack_value(node) for outcome in rule.outcomes for node in walk(outcome))


def _requires(action: ActionType) -> Expr:
    requires: Expr = substitute(action.requires, action.constant_named)
    return requires


class Evaluator:
    """Runs a checked theory. Each action is compiled when it is first taken.

    It trusts a state to have the attributes that the theory declares. `Fitter` checks outside data, and
    `memory.completed` adds the attributes that it may leave out.
    """

    def __init__(self, theory: Theory, watch: Watch | None = None) -> None:
        self._theory = theory
        self._compiler = Compiler(theory, watch)
        self._rules: dict[tuple[int, str], _CompiledRule] = {}
        schema = theory.schema
        plain = not (schema.omissible or schema.references or schema.reference_functions or theory.creates)
        self._schema = None if plain else schema
        """What predictions need to know of it, if anything."""
        self._actions: dict[str, _CompiledAction] = {}

    def predict(self, state: State, action: Action) -> Prediction:
        """The distribution of the next state. An action that is undeclared, or does not apply, changes nothing."""
        return self.attempt(state, action) or Prediction.of_draws(state, Changes(), (), self._schema)

    def attempt(self, state: State, action: Action) -> Prediction | None:
        """As `predict`, but None if the action does not apply."""
        compiled = self._action(action.name)
        if compiled is None or (values := compiled.arguments(state, action.arguments)) is None:
            return None
        if len(compiled.stages) == 1:
            draws = compiled.stages[0].run(state, values, certain := Changes())
            return None if draws is None else Prediction.of_draws(state, certain, draws, self._schema)
        *_, (stage, reached, current, certain) = self._cascade(compiled, state, values)
        draws = stage.run(reached, current, certain) if stage is compiled.stages[-1] else None
        return None if draws is None else Prediction.of_draws(reached, certain, draws, self._schema, state)

    def successor(self, state: State, action: Action) -> State:
        """The likeliest next state: for a deterministic model, the next state."""
        return self.predict(state, action).most_likely()

    def stage_states(self, state: State, action: Action) -> dict[int, State]:
        """The state that each of the action's stages reads, as far as the step gets; none if `requires` fails."""
        return {reached.stage.number: reached.state for reached in self._reached(state, action)}

    def firings(self, state: State, action: Action) -> list[Firing]:
        """The rules whose contexts hold, if `requires` does; even if an effect then reads what is undefined.

        They come stage by stage, and each binds the objects of the state that its stage reads.
        """
        return [
            Firing(rule.rule, rule.constants | {name: env[name] for name in rule.names})
            for stage, reached, values, _ in self._reached(state, action)
            for rule, env in stage.firings(reached, values)
        ]

    def draws(self, state: State, action: Action) -> list[tuple[Rule, Draw]]:
        """Each firing with what its outcomes write, stage by stage; none if the action does not apply."""
        step = Changes().carried(state)
        try:
            return [
                (rule.rule, rule.draw(reached, env, step))
                for stage, reached, values, _ in self._reached(state, action)
                for rule, env in stage.firings(reached, values)
            ]
        except Undefined:
            return []

    def applicable(self, state: State, action: Action) -> bool:
        compiled = self._action(action.name)
        if compiled is not None and compiled.partial:
            return self.attempt(state, action) is not None
        return compiled is not None and compiled.arguments(state, action.arguments) is not None

    def actions(self, state: State) -> list[Action]:
        """Every action that applies. A parameter that holds a value tries those in the state and in the rules."""
        found = self.candidates(state)
        return [action for action in found if self.applicable(state, action)] if self._partial else found

    def candidates(self, state: State) -> list[Action]:
        """Every action whose `requires` holds. Whoever goes on to `attempt` them need not ask for `actions`."""
        return [action for ground in self._groundings for action in ground(state)]

    def ended(self, state: State) -> bool:
        return bool(self._ending(state))

    def end_probability(self, prediction: Prediction, after: State) -> float:
        """How likely a step that led to this state is to end the episode, by `end` or by `ends when`."""
        return 1.0 if self.ended(after) else prediction.end_probability

    def compile(self, expr: Expr) -> Query:
        """A function that gives the value of a checked term or condition; None where it is undefined."""
        code = self._compiler.expression(expr, ())

        def value(state: State, binding: Binding | None = None) -> Any:
            try:
                return code(state, dict(binding or ()))
            except Undefined:
                return None

        return value

    def solver(self, variables: Sequence[Variable], condition: Expr) -> Query:
        """A function that lists each way to extend a binding by `variables` so that the condition holds."""
        solve, names = self._compiler.solver(variables, condition, ()), [v.name for v in variables]

        def solutions(state: State, binding: Binding | None = None) -> list[Binding]:
            given = dict(binding or ())
            return [given | {name: env[name] for name in names} for env in solve(state, given)]

        return solutions

    def _cascade(self, compiled: _CompiledAction, start: State, values: Arguments) -> Iterator[_Reached]:
        """Each stage as the step comes to it, up to one that reads what is undefined. The last is left to be run."""
        state, changes = start, Changes().carried(start)
        for stage in compiled.stages:
            yield _Reached(stage, state, values, changes)
            if stage is compiled.stages[-1] or stage.run(state, values, changes) is None:
                return
            state = Prediction.of_draws(state, changes, (), self._schema).base
            values, changes = _as_in(state, values), changes.carried(start)

    def _reached(self, state: State, action: Action) -> Iterator[_Reached]:
        """As `_cascade`, but a conflict only ends it."""
        compiled = self._action(action.name)
        if compiled is not None and (values := compiled.arguments(state, action.arguments)) is not None:
            with suppress(ConflictError):
                yield from self._cascade(compiled, state, values)

    def _action(self, name: str) -> _CompiledAction | None:
        if name not in self._actions and name in self._theory.schema.action_named:
            action = self._theory.schema.action_named[name]
            rules = [self._rule(rule, action) for rule in self._theory.rules_about[name]]
            self._actions[name] = _CompiledAction(action, rules, self._compiler)
        return self._actions.get(name)

    def _rule(self, rule: Rule, action: ActionType) -> _CompiledRule:
        """Actions without constants share the code of a rule."""
        if (key := (id(rule), action.name if action.constants else "")) not in self._rules:
            self._rules[key] = _CompiledRule(rule, action, self._theory, self._compiler)
        return self._rules[key]

    @cached_property
    def _partial(self) -> bool:
        return any(map(_may_be_undefined, self._theory.rules))

    @cached_property
    def _ending(self) -> Query:
        return self.compile(self._theory.final_condition)

    @cached_property
    def _groundings(self) -> list[Callable[[State], Iterator[Action] | list[Action]]]:
        return [self._grounding(action) for action in self._theory.schema.actions]

    def _grounding(self, action: ActionType) -> Callable[[State], Iterator[Action] | list[Action]]:
        if not action.parameters and action.requires == TRUE:
            always = [Action(action.name)]
            return lambda state: always
        objects = [p for p in action.parameters if isinstance(p.type, Objects)]
        valued = {p.name: p.type for p in action.parameters if p not in objects}
        solve = self._compiler.solver(objects, _requires(action), valued)

        def ground(state: State) -> Iterator[Action]:
            for values in product(*(self._values(type, state) for type in valued.values())):
                for env in solve(state, dict(zip(valued, values))):
                    arguments = [env[p.name] if p.name in valued else env[p.name].id for p in action.parameters]
                    yield Action(action.name, tuple(arguments))

        return ground

    def _values(self, type: Type, state: State) -> list[Value]:
        if type == BOOL:
            return [False, True]
        held = [value for thing in state.objects for value in thing.attributes.values()]
        held += [entry[-1] for entry in state.values]
        found: set[Any] = {value for value in (*self._constants, *held) if fits(type_of_value(value), type)}
        return sorted(found)

    @cached_property
    def _constants(self) -> list[Value]:
        return [node.value for node in walk(self._theory) if isinstance(node, Const)]
