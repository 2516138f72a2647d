import re
from pathlib import Path

import pandas as pd
import pytest

import rulekit
from rulekit import limits
from rulekit.formats.plans import read_plan

UNITS = {"": 1, "MB": 2**20, "GB": 2**30}


def test_the_manual_gives_every_limit_as_it_is():
    page = (Path(__file__).parents[2] / "docs/formats.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+) ?(\w*) \|", page, re.MULTILINE)
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}


@pytest.mark.parametrize(("suffix", "writer"), [("csv", "to_csv"), ("parquet", "to_parquet"), ("xlsx", "to_excel")])
def test_a_table_with_too_many_cells_is_refused(tmp_path, monkeypatch, suffix, writer):
    log = pd.DataFrame({"step": range(20), "action": "up", "floor": range(20)})
    getattr(log, writer)(path := tmp_path / f"log.{suffix}", index=False)
    assert len([*rulekit.transitions(path)]) == 19
    monkeypatch.setattr(limits, "TABLE_CELLS", 50)
    with pytest.raises(rulekit.RulekitError, match=rf"log\.{suffix}.* over the limit of 50 cells"):
        next(rulekit.transitions(path))


def test_stages_that_double_the_objects_are_stopped(monkeypatch):
    monkeypatch.setattr(limits, "CREATED_OBJECTS", 100)
    stages = "".join(f"rule go at stage {n} for c: cell then create cell(age = 0)\n" for n in range(1, 12))
    model = rulekit.parse(f"rulekit 2\nclass cell(age: int)\naction go\n{stages}")
    with pytest.raises(rulekit.RulekitError, match=r":10:.* creates over 100 objects"):
        model.predict([{"id": 0, "class": "cell", "age": 1}], "go")


@pytest.mark.parametrize(
    ("text", "message"),
    [("\n" * 11, "10 lines"), ("(a) " * 11, "10 steps"), ("(" + f"{'a' * 9000}\n" * 3 + ")", "missing")],
    ids=["lines", "steps", "open"],
)
def test_a_long_plan_is_refused(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(limits, "PLAN_STEPS", 10)
    (tmp_path / "plan").write_text(text)
    with pytest.raises(rulekit.RulekitError, match=message):
        read_plan(tmp_path / "plan")
