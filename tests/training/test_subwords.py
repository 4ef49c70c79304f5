"""Training with subwords: the table against fastText's plain one, and whole runs."""

import shutil
import signal
import threading
import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from distributed import Client, LocalCluster

import kaug
from kaug import KaugError
from kaug.corpus.vocabulary import Vocabulary
from kaug.settings.training import Training
from kaug.text import ngrams
from kaug.text.items import Kind
from kaug.training.parallel import hogwild, hot_rows
from kaug.training.state import State
from kaug.training.subwords import composing, parts, table
from kaug.training.subwords.sweeps import Sweeps
from tests.conftest import TOPICS
from tests.distribute.test_nodes import THREADS
from tests.training.test_training import SMALL, keeps_to_topics

SUBWORDS = SMALL | {"subwords": True}
WORDS = ["walk", "walked", "walking", "talked", "bananana", "für", "ночь", "a", "new_york"]


def buckets_of(word, settings):
    return ngrams.hashed([word], settings.min_n, settings.max_n, settings.buckets).buckets.tolist()


def ngrams_of(model):
    return model._contents.subwords


def nearest(model, unseen):
    [vector] = ngrams_of(model).compose([unseen])
    return model.index_to_key[np.argmax(model.vectors @ vector / np.linalg.norm(model.vectors, axis=1))]


def damped(changes):
    total = changes.sum(axis=0)
    return total * min(1, np.square(changes).sum() / np.square(total).sum())


@pytest.fixture(scope="module")
def trained(text):
    return kaug.train(text, **SUBWORDS)


@pytest.mark.parametrize(("buckets", "threads"), [(2_000_000, 1), (40, 3), (1, 2)])
def test_a_sweep_equals_one_on_a_row_for_each_bucket(buckets, threads):
    settings = Training.of(subwords=True, buckets=buckets, dim=20)
    keys = [*WORDS, "walk#VERB"]
    counts = np.arange(len(keys), 0, -1)
    items = Vocabulary(keys, np.array([Kind.WORD] * len(WORDS) + [Kind.LEMMA], np.uint8), counts)
    found = parts.find(items, settings)
    state = State.blank(len(keys), 0, 1, settings)
    state.table = np.zeros((len(found.sizes), state.inputs.shape[1]), np.float32)
    random = np.random.default_rng(0)
    first, changes = random.normal(size=(2, len(keys), 20))
    changes += random.normal(size=20)  # so that they agree in part
    state.vectors[:] = first
    state.context_vectors[:] = random.normal(size=state.shape)
    table.fill(state, found, items, None, settings)

    sweeps = Sweeps(found, state, counts.astype(float), threads, hot_count=0)
    composing.compose_first(sweeps.composer, len(keys), state.inputs)
    assert np.allclose(state.vectors, first, atol=1e-5)
    state.vectors[:] += changes
    changes[2] = sweeps.composer.is_composed[2] = 0  # a word that the sweep didn't meet
    axis = counts @ state.context_vectors
    axis /= np.linalg.norm(axis)
    sweeps.end(map)
    learned = table.finish(state, found, None, settings)

    word_buckets = [buckets_of(word, settings) for word in WORDS] + [[]]
    rows_by_bucket = defaultdict(list)
    for row, own_buckets in enumerate(word_buckets):
        for bucket in own_buckets:
            rows_by_bucket[bucket].append(row)
    along = np.outer(changes @ axis, axis)
    expected = {
        bucket: damped(along[rows]) + damped((changes - along)[rows]) if changes[rows].any() else np.zeros(20)
        for bucket, rows in sorted(rows_by_bucket.items())
    }
    assert learned.kept.tolist() == list(expected)
    assert np.allclose(learned.read_rows(np.arange(len(expected))), list(expected.values()), atol=1e-4)
    for row, own_buckets in enumerate(word_buckets):
        moved = sum((expected[bucket] for bucket in own_buckets), changes[row]) / (len(own_buckets) + 1)
        assert np.allclose(state.vectors[row], first[row] + moved, atol=1e-4)


@pytest.mark.parametrize("objective", ["skipgram", "cbow"])
@pytest.mark.parametrize("threads", [1, 3])
def test_topics_are_learned_for_unseen_words_too(text, monkeypatch, objective, threads):
    monkeypatch.setattr(hot_rows, "_LEAST_VISITS", 900)  # about half of the words
    model = kaug.train(text, objective=objective, **SUBWORDS | {"threads": threads})
    assert keeps_to_topics(model)
    for unseen, topic in zip(["seaweed", "farmer", "townhall", "skyline"], TOPICS, strict=True):
        assert nearest(model, unseen) in topic


def test_tags_are_not_cut(tmp_path):
    (tmp_path / "tagged.txt").write_text("cows \x04cow#NOUN eat \x04eat#VERB grass \x04grass#NOUN\n" * 200)
    model = kaug.train(tmp_path / "tagged.txt", objective="cbow-tag", **SUBWORDS)
    assert len(model) == 6
    expected = {bucket for word in ("cows", "eat", "grass") for bucket in buckets_of(word, Training())}
    assert set(ngrams_of(model).kept.tolist()) == expected


def test_a_synonym_is_trained_in_sweeps_whose_text_lacks_it(sentences, tmp_path):
    text = [*sentences, *[["ocean", "farma", "farmb"]] * 5]
    assert kaug.train(text, **SUBWORDS).most_similar("ocean")[0][0] not in TOPICS[0]
    (tmp_path / "lexicon.txt").write_text("seaa: ocean\n")
    model = kaug.train(text, lexicon=tmp_path / "lexicon.txt", synonym_ratio=0.05, **SUBWORDS)
    assert model.most_similar("ocean")[0][0] in TOPICS[0]


def test_retrofitting_moves_words_and_leaves_the_ngrams(text, trained, tmp_path):
    (tmp_path / "lexicon.txt").write_text("seaa farma\n")
    model = kaug.train(text, lexicon=tmp_path / "lexicon.txt", retrofit=2, **SUBWORDS)
    assert model.similarity("seaa", "farma") > trained.similarity("seaa", "farma") + 0.3
    assert np.array_equal(ngrams_of(model).compose(["seaweed"]), ngrams_of(trained).compose(["seaweed"]))


def test_a_stop_and_a_resume_change_nothing(text, trained, tmp_path, monkeypatch, notices):
    train_slice = hogwild.train_slice
    calls = []

    def interrupting(*arguments):
        calls.append(arguments)
        if len(calls) == 40:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.2)
        return train_slice(*arguments)

    monkeypatch.setattr(hogwild, "train_slice", interrupting)
    with pytest.raises(KeyboardInterrupt):
        kaug.train(text, tmp_path / "m.zarr", **SUBWORDS)
    resumed = kaug.train(text, tmp_path / "m.zarr", **SUBWORDS)
    assert "Resuming from a checkpoint in epoch 2." in notices
    assert np.array_equal(resumed.vectors, trained.vectors)
    assert np.array_equal(ngrams_of(resumed).compose(["seaweed"]), ngrams_of(trained).compose(["seaweed"]))


def test_nodes_learn_as_well_as_one(text, trained, tmp_path):
    with LocalCluster(n_workers=2, **THREADS) as cluster, Client(cluster) as client:
        model = kaug.train(text, tmp_path / "m.zarr", nodes=2, on=client, **SUBWORDS | {"threads": 2})
    assert model.meta["summary"]["merging"]["sent_bytes"]
    assert keeps_to_topics(model)
    assert nearest(model, "farmer") in TOPICS[1]
    assert model.meta["summary"]["loss"][-1] == pytest.approx(trained.meta["summary"]["loss"][-1], rel=0.03)


@pytest.mark.parametrize("has_all_buckets", [False, True])
def test_a_run_starts_from_the_vectors_and_ngrams_of_another(text, has_all_buckets):
    options = SUBWORDS | {"buckets": 5000}
    start = kaug.train(text, **options)
    earlier = ngrams_of(start)
    if has_all_buckets:  # as fastText's files have
        whole = np.random.default_rng(0).normal(size=(5000, 24)).astype(np.float32)
        earlier = replace(earlier, kept=None, read_rows=whole.__getitem__)
        start = kaug.Model(replace(start._contents, subwords=earlier))
    more = [["seaa", "seab", "seaweed"]] * 100

    still = kaug.train(more, init=start, lr=1e-9, **options)
    assert np.allclose(still["seaa"], start["seaa"], atol=1e-5)
    sums, [count] = earlier.sums(["seaweed"])
    assert np.allclose(still["seaweed"], sums[0] / (count + 1), atol=1 / 24 / count)  # its own row is random
    unseen = ["seashore", "farmer"]
    assert np.allclose(ngrams_of(still).compose(unseen), earlier.compose(unseen), atol=1e-5)

    moved = ngrams_of(kaug.train(more, init=start, **options))
    assert not np.allclose(moved.compose(["seashore"]), earlier.compose(["seashore"]), atol=1e-3)
    assert np.array_equal(moved.compose(["town"]), earlier.compose(["town"]))


def test_other_ngrams_than_the_runs_are_left_out(text, trained, notices):
    model = kaug.train(text, init=trained, lr=1e-9, max_n=4, **SUBWORDS)
    assert np.allclose(model.vectors, trained.vectors, atol=1e-5)
    assert abs(ngrams_of(model).compose(["seaweed"])).max() < 1e-5
    assert any("n-grams are left out" in line for line in notices)


def test_words_too_short_for_any_ngram_are_trained(text):
    model = kaug.train(text, min_n=20, max_n=20, **SUBWORDS)
    assert keeps_to_topics(model)
    assert not ngrams_of(model).compose(["seaweed"]).any()


def test_room_is_needed_for_the_touched_buckets_alone(text, trained, tmp_path, monkeypatch):
    corpus = kaug.prepare(text, tmp_path / "corpus.zarr")
    row_bytes = 4 * 24
    without_ngrams = 4 * len(trained) * row_bytes
    ngram_bytes = len(ngrams_of(trained).kept) * row_bytes
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=without_ngrams + ngram_bytes - 1))
    with pytest.raises(KaugError, match=r"no room.*n-grams"):
        kaug.train(corpus, tmp_path / "m.zarr", **SUBWORDS)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=without_ngrams + 2 * ngram_bytes))
    assert len(kaug.train(corpus, tmp_path / "m.zarr", **SUBWORDS)) == len(trained)


def test_settings_count_only_with_subwords():
    assert Training.of(subwords=False, min_n=2).recorded() == Training.of().recorded()
    assert not {"subwords", "min_n", "max_n", "buckets"} & set(Training.of().recorded())
    assert Training.of(subwords=True).recorded()["buckets"] == 2_000_000
    with pytest.raises(KaugError, match=r"min_n is for character n-grams\. Add --subwords"):
        Training.of(min_n=2)
    with pytest.raises(KaugError, match="min_n is 7, above max_n, 6"):
        Training.of(subwords=True, min_n=7)
