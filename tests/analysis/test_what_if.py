import json
from math import comb

import pytest

import rulekit

PRESS = """rulekit 2
class press(made: int, broken: bool)
action stamp requires exists p: press (not p.broken)
action repair, wait
rule stamp for p: press then 3/4: p.made += 1, cost 1 | 1/4: p.broken := true, cost 5
rule repair for p: press if p.broken then p.broken := false, cost 20
"""
START = [{"id": "P", "class": "press", "made": 0, "broken": False}]


def ends(result):
    return {(*each.state.find("P").attributes.values(),): (each.probability, each.reward) for each in result.outcomes}


def test_runs_that_end_alike_are_one_outcome_with_their_mean_cost():
    result = rulekit.what_if(rulekit.parse(PRESS), START, ["stamp", "repair", "stamp"])
    assert ends(result) == {
        (2, False): (9 / 16, -2),
        (1, True): (3 / 16, -6),
        (1, False): (3 / 16, -26),
        (0, True): (1 / 16, -30),
    }
    assert (result.cost, result.samples, result.skipped) == (2 + 20 / 4 + 2, 0, (0, 0, 0))
    assert "Expected cost 9." in str(result)


def test_a_step_that_cannot_be_taken_is_free_and_is_pointed_out():
    result = rulekit.what_if(rulekit.parse(PRESS), START, ["stamp", "stamp"])
    assert (result.cost, result.skipped) == (2 + 2 * 3 / 4, (0, 1 / 4))
    assert "step 2, `stamp`, cannot be taken with probability 0.25" in str(result)


@pytest.mark.parametrize("ending", ["ends when exists p: press (p.made = 1)", "rule stamp then end"])
def test_nothing_follows_an_ending(ending):
    likeliest = rulekit.what_if(rulekit.parse(PRESS + ending), START, ["stamp"] * 3).outcomes[0]
    assert (likeliest.probability, likeliest.state.find("P")["made"], likeliest.ends) == (3 / 4, 1, True)


def test_noise_is_an_outcome_without_a_state():
    result = rulekit.what_if(rulekit.parse(PRESS + "rule wait then 1/2: noise | 1/2: nothing"), START, ["wait"] * 2)
    assert [(each.probability, each.state is None) for each in result.outcomes] == [(3 / 4, True), (1 / 4, False)]


def test_an_action_may_name_what_an_earlier_one_created():
    text = "rulekit 2 class job(n: int) action add, do(j: job) rule add then create job(n = 1) rule do(j) then j.n += 1"
    model, start = rulekit.parse(text), [{"id": "J", "class": "job", "n": 7}]
    (only,) = rulekit.what_if(model, start, ["add", "do new_job1"]).outcomes
    assert only.state.find("new_job1")["n"] == 2
    with pytest.raises(rulekit.RulekitError, match="no job `new_job2`"):
        rulekit.what_if(model, start, ["add", "do new_job2"])


def test_too_many_outcomes_are_sampled(monkeypatch):
    model = rulekit.parse(PRESS + "rule wait for p: press then 1/2: p.made += 1, cost 2 | 1/2: nothing")
    exact = rulekit.what_if(model, START, ["wait"] * 4)
    assert ends(exact) == {(n, False): (comb(4, n) / 16, -2 * n) for n in range(5)}
    monkeypatch.setattr("rulekit.analysis.sequences.MOST_RESULTS", 3)
    sampled = rulekit.what_if(model, START, ["wait"] * 4)
    assert sampled.samples and sampled.cost == pytest.approx(4, abs=0.2) and "estimated" in str(sampled)


def test_predict_takes_several_actions_from_a_step_of_a_log(cli, tmp_path):
    (tmp_path / "m.rules").write_text(PRESS)
    (tmp_path / "log.csv").write_text("case,action,made,broken\na,stamp,4,false\na,repair,4,true\na,,4,false\n")
    command = ["predict", "m.rules", "log.csv@a:1", "--action", "repair", "--action", "stamp"]
    result = json.loads(cli(*command, "--json").stdout)
    assert [(each["probability"], each["state"][0]["made"]) for each in result["outcomes"]] == [(0.75, 5), (0.25, 4)]
    assert result["cost"] == 22 and "Expected cost 22." in cli(*command).stdout
