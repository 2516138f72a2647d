import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulekit
from rulekit.errors import RulekitError, RulekitWarning
from rulekit.formats.levels import read_level
from rulekit.formats.rules import parse_condition, parse_model
from rulekit.runtime.plain import plain_state

MODEL = parse_model("""rulekit 1
class player(position: int[2], facing: int[2])
class wall(position: int[2])
class door(position: int[2], color: symbol, locked: bool)
class timer(left: int)
action wait
""")
DRAWING = "#@.X\n.D.#\n"
LEGEND = "# = wall\n@ = player facing=(-1, 0)\nD = door color=red locked\nX = mark\n"
GOAL = "goal: exists p: player (p.position = X)\n"
LEVEL = DRAWING + LEGEND + GOAL


@pytest.fixture
def read(tmp_path):
    def read(text, model=MODEL):
        (tmp_path / "my.level").write_bytes(text.encode())
        return read_level(tmp_path / "my.level", model)

    return read


def test_a_level_means_what_it_shows(read):
    task = read(LEVEL + "also: timer left=3")
    assert sorted(plain_state(task.state), key=lambda thing: thing["id"]) == [
        {"id": 0, "class": "wall", "position": [0, 0]},
        {"id": 1, "class": "player", "position": [1, 0], "facing": [-1, 0]},
        {"id": 2, "class": "door", "position": [1, 1], "color": "red", "locked": True},
        {"id": 3, "class": "wall", "position": [3, 1]},
        {"id": 4, "class": "timer", "left": 3},
    ]
    assert task.goal == parse_condition("exists p: player (p.position = (3, 0))", MODEL)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LEVEL.replace("\n", "  \r\n"),
        GOAL + LEGEND + "\n\n" + DRAWING,
        "# My first level\n; by hand\nMap:\n" + DRAWING + "\nLegend\n" + LEGEND + GOAL,
        "".join(f"    {line}\n" for line in LEVEL.splitlines()),
        "# @ . X\n. D . #\n" + LEGEND + GOAL,
        "#@ X\n D #\n" + LEGEND + GOAL,
        LEVEL.replace(" = wall", ":Wall  ; stone").replace("goal:", "GOAL =").replace("color=", "Color = "),
        LEVEL.replace("door color=red locked", 'door(color: "red", locked: TRUE)'),
        LEVEL.replace("goal: exists p: player (", "goal:\n  exists p: player (\n"),
        LEVEL.replace(".", "~").replace("p~", "p.") + "~ = floor",
        LEVEL.replace("= X)", "= `*`)").replace("X", "*"),
    ],
)
def test_the_ways_people_type_it_mean_the_same(read, text):
    assert read(text) == read(LEVEL)


def test_a_title_is_passed_over_with_a_warning(read):
    with pytest.warns(RulekitWarning, match="my.level:1.*comment"):
        assert read("Level one\n" + LEVEL).state.find(0)["position"] == (0, 0)


def test_several_objects_in_a_cell_and_names_for_the_goal(read):
    task = read("&\n& = door color=red id=gate + player facing=(0, 1)\ngoal: not gate.locked")
    assert [(thing.cls, thing["position"]) for thing in task.state.objects] == [
        ("door", (0, 0)),
        ("player", (0, 0)),
    ]
    assert rulekit.plan(MODEL, task).status == "solved"


def test_a_world_of_one_row(read):
    model = parse_model("rulekit 1 class ball(x: int) action wait")
    assert [ball["x"] for ball in read("o..o\no = ball", model).state.objects] == [0, 3]
    with pytest.raises(RulekitError, match="one row"):
        read("o.\n.o\no = ball", model)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".D.#", ".D?#", r":2:3: `\?` is not in the legend"),
        (".D.#", "\n.D.#", ":3:1: the drawing breaks off"),
        (".D.#", ".D\t#", ":2:3: a tab"),
        (".D.#", ".DX#", ":2:3: the mark `X` names one cell"),
        ("= wall", "= wal", ":3:5: .*did you mean `wall`"),
        ("= wall", "= wall id=w", "two objects"),
        ("= wall", "= timer left=1", ":3:5: timer has no position"),
        ("color=red", "colour=red", ":5:10: .*did you mean `color`"),
        ("color=red", "color=3", ":5:10: `color` is symbol"),
        ("color=red ", "", ":5:5: door also needs a value for `color`"),
        ("locked", "position=(1, 1)", "already given by the drawing"),
        ("(-1, 0)", "(-1, 0", ":4:.*unexpected end"),
        ("X = mark", "X = mark\nX = wall", ":7:1: `X` is in the legend twice"),
        ("p.position", "p.place", ":7:.*place"),
        (GOAL, GOAL * 2, ":8:1: a level has one goal"),
        (DRAWING, "", "no drawing"),
        (LEGEND, "", "not a task"),
        pytest.param(".D.#", "#" * 250_000, ":1:1: this level has over 250,000 objects", id="too large"),
    ],
)
def test_a_mistake_is_located(read, old, new, message):
    with pytest.raises(RulekitError, match=message):
        read(LEVEL.replace(old, new))


@pytest.mark.filterwarnings("ignore::rulekit.errors.RulekitWarning")
@settings(max_examples=settings().max_examples * 3)
@given(st.integers())
def test_a_damaged_level_is_read_or_refused_at_a_line(read, seed):
    rng, tokens = Random(seed), re.findall(r"\w+|\s|.", LEVEL + "also: timer left=3 id=t")
    for _ in range(rng.randint(1, 3)):
        n = rng.randrange(len(tokens) + 1)
        stray = rng.choice([*tokens, *'`"+[;\t\x0c\u2028', "9" * 12, "true", "floor"])
        tokens[n : n + rng.choice([0, 1, 1, 3, 100])] = [stray] * rng.randrange(2)
    try:
        task = read("".join(tokens))
    except RulekitError as error:
        assert re.search(r"my\.level:\d+", str(error))
    else:
        assert MODEL.predict(task.state, "wait").most_likely() == task.state


@pytest.mark.parametrize(
    ("model", "task", "steps"),
    [
        ("doors", "doors.level", 12),
        ("doors", "doors.task.json", 3),
        ("minigrid-doorkey", "doorkey.level", 12),
    ],
)
def test_the_example_tasks_are_solved(examples, model, task, steps):
    assert len(rulekit.plan(examples / f"{model}.rules", examples / task).actions) == steps


def test_the_attributes_of_version_2(read):
    model = parse_model("""rulekit 2 class quay(at: int[2], price: number) action wait
        class ship(at: int[2], berth: quay?, draught: int?, hidden moored: bool = true)""")
    level = "QST\nQ = quay price=2.5 id=q\nS = ship berth=q draught=none\nT = ship draught=3 moored=false\n"
    assert plain_state(read(level, model).state) == [
        {"id": "q", "class": "quay", "at": [0, 0], "price": 2.5},
        {"id": 1, "class": "ship", "at": [1, 0], "berth": "q", "draught": None, "moored": True},
        {"id": 2, "class": "ship", "at": [2, 0], "berth": None, "draught": 3, "moored": False},
    ]
    for old, new, message in [("=q d", "=r d", "3.*no quay `r`"), ("=3", "=3.5", "4.*is int"), ("2.5", "none", "2")]:
        with pytest.raises(RulekitError, match=f"my.level:{message}"):
            read(level.replace(old, new), model)
