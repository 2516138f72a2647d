from collections import Counter
from copy import deepcopy
from random import Random

import pytest

import rulekit
from rulekit.errors import RulekitError
from rulekit.formats.rules import parse_model
from rulekit.worlds.catalog import make_world

check_env = pytest.importorskip("gymnasium.utils.env_checker").check_env

CAVE = """
rulekit 1
class miner(at: int, mood: symbol)
class gem(at: int)
relation knows(miner, gem)
action walk, gamble
action take(g: gem) requires exists m: miner (m.at = g.at)
rule walk for m: miner then m.at += 1, forall g: gem (knows(m, g) when g.at = m.at + 1)
rule take(g) for m: miner then delete g, m.mood := "rich"
rule gamble then 3/4: nothing | 1/4: noise
ends when exists m: miner (m.at = 2)
"""
LEVEL = [{"id": "ann", "class": "miner", "at": 0, "mood": "poor"}, {"id": "ruby", "class": "gem", "at": 1}]


@pytest.fixture
def cave():
    return rulekit.environment(parse_model(CAVE, "cave.rules"), LEVEL, 'exists m: miner (m.mood = "rich")')


def step(env, action):
    observation, *rest = env.step([*map(str, env.actions)].index(action))
    return dict(zip(env.columns, observation.tolist())), *rest


@pytest.mark.filterwarnings("error", "ignore:.*not having a spec")
@pytest.mark.parametrize("name", ["doors", "fish"])
def test_it_passes_gymnasiums_check(examples, name):
    check_env(rulekit.environment(examples / f"{name}.rules", name, render_mode="ansi"))


def test_so_does_one_with_facts_arguments_and_noise(cave):
    check_env(cave, skip_render_check=True)


def test_it_moves_as_the_simulator_does(examples):
    env, rng = rulekit.environment(examples / "doors.rules", "doors", "false", seed=4), Random(0)
    episode = make_world("doors").start(4)
    env.reset()
    for _ in range(200):
        seen = episode.step(rng.choice(episode.actions()))
        observation, reward, *_ = step(env, seen.action.name)
        player = seen.next.find(0)
        assert (env.state, [*observation.values()], reward) == (
            seen.next,
            [*player["position"], player["color"]],
            0,
        )


def test_the_goal_pays_and_terminates(cave):
    assert cave.reset()[1]["action_mask"].tolist() == [1, 1, 0]
    observation, reward, terminated, _, info = step(cave, "walk")
    assert observation == {
        "gem ruby exists": 1,
        "miner ann.at": 1,
        "miner ann.mood": 0,
        "knows(ann, ruby)": 1,
    }
    assert (reward, terminated, info["action_mask"].tolist()) == (0, False, [1, 1, 1])
    observation, reward, terminated, truncated, _ = step(cave, "take ruby")
    assert ([*observation.values()], reward, terminated, truncated) == ([0, 1, 1, 0], 1, True, False)


def test_an_ending_and_noise_terminate_without_pay(cave):
    cave.reset(seed=0)
    assert [step(cave, "walk")[1:3] for _ in range(2)] == [(0, False), (0, True)]
    cave.reset()
    results = Counter(step(cave, "gamble")[1:3] for _ in range(1000))
    assert results == pytest.approx({(0, False): 750, (0, True): 250}, abs=50)


def test_a_copy_plays_on_its_own(cave):
    cave.reset()
    copy = deepcopy(cave)
    assert step(copy, "walk")[0]["miner ann.at"] == 1
    assert cave.state.find("ann")["at"] == 0


def test_an_action_out_of_range_is_refused(cave):
    with pytest.raises(RulekitError, match="from 0 to 2"):
        cave.step(-1)


SHOP = parse_model("""rulekit 2
class till(cash: number, last: job?, hidden served: int = 0)  class job(price: number)
function tip(till): int
action open, serve(j: job), close
rule open then create job(price = 2.5), cost 1
rule serve(j) for t: till then delete j, t.cash += j.price, t.served += 1, tip(t) := t.served, reward j.price
rule open for t: till, j: job if count k: job (true) = 1 then t.last := j
rule close then end""")


@pytest.fixture
def shop():
    env = rulekit.environment(SHOP, [{"id": 0, "class": "till", "cash": 0}], spare=2)
    env.reset()
    return env


def test_it_pays_the_models_rewards_and_honours_end(shop):
    check_env(shop, skip_render_check=True)
    shop.reset()
    results = [step(shop, action)[1:4] for action in ("open", "serve new_job_1", "close")]
    assert results == [(-1, False, False), (2.5, False, False), (0, True, False)]


def test_new_objects_take_spare_places_and_hidden_attributes_are_carried_unseen(shop):
    step(shop, "open")
    observation, *_, info = step(shop, "open")
    assert (observation["till 0.last is set"], observation["till 0.last"], observation["tip(0) is set"]) == (1, 1, 0)
    assert info["action_mask"].all() and not any("served" in column for column in shop.columns)
    step(shop, "serve new_job_1")
    observation, *_ = step(shop, "serve new_job_2")
    assert (observation["till 0.cash"], observation["tip(0)"], observation["job new_job_1 exists"]) == (5, 1, 0)
    assert [step(shop, "open")[3] for _ in range(3)] == [False, False, True]


def test_an_action_takes_the_values_that_the_goal_names():
    model = parse_model("rulekit 1 class safe(code: int) action dial(n: int) rule dial(n) for s: safe then s.code := n")
    env = rulekit.environment(model, [{"id": 0, "class": "safe", "code": 0}], "exists s: safe (s.code = 7)")
    assert env.reset()[1]["action_mask"].all()
    assert step(env, "dial 7")[:3] == ({"safe 0.code": 7}, 1, True)


def bounds(env):
    return dict(zip(env.columns, zip(env.observation_space.low.tolist(), env.observation_space.high.tolist())))


def test_a_count_that_may_grow_has_no_bound_and_the_rest_do(shop, cave):
    assert [*bounds(cave).values()] == [(0, 1), (0, 2), (0, 1), (0, 1)]
    assert bounds(shop)["till 0.cash"][1] > 1e9 and bounds(shop)["job new_job_1.price"] == (0, 2.5)


@pytest.mark.filterwarnings("ignore::rulekit.RulekitWarning")
def test_actions_keep_the_originals_numbers_and_a_seed_its_start():
    model = parse_model("""rulekit 2 class agent(pos: int[2]) action Down, Right
        rule Right for a: agent if a.pos[0] < 3 then a.pos += (1, 0), cost 1""")
    env = rulekit.environment(model, "gym:CliffWalking-v1", "false")
    assert [action.name for action in env.actions] == ["up", "right", "down", "left"]
    assert [*bounds(env).values()] == [(0, 3), (3, 3)]
    env.reset()
    assert [env.step(number)[1] for number in range(4)] == [0, -1, 0, 0]
    model = parse_model("rulekit 2 class world(value_0: int, value_1: int, value_2: int) action action_0")
    env, original = rulekit.environment(model, "gym:Blackjack-v1"), make_world("gym:Blackjack-v1").env
    assert all(tuple(env.reset(seed=seed)[0]) == original.reset(seed=seed)[0] for seed in range(500, 510))
    assert len({env.reset()[0].tobytes() for _ in range(10)}) > 5


def test_it_stands_in_for_the_original(examples):
    pytest.importorskip("minigrid")
    name, rng = "gym:MiniGrid-DoorKey-6x6-v0", Random(0)
    env, original = rulekit.environment(examples / "minigrid-doorkey.rules", name), make_world(name)
    assert env.observation_space.low.min() >= -1 and env.observation_space.high.max() <= 5
    starts = set()
    for seed in range(1000, 1006):
        starts.add(env.reset(seed=seed)[0].tobytes())
        episode = original.start(seed)
        for _ in range(60):
            seen = episode.step(episode.actions()[number := rng.randrange(env.action_space.n)])
            observation, reward, terminated, truncated, _ = env.step(number)
            assert observation in env.observation_space and not truncated
            assert (reward, terminated) == (seen.reward, seen.terminal)
            assert Counter((t.cls, t["pos"]) for t in env.state.objects) == Counter(
                (t.cls, t["pos"]) for t in seen.next.objects
            )
    assert len(starts) > 3 and any(column.startswith("door door1.pos") for column in env.columns)


def test_a_seed_keeps_one_level(examples):
    env = rulekit.environment(examples / "doors.rules", "doors", seed=4)
    assert {env.reset(seed=seed) and env.state for seed in (None, 1, 2)} == {make_world("doors").start(4).state}
