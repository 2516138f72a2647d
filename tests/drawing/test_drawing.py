from rulekit.drawing.glyphs import draw
from rulekit.drawing.words import describe_changes
from rulekit.logic.numbers import exact
from rulekit.runtime.state import Object, State

PLAYER = Object(0, "player", {"position": (0, 0), "dir": (1, 0)})
LEVEL = State.of([PLAYER, Object(1, "wall", {"position": (2, 1)}), Object(2, "door", {"position": (0, 1), "color": 1})])


def test_a_level_is_a_grid_with_a_legend():
    assert str(draw(LEVEL)).splitlines() == [
        "P→· ·",
        "D1· ██",
        "D1 door color=1",
        "P→ player dir=(1, 0)",
        "██ wall",
    ]


def test_a_path_is_drawn_with_arrows():
    trail = [LEVEL.updated([PLAYER.updated(position=cell)]) for cell in [(1, 0), (1, 1)]]
    assert str(draw(LEVEL, trail)).splitlines()[:2] == ["P→↓ ·", "D1● ██"]


def test_a_level_too_large_for_a_grid_is_listed():
    far = LEVEL.updated([PLAYER.updated(position=(10**9, 0))])
    assert (draw(far).rows, len(draw(far).notes)) == ([], 3)


def test_changes_are_told_a_line_each():
    after = LEVEL.updated([PLAYER.updated(dir=(0, 1))], add=[("sees", 0, 2)], delete=[LEVEL.find(1)])
    assert describe_changes(LEVEL, after) == [
        "player 0: dir (1, 0) → (0, 1)",
        "wall 1: deleted",
        "sees(0, 2)",
    ]


def test_new_objects_and_values_are_told_too():
    before = LEVEL.updated(values=[("funds", 1), ("toll", 2, 3)])
    after = before.updated([Object(3, "job", {"door": None})], values=[("funds", exact("0.7")), ("toll", 2, None)])
    assert describe_changes(before, after) == ["new job 3 door=none", "funds(): 1 → 0.7", "toll(2): 3 → none"]
    assert draw(after).notes == ["job 3 door=none", "funds()=0.7"]


def test_a_path_does_not_hide_which_object_it_starts_from():
    red, blue = (Object(n, "ball", {"x": 2 * n, "color": color}) for n, color in enumerate(["red", "blue"]))
    state = State.of([red, blue])
    assert str(draw(state, [state.updated([red.updated(x=1)])])).startswith("Br● Bb")


def test_a_reference_is_an_arc_in_a_notebook():
    state = State.of([Object("a", "job", {"next": "b"}), Object("b", "job", {"next": None})], values=[("<f>", 2)])
    html = state._repr_html_()
    assert html.count(">next</text>") == 1 and "next=none" in html and "&lt;f&gt;()=2" in html
