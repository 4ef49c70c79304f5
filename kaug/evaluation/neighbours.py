"""Exact nearest documents by Word Mover's Distance: relaxed bounds for all, tight bounds for some, POT for a few."""

import bisect
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kaug.evaluation import bounds
from kaug.evaluation.bounds import GROUP, Floats, Indices, Rows, Values
from kaug.lanes import LANES
from kaug.model import transport
from kaug.model.contents import Vectors

_WORDS_AT_ONCE = 128  # query words in one matrix product
_CELLS = 16 << 20  # the most that one table of costs or bounds holds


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


def _bag(rows: Rows, at: int) -> transport.Bag:
    entries = slice(rows.starts[at], rows.starts[at + 1])
    return dict(zip(rows.columns[entries].tolist(), rows.values[entries].tolist(), strict=True))


class Index:
    """Documents to search, as weights on the rows of `vectors`.

    Their words must be the first `documents.shape[1]` rows. Queries may use the rest as well.
    """

    def __init__(self, vectors: Vectors, documents: csr_array) -> None:
        self._vectors, self._matrix, self._documents = vectors, documents, compressed(documents)
        self._known = vectors[: documents.shape[1]]
        squares = _squares(vectors)
        self._squares, self._sizes = squares[: len(self._known)], np.diff(self._documents.starts)
        self._margin = 1e-5 * math.sqrt(squares.max(initial=0))  # some 80 roundings of the largest cost

    def _relaxed(self, queries: csr_array) -> Values:
        """(queries, documents). Each word is multiplied out once, however many of the queries have it."""
        words, known = np.unique(queries.indices), len(self._known)
        holders = csr_array(queries[:, words].T)
        outward = np.zeros((len(self._sizes), queries.shape[0]))
        nearest = np.full((queries.shape[0], known + LANES), np.inf, np.float32)
        step = max(GROUP, min(_WORDS_AT_ONCE, _CELLS // known // GROUP * GROUP))
        for start in range(0, len(words), step):
            costs = _costs(self._known, self._squares, self._vectors[words[start : start + step]], GROUP)
            bounds.relax(costs, self._documents, compressed(holders[start : start + step]), outward, nearest)
        for start in range(0, len(nearest), 16):
            inward = self._matrix @ nearest[start : start + 16, :known].T.astype(np.float64, order="C")
            np.maximum(outward[:, start : start + 16], inward, out=outward[:, start : start + 16])
        outward[self._sizes == 0] = np.inf
        return outward.T

    def _nearest(self, query: transport.Bag, relaxed: Values, k: int) -> list[tuple[float, int]]:
        words = list(query)
        vectors, weights = self._vectors[words], np.append(list(query.values()), np.zeros(-len(words) % LANES))
        columns, places = np.full(len(self._vectors), -1), np.zeros(len(self._known), np.int64)
        columns[words] = range(len(words))
        waiting, size = np.argsort(relaxed)[: np.isfinite(relaxed).sum()], 2 * k + 20
        best: list[tuple[float, int]] = []
        limit = math.inf
        while len(waiting := waiting[relaxed[waiting] <= limit]):
            distinct = np.minimum(np.cumsum(self._sizes[waiting[:size]]), len(self._known))  # at the most
            fitting = np.searchsorted(distinct, _CELLS // len(words))
            chosen, waiting, size = waiting[: max(1, fitting)], waiting[max(1, fitting) :], 16 * size
            theirs = bounds.gather(self._documents, chosen, places)
            costs = _costs(self._known[theirs], self._squares[theirs], vectors, LANES)
            tight = bounds.refine(costs, places, self._documents, chosen, weights, columns, limit)
            del costs
            for at in np.argsort(tight).tolist():
                if tight[at] > limit:
                    break
                document = int(chosen[at])
                exact = transport.distance(self._vectors, query, _bag(self._documents, document), normalize=False)
                bisect.insort(
                    best, (round(exact, 12), document)
                )  # so that equal distances tie, whatever their sums' order
                del best[k:]
                limit = best[-1][0] + self._margin + 1e-12 if len(best) == k else limit
        return best

    def search(self, queries: csr_array, k: int, excluded: Indices | None = None) -> Neighbours:
        """Each query's k nearest documents, leaving out the one that `excluded` names for it."""
        found = Neighbours.none(queries.shape[0], k)
        step = max(1, _CELLS // max(*self._matrix.shape, 1))
        for start in range(0, queries.shape[0] if len(self._known) else 0, step):
            some = queries[start : start + step]
            rows = compressed(some)
            for at, relaxed in enumerate(self._relaxed(some)):
                relaxed = relaxed.copy()
                if excluded is not None:
                    relaxed[excluded[start + at]] = np.inf
                query = _bag(rows, at)
                for rank, (distance, document) in enumerate(self._nearest(query, relaxed, k) if query else []):
                    found.distances[start + at, rank], found.documents[start + at, rank] = distance, document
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
