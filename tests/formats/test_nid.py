import re
import warnings
from itertools import product
from random import Random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rulekit
from rulekit.errors import RulekitError
from rulekit.formats.nid import write_nid
from rulekit.formats.nid.reading import parse_nid
from rulekit.formats.rules import parse_model
from rulekit.runtime.changes import ConflictError
from rulekit.worlds.catalog import make_world
from tests.strategies import all_actions, any_models, models, random_state

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.errors.RulekitWarning")

SYMBOLS = """lift 1 action binary
tip 0 action binary
on 2 primitive binary
held 1 primitive binary
# The notch of a dial.
notch 1 primitive integer_set [1,2,3]
bare 1 conjunction binary <-- All Y -on(Y X)
over 2 transclosure binary <-- + on
depth 1 count integers <-- Num Y over(Y X)
"""
RULES = """ACTION:
  default()
CONTEXT:
  --
OUTCOMES:
  0.9 <no-change>
  0.1 <noise>

ACTION:
  lift(X)
CONTEXT:
  on(X Y) bare(X) notch(Y)=?
OUTCOMES:
  0.7 held(X) -on(X Y) notch(Y)+=2
  0 <noise>

ACTION:
  lift(Z)
CONTEXT:
  depth(Z)>1 -held(Z)
OUTCOMES:
  1 notch(Z)=1

ACTION:
  lift(X)
CONTEXT:
  notch(X)=3
OUTCOMES:
  1 held(X)
"""


def state(*facts, **notches):
    things = [{"id": id, "class": "thing", "notch": notches.get(id, 2)} for id in "abc"]
    return {"objects": things, "facts": [fact.split() for fact in facts]}


def round_trip(model):
    files = write_nid(model)
    return parse_nid(files["rules.dat"], files["symbols.dat"])


def distribution(model, state, action):
    return {after: pytest.approx(p) for p, after in model.predict(state, action).outcomes()}


def test_a_rule_that_covers_applies_and_noise_takes_the_remainder():
    (p, after), noise = parse_nid(RULES, SYMBOLS).predict(state("on a b"), "lift a").outcomes()
    assert (p, after.facts, noise) == (pytest.approx(0.7), [("held", "a")], (pytest.approx(0.3), None))
    assert after.find("b")["notch"] == 3  # The increment stops at the end of the set.


def test_counts_and_closures():
    after = parse_nid(RULES, SYMBOLS).predict(state("on a b", "on b c"), "lift c").most_likely()
    assert after.find("c")["notch"] == 1


@pytest.mark.parametrize(
    "given",
    [state(), state("on a b", "on a c"), state("on a b", a=3)],
    ids=["no binding", "two bindings", "two rules"],
)
def test_the_default_applies_unless_exactly_one_rule_covers(given):
    prediction = parse_nid(RULES, SYMBOLS).predict(given, "lift a")
    assert (prediction.noise, prediction.most_likely().facts) == (
        pytest.approx(0.1),
        [*map(tuple, given["facts"])],
    )


def test_imported_rules_go_back_out_as_libprada_rules():
    model = parse_model(str(parse_nid(RULES, SYMBOLS)))
    assert "dialect" not in write_nid(model)["symbols.dat"]
    again, rng = round_trip(model), Random(0)
    for _ in range(100):
        facts = [f"on {rng.choice('abc')} {rng.choice('abc')}" for _ in range(rng.randrange(4))]
        given = state(*facts, a=rng.randint(1, 3), b=rng.randint(1, 3))
        assert distribution(again, given, "lift a") == dict(map(reversed, model.predict(given, "lift a").outcomes()))


@pytest.mark.parametrize(
    ("name", "world"), [("doors", "doors"), ("fish", "fish:fish=2"), ("slippery-blocks", "blocks")]
)
def test_a_round_trip_predicts_as_before(examples, name, world):
    model = rulekit.load(examples / f"{name}.rules")
    again = round_trip(model)
    assert ("dialect" in write_nid(model)["symbols.dat"]) == (world != "blocks")
    for transition, _ in zip(make_world(world).transitions(0), range(300)):
        expected = dict(map(reversed, model.predict(transition.state, transition.action).outcomes()))
        assert distribution(again, transition.state, transition.action) == expected


@settings(max_examples=settings().max_examples // 2)
@given(models(deletion=False, counts=False, named=False, recursion=False, forall_effects=False))
def test_export_then_import_keeps_meaning_in_the_dialect(model):
    assert_same_meaning(model, write_nid(model))


@settings(max_examples=settings().max_examples // 2)
@given(models(attributes=False, deletion=False, named=False, recursion=False, forall_effects=False))
def test_export_then_import_keeps_meaning_unless_a_note_says_otherwise(model):
    with warnings.catch_warnings(record=True, action="always") as notes:
        files = write_nid(model)
    assume(not any("exactly one binding" in str(note.message) for note in notes))
    assert_same_meaning(model, files)


@settings(max_examples=settings().max_examples // 3)
@given(
    models(
        deletion=False,
        counts=False,
        named=False,
        recursion=False,
        forall_effects=False,
        constants=True,
        several_parents=True,
    )
)
def test_constants_and_several_parents_are_carried(model):
    assert_same_meaning(model, write_nid(model))


@settings(max_examples=settings().max_examples * 2)
@given(any_models(deletion=False, named=False))
def test_any_model_keeps_its_meaning_or_is_refused(model):
    with warnings.catch_warnings(record=True, action="always") as notes:
        try:
            files = write_nid(parse_model(str(model), "m.rules"))
        except RulekitError as error:
            assert error.span.line and "NID" in error.message
            return
    assume(not any("exactly one binding" in str(note.message) for note in notes))
    assert_same_meaning(model, files)


def test_else_is_carried_and_a_cost_refused():
    text = "rulekit 2\nclass c(n: int)\naction go(x: c)\nrule go(x) then 1/4: x.n += 1 | else: x.n := 0"
    assert "0.75 n(X)=0" in write_nid(parse_model(text))["rules.dat"]
    with pytest.raises(RulekitError, match=r"m.rules:5:1: NID cannot carry `cost`; `--to "):
        write_nid(parse_model(f"{text},\ncost 1", "m.rules"))


@pytest.mark.parametrize(
    "text",
    [
        *(f"class d({attribute})" for attribute in ("a: number", "a: int?", "a: c", "hidden a: int = 0")),
        "function f(c): int",
        *(f"rule go(x) then {effect}" for effect in ("end", "reward 1", "create c(n = 1)", "choose y: c (y.n := 1)")),
    ],
)
def test_a_refusal_names_a_format_that_can(text, tmp_path):
    model = parse_model(f"rulekit 2\nclass c(n: int)\naction go(x: c)\n{text}", "m.rules")
    with pytest.raises(RulekitError, match=r"m.rules:4:") as refusal:
        write_nid(model)
    assert rulekit.export(model, re.search(r"--to ([\w-]+)", refusal.value.message)[1], tmp_path).files


def assert_same_meaning(model, files):
    again, rng = parse_nid(files["rules.dat"], files["symbols.dat"]), Random(0)
    for given_state in (random_state(model, rng) for _ in range(4)):
        assert again.evaluator.ended(given_state) == model.evaluator.ended(given_state)
        for action in all_actions(model, given_state):
            try:
                prediction = model.predict(given_state, action)
            except ConflictError:
                continue
            if len(prediction.factors) < 4:
                assert distribution(again, given_state, action) == dict(map(reversed, prediction.outcomes()))


def test_sums_and_differences_of_functions_go_both_ways():
    symbols = (
        SYMBOLS
        + """total 0 sum integers <-- Sum depth
        tilt 1 function_difference integers <-- depth(Y) depth(X) on(Y X)"""
    )
    model = parse_nid(RULES.replace("depth(Z)>1", "total()=3 tilt(Z)>0"), symbols)
    assert "dialect" not in write_nid(model)["symbols.dat"]
    for facts, notch in [(["on a b", "on b c"], 1), (["on b c"], 2), (["on c b", "on b a"], 2)]:
        for each in (model, round_trip(model)):
            assert each.predict(state(*facts), "lift c").most_likely().find("c")["notch"] == notch


def test_vectors_come_back_whole(examples):
    text = str(round_trip(rulekit.load(examples / "doors.rules")))
    assert "y.position = x.position + (1, 0)" in text and "x.position += (1, 0)" in text and "[0]" not in text


def test_a_test_that_several_rules_make_is_asked_once():
    ways = ["blocked(f, (1, 0))", "blocked(f, (0, 1))", "blocked(f, (-1, 0))"]
    contexts = [" and ".join(map(str.__add__, signs, ways)) for signs in product(["", "not "], repeat=3)]
    model = parse_model(
        """rulekit 1  class fish(at: int[2])  class wall(at: int[2])  action swim
        define blocked(f: fish, step: int[2]) = exists w: wall (w.at = f.at + step)\n"""
        + "\n".join(f"rule swim for f: fish if {c} then f.at += ({n}, 1)" for n, c in enumerate(contexts))
    )
    assert write_nid(model)["rules.dat"].count("swim(X)") == 8


def test_rules_that_fire_together_need_the_dialect():
    model = parse_model("""rulekit 1  class lamp  relation lit(lamp), worn(lamp)  action flash
        rule flash for l: lamp then lit(l)
        rule flash for l: lamp if lit(l) then worn(l)""")
    assert "flash 0 per_binding" in write_nid(model)["symbols.dat"]
    assert_same_meaning(model, write_nid(model))


def test_awkward_names_come_back():
    model = parse_model(
        "rulekit 1 class `the bot`(x_0: int, x_1: int, `größe`: symbol) action `MOVE+0`, `MOVE-0`, default\n"
        'rule `MOVE-0` for b: `the bot` if b.`größe` in {"a b", "c"} then b.x_1 += 1'
    )
    again = round_trip(model)
    assert again.schema == model.schema


@pytest.mark.parametrize(("name", "line"), [("tide", 18), ("blocks", 23)])
def test_what_nid_cannot_say_is_refused_at_its_line(examples, name, line):
    with pytest.raises(RulekitError, match=rf"{name}.rules:{line}:.*NID"):
        write_nid(rulekit.load(examples / f"{name}.rules"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("bare(X)", "bear(X)", "rules.dat:12:.*no `bear`; did you mean `bare`"),
        ("bare(X)", "bare(X Y)", "rules.dat:12:.*takes 1 argument, not 2"),
        ("held(X) -on", "held(W) -on", "rules.dat:14:.*neither an argument nor in the context"),
        ("held(X) -on", "bare(X) -on", "rules.dat:14:.*an outcome sets primitives"),
        ("notch(Z)=1", "notch(Z)=1.5", "rules.dat:22:.*only integers"),
        pytest.param("notch(Z)=1", "notch(Z)=1" + "+notch(Z)" * 2000, "rules.dat:22:.*over 100 terms", id="long sum"),
    ],
)
def test_a_mistake_is_named_at_its_line(old, new, message):
    with pytest.raises(RulekitError, match=message):
        parse_nid(RULES.replace(old, new, 1), SYMBOLS)


def test_an_endless_chain_of_derived_symbols_is_refused():
    chain = "".join(f"p{n} 1 conjunction binary <-- p{n + 1}(X)\n" for n in range(1000))
    with pytest.raises(RulekitError, match=r"symbols.dat:\d+.*nested over"):
        parse_nid(RULES.replace("bare(X)", "p0(X)"), SYMBOLS + chain)


@pytest.mark.parametrize(("copies", "said"), [(200, "pairs of this action's rules"), (1001, "over 1,000 rules")])
def test_too_many_rules_to_compare_are_refused(copies, said):
    with pytest.raises(RulekitError, match=said):
        parse_nid("ACTION: lift(X)\nCONTEXT: --\nOUTCOMES: 1 held(X)\n" * copies, SYMBOLS)


@settings(max_examples=settings().max_examples * 3)
@given(st.integers())
def test_damaged_files_load_or_are_refused_at_a_line(seed):
    rng = Random(seed)
    files = [re.findall(r"\w+|\S|\s+", text) for text in (RULES, SYMBOLS)]
    tokens = rng.choice(files)
    n = rng.randrange(len(tokens))
    tokens[n : n + rng.choice([0, 1, 1, 4, 1000])] = rng.choice([[], [rng.choice(tokens)], [rng.choice(tokens)]])
    try:
        model = parse_nid(*map("".join, files))
    except RulekitError as error:
        assert re.match(r"(rules|symbols)\.dat:\d+", str(error))
    else:
        assert parse_model(str(model)) == model


def test_a_refusal_of_a_model_with_chance_names_a_format_that_has_chance(tmp_path):
    model = rulekit.parse("rulekit 2 relation won() action try rule try then 0.5: won() | 0.5: cost 1")
    with pytest.raises(RulekitError, match="`--to ppddl` can"):
        rulekit.export(model, "nid", tmp_path)
    assert rulekit.export(model, "ppddl", tmp_path).files


def test_a_model_without_classes_is_exported(tmp_path):
    model = rulekit.parse("rulekit 1 relation p() action a define always() = true rule a if always() then p()")
    back = rulekit.load(rulekit.export(model, "nid", tmp_path).files[0])
    assert ("p",) in back.predict([], "a").most_likely().facts


def test_a_relation_with_too_many_places_is_refused(tmp_path):
    with pytest.raises(rulekit.RulekitError, match="at most 6"):
        rulekit.export(rulekit.parse("rulekit 1 class b relation r(b, b, b, b, b, b, b) action a"), "nid", tmp_path)
