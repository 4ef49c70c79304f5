"""Exact nearest documents by Word Mover's Distance: relaxed bounds for all, tight bounds for some, solves for a few."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kaug.evaluation import bounds, cascade, simplex
from kaug.evaluation.bounds import GROUP, Floats, Indices, Rows, Table, Values
from kaug.lanes import LANES
from kaug.model.contents import Vectors

_WORDS_AT_ONCE = 128  # query words in one matrix product
_POOL, _MANY = 32, 1.0  # documents in a pool; the words left, for each known one, at which pooling pays
_CELLS = 16 << 20  # the most that one table of costs or bounds holds
_KEPT_CELLS = 192 << 20  # the most costs that are kept, at two bytes each, from the first bounds for the later ones


class Neighbours(NamedTuple):
    """(queries, k), the nearest first and ties by document. Where there is no neighbour: -1, at infinity."""

    distances: NDArray[np.float64]
    documents: NDArray[np.int64]

    @classmethod
    def none(cls, queries: int, k: int) -> "Neighbours":
        return cls(np.full((queries, k), np.inf), np.full((queries, k), -1))

    @classmethod
    def joined(cls, parts: list["Neighbours"], k: int) -> "Neighbours":
        parts = [cls.none(0, k), *parts]
        return cls(
            np.vstack([part.distances[:, :k] for part in parts]), np.vstack([part.documents[:, :k] for part in parts])
        )


def compressed(matrix: Any) -> Rows:
    return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype(np.float64))


def _squares(vectors: Vectors) -> Floats:
    """Squared lengths, less the most by which float32 can miss |x|² + |y|² - 2xy. Equal words so cost exactly 0."""
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)
    return np.asarray(squares * (1 - (vectors.shape[1] + 8) * 2.0**-23), np.float32)


def _costs(rows: Vectors, row_squares: Floats, columns: Vectors, multiple: int) -> Vectors:
    """Distances rounded down, with columns of padding up to a multiple."""
    padded = np.zeros((math.ceil(len(columns) / multiple) * multiple, columns.shape[1]), np.float32)
    padded[: len(columns)] = columns
    products: Vectors = rows @ padded.T
    bounds.to_costs(products, row_squares, _squares(padded))
    return products


def _batches(queries: csr_array, most_queries: int, most_words: int) -> Iterator[slice]:
    """Runs of queries within both limits, or single queries."""
    start, words = 0, set[int]()
    for at in range(queries.shape[0]):
        own = queries.indices[queries.indptr[at] : queries.indptr[at + 1]].tolist()
        words.update(own)
        if at > start and (at - start >= most_queries or len(words) > most_words):
            yield slice(start, at)
            start, words = at, set(own)
    yield slice(start, queries.shape[0])


class Index:
    """Documents to search, as weights on the rows of `vectors`.

    Their words must be the first `documents.shape[1]` rows. Queries may use the rest as well.
    """

    def __init__(self, vectors: Vectors, documents: csr_array) -> None:
        self._vectors, self._matrix, self._documents = np.ascontiguousarray(vectors), documents, compressed(documents)
        self._known = self._vectors[: documents.shape[1]]
        squares = _squares(vectors)
        self._squares, self._sizes = squares[: len(self._known)], np.diff(self._documents.starts)
        radius = math.sqrt(squares.max(initial=0))
        self._margin = 1e-5 * radius + 1e-12  # some 80 roundings of the largest cost
        self._diameter = 2.1 * radius + 1e-30
        self._step = self._diameter / np.iinfo(np.uint16).max

    def _relaxed(self, queries: csr_array, words: Indices, table: Table) -> Values:
        """(queries, documents). Each of the queries' `words` is multiplied out once, however many have it."""
        holders, known = csr_array(queries[:, words].T), len(self._known)
        outward = np.zeros((len(self._sizes), queries.shape[0]))
        nearest = np.full((queries.shape[0], known + LANES), np.inf, np.float32)
        step = max(GROUP, min(_WORDS_AT_ONCE, _CELLS // known // GROUP * GROUP))
        for some in (slice(start, start + step) for start in range(0, len(words), step)):
            costs = _costs(self._known, self._squares, self._vectors[words[some]], GROUP)
            bounds.relax(costs, self._documents, compressed(holders[some]), outward, nearest, table[some], self._step)
        for start in range(0, len(nearest), 16):
            inward = self._matrix @ nearest[start : start + 16, :known].T.astype(np.float64, order="C")
            np.maximum(outward[:, start : start + 16], inward, out=outward[:, start : start + 16])
        outward[self._sizes == 0] = np.inf
        return outward.T

    def _pooled(self, query: cascade.Query, left: Indices, table: Table, lines: Indices) -> Values:
        """A second bound for all documents, from potentials that suit a sample of those that are left.

        Relaxed bounds miss that a query word can take only so much, which matters most where vectors go by topic.
        """
        sample = left[:: math.ceil(len(left) / _POOL)]
        pool = self._matrix[sample[: max(1, np.searchsorted(np.cumsum(self._sizes[sample]), _CELLS // len(lines)))]]
        words, places = np.unique(pool.indices.astype(np.int64), return_inverse=True)
        costs = np.zeros((len(words), len(query.weights)), np.float32)
        bounds.recall(table, self._step, lines, words, costs)
        cascade.adapt(query, costs, np.bincount(places, pool.data) / pool.shape[0])
        theirs = bounds.cheapest(table, self._step, lines, query.potentials)
        return np.asarray(query.weights @ query.potentials + self._matrix @ theirs.astype(np.float64))

    def _nearest(self, query: cascade.Query, relaxed: Values, table: Table, lines: Indices) -> None:
        """Go through the documents in order of their relaxed bounds, in ever larger groups."""
        width, places = len(query.weights), np.empty(len(self._known), np.int64)
        waiting, size = np.argsort(relaxed)[: np.isfinite(relaxed).sum()], 2 * len(query.documents) + 20
        while len(waiting := waiting[relaxed[waiting] <= query.distances[-1] + self._margin]):
            distinct = np.minimum(np.cumsum(self._sizes[waiting[:size]]), len(self._known))  # at the most
            fitting = max(1, np.searchsorted(distinct + np.arange(len(distinct)), _CELLS // width))
            chosen, waiting, size = waiting[:fitting], waiting[fitting:], 32 * size
            theirs = bounds.gather(self._documents, chosen, places)
            if len(table):
                costs = np.zeros((len(theirs), width), np.float32)
                bounds.recall(table, self._step, lines, theirs, costs)
            else:
                costs = _costs(self._known[theirs], self._squares[theirs], self._vectors[query.points.targets], LANES)
            cascade.search(query, costs, places, self._documents, chosen, relaxed[chosen])
            left = waiting[relaxed[waiting] <= query.distances[-1] + self._margin]
            if len(table) and not query.potentials.any() and self._sizes[left].sum() > _MANY * len(self._known):
                np.maximum(relaxed, self._pooled(query, left, table, lines), out=relaxed)
                waiting = left[np.argsort(relaxed[left])]

    def search(self, queries: csr_array, k: int, excluded: Indices | None = None) -> Neighbours:
        """Each query's k nearest documents, leaving out the one that `excluded` names for it."""
        found, known = Neighbours.none(queries.shape[0], k), len(self._known)
        if not known:
            return found
        room = np.empty((min(_KEPT_CELLS // known, len(np.unique(queries.indices))), known), np.uint16)
        for batch in _batches(queries, _CELLS // max(self._matrix.shape), len(room)):
            some = queries[batch]
            rows, (words, lines) = compressed(some), np.unique(some.indices.astype(np.int64), return_inverse=True)
            table = room[: len(words) if len(words) <= len(room) else 0]
            for at, relaxed in enumerate(self._relaxed(some, words, table), batch.start):
                entries, relaxed = slice(*rows.starts[at - batch.start :][:2]), relaxed.copy()
                if excluded is not None:
                    relaxed[excluded[at]] = np.inf
                if len(own := rows.columns[entries]):
                    columns = np.full(known, -1)
                    columns[own[own < known]] = np.flatnonzero(own < known)
                    weights = np.append(rows.values[entries], np.zeros(-len(own) % LANES))
                    points = simplex.Points(self._vectors, own, self._diameter)
                    start = np.zeros(len(weights), np.float32)
                    query = cascade.Query(weights, start, columns, points, self._margin, found[0][at], found[1][at])
                    self._nearest(query, relaxed, table, lines[entries])
        return found


def blocks(queries: csr_array) -> list[slice]:
    """Runs of queries of about equal cost. They stay in order, since neighbours in a collection share words."""
    sizes = np.diff(queries.indptr)
    passed = np.cumsum(5 + sizes + sizes**2 / 500)  # solving grows faster than the bounds do
    if not len(passed):
        return []
    share = min(25_000, max(2000, passed[-1] / 16))
    cuts = np.unique([0, *np.searchsorted(passed, np.arange(share, passed[-1], share)), len(sizes)]).tolist()
    return list(map(slice, cuts, cuts[1:]))
