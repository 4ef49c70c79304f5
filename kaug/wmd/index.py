"""The documents that are searched, prepared once. The command, the estimator and the workers all search with it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array
from threadpoolctl import threadpool_limits

from kaug.model.contents import Vectors
from kaug.model.queries.search import unit
from kaug.settings.classification import Weights
from kaug.wmd import precompile, weighting
from kaug.wmd.labels.supervision import Supervision
from kaug.wmd.labels.voting import Classes
from kaug.wmd.search.collection import Collection
from kaug.wmd.search.neighbours import Neighbours
from kaug.wmd.search.searcher import Searcher

ModelRows = NDArray[np.intp]
ReadVectors = Callable[[ModelRows], Vectors]  # gives some rows of a model, as `Model.take` does

# Stored blocks are named by their queries, so a change to these or to `Queries.blocks` makes them useless.
_PREFERRED_BLOCKS = 16
_LEAST_BLOCK_WORK = 2000  # in about the work for one word of a short query
_MOST_BLOCK_WORK = 25_000


@dataclass(frozen=True)
class Queries:
    """Queries that one `DocumentIndex` has prepared. Their words that none of its documents has count as well."""

    masses: csr_array  # (queries, the index's words and then the extra words)
    extra_vectors: Vectors  # (extra words, dim)
    leave_one_out: bool = False  # whether these are the index's own documents, none of which may find itself
    only_later: bool = False  # whether each of those looks only at the documents after it, so that a pair is met once

    def __len__(self) -> int:
        return int(self.masses.shape[0])

    def blocks(self) -> list[range]:
        """Runs of queries that take about equal work. They stay in order, since adjacent documents share words."""
        if len(self) == 0:
            return []
        sizes = np.diff(self.masses.indptr)
        work_so_far = np.cumsum(5 + sizes + sizes**2 / 500)  # a fixed part, the bounds, and the solver
        total_work = work_so_far[-1]
        block_work = min(_MOST_BLOCK_WORK, max(_LEAST_BLOCK_WORK, total_work / _PREFERRED_BLOCKS))
        cuts = np.searchsorted(work_so_far, np.arange(block_work, total_work, block_work))
        edges = np.unique([0, *cuts, len(self)]).tolist()
        return [range(start, stop) for start, stop in pairwise(edges)]


def _read(read_vectors: ReadVectors, rows: ModelRows, normalize: bool) -> Vectors:
    vectors = read_vectors(rows)
    return unit(vectors) if normalize else vectors


@dataclass(frozen=True)
class DocumentIndex:
    """Documents as masses on words, and the vectors of just those words. It holds no model, and pickles no cache."""

    masses: csr_array  # (documents, words): a row adds up to one, or is empty
    vectors: Vectors  # (words, dim)
    model_rows: ModelRows  # (words,): each word's row in the model, ascending
    weights: Weights
    normalize: bool
    supervision: Supervision | None = None  # with it, each vector ends in its word's class profile

    @classmethod
    def build(
        cls,
        counts: csr_array,
        read_vectors: ReadVectors,
        weights: Weights,
        normalize: bool,
        classes: Classes | None = None,
    ) -> "DocumentIndex":
        """From a (documents, the model's rows) matrix of counts. Supervised weights learn from the `classes`."""
        model_rows = np.unique(counts.indices).astype(np.intp)
        counts = counts[:, model_rows]
        masses = weighting.masses(counts, counts, weights)
        vectors = _read(read_vectors, model_rows, normalize)
        if weights != "supervised":
            return cls(masses, vectors, model_rows, weights, normalize)
        supervision = Supervision.learn(masses, vectors, classes)
        importance, vectors = supervision.apply(vectors)
        return cls(weighting.reweighted(masses, importance), vectors, model_rows, weights, normalize, supervision)

    @classmethod
    def restore(
        cls,
        masses: csr_array,
        model_rows: ModelRows,
        read_vectors: ReadVectors,
        weights: Weights,
        normalize: bool,
        supervision: Supervision | None,
    ) -> "DocumentIndex":
        """From what `build` has weighed and learned."""
        vectors = _read(read_vectors, model_rows, normalize)
        if supervision is not None:
            _, vectors = supervision.apply(vectors)
        return cls(masses, vectors, model_rows, weights, normalize, supervision)

    def __len__(self) -> int:
        return int(self.masses.shape[0])

    def extra_rows(self, counts: csr_array) -> ModelRows:
        """The model's rows that some queries have, and no document has."""
        return np.setdiff1d(np.unique(counts.indices), self.model_rows, assume_unique=True).astype(np.intp)

    def queries(self, counts: csr_array, read_vectors: ReadVectors) -> Queries:
        """Prepare a (queries, the model's rows) matrix of counts in the same way as the documents."""
        extra_rows = self.extra_rows(counts)
        counts = counts[:, np.concatenate([self.model_rows, extra_rows])]
        masses = weighting.masses(counts, self.masses, self.weights)
        extra_vectors = _read(read_vectors, extra_rows, self.normalize)
        if self.supervision is None:
            return Queries(masses, extra_vectors)
        model_vectors = np.concatenate([self.vectors[:, : extra_vectors.shape[1]], extra_vectors])
        importance, vectors = self.supervision.apply(model_vectors)
        return Queries(weighting.reweighted(masses, importance), vectors[len(self.vectors) :])

    def only(self, is_kept: NDArray[np.bool_]) -> "DocumentIndex":
        """The same index with the other documents emptied, so that they are no one's neighbours."""
        if is_kept.all():
            return self
        masses = csr_array(diags_array(is_kept.astype(float)) @ self.masses)
        masses.eliminate_zeros()
        return replace(self, masses=masses.sorted_indices())

    def own_queries(self) -> Queries:
        """Each document as a query for the others."""
        return Queries(self.masses, self.vectors[:0], leave_one_out=True)

    def vectors_with(self, queries: Queries) -> Vectors:
        """A vector for each column of the queries' masses."""
        if len(queries.extra_vectors) == 0:
            return self.vectors
        return np.concatenate([self.vectors, queries.extra_vectors])

    @cached_property
    def _collection(self) -> Collection:
        """Made for the first search and kept, since that takes longer than a query does."""
        return Collection(self.vectors, self.masses)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_collection"}

    def searcher(self, queries: Queries) -> Searcher:
        """For a caller that searches the queries' blocks one by one. The searcher holds the caches."""
        return Searcher(
            self.vectors_with(queries), self._collection, queries.masses, queries.leave_one_out, queries.only_later
        )

    def search(self, queries: Queries, k: int, threads: int) -> Neighbours:
        """The k nearest documents of every query, found in this process."""
        precompile.start(threads)
        search_block = partial(self.searcher(queries).search, k=k)
        with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
            return Neighbours.joined(list(pool.map(search_block, queries.blocks())), k)


SearchIndex = Callable[[DocumentIndex, Queries, int], Neighbours]  # finds k neighbours, wherever it likes
