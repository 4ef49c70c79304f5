"""The sampler against the distributions that it should have."""

from typing import NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from kaug.training import encoding
from kaug.training.kernels import cbow, draws, sampling, shard, skipgram, subsampling, tiles
from kaug.training.kernels.tiles import BLOCK, COUPLE, OUTPUTS, SECOND_COUPLE, WIDTH

OBJECTIVES = ["skipgram", "cbow"]


@given(st.lists(st.lists(st.floats(1e-3, 1e3), max_size=30), min_size=1, max_size=4).filter(any))
def test_alias_tables_hold_their_distributions_exactly(groups):
    weights = np.concatenate(groups)
    starts = np.cumsum([0, *map(len, groups)])
    table = draws.alias_tables(np.arange(len(weights)), weights, starts)
    own_share = table[:, draws.THRESHOLD] / draws.ONE
    values = np.concatenate([table[:, draws.OWN_VALUE], table[:, draws.ALIAS]])
    slots_held = np.bincount(values, np.concatenate([own_share, 1 - own_share]))
    for start, group in zip(starts, groups, strict=False):
        np.testing.assert_allclose(
            slots_held[start : start + len(group)] * sum(group), np.multiply(group, len(group)), 1e-6, 1e-4
        )


@numba.njit
def draw_all_tiles(is_cbow, sampler, encoded, state, batch):
    """Returns the numbers of words and of tiles."""
    sampling.reseed(sampler, state, 7)
    _, word_count = subsampling.subsample(sampler, encoded, 0, len(encoded.spans), state)
    word = 0
    tile = 0
    while word < word_count:
        if is_cbow:
            word = cbow.draw_tile(sampler, state, word, word_count, batch, tile)[0]
        else:
            word = skipgram.draw_tile(sampler, state, word, word_count, batch, tile)[0]
        tile += 1
    return word_count, tile


def encode(sentences, size, keep=1.0, tags=(), rare=()):
    """Sentences of rows as a shard. Row r has the id r + 1, since 0 is the sentence break."""
    tokens = np.array([token for sentence in sentences for token in [*np.add(sentence, 1), 0]], np.uint32)
    is_tag = np.isin(np.arange(size), tags)
    thresholds = np.where(is_tag, 0, np.multiply(keep, shard.ALWAYS_KEPT))
    rows = np.where(np.isin(np.arange(size), rare), shard.NO_ROW, np.arange(size))
    entries = shard.make_entries(np.append(0, thresholds), np.append(0, rows)).astype(np.uint32)
    roles = np.append(shard.WORD, np.where(is_tag, shard.TAG, shard.WORD)).astype(np.uint8)
    return shard.EncodedShard(tokens, entries, roles, encoding.sentence_spans(tokens))


class Drawn(NamedTuple):
    words: np.ndarray  # the rows that subsampling kept
    positive: np.ndarray  # the summed weight of each (input, output) as an observed pair
    negative: np.ndarray  # and as a noise pair


def draw(
    objective,
    sentences,
    size,
    window=3,
    negative=5,
    noise=None,
    synonyms=None,
    rate=0.0,
    weight=None,
    **encoding_options,
):
    """What the sampler makes of sentences of rows. `synonyms` are those of row 0, with their weights."""
    encoded = encode(sentences, size, **encoding_options)
    noise = draws.alias_tables(np.arange(size), np.ones(size) if noise is None else noise, np.array([0, size]))
    synonyms = synonyms or {}
    starts = np.array([0] + [len(synonyms)] * size)
    aliases = draws.alias_tables(np.array(list(synonyms), int), np.array(list(synonyms.values()), float), starts)
    sampler = sampling.Sampler(window, negative, noise, aliases, starts, 1, rate, objective == "cbow-tag")
    if weight:
        sampler = sampler._replace(cbow_noise_weight=weight, skipgram_noise_weight=weight)

    token_count = len(encoded.tokens)
    largest = sampling.largest_tile(sampler)
    state = sampling.allocate(sampler, token_count)
    batch = tiles.allocate(objective, token_count, token_count * largest.inputs, token_count * largest.outputs)
    word_count, tile_count = draw_all_tiles(objective != "skipgram", sampler, encoded, state, batch)
    assert (np.diff(batch.starts[: tile_count + 1, :SECOND_COUPLE], axis=0) <= largest).all()
    assert not (batch.starts[: tile_count + 1, OUTPUTS:] % BLOCK).any()

    drawn = Drawn(state.words[:word_count, sampling.ROW], np.zeros((size, size)), np.zeros((size, size)))
    for tile in range(tile_count):
        inputs, outputs, _ = map(slice, batch.starts[tile], batch.starts[tile + 1])
        in_context = np.eye(WIDTH) if objective == "skipgram" else batch.in_context[inputs]
        weights = batch.weights[outputs]
        if objective != "skipgram":
            is_second = np.arange(outputs.start, outputs.stop) >= batch.starts[tile, SECOND_COUPLE]
            weights = np.tile(weights, 2) * np.repeat(np.stack([~is_second, is_second], axis=1), COUPLE, axis=1)
        cells = batch.inputs[inputs, None], batch.outputs[outputs]
        np.add.at(drawn.positive, cells, in_context @ weights.clip(0).T)
        np.add.at(drawn.negative, cells, in_context @ (-weights).clip(0).T)
    return drawn


def expected_pairs(sentences, size, window):
    """The paper's p(c) = (C - c + 1) / C, by brute force."""
    pairs = np.zeros((size, size))
    for sentence in sentences:
        for i, word in enumerate(sentence):
            for j, neighbour in enumerate(sentence):
                if i != j:
                    pairs[word, neighbour] += max(0, window - abs(i - j) + 1) / window
    return pairs


@given(
    st.lists(st.lists(st.integers(0, 8), min_size=1, max_size=25), min_size=1, max_size=6),
    st.integers(1, 12),
    st.integers(1, 20),
    st.sampled_from([sampling.SKIPGRAM_NOISE_WEIGHT, sampling.SEQUENCE_NOISE_WEIGHT]),
)
def test_skipgram_pairs_equal_brute_force(sentences, window, negative, weight):
    drawn = draw("skipgram", sentences, 9, window, negative, weight=weight)
    np.testing.assert_allclose(drawn.positive, expected_pairs(sentences, 9, window), atol=1e-4)
    np.testing.assert_allclose(drawn.negative.sum(1), negative * drawn.positive.sum(1), rtol=1e-4)


@pytest.mark.parametrize(("window", "negative"), [(1, 1), (3, 5), (8, 15)])
def test_cbow_contexts_follow_the_window(window, negative):
    sentences = [list(range(7)), [7, 8], [9]] * 3000
    drawn = draw("cbow", sentences, 10, window, negative)
    expected = expected_pairs(sentences[:3], 10, window)
    np.testing.assert_allclose(drawn.positive / 3000, expected, atol=0.03)
    assert not drawn.positive[expected == 0].any()
    np.testing.assert_allclose(drawn.negative.sum(1), negative * drawn.positive.sum(1), rtol=1e-4)


@given(
    st.lists(st.integers(0, 40), min_size=2, max_size=9),
    st.integers(1, 4),
    st.integers(1, 60),
    st.booleans(),
    st.sampled_from([sampling.CBOW_NOISE_WEIGHT, sampling.SEQUENCE_NOISE_WEIGHT]),
)
def test_a_cbow_tile_fits_its_room_and_gives_each_target_its_noise(tag_counts, window, negative, has_tags, weight):
    sentence = [item for count in tag_counts for item in [0] + [1] * count * has_tags]
    drawn = draw("cbow-tag" if has_tags else "cbow", [sentence], 2, window, negative, weight=weight, tags=[1])
    assert drawn.positive.any()
    np.testing.assert_allclose(drawn.negative.sum(1), negative * drawn.positive.sum(1), rtol=1e-4)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_noise_follows_its_distribution_for_every_input(objective):
    noise = np.array([100, 30, 10, 5, 1.0]) ** 0.75
    drawn = draw(objective, [[0, 1, 2, 3, 4, 0]] * 20_000, 5, noise=noise)
    np.testing.assert_allclose(
        drawn.negative / drawn.negative.sum(1, keepdims=True), [noise / noise.sum()] * 5, atol=0.01
    )


def test_subsampling_keeps_what_gensim_keeps(gensim):
    counts = np.array([30_000, 8000, 900, 100])
    peer = gensim.Word2Vec(vector_size=1, sample=0.01, min_count=1)
    peer.build_vocab_from_freq({str(row): count for row, count in enumerate(counts.tolist())})
    chances = encoding.keep_chances(counts, 0.01)
    np.testing.assert_allclose(chances, peer.wv.expandos["sample_int"] / 2**32, atol=1e-6)
    drawn = draw("skipgram", [[0, 1, 2, 3] * 1000] * 5, 4, keep=chances)
    np.testing.assert_allclose(np.bincount(drawn.words) / 5000, chances, atol=0.02)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("rate", [0.3, 2.5])
def test_synonyms_are_drawn_by_count_and_take_the_words_place(objective, rate):
    sentences = [[0, 1], [2, 1]] * 5000
    drawn = draw(objective, sentences, 6, synonyms={3: 60, 4: 30, 5: 10}, rate=rate)
    synonym_pairs = drawn.positive[3:, 1]
    assert synonym_pairs.sum() / 5000 == pytest.approx(rate, abs=0.02)
    assert chisquare(synonym_pairs, synonym_pairs.sum() * np.array([0.6, 0.3, 0.1])).pvalue > 0.001
    drawn.positive[3:, 1] = 0
    np.testing.assert_allclose(
        drawn.positive, expected_pairs(sentences, 6, 3), rtol=1e-5
    )  # no natural pair is lost or doubled


def test_an_antonym_is_trained_away_from_the_words_context():
    drawn = draw(
        "skipgram", [[0, 1]] * 4000, 4, noise=np.eye(4)[2] + 1e-9, synonyms={3 + sampling.ANTONYM: 1}, rate=0.5
    )
    assert not drawn.positive[3].any()
    assert drawn.negative[3].tolist() == pytest.approx([0, 2000, 0, 0], abs=100)


@pytest.mark.parametrize("rare", [(), (1,), (6, 3, 8)])
def test_cbow_tag_draws_one_item_of_each_neighbour_and_predicts_all_of_the_centres(rare):
    """A rare word's tags stay in its place, and a word with no known item leaves none."""
    words = [[0, 5], [1, 6, 7], [2], [3, 8], [4, 9, 10, 11]]
    sentence = [item for word in words for item in word]
    drawn = draw("cbow-tag", [sentence] * 3000, 12, window=2, tags=range(5, 12), rare=rare)
    known_items = [[item for item in word if item not in rare] for word in words]
    words = [word for word in known_items if word]
    expected = np.zeros((12, 12))
    near = expected_pairs([range(len(words))], len(words), 2)
    for (i, j), chance in np.ndenumerate(near):
        expected[np.ix_(words[i], words[j])] = chance / len(words[i])
    np.testing.assert_allclose(drawn.positive / 3000, expected, atol=0.035)
    assert not drawn.positive[expected == 0].any()  # nor are the centre's own items ever its context
    np.testing.assert_allclose(drawn.negative.sum(1), 5 * drawn.positive.sum(1), rtol=1e-4)


def test_a_word_decides_for_its_tags():
    drawn = draw("cbow-tag", [[0, 2, 1]] * 4000, 3, keep=np.array([0.25, 1, 1]), tags=[2])
    assert drawn.positive[1, 0] == drawn.positive[1, 2] == pytest.approx(1000, rel=0.1)


def test_every_one_of_very_many_tags_is_trained():
    drawn = draw("cbow-tag", [[0, *range(2, 101), 1]] * 300, 101, tags=range(2, 101))
    np.testing.assert_allclose(np.delete(drawn.positive[1], 1) / 300, sampling.MOST_ITEMS / 100, atol=0.11)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_reported_loss_weighs_noise_as_training_does(objective):
    noise = draws.alias_tables(np.arange(3), np.ones(3), np.array([0, 3]))
    sampler = sampling.Sampler(2, 5, noise, noise, np.zeros(1, np.int64), 1, 0.0)
    tokens = np.append(np.random.default_rng(0).integers(4, size=12_000), 0).astype(np.uint32)
    entries = np.array([[0, 0]] + [[shard.ALWAYS_KEPT, 0]] * 3, np.uint32)
    encoded = shard.EncodedShard(tokens, entries, np.zeros(4, np.uint8), encoding.sentence_spans(tokens))
    batch = tiles.allocate(objective, 3000, 20_000, 100_000)
    _, tile_count = draw_all_tiles(
        objective == "cbow", sampler, encoded, sampling.allocate(sampler, len(tokens)), batch
    )
    stop = batch.starts[tile_count, OUTPUTS]
    assert batch.loss_weights[:stop].sum() == pytest.approx(abs(batch.weights[:stop]).sum(), rel=0.02)
