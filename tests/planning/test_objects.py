"""Planning where objects come and go."""

import pytest

import rulekit
from rulekit.formats.rules import parse_model

FORGE = parse_model("""rulekit 2
class part(heat: int, base: part?)  class slag
action cast requires count p: part (true) < 3
action fire(p: part) requires p.heat < 2
action mount(p: part, q: part) requires p.heat = 2 and q.heat = 1
action scrap(p: part)
rule cast then create slag(), create part(heat = 0)
rule fire(p) then p.heat += 1
rule mount(p, q) then p.base := q
rule scrap(p) then delete p""")
MOUNTED = "exists p: part (p.base != none) and forall p: part (p.heat < 5)"


@pytest.mark.parametrize("search", ["optimal", "greedy"])
@pytest.mark.parametrize("id", [7, "old", "new_part1"])
def test_a_plan_uses_the_ids_that_the_evaluator_gives(id, search):
    plan = rulekit.plan(FORGE, [{"id": id, "class": "part", "heat": 9}], MOUNTED, search=search)
    state = plan.states[0]
    for action in plan.actions:
        assert plan.action(state) == action
        state = FORGE.evaluator.attempt(state, action).base
    assert state == plan.states[-1] and len(state.group("slag")) >= 2
    assert sorted(part["heat"] for part in state.group("part"))[-2:] == [1, 2]
    assert len(plan.actions) == 7 or search == "greedy"


def test_states_that_differ_only_in_new_ids_are_one():
    unmounted = parse_model(str(FORGE).replace("p.base := q", "nothing"))
    plan = rulekit.plan(unmounted, [{"id": 0, "class": "slag"}], "exists p: part (p.heat = 3)")
    # Up to three parts, each at one of three heats, in any order.
    assert plan.status == "unsolvable" and plan.searched == 1 + 3 + 6 + 10


def test_a_policy_finds_its_objects_under_any_ids():
    model = parse_model("""rulekit 2  class egg(good: bool, cooked: bool)
        action lay requires count e: egg (true) < 2  action cook(e: egg), toss(e: egg)
        rule lay then choose n in {0 to 3} (create egg(good = (n = 0), cooked = false))
        rule cook(e) then e.cooked := true  rule toss(e) then delete e""")
    plan = rulekit.plan(model, [], "exists e: egg (e.good and e.cooked)")
    assert (plan.success_probability, plan.cost) == (1, 4 + 2.25 + 1)
    eggs = [{"id": id, "class": "egg", "good": id == "z", "cooked": False} for id in "za"]
    assert str(plan.action(eggs)) == "cook z"


@pytest.mark.parametrize("search", ["optimal", "greedy"])
def test_a_branch_that_deletes_a_named_object_does_not_end_the_search(search):
    model = parse_model("""rulekit 2  class block(size: int)  object base: block
        action smash(b: block), grow(b: block)
        rule smash(b) then delete b, cost 1  rule grow(b) if b.size < base.size then b.size += 1""")
    state = [{"id": id, "class": "block", "size": size} for id, size in (("base", 3), ("a", 0), ("b", 0))]
    plan = rulekit.plan(model, state, "a.size = 2 and base != none and b = none", search=search)
    assert sorted(map(str, plan.actions)) == ["grow a", "grow a", "smash b"]


def test_an_effect_that_cannot_matter_may_still_make_its_action_inapplicable():
    model = parse_model("""rulekit 2  class van(at: int, miles: int?)  action drive, fit
        rule drive for v: van then v.at += 1, v.miles += 1  rule fit for v: van then v.miles := 0""")
    plan = rulekit.plan(model, [{"id": "v", "class": "van", "at": 0}], "v.at = 1")
    assert [action.name for action in plan.actions] == ["fit", "drive"]


def test_a_new_object_may_appear_at_a_goal_that_is_far_from_the_old():
    model = parse_model("""rulekit 2  class bot(at: int)  relation ordered()
        action step, order, build requires ordered()
        rule step for b: bot then b.at += 1  rule order then ordered()  rule build then create bot(at = 4)""")
    assert rulekit.plan(model, [{"id": 0, "class": "bot", "at": 0}], "exists b: bot (b.at = 4)").cost == 2
