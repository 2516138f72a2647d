import re
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulekit
from rulekit.errors import RulekitError
from rulekit.formats.rules import parse_model
from rulekit.logic.renaming import renamed
from rulekit.logic.schema import Class
from tests.strategies import any_models

HEAD = "rulekit 1\nclass bot(at: int[2], color: int, lit: bool)\nrelation on(bot, bot)\naction go, hit(b: bot)\n"
COMMENTED = """# A title.

rulekit 1  # the version
domain yard  # for PDDL

# Things
#
class bot(
  at: int[2],  # where
  # Out of ten.
  fuel: int)
class drone extends bot
object home: bot

action go, stay  # no arguments
# Only those nearby.
action hit(b: bot)
  requires b != home  # spared

# Moving
rule go for b: bot  # all of them
  if b.fuel > 0  # needs fuel
  # The edge.
  and b.at[0] < 9
  then 0.50: b.at += (1, 0)  # slips
  # otherwise
     | 1/2: nothing

define spare() = sum b: bot (b.fuel when b != home) - count d: drone (true)

ends when spare() < 0  # stranded

# The end.
"""


@given(any_models())
def test_print_then_parse_gives_the_same_model(model):
    again = parse_model(str(model))
    assert again == model
    assert str(again) == str(model)


@given(any_models(), st.text(st.characters(codec="utf-8"), min_size=1).filter(str.isprintable) | st.just("rule"))
def test_any_name_survives(model, name):
    for kind, old in [("class", "bot"), ("attribute", "at"), ("action", "go"), ("relation", "on")]:
        model = renamed(model, kind, {old: name})
    assert parse_model(str(model)) == model


@given(any_models(), st.randoms(use_true_random=False))
def test_comments_survive_wherever_they_stand(model, rng):
    words = str(model).split()
    for n in range(6):
        words.insert(rng.randrange(len(words) + 1), rng.choice(["", "\n", "\n\n"]) + f"# note {n}\n")
    printed = str(parse_model(" ".join(words)))
    assert sorted(re.findall(r"# note \d", printed)) == [f"# note {n}" for n in range(6)]
    assert parse_model(printed) == model
    assert str(parse_model(printed)) == printed


def test_comments_stay_in_place():
    assert str(parse_model(COMMENTED)) == COMMENTED


def test_the_examples_are_in_the_standard_layout(examples):
    paths = list(examples.glob("*.rules"))
    assert paths
    for path in paths:
        assert str(rulekit.load(path)) == path.read_text(encoding="utf-8")


def test_object_becomes_the_classes_that_have_the_attributes(examples):
    model = rulekit.load(examples / "minigrid-doorkey.rules")
    assert model.definitions[0].parameters[1].classes == ("agent", "wall", "goal", "key", "door")
    classes = (*model.schema.classes, Class("ball", model.schema.classes[1].attributes))
    wider = replace(model, schema=replace(model.schema, classes=classes))
    assert "o: agent | wall | goal | key | door" in str(wider)
    assert parse_model(str(wider)) == wider


def test_a_file_saved_on_windows_is_the_same_model(examples, tmp_path):
    path = tmp_path / "mes règles.rules"
    path.write_text((examples / "doors.rules").read_text(), encoding="utf-8-sig", newline="\r\n")
    assert str(rulekit.load(path)) == (examples / "doors.rules").read_text()


def test_an_error_shows_the_line_a_caret_and_a_suggestion():
    with pytest.raises(RulekitError) as error:
        parse_model(HEAD + "rule go for b: bot if b.colour = 1 then nothing", "m.rules")
    assert str(error.value).splitlines() == [
        "m.rules:5:23: bot has no attribute `colour`; did you mean `color`?",
        "rule go for b: bot if b.colour = 1 then nothing",
        "                      ^^^^^^^^",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule goo then nothing", "no action `goo`; did you mean `go`"),
        ("rules go then nothing", "did you mean `rule`"),
        ("rule go for b: bat then nothing", "no class `bat`; did you mean `bot`"),
        ("rule go for b: bot then b.color = 1", "written with `:=`"),
        ("rule go for b: bot if b.color == 1 then nothing", "equality is a single"),
        ("rule go for b: bot if b.color then nothing", "is int, but a condition is needed"),
        ("rule go for b: bot if b.color = red then nothing", 'write "red" for a symbol'),
        ("rule go for b: bot then b.at += 1", r"is int, but int\[2\] is needed"),
        ("rule go for b: bot then b.at[2] := 1", "last component is 1"),
        ("rule go for b: bot then b.color += 0.5", "is number, but int is needed"),
        ("rule go for b: bot then on(b)", "takes 2 arguments, not 1"),
        ("rule go for b: bot if near(b) then nothing", "no relation or definition `near`"),
        ("rule go for b: bot if b.lit", "expected `then`"),
        ("rule go then 0.5: nothing | 0.4: noise", "sum to 0.9"),
        ("rule go then 1/0: nothing", "not a probability"),
        ("rule go, hit(b) then nothing", "must name the same arguments"),
        ("rule go for n: int then nothing", "must range over a class"),
        ("class rule(x: int)", "only in backticks"),
        ("class bot", "declared twice"),
        ("class a extends b class b extends a", "extends itself"),
        ("class a(friend: bot)", "a reference needs version 2"),
        ("define odd(b: bot) = exists c: bot (on(b, c) and not odd(c))", "depends on its own negation"),
        ("define n(b: bot) = count c: bot (n(c))", "must be a condition"),
        ("define p() = true rule go then p()", "effects can only change relations"),
        ('define s() = "open', "never closed"),
        ("define s() = “red”", 'plain "quotes"'),
        ("define n() = 9223372036854775808", "integers go up to"),
        ("define n() = " + "(" * 5000, "nested over 100 deep"),
        ("define n() = 1" + " + 1" * 500, "nested over 100 deep"),
        ("define n() = 1" + " + 1" * 10**6, "this statement has over 100,000 parts"),
        ("class c0 " + " ".join(f"class c{n + 1} extends c{n}" for n in range(500)), "nested over 100 deep"),
        (
            "define d0(n: int) = n + n " + " ".join(f"define d{n + 1}(n: int) = d{n}(n + n)" for n in range(40)),
            "over 100,000 parts",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named_at_its_line(text, message):
    with pytest.raises(RulekitError, match=rf"^m.rules:5:\d+: .*{message}"):
        parse_model(HEAD + text, "m.rules")


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no rules here"), ("rulekit 3\n?!", "version 3"), ("My rules\nrulekit 1", "a title needs a `#`")],
)
def test_a_file_of_another_kind_or_version_is_refused(text, message):
    with pytest.raises(RulekitError, match=rf"^m.rules:1.*{message}"):
        parse_model(text, "m.rules")


@settings(max_examples=settings().max_examples * 3)
@given(any_models(), st.integers())
def test_a_damaged_file_loads_or_is_refused_at_a_line(model, seed):
    rng = Random(seed)
    tokens = re.findall(r"\w+|\S|\s+", rng.choice([str(model), COMMENTED]))
    for _ in range(rng.randint(1, 2)):
        n = rng.randrange(len(tokens))
        tokens[n : n + rng.randint(0, 2)] = rng.choice([[], [rng.choice(tokens)], ["object"], ["\\"], ["`"]])
    try:
        damaged = parse_model("".join(tokens), "m.rules")
    except RulekitError as error:
        assert re.match(r"m\.rules:\d+", str(error))
    else:
        assert parse_model(str(damaged)) == damaged


def test_long_conditions_and_effects_are_folded():
    near, far = (" and ".join(f"abs(a_long_name - {n}) {sign} {n}" for n in range(4)) for sign in "<>")
    model = rulekit.parse(f"rulekit 2\ndefine d(a_long_name: int) = a_long_name > 0 and ({near} or not ({far}))")
    assert max(map(len, str(model).splitlines())) < 50 and rulekit.parse(str(model)) == model
    model = rulekit.parse(
        f"rulekit 2\naction go\nrule go then forall a_long_name in {{1, 2}} (end when {near}), cost 1"
    )
    assert max(map(len, str(model).splitlines())) < 50 and rulekit.parse(str(model)) == model


def test_a_long_decimal_is_printed_as_it_was_written():
    digits = "3.14159265358979323846264338327950288"
    assert digits in str(rulekit.parse(f"rulekit 2 class b(x: number) action a rule a for o: b then o.x := {digits}"))
