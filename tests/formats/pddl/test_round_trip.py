"""Export and then import keeps the meaning of a model and of a task, unless the export is refused by name."""

import re
import warnings
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulekit.errors import RulekitError
from rulekit.formats.pddl import read_domain, read_problem, write_pddl
from rulekit.formats.rules import parse_model
from rulekit.logic.formulas import Count
from rulekit.logic.nodes import walk
from rulekit.logic.versions import constructs
from rulekit.runtime.fresh import canonical
from rulekit.runtime.state import State
from rulekit.runtime.transition import Task
from tests.strategies import all_actions, any_models, models, random_state

SCOPES = {
    "pddl": {"chance": False},
    "pddl-inline": {"chance": False, "recursion": False, "value_recursion": False},
    "pddl-numeric": {"chance": False, "recursion": False, "value_recursion": False},
    "ppddl": {},
}

WHOLE = {encoding: {"numbers": False} for encoding in ("pddl", "pddl-inline", "ppddl")}

EVERYWHERE = {
    *("`hidden`", "a reference", "an optional attribute", "a class with several parents", "`function`", "`with`"),
    *("`none`", "`*`", "`abs`", "`min`", "`max`", "`create`", "`end`", "`cost`", "`first`", "`number`"),
}
CARRIED = {
    "pddl": {*EVERYWHERE, "`div`", "`mod`", "a recursive definition that takes a value"},
    "pddl-inline": {*EVERYWHERE, "`div`", "`mod`"},
    "pddl-numeric": {*EVERYWHERE, "`reward`", "`/`", "a number that is not whole"},
    "ppddl": {*EVERYWHERE, "`div`", "`mod`", "`reward`", "`choose`", "a probability that is a term"},
}


SAMPLE = """rulekit 2
class bot(at: int[2], fuel: int, charge: int?, hidden timer: int = 1)
class box(at: int[2], owner: bot?)  class cargo(price: number)  class crate extends box, cargo
function gap(box, box): int
action go with way = (1, 0)  action wait  action push(t: box)
define pushed(a: box, step: int[2]) =
  exists c: bot (a.at = c.at + step) or exists c: box (a.at = c.at + step and pushed(c, step))
rule go for b: bot if b.charge != none then b.charge := first c from b.fuel by 1 where (c > 0), cost 1
rule push(t) then create new: bot(at = abs(t.at), fuel = gap(t, t) * gap(t, t)), t.owner := new
rule push(t) for c: cargo then end when max(gap(t, t), 1) > min x: box (x.at[0])"""


def own_part(state, schema):
    """Without the relations that an export adds for one task."""
    return State(state.groups, {n: t for n, t in state.tables.items() if n in schema.relation_named}, state.functions)


def whole_part(state):
    priced = [thing.updated(price=None) for thing in state.objects if "price" in thing.attributes]
    return state.updated(priced, values=[("funds", None)])


def meaning(prediction, before, schema):
    """The chance of each next state and ending, and the expected reward."""
    odds = Counter()
    for result in prediction.results():
        odds[canonical(own_part(result.state, schema), before, schema), result.ends] += result.probability
    paid = round(prediction.reward, 9) if prediction.noise < 1 else 0
    return {after: round(p, 9) for after, p in odds.items()}, paid


def check_round_trip(model, encoding, folder):
    """False if the export is refused."""
    rng = Random(0)
    goal = model.endings[0].condition if model.endings else model.schema.actions[-1].requires
    goal = None if model.schema.actions[-1].parameters and not model.endings else goal
    task = Task(random_state(model, rng), goal)
    try:
        files = write_pddl(model, task, encoding).files
    except RulekitError as refusal:
        assert re.match(f"{encoding} cannot carry .+: .+", refusal.message)
        return False
    for name, text in files.items():
        (folder / name).write_text(text)
    with warnings.catch_warnings(action="error"):
        back = read_domain(*folder.glob("domain.*"))
        read = read_problem(*folder.glob("problem.*"), back)
    if encoding in ("pddl", "pddl-inline"):  # Decimals that nothing reads are left out.
        assert whole_part(own_part(read.state, model.schema)) == whole_part(task.state)
    else:
        assert own_part(read.state, model.schema) == task.state
    assert not goal or back.evaluator.compile(read.goal)(read.state) == model.evaluator.compile(goal)(task.state)
    assert parse_model(str(back), "back.rules") == back
    added = [fact for fact in read.state.facts if fact[0] not in model.schema.relation_named]
    for_this_task = any(isinstance(node, Count) for node in walk(model)) or not names(model).isdisjoint(
        {"`choose`", "a probability that is a term", "`first`"}
    )
    for state in [task.state] if for_this_task else [random_state(model, rng) for _ in range(8)]:
        assert back.evaluator.ended(state) == model.evaluator.ended(state)
        for action in all_actions(model, state):
            try:
                ours = model.evaluator.attempt(state, action)
            except RulekitError:  # The rules conflict here, so they mean nothing.
                continue
            theirs = back.evaluator.attempt(state.updated(add=added), action)
            if ours and theirs:
                assert meaning(theirs, state, model.schema) == meaning(ours, state, model.schema)
            else:  # A STRIPS action does not apply where its rule does nothing.
                assert not theirs and (not ours or not model.evaluator.firings(state, action))
    return True


def names(model):
    return {construct.name for construct in constructs(model)}


@pytest.mark.parametrize("encoding", SCOPES)
@settings(max_examples=settings.default.max_examples // 4)
@given(data=st.data())
def test_version_1_is_never_refused(encoding, tmp_path_factory, data):
    model = data.draw(models(counts=False, **SCOPES[encoding]))
    assert check_round_trip(model, encoding, tmp_path_factory.mktemp("export"))


@pytest.mark.parametrize("encoding", SCOPES)
def test_each_construct_comes_back(encoding, tmp_path):
    """Chance may not draw each of them in a model that a format can carry, so here is one that has them all."""
    random = "rule wait for b: bot then b.fuel mod 3 / 2: reward 2 | else: choose x: box (delete x)"
    rules = {
        "pddl": "rule go for x: box if pushed(x, way) then x.at := x.at div 2 mod 2",
        "pddl-inline": "rule go for x: box then x.at := x.at div 2 mod 2",
        "pddl-numeric": "rule go for b: bot then reward b.fuel / 3 + 0.5",
        "ppddl": f"rule go for x: box then x.at := x.at div 2\n{random}",
    }
    model = parse_model(f"{SAMPLE}\n{rules[encoding]}", "sample.rules")
    assert CARRIED[encoding] <= names(model) and check_round_trip(model, encoding, tmp_path)


@pytest.mark.parametrize("encoding", SCOPES)
def test_version_2_comes_back_unless_it_is_refused(encoding, tmp_path_factory):
    results, scope = [], SCOPES[encoding] | {"stages": False}

    @settings(max_examples=settings.default.max_examples // 2)
    @given(any_models(**scope, **WHOLE.get(encoding, {})) | any_models(**scope, counts=False, values=False))
    def check(model):
        results.append(check_round_trip(model, encoding, tmp_path_factory.mktemp("export")))

    check()
    assert sum(results) > 0.4 * len(results)
