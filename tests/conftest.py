import gc
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Test workers share the cores.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each of hundreds of commands would compile the package again.
# A shell starts a background job with Ctrl-C ignored, which the commands that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("fuzz", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile("quick")


def pytest_collection_finish():
    """The libraries that are loaded by now hold a million objects, which each search for cycles would visit."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[1] / "examples"


@pytest.fixture
def cli(tmp_path):
    """Run the command in a scratch folder, and insist on its exit status and on no traceback."""

    def run(*arguments, status=0, input=None, **variables):
        done = subprocess.run(
            [sys.executable, "-m", "rulekit", *map(str, arguments)],
            cwd=tmp_path,
            input=input,
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "COLUMNS": "120", "PYTHONUTF8": "1", **variables},
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
