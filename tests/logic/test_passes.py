from random import Random

import pytest
from hypothesis import given

from rulekit.formats.rules import parse_condition, parse_model
from rulekit.logic.checking import checked
from rulekit.logic.dependencies import reads, rule_arguments, writes
from rulekit.logic.formulas import Var, Variable
from rulekit.logic.normalize import executable, nnf, without_constants
from rulekit.logic.printer import show
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand, substitute
from rulekit.logic.unrolling import unrolled
from tests.reference import Conflict, Reference, Undefined
from tests.strategies import all_actions, any_models, random_state

MODEL = parse_model("""rulekit 1
class bot(at: int[2], fuel: int, lit: bool)
class wall(at: int[2])
action go
define blocked(b: bot) = exists w: wall (w.at = b.at)
rule go for b: bot if not blocked(b) then b.fuel -= 1
""")


def condition(text):
    return parse_condition(text, MODEL, [Variable.of("b", "bot")])


@given(any_models(constants=False))
def test_rewriting_a_condition_keeps_its_meaning(model):
    reference = Reference(model, random_state(model, Random(0)))
    for rule in model.rules:
        context = rule.context
        forms = [simplify(context), nnf(context), expand(context, model)]
        for env in reference.bindings((*rule_arguments(rule, model), *rule.variables), {}):
            assert {reference.holds(form, env) for form in forms} == {reference.holds(context, env)}


@pytest.mark.parametrize("rewrite", [simplify, without_constants, unrolled])
@given(any_models(chance=False, creation=False))
def test_rewriting_a_model_keeps_its_meaning(rewrite, model):
    state = random_state(model, Random(0))
    before, after = Reference(model, state), Reference(checked(rewrite(model)), state)
    for action in all_actions(model, state):
        try:
            expected = before.results(before.draws(action))
        except Conflict:
            continue
        assert after.results(after.draws(action)) == expected


@given(any_models(constants=False, choice=False))
def test_an_effect_is_executable_just_where_it_reads_nothing_undefined(model):
    reference = Reference(model, random_state(model, Random(0)))
    for rule in model.rules:
        for env in reference.bindings((*rule_arguments(rule, model), *rule.variables), {}):
            for effect in (effect for outcome in rule.outcomes for effect in outcome.effects):
                try:
                    reference.writes(effect, env)
                except Undefined:
                    assert not reference.holds(executable(effect), env)
                else:
                    assert reference.holds(executable(effect), env)


@pytest.mark.parametrize(
    ("text", "simple"),
    [
        ("b.fuel + 1 - 3 > 0 and true", "b.fuel - 2 > 0"),
        ("not not b.lit and (b.lit or b.fuel = 0)", "b.lit"),
        ("b.lit = false", "not b.lit"),
        ("b.fuel < 2 or not b.fuel < 2", "true"),
        ("(b.fuel, 3)[0] in {1, 1}", "b.fuel = 1"),
        ("exists w: wall (true)", "exists w: wall (true)"),
    ],
)
def test_simplification(text, simple):
    assert show(simplify(condition(text))) == simple


def test_substitution_does_not_capture():
    moved = substitute(condition("exists w: wall (w.at = b.at)"), {"b": Var("w")})
    assert show(moved) == "exists w2: wall (w2.at = w.at)"


def test_what_a_rule_reads_and_writes():
    assert {*map(str, reads(MODEL.rules[0], MODEL))} == {"bot", "bot.at", "bot.fuel", "wall", "wall.at"}
    assert {*map(str, writes(MODEL, MODEL))} == {"bot.fuel"}
