"""Logs as a business keeps them: kinds of table, roles of columns, labels, changes, and states as tasks."""

import json
import re
import shlex
from fractions import Fraction

import pandas as pd
import pytest

import rulekit
from rulekit import Action, RulekitError

pytestmark = pytest.mark.filterwarnings("ignore:.*had another re")


@pytest.fixture
def plant(examples):
    log = pd.read_csv(examples / "plant.csv", parse_dates=["Timestamp"])
    return log[log.Case.isin(log.Case.unique()[:10])]


@pytest.fixture
def read(tmp_path):
    def steps(text, encoding="utf-8", **layout):
        (tmp_path / "log.csv").write_bytes(text.encode(encoding))
        return [*rulekit.transitions(tmp_path / "log.csv", **layout)]

    return steps


def test_a_raw_log_needs_no_flag(plant):
    first, second, *_ = rulekit.transitions(plant)
    assert (first.action, first.reward, second.reward) == (Action("top up", ("T2",)), -80, -250)
    assert first.state.find("T1").attributes == {"status": "clean", "litres": 300, "size": 550, "rate": Fraction(5, 4)}
    assert first.state.find("SO-1").attributes == {"status": "open", "litres": 200, "tank": None}
    assert (second.next.find("SO-1").cls, second.next.find("SO-1")["tank"]) == ("order", "T1")


WRITERS = {
    "log.tsv": lambda log, path: log.to_csv(path, sep="\t", encoding="utf-16"),
    "log.csv": lambda log, path: log.to_csv(path, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S"),
    "shuffled.csv": lambda log, path: log.sample(frac=1, random_state=0).to_csv(path, index=False),
    "log.xlsx": lambda log, path: log.to_excel(path, startrow=3, startcol=1, index=False),
    "log.parquet": lambda log, path: log.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_table_reads_the_same(plant, tmp_path, name):
    WRITERS[name](plant, tmp_path / name)
    assert {*rulekit.transitions(tmp_path / name)} == {*rulekit.transitions(plant)}


@pytest.mark.parametrize("name", ["log.xlsx", "log.parquet"])
def test_a_damaged_table_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\3\4 cut off")
    with pytest.raises(RulekitError, match=f"{name}: cannot read this as"):
        next(rulekit.transitions(tmp_path / name))


def test_a_bad_cell_of_a_workbook_is_located(plant, tmp_path):
    log = plant.astype({"Cost": object})
    log.loc[5:9, "Cost"] = "#DIV/0! "
    log.to_excel(tmp_path / "log.xlsx", index=False)
    with pytest.raises(RulekitError, match=r"log.xlsx:7: column `Cost`"):
        next(rulekit.transitions(tmp_path / "log.xlsx"))


def test_one_odd_amount_does_not_make_the_cost_an_attribute(plant):
    log = plant.astype({"Cost": object})
    log.loc[6, "Cost"] = "€ 250.00"
    assert [*rulekit.transitions(log)] == [*rulekit.transitions(plant)]
    log.loc[6, "Cost"] = "about 250"
    with pytest.raises(RulekitError, match=r"DataFrame:7: column `Cost`: .*`about 250` here, but `250` on line 6"):
        next(rulekit.transitions(log))


def test_columns_that_are_left_out_may_share_a_heading(read):
    (step,) = read("action,n,note,note,bay,bay\nup,1,a,b,1,2\n,2,,,3,4\n", ignore="bay")
    assert step.next.objects[0].attributes == {"n": 2}


def test_a_western_code_page(read):
    (step,) = read("action;état\nprüfen;reçu à Zürich\n;vérifié\n", "cp1252")
    assert (step.action.name, step.next.objects[0]["état"]) == ("prüfen", "vérifié")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("B 1 2", ["B", "1", "2"]),
        ("01 1 2", ["01", "1", "2"]),
        ("EU NA US", ["EU", "NA", "US"]),
        ("1 NA 2.5", [1, None, Fraction(5, 2)]),
    ],
)
def test_a_column_is_labels_or_numbers_as_a_whole(read, cells, values):
    first, second = read("action,v\n" + "".join(f"go,{cell}\n" for cell in cells.split()))
    assert [state.objects[0]["v"] for state in (first.state, second.state, second.next)] == values


def test_cases_and_actions_are_labels(read):
    rows = [
        f"{case},{action},{n}" for case in ("01", "1", "NA") for n, action in enumerate(["null", "send by post", ""])
    ]
    steps = read("\n".join(["trace_id,action_id,n", *rows]))
    assert [step.action for step in steps] == [Action("null"), Action("send by post")] * 3


def test_a_declared_column_stays_an_attribute(tmp_path):
    model = rulekit.parse("rulekit 1 class world(cost: int) action buy rule buy for w: world then w.cost += 2")
    (tmp_path / "log.csv").write_text("action,cost\nbuy,1\nbuy,3\n,5\n")
    scores = rulekit.evaluate(model, tmp_path / "log.csv")
    assert (scores.transitions, scores.inexact, scores.wrong_rewards) == (2, 0, 0)


def test_a_log_of_changes_is_recognised_and_read(plant):
    kept = plant[plant.Type == "tank"].drop(columns=["Operator", "Remarks"])
    kept = kept.rename(columns={"Item": "id"}).assign(Activity=kept.Activity.str.replace(r" SO-\d+", "", regex=True))
    state = kept[["Status", "Litres"]]
    changed = (state != state.groupby([kept.Case, kept.id]).shift()).any(axis=1)
    changes = kept[changed | ~changed.groupby(kept.Timestamp).transform("any")]
    assert [*rulekit.transitions(changes, changes=True)] == [*rulekit.transitions(kept)]
    with pytest.warns(UserWarning, match="read it with --changes"):
        [*rulekit.transitions(changes)]


@pytest.mark.parametrize("flags", [[], ["--grid", "0.5"]])
def test_the_rules_keep_how_their_log_is_read(cli, tmp_path, flags):
    rows = [f"{lot},{'heat' if n < 4 else ''},{lot + n / 2},{lot * n % 3}" for lot in range(5) for n in range(5)]
    (tmp_path / "log.csv").write_text("\n".join(["Lot,Job,Degrees,Bay", *rows]))
    done = cli("learn", "log.csv", "--column", "case=Lot", "--column", "action=Job", "--ignore", "Bay", *flags)
    assert re.search(r"episode +Lot\n +action +Job\n +attributes +Degrees\n +ignored +Bay", done.stderr)
    assert "0.5" in done.stdout
    suggested = shlex.split(done.stderr.partition("Next: rulekit")[2])
    scores = json.loads(cli(*suggested, "--json").stdout)
    assert (scores["transitions"], scores["inexact"]) == (20, 0)


DEPOT = rulekit.parse("""rulekit 1 class tank(litres: int) action `top up`(t: tank)
# Measured in March.
# fired 999 times, right 999
rule `top up`(t) then t.litres += 200""")
LOG = "case,step,action,id,class,litres\na,4,top up Tank A,Tank A,tank,17\na,5,,Tank A,tank,217\n"


@pytest.mark.parametrize(("place", "litres"), [("@a:4", 217), ("@a", 417)])
def test_a_step_of_a_log_is_a_task(tmp_path, place, litres):
    (tmp_path / "log.csv").write_text(LOG)
    (only,) = rulekit.what_if(DEPOT, f"{tmp_path}/log.csv{place}", ["top up Tank A"]).outcomes
    assert only.state.find("Tank A")["litres"] == litres
    with pytest.raises(RulekitError, match="no step `9`; they go from 4 to 5"):
        rulekit.what_if(DEPOT, f"{tmp_path}/log.csv@a:9", [])


def test_a_report_has_the_examples_and_the_count_of_its_log(tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    rulekit.report(DEPOT, tmp_path / "page.html", tmp_path / "log.csv")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert re.findall(r"fired \d+ time", page) == ["fired 1 time"]
    assert "litres 17 → 217" in page and "Measured in March." in page


def test_a_late_slip_in_the_name_of_an_action_is_pointed_out(read, monkeypatch):
    monkeypatch.setattr("rulekit.api.sources.AUDITED_STEPS", 1)
    with pytest.warns(UserWarning, match="log.csv:4: .*`up` and `Up` differ only"):
        assert len(read("action,n\nup,0\nup,1\nUp,2\n,3\n")) == 3
