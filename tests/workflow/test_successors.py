"""What a later job, or `kaug status`, makes of what an earlier job left."""

import subprocess
import sys

import pytest

import kaug
from kaug.io import files
from kaug.runtime import drafts, journal
from kaug.settings.corpus import Reading
from kaug.workflow.examining import examine
from kaug.workflow.resuming import workspace

HOLDING_A_WORKSPACE = """
import pathlib, sys
from kaug.io import locks
from kaug.runtime import journal
with locks.holding(pathlib.Path(sys.argv[2], "lock"), "busy"), journal.keeping(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_a_successor_reads_only_edited_sources_for_their_checksums(tmp_path, monkeypatch):
    sources = [tmp_path / "a.txt", tmp_path / "b.txt"]
    for source in sources:
        source.write_text(f"This is the text of {source.name}.")
    read = []

    def checksum(path):
        read.append(path.name)
        return files.checksum(path)

    def key():
        return examine(sources, Reading(), 1, checksum).key

    unsubmitted = key()
    read.clear()
    monkeypatch.setenv(journal.RUN_VARIABLE, str(tmp_path))
    assert key() == key() == unsubmitted
    assert read == ["a.txt", "b.txt"]

    sources[1].write_text("This is another text, which is longer.")
    assert key() != unsubmitted
    assert read == ["a.txt", "b.txt", "b.txt"]


def test_a_successor_removes_a_half_written_model_and_keeps_the_checkpoint(tmp_path):
    space = workspace.path_of(tmp_path / "m.zarr", "0" * 12)
    kept = space / "checkpoint-000000-000000001"
    draft = drafts.path_beside(space / "model")
    for folder in (kept, draft):
        folder.mkdir()
        (folder / "c.0.0").write_bytes(b"vectors")
    with workspace.opened(tmp_path / "m.zarr", "0" * 12):
        assert (kept / "c.0.0").exists()
        assert not draft.exists()


@pytest.mark.parametrize(("name", "locked"), [("m.zarr.partial-000000000000", "."), ("study", "stages")])
def test_status_shows_a_killed_run_as_dead_at_once(tmp_path, name, locked):
    folder = tmp_path / name
    (folder / locked).mkdir(parents=True)
    command = [sys.executable, "-c", HOLDING_A_WORKSPACE, folder, folder / locked]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        assert kaug.status(folder)[0]["state"] == "running"
        run.kill()
    assert kaug.status(folder)[0]["state"] == "dead"
