import gzip
import json
import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulekit
from rulekit import limits
from rulekit.errors import RulekitError, RulekitWarning


def state(x, **more):
    return [{"id": 0, "class": "bot", "at": [x, 0], **more}]


LINE = json.dumps({"state": state(0), "action": "go", "next": state(1)})


@pytest.fixture
def read(tmp_path):
    def read(text, name="log.jsonl", **options):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return list(rulekit.transitions(path, **options))

    return read


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "é b.JSONL.XZ"])
@pytest.mark.parametrize("world", ["doors", "blocks"])
def test_a_recording_reads_back_and_repeats_byte_for_byte(tmp_path, name, world):
    first, second = tmp_path / name, tmp_path / "again" / name
    for path in (first, second):
        rulekit.record(world, path, steps=30, seed=3)
    assert first.read_bytes() == second.read_bytes()
    assert list(rulekit.transitions(first)) == list(rulekit.transitions(world, steps=30, seed=3))


def test_a_bom_crlf_empty_lines_and_other_keys_change_nothing(read):
    assert read("\ufeff" + LINE[:-1] + ', "info": 0.5}\r\n\r\n' + LINE) == read(LINE + "\n" + LINE)


def test_a_list_of_one_and_a_whole_float_are_integers(read):
    (step,) = read(json.dumps({"state": state(0, n=[2]), "action": 3, "next": state(0, n=2.0)}))
    assert (step.state, step.action.name) == (step.next, "3")


def test_successive_states_make_transitions_within_an_episode(read):
    lines = [
        {"episode": 0, "state": state(0), "action": "go"},
        {"episode": 0, "state": state(1), "action": "go"},
        {"episode": 1, "state": state(7), "action": "go"},
        {"episode": 1, "state": state(8), "terminal": True},
    ]
    steps = read("\n".join(map(json.dumps, lines)))
    assert [(step.next.find(0)["at"][0], step.terminal) for step in steps] == [(1, False), (8, True)]


def test_a_grid_scales_every_value_of_an_attribute_that_has_fractions(read):
    (step,) = read(json.dumps({"state": state(1, n=1), "action": "go", "next": state(1.5, n=1)}), grid=0.5)
    assert (step.state.find(0)["at"], step.next.find(0)["at"], step.next.find(0)["n"]) == ((2, 0), (3, 0), 1)


def test_objects_that_appear_are_kept_and_qora_says_that_it_ignores_them(read):
    (step,) = read(json.dumps({"state": state(0), "action": "go", "next": [*state(0), {"id": 1, "class": "egg"}]}))
    assert step.next.find(1).cls == "egg"
    with pytest.warns(RulekitWarning, match="egg 1 appeared"):
        rulekit.learn([step], "qora")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (LINE[:30], "one JSON object on each line"),
        (LINE.replace('"state"', '"State"'), "in lower case"),
        (LINE.replace('"action": "go", ', ""), 'needs an "action"'),
        (LINE.replace('"class"', '"kind"'), 'needs an "id" and a "class"'),
        (LINE.replace("[1, 0]", "[1.5, 0]"), "`at` of object 0 holds 1.5.*--grid"),
        (LINE.replace("[1, 0]", "1" * 30), "integers go up to"),
        (LINE.replace("[1, 0]", "[" * 5000 + "]" * 5000), ""),
        (json.dumps({"state": state(0) * 2, "action": "go", "next": []}), "two objects"),
        (
            json.dumps({"state": {"objects": state(0), "facts": [["on", 4]]}, "action": "go"}),
            "no object's id",
        ),
    ],
    ids=lambda text: text[-20:],
)
def test_a_bad_line_is_named(read, line, message):
    with pytest.raises(RulekitError, match=rf"log.jsonl:2: .*{message}"):
        read(f"{LINE}\n{line}\n")


def test_an_attribute_that_changes_its_type_stops_learning_at_its_line(tmp_path):
    (tmp_path / "log.jsonl").write_text(LINE + "\n" + LINE.replace("[1, 0]", '"far"'))
    with pytest.raises(RulekitError, match=r"log.jsonl:2: `at` of bot 0 is symbol, but it was int\[2\]"):
        rulekit.learn(tmp_path / "log.jsonl")


def test_files_that_are_cut_off_or_not_text_are_refused(read):
    with pytest.raises(RulekitError, match=r"log.jsonl.gz:\d+: the file is cut off"):
        read(gzip.compress(f"{LINE}\n".encode() * 50)[:-12], "log.jsonl.gz")
    with pytest.raises(RulekitError, match=r"log.jsonl:1: this is not text"):
        read(LINE.encode() + bytes(range(256)))
    assert read(LINE.encode("utf-16")) == read(LINE)


@pytest.mark.parametrize(("key", "meant"), [("Next", "next"), ("next_state", "next"), ("done", "terminal")])
def test_a_key_that_was_meant_as_ours_is_pointed_out(read, key, meant):
    line = json.dumps({"state": state(0), "action": "go", key: state(1)})
    with pytest.warns(RulekitWarning, match=f':1: warning: the key "{key}" is ignored; did you mean "{meant}"'):
        read(f"{line}\n{line}\n")


def test_endless_empty_lines_are_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "EMPTY_LINES", 10)
    assert len(read(f"{LINE}{chr(10) * 11}" * 3)) == 3
    with pytest.raises(RulekitError, match=r"log.jsonl:12: there are over 10 empty lines"):
        read(LINE + "\n" * 12)


def test_a_line_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 2**20)
    with pytest.raises(RulekitError, match="over the limit of 1 MB"):
        read(gzip.compress(b"{" * 2**22), "log.jsonl.gz")


@pytest.mark.filterwarnings("ignore::rulekit.errors.RulekitWarning")
@settings(max_examples=settings().max_examples * 3)
@given(st.integers())
def test_a_damaged_recording_is_read_or_refused_at_a_line(tmp_path_factory, seed):
    rng = Random(seed)
    relational = {"objects": state(0, s="a", b=True), "facts": [["on", 0, 0]]}
    line = {
        "state": relational,
        "action": ["put", 0],
        "next": relational,
        "terminal": False,
        "marginals": {"0": []},
    }
    tokens = re.findall(r'"\w*"|\w+|\S', json.dumps(line))
    junk = ["null", "{}", "[]", "[[]]", "1e999", "-1", "0.5", '""', '"\\ud800"', "true", '"id"', ""]
    tokens[rng.randrange(len(tokens))] = rng.choice(junk)
    path = tmp_path_factory.getbasetemp() / "fuzz.jsonl"
    path.write_text("".join(tokens))
    try:
        assert len(list(rulekit.transitions(path))) <= 1
    except RulekitError as error:
        assert re.search(r"fuzz.jsonl:1: ", str(error))


def lines(*steps):
    return "\n".join(json.dumps({"state": state(x), "action": "go", **more}) for x, more in steps)


def moves(transitions):
    return [(t.state.find(0)["at"][0], t.next.find(0)["at"][0]) for t in transitions]


def test_both_forms_of_line_may_mix(read):
    assert moves(read(lines((0, {}), (1, {"next": state(2)}), (7, {}), (8, {})))) == [(0, 1), (1, 2), (7, 8)]


def test_episodes_may_take_turns(read):
    text = lines(*((x, {"episode": x // 10}) for x in (0, 1, 10, 11, 2, 12)))
    assert moves(read(text)) == [(0, 1), (10, 11), (1, 2), (11, 12)]


def test_an_ending_by_another_name_is_noticed_on_any_line(read):
    with pytest.warns(RulekitWarning, match=":2: .*done"):
        read(lines((0, {"next": state(1)}), (1, {"next": state(2), "done": True})))


def test_a_folder_may_have_a_colon_in_its_name(tmp_path):
    rulekit.record("walls", tmp_path / "run-10:30" / "a.jsonl", steps=3)
    assert len([*rulekit.transitions(str(tmp_path / "run-10:30"))]) == 3


def test_a_recording_is_not_written_under_the_name_of_a_table(tmp_path):
    with pytest.raises(RulekitError, match="is JSON Lines"):
        rulekit.record("walls", tmp_path / "a.parquet")
