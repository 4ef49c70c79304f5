"""Whole runs on one machine: what they learn, and how they stop, resume and fail."""

import json
import signal
import subprocess
import sys
import threading
import time
from unittest.mock import Mock

import numpy as np
import pytest

import kaug
from kaug import KaugError
from kaug.corpus import shards, vocabulary
from kaug.io import locks
from kaug.settings.training import Training
from kaug.training import stream
from kaug.training.parallel import hogwild, hot_rows
from kaug.workflow.resuming import workspace
from tests.conftest import TOPICS

SMALL = {"dim": 24, "epochs": 3, "sample": 0, "threads": 1}


def kept_parts(folder):
    """The finished parts in each thing that the folder holds, all of which must be unfinished work."""
    return [kaug.status(path)[0]["kept"][0]["parts"] for path in folder.iterdir()]


def keeps_to_topics(model):
    return all({key for key, _ in model.most_similar(word, topn=9)} < set(topic) for topic in TOPICS for word in topic)


@pytest.mark.parametrize("objective", ["skipgram", "cbow"])
@pytest.mark.parametrize(
    "options", [{}, {"threads": 3}, {"dim": 5, "window": 1, "negative": 1}, {"window": 40, "negative": 30}]
)
def test_topics_are_learned(text, objective, options):
    model = kaug.train(text, objective=objective, **SMALL | options)
    assert keeps_to_topics(model)
    loss = model.meta["summary"]["loss"]
    assert len(loss) == 3
    assert loss[-1] < loss[0]


@pytest.mark.parametrize("objective", ["skipgram", "cbow"])
def test_two_threads_with_private_hot_rows_lose_as_much_as_one(text, objective, monkeypatch):
    monkeypatch.setattr(hot_rows, "_LEAST_VISITS", 1100)
    monkeypatch.setattr(hogwild, "allocate_threads", Mock(wraps=hogwild.allocate_threads))
    options = SMALL | {"objective": objective, "epochs": 4}
    one, two = (kaug.train(text, **options | {"threads": threads}) for threads in (1, 2))
    *_, hot_count = hogwild.allocate_threads.call_args.args
    assert hot_count == 40
    assert keeps_to_topics(two)
    np.testing.assert_allclose(two.meta["summary"]["loss"][1:], one.meta["summary"]["loss"][1:], rtol=0.02)


def test_every_epochs_loss_is_the_same_on_one_thread_and_two(text, model):
    two = kaug.train(text, **SMALL | {"threads": 2})
    np.testing.assert_allclose(two.meta["summary"]["loss"], model.meta["summary"]["loss"], rtol=0.02)


def test_one_thread_and_a_seed_reproduce_exactly(text, model):
    assert np.array_equal(kaug.train(text, **SMALL).vectors, model.vectors)
    assert not np.array_equal(kaug.train(text, seed=2, **SMALL).vectors, model.vectors)


def test_a_run_that_was_taken_over_writes_nothing_more(text, tmp_path, monkeypatch):
    train_slice = hogwild.train_slice

    def losing_the_lease(objective, sampler, sentences, rate, thread):
        if rate:
            for lease in tmp_path.glob("*/*.lease"):
                lease.unlink()
                time.sleep(1)
        return train_slice(objective, sampler, sentences, rate, thread)

    monkeypatch.setattr(locks, "_BEAT_SECONDS", 0.05)
    monkeypatch.setattr(hogwild, "train_slice", losing_the_lease)
    with pytest.raises(KaugError, match="Another kaug"):
        kaug.train(text, tmp_path / "model.zarr", **SMALL)
    [folder] = tmp_path.iterdir()
    assert workspace.output_of(folder) == tmp_path / "model.zarr"
    assert not list(folder.rglob("checkpoint-*"))


@pytest.mark.parametrize("checkpoint_every", [600, 0.05])  # at 0.05, the stop comes in a pause for a checkpoint
@pytest.mark.parametrize("stop_after", [1, 17, 40])
def test_a_stop_and_a_resume_change_nothing(sentences, tmp_path, monkeypatch, stop_after, checkpoint_every):
    monkeypatch.setattr(shards, "SHARD_TOKENS", 9000)
    (tmp_path / "lexicon.txt").write_text("seaa farma\nseab townb skyb\n")
    options = SMALL | {"synonym_ratio": 0.1, "lexicon": tmp_path / "lexicon.txt"}
    corpus = kaug.prepare(sentences, tmp_path / "corpus.zarr")
    assert corpus.summary["shards"] == 4
    train_slice = hogwild.train_slice
    trained = []

    def counting(objective, sampler, sentences, rate, thread):
        trained.append(rate > 0)
        if sum(trained) == limit:
            time.sleep(0.1)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.2)
        return train_slice(objective, sampler, sentences, rate, thread)

    limit = -1
    monkeypatch.setattr(hogwild, "train_slice", counting)
    unbroken = kaug.train(corpus, **options)
    slices = sum(trained)
    limit = stop_after
    trained.clear()
    with pytest.raises(KeyboardInterrupt):
        kaug.train(corpus, tmp_path / "model.zarr", checkpoint_every=checkpoint_every, **options)
    assert not (tmp_path / "model.zarr").exists()
    limit = -1
    resumed = kaug.train(corpus, tmp_path / "model.zarr", **options)
    assert sum(trained) == slices
    assert np.array_equal(resumed.vectors, unbroken.vectors)
    assert resumed.meta["summary"]["loss"] == unbroken.meta["summary"]["loss"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus.zarr", "lexicon.txt", "model.zarr"]


def test_a_signal_that_a_training_thread_takes_stops_the_run(text, tmp_path, monkeypatch):
    train_slice = hogwild.train_slice
    rates = []

    def signalling(objective, sampler, sentences, rate, thread):
        if rate and len(rates) < 100:
            rates.append(rate)
            time.sleep(0.1)
            if len(rates) == 3:
                signal.raise_signal(signal.SIGINT)  # in this thread alone
        return train_slice(objective, sampler, sentences, rate, thread)

    monkeypatch.setattr(hogwild, "train_slice", signalling)
    with pytest.raises(KeyboardInterrupt):
        kaug.train(text, tmp_path / "model.zarr", **SMALL | {"epochs": 100})  # which are 100 slices at least
    assert len(rates) < 100
    assert list(tmp_path.glob("model.zarr.partial-*/checkpoint-*"))


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_command_resumes_to_the_same_vectors(text, tmp_path, command, sent):
    words = ["train", text, "-o", "m.zarr", "--dim", 24, "--epochs", 150, "--threads", 1, "--sample", 0]
    line = [sys.executable, "-m", "kaug", *map(str, words), "--checkpoint-every", "0.02"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tmp_path.glob("m.zarr.partial-*/checkpoint-*")):
            time.sleep(0.005)
        process.send_signal(sent)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode in {128 + signal.SIGTERM, -signal.SIGKILL}
    again = command(*words, "--json")
    assert "Resuming" in again.stderr
    assert len(json.loads(again.stdout)["loss"]) == 150
    assert np.array_equal(kaug.load(tmp_path / "m.zarr").vectors, kaug.train(text, **SMALL | {"epochs": 150}).vectors)


def test_a_finished_model_is_reused_and_never_silently_replaced(text, tmp_path, monkeypatch):
    first = kaug.train(text, tmp_path / "m.zarr", **SMALL)
    with pytest.raises(KaugError, match=r"other inputs or settings.*--overwrite"):
        kaug.train(text, tmp_path / "m.zarr", seed=5, **SMALL)
    with monkeypatch.context() as patch:
        patch.delattr(hogwild, "train_slice")
        assert np.array_equal(kaug.train(text, tmp_path / "m.zarr", **SMALL | {"threads": 2}).vectors, first.vectors)
    kaug.train(text, tmp_path / "m.zarr", seed=5, overwrite=True, **SMALL)
    assert kaug.load(tmp_path / "m.zarr").meta["settings"]["seed"] == 5


def test_a_model_that_cannot_be_saved_is_not_lost(text, model, tmp_path, monkeypatch):
    def full(*_, **__):
        monkeypatch.undo()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("kaug.model.store.write", full)
    with pytest.raises(OSError, match="No space"):
        kaug.train(text, tmp_path / "m.zarr", checkpoint_every=1e-4, **SMALL)
    assert list(tmp_path.glob("m.zarr.partial-*/checkpoint-*"))
    assert np.array_equal(kaug.train(text, tmp_path / "m.zarr", **SMALL).vectors, model.vectors)


def test_two_runs_cannot_share_a_workspace(tmp_path):
    with workspace.opened(tmp_path / "m.zarr", "0" * 12) as folder:
        with pytest.raises(KaugError, match="Another kaug"), workspace.opened(tmp_path / "m.zarr", "0" * 12):
            pass
        assert folder.exists()


def test_the_end_of_a_very_long_line_is_trained(tmp_path):
    (tmp_path / "line.txt").write_text(" ".join(f"f{number % 500}" for number in range(25_000)) + " x y" * 50)
    model = kaug.train(tmp_path / "line.txt", **SMALL | {"epochs": 10})
    assert model.get_vecattr("x", "count") == 50
    assert model["x"] @ model.context_vectors[model.key_to_index["y"]] > 1


def test_a_generator_is_read_once_and_gives_the_files_model(sentences, model):
    assert np.array_equal(kaug.train(iter(sentences), **SMALL).vectors, model.vectors)


@pytest.mark.parametrize(
    "source", [["the cat sat", "a dog ran"], ["the", "cat"], [["a", "b"], "c d"], [["a", 1]], [["a", None]], 7]
)
def test_strings_are_not_taken_for_token_lists(source):
    with pytest.raises(KaugError, match="token"):
        kaug.train(source, min_count=1)


def test_counts_beyond_32_bits(text, tmp_path, monkeypatch):
    """The shard stands for 2^24 copies of itself."""
    read = vocabulary._items
    scale = 1 << 24

    def scaled(store):
        items = read(store)
        return items._replace(counts=items.counts * (scale if store.folder.name.startswith("shard") else 1))

    monkeypatch.setattr(vocabulary, "_items", scaled)
    monkeypatch.setattr(stream, "_MOST_SLICE_WORDS", 1 << 40)
    corpus = kaug.prepare(text, tmp_path / "c.zarr")
    corpus.shard_words = [words * scale for words in corpus.shard_words]
    kaug.train(corpus, tmp_path / "m.zarr", **SMALL | {"sample": 0.01, "epochs": 8})
    model = kaug.load(tmp_path / "m.zarr")
    assert model.counts.min() > 2**32
    assert model.meta["summary"]["words"] == model.counts.sum() == corpus.summary["words"] * scale
    assert keeps_to_topics(model)


@pytest.mark.parametrize("objective", ["skipgram", "cbow"])
def test_divergence_names_the_rate_and_leaves_no_model(text, tmp_path, objective):
    with pytest.raises(KaugError, match=r"diverged in epoch 1.*rate 50 "):
        kaug.train(text, tmp_path / "m.zarr", objective=objective, lr=50, **SMALL | {"threads": 2})
    assert kept_parts(tmp_path) == [{"shards": 1}]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": 10**6}, "No word occurs 1,000,000 times"),
        ({"dim": 0}, "dim is 0"),
        ({"synonym_ratio": 1}, "synonym.ratio is 1"),
        ({"lr": float("nan")}, "lr is nan"),
        ({"objective": "glove"}, "'cbow' or 'cbow-tag'"),
        ({"preset": "best"}, "knowledge-paper"),
        ({"windw": 3}, "Did you mean 'window'"),
        ({"vector_size": 3}, "calls it 'dim'"),
        ({"threads": 0}, "out of range"),
    ],
)
def test_bad_settings(text, tmp_path, options, message):
    with pytest.raises(KaugError, match=message):
        kaug.train(text, tmp_path / "m.zarr", **options)
    assert kept_parts(tmp_path) == ([{"shards": 1}] if "No word occurs" in message else [])


def test_a_word_a_line_teaches_nothing():
    with pytest.raises(KaugError, match="No sentence kept two words"):
        kaug.train([["a"], ["b"]] * 10, **SMALL)


def test_the_papers_preset_yields_to_options():
    settings = Training.of(preset="knowledge-paper", epochs=2, dim=None)
    assert (settings.dim, settings.epochs, settings.sample, settings.synonym_ratio) == (300, 2, 0, 0.25)
    assert settings.rate(0.9) == 0.01


@pytest.mark.parametrize("name", ["start.bin", "start.txt", "start.zarr"])
def test_pretrained_vectors_are_the_start(text, tmp_path, name):
    vectors = np.random.default_rng(0).normal(size=(4, 10))
    start = kaug.Model.from_vectors(["SEAA", "Seab", "seab", "elsewhere"], vectors)
    (start.save if name.endswith("zarr") else start.export)(tmp_path / name)
    model = kaug.train(text, init=tmp_path / name, lr=1e-7, epochs=1)
    assert model.meta["summary"]["init"] == {"found": 2, "coverage": 0.05}
    np.testing.assert_allclose(model[["seaa", "seab"]], vectors[[0, 2]], atol=1e-3)
    with pytest.raises(KaugError, match=r"--dim is 300.*dimension 10"):
        kaug.train(text, init=tmp_path / name, dim=300)


def test_training_goes_on_from_both_matrices_of_a_model(text, model):
    more = kaug.train(text, init=model, **SMALL | {"epochs": 1})
    assert more.meta["summary"]["loss"][0] < model.meta["summary"]["loss"][0] - 0.1


def test_a_damaged_checkpoint_is_passed_over(text, model, tmp_path, monkeypatch, notices):
    with monkeypatch.context() as patch:
        patch.setattr("kaug.model.store.write", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            kaug.train(text, tmp_path / "m.zarr", checkpoint_every=1e-4, **SMALL)
    (chunk,) = tmp_path.glob("m.zarr.partial-*/checkpoint-*/context/c.0.0")
    chunk.unlink()
    assert np.array_equal(kaug.train(text, tmp_path / "m.zarr", **SMALL).vectors, model.vectors)
    assert any("passed over" in line for line in notices)
