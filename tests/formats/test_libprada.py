"""NID files against libPRADA 1.2.

`libprada.jsonl.xz` holds random files and states, and for each action the outcomes that libPRADA gave: a probability,
and the literals that changed or `null` for noise.
"""

import json
import lzma
import warnings
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings

import rulekit
from rulekit.api.tasks import open_task
from rulekit.errors import RulekitError, RulekitWarning
from rulekit.formats.nid import write_nid
from rulekit.formats.nid.libprada_reading import miscomputations
from rulekit.formats.nid.reading import parse_nid
from rulekit.formats.nid.syntax import parse_rules, parse_symbols
from tests.formats.test_nid import RULES, SYMBOLS, assert_same_meaning, round_trip
from tests.strategies import models

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.errors.RulekitWarning")

with lzma.open(Path(__file__).parents[1] / "stored/0.2/libprada.jsonl.xz") as lines:
    RECORDED = [*map(json.loads, lines)]


def literals(state):
    def applied(name, *row):
        return f"{name}({' '.join(map(str, row))})"

    return {
        *(applied(*fact) for fact in state.facts),
        *(f"{applied(*entry)}={value}" for *entry, value in state.values),
        *(f"{applied(name, thing.id)}={value}" for thing in state.objects for name, value in thing.attributes.items()),
    }


@pytest.mark.parametrize("case", RECORDED, ids=range(len(RECORDED)))
def test_next_states_are_those_of_libprada_also_after_an_export(case, tmp_path):
    model = parse_nid(case["rules"], case["symbols"])
    for each in [model] if model.schema.functions else [model, round_trip(model)]:
        for recorded in case["states"]:
            (tmp_path / "state.dat").write_text(recorded["state"])
            state = open_task(tmp_path / "state.dat", each).task.state
            for action, outcomes in recorded["steps"]:
                found = Counter()
                for p, after in each.predict(state, action).outcomes():
                    found[after and frozenset(literals(after) ^ literals(state))] += p
                expected = {None if changed is None else frozenset(changed): p for p, changed in outcomes}
                assert found == pytest.approx(expected, abs=1e-3)


def assert_fit_for_libprada(files):
    symbols, rules = parse_symbols(files["symbols.dat"], "symbols.dat")[0], parse_rules(files["rules.dat"], "rules.dat")
    assert not [*miscomputations(symbols, rules)]
    assert all(symbol.name[0].islower() for symbol in symbols)
    for tests in (*(symbol.literals for symbol in symbols), *(rule.context for rule in rules)):
        negated = [test.op == "-" for test in tests]
        assert negated == sorted(negated)
        assert {test.op for test in tests} <= {"", "-", "=", "<=", ">="}


@settings(max_examples=settings().max_examples // 2)
@given(models(attributes=False, deletion=False, named=False, recursion=False, forall_effects=False, endings=False))
def test_files_for_libprada_have_nothing_that_it_halts_on_or_miscomputes(model):
    if "dialect" not in (files := write_nid(model))["symbols.dat"]:
        assert_fit_for_libprada(files)


LAMPS = """rulekit 1  class lamp(watts: int)  class plug(watts: int)  class fuse(watts: int)
relation Lit(object), wire(object, object)  action PRESS(x: lamp | plug), doNothing
define reaches(a: object, b: object) = wire(a, b) or exists c: object (wire(a, c) and reaches(c, b))
define joined(a: object, b: object) = exists c: object (wire(a, c) and wire(b, c))
rule doNothing if exists y: lamp (Lit(y)) then 1/2: nothing | 1/2: noise
"""


@pytest.mark.parametrize(
    ("context", "dialect"),
    [
        ("not Lit(x) or x.watts > 0", False),
        ("exists y: object (not Lit(y) and y.watts < 1)", False),
        ("forall y: plug | fuse (joined(x, y))", False),
        ("count y: lamp | plug (Lit(y)) >= 2", False),
        ("count y: object (reaches(x, y)) < 2", False),
        ("count y: fuse (joined(x, y)) = 1", False),
        ("count y: lamp, z: lamp (wire(x, y) and wire(y, z)) = 1", False),
        ("exists y: object (wire(x, y) and y.watts > x.watts)", False),
        ("count y: lamp (joined(x, y)) = 1", True),
        ("count y: lamp (Lit(y)) < 100", True),
    ],
)
def test_a_condition_keeps_its_meaning_in_a_form_that_libprada_computes(context, dialect):
    model = rulekit.parse(f"{LAMPS} rule PRESS(x) if {context} then Lit(x), x.watts += 1")
    files = write_nid(model)
    assert ("dialect" in files["symbols.dat"]) == dialect
    assert_same_meaning(model, files)
    if not dialect:
        assert_fit_for_libprada(files)
        assert "doNothing(" not in files["rules.dat"]


def test_the_example_is_fit_for_libprada(examples):
    assert_fit_for_libprada(write_nid(rulekit.load(examples / "slippery-blocks.rules")))


def test_an_integer_set_goes_back_out_as_one():
    files = write_nid(parse_nid(RULES, SYMBOLS))
    assert "notch 1 primitive integer_set [1,2,3]" in files["symbols.dat"]
    assert files["rules.dat"].count("ACTION:") == RULES.count("ACTION:")


def test_a_name_may_be_that_of_a_component():
    model = rulekit.parse("rulekit 1 class arm(at: int[2]) action at_0 rule at_0 for a: arm then a.at += (1, 0)")
    assert round_trip(model).schema == model.schema


@pytest.mark.parametrize(
    ("symbol", "test", "said"),
    [
        ("free 1 conjunction binary <-- -held(X)", "free(X)", "symbols.dat:10.*every object for `X`"),
        ("", "notch(Z)>1", "rules.dat:12.*every object for `Z`"),
        ("under 1 conjunction binary <-- on(Y X)", "under(Z)", "rules.dat:12.*once for each way to derive `under`"),
        ("many 0 count integers <-- Num X held(X)", "many()=1", "symbols.dat:10.*one argument"),
        ("many 0 sum integers <-- Sum held", "many()>1", "rules.dat:12.*only by `=`"),
    ],
)
def test_what_libprada_miscomputes_gets_a_warning(symbol, test, said):
    with pytest.warns(RulekitWarning, match=said):
        parse_nid(RULES.replace("bare(X)", test), SYMBOLS + symbol)


def test_an_exported_state_is_the_task_again(examples, tmp_path):
    for name, world in [("doors", "doors"), ("slippery-blocks", "blocks")]:
        model = rulekit.load(examples / f"{name}.rules")
        rulekit.export(model, "nid", tmp_path / name, world)
        first, again = (open_task(task, model).task for task in (world, tmp_path / name / "state.dat"))
        assert (again.state, again.goal) == (first.state, first.goal)


def test_a_state_of_libprada_may_lack_values_and_list_derived_facts(tmp_path, cli):
    for name, text in {"rules.dat": RULES, "symbols.dat": SYMBOLS}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "state.dat").write_bytes(b"\xef\xbb\xbf[60 61 62]\r\non(60,61) bare(60) depth(61)=1 notch(61)=1\r\n")
    with warnings.catch_warnings(record=True, action="always") as notes:
        state = open_task(tmp_path / "state.dat", rulekit.load(tmp_path / "rules.dat")).task.state
    assert [thing["notch"] for thing in state.objects] == [None, 1, None]
    assert [str(note.message).split("note: ")[1] for note in notes] == ["`notch` is `none` for 2 objects"]
    done = cli("plan", "rules.dat", "state.dat", "--goal", "exists x: thing (held(x))", "--json")
    assert json.loads(done.stdout)["plan"] == ["lift 60"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("on(60 X)", "by numbers"),
        ("held(60) notch(60)>1", "facts and values"),
        ("notch(60)=1 notch(60)=2", "a second value"),
        ("held(60) held(61", "unexpected"),
    ],
)
def test_a_mistake_in_a_state_is_named_at_its_line(text, said, tmp_path):
    (tmp_path / "state.dat").write_text(f"# A state.\n{text}\n")
    with pytest.raises(RulekitError, match=rf"state\.dat:2.*{said}"):
        open_task(tmp_path / "state.dat", parse_nid(RULES, SYMBOLS))
