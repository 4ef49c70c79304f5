"""Lower bounds on the Word Mover's Distance, in float32.

Each is the value of a feasible point of the transport problem's dual, on costs that are rounded down,
so it is valid however well or badly the point was chosen.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.jit import inner, kernel
from kaug.lanes import LANES, Matrix, load, lowest, minimum, row, splat, store, total

Floats = NDArray[np.float32]
Values = NDArray[np.float64]
Indices = NDArray[np.int64]
Table = NDArray[np.uint16]  # (query words, document words): costs in whole steps

GROUP = 4 * LANES  # `relax` needs a multiple of this many columns
FAR = 1e30
_STRIP = 2 * GROUP  # rows that are turned into columns at once


class Rows(NamedTuple):
    """A sparse matrix in compressed rows."""

    starts: Indices
    columns: Indices
    values: Values


@kernel
def to_costs(products: Matrix, row_squares: Floats, column_squares: Floats) -> None:
    """Turn dot products into distances, in place. Squares shrunk by their rounding error give lower bounds."""
    for i in range(len(products)):
        line, square = products[i], row_squares[i]
        for j in range(len(line)):
            squared = square + column_squares[j] - np.float32(2) * line[j]
            line[j] = np.sqrt(squared if squared > 0 else np.float32(0))


@kernel
def relax(
    costs: Matrix, documents: Rows, holders: Rows, outward: Values, nearest: Matrix, table: Table, step: float
) -> None:
    """Add some query words' part to both relaxed bounds (Kusner et al. 2015) of many queries and documents.

    `costs` is (document words, these query words), and `holders` has each such word's queries and weights.
    `outward[document, query]` sums each query word's way to the document's nearest word.
    `nearest[query, word]` is each document word's way to the query's nearest word.
    The costs are kept in `table`, unless that is empty.
    """
    least, words = np.empty((1, costs.shape[1]), np.float32), len(holders.starts) - 1
    for document in range(len(documents.starts) - 1):
        for at in range(0, words, GROUP):
            a = b = c = d = splat(FAR)
            for entry in range(np.uint64(documents.starts[document]), np.uint64(documents.starts[document + 1])):
                line = row(costs, documents.columns[entry])
                a, b = minimum(a, load(line, at)), minimum(b, load(line, at + LANES))
                c, d = minimum(c, load(line, at + 2 * LANES)), minimum(d, load(line, at + 3 * LANES))
            for part, value in enumerate((a, b, c, d)):
                store(row(least, 0), at + part * LANES, value)
        sums = outward[document]
        for word in range(words):
            for entry in range(np.uint64(holders.starts[word]), np.uint64(holders.starts[word + 1])):
                sums[np.uint64(holders.columns[entry])] += holders.values[entry] * least[0, word]

    strip = np.zeros((1, _STRIP), np.float32)
    for first in range(0, len(costs), _STRIP):
        size = min(_STRIP, len(costs) - first)
        for word in range(words):
            for i in range(size):
                strip[0, i] = costs[np.uint64(first + i), word]
            if len(table):
                kept = table[word, first:]
                for i in range(size):
                    kept[i] = np.int32(strip[0, i] * np.float32(1 / step))
            for entry in range(holders.starts[word], holders.starts[word + 1]):
                line = row(nearest, holders.columns[entry])
                for at in range(0, size, LANES):
                    store(line, first + at, minimum(load(line, first + at), load(row(strip, 0), at)))


@kernel
def gather(documents: Rows, chosen: Indices, places: Indices) -> Indices:
    """The distinct words of the chosen documents, in order. Each one's place among them goes to `places`."""
    used = np.zeros(len(places), np.bool_)
    for document in chosen:
        for word in documents.columns[documents.starts[document] : documents.starts[document + 1]]:
            used[np.uint64(word)] = True
    words = np.flatnonzero(used)
    for place, word in enumerate(words):
        places[word] = place
    return words


@kernel
def recall(table: Table, step: float, lines: Indices, words: Indices, costs: Matrix) -> None:
    """Fill `costs`, (`words`, `lines` of the table), with what `relax` kept there."""
    for first in range(0, len(words), _STRIP):
        for column, line in enumerate(lines):
            kept = table[line]
            for at in range(np.uint64(first), np.uint64(min(first + _STRIP, len(words)))):
                costs[at, np.uint64(column)] = np.float32(kept[np.uint64(words[at])]) * np.float32(step)


@kernel
def cheapest(table: Table, step: float, lines: Indices, potentials: Floats) -> Floats:
    """For every document word, the highest potential that is feasible beside the query words'."""
    least = np.full(table.shape[1], FAR, np.float32)
    for column, line in enumerate(lines):
        kept, potential = table[line], potentials[column]
        for word in range(len(least)):
            cost = np.float32(kept[word]) * np.float32(step) - potential
            least[word] = cost if cost < least[word] else least[word]
    return least


class Residue(NamedTuple):
    """What is left of a query and a document once their common mass has cancelled."""

    costs: Matrix
    words: Indices  # the sources
    lines: Indices  # each source's row of `costs`
    supply: Values
    demand: Values  # for each column; 0 for one that takes nothing
    offsets: Floats  # the sources' potentials
    work: Matrix  # the columns' POTENTIAL, and scratch rows
    gibbs: Matrix


POTENTIAL, SCALE, SUMS = range(3)


@kernel
def scratch(costs: Matrix, sources: int) -> Residue:
    width = costs.shape[1]
    return Residue(
        costs,
        np.empty(sources, np.int64),
        np.empty(sources, np.int64),
        np.empty(sources, np.float64),
        np.empty(width, np.float64),
        np.empty(sources, np.float32),
        np.empty((3, width), np.float32),
        np.empty((sources, width), np.float32),
    )


@inner
def tighten(residue: Residue, sources: int) -> float:
    """Make the potentials feasible, each side as high as the other allows, and give their value."""
    potential, slack, width = row(residue.work, POTENTIAL), row(residue.work, SUMS), residue.costs.shape[1]
    for at in range(0, width, LANES):
        store(slack, at, splat(FAR))
    value = 0.0
    for source in range(sources):
        line, least = row(residue.costs, residue.lines[source]), splat(FAR)
        for at in range(0, width, LANES):
            least = minimum(least, load(line, at) - load(potential, at))
        offset = residue.offsets[source] = lowest(least)
        value += residue.supply[source] * offset
        for at in range(0, width, LANES):
            store(slack, at, minimum(load(slack, at), load(line, at) - offset))
    for column in range(width):
        value += residue.demand[column] * slack[column]
        potential[column] = slack[column] if residue.demand[column] > 0 else np.float32(-FAR)
    return value


@inner
def sinkhorn(residue: Residue, sources: int, blur: float, steps: int) -> None:
    """Move the columns' potentials toward the optimum, by way of the problem with an entropy term."""
    potential, scale, sums = row(residue.work, POTENTIAL), row(residue.work, SCALE), row(residue.work, SUMS)
    width = residue.costs.shape[1]
    for source in range(sources):
        line = row(residue.costs, residue.lines[source])
        for at in range(0, width, LANES):
            excess = load(line, at) - load(potential, at) - residue.offsets[source]
            weight = 1 - minimum(excess, 20 * blur) * (1 / (64 * blur))
            for _ in range(6):
                weight = weight * weight  # about exp(-excess / blur), and never tiny
            store(row(residue.gibbs, source), at, weight)
    for column in range(width):
        scale[column] = np.float32(residue.demand[column] > 0)
    for _ in range(steps):
        for at in range(0, width, LANES):
            store(sums, at, splat(0))
        for source in range(sources):
            line, sent = row(residue.gibbs, source), splat(0)
            for at in range(0, width, LANES):
                sent = sent + load(line, at) * load(scale, at)
            share = np.float32(residue.supply[source]) / total(sent)
            for at in range(0, width, LANES):
                store(sums, at, load(sums, at) + load(line, at) * share)
        for column in range(width):
            scale[column] = np.float32(residue.demand[column]) / sums[column]
    for column in range(width):
        if 1e-30 < scale[column] < 1e30:  # also not NaN
            potential[column] += blur * np.log(scale[column])
