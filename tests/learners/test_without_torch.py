"""Without the `neural` extra, only training a network fails, and in one line."""

import subprocess
import sys

import pytest

import rulekit

ADVICE = 'run pip install ".[neural]"'


def python(code, *arguments, cwd):
    script = f"import sys; sys.modules['torch'] = None; {code}"
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, cwd=cwd)


@pytest.mark.parametrize("command", ["learn incline", "bench nid-rollouts"])
def test_a_command_says_how_to_get_it(command, tmp_path):
    done = python("from rulekit.cli.main import main; main()", *command.split(), cwd=tmp_path)
    [line] = done.stderr.strip().splitlines()
    assert ADVICE in line
    assert done.returncode == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "use",
    [
        lambda: rulekit.learn("incline"),
        lambda: rulekit.NeuralNid(),
        lambda: rulekit.NeuralNid.load("network.safetensors"),
        lambda: rulekit.train_baseline("mlp", "incline"),
    ],
)
def test_python_says_how_to_get_it(use, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(rulekit.RulekitError) as caught:
        use()
    assert ADVICE in str(caught.value)


def test_every_public_name_can_still_be_imported(tmp_path):
    assert python("from rulekit import *", cwd=tmp_path).stderr == ""
