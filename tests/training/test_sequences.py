"""Walks, baskets and sessions against gensim, and the rule that tells them from text."""

import runpy
from functools import partial

import numpy as np
import pytest

import kaug
from kaug.settings.training import Training
from kaug.training import fit
from kaug.training.growth import growth
from tests.support.paths import REPOSITORY

_GENERATORS = runpy.run_path(str(REPOSITORY / "benchmarks" / "sequences.py"))
walks, baskets, sessions, purity = (_GENERATORS[name] for name in ("walks", "baskets", "sessions", "purity"))


def score(model):
    return purity(model.index_to_key, model.vectors)


def without_digits(sequences):
    letters = str.maketrans("0123456789", "abcdefghij")
    return [[key.translate(letters) for key in sequence] for sequence in sequences]


@pytest.fixture(scope="module")
def alice(tmp_path_factory):
    folder = kaug.demo_data(tmp_path_factory.mktemp("demo"))
    return kaug.prepare(folder / "books" / "carroll-alice.txt", folder / "alice.zarr")


@pytest.mark.parametrize(
    ("objective", "make"),
    [
        ("cbow", walks),
        ("cbow", partial(walks, links=30, mixing=0.7)),
        ("cbow", partial(baskets, items=5000, skew=1.2, count=15_000)),
        ("skipgram", partial(walks, nodes=500, starts=4, steps=20)),
        ("skipgram", partial(sessions, items=20_000, mixing=0.2, skew=1.2)),
    ],
    ids=["sparse graph", "dense graph", "baskets", "few walks", "sessions"],
)
def test_the_defaults_are_as_good_as_gensims(gensim, objective, make):
    sequences = make(1)
    peer = gensim.Word2Vec(sequences, sg=objective == "skipgram", vector_size=64, workers=1).wv
    model = kaug.train(sequences, objective=objective, dim=64, threads=1)
    assert score(model) > score(peer) - 0.025


def test_skipgram_draws_enough_noise_for_baskets(gensim):
    """With as few noise rows as a language needs, it trails gensim here."""
    leads = []
    for seed in (1, 2, 3):
        sequences = baskets(seed, items=5000, skew=1.2, count=15_000)
        peer = gensim.Word2Vec(sequences, sg=1, vector_size=64, workers=1, seed=seed).wv
        model = kaug.train(sequences, objective="skipgram", dim=64, threads=1, seed=seed)
        leads.append(score(model) - score(peer))
    assert np.mean(leads) > 0


@pytest.mark.parametrize(
    "make",
    [
        partial(walks, nodes=1000, groups=20, links=5, mixing=0.3, starts=1, steps=20),
        partial(baskets, skew=0, mixing=0.6),
    ],
    ids=["few visits", "a weak pattern"],
)
def test_cbow_is_sped_up_where_word2vecs_start_would_be_too_slow(make):
    assert score(kaug.train(make(1), objective="cbow", dim=64, threads=1)) > 0.8


def test_a_given_rate_is_obeyed():
    train = partial(kaug.train, walks(1), objective="cbow", dim=16, threads=1)
    usual = train()
    assert usual.meta["summary"]["start"]["lr"] == 0.025
    assert np.array_equal(train(lr=0.025).vectors, usual.vectors)
    high = train(lr=0.05)
    assert high.meta["summary"]["start"]["lr"] == 0.05
    assert np.linalg.norm(high.vectors) > 1.1 * np.linalg.norm(usual.vectors)


def test_the_default_rate_stays_in_the_settings():
    assert Training.of(objective="cbow").recorded() == Training.of(objective="cbow", lr=0.05).recorded()


@pytest.mark.parametrize("copies", [1, 7])
def test_a_book_keeps_the_long_start_and_the_high_rate(alice, copies):
    model = kaug.train(list(alice) * copies, objective="cbow", dim=8, epochs=1, threads=1)
    assert model.meta["summary"]["start"] == {"language": True, "output_length": 1.5, "lr": 0.05}


@pytest.mark.parametrize(
    "make",
    [
        walks,
        partial(walks, nodes=1000, skew=1, starts=1, directed=True),
        partial(baskets, items=20_000, skew=1.1, count=5000),
        lambda seed: [sorted(basket) for basket in baskets(seed, items=20_000, skew=1.1, count=5000)],
        partial(sessions, items=500, mixing=0.2),
    ],
    ids=["walks", "one-way links", "baskets", "sorted baskets", "sessions"],
)
def test_items_with_names_are_not_taken_for_a_language(make, tmp_path):
    corpus = kaug.prepare(without_digits(make(1)), tmp_path / "corpus")
    assert not fit.trains_as_language(corpus, Training.of())


@pytest.mark.parametrize("mixing", [0.2, 0.5])
def test_growth_is_the_visits_times_the_second_eigenvalue(mixing, tmp_path):
    """Two items of a basket are both drawn from its group with the chance (1 - mixing) ** 2."""
    corpus = kaug.prepare(baskets(1, items=100, groups=4, mixing=mixing, skew=0, count=10_000, size=2), tmp_path / "c")
    settings = Training.of(sample=0, epochs=3)
    items, stream = fit.open_stream(corpus, settings)
    assert growth(stream, items.counts, settings) == pytest.approx(200 * 3 * (1 - mixing) ** 2, rel=0.15)
