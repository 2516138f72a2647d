import json

import pytest

import rulekit
from rulekit.formats.rules import parse_model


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
