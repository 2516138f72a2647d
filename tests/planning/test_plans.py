import json
from importlib.util import find_spec
from random import Random

import pytest

import rulekit
from rulekit.formats.rules import parse_model
from rulekit.planning import space
from rulekit.planning.ground import joins
from rulekit.worlds.catalog import make_world

COUNTER = parse_model("""rulekit 1
class dial(value: int, size: int)
class clock(time: int)
action up, down, wait
rule up for d: dial then d.value += 1
rule down for d: dial then d.value -= 1
rule * for c: clock then c.time += 1
""")
DIAL = [{"id": 0, "class": "dial", "value": 0, "size": 2}, {"id": 1, "class": "clock", "time": 0}]

FERRY = parse_model("""rulekit 1
class car
class port
relation at(car, port), road(port, port), broken(car)
action drive(c: car, a: port, b: port) requires at(c, a) and road(a, b)
rule drive(c, a, b) then not at(c, a), at(c, b)
""")


def ports(cars):
    """Cars at the start of a one-way road p0, p1, p2, p3, and an island."""
    objects = [{"id": f"c{n}", "class": "car"} for n in range(cars)]
    objects += [{"id": name, "class": "port"} for name in ("p0", "p1", "p2", "p3", "island")]
    facts = [["at", f"c{n}", "p0"] for n in range(cars)] + [["road", f"p{n}", f"p{n + 1}"] for n in range(3)]
    return {"objects": objects, "facts": facts}


def names(plan):
    return [str(action) for action in plan.actions]


def simulated_distance(world, start, cell):
    depth, queue = {start: 0}, [start]
    for state in queue:
        if next(iter(state.group("player")))["position"] == cell:
            return depth[state]
        for action in world.actions(state):
            if (after := world.step(state, action, Random())) not in depth:
                depth[after] = depth[state] + 1
                queue.append(after)
    return None


@pytest.mark.parametrize("search", ["optimal", "greedy"])
@pytest.mark.parametrize("seed", range(3))
def test_a_plan_works_in_the_simulator(examples, search, seed):
    world = make_world("doors:size=12,doors=14")
    plan = rulekit.plan(examples / "doors.rules", world, search=search, seed=seed)
    episode = world.start(seed)
    assert [episode.step(action).next for action in plan.actions] == list(plan.states[1:])
    cell = next(iter(episode.state.group("player")))["position"]
    assert str(cell) in episode.goal()
    assert plan.optimal == (search == "optimal")
    assert not plan.optimal or len(plan.actions) == simulated_distance(world, plan.states[0], cell)


@pytest.mark.parametrize("engine", ["builtin", "fast-downward"])
def test_a_goal_that_already_holds_has_an_empty_plan(engine):
    plan = rulekit.plan(FERRY, ports(1), "at(c0, p0)", engine=engine)
    assert (plan.status, plan.actions, str(plan)) == ("solved", (), "The goal already holds.")


@pytest.mark.parametrize("search", ["optimal", "greedy"])
@pytest.mark.parametrize(
    ("model", "state", "goal", "reason"),
    [
        (FERRY, ports(9), "at(c0, p0) and broken(c0)", "`broken(c0)` is false, and no rule changes `broken`"),
        (
            FERRY,
            ports(9),
            "at(c0, p0) and at(c1, island)",
            "no sequence of actions makes `at(c1, island)` true",
        ),
        (FERRY, ports(1), "at(c0, p1) and at(c0, p2)", "states that matter and can be reached meets the goal"),
        (COUNTER, DIAL, "exists d: dial (d.value = 0 and d.size = 3)", "no rule changes `dial.size`"),
        (COUNTER, DIAL[1:], "exists d: dial (d.value = 1)", "the task has no `dial`"),
    ],
)
def test_no_plan_is_explained(model, state, goal, reason, search):
    plan = rulekit.plan(model, state, goal, search=search, max_states=100)
    assert plan.status == "unsolvable" and not plan
    assert reason in plan.reason


def test_what_cannot_matter_is_not_searched_but_is_still_predicted():
    plan = rulekit.plan(COUNTER, DIAL, "exists d: dial (d.value = 20)")
    assert names(plan) == ["up"] * 20 and plan.searched < 45
    assert plan.states[-1].find(1)["time"] == 20
    assert rulekit.plan(FERRY, ports(30), "at(c7, p3)").searched == 3


@pytest.mark.parametrize("search", ["optimal", "greedy"])
@pytest.mark.parametrize("limit", [{"max_states": 50}, {"time_limit": 0.05}])
def test_a_limit_is_never_a_proof(search, limit):
    plan = rulekit.plan(COUNTER, DIAL, "exists d: dial (d.value = d.value + d.size)", search=search, **limit)
    assert plan.status == "limit" and "limit" in plan.reason


@pytest.mark.parametrize("search", ["optimal", "greedy"])
def test_endings_are_final_and_requirements_hold(search):
    text = """rulekit 1
        class dial(value: int)
        action up, jump requires exists d: dial (d.value = 1)
        rule up for d: dial then d.value += 1
        rule jump for d: dial then d.value += 3
        ends when exists d: dial (d.value in {2, 5})"""
    model = parse_model(text)

    def to(value, start=0):
        state = [{"id": 0, "class": "dial", "value": start}]
        return rulekit.plan(model, state, f"exists d: dial (d.value = {value})", search=search)

    assert names(to(5)) == ["up", "jump", "up"]
    assert to(3).status == to(6).status == "unsolvable"
    assert "final state" in to(3, start=2).reason


def test_one_object_as_two_arguments_and_a_fact_both_added_and_removed():
    model = parse_model("""rulekit 1
        class port
        relation at(port), seen(port)
        action sail(a: port, b: port) requires at(a)
        rule sail(a, b) then not at(a), at(b), seen(b)""")
    state = {"objects": [{"id": "home", "class": "port"}], "facts": [["at", "home"]]}
    for search in ("optimal", "greedy"):
        assert names(rulekit.plan(model, state, "at(home) and seen(home)", search=search)) == ["sail home home"]


def test_a_parameter_takes_the_values_of_the_goal_and_proves_nothing():
    model = parse_model(
        "rulekit 1 class dial(value: int) action set(to: int) rule set(n) for d: dial then d.value := n"
    )
    state = [{"id": 0, "class": "dial", "value": 0}]
    assert names(rulekit.plan(model, state, "exists d: dial (d.value = 77)", search="greedy")) == ["set 77"]
    assert rulekit.plan(model, state, "exists d: dial (d.value > 77)").status == "limit"


def test_the_greedy_search_is_guided_by_attributes(examples):
    pytest.importorskip("minigrid")
    model, world = examples / "minigrid-doorkey.rules", "gym:MiniGrid-DoorKey-16x16-v0"
    assert rulekit.plan(model, world, search="greedy", max_states=5_000).searched < 500


def test_the_greedy_search_is_guided_by_facts_and_by_named_objects():
    everywhere = " and ".join(f"at(c{n}, p3)" for n in range(12))
    assert len(rulekit.plan(FERRY, ports(12), everywhere, search="greedy", max_states=500).actions) == 36
    model = parse_model("rulekit 1 class dial(value: int) action up(d: dial) rule up(d) then d.value += 1")
    dials = [{"id": name, "class": "dial", "value": 0} for name in "abcd"]
    plan = rulekit.plan(model, dials, "a.value = 9 and b.value = 8 and c.value = 7", search="greedy", max_states=100)
    assert len(plan.actions) == 24


def test_a_mistake_in_a_goal_is_an_error_and_never_a_silent_false():
    for goal, message in [("parked(c0)", "parked"), ("at(c0)", "2 arguments"), ("at(c0, p9)", "p9")]:
        with pytest.raises(rulekit.RulekitError, match=message):
            rulekit.plan(FERRY, ports(1), goal)


def test_a_plan_shows_itself_in_a_notebook_with_names_as_text():
    model = parse_model("rulekit 1 class a(pos: int[2]) action `<b>` rule `<b>` for x: a then x.pos += (1, 0)")
    html = rulekit.plan(model, [{"id": 0, "class": "a", "pos": [0, 0]}], "exists x: a (x.pos = (2, 0))")._repr_html_()
    assert html.count("<code>&lt;b&gt;</code>") == 2 and "<b>" not in html


def test_an_edit_of_a_learned_file_changes_the_plan(cli, tmp_path):
    (tmp_path / "room.level").write_text(
        "#######\n#@.#.X#\n#..#..#\n#.....#\n#######\n# = wall\n@ = player\nX = mark\n"
        "goal: exists p: player (p.position = X)\n"
    )
    cli("learn", "walls")
    around = json.loads(cli("plan", "walls.rules", "room.level", "--json").stdout)["plan"]
    assert len(around) == 8 and "MOVE_DOWN" in around
    rules = tmp_path / "walls.rules"
    guard = "  if not exists w: wall (w.position = p.position + (1, 0))\n"
    assert guard in rules.read_text()
    rules.write_text(rules.read_text().replace(guard, ""))
    assert json.loads(cli("plan", "walls.rules", "room.level", "--json").stdout)["plan"] == ["MOVE_RIGHT"] * 4


def test_the_command_draws_the_plan_and_its_status_tells_the_result(cli, examples):
    doors = "plan", examples / "doors.rules", examples / "doors.task.json"
    shown = cli(*doors).stdout
    assert "●" in shown and "A plan of 3 steps" in shown and "MOVE_RIGHT  x2" in shown
    assert "No plan exists" in cli(*doors, "--goal", "exists p: player (p.position = (9, 9))", status=1).stdout
    assert json.loads(cli(*doors, "--max-states", 1, "--json", status=3).stdout)["status"] == "limit"
    assert "choose from optimal, greedy" in cli(*doors, "--search", "fast", status=2).stderr


def test_distance_guides_the_optimal_search_in_an_endless_space():
    model = parse_model("""rulekit 1  class bot(at: int[2])  class dock(at: int[2])
        action east, west, north, south, leap
        rule east for b: bot then b.at += (1, 0)    rule west for b: bot then b.at[0] -= 1
        rule north for b: bot then b.at -= (0, 1)   rule south for b: bot then b.at[1] += 1
        rule leap for b: bot then b.at[0] += 2      rule leap for b: bot then b.at[1] += 1""")
    state = [{"id": "r", "class": "bot", "at": [0, 0]}, {"id": "d", "class": "dock", "at": [201, 100]}]
    for goal in ("exists b: bot, d: dock (d.at = b.at)", "r.at = (201, 100)"):
        assert len(rulekit.plan(model, state, goal, max_states=2_000).actions) == 101


@pytest.mark.parametrize("engine", ["builtin", "fast-downward"])
def test_a_goal_is_false_once_an_object_that_it_names_is_deleted(engine):
    if engine != "builtin" and not find_spec("up_fast_downward"):
        pytest.skip("needs the planner extra")
    model = parse_model("""rulekit 1  class vase(size: int)  relation dusty(), open()
        action sweep, unlock, dust requires open()
        rule sweep for v: vase then delete v, not dusty()
        rule unlock then open()  rule dust then not dusty()""")
    state = {"objects": [{"id": "ming", "class": "vase", "size": 1}], "facts": [["dusty"]]}
    assert names(rulekit.plan(model, state, "not dusty() and ming.size = 1", engine=engine)) == ["unlock", "dust"]


def test_a_named_object_may_change_while_those_of_its_subclass_do_not():
    model = parse_model("""rulekit 1
        class tank(level: int)  class spare extends tank  object main: tank
        action fill  rule fill then main.level += 1""")
    state = [{"id": "main", "class": "tank", "level": 0}, {"id": "other", "class": "spare", "level": 0}]
    assert len(rulekit.plan(model, state, "main.level = 2", search="greedy").actions) == 2


def test_effects_that_clash_only_in_unreachable_states_do_not_stop_the_greedy_search():
    model = parse_model("""rulekit 1
        class dial(at: int)  relation fresh()  action turn, reset
        rule turn for d: dial if d.at < 3 then d.at += 1, not fresh()
        rule reset for d: dial if fresh() then d.at := 0, d.at := d.at + d.at""")
    state = {"objects": [{"id": "d", "class": "dial", "at": 0}], "facts": [["fresh"]]}
    assert len(rulekit.plan(model, state, "d.at = 3 and not fresh()", search="greedy").actions) == 3


LINKS = parse_model("""rulekit 1  class place  relation linked(place, place, place, place)
    action link(a: place, b: place, c: place, d: place)  rule link(a, b, c, d) then linked(a, b, c, d)""")


@pytest.mark.parametrize("search", ["optimal", "greedy"])
def test_the_time_limit_holds_while_grounding(search):
    places = [{"id": f"p{n}", "class": "place"} for n in range(300)]  # Listing every action would never end.
    plan = rulekit.plan(LINKS, places, "linked(p1, p2, p3, p4)", search=search, engine="builtin", time_limit=0.1)
    assert (plan.status, plan.limit) == ("limit", "time_limit")


def test_too_many_ground_actions_are_a_limit(monkeypatch):
    monkeypatch.setattr(space, "_MOST_BINDINGS", 1_000)
    monkeypatch.setattr(joins, "MOST_ROWS", 1_000)
    places = [{"id": f"p{n}", "class": "place"} for n in range(300)]
    assert "over 1,000 ways" in rulekit.plan(LINKS, places, "linked(p1, p2, p3, p4)", engine="builtin").reason


def test_the_relaxation_spares_the_optimal_search_its_dead_ends():
    model = parse_model("""rulekit 1  class cell  relation at(cell), next(cell, cell), fit(), marked(cell)
        action walk(a: cell, b: cell) requires at(a) and next(a, b) and fit()
        action mark(c: cell)
        rule walk(a, b) then not at(a), at(b)  rule mark(c) then marked(c), not fit()""")
    cells = [{"id": f"c{n}", "class": "cell"} for n in range(20)]
    facts = [["fit"], ["at", "c0"], *(["next", f"c{n}", f"c{n + 1}"] for n in range(19))]
    goal = "at(c19) and exists c: cell (marked(c))"
    plan = rulekit.plan(model, {"objects": cells, "facts": facts}, goal, engine="builtin", max_states=1_000)
    assert plan.cost == 20  # Blind search would try all the sets of marks that come too early.
