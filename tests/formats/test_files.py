import errno
import os

import pytest

from rulekit.errors import RulekitError, RulekitWarning
from rulekit.formats.files import read_text, write_file


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_each_different_file_in_the_way_gets_its_own_backup(tmp_path):
    with pytest.warns(RulekitWarning, match="is kept as m.rules"):
        for text in ["one", "two", "two", "three"]:
            write_file(tmp_path / "m.rules", text)
    assert contents(tmp_path) == {"m.rules": "three", "m.rules.1.bak": "one", "m.rules.2.bak": "two"}


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_fails_half_way_leaves_the_old_file(tmp_path, failure):
    def chunks():
        yield "half"
        raise failure

    write_file(tmp_path / "m.rules", "my edit")
    with pytest.raises((RulekitError, KeyboardInterrupt)):
        write_file(tmp_path / "m.rules", chunks())
    assert contents(tmp_path) == {"m.rules": "my edit"}


def test_a_link_and_a_file_mode_survive(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    write_file(tmp_path / "link", "new", backup=False)
    assert (contents(tmp_path), (tmp_path / "real").stat().st_mode & 0o777) == (
        {"real": "new", "link": "new"},
        0o600,
    )


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").write_text("")
    for path in (tmp_path, tmp_path / "file" / "m.rules"):
        with pytest.raises(RulekitError, match="cannot write this"):
            write_file(path, "text")


def test_a_pipe_is_refused_rather_than_half_read(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RulekitError, match="this is a pipe"):
        read_text(tmp_path / "pipe")
