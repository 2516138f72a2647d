"""`requires`, learned from records that hold only steps that were allowed."""

from random import Random

import pandas as pd
import pytest

import rulekit

DEPOT = rulekit.parse("""rulekit 2
class van(load: int, capacity: int, away: bool)
class parcel(weight: int, van: van?)
action pack(p: parcel, v: van) requires p.van = none and not v.away and v.load + p.weight <= v.capacity
action unpack(p: parcel) requires p.van != none
action drive(v: van)
rule pack(p, v) then p.van := v, v.load += p.weight, cost p.weight
rule unpack(p) then p.van := none, p.van.load -= p.weight, cost 2
rule drive(v) then v.away := not v.away, cost 3 * v.capacity
""")


def depot_play(seed, episodes, size=6):
    rng = Random(seed)
    for _ in range(episodes):
        vans = [{"id": f"V{n}", "class": "van", "load": 0, "capacity": rng.randint(3, size)} for n in range(2)]
        parcels = [{"id": f"P{n}", "class": "parcel", "weight": rng.randint(1, size), "van": None} for n in range(4)]
        state = rulekit.State.of([*({**van, "away": False} for van in vans), *parcels])
        for _ in range(15):
            action = rng.choice(DEPOT.evaluator.actions(state))
            prediction = DEPOT.predict(state, action)
            yield rulekit.Transition(state, action, state := prediction.most_likely(), reward=prediction.reward)


def test_what_was_never_done_is_not_allowed_in_larger_states_either():
    learner = rulekit.Mdl().fit(depot_play(0, 40))
    model = learner.model()
    for step in depot_play(1, 10, size=30):
        assert {*model.evaluator.actions(step.state)} == {*DEPOT.evaluator.actions(step.state)}
        prediction = model.predict(step.state, step.action)
        assert (prediction.most_likely(), prediction.reward) == (step.next, step.reward)
    assert "`pack` and `unpack` were only ever taken in certain states" in learner.remarks()[0]


def tank_play(seed, steps):
    """Any action at any time, and each always works."""
    rng, level, hot = Random(seed), 0, False
    for _ in range(steps):
        state, action = [{"id": 0, "class": "tank", "level": level, "hot": hot}], rng.choice(["fill", "heat", "flush"])
        level, hot = {"fill": (level + 1, False), "heat": (level, not hot), "flush": (0, hot)}[action]
        yield state, action, [{"id": 0, "class": "tank", "level": level, "hot": hot}]


@pytest.mark.parametrize("steps", [12, 60, 400])
def test_random_play_gets_no_conditions(steps):
    assert [seed for seed in range(5) if "requires" in str(rulekit.learn(tank_play(seed, steps)))] == []


def invoices(cases):
    """Large invoices need an approval, and any may be chased between its check and its payment."""
    rng, rows = Random(0), []
    for case in range(cases):
        amount = rng.randrange(50, 2000, 50)
        trace = ["register", "check", *["approve"] * (amount > 1000), *["send reminder"] * rng.randrange(3), "pay"]
        rows += [(case, activity, f"2026-01-{day + 1:02}", amount) for day, activity in enumerate(trace)]
    return pd.DataFrame(rows, columns=["case:concept:name", "concept:name", "time:timestamp", "amount"])


def test_an_event_log_tells_which_activity_may_follow_when(tmp_path):
    log = invoices(150)
    model = rulekit.learn(log)
    log.to_csv(tmp_path / "log.csv", index=False)
    plans = {}
    for large in (False, True):
        case = log[(log.amount > 1000) == large].iloc[0, 0]
        found = rulekit.plan(model, f"{tmp_path}/log.csv@{case}:0", "exists c: case (c.did_pay)")
        plans[large] = [action.name for action in found.actions]
    assert plans == {False: ["register", "check", "pay"], True: ["register", "check", "approve", "pay"]}
    assert rulekit.evaluate(model, invoices(300)).inexact == 0
