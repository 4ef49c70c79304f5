"""Skip-gram's examples (Mikolov et al. 2013), with synonyms (Ramirez-Echavarria et al., section 3).

word2vec draws a radius for each word. Here each neighbour is weighted by its chance to be within that radius instead.
This removes about as much variance as sharing the noise adds.
"""

import numpy as np

from kaug.jit.compiling import inner
from kaug.jit.simd import LANES, cycle, row, splat, store
from kaug.training.kernels import sampling
from kaug.training.kernels.sampling import ANTONYM, COPIES_LEFT, ROW, Sampler, SamplerState
from kaug.training.kernels.tiles import BLOCK, INPUTS, OUTPUTS, WIDTH, Tiles

# A tile of synonyms has this much fewer noise rows, which pays for fetching the synonyms'. At 0.5, SimLex suffers.
_NOISE_SAVED_ON_SYNONYMS = 0.1


@inner
def draw_tile(
    sampler: Sampler, state: SamplerState, word: int, word_count: int, tiles: Tiles, tile: int
) -> tuple[int, float, float]:
    """Write one tile, for the words from position `word` of `state.words[:word_count]` on.

    The tile's inputs are the next four words, where each word is followed by the synonyms that stand in for it.
    Its targets are all words in their windows.

    Returns:
        The position to go on from, the weight of the natural pairs, and the weight of the synonym pairs.
    """
    first_input = tiles.starts[tile, INPUTS]
    first_output = tiles.starts[tile, OUTPUTS]
    radius = sampler.window
    weight_step = np.float32(1 / radius)
    for cell in range(0, WIDTH * (WIDTH + 2 * radius), LANES):
        store(row(tiles.weights, first_output), cell, splat(0))

    first_target = sampling.window(state, word, radius)[0]
    stop_target = first_target
    to_output = first_output - first_target  # from a position among the words to one among the outputs
    natural_pairs = 0.0
    synonym_pairs = 0.0
    most_pairs = 0.0
    for column in range(WIDTH):
        if word == word_count:  # the tile is filled up with inputs that weigh nothing
            tiles.inputs[first_input + column] = tiles.inputs[first_input]
            state.predictions[column] = 0
            continue

        window_start, stop_target = sampling.window(state, word, radius)
        pairs = np.float32(0)
        for neighbour in range(window_start, stop_target):
            closeness = (radius + 1 - abs(neighbour - word)) * (neighbour != word)
            weight = weight_step * np.float32(closeness)
            tiles.weights[np.uint64(neighbour + to_output), column] = weight
            pairs += weight
        state.predictions[column] = pairs
        most_pairs = max(most_pairs, pairs)

        if state.counters[COPIES_LEFT]:
            synonym = sampling.draw_synonym(sampler, state, word)
            tiles.inputs[first_input + column] = synonym & ~ANTONYM
            synonym_pairs += pairs
            if synonym & ANTONYM:  # the word's neighbours are an antonym's noise, and it needs no other
                state.predictions[column] = 0
                for neighbour in range(window_start, stop_target):
                    tiles.weights[np.uint64(neighbour + to_output), column] *= -1
            state.counters[COPIES_LEFT] -= 1
        else:
            tiles.inputs[first_input + column] = state.words[word, ROW]
            natural_pairs += pairs
            if sampler.synonym_rate:
                has_synonyms = sampling.synonym_count(sampler, state, word) > 0
                state.counters[COPIES_LEFT] = sampling.draw_copy_count(sampler, state) * has_synonyms
        word += state.counters[COPIES_LEFT] == 0

    for target in range(first_target, stop_target):
        tiles.outputs[np.uint64(target + to_output)] = state.words[np.uint64(target), ROW]
    most_pairs *= 1 - _NOISE_SAVED_ON_SYNONYMS * synonym_pairs / (natural_pairs + synonym_pairs)

    # Round to the nearest whole block, but take at least `negative` noise rows.
    noise_rows = int(sampler.negative * most_pairs / sampler.skipgram_noise_weight)
    wanted = max(noise_rows + BLOCK // 2, sampler.negative + BLOCK - 1)
    stop_output = first_output + (stop_target - first_target + wanted) // BLOCK * BLOCK
    predictions = cycle((state.predictions[0], state.predictions[1], state.predictions[2], state.predictions[3]))
    sampling.add_noise(sampler, state, tiles, first_output, stop_target + to_output, stop_output, predictions)
    tiles.starts[tile + 1, INPUTS] = first_input + WIDTH
    tiles.starts[tile + 1, OUTPUTS] = stop_output
    return word, natural_pairs, synonym_pairs
