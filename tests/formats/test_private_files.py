import os
import signal
import subprocess
import sys

import pytest

from memvet.formats.private_files import private_file

STOPPED_WRITER = """
import os, pathlib, sys
from memvet.formats import private_files
if sys.argv[2] == "False":
    private_files._open_linkable = lambda folder: None
with private_files.private_file(pathlib.Path(sys.argv[1]), replace=False) as stream:
    print("Prefers aisle seats", file=stream, flush=True)
    os.kill(os.getpid(), int(sys.argv[3]))
"""


@pytest.fixture(params=[True, False], ids=["linked", "copied"])
def can_link(request, monkeypatch):
    if not request.param:
        monkeypatch.setattr("memvet.formats.private_files._open_linkable", lambda folder: None)
    return request.param


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_writer_leaves_nothing(tmp_path, can_link, stop):
    arguments = map(str, [tmp_path / "export.jsonl", can_link, int(stop)])
    assert subprocess.run([sys.executable, "-c", STOPPED_WRITER, *arguments], check=False).returncode == -stop
    assert list(tmp_path.iterdir()) == []


def test_a_file_appears_whole_and_replaces_another_only_if_asked(tmp_path, can_link):
    path = tmp_path / "file"
    with private_file(path, replace=False) as stream:
        stream.write("first")
    with pytest.raises(FileExistsError), private_file(path, replace=False) as stream:
        stream.write("second")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("first", 0o600)
    with private_file(path, replace=True) as stream:
        os.fchmod(stream.fileno(), 0o640)
        stream.write("third")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("third", 0o640)
    assert list(tmp_path.iterdir()) == [path]
