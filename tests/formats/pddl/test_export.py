"""What exports look like, what they refuse, and that edits to them count."""

import re
from random import Random

import pytest

import rulekit
from rulekit.errors import RulekitError, RulekitWarning
from rulekit.formats.pddl import read_domain, write_pddl
from rulekit.formats.rules import parse_condition, parse_model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Task
from rulekit.worlds.catalog import make_world

pytestmark = pytest.mark.filterwarnings("error")

ENCODINGS = ["pddl", "pddl-inline", "pddl-numeric", "ppddl"]

AWKWARD = """rulekit 1
domain `2 fast; (really)`
class Box(Size: int, size: int[2], `größe-0`: symbol, `when`: bool)
class box(`and`: int)
class `object`
class number
relation at(Box, box)
relation `on-top`(Box)
relation on_top(Box)
relation `box-open`(box)
relation `either`(number)
relation `rk-sum`(`object`)
object n1: box
action go, Go, `g-o`, g_o, `1st`, `define`, `跳`, `跑`, box(old: Box, `X`: box, x: box)
rule box(old, `X`, x) if at(old, `X`) and old.`größe-0` in {"Box", "box", "", "a\\n)b", "n0"}
  then `on-top`(old), not on_top(old), `box-open`(x), at(old, n1), old.Size += x.`and`, old.`when` := true
"""


def rules(text):
    return parse_model(f"rulekit 1\n{text}", "model.rules")


def domain_text(model, encoding="pddl"):
    return next(iter(write_pddl(model, None, encoding).files.values()))


def mistakes(model):
    steps = zip(range(200), make_world("doors").transitions(0))
    return sum(model.evaluator.successor(step.state, step.action) != step.next for _, step in steps)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_awkward_names_are_legal_unique_and_come_back(exported, encoding):
    model = parse_model(AWKWARD, "awkward.rules")
    attributes = {"Size": 1, "size": (0, 1), "größe-0": "Box", "when": False}
    boxes = [Object(id, "box", {"and": 2}) for id in ("n1", "box", "BOX", "at", "go", "7 up")]
    state = State.of([Object("Box", "Box", attributes), *boxes], [("at", "Box", "7 up")])
    task = Task(state, parse_condition("exists b: Box (on_top(b))", model), "3 tries (final).json")
    for text in write_pddl(model, task, encoding).files.values():
        words = re.findall(r"[^\s()]+", re.sub(";.*", "", text))
        assert all(re.fullmatch(r"[?:]?[a-z][a-z0-9_-]*|[-+=]|\d+", word) for word in words)
    assert "(at ?x - " in domain_text(model, encoding)
    back, read = exported(model, task, encoding)
    assert read.state == state
    assert [*back.schema.action_named] == [*model.schema.action_named]
    step = Action("box", ("Box", "7 up", "at"))
    assert back.evaluator.successor(state, step) == model.evaluator.successor(state, step) != state


def test_no_two_things_share_a_name():
    model = rules("class door\nrelation door(door)\naction door(d: door)\nrule door(d) then door(d)")
    files = write_pddl(model, Task(State.of([Object("door", "door")])))
    assert re.findall(r"\(:(?:types|predicates|action|objects) \(?(\w+)", "".join(files.files.values())) == [
        *("door", "door_2", "door_3", "door_4")
    ]
    assert files.action(["DOOR_3", "door_4"]) == Action("door", ("door",))


def test_an_imported_domain_keeps_its_names(saved):
    text = """(define (domain Lifts-2) (:requirements :strips) (:predicates (floor ?x) (lift-at ?x) (lift_at ?x))
        (:action floor :parameters (?x) :precondition (floor ?x) :effect (and (lift-at ?x) (not (lift_at ?x)))))"""
    model = read_domain(saved(text))
    written = domain_text(model)
    assert "(domain lifts-2)" in written and "(:requirements :strips)" in written and ":types" not in written
    assert "names:" not in written and read_domain(saved(written)) == model


def test_one_rule_over_relations_is_plain_strips():
    text = domain_text(
        rules("""class block  relation held(block)  relation free()
        action drop(b: block), juggle(b: block) requires false
        rule drop(b) if held(b) then not held(b), free()""")
    )
    assert "(:requirements :strips :typing)" in text
    assert ":precondition (and (held ?b))" in text and ":precondition (and (rk-never))" in text
    assert "; rule drop(b)" in text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_doors_comes_back_exact_and_its_comments_change_no_rule(exported, examples, encoding):
    model = rulekit.load(examples / "doors.rules")
    back = exported(model, encoding=encoding)
    assert mistakes(back) == 0
    assert exported(model, encoding=encoding, edit=lambda text: re.sub("; (?!names).*", "", text)) == back


def test_doorkey_comes_back_word_for_word(exported, examples):
    model = rulekit.load(examples / "minigrid-doorkey.rules")
    back = exported(model)
    assert back.definitions == model.definitions
    assert [(r.context, set(r.outcomes[0].effects)) for r in back.rules] == [
        (r.context, set(r.outcomes[0].effects)) for r in model.rules
    ]


def shuffled(text, seed):
    """The text with the parts of every `and` in another order."""
    rng, stack = Random(seed), [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", text)):
        if token == "(":
            stack.append([])
        elif token == ")":
            head, *parts = stack.pop() or [""]
            rng.shuffle(parts if head == "and" else [])
            stack[-1].append(f"({' '.join([head, *parts])})")
        else:
            stack[-1].append(token)
    return "\n".join([*re.findall("; names.*", text), *stack[0]])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_order_of_conjuncts_does_not_matter(exported, examples, encoding):
    back = exported(rulekit.load(examples / "doors.rules"), None, encoding, lambda text: shuffled(text, 1))
    assert mistakes(back) == 0 and len(back.rules) == 5 and "[0]" not in str(back)


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ("(rk-plus1 ?old ?new)", "(rk-plus3 ?old ?new)", "c.n += 3"),
        ("(rk-plus1 ?old ?new)", "(rk-plus1 ?old ?new) (rk-less ?new n5)", "c.n < 4"),
        ("(rk-plus1 ?old ?new)", "(= ?new n0)", "c.n := 0"),
        ("(rk-plus1 ?old ?new)", "(or (rk-plus2 ?new ?old) (rk-never))", "c.n -= 2"),
    ],
)
def test_an_edit_counts(exported, old, new, result):
    model = rules("class counter(n: int)\naction tick\nrule tick for c: counter then c.n += 1")
    edit = lambda text: text.replace(old, new).replace(":strips", ":adl")  # noqa: E731
    assert result in str(exported(model, edit=edit))


def test_an_edit_that_no_model_can_mean_is_explained(exported, examples):
    model = rules("class counter(n: int)\naction tick\nrule tick for c: counter then c.n += 1")
    with pytest.raises(RulekitError, match=r"nothing says which value `\?new` has"):
        exported(model, edit=lambda text: text.replace("(rk-plus1 ?old ?new)", ""))
    with pytest.raises(RulekitError, match="gives it no new one"):
        exported(model, edit=lambda text: text.replace("(counter-n ?c ?new)", ""))
    with pytest.warns(RulekitWarning, match="under another condition"):
        fish = rulekit.load(examples / "fish.rules")
        exported(
            fish,
            None,
            "ppddl",
            lambda text: text.replace("(rk-plus1 ?v ?f-position0)", "(= ?v n0)", 1).replace(":strips", ":adl"),
        )


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_parameters_may_hold_values(exported, encoding):
    model = rules("""class bot(at: int[2], fuel: int, paint: symbol, lit: bool)
        action set(b: bot, step: int[2], n: int, paint: symbol, lit: bool) requires n > 0 and not lit = b.lit
        rule set(b, step, n, paint, lit) then b.at += step, b.fuel -= n, b.paint := paint, b.lit := lit""")
    state = State.of([Object(4, "bot", {"at": (0, 0), "fuel": 2, "paint": "Red", "lit": False})])
    step = write_pddl(model, Task(state), encoding).action(["set", "bot4", "n1", "m1", "n2", "red", "rk-true"])
    assert step == Action("set", (4, (1, -1), 2, "Red", True))
    assert exported(model, encoding=encoding).evaluator.successor(state, step) == State.of(
        [Object(4, "bot", {"at": (1, -1), "fuel": 0, "paint": "Red", "lit": True})]
    )


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_parameter_may_have_several_classes(exported, encoding):
    model = rules("""class cat(age: int)  class dog(age: int)  class rock
        action feed(x: cat | dog) requires x.age < 3   rule feed(x) then x.age += 1""")
    state = State.of([Object("a", "cat", {"age": 0}), Object("b", "dog", {"age": 2}), Object("c", "rock")])
    back = exported(model, encoding=encoding).evaluator
    assert back.actions(state) == model.evaluator.actions(state)
    assert all(back.successor(state, a) == model.evaluator.successor(state, a) for a in back.actions(state))


@pytest.mark.parametrize("test", ["= 0", "= 2", "!= 1", "< 3", ">= 2", "> -1", "<= 4"])
def test_a_count_can_be_compared_with_a_small_number(exported, test):
    model = rules(f"class coin\nrelation up(coin)\naction win requires count c: coin (up(c)) {test}")
    back = exported(model)
    for heads in range(6):
        state = State.of([Object(n, "coin") for n in range(5)], [("up", n) for n in range(heads)])
        assert back.evaluator.actions(state) == model.evaluator.actions(state)


@pytest.mark.parametrize(
    ("encoding", "rule", "said"),
    [
        ("pddl", "then 1/2: c.n := 0 | 1/2: nothing", "export ppddl, or give --determinize likeliest or all"),
        ("pddl-numeric", "then c.n := sum d: cell (d.n when true)", "cannot carry `sum`"),
        ("pddl-inline", "if joined(c, c) then c.n := 0", "recursive definition `joined`: use pddl"),
    ],
)
def test_what_a_format_cannot_carry_is_refused_at_the_rule(encoding, rule, said):
    model = rules(f"""class cell(n: int)  relation next(cell, cell)  action go
        define joined(a: cell, b: cell) = next(a, b) or exists c: cell (next(a, c) and joined(c, b))
        rule go for c: cell {rule}""")
    with pytest.raises(RulekitError, match=said) as caught:
        write_pddl(model, None, encoding)
    assert (caught.value.span.file, caught.value.span.line) == ("model.rules", 4)


def test_the_numeric_encoding_avoids_what_enhsp_gets_wrong():
    model = rules("""class dial(n: int)  action up  rule up for d: dial then d.n += 1
        ends when exists d: dial (d.n = 3)""")
    text = " ".join(domain_text(model, "pddl-numeric").split())
    assert "(forall (?d - dial) (when (and) (assign" in text and "(exists" not in text and "(not (=" not in text


def test_huge_tables_are_refused_with_the_way_out():
    model = rules("class bank(cash: int)\naction save\nrule save for b: bank then b.cash += 1")
    task = Task(State.of([Object(0, "bank", {"cash": 10**9})]))
    with pytest.raises(RulekitError, match="use pddl-numeric"):
        write_pddl(model, task)
    assert "1000000000" in write_pddl(model, task, "pddl-numeric").files["problem.pddl"]
