import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from pygments.lexers import get_lexer_by_name, guess_lexer_for_filename
from pygments.token import Error, Keyword, Name, Operator, Text

import rulekit

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]

PROBE = """<script>
const shown = () => [...document.querySelectorAll(".frame")].filter((frame) => frame.offsetHeight);
const titles = () => shown().map((frame) => frame.querySelector("h3").textContent);
const seen = {start: titles()};
document.getElementById("next").click();
seen.next = titles();
document.getElementById("back").click();
seen.back = titles();
document.querySelector(".steps button:last-child").click();
seen.last = titles();
document.querySelector(".box.definition").dispatchEvent(new Event("mouseenter"));
seen.lit = document.querySelectorAll(".arrow.lit").length;
seen.pictures = [...document.querySelectorAll("[id^=rule-]")].map((card) => card.querySelectorAll("figure").length);
seen.fetched = performance.getEntriesByType("resource").length;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
seen.tags = [...new Set([...document.body.querySelectorAll("*")].map((element) => element.localName))];
seen.text = document.body.innerText;
document.documentElement.dataset.seen = encodeURIComponent(JSON.stringify(seen));
</script>"""

ODD = """rulekit 1
class `<i>bot</i>`(`[bold]n`: int, tag: symbol)
relation `<u>near`(`<i>bot</i>`, `<i>bot</i>`)
action `<em>[red]go`, `[/]{{7*7}}`
define `<s>low`(b: `<i>bot</i>`) = b.`[bold]n` < 2
# </pre><blockquote>a comment & [link=x]more</blockquote>
rule `<em>[red]go` for b: `<i>bot</i>` if `<s>low`(b) then b.`[bold]n` += 1, b.tag := "<q>", `<u>near`(b, b)
"""
ODD_STATE = [{"id": "<kbd>", "class": "<i>bot</i>", "[bold]n": 0, "tag": "</svg><var>"}]


@pytest.fixture
def browse(tmp_path):
    """What the probe finds in a page, in headless Chromium."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")

    def browse(name):
        probed = tmp_path / "probed.html"
        probed.write_bytes((tmp_path / name).read_bytes() + PROBE.encode())
        flags = [
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            f"--user-data-dir={tmp_path / 'profile'}",
            *QUIET,
        ]
        flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [chromium, *flags, "--dump-dom", probed.as_uri()]
        dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=240, check=True).stdout
        return json.loads(unquote(re.search(r'data-seen="(.*?)"', dom)[1]))

    return browse


@pytest.fixture
def odd(tmp_path):
    """Files whose names and comments look like HTML, Jinja and Rich markup."""
    goal = "exists b: `<i>bot</i>` (b.`[bold]n` = 2)"
    (tmp_path / "odd.rules").write_text(ODD)
    (tmp_path / "odd.json").write_text(json.dumps({"state": ODD_STATE, "goal": goal}))
    (tmp_path / "odd.jsonl").write_text(json.dumps({"state": ODD_STATE, "action": "<em>[red]go", "next": ODD_STATE}))


def test_the_report_in_a_browser(cli, browse, examples, tmp_path):
    model = tmp_path / "doors.rules"
    model.write_text((examples / "doors.rules").read_text().replace("+= (0, 1)", "+= (0, 1), p.color := 0"))
    cli("report", model, "doors", "--steps", 200, "--task", "doors", "-o", "report.html")
    assert not re.search(r'https?:|src=|href="[^#]|@import', (tmp_path / "report.html").read_text("utf-8"))
    seen, actions = browse("report.html"), rulekit.plan(model, "doors").actions
    assert seen["start"] == seen["back"] == ["The start"]
    assert seen["next"] == [f"Step 1 of {len(actions)}: {actions[0]}"]
    assert seen["last"] == [f"Step {len(actions)} of {len(actions)}: {actions[-1]}"]
    assert seen["lit"] == 5 + 4  # `blocked` reads five attributes, and four rules use it.
    assert seen["pictures"] == [3] * 5 and not seen["fetched"] and not seen["overflows"]
    wrong = rulekit.evaluate(model, "doors", steps=200).wrong
    for text in (f"{wrong} went against the rules", "player.color, line 26", "A door of another colour"):
        assert text in seen["text"]


def test_names_and_comments_stay_text_in_the_report(odd, cli, browse):
    cli("report", "odd.rules", "odd.jsonl", "--task", "odd.json")
    seen = browse("report.html")
    assert {"i", "u", "em", "s", "q", "kbd", "var", "blockquote"}.isdisjoint(seen["tags"])
    for text in ("</pre><blockquote>a comment & [link=x]more", "<i>bot</i> <kbd>", "{{7*7}}", "</svg><var>"):
        assert text in seen["text"]


def test_names_stay_text_in_the_terminal(odd, cli, tmp_path):
    (tmp_path / "other.rules").write_text(ODD.replace("+= 1", "+= 2"))
    assert "`[/]{{7*7}}`" in cli("check", "odd.rules").stderr
    for done in (
        cli("explain", "odd.rules", "odd.json", "--action", "<em>[red]go"),
        cli("diff", "odd.rules", "other.rules", status=1),
        cli("eval", "odd.rules", "odd.jsonl", "--errors"),
        cli("play", "odd.rules", "odd.json", input="<em>[red]go\n"),
    ):
        assert "<em>[red]go" in done.stdout and "[bold]n" in done.stdout


def test_the_same_report_twice_and_never_over_another_kind_of_file(examples, tmp_path):
    pages = tmp_path / "a.html", tmp_path / "b.html"
    for page in pages:
        rulekit.report(examples / "slippery-blocks.rules", page, "blocks", steps=50)
    assert pages[0].read_bytes() == pages[1].read_bytes()
    with pytest.raises(rulekit.RulekitError, match=r"name it \.html"):
        rulekit.report(examples / "doors.rules", tmp_path / "doors.rules")


def test_notebooks_get_html_in_which_names_stay_text(odd, examples, tmp_path):
    plan = rulekit.plan(tmp_path / "odd.rules", tmp_path / "odd.json")
    for thing in (rulekit.load(tmp_path / "odd.rules"), plan, *plan.states):
        assert "&lt;i&gt;bot" in thing._repr_html_()
        assert not re.search("<(i|u|em|kbd|var)>", thing._repr_html_())
    level = rulekit.play(examples / "doors.rules", "doors").state
    walls = re.findall(r"<title>wall at \((\d+), (\d+)\)", level._repr_html_())
    assert {(int(x), int(y)) for x, y in walls} == {wall["position"] for wall in level.group("wall")}


def test_pygments_finds_the_lexer_which_knows_every_token(examples):
    for path in [*examples.glob("*.rules"), examples.parent / "tests/stored/0.2/port.rules"]:
        text = path.read_text()
        tokens = list(guess_lexer_for_filename(path.name, text).get_tokens(text))
        assert "".join(piece for _, piece in tokens) == text
        assert {Error, Text}.isdisjoint(kind for kind, piece in tokens if piece)
    tokens = set(get_lexer_by_name("rules").get_tokens("rule `if` for x: y if x.rule"))
    assert {(Name.Decorator, "`if`"), (Keyword, "if"), (Name.Attribute, "rule")} <= tokens


def test_the_words_of_version_2_are_names_in_version_1(examples):
    def keywords(text):
        return {
            piece for kind, piece in get_lexer_by_name("rules").get_tokens(text) if kind in Keyword or kind in Operator
        }

    new = {"function", "number", "hidden", "with", "none", "abs", "first", "from", "by", "where", "cost", "create"}
    new |= {"max", "div", "mod", "reward", "min", "end", "else", "choose", "to"}
    assert new <= keywords((examples.parent / "tests/stored/0.2/port.rules").read_text())
    old = (
        f"rulekit 1 class c({', '.join(f'{word}: int' for word in new)}) action {', '.join(new)} rule end then nothing"
    )
    assert len(rulekit.parse(old).schema.actions) == len(new) and new.isdisjoint(keywords(old))
    assert {"min", "cost", "end", "number"}.isdisjoint(keywords("class c(min: int, cost: int, end: int, number: int)"))


def test_shell_completion(cli, monkeypatch):
    monkeypatch.setenv("_RULEKIT_COMPLETE", "complete_bash")
    for words, expected in (("rulekit ex", ["export", "explain"]), ("rulekit explain --ac", ["--action"])):
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(len(words.split()) - 1))
        assert cli().stdout.split() == expected


def test_a_report_on_version_2_takes_its_examples_from_the_data(examples, tmp_path):
    model = examples / "job-shop.rules"
    game, steps = rulekit.play(model, examples / "job-shop.task.json"), []
    for action in (["work"], ["assign", "bolt", "lathe"], ["work"]):
        steps.append((game.state, action, game.step(action)))
    rulekit.report(model, tmp_path / "shop.html", steps)
    page = (tmp_path / "shop.html").read_text(encoding="utf-8")
    assert "Does not fire on work, as seen in the data" in page and "none went against" in page
    assert "<title>the reward</title>" in page and "the step costs 1" in page
