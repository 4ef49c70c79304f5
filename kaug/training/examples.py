"""Drawing examples: sentences to words and synonyms, and those to tiles. Nothing here touches a vector.

The expected gradient is word2vec's. Its spread is traded against speed in three ways:
- Four neighbouring inputs share their noise rows, and each row counts for several of an input's draws.
- A noise row, once drawn, serves several tiles while it is in the cache.
- Skip-gram weighs a neighbour by its chance to be in the window, instead of drawing a radius. That removes
  about as much spread as the sharing adds.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.jit import inner
from kaug.training.draws import ONE, Aliases, State, bits, draw
from kaug.training.tiles import BLOCK, WIDTH, Tiles

NOISE_WEIGHT = 2.0  # about how many draws a noise row counts for; at 2.4, analogies lose 0.01
NOISE_USES = 8  # tiles that a noise row serves; a power of two
SURE = 1 << 31  # a word's chance to be kept is a share of this
TAG = 1 << 31  # stands in an entry in place of a row, plus the part of speech if the tag is a lemma


class Sampler(NamedTuple):
    """What is fixed for a whole run."""

    window: int
    negative: int
    noise: Aliases
    synonyms: Aliases
    synonym_starts: NDArray[np.int64]  # as in `knowledge.synonyms.Synonyms`
    parts: int
    synonym_rate: float  # synonyms for each occurrence of a word that has some


class Text(NamedTuple):
    """A shard, ready to train on."""

    tokens: NDArray[np.uint32]  # local ids
    entries: NDArray[np.uint32]  # (local ids, 2): the chance to be kept, and the row
    spans: NDArray[np.int64]  # (sentences, 2) in `tokens`, shuffled


class Run(NamedTuple):
    """One thread's sentences after subsampling. Among the items, each word is followed by its synonyms."""

    words: NDArray[np.int32]  # (words + 1, 4): ROW, its sentence's START and STOP among the words, its ITEM
    items: NDArray[np.int32]  # (items, 2): ROW, and its word's PLACE
    noise: NDArray[np.int32]  # a ring of drawn rows, of odd length, so that every slot is renewed in turn
    turn: NDArray[np.int64]  # the ring's next slot, and the number of rows taken
    pairs: NDArray[np.float32]  # how many pairs each input of the present tile has
    state: State


ROW, START, STOP, ITEM = range(4)
PLACE = 1
NO_TEXT = Text(np.zeros(0, np.uint32), np.zeros((0, 2), np.uint32), np.zeros((0, 2), np.int64))


def tile_limits(sampler: Sampler) -> tuple[int, int]:
    """The most inputs and outputs that one tile can have."""
    span = WIDTH + 2 * sampler.window
    noise = math.ceil(sampler.negative * max(sampler.window + 1, WIDTH) / NOISE_WEIGHT) + BLOCK
    return span * (1 + math.ceil(sampler.synonym_rate)), span + noise


def allocate(sampler: Sampler, longest: int) -> Run:
    """Room for sentences of up to `longest` tokens."""
    return Run(
        np.zeros((longest + 1, 4), np.int32),
        np.zeros((longest * (1 + math.ceil(sampler.synonym_rate)), 2), np.int32),
        np.zeros(2 * tile_limits(sampler)[1] + 1, np.int32),
        np.zeros(16, np.int64),  # this and the next two are padded, so that no two threads write to one cache line
        np.zeros(32, np.float32),
        np.zeros(16, np.uint64),
    )


@inner
def reseed(sampler: Sampler, run: Run, seed: int) -> None:
    """Make all that follows depend on `seed` alone."""
    run.state[0], run.turn[0], run.turn[1] = seed, 0, 0
    for slot in range(len(run.noise)):
        run.noise[slot] = draw(sampler.noise, 0, len(sampler.noise), run.state)


@inner
def _add_synonyms(sampler: Sampler, run: Run, word: int, part: int, items: int) -> int:
    """Ramirez-Echavarria et al., section 3: synonyms stand in the word's place, drawn by corpus count."""
    group = run.words[word, ROW] * sampler.parts + part
    first = sampler.synonym_starts[group]
    size = sampler.synonym_starts[group + 1] - first
    if size:
        for _ in range(int(sampler.synonym_rate + bits(run.state)[0] / ONE)):
            run.items[items, ROW], run.items[items, PLACE] = draw(sampler.synonyms, first, size, run.state), word
            items += 1
    return items


@inner
def fill(sampler: Sampler, text: Text, sentence: int, stop: int, run: Run) -> tuple[int, int, int]:
    """Fill `run` from `text.spans[sentence:stop]`. Returns the next sentence, and the numbers of words and items."""
    words = items = 0
    while sentence < stop and words + text.spans[sentence, 1] - text.spans[sentence, 0] < len(run.words):
        start = words
        for at in range(text.spans[sentence, 0], text.spans[sentence, 1]):
            token = text.tokens[np.uint64(at)]
            run.words[np.uint64(words), ROW], run.words[np.uint64(words), ITEM] = text.entries[token, 1], at
            words += (bits(run.state)[0] >> 1) < text.entries[token, 0]
        sentence += 1
        if words - start < 2:  # a lone word has no neighbour
            words = start
        for word in range(start, words):
            after = run.words[word, ITEM] + 1
            run.words[word, START], run.words[word, STOP], run.words[word, ITEM] = start, words, items
            run.items[items, ROW], run.items[items, PLACE] = run.words[word, ROW], word
            items += 1
            if sampler.synonym_rate:
                part = max(0, np.int64(text.entries[text.tokens[after], 1]) - TAG) if sampler.parts > 1 else 0
                items = _add_synonyms(sampler, run, word, part, items)
    run.words[words, ITEM] = items
    return sentence, words, items


@inner
def _window(run: Run, word: int, radius: int) -> tuple[int, int]:
    return max(run.words[word, START], word - radius), min(run.words[word, STOP], word + radius + 1)


@inner
def _add_noise(sampler: Sampler, run: Run, tiles: Tiles, first: int, at: int, most: float) -> int:
    """Fill a tile's last block with noise rows, which together weigh `negative` for each of an input's pairs."""
    wanted = max(int(sampler.negative * most / NOISE_WEIGHT) + BLOCK // 2, sampler.negative + BLOCK - 1)
    stop = first + (at - first + wanted) // BLOCK * BLOCK
    share, slot, taken = np.float32(-sampler.negative / (stop - at)), run.turn[0], run.turn[1]
    weights = share * run.pairs[0], share * run.pairs[1], share * run.pairs[2], share * run.pairs[3]
    for output in range(np.uint64(at), np.uint64(stop)):
        if taken % NOISE_USES == 0:
            run.noise[slot] = draw(sampler.noise, 0, len(sampler.noise), run.state)
        tiles.outputs[output] = run.noise[slot]
        for i in range(WIDTH):
            tiles.weights[output, i] = weights[i]
        slot, taken = slot + 1 if slot + 1 < len(run.noise) else 0, taken + 1
    run.turn[0], run.turn[1] = slot, taken
    return stop


@inner
def skipgram_tile(sampler: Sampler, run: Run, item: int, items: int, tiles: Tiles, tile: int) -> tuple[float, float]:
    """Four items against their neighbours. Returns the weights of the natural and of the synonym pairs."""
    inputs, outputs, radius = tiles.ends[tile, 0], tiles.ends[tile, 1], sampler.window
    last, slope = min(item + WIDTH, items) - 1, np.float32(1 / radius)
    low, high = _window(run, run.items[item, PLACE], radius)[0], _window(run, run.items[last, PLACE], radius)[1]
    for word in range(low, high):
        output = np.uint64(outputs + word - low)
        tiles.outputs[output] = run.words[np.uint64(word), ROW]
        for i in range(WIDTH):
            tiles.weights[output, i] = 0
    natural = every = most = 0.0
    for i in range(WIDTH):
        focus = min(item + i, last)  # the last tile of a run is filled up with inputs that weigh nothing
        place, pairs = run.items[focus, PLACE], np.float32(0)
        start, stop = _window(run, place, radius) if item + i <= last else (place, place)
        for word in range(start, stop):
            weight = slope * np.float32((radius + 1 - abs(word - place)) * (word != place))
            tiles.weights[np.uint64(outputs + word - low), i] = weight
            pairs += weight
        tiles.inputs[inputs + i], run.pairs[i] = run.items[focus, ROW], pairs
        natural, every, most = natural + pairs * (run.words[place, ITEM] == focus), every + pairs, max(most, pairs)
    tiles.ends[tile + 1, 0] = inputs + WIDTH
    tiles.ends[tile + 1, 1] = _add_noise(sampler, run, tiles, outputs, outputs + high - low, most)
    return natural, every - natural


@inner
def cbow_tile(sampler: Sampler, run: Run, word: int, words: int, tiles: Tiles, tile: int) -> tuple[float, float]:
    """Four centres against the items around them. Returns the numbers of natural and of synonym members."""
    inputs, outputs, radius = tiles.ends[tile, 0], tiles.ends[tile, 1], 1 + ((bits(run.state)[0] * sampler.window) >> 32)
    last = min(word + WIDTH, words) - 1
    low, high = run.words[_window(run, word, radius)[0], ITEM], run.words[_window(run, last, radius)[1], ITEM]
    for item in range(low, high):
        tiles.inputs[np.uint64(inputs + item - low)] = run.items[np.uint64(item), ROW]
    natural = every = 0
    for i in range(WIDTH):
        centre = min(word + i, last)
        start, stop = _window(run, centre, radius) if word + i <= last else (centre, centre + 1)
        for item in range(low, high):
            place = run.items[np.uint64(item), PLACE]
            member = (start <= place) & (place < stop) & (place != centre)
            tiles.members[np.uint64(inputs + item - low), i] = member
            every += member
        natural += stop - start - 1
        tiles.outputs[outputs + i], run.pairs[i] = run.words[centre, ROW], word + i <= last
        for target in range(WIDTH):
            tiles.weights[np.uint64(outputs + target), i] = run.pairs[i] * (target == i)
    tiles.ends[tile + 1, 0] = inputs + high - low
    tiles.ends[tile + 1, 1] = _add_noise(sampler, run, tiles, outputs, outputs + WIDTH, WIDTH)
    return natural, every - natural
