"""What version 2 of the language added, each with values worked out by hand."""

from fractions import Fraction
from itertools import pairwise
from random import Random

import pytest

import rulekit
from rulekit.errors import RulekitError
from rulekit.formats.rules import parse_condition, parse_model
from rulekit.runtime.plain import as_state

HEAD = """rulekit 2
class machine(rate: number, at: int[2])
class job(left: int, machine: machine?, due: int?)
relation after(job, job)
function setup(machine, job): int
action go
"""
STATE = {
    "objects": [
        {"id": "m", "class": "machine", "rate": 0.1, "at": [7, -7]},
        {"id": "a", "class": "job", "left": 3, "machine": "m", "due": 5},
        {"id": "b", "class": "job", "left": 0, "machine": None, "due": None},
    ],
    "values": [["setup", "m", "a", 22]],
}


def predicted(rules, state=STATE):
    return parse_model(HEAD + rules, "m.rules").predict(state, "go")


@pytest.mark.parametrize(
    "condition",
    [
        "m.rate * a.left = 0.3 and m.rate + 0.2 = 3/10",
        "-7 div 2 = -4 and -7 mod 2 = 1 and 7 mod -2 = -1 and 2.5 div 1 = 2",
        "m.at mod 5 = (2, 3) and abs(m.at) * 2 = (14, 14) and max(m.at, 0) = (7, 0)",
        "1 + 2 * 3 = 7 and 12 / 2 / 3 = 2",
        "min j: job (j.left) = 0 and max j: job (j.left when j != a) = 0",
        "max j: job (j.left when false) = none",
        "a.machine.rate = 0.1 and a.machine = m and b.machine != m and b.machine = none",
        "not b.machine.rate = 1 and not b.machine.rate != 1",
        "not b.due < 3 and not b.due >= 3 and not b.due = b.due and b.due = none",
        "not a.left / b.left > 0 and not a.left / b.left <= 0",
        "setup(m, a) = 22 and setup(m, b) = none and not setup(m, b) != 22",
        "count j: job (j.machine = m) = 1 and sum j: job (j.due) = none",
        "first n from 0 by 2 where (n > a.left) = 4 and first n from 0 by 1 where (n < 0) = none",
    ],
)
def test_these_hold(condition):
    model, state = parse_model(HEAD), as_state(STATE)
    assert model.evaluator.compile(parse_condition(condition, model, state=state))(state) is True


def test_decimals_are_exact_and_equal_the_floats_that_spell_them():
    rate = predicted("rule go for m: machine then m.rate += 0.2").most_likely().find("m")["rate"]
    assert rate == Fraction(3, 10) and rate == 0.3 and {rate} == {0.3}


@pytest.mark.parametrize("effect", ["j.due += 1", "j.left := 6 div j.left", "cost j.machine.rate", "delete j.machine"])
def test_an_effect_that_reads_what_is_undefined_makes_the_action_inapplicable(effect):
    prediction = predicted(f"rule go then cost 1\nrule go for j: job then after(j, j), {effect}")
    assert (prediction.most_likely(), prediction.reward) == (as_state(STATE), 0)


def test_deleting_an_object_clears_references_to_it_and_its_values():
    after = predicted("rule go for m: machine then delete m").most_likely()
    assert (after.find("a")["machine"], after.values) == (None, [])


def test_equal_rewards_add_up_and_chance_weighs_them():
    assert predicted("rule go for j: job then cost 2, cost 2, reward 0.5").reward == -7
    prediction = predicted("rule go for j: job then 1/4: reward 8, end | else: nothing")
    assert (prediction.reward, prediction.end_probability, prediction.certain) == (4, 7 / 16, True)


def test_new_objects_that_look_alike_are_counted_not_told_apart():
    prediction = predicted("rule go for j: job then 1/2: create job(left = 9) | 1/2: nothing")
    assert sorted((len(state.objects), p) for p, state in prediction.outcomes()) == [(3, 0.25), (4, 0.5), (5, 0.25)]
    one_more = {**STATE, "objects": [*STATE["objects"], {"id": 77, "class": "job", "left": 9}]}
    assert prediction.probability(as_state(one_more)) == 0.5


def test_forty_spawners_stay_apart():
    state = [{"id": n, "class": "job", "left": 1} for n in range(40)]
    prediction = predicted("rule go for j: job then 1/2: create k: job(left = 0), after(j, k) | 1/2: nothing", state)
    assert prediction.probability(prediction.sample(Random(0))) == pytest.approx(0.5**40)


def test_a_choice_is_uniform_among_what_meets_its_condition():
    rule = "rule go for m: machine then choose d in {(1, 0), (0, 1), (1, 0), (0, 9)} (if d[1] < 9 then m.at += d)"
    assert sorted((s.find("m")["at"], p) for p, s in predicted(rule).outcomes()) == [((7, -6), 0.5), ((8, -7), 0.5)]
    assert predicted("rule go then choose j: job (if j.left > 3 then delete j)").most_likely() == as_state(STATE)


def test_a_probability_outside_its_range_names_the_line():
    with pytest.raises(RulekitError, match=r"^m.rules:8:.*comes to 3"):
        predicted("rule go for j: job\n then j.left: delete j | else: nothing")


def test_a_number_cannot_grow_without_bound():
    model, state = parse_model(HEAD + "rule go for j: job then j.left := j.left * j.left", "m.rules"), STATE
    with pytest.raises(RulekitError, match=r"^m.rules:7:.*grown past"):
        for _ in range(20):
            state = model.predict(state, "go").most_likely()


def test_eval_carries_hidden_attributes_along_an_episode_and_never_compares_them():
    model = parse_model("""rulekit 2
        class car(x: int, hidden wait: int = 0)
        action tick
        rule tick for c: car then c.wait := (c.wait + 1) mod 3, c.x += 1 when c.wait = 2""")

    def episode(*places):
        states = [[{"id": 0, "class": "car", "x": x}] for x in places]
        return [(before, "tick", after) for before, after in pairwise(states)]

    assert rulekit.evaluate(model, episode(0, 0, 0, 1, 1) + episode(5, 5, 5, 6)).inexact == 0
    assert rulekit.evaluate(model, episode(0, 0, 1)).wrong == 1


def test_recursion_costs_what_the_question_needs():
    model = parse_model("""rulekit 2
        class crate(at: int)
        class bot(at: int)
        action right with step = 1
        define pushed(c: crate, step: int) = exists b: bot (b.at + step = c.at)
          or exists d: crate (d.at + step = c.at and pushed(d, step))
        rule right for c: crate if pushed(c, step) then c.at += step""")
    crates = [{"id": n, "class": "crate", "at": n} for n in [*range(3000, 0, -1), 3002]]
    after = model.predict([{"id": 0, "class": "bot", "at": 0}, *crates], "right").most_likely()
    assert (after.find(3000)["at"], after.find(3002)["at"]) == (3001, 3002)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule go for j: job then j.left := j.left / 2", "`div` gives a whole number"),
        ("rule go for j: job then j.left := none", r"ends in `\?`"),
        ("rule go for j: job then j.machine := j", "is job, but machine is needed"),
        ("rule go then create job(due = 1)", "needs a value for `left`"),
        ("rule go then create j: job(left = 1), j.left += 1", "is new in this step"),
        ("rule go then forall j: job (choose k: job (after(j, k)))", "`choose` cannot stand in"),
        ("rule go then else: nothing | 1/2: end", "comes last"),
        ("rule go then 1 + 1: nothing | 1 - 2: end", "between 0 and 1"),
        ("class car(hidden wait: int)", "the value that it starts at"),
        ("class car(driver: job) rule go for j: job then delete j", r"end its type with `\?`"),
        ("define f(j: job, n: int) = n = 0 or f(j, n - 1)", "pass on a value as it got it"),
        ("action up with step = 1 rule go, up for j: job then j.left += step", "if all its actions do"),
        ("rule go for j: job, m: machine then setup(m, j)", "give it a value with `:=`"),
    ],
)
def test_a_mistake_is_named_at_its_line(text, message):
    with pytest.raises(RulekitError, match=rf"^m.rules:7:\d+: .*{message}"):
        predicted(text)


NEW_WORDS = "function hidden with create choose to reward cost else none end div mod min max abs first from by number"


@pytest.mark.parametrize("word", NEW_WORDS.split())
def test_a_version_1_file_may_use_a_new_keyword_as_any_name(word):
    text = f"""rulekit 1
        class {word}({word}: int)
        relation {word}({word})
        action {word}
        rule {word} for {word}: {word} if not {word}({word}) then {word}({word}), {word}.{word} += 1"""
    model = parse_model(text)
    after = model.predict([{"id": 0, "class": word, word: 1}], word).most_likely()
    assert (after.find(0)[word], after.facts) == (2, [(word, 0)])
    assert str(model).startswith("rulekit 1") and parse_model(str(model)) == model
    assert parse_model(str(model).replace("rulekit 1", "rulekit 2")) == model


def test_a_flag_called_end_is_a_fact_in_version_1():
    assert parse_model("rulekit 1 relation end action go rule go then end").predict([], "go").base.facts == [("end",)]


def test_a_version_1_file_that_is_edited_past_its_version_says_what_to_change():
    with pytest.raises(RulekitError, match=r"^m.rules:3:.*`cost` needs version 2.*`rulekit 2`"):
        parse_model("rulekit 1\naction go\nrule go then cost 2", "m.rules")


@pytest.mark.parametrize("effects", ["x.n := 1, x.n := 2, cost x.due", "cost x.due, x.n := 1, x.n := 2"])
def test_an_action_that_does_not_apply_has_no_conflict(effects):
    model = rulekit.parse(f"rulekit 2 class c(n: int, due: int?) action go rule go for x: c then {effects}")
    assert model.predict([{"id": 0, "class": "c", "n": 0}], "go").most_likely().find(0)["n"] == 0
