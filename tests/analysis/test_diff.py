import json
from dataclasses import replace
from math import prod
from random import Random

import pytest
from hypothesis import given, settings

import rulekit
from rulekit.formats.rules import parse_model
from rulekit.logic import formulas as f
from rulekit.logic import rules as r
from rulekit.logic.checking import checked
from rulekit.logic.nodes import rewrite, walk
from rulekit.logic.normalize import without_constants
from rulekit.logic.simplify import simplify
from rulekit.logic.substitution import expand
from tests.reference import Conflict, Reference
from tests.strategies import all_actions, any_models, random_state

HEAD = """rulekit 1
class bot(at: int[2], fuel: int, lit: bool, name: symbol)
class rock(at: int[2])
relation on(rock, rock)
action go, lift(r: rock)
"""
MOVE = "rule go for b: bot then b.at += (1, 0)"
ABOVE = "define above(x: rock, y: rock) = on(x, y) or exists z: rock (on(x, z) and above(z, y))\n"
CRUSH = "rule lift(r) for s: rock if above(s, r) then delete s"


def model(text):
    return parse_model(HEAD + text, "test.rules")


def results(model, state, action):
    """Each next state, reward and ending with its probability, by brute force; None for a conflict."""
    reference = Reference(model, state)
    try:
        return {result: round(p, 7) for result, p in reference.results(reference.draws(action)).items()}
    except Conflict:
        return None


def small(model, state, action):
    """Whether brute force is quick."""
    draws = Reference(model, state).draws(action)
    created = sum(max(sum(kind == "create" for kind, _, _ in writes or ()) for _, writes in draw) for draw in draws)
    return prod(map(len, draws)) <= 80 and created <= 4


def disagree(first, second, state, action):
    if action is None:
        return first.evaluator.ended(state) != second.evaluator.ended(state)
    return results(first, state, action) != results(second, state, action)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (MOVE, "rule go for other: bot then other.at[0] := other.at[0] + 1"),
        (MOVE, "rule go then forall b: bot (b.at -= (-1, 0))"),
        (MOVE, "rule go for b: bot if b.lit then b.at[0] += 1\nrule go for b: bot if not b.lit then b.at[0] += 1"),
        (
            "rule go for b: bot if not exists r: rock (r.at = b.at + (1, 0)) then b.fuel += 1",
            "define gap(b: bot, r: rock) = r.at - b.at\n"
            "rule go for b: bot then b.fuel += 1 when forall r: rock (gap(b, r)[0] != 1 or r.at[1] != b.at[1])",
        ),
        (
            "rule go for b: bot if b.fuel > 0 and b.fuel < 3 then b.lit := true",
            "rule go for b: bot if b.fuel in {1, 2} and not b.lit then b.lit := not b.lit",
        ),
        (
            "rule go for b: bot then 1/3: b.fuel += 1 | 2/3: nothing",
            "rule go for b: bot then 0.3333333: nothing | 0.3333333: b.fuel := b.fuel + 1"
            " | 0.3333334: b.fuel := b.fuel",
        ),
        (
            "rule go for b: bot if count r: rock (r.at = b.at) > 0 then delete b",
            "rule go for b: bot, r: rock if r.at = b.at then delete b",
        ),
        (ABOVE + CRUSH, (ABOVE + CRUSH).replace("above", "over").replace("z", "w")),
        (
            "ends when exists b: bot (b.lit or b.fuel = 0)",
            "ends when exists b: bot (b.lit)\nends when not forall b: bot (b.fuel != 0)",
        ),
    ],
)
def test_other_wordings_are_proved_equal(first, second):
    verdict = rulekit.diff(model(first), model(second))
    assert verdict.equal and verdict.proved


@pytest.mark.parametrize(
    ("first", "second", "objects"),
    [
        (
            MOVE,
            'rule go for b: bot if not (b.fuel = 7919 and b.at = (-400, 123) and b.name = "x") then b.at += (1, 0)',
            1,
        ),
        (
            MOVE,
            "rule go for b: bot if not exists r: rock, s: rock (r.at = b.at + (5, 9) and s.at = r.at + r.at"
            " and on(r, s) and r != s) then b.at += (1, 0)",
            3,
        ),
        (MOVE, MOVE + "\nrule go for b: bot if b.fuel = 99 then b.at += (2, 0)", 1),
        (
            "rule go for b: bot if count r: rock (r.at[1] = b.at[1]) > 5 then delete b",
            "rule go for b: bot if count r: rock (r.at[1] = b.at[1]) > 6 then delete b",
            7,
        ),
        (
            "rule go for b: bot then 0.5: b.fuel += 1 | 0.5: nothing",
            "rule go for b: bot then 0.501: b.fuel += 1 | 0.499: nothing",
            1,
        ),
        (
            "rule go for b: bot then 0.5: b.fuel += 1 | 0.5: nothing",
            "rule go then 0.5: forall b: bot (b.fuel += 1) | 0.5: nothing",
            2,
        ),
        (
            "rule go for b: bot then 0.9: b.fuel += 1 | 0.1: noise",
            "rule go for b: bot then 0.9: b.fuel += 1 | 0.1: nothing",
            1,
        ),
        (
            ABOVE + CRUSH,
            ABOVE.replace("above(z, y)", "(on(z, y) or exists w: rock (on(z, w) and on(w, y)))") + CRUSH,
            4,
        ),
        ("ends when exists b: bot (b.fuel <= 0)", "ends when exists b: bot (b.fuel = 0)", 1),
    ],
)
def test_rare_differences_are_found_and_shrunk(first, second, objects):
    first, second = model(first), model(second)
    (difference,) = rulekit.diff(first, second).differences
    state, action = difference.state, difference.action
    assert disagree(first, second, state, action)
    assert objects <= len(state.objects) <= objects + (objects == 4)  # A chain of five, or a ring of four.
    for fact in state.facts:
        assert not disagree(first, second, state.updated(remove=[fact]), action)


def test_what_is_only_searched_is_said_to_be():
    other = "define above(x: rock, y: rock) = on(x, y) or exists z: rock (above(x, z) and on(z, y))\n"
    verdict = rulekit.diff(model(ABOVE + CRUSH), model(other + CRUSH))
    assert verdict.equal and not verdict.proved
    assert verdict.objects >= 3 and verdict.states > 100
    assert f"not proved: no state with at most {verdict.objects} objects of each class" in str(verdict)


def test_names_match_regardless_of_case_and_dashes(examples):
    text = (examples / "doors.rules").read_text()
    respelled = text.replace("MOVE_LEFT", "`move-left`").replace("player", "Player").replace("color", "COLOR")
    assert rulekit.diff(examples / "doors.rules", parse_model(respelled, "b.rules")).equal


def test_contradicting_declarations_differ():
    verdict = rulekit.diff(model(""), parse_model(HEAD.replace("fuel: int", "fuel: bool"), "b.rules"))
    assert not verdict.equal
    assert "`bot.fuel` is int in the first, but bool in the second" in str(verdict)


def test_an_action_that_one_model_lacks_changes_nothing_there():
    without = parse_model(HEAD.replace("go, ", ""), "b.rules")
    assert rulekit.diff(model(""), without).plain()["only_first"] == ["action go"]
    assert rulekit.diff(model(""), without).equal
    assert not rulekit.diff(without, model(MOVE)).equal


@pytest.mark.parametrize(
    ("name", "to", "file"),
    [
        *[
            (name, to, "domain.pddl")
            for name in ("doors", "minigrid-doorkey")
            for to in ("pddl", "pddl-inline", "pddl-numeric")
        ],
        ("fish", "ppddl", "domain.ppddl"),
        *[(name, "nid", "rules.dat") for name in ("doors", "fish")],
    ],
)
@pytest.mark.filterwarnings("ignore::rulekit.RulekitWarning")
def test_round_trips_are_proved_equal(name, to, file, examples, tmp_path):
    rulekit.export(examples / f"{name}.rules", to, tmp_path)
    verdict = rulekit.diff(examples / f"{name}.rules", tmp_path / file)
    assert verdict.equal and verdict.proved


@settings(max_examples=settings().max_examples // 4)
@given(any_models())
def test_inlining_simplifying_and_reordering_keep_the_meaning(model):
    other = simplify(expand(without_constants(model), model))
    assert rulekit.diff(model, replace(other, rules=other.rules[::-1])).equal


def mutated(node):
    match node:
        case f.Compare() | f.Exists():
            return f.Not(node)
        case f.Operation("min" | "max" as op) | f.Extreme(op):
            return replace(node, op="min" if op == "max" else "max")
        case f.Operation("div" | "mod" | "*", operands):
            return replace(node, operands=(f.Neg(operands[0]), operands[1]))
        case r.Reward():
            return replace(node, cost=not node.cost)
        case r.End() | r.Create() | r.Choose() | r.Assign():
            return r.When(node, f.FALSE)
    return None


@settings(max_examples=settings().max_examples // 2)
@given(any_models())
def test_the_verdict_on_a_mutant_agrees_with_brute_force(model):
    rng = Random(0)
    target = rng.choice([node for rule in model.rules for node in walk(rule) if mutated(node)] or [None])
    mutant = checked(rewrite(model, lambda node: mutated(node) if node is target else node))
    verdict = rulekit.diff(model, mutant)
    assert json.dumps(verdict.plain())
    assert all(disagree(model, mutant, each.state, each.action) for each in verdict.differences)
    for state in (random_state(model, rng) for _ in range(30 * verdict.equal)):
        for action in () if model.evaluator.ended(state) else all_actions(model, state):
            if small(model, state, action) and small(mutant, state, action):
                first, second = results(model, state, action), results(mutant, state, action)
                assert first == second or None in (first, second)


SHOP = """rulekit 2
class machine(rate: number, load: int, due: int?, at: int[2], hidden wear: int = 0)
class job(left: int, machine: machine?)
relation urgent(job)
function toll(job, machine): number
action go with step = (1, 0)
"""


def shop(rules):
    return parse_model(SHOP + "\n".join(f"rule go {rule}" for rule in rules.split(";")), "shop.rules")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("for m: machine then cost m.rate * 2", "for m: machine then cost m.rate; for n: machine then reward -n.rate"),
        ("for m: machine then m.at += step", "for m: machine then m.at[0] += 1"),
        ("for m: machine then m.load := abs(m.load)", "for m: machine then m.load := max(m.load, -m.load)"),
        ("for m: machine then m.load := m.load div -2", "for m: machine then m.load := -((m.load + 1) div 2)"),
        ("for m: machine if m.due >= 3 then end", "for m: machine if m.due != none and not m.due < 3 then end"),
        (
            "for j: job if j.machine.load > 0 then end",
            "for j: job, m: machine if j.machine = m and m.load > 0 then end",
        ),
        (
            "for m: machine then m.rate: m.wear += 1 | else: nothing",
            "for m: machine then 1 - m.rate: nothing | else: m.wear := 1 + m.wear",
        ),
        (
            "for m: machine then create j: job(left = m.load + 1), urgent(j)",
            "for n: machine then create k: job(machine = none, left = 1 + n.load), urgent(k)",
        ),
        ("then choose d in {1 to 3} (reward d)", "then choose e in {3, 1, 2} (reward e)"),
    ],
)
def test_other_wordings_of_version_2_are_proved_equal(first, second):
    verdict = rulekit.diff(shop(first), shop(second))
    assert verdict.equal and verdict.proved


@pytest.mark.parametrize(
    ("rule", "old", "new"),
    [
        ("for m: machine then cost m.rate when m.load = 77", "77", "78"),
        ("then 0.5: reward 2 | else: nothing", "0.5: reward 2 | else: nothing", "reward 1"),
        ("for m: machine then m.rate: delete m, end | else: nothing", ", end", ""),
        ("for m: machine then m.rate: m.load += 1 | else: nothing", "m.rate", "m.rate * m.rate"),
        ("for m: machine then m.wear += 1", "1", "2"),
        ("for m: machine if m.due >= 3 then end", "m.due >= 3", "not m.due < 3"),
        ("for m: machine then m.load += 1, cost 0 * m.due", "0 * m.due", "0"),
        ("for m: machine then m.due := none", "none", "0"),
        ("for j: job, m: machine then toll(j, m) += 0.5", "0.5", "0.25"),
        ("then create job(left = 1)", "create job(left = 1)", "create job(left = 1), create job(left = 1)"),
        ("for m: machine then create j: job(left = 1, machine = m), urgent(j)", ", machine = m", ""),
        ("then create j: job(left = 1), urgent(j)", "j: job(left = 1), urgent(j)", "job(left = 1)"),
        ("then choose j: job (if j.left > 50 then delete j)", "50", "51"),
        ("then choose j: job (delete j)", "choose", "forall"),
        ("then reward min m: machine (m.rate)", "min", "max"),
        ("for m: machine then m.load := first c from 0 by 1 where (c * 2 >= m.load)", "by 1", "by 2"),
        ("if count j: job (urgent(j)) >= 20 then end", "20", "30"),
        ("if count j: job (urgent(j)) >= 300 then end", "300", "301"),
        ("if count j: job (urgent(j)) = 9 and count j: job (true) = 16 then end", "16", "17"),
    ],
)
def test_planted_changes_of_version_2_are_found(rule, old, new):
    first, second = shop(rule), shop(rule.replace(old, new))
    (difference,) = rulekit.diff(first, second).differences
    assert disagree(first, second, difference.state, difference.action)


def test_hidden_attributes_that_start_otherwise_differ():
    assert "hidden int = 1" in str(rulekit.diff(rulekit.parse(SHOP), rulekit.parse(SHOP.replace("= 0", "= 1"))))


def test_the_command(cli, examples, tmp_path):
    doors = examples / "doors.rules"
    assert "proved" in cli("diff", doors, doors).stdout
    edited = doors.read_text().replace("if not blocked(p, (0, 1))", "if not blocked(p, (0, 1)) and p.color != 5")
    (tmp_path / "edited.rules").write_text(edited)
    shown = cli("diff", doors, "edited.rules", status=1).stdout
    assert "p.color != 5" in shown and "color=5" in shown and "MOVE_UP" not in shown
    told = json.loads(cli("diff", doors, "edited.rules", "--json", status=1).stdout)
    (difference,) = told["differences"]
    assert (told["equal"], difference["action"], len(difference["state"])) == (False, "MOVE_DOWN", 1)
    assert [statement["line"] for statement in difference["second"]["statements"]] == [26]
    assert difference["second"]["outcomes"][0]["state"] == difference["state"]


def cells(rules):
    return rulekit.parse(f"rulekit 1 class cell(v: int) class sun(v: int) action tick {rules}")


def test_a_conflict_with_a_draw_that_changes_nothing_is_a_difference():
    sure = "rule tick for c: cell then c.v := 1 "
    assert not rulekit.diff(
        cells(sure), cells(sure + "rule tick for c: cell then 0.5: c.v := c.v | 0.5: nothing")
    ).equal


def test_a_proof_says_so_if_it_leaves_out_implausible_states():
    shine = "rule tick for s: sun then s.v += 1 rule tick for c: cell, s: sun "
    comparison = rulekit.diff(cells(shine + "then c.v := s.v"), cells(shine + "if c.v != s.v then c.v := s.v"))
    assert comparison.equal and comparison.excused and "except" in str(comparison)
