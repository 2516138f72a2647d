"""The cache of parse tables."""

import pickle

import pytest

from rulekit.formats import grammars


@pytest.fixture
def parser(tmp_path, monkeypatch):
    """Gives the parser as a new process would get it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delattr(pickle, "load")
    return lambda: grammars.grammar.__wrapped__("pddl")


def test_kept_tables_parse_as_fresh_ones_do(parser, examples):
    text = (examples / "ferry/signature.pddl").read_text(encoding="utf-8")
    fresh, kept = parser(), parser()
    assert fresh.source_path != kept.source_path == "<deserialized>"
    assert fresh.parse(text) == kept.parse(text)


@pytest.mark.parametrize(
    "damage", [lambda kept: kept[:-9], lambda kept: kept.replace(b"[0,", b"[1,"), lambda _: b"\xff"]
)
def test_damaged_tables_are_replaced(parser, tmp_path, damage):
    parser()
    (path,) = tmp_path.glob("rulekit/*")
    path.write_bytes(damage(path.read_bytes()))
    assert [parser().source_path == "<deserialized>" for _ in range(2)] == [False, True]
    assert [*tmp_path.glob("rulekit/*")] == [path]


def test_a_folder_that_cannot_be_written_only_costs_time(parser, tmp_path):
    (tmp_path / "rulekit").write_text("a file is in the way")
    assert parser().parse("(define)").children
