"""The costs from query words to all the documents' words, and a cache of them.

Queries share most of their words, so a word's costs are computed once and kept while there is room.
Every cost is rounded down, which keeps the bounds that are made of it valid. The exception is a word's cost to itself,
which is the highest there is: mass that both sides have on a word cancels, and the rest has to move to another.
"""

import numpy as np

from kaug.jit.compiling import kernel
from kaug.jit.simd import LANES, Matrix, add_shorts, gather_shorts, load, row, shorter, splat, store
from kaug.jit.unrolled import load4
from kaug.wmd.search import grid
from kaug.wmd.search.arrays import Indices, Quantised, aligned
from kaug.wmd.search.grid import Points

MOST_STEPS = np.iinfo(np.uint16).max  # the largest quantised cost

_CACHE_CELLS = 192 << 20  # in a thread's table, at two bytes each
_NONE = -1
_NO_WORDS = np.empty(0, np.int64)


def _empty_table(rows: int, points: Points) -> Quantised:
    return aligned(rows, points.squares.size // 2).view(np.uint16)


@kernel
def _gather_costs(table: Quantised, step: float, slots: Indices, words: Indices, costs: Matrix) -> None:
    """Fill `costs` with `table[slots, words]`, transposed and as distances. The last slot fills the padding."""
    cells = table.reshape(-1)
    row_starts = np.empty(LANES, np.int64)
    for first in range(0, costs.shape[1], LANES):
        for lane in range(LANES):
            row_starts[lane] = slots[min(first + lane, len(slots) - 1)] * table.shape[1]
        for position, word in enumerate(words):
            store(row(costs, position), first, gather_shorts(cells, row_starts, word) * step)


@kernel
def _lower_to_least(table: Quantised, slots: Indices, surcharges: Quantised, least: Quantised) -> None:
    """Lower `least`, (1, table's columns), to each of the rows in `slots` plus its surcharge."""
    # SIMD vectors are loaded and stored as float32, each of which holds two uint16 here.
    cells = table.view(np.float32)
    least_cells = row(least.view(np.float32), 0)
    doubled = np.empty(2 * len(surcharges), np.uint16)
    for half in range(len(doubled)):
        doubled[half] = surcharges[half // 2]
    surcharge_pairs = doubled.view(np.float32)
    last = len(slots) - 1
    for i in range(0, len(slots), 4):
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        rows = row(cells, slots[i]), row(cells, slots[j]), row(cells, slots[k]), row(cells, slots[m])
        extra = (
            splat(surcharge_pairs[i]),
            splat(surcharge_pairs[j]),
            splat(surcharge_pairs[k]),
            splat(surcharge_pairs[m]),
        )
        for column in range(0, cells.shape[1], LANES):
            costs = load4(rows, column)
            least_so_far = load(least_cells, column)
            for member in range(4):
                least_so_far = shorter(least_so_far, add_shorts(costs[member], extra[member]))
            store(least_cells, column, least_so_far)


class CostTables:
    """One thread's cache of costs. Each query word in it has a slot.

    The documents' words are the first `word_count` rows of `vectors`, and `points` has them rounded, for that `step`.
    """

    def __init__(self, vectors: Matrix, word_count: int, points: Points, step: float) -> None:
        self._vectors = vectors
        self._word_count = word_count
        self._points = points
        self.step = step
        self.capacity = min(len(vectors), max(1, _CACHE_CELLS // word_count))
        self._table = _empty_table(self.capacity, points)  # a slot's costs to each of the documents' words, in steps
        self._gathered = np.empty(0, np.float32)

        self._slot_of_word = np.full(len(vectors), _NONE)
        self._word_in_slot = np.full(self.capacity, _NONE)
        self._last_use = np.zeros(self.capacity, np.int64)
        self._clock = 0

    def load(self, words: Indices, upcoming: Indices = _NO_WORDS) -> Indices:
        """The slots of distinct words, at most `capacity` of them. Those that aren't cached are computed.

        `upcoming` has the words of the next queries, in order.
        """
        self._clock += 1
        slots = self._slot_of_word[words]
        self._last_use[slots[slots != _NONE]] = self._clock
        missing = words[slots == _NONE]
        if len(missing):
            self._compute(missing, self._assign_slots(missing, upcoming))
        return self._slot_of_word[words]

    def least_costs(self, query_words: Indices, surcharges: Quantised) -> Quantised:
        """(document words,): each one's least cost to another of the query's words, with that one's surcharge."""
        least = np.full((1, self._table.shape[1]), MOST_STEPS, np.uint16)
        for start in range(0, len(query_words), self.capacity):  # a long query goes in several parts
            part = slice(start, start + self.capacity)
            _lower_to_least(self._table, self.load(query_words[part]), surcharges[part], least)
        return least[0, : self._word_count]

    def costs(self, query_words: Indices, words: Indices) -> Matrix:
        """(words, query words padded to SIMD vectors): the distances from some of the documents' words.

        The next call overwrites them, since fresh memory is slow to write to.
        """
        width = len(query_words) + -len(query_words) % LANES
        if len(self._gathered) < len(words) * width:
            self._gathered = aligned(len(words), width).reshape(-1)
        costs = self._gathered[: len(words) * width].reshape(len(words), width)
        if len(query_words) <= self.capacity:
            _gather_costs(self._table, self.step, self.load(query_words), words, costs)
            return costs

        # The query has more words than the cache holds, so just these costs are computed.
        points = grid.document_points(self._vectors, words, self.step)
        table = _empty_table(len(query_words), points)
        slots = np.arange(len(query_words))
        grid.fill_distances(grid.query_points(self._vectors, query_words, self.step), points, table, slots)
        _, own_slots, own_columns = np.intersect1d(query_words, words, assume_unique=True, return_indices=True)
        table[own_slots, own_columns] = MOST_STEPS
        _gather_costs(table, self.step, slots, np.arange(len(words)), costs)
        return costs

    def _assign_slots(self, words: Indices, upcoming: Indices) -> Indices:
        """Evict the words that are needed last (Belady 1966), and among equals the least recently used."""
        upcoming_slots = self._slot_of_word[upcoming]
        hits = np.flatnonzero(upcoming_slots != _NONE)
        next_use = np.full(self.capacity, len(upcoming))
        np.minimum.at(next_use, upcoming_slots[hits], hits)
        next_use[self._last_use == self._clock] = -1  # those are in use
        slots = np.lexsort((self._last_use, -next_use))[: len(words)]
        evicted = self._word_in_slot[slots]
        self._slot_of_word[evicted[evicted != _NONE]] = _NONE
        self._slot_of_word[words] = slots
        self._word_in_slot[slots] = words
        self._last_use[slots] = self._clock
        return slots

    def _compute(self, words: Indices, slots: Indices) -> None:
        grid.fill_distances(grid.query_points(self._vectors, words, self.step), self._points, self._table, slots)
        is_in_documents = words < self._word_count
        self._table[slots[is_in_documents], words[is_in_documents]] = MOST_STEPS
