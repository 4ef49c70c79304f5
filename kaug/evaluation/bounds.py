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

GROUP = 4 * LANES  # `relax` needs a multiple of this many columns
_FAR = 1e30
_SHARPNESS, _STAGES = 25.0, (4, 10, 20)  # the mean cost over Sinkhorn's first blur; its steps at each finer blur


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
def relax(costs: Matrix, documents: Rows, holders: Rows, outward: Values, nearest: Matrix) -> None:
    """Add some query words' part to both relaxed bounds (Kusner et al. 2015) of many queries and documents.

    `costs` is (document words, these query words), and `holders` has each such word's queries and weights.
    `outward[document, query]` sums each query word's way to the document's nearest word.
    `nearest[query, word]` is each document word's way to the query's nearest word.
    """
    least, words = np.empty((1, costs.shape[1]), np.float32), len(holders.starts) - 1
    for document in range(len(documents.starts) - 1):
        for at in range(0, words, GROUP):
            a = b = c = d = splat(_FAR)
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

    strip = np.zeros((1, 2 * GROUP), np.float32)
    for first in range(0, len(costs), 2 * GROUP):
        size = min(2 * GROUP, len(costs) - first)
        for word in range(words):
            for i in range(size):
                strip[0, i] = costs[np.uint64(first + i), word]
            for entry in range(holders.starts[word], holders.starts[word + 1]):
                line = row(nearest, holders.columns[entry])
                for at in range(0, size, LANES):
                    store(line, first + at, minimum(load(line, first + at), load(row(strip, 0), at)))


@kernel
def gather(documents: Rows, chosen: Indices, places: Indices) -> Indices:
    """The distinct words of the chosen documents. Each one's place among them goes to `places`."""
    words, count = np.empty(len(places), np.int64), 0
    for document in chosen:
        for word in documents.columns[documents.starts[document] : documents.starts[document + 1]]:
            if not (0 <= places[word] < count and words[places[word]] == word):  # whatever `places` held before
                places[word], words[count] = count, word
                count += 1
    return words[:count]


class _Problem(NamedTuple):
    """What is left of a query and a document once their common mass has cancelled."""

    costs: Matrix
    lines: Indices  # each source's row of `costs`
    supply: Values
    demand: Values  # for each column; 0 for one that takes nothing
    offsets: Floats  # the sources' potentials
    work: Matrix  # the columns' POTENTIAL, and scratch rows
    gibbs: Matrix


POTENTIAL, SCALE, SUMS = range(3)


@inner
def _tighten(problem: _Problem, sources: int) -> float:
    """Make the potentials feasible, each side as high as the other allows, and give their value."""
    potential, slack, width = row(problem.work, POTENTIAL), row(problem.work, SUMS), problem.costs.shape[1]
    for at in range(0, width, LANES):
        store(slack, at, splat(_FAR))
    value = 0.0
    for source in range(sources):
        line, least = row(problem.costs, problem.lines[source]), splat(_FAR)
        for at in range(0, width, LANES):
            least = minimum(least, load(line, at) - load(potential, at))
        offset = problem.offsets[source] = lowest(least)
        value += problem.supply[source] * offset
        for at in range(0, width, LANES):
            store(slack, at, minimum(load(slack, at), load(line, at) - offset))
    for column in range(width):
        value += problem.demand[column] * slack[column]
        potential[column] = slack[column] if problem.demand[column] > 0 else np.float32(-_FAR)
    return value


@inner
def _sinkhorn(problem: _Problem, sources: int, blur: float, steps: int) -> None:
    """Move the columns' potentials toward the optimum, by way of the problem with an entropy term."""
    potential, scale, sums = row(problem.work, POTENTIAL), row(problem.work, SCALE), row(problem.work, SUMS)
    width = problem.costs.shape[1]
    for source in range(sources):
        line = row(problem.costs, problem.lines[source])
        for at in range(0, width, LANES):
            excess = load(line, at) - load(potential, at) - problem.offsets[source]
            weight = 1 - minimum(excess, 20 * blur) * (1 / (64 * blur))
            for _ in range(6):
                weight = weight * weight  # about exp(-excess / blur), and never tiny
            store(row(problem.gibbs, source), at, weight)
    for column in range(width):
        scale[column] = np.float32(problem.demand[column] > 0)
    for _ in range(steps):
        for at in range(0, width, LANES):
            store(sums, at, splat(0))
        for source in range(sources):
            line, sent = row(problem.gibbs, source), splat(0)
            for at in range(0, width, LANES):
                sent = sent + load(line, at) * load(scale, at)
            share = np.float32(problem.supply[source]) / total(sent)
            for at in range(0, width, LANES):
                store(sums, at, load(sums, at) + load(line, at) * share)
        for column in range(width):
            scale[column] = np.float32(problem.demand[column]) / sums[column]
    for column in range(width):
        if 1e-30 < scale[column] < 1e30:  # also not NaN
            potential[column] += blur * np.log(scale[column])


@kernel
def refine(
    costs: Matrix, places: Indices, documents: Rows, chosen: Indices, query: Values, columns: Indices, limit: float
) -> Values:
    """Tight bounds between one query and the chosen documents. Work on one stops once its bound passes `limit`.

    `costs[places[word]]` are a document word's distances to the query's words, whose weights are `query`,
    both padded to whole vectors. `columns[word]` is the word's own column, or -1.
    """
    width, longest = costs.shape[1], 0
    for document in chosen:
        longest = max(longest, documents.starts[document + 1] - documents.starts[document])
    problem = _Problem(
        costs,
        np.empty(longest, np.int64),
        np.empty(longest, np.float64),
        np.empty(width, np.float64),
        np.empty(longest, np.float32),
        np.empty((3, width), np.float32),
        np.empty((longest, width), np.float32),
    )
    bounds = np.empty(len(chosen), np.float64)
    for at, document in enumerate(chosen):
        for column in range(width):
            problem.demand[column] = query[column]
        sources, mass = 0, 0.0
        for entry in range(documents.starts[document], documents.starts[document + 1]):
            word, weight = documents.columns[entry], documents.values[entry]
            if columns[word] >= 0:
                common = min(weight, query[columns[word]])
                weight, problem.demand[columns[word]] = weight - common, query[columns[word]] - common
            problem.lines[sources], problem.supply[sources] = places[word], weight
            sources, mass = sources + (weight > 0), mass + weight
        for column in range(width):
            problem.work[POTENTIAL, column] = 0 if problem.demand[column] > 0 else -_FAR
        best = _tighten(problem, sources) if mass > 1e-9 else 0.0
        blur = best / max(mass, 1e-9) / _SHARPNESS
        for steps in _STAGES:
            if best > limit or blur < 1e-20:
                break
            _sinkhorn(problem, sources, blur, steps)
            best, blur = max(best, _tighten(problem, sources)), blur / 3
        bounds[at] = best
    return bounds
