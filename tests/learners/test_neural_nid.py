"""Neural NID as its users meet it. The simulators are the judges."""

import runpy
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pytest

pytest.importorskip("torch")

import torch
from safetensors import safe_open
from safetensors.torch import save_file

import rulekit
from rulekit import NeuralNid, RulekitError, RulekitWarning
from rulekit.analysis.rollouts import rollout_error
from rulekit.api.neural import plot_network
from rulekit.experiments.neural_nid.splits import splits_of
from rulekit.formats.rules import parse_model
from rulekit.learners.neural_nid.settings import PAPER, RELIABLE, Schedule
from rulekit.learners.neural_nid.training import Training
from rulekit.runtime.state import Object, State
from rulekit.runtime.transition import Action, Transition
from rulekit.worlds.belts import Belts
from rulekit.worlds.catalog import make_world
from rulekit.worlds.incline import Incline

SMALL = replace(RELIABLE, restarts=RELIABLE.restarts[::8], schedule=replace(RELIABLE.schedule, steps=300))
BRIEF = replace(SMALL, schedule=replace(SMALL.schedule, steps=20))


def played(world, count, seed=0):
    return list(islice(world.transitions(seed), count))


def taught(transitions, preset=SMALL, **options):
    learner = NeuralNid(preset=preset, **options)
    for transition in transitions:
        learner.update(transition)
    return learner


def exact(predictor, transitions):
    return rollout_error(predictor, transitions).exact == 1


def alone(color, position):
    return [{"id": 0, "class": "thing", "color": color, "position": position}]


@pytest.fixture(scope="module")
def plane():
    return taught(played(Incline(), 1600))


def test_two_rules_are_exact_on_the_whole_test_split(plane):
    model = parse_model(str(plane.model()), "incline.rules")
    assert model == plane.model()
    assert len(model.rules) == 2
    assert exact(model, splits_of("incline").whole_test)


def test_the_network_itself_predicts_what_it_never_saw(plane):
    assert exact(plane, played(Incline(split="test"), 200))
    assert 0.9 < next(plane.predict(alone("yellow", 8), "step").outcomes())[0] < 1


def test_the_remarks_give_clusters_separation_fidelity_and_accuracy(plane):
    said = "\n".join(plane.remarks())
    for part in ("{green, yellow}, {purple, red}", "{0..5}, {6..11}", "silhouette 0.", "1,000 of 1,000"):
        assert part in said
    assert "right in 1,600 and the rules in 1,600" in said


def test_what_training_never_showed_does_nothing(plane):
    assert plane.predict(alone("green", 8), "jump").most_likely().find(0)["position"] == 8
    with pytest.warns(RulekitWarning, match="does not see thing 0"):
        assert plane.predict(alone("pink", 8), "step").most_likely().find(0)["position"] == 8


def test_a_state_of_another_shape_is_refused(plane):
    with pytest.raises(RulekitError, match=r"`position` of thing 0 is \(1, 2\)"):
        plane.predict(alone("green", [1, 2]), "step")


def test_swapping_two_rows_of_the_encoder_swaps_the_colours_in_the_rules(plane, tmp_path):
    plane.save(tmp_path / "trained.safetensors")
    with safe_open(tmp_path / "trained.safetensors", "pt") as file:
        tensors, metadata = file.get_tensors(), file.metadata()
    kinds = [str(kind) for kind in plane.fit().network.layout.kinds]
    rows = [kinds.index("yellow"), kinds.index("red")]
    tensors["network.Q"][0, rows] = tensors["network.Q"][0, rows[::-1]]
    save_file(tensors, tmp_path / "swapped.safetensors", metadata)

    swapped = NeuralNid.load(tmp_path / "swapped.safetensors").model()
    assert swapped == parse_model(str(plane.model()).replace('"yellow"', '"red"'), "expected.rules")
    assert exact(swapped, played(Incline(rolling="green+red", fixed="yellow+purple", split="all"), 200))


def test_a_loaded_network_is_the_saved_one(plane, tmp_path):
    plane.save(tmp_path / "net.safetensors")
    loaded = NeuralNid.load(tmp_path / "net.safetensors")
    assert (str(loaded.model()), loaded.remarks()) == (str(plane.model()), plane.remarks())
    assert loaded.predict(alone("yellow", 8), "step") == plane.predict(alone("yellow", 8), "step")
    with pytest.raises(RulekitError, match="cannot go on learning"):
        loaded.observe(alone("red", 1), "step", alone("red", 1))


def test_a_network_saved_by_release_0_1_still_loads():
    stored = NeuralNid.load(Path(__file__).with_name("incline-0.1.safetensors"))
    unseen = played(Incline(split="test"), 80)
    assert exact(stored, unseen)
    assert exact(stored.model(), unseen)


@pytest.mark.parametrize(("name", "said"), [("missing", "no such file"), ("", "is a directory")])
def test_a_network_file_that_cannot_be_read_is_named(tmp_path, name, said):
    with pytest.raises(RulekitError, match=f"cannot read this: {said}"):
        NeuralNid.load(tmp_path / name)


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda data: b"", "no whole safetensors file"),
        (lambda data: b"rulekit 1\nclass thing(position: int)\n", "no whole safetensors file"),
        (lambda data: data[:-9], "no whole safetensors file"),
        (lambda data: data.replace(b'"rulekit"', b'"another"', 1), "holds no network"),
        (lambda data: data.replace(b'version\\":1', b'version\\":2'), "later version"),
        (lambda data: data.replace(b'hidden\\":32', b'hidden\\":31'), "damaged"),
        (lambda data: data.replace(b"network.V", b"network.U"), "damaged"),
    ],
)
def test_a_bad_network_file_is_named(plane, tmp_path, spoil, said):
    path = tmp_path / "net.safetensors"
    plane.save(path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(RulekitError, match=f"net.safetensors: .*{said}"):
        NeuralNid.load(path)


def test_the_plot_has_all_its_panels(plane, tmp_path):
    plot_network(plane, tmp_path / "net.svg")
    picture = (tmp_path / "net.svg").read_text(encoding="utf-8")
    assert all(title in picture for title in ("Embeddings", "Learning curve", "The truth", "The network"))
    with pytest.raises(RulekitError, match=r"choose from \.png"):
        plot_network(plane, tmp_path / "net.txt")


def test_another_plane_with_other_colours_and_blockers():
    world = make_world("incline:length=17,ridge=7,rolling=a+b+c,fixed=d+e,blockers=fixed")
    model = taught(played(world, 1600)).model()
    assert len(model.rules) == 2
    assert exact(model, played(replace(world, split="test"), 1000))


def test_belts_are_exact_on_pairs_of_colour_and_region_that_training_never_showed():
    model = taught(played(Belts(), 2000), replace(SMALL, schedule=replace(SMALL.schedule, steps=500))).model()
    assert len(model.rules) <= 8
    assert exact(model, played(Belts(split="test"), 500))


def test_no_name_matters_and_a_needless_attribute_is_left_out():
    def renamed(state):
        return State.of(
            Object(f"o{t.id}", "crate", {"spot": t["position"] - 50, "hue": len(t["color"]), "new": new[t.id]})
            for t in state.objects
        )

    recording = []
    for n, seen in enumerate(played(Incline(fixed="red+aquamarine"), 1600)):
        new = [bool(n // 8 >> bit & 1) for bit in range(4)]
        recording.append(Transition(renamed(seen.state), Action("tick"), renamed(seen.next)))
    text = str(taught(recording).model())
    assert "t.hue in {5, 6}" in text
    assert "t.spot <= -45" in text
    assert "t.new" not in text


def test_chance_becomes_the_probabilities_of_outcomes():
    @dataclass(frozen=True, kw_only=True)
    class Sticky(Incline):
        def step(self, state, action, rng):
            return state.updated(thing for thing in super().step(state, action, rng).objects if rng.random() < 0.7)

    model = taught(played(Sticky(), 2000)).model()
    for start, end in ((3, 2), (8, 9)):
        chance, state = next(model.predict(alone("yellow", start), "step").outcomes())
        assert state.find(0)["position"] == end
        assert chance == pytest.approx(0.7, abs=0.06)
    assert model.predict(alone("purple", 8), "step").certain


def test_the_stated_fidelity_of_an_untied_network_is_what_the_evaluator_finds():
    learner = taught(played(Incline(), 400), replace(PAPER, maps="shifts", schedule=Schedule(200, 32, "adam", 0.05)))
    model, states = learner.model(), [seen.state for seen in played(Incline(split="all", steps=1), 400)]
    agreed = [learner.predict(s, "step").most_likely() == model.predict(s, "step").most_likely() for s in states]
    assert sum(agreed) / 400 == pytest.approx(learner.fit().distilled.faithful / 1000, abs=0.06)
    assert sum(agreed) > 320


def test_the_seed_alone_decides_the_bytes(tmp_path):
    def saved(seed, threads):
        torch.set_num_threads(threads)
        path = tmp_path / f"{seed}-{threads}.safetensors"
        taught(played(Incline(), 200), BRIEF, seed=seed).save(path)
        assert torch.get_num_threads() == threads
        return path.read_bytes()

    assert saved(0, threads=2) == saved(0, threads=1) != saved(1, threads=1)


def test_an_interrupted_training_still_gives_its_rules(monkeypatch):
    def losses(training, original=Training.losses):
        if len(training.curve) == 80:
            raise KeyboardInterrupt
        return original(training)

    monkeypatch.setattr(Training, "losses", losses)
    learner = taught(played(Incline(), 1600))
    with pytest.raises(KeyboardInterrupt):
        learner.model()
    assert len(learner.model().rules) == 2
    assert learner.progress() == {"step": 240}


def test_new_observations_are_trained_on():
    learner = NeuralNid(preset=BRIEF)
    assert not learner.model().rules
    for color in ("green", "red"):
        learner.observe(alone(color, 1), "step", alone(color, 2))
        assert str(learner.fit().network.layout.kinds[-1]) == color


@pytest.mark.parametrize(
    ("before", "action", "after", "said"),
    [
        (alone("red", 1), "step", alone("red", 1), "nothing moves"),
        (alone("red", 1), "step", alone("red", 9), "jumps from 1 to 9"),
        (alone("red", 1), "step", alone("blue", 2), r"changes \(color, position\); name the position"),
        (alone("red", 1), "step", alone("blue", 1), "`color` is not .* one integer"),
        (alone("red", 1), "step", [], "thing 0 disappears"),
        (alone("red", 1), ["push", 0], alone("red", 2), "`push` has arguments"),
        ({"objects": alone("red", 1), "facts": [["lit", 0]]}, "step", alone("red", 2), "relations"),
    ],
)
def test_data_that_does_not_fit_is_sent_to_another_method(before, action, after, said):
    learner = NeuralNid()
    learner.observe(before, action, after)
    with pytest.raises(RulekitError, match=f"{said}.*--method mdl"):
        learner.model()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"position": "positon"}, "did you mean `position`"),
        ({"kinds": ["colour"]}, "did you mean `color`"),
        ({"device": "abacus"}, "cannot use the device `abacus`"),
        ({"preset": "fast"}, "choose from reliable, paper"),
    ],
)
def test_bad_options_are_named(options, said):
    with pytest.raises(RulekitError, match=said):
        taught(played(Incline(), 50), **options).model()


def test_options_override_what_the_data_suggests():
    learner = NeuralNid(preset=BRIEF, position="x", kinds=["size"])
    cart = {"id": 0, "class": "cart", "x": 0, "fuel": 9, "size": 2}
    learner.observe([cart], "go", [{**cart, "x": 1, "fuel": 8}])
    with pytest.warns(RulekitWarning, match="will ignore: fuel"):
        assert "{size=2}" in learner.remarks()[0]


@pytest.mark.filterwarnings("ignore:.*dialect")
def test_the_example_carries_the_yellow_ball_over_the_ridge(examples, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(examples / "carry_the_yellow_ball.py"))
    assert "the yellow ball ends at 9." in capsys.readouterr().out
    assert "rolls" in (tmp_path / "pddl/domain.pddl").read_text()
    test_split = played(make_world("incline-agent:split=test"), 800)
    assert exact(names["model"], test_split)
    for to, name in (("pddl", "domain.pddl"), ("nid", "rules.dat")):
        rulekit.export(names["model"], to, to * 2)
        assert rulekit.evaluate(tmp_path / (to * 2) / name, test_split[:200]).inexact == 0


def test_a_deadline_ends_the_training():
    learner = rulekit.NeuralNid(preset="paper").fit(rulekit.transitions("incline", steps=40))
    learner.deadline = 0
    learner.restarts()
    assert learner.progress() == {"step": 500}
