"""The manual's `sh` and `python` blocks run, its `rules` blocks parse, and its links lead somewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulekit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run(command, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(command, cwd=folder, env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"sh", "python", "rules"} & dict(blocks(page)).keys()],
    ids=lambda page: page.stem,
)
def test_the_examples_of_a_page_work(page, tmp_path):
    """The Python blocks of a page are one program, which runs after its shell blocks."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for language, code in blocks(page):
        if language == "sh":
            run(["bash", "-euc", code], tmp_path)
        elif language == "rules" and code.startswith("rulekit"):
            rulekit.parse(code)
    if program := "\n".join(code for language, code in blocks(page) if language == "python"):
        run([sys.executable, "-c", program], tmp_path)


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_quick_start_script_runs(tmp_path):
    run([sys.executable, ROOT / "examples/quickstart.py"], tmp_path)
    assert (tmp_path / "out/domain.pddl").exists()


def test_the_notebook_runs():
    cells = json.loads((ROOT / "examples/plant.ipynb").read_text(encoding="utf-8"))["cells"]
    program = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    run([sys.executable, "-c", program], ROOT / "examples")


def test_every_public_name_is_documented():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in rulekit.__all__ if not re.search(rf"`{name}\b", page)] == []
    assert all(getattr(rulekit, name).__doc__ for name in rulekit.__all__)
