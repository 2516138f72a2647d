import json

import pytest

import rulekit
from rulekit.formats.rules import parse_model
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.base import Episode, World


@pytest.fixture
def doors(examples):
    return (examples / "doors.rules").read_text()


def test_true_rules_solve_every_level_without_a_surprise(doors):
    model = parse_model(doors)
    run = rulekit.run("doors", model, episodes=3, seed=4, search="optimal")
    assert (run.episodes, run.solved) == (3, 3)
    assert [a.steps for a in run.attempts] == [len(rulekit.plan(model, "doors", seed=n).actions) for n in (4, 5, 6)]
    assert not any(attempt.surprises for attempt in run.attempts)


def test_a_surprise_is_reported_and_planned_around(doors):
    through_walls = parse_model(doors.replace("if not blocked(p, (1, 0))", ""))
    run = rulekit.run("doors", through_walls, episodes=4, max_states=2_000)
    surprises = [surprise for attempt in run.attempts for surprise in attempt.surprises]
    assert run.solved == 4 and surprises
    assert {(s.transition.action.name, s.observed) for s in surprises} == {("MOVE_RIGHT", "nothing changes")}
    assert all("position" in surprise.predicted for surprise in surprises)


def test_the_world_judges_and_not_the_model(doors):
    teleport = doors + "rule NOOP for p: player then p.position := (0, 0)"
    run = rulekit.run(
        "doors", parse_model(teleport), goal="exists p: player (p.position = (0, 0))", episodes=1, max_steps=9
    )
    assert run.solved == 0 and run.attempts[0].surprises


def test_a_mistake_that_cannot_matter_does_not_derail_a_plan(doors):
    model = parse_model(doors + "rule MOVE_UP, MOVE_DOWN for p: player then p.color := 7")
    world = "doors:doors=0"
    model = parse_model(str(model).replace("and d.color != p.color", ""))
    [attempt] = rulekit.run(world, model, episodes=1, search="optimal").attempts
    assert attempt.surprises and attempt.steps == len(rulekit.plan(model, world).actions)


def test_an_exported_model_acts_under_the_worlds_names(doors):
    lower = parse_model(doors.replace("MOVE_LEFT", "`move-left`").replace("MOVE_UP", "move_up"))
    assert rulekit.run("doors", lower, episodes=2).solved == 2


def test_an_action_that_the_world_lacks_is_named(doors):
    model = parse_model(doors + "action FLY rule FLY for p: player then p.position := (0, 0)")
    with pytest.raises(rulekit.RulekitError, match="`FLY`, which doors lacks"):
        rulekit.run("doors", model, goal="exists p: player (p.position = (0, 0))")


def test_a_policy_is_followed_under_chance(examples):
    run = rulekit.run("fish", examples / "fish.rules", episodes=3)
    assert run.solved == 3 and not any(attempt.surprises for attempt in run.attempts)


def test_rules_are_learned_while_acting():
    run = rulekit.run("walls", learn=True, episodes=8)
    assert run.solved == 8
    assert run.attempts[-1].steps == len(rulekit.plan(run.model, "walls", seed=7).actions) < run.attempts[0].steps


def test_a_goal_in_unknown_words_is_an_error_while_learning_too():
    with pytest.raises(rulekit.RulekitError, match="dragon"):
        rulekit.run("walls", learn=True, goal="exists d: dragon (true)", max_steps=20)


def test_gymnasium_gives_its_own_verdict(examples):
    pytest.importorskip("minigrid")
    model, world = rulekit.load(examples / "minigrid-doorkey.rules"), "gym:MiniGrid-DoorKey-8x8-v0"
    assert rulekit.run(world, model, episodes=3).solved == 3
    assert rulekit.run(world, model, goal="exists k: key (k.held)", episodes=2).solved == 2


def test_the_command_tells_where_model_and_world_parted(cli, doors, tmp_path):
    (tmp_path / "edited.rules").write_text(doors.replace("!= p.color", "= p.color"))
    edited = "run", "doors", "--model", "edited.rules", "--episodes", 1
    assert "world: nothing changes" in cli(*edited).stdout
    result = json.loads(cli(*edited, "--json").stdout)
    assert (result["episodes"], result["solved"]) == (1, 0)
    assert result["attempts"][0]["surprises"][0]["step"] == 1
    assert "--learn" in cli("run", "doors", status=2).stderr


class Range(World, Episode):
    """A gun needs two steps to reload, which nothing shows. A blast hits twice, and ends the episode."""

    name = "range"

    def __init__(self, step_limit=None):
        self.step_limit = step_limit

    def start(self, seed):
        self.state, self.over, self.wait, self.taken = State.of([Object(0, "gun", {"hits": 0})]), False, 0, []
        return self

    def actions(self):
        return [Action("fire"), Action("blast")]

    def goal(self):
        return "exists g: gun (g.hits = 3)"

    def step(self, action):
        before, self.over = self.state, action.name == "blast"
        hits = 2 if self.over else int(not self.wait)
        self.wait = self.wait - 1 if self.wait else 2
        self.state = State.of([Object(0, "gun", {"hits": before.find(0)["hits"] + hits})])
        self.taken.append(action.name)
        return Transition(before, action, self.state, self.over)


GUN = parse_model("""rulekit 2  class gun(hits: int, hidden wait: int = 0)  action fire, blast
rule fire for g: gun then g.hits += 1 when g.wait = 0, g.wait := (g.wait + 2) mod 3, cost 1
rule blast for g: gun then g.hits += 2, cost 50, end""")


@pytest.mark.parametrize(
    ("step_limit", "max_steps", "taken"),
    [(None, 7, ["fire"] * 7), (None, 6, ["fire", "blast"]), (6, 1000, ["fire", "blast"])],
)
def test_hidden_attributes_are_carried_and_the_step_limit_is_the_horizon(step_limit, max_steps, taken):
    world = Range(step_limit)
    [attempt] = rulekit.run(world, GUN, episodes=1, max_steps=max_steps, search="optimal").attempts
    assert attempt.solved and not attempt.surprises and world.taken == taken


def test_an_end_that_the_model_foresees_is_no_surprise():
    model = parse_model(str(GUN).replace("g.hits += 2,", "choose n in {2, 3} (g.hits += n),").replace("50", "0"))
    [attempt] = rulekit.run(Range(1), model, episodes=1).attempts
    assert attempt.failure == "the episode ended short of the goal" and not attempt.surprises


@pytest.mark.filterwarnings("ignore")
def test_a_domain_goes_without_its_costs_in_a_world_without_prices(examples):
    text = (examples / "doors.rules").read_text().replace("rulekit 1", "rulekit 2 domain d function fee(): int")
    model = rulekit.parse(f"{text}\nrule * then cost fee()")
    assert rulekit.run("doors", model, episodes=1).solved == 1
