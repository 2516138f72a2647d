from rulekit.runtime.drawing import describe_changes, draw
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
