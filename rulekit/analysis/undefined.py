"""Why an action does not apply though its `requires` holds: an effect or a probability reads an undefined term."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulekit.analysis.reasons import Reason, Reasoner, binding_in_words
from rulekit.logic import formulas as f
from rulekit.logic.normalize import executable, unnested
from rulekit.logic.partial import defined
from rulekit.logic.printer import show
from rulekit.logic.rules import Choose, Effect
from rulekit.logic.substitution import free_variables, rename_apart
from rulekit.runtime.evaluator import Binding
from rulekit.runtime.model import Model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action


def undefined_reads(model: Model, state: State, action: Action) -> Iterator[Reason]:
    reasoners = {stage: Reasoner(model, read) for stage, read in model.evaluator.stage_states(state, action).items()}
    for rule, binding in model.evaluator.firings(state, action):
        reasoner = reasoners[rule.stage]
        for outcome in rule.possible:
            if not reasoner.value(needed := defined(outcome.chance), binding):
                yield _reason(outcome.chance, needed, binding, reasoner)
            elif reasoner.value(outcome.chance, binding):
                yield from _in_effects(rename_apart(outcome, {*binding}).effects, binding, reasoner)


def _in_effects(effects: Sequence[Effect], outer: Binding, reasoner: Reasoner) -> Iterator[Reason]:
    for variables, condition, effect in unnested(effects):
        needed = executable(Choose(effect.variables, f.TRUE, ()) if isinstance(effect, Choose) else effect)
        for binding in reasoner.model.evaluator.solver(variables, condition)(reasoner.state, outer):
            if not reasoner.value(needed, binding):
                yield _reason(effect, needed, binding, reasoner)
            elif isinstance(effect, Choose):
                solve = reasoner.model.evaluator.solver(effect.variables, effect.condition)
                for pick in solve(reasoner.state, binding):
                    yield from _in_effects(effect.effects, pick, reasoner)


def _reason(reader: Effect | f.Expr, needed: f.Expr, binding: Binding, reasoner: Reasoner) -> Reason:
    used = {name: value for name, value in binding.items() if name in free_variables(needed)}
    where = f"`{show(reader)}`" + (f" with {binding_in_words(used)}" if used else "")
    detail = f"in {where}, {reasoner.lacking(needed, binding)}, so the action does not apply"
    objects = tuple(value for value in used.values() if isinstance(value, Object))
    return Reason(replace(needed, span=reader.span), False, detail, objects, whole=True)
