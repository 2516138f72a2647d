import re
from pathlib import Path

from rulekit import limits

UNITS = {"": 1, "MB": 2**20, "GB": 2**30}


def test_the_manual_gives_every_limit_as_it_is():
    page = (Path(__file__).parents[2] / "docs/formats.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([A-Z_]+)` \| ([\d,]+) ?(\w*) \|", page, re.MULTILINE)
    stated = {name: int(number.replace(",", "")) * UNITS[unit] for name, number, unit in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
