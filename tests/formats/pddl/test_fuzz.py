"""No file gives a traceback: it is read, or refused at a line."""

import re
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulekit.errors import RulekitError
from rulekit.formats.pddl import read_domain, read_problem, read_trajectory, write_pddl
from rulekit.formats.rules import parse_model

pytestmark = pytest.mark.filterwarnings("ignore::rulekit.errors.RulekitWarning")

STORED = Path(__file__).with_name("stored")
STRAY = [
    *"()-=+*/<?;",
    "()",
    "(and)",
    "(or)",
    "?x",
    "object",
    "either",
    "not",
    "1/0",
    "-3",
    "0.5",
    "9" * 12,
    "rk-int",
]


def mutated(text, rng):
    """The text with a few words or whole forms dropped, repeated or replaced, or else cut off."""
    tokens = re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", text))

    def piece():
        start = end = rng.choice([place for place, token in enumerate(tokens) if token != ")"])
        while tokens[start : end + 1].count("(") > tokens[start : end + 1].count(")") and end < len(tokens):
            end += 1
        return slice(start, end + 1)

    for _ in range(rng.choice([1, 1, 2, 3])):
        place = piece()
        if place.start:
            tokens[place] = rng.choice([[], tokens[place] * 2, [rng.choice(STRAY)], *[tokens[piece()]] * 3])
    return " ".join(tokens[: rng.randrange(len(tokens))] if rng.random() < 0.05 else tokens)


def read_all(folder):
    model = read_domain(folder / "domain.pddl")
    assert parse_model(str(model), "model.rules") == model
    task = read_problem(folder / "problem.pddl", model)
    if (folder / "trajectory").exists():
        list(read_trajectory(folder / "trajectory", model))
    return model, task


@pytest.mark.parametrize("case", sorted(path.name for path in STORED.iterdir()))
@given(seed=st.integers(0, 2**32))
def test_a_damaged_file_is_read_or_refused_at_a_line(case, seed, tmp_path_factory):
    rng, folder = Random(seed), tmp_path_factory.mktemp("fuzz")
    files = sorted((STORED / case).iterdir())
    damaged = rng.choice([files[0], *files])
    for path in files:
        (folder / path.name).write_text(mutated(path.read_text(), rng) if path == damaged else path.read_text())
    try:
        write_pddl(*read_all(folder), "ppddl")
    except RulekitError as error:
        assert (error.span and error.span.line) or "cannot carry" in error.message


@pytest.mark.parametrize(
    "text", ["", "; only this", "()", "(define)", "rulekit 1", "{}", "(" * 5000, "(a" * 200 + ")" * 200]
)
@pytest.mark.parametrize("read", [read_domain, lambda path: list(read_trajectory(path))])
def test_a_file_of_another_kind_is_refused(saved, read, text):
    with pytest.raises(RulekitError, match=r"domain.pddl:1"):
        read(saved(text))


@pytest.mark.parametrize(
    ("text", "said"),
    [("(a b) " * 250_000, "600,000 words"), ("(:x ?y " * 200 + ")" * 200, "nested over 100"), (";" * 2**23, "4 MB")],
    ids=["words", "depth", "bytes"],
)
def test_a_file_past_a_limit_is_refused(saved, text, said):
    with pytest.raises(RulekitError, match=said):
        read_domain(saved(text))


def test_a_stored_export_keeps_its_meaning():
    model, task = read_all(STORED / "exported")
    outcomes = model.predict(task.state, "Sail [1,0]").outcomes()
    assert [(round(p, 9), state and state.find("Ark")["at"]) for p, state in outcomes] == [
        (0.7, (1, 0)),
        (0.2, (0, 0)),
        (0.1, None),
    ]
