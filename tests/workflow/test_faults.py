"""A fault at every step of every stage: each class of error, a full disk, and what a kill would leave.

A step is the rename by which a store or a file comes into being.
"""

import errno
import json
import os
import shutil
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import kaug
from kaug.corpus.annotation import parsing
from kaug.corpus.sources import plan
from kaug.runtime import drafts, errors, journal
from kaug.study import cells

KAUG_ERRORS = [
    errors.KaugError,
    *(each for each in errors.KaugError.__subclasses__() if each.__module__ == "kaug.runtime.errors"),
]
FAULTS = [
    *(kind("injected") for kind in KAUG_ERRORS if kind is not errors.OutdatedError),
    MemoryError("injected"),
    RuntimeError("injected"),
    KeyboardInterrupt("injected"),
    OSError(errno.ENOSPC, "No space left on device"),
]
MADE_ONCE = ("shard-", "parses-", ".parses-", "queries-")
# A copied lease would name this process, which lives on. Real kills are in test_survival.py.
NOT_COPIED = shutil.ignore_patterns(".status*", "*.lease")
TRAINING = {"dim": 8, "epochs": 2, "sample": 0, "threads": 1, "checkpoint_every": 1e-9}
STUDY = """
[corpus]
source = "text.txt"
[train]
dim = 8
epochs = 1
sample = 0
threads = 1
checkpoint_every = 1e-9
[evaluate]
pairs = []
[classify]
train = "posts.jsonl"
"""


class Saboteur:
    """Stands in for `os.rename` and `os.replace`, and fails at the first step that it has not let pass yet."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.passed = set()
        self.made = Counter()
        self.fault = self.failed_at = self.snapshot = None
        self.one_at_a_time = threading.Lock()  # a kill stops all threads, so none may go on during a snapshot
        for name in ("rename", "replace"):
            monkeypatch.setattr(os, name, self._wrapped(getattr(os, name)))

    def _wrapped(self, move):
        def moving(source, target):
            path = Path(target).absolute()
            inside_a_draft = any(map(drafts.is_draft, [path, *path.parents]))
            is_step = self.folder in path.parents and not inside_a_draft and path.name != journal.NAME
            if is_step and self.fault and path not in self.passed:
                if self.failed_at is None and self.snapshot:
                    shutil.copytree(self.folder, self.snapshot, symlinks=True, ignore=NOT_COPIED)
                self.failed_at = self.failed_at or path
                raise self.fault
            move(source, target)
            if is_step and path.name.startswith(MADE_ONCE):
                self.made[path] += 1

        def moving_in_turn(source, target):
            with self.one_at_a_time:
                moving(source, target)

        return moving_in_turn

    def attempt(self, job, fault, snapshot=None):
        """The step at which the job failed, or None if it has no step left."""
        self.fault, self.failed_at, self.snapshot = fault, None, snapshot
        try:
            job(self.folder)
        except BaseException:
            if self.failed_at is None:
                raise
        self.fault = None
        return self.failed_at


def newest_checkpoint(folder):
    """Its name; a finished model counts as newer than any."""
    is_finished = any(folder.glob("**/m.zarr")) or any(folder.glob("**/model-*.zarr"))
    return "~" if is_finished else max((path.name for path in folder.glob("**/checkpoint-*")), default="")


def prepare(folder):
    return list(kaug.prepare(folder / "text.txt", folder / "c.zarr", workers=1))


def annotate(folder):
    return list(kaug.prepare(folder / "prose.txt", folder / "c.zarr", annotate="en_core_web_sm", workers=1))


def train(folder):
    return kaug.train(folder / "text.txt", folder / "m.zarr", **TRAINING).vectors.tolist()


def classify(folder):
    result = kaug.classify(folder / "given.bin", folder / "posts.jsonl", work=folder / "work", workers=1)
    return result.neighbours.documents.tolist()


def run(folder):
    results = kaug.run(folder / "study.toml")
    if results.failures:
        raise kaug.KaugError(str(results.failures))
    return results.rows, kaug.load(results.models["model"]).vectors.tolist()


@pytest.fixture
def inputs(tmp_path, sentences, model, monkeypatch):
    """Small inputs that still make several shards, pieces of parses, checkpoints and blocks."""
    monkeypatch.setattr(plan, "PART_BYTES", 1500)
    monkeypatch.setattr(plan, "_REACH", 100)
    monkeypatch.setattr(parsing, "PIECE_CHARACTERS", 900)
    monkeypatch.setattr(cells, "_PATIENCE", 0)  # or a study would sit out each injected BusyError
    folder = tmp_path / "inputs"
    folder.mkdir()
    (folder / "text.txt").write_text("".join(" ".join(words) + "\n" for words in sentences[:60]))
    (folder / "prose.txt").write_text("".join(f"The cat ate {number} fish.\n" for number in range(90)))
    posts = [{"text": " ".join(words), "label": at % 4} for at, words in enumerate(sentences[:300])]
    (folder / "posts.jsonl").write_text("\n".join(map(json.dumps, posts)))
    (folder / "study.toml").write_text(STUDY)
    model.export(folder / "given.bin")
    return folder


@pytest.mark.parametrize(
    ("job", "expected_steps"),
    [
        (prepare, {"shard", "remap", "vocabulary", "c.zarr"}),
        (annotate, {".parses", "parses", "shard", "c.zarr"}),
        (train, {"shard", "checkpoint", "model", "m.zarr"}),
        (classify, {"search", "queries"}),
        (run, {"shard", "checkpoint", "model", "queries", "result", "report.html"}),
    ],
)
def test_no_fault_at_any_step_loses_finished_work(job, expected_steps, inputs, tmp_path, monkeypatch):
    unbroken = job(shutil.copytree(inputs, tmp_path / "unbroken"))
    folder = shutil.copytree(inputs, tmp_path / "faulty")
    saboteur = Saboteur(folder, monkeypatch)
    killed = []
    while step := saboteur.attempt(job, FAULTS[0], snapshot := tmp_path / f"killed-{len(killed)}"):
        killed.append(snapshot)
        for fault in FAULTS[1:]:
            before = newest_checkpoint(folder)
            saboteur.attempt(job, fault)
            assert newest_checkpoint(folder) >= before, (step, fault)
        saboteur.passed.add(step)

    assert expected_steps <= {path.name.partition("-")[0] for path in saboteur.passed}
    assert len(saboteur.made) > 1
    assert set(saboteur.made.values()) == {1}
    assert job(folder) == unbroken
    assert not list(folder.glob("**/*.partial-*"))

    for snapshot in killed:
        finished = {path for start in MADE_ONCE for path in snapshot.glob(f"**/{start}*") if not drafts.is_draft(path)}
        saboteur.folder = snapshot
        assert job(snapshot) == unbroken
        assert not finished & saboteur.made.keys()


def test_a_model_that_finds_its_output_taken_is_not_trained_again(text, tmp_path, monkeypatch):
    from kaug.workflow import training_run as stage

    def fit_while_the_output_is_taken(*arguments):
        (tmp_path / "m.zarr").write_text("someone else's")
        return fit(*arguments)

    fit = stage.fit
    monkeypatch.setattr(stage, "fit", fit_while_the_output_is_taken)
    with pytest.raises(kaug.KaugError, match="left alone"):
        kaug.train(text, tmp_path / "m.zarr", dim=8, epochs=1, threads=1)
    (tmp_path / "m.zarr").unlink()
    monkeypatch.setattr(stage, "fit", None)
    kept = kaug.train(text, tmp_path / "m.zarr", dim=8, epochs=1, threads=1)
    monkeypatch.undo()
    assert np.array_equal(kept.context_vectors, kaug.train(text, dim=8, epochs=1, threads=1).context_vectors)


def test_a_damaged_shard_in_a_workspace_is_made_again(inputs, monkeypatch):
    unbroken = list(kaug.prepare(inputs / "text.txt", inputs / "whole.zarr"))
    with monkeypatch.context() as patch:
        patch.setattr("kaug.io.storage.publish", None)
        with pytest.raises(TypeError):
            prepare(inputs)
    (chunk,) = inputs.glob("c.zarr.partial-*/*/shard-00001/tokens/c.0")
    chunk.write_bytes(b"")
    assert prepare(inputs) == unbroken


def test_a_mistake_that_finished_nothing_leaves_nothing(tmp_path):
    (tmp_path / "marks.txt").write_text("... !!! ???\n")
    (tmp_path / "binary.txt").write_bytes(bytes(100))
    with pytest.raises(kaug.KaugError):
        kaug.prepare(tmp_path / "binary.txt", tmp_path / "c.zarr")
    assert len(list(tmp_path.iterdir())) == 2
    for _ in range(2):  # what the first attempt keeps must not pass for a corpus
        with pytest.raises(kaug.KaugError, match="no words"):
            kaug.prepare(tmp_path / "marks.txt", tmp_path / "c.zarr")
