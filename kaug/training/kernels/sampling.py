"""What every objective draws its examples with: windows, synonyms and negative samples, here called noise.

The expected gradient is word2vec's (Mikolov et al. 2013, section 2.2). Noise is reused in two ways, which make
training quicker and the gradient's variance higher:

- The hidden vectors of a block share their noise rows. There are fewer rows than word2vec would draw, and each has
  a higher weight.
- A noise row, once drawn, serves several tiles while it is in the cache.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.jit.compiling import inner
from kaug.jit.simd import LANES, Lanes, copysign, load, row, splat, store
from kaug.training.kernels.draws import ONE, AliasTable, RandomState, draw, random_pair
from kaug.training.kernels.tiles import BLOCK, WIDTH, Tiles

# How many of word2vec's draws one noise row stands for
SKIPGRAM_NOISE_WEIGHT = 2.0  # about; at 2.4, analogies lose 0.01
CBOW_NOISE_WEIGHT = 2.5  # at most
SEQUENCE_NOISE_WEIGHT = 1.0  # on walks and baskets; at a language's weight, CBOW loses up to 0.04 and skip-gram 0.02

# How many blocks a noise row serves; a power of two
NOISE_USES = 8
TAG_NOISE_USES = 4  # in CBOW-tag, whose noise has more rare rows; at 8, the fit of verbs' arguments loses 0.008

ANTONYM = 1 << 30  # a flag on a row in `Sampler.synonyms`, for skip-gram
MOST_ITEMS = 32  # of a word and its tags; where there are more, each visit draws this many

_NOISE_DRAWN_AT_ONCE = 256  # so that their cache misses overlap
_PADDED_BYTES = 128  # of a thread's small arrays, so that no two threads write to one cache line

# The columns of `SamplerState.words`
ROW = 0
SENTENCE_START = 1  # as positions in `words`
SENTENCE_STOP = 2
SYNONYM_GROUP = 3

# The columns of `SamplerState.word_items`
FIRST_ITEM = 0  # as a position in `items`
ITEM_COUNT = 1
PART_OF_SPEECH = 2

# The elements of `SamplerState.counters`
RING_SLOT = 0  # the next one in `noise_ring`
NOISE_TAKEN = 1  # how many noise rows have been put in tiles
COPIES_LEFT = 2  # how many synonym copies of the present example are still to come
FRESH_SLOT = 3  # the next one in `fresh_noise`


class Sampler(NamedTuple):
    """The distributions of a run, which all threads share. A stored job has these fields by name.

    Attributes:
        window: The farthest neighbour on each side of a word.
        negative: Noise words for each prediction.
        noise: The noise distribution over the model's rows.
        synonyms: A distribution over rows for each synonym group.
        synonym_starts: (groups + 1) where each group starts in `synonyms`.
        parts: How many parts of speech are told apart. A row as part of speech p has the group `row * parts + p`.
        synonym_rate: The mean number of synonym copies of an example that has a word with synonyms.
        tags: Whether a word's tags are trained with it, as in CBOW-tag.
        cbow_noise_weight: How many of word2vec's draws one of CBOW's noise rows may stand for.
        skipgram_noise_weight: About how many one of skip-gram's stands for.
    """

    window: int
    negative: int
    noise: AliasTable
    synonyms: AliasTable
    synonym_starts: NDArray[np.int64]
    parts: int
    synonym_rate: float
    tags: bool = False
    cbow_noise_weight: float = CBOW_NOISE_WEIGHT
    skipgram_noise_weight: float = SKIPGRAM_NOISE_WEIGHT


class SamplerState(NamedTuple):
    """What one thread writes to while it draws examples.

    Attributes:
        words: (words, 4) some sentences after subsampling.
        items: (items) with tags, the rows of each of those words and of its tags.
        word_items: (words, 3) with tags, which of the `items` are each word's.
        noise_ring: The noise rows in use. Their number is odd, so that every slot is renewed in turn.
        fresh_noise: The rows that enter the ring next.
        counters: RING_SLOT, NOISE_TAKEN, COPIES_LEFT and FRESH_SLOT.
        predictions: For each hidden vector that is being drawn, the weight of the predictions that need noise.
        random: The random generator.
    """

    words: NDArray[np.int32]
    items: NDArray[np.int32]
    word_items: NDArray[np.int32]
    noise_ring: NDArray[np.int32]
    fresh_noise: NDArray[np.int32]
    counters: NDArray[np.int64]
    predictions: NDArray[np.float32]
    random: RandomState


class TileSize(NamedTuple):
    inputs: int
    outputs: int


def largest_tile(sampler: Sampler) -> TileSize:
    neighbours = WIDTH + 2 * sampler.window
    targets = WIDTH * MOST_ITEMS if sampler.tags else WIDTH
    most_predictions = max(sampler.window + 1, targets)
    noise = math.ceil(sampler.negative * most_predictions / sampler.skipgram_noise_weight) + BLOCK
    of_cbow_couple = BLOCK * math.ceil(targets / 2 * (1 + sampler.negative / sampler.cbow_noise_weight) / BLOCK)
    return TileSize(inputs=neighbours, outputs=max(max(neighbours, targets) + noise, 2 * of_cbow_couple))


def allocate(sampler: Sampler, longest_sentence: int) -> SamplerState:
    """One thread's state, with room for sentences of up to so many tokens."""
    # The ring is sized for a usual tile. One for words with very many tags would not fit in the cache.
    ring_size = 2 * largest_tile(sampler._replace(tags=False)).outputs
    if sampler.tags:
        ring_size *= 2
    return SamplerState(
        words=np.zeros((longest_sentence, 4), np.int32),
        items=np.zeros(longest_sentence + MOST_ITEMS, np.int32),
        word_items=np.zeros((longest_sentence, 3), np.int32),
        noise_ring=np.zeros(ring_size + 1, np.int32),
        fresh_noise=np.zeros(_NOISE_DRAWN_AT_ONCE, np.int32),
        counters=np.zeros(_PADDED_BYTES // 8, np.int64),
        predictions=np.zeros(_PADDED_BYTES // 4, np.float32),
        random=np.zeros(_PADDED_BYTES // 8, np.uint64),
    )


@inner
def reseed(sampler: Sampler, state: SamplerState, seed: int) -> None:
    """Make all draws that follow depend on `seed` alone."""
    state.random[0] = seed
    state.counters[RING_SLOT] = 0
    state.counters[NOISE_TAKEN] = 0
    state.counters[FRESH_SLOT] = 0
    _draw_noise(sampler, state.noise_ring, state.random)


@inner
def window(state: SamplerState, word: int, radius: int) -> tuple[int, int]:
    """Where the window around a position starts and stops in `state.words`. It keeps within the sentence."""
    start = max(state.words[word, SENTENCE_START], word - radius)
    stop = min(state.words[word, SENTENCE_STOP], word + radius + 1)
    return start, stop


@inner
def synonym_count(sampler: Sampler, state: SamplerState, word: int) -> int:
    """How many synonyms the word at a position has."""
    group = np.uint64(state.words[np.uint64(word), SYNONYM_GROUP])
    return sampler.synonym_starts[group + np.uint64(1)] - sampler.synonym_starts[group]


@inner
def draw_synonym(sampler: Sampler, state: SamplerState, word: int) -> int:
    """The row of a synonym to stand in for the word at a position (Ramirez-Echavarria et al., section 3).

    A word that has none stands for itself. It draws from the first slot all the same, which saves a branch.
    """
    count = synonym_count(sampler, state, word)
    first = sampler.synonym_starts[np.uint64(state.words[np.uint64(word), SYNONYM_GROUP])]
    synonym = draw(sampler.synonyms, first * (count > 0), count, state.random)
    own_row = np.int64(state.words[np.uint64(word), ROW])
    return synonym if count > 0 else own_row


@inner
def draw_copy_count(sampler: Sampler, state: SamplerState) -> int:
    """How many synonym copies an example gets: the rate, rounded up or down at random so that its mean stays."""
    return int(sampler.synonym_rate + random_pair(state.random)[0] / ONE)


@inner
def _draw_noise(sampler: Sampler, rows: NDArray[np.int32], random: RandomState) -> None:
    for index in range(len(rows)):
        rows[index] = draw(sampler.noise, 0, len(sampler.noise), random)


@inner
def add_noise(
    sampler: Sampler, state: SamplerState, tiles: Tiles, first: int, first_noise: int, stop: int, predictions: Lanes
) -> None:
    """Follow some targets with noise rows, and set the weights of both in the loss.

    For each hidden vector, the noise rows together weigh `negative` times its predictions.

    Args:
        first: Where the targets start in `tiles.outputs`.
        first_noise: Where they stop.
        stop: Where the noise rows are to stop.
        predictions: The weight of each hidden vector's predictions, as a `cycle`.
    """
    columns = tiles.weights.shape[1]
    noise_count = stop - first_noise
    noise_weights = predictions * np.float32(-sampler.negative / noise_count)
    weights = row(tiles.weights, 0)
    loss_weights = row(tiles.loss_weights, 0)
    for cell in range(first * columns, first_noise * columns, LANES):
        store(loss_weights, cell, copysign(load(weights, cell), 1))
    for cell in range(first_noise * columns, stop * columns, LANES):
        store(weights, cell, noise_weights)
        store(loss_weights, cell, splat(0))

    # Of the rows that are about to be taken from the ring, renew one in `uses`.
    uses = TAG_NOISE_USES if sampler.tags else NOISE_USES
    ring = state.noise_ring
    slot = state.counters[RING_SLOT]
    taken = state.counters[NOISE_TAKEN]
    index = -taken & (uses - 1)  # up to the next multiple
    while index < noise_count:
        fresh = state.counters[FRESH_SLOT]
        if fresh == 0:
            _draw_noise(sampler, state.fresh_noise, state.random)
        state.counters[FRESH_SLOT] = (fresh + 1) % _NOISE_DRAWN_AT_ONCE
        ring[np.uint32(slot + index) % np.uint32(len(ring))] = state.fresh_noise[np.uint64(fresh)]
        # A row that was just pushed away would flatter the loss, so only its first use counts, for all its uses.
        for cell in range((first_noise + index) * columns, (first_noise + index + 1) * columns):
            loss_weights[cell] = np.float32(-uses) * weights[cell]
        index += uses

    for output in range(np.uint64(first_noise), np.uint64(stop)):
        tiles.outputs[output] = ring[np.uint64(slot)]
        slot = slot + 1 if slot + 1 < len(ring) else 0
    state.counters[RING_SLOT] = slot
    state.counters[NOISE_TAKEN] = taken + noise_count
