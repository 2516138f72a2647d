import csv
import gzip
import io
import warnings
from contextlib import suppress
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulekit
from rulekit.errors import RulekitError
from rulekit.formats.logs.log import read_logs
from rulekit.formats.logs.reading import Reading
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.catalog import make_world

pytestmark = pytest.mark.filterwarnings("error")

LOG = """\
episode,step,action,id,class,x,y,color,lit
0,0,left,0,player,3,2,1,true
0,0,left,1,wall,1,2,,
0,1,,0,player,2,2,1,false
0,1,,1,wall,1,2,,
"""
HEAD, *BODY = LOG.splitlines(keepends=True)
WALL = Object(1, "wall", {"position": (1, 2)})
STEP = Transition(
    State.of([Object(0, "player", {"position": (3, 2), "color": 1, "lit": True}), WALL]),
    Action("left"),
    State.of([Object(0, "player", {"position": (2, 2), "color": 1, "lit": False}), WALL]),
)


def read_log(source, grid=None, **layout):
    (log,) = read_logs([source], Reading.asked(grid, layout))
    return log.transitions()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.csv"

    def read(text, grid=None, **layout):
        path.write_bytes(text.encode())
        return list(read_log(path, grid, **layout))

    return read


def values(transition):
    return [dict(state.objects[0].attributes) for state in (transition.state, transition.next)]


SPELLINGS = {
    "clean": LOG,
    "windows": "\ufeff" + LOG.replace("\n", "\r\n"),
    "tabs": LOG.replace(",", "\t"),
    "decimal commas": "sep=;\n" + LOG.replace(",", ";").replace(";3;", ";3,0;"),
    "spaces": LOG.replace(",", " , "),
    "title": "Run 7, with an action log\n,,,\n\n" + HEAD.title() + "".join(BODY),
    "empty rows": HEAD + "\n,,,,,,,,\n# a note\n".join(BODY),
    "short and long rows": LOG.replace(",,\n", "\n").replace("true", "TRUE,,,"),
    "joined": HEAD + HEAD.join(BODY),
    "reversed": HEAD + "".join(reversed(BODY)),
    "action on one row": LOG.replace("left,0", ",0"),
    "unused last action": LOG.replace("1,,0", "1,right,0"),
    "every tenth frame": LOG.replace("0,1,,", "0,10,,"),
    "pandas": """\
,Unnamed: 0,episode,step,action,id,class,position,color,lit
0,0,0,0.0,left,0,player,"(np.int64(3), np.int64(2))",1.0,True
1,1,0,0.0,left,1,wall,"[1, 2]",NaN,<NA>
2,2,0,1.0,NaN,0.0,player,[2. 2.],1e0,False
3,3,0,1.0,,1,wall,"(1, 2)",,
""",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reads_the_same(read, spelling):
    assert read(SPELLINGS[spelling]) == [STEP]


def test_a_compressed_log(tmp_path):
    path = tmp_path / "mon journal é.csv.gz"
    path.write_bytes(gzip.compress(LOG.encode()))
    (seen,) = read_log(path)
    assert (seen, seen.span.line) == (STEP, 2)


@given(st.randoms(use_true_random=False), st.sampled_from(",;\t"))
def test_a_world_survives_a_shuffled_log(read, rng, separator):
    steps = list(islice(make_world("doors:size=5,doors=2").transitions(rng.randrange(99)), 3))
    rows = [
        [episode, step, seen.action, thing.id, thing.cls, *thing["position"], thing.attributes.get("color")]
        for episode, seen in enumerate(steps)
        for step, state in enumerate([seen.state, seen.next])
        for thing in state.objects
    ]
    rows.sort(key=lambda _: rng.random())
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([HEAD.split(",")[:-1], *rows])
    assert read(text.getvalue()) == steps


def test_a_plain_table_is_one_object(read):
    first, second = read("level,mode,action,terminal\n1,idle,put b,0\n2,busy,,1\n5,idle,3.0,\n6,idle,,\n")
    assert values(first) == [{"level": 1, "mode": "idle"}, {"level": 2, "mode": "busy"}]
    assert (first.action, first.terminal) == (Action("put", ("b",)), True)
    assert (second.action, second.terminal, values(second)[0]["level"]) == (Action("3"), False, 5)


@pytest.mark.parametrize("action", ["push 7 box [1, -2]", "push(7, box, (1, -2))"])
def test_an_action_has_arguments(read, action):
    assert read(f"action;n\n{action};1\n;2\n")[0].action == Action("push", (7, "box", (1, -2)))


def test_columns_make_vectors(read):
    row = "1,2,3,4,5,6,7,8,9,axe,rope\n"
    (seen,) = read(f"action,x,y,z,dir_x,dir_y,v_1,v_0,hp_1,hp_2,bag_0,bag_1\ngo,{row},{row}")
    assert values(seen)[0] == {
        **{"position": (1, 2, 3), "dir": (4, 5), "v": (7, 6)},
        **{"hp_1": 8, "hp_2": 9, "bag_0": "axe", "bag_1": "rope"},
    }


def test_the_grid_rounds_only_attributes_with_fractions(read):
    (seen,) = read("action,x,y,lives\ngo,1,2,3\n,1.49,2,3\n", grid=0.5)
    assert values(seen) == [{"position": (2, 4), "lives": 3}, {"position": (3, 4), "lives": 3}]
    assert values(read("action,at\ngo,1.5\n,2.5\n", grid=1)[0]) == [{"at": 2}, {"at": 3}]
    with pytest.warns(UserWarning, match="`--grid` changed nothing"):
        assert read(LOG, grid=32) == [STEP]
    with pytest.raises(RulekitError, match="above 0"):
        read(LOG, grid=0)


def test_no_transition_spans_a_gap(read):
    with pytest.warns(UserWarning, match=r"log.csv:3: warning: left out this step.*\(1 such"):
        steps = read("step,action,n\n0,up,0\n1,up,1\n3,up,3\n4,,4\n")
    assert [values(seen) for seen in steps] == [[{"n": 0}, {"n": 1}], [{"n": 3}, {"n": 4}]]


def test_a_row_that_strays_from_its_episode_is_pointed_out(read):
    with pytest.warns(UserWarning, match="log.csv:5: warning: left out this step"):
        read(LOG.replace("0,1,,1", "#REF!,1,,1"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (LOG, "", "log.csv:1: found no header"),
        ("action", "move", "log.csv:1: found no header with a column `action`"),
        ("step", "turn", "log.csv:1: .* needs a column `step`"),
        ("lit", "Color", "log.csv:1: the header gives `color` twice"),
        ("lit", "position", "gives `position` twice"),
        ("3,2,1", "3,,1", "log.csv:2: column `y` needs a number for `position`, but is empty"),
        ("3,2,1", '3,2,"1,000"', "log.csv:2: column `color`: .* thousands or decimals"),
        ("3,2,1", "3,2,(1, 2)", "log.csv:2: .* a vector needs quotes"),
        ("3,2,1", '3,2,"(1, a)"', "is no vector"),
        ("3,2,1", "3,2,(1)", "may be negative or not"),
        ("3,2,1", "3,2,1e12", "past the largest integer"),
        ("3,2,1", "3,2,1e9999", "too large"),
        ("0,1,,1", "0,1,,0", "log.csv:5: step 1 has a row for object 0 on line 4"),
        ("0,1,,1", "0,total,,1", "log.csv:5: column `step` needs a whole number"),
        ("1,wall", "1,", "log.csv:3: column `class` is empty"),
        ("left,1", "right,1", "log.csv:3: this step has the action `right` here, but `left` on line 2"),
    ],
)
def test_a_fault_is_located(read, old, new, message):
    with pytest.raises(RulekitError, match=message):
        read(LOG.replace(old, new))


@given(
    st.integers(0, len(LOG)),
    st.integers(0, 9),
    st.text('",;\n\r\0()[].-e19x #'),
    st.sampled_from([None, 1e-9]),
)
def test_damage_gives_transitions_or_our_error(read, start, length, junk, grid):
    with suppress(RulekitError), warnings.catch_warnings(action="ignore"):
        steps = read(LOG[:start] + junk + LOG[start + length :], grid)
        assert all(seen.state.objects and seen.next.objects for seen in steps)


def test_none_among_ids_is_a_symbol_where_the_model_declares_one(tmp_path):
    model = rulekit.parse('rulekit 1\nclass job(on: symbol)\naction free\nrule free for j: job then j.on := "none"')
    (tmp_path / "log.csv").write_text("step,action,id,class,on\n0,free,a,job,a\n1,,a,job,none\n")
    assert rulekit.evaluate(model, tmp_path / "log.csv").inexact == 0


@pytest.mark.parametrize("dates", ["2026-01-05 NA 2026-01-01", "01/02/2026 03/01/2026 01/01/2026"])
def test_dates_that_are_no_clock_do_not_stop_a_log(dates, tmp_path):
    rows = (f"inc,{n},{date}" for n, date in enumerate(dates.split()))
    (path := tmp_path / "log.csv").write_text("\n".join(["action,x,due", *rows]))
    assert len([*rulekit.transitions(path)]) == 2
