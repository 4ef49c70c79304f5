"""A model's vectors, in memory or still in their store, and their cosines with a query.

Every cosine that is reported comes from `exact`, a row at a time. So it is the same to the last bit whatever the
filter, the number of threads, or the other queries of a batch. Faster routes only choose the rows to score.
"""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaug.errors import KaugError
from kaug.model.contents import StoredVectors, Vectors

Rows = NDArray[np.intp]  # ascending

KERNEL_VALUES = 1 << 28  # from this size on, the time that the kernel saves is worth loading Numba
_THREAD_VALUES = 1 << 21  # less work than this isn't worth a thread
_MOST_THREADS = 8  # enough to take all the bandwidth of memory
_CACHED_VALUES = 1 << 17


@functools.cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _in_parallel(work: Callable[[slice], object], count: int, dim: int) -> None:
    """Share `count` rows among as many threads as BLAS may use, so that the user's limits hold."""
    threads = min(count * dim // _THREAD_VALUES, _MOST_THREADS)
    if threads > 1:
        threads = min([threads, *(library.num_threads for library in _blas().lib_controllers)])
    if threads <= 1:
        work(slice(0, count))
        return
    with ThreadPoolExecutor(threads - 1) as pool:
        first, *rest = (slice(count * at // threads, count * (at + 1) // threads) for at in range(threads))
        others = pool.map(work, rest)
        work(first)
        list(others)


def _is_head(rows: Rows | None) -> bool:
    """Whether these are all the rows up to some point, as a filter by count leaves them, and so need no gathering."""
    return rows is None or not len(rows) or rows[-1] == len(rows) - 1


def _divisors(norms: Vectors) -> Vectors:
    return np.where(norms, norms, np.float32(1))


class Matrix:
    def __init__(self, source: Vectors | StoredVectors, keys: list[str]) -> None:
        self._source, self._keys = source, keys
        self.dim: int = source.shape[1]
        self.slack = 4 * (self.dim + 4) * 2.0**-24  # covers a cosine's rounding, in any order of summation, twice
        if not isinstance(source, StoredVectors):
            _ = self.divisors  # refuses NaN now

    @functools.cached_property
    def vectors(self) -> Vectors:
        if isinstance(self._source, StoredVectors):
            self._source = self._source.read()
        vectors = self._source.view()
        vectors.flags.writeable = False  # the lengths must stay true
        return vectors

    @functools.cached_property
    def norms(self) -> Vectors:
        return self._norms(self.vectors, range(len(self._keys)))

    @functools.cached_property
    def divisors(self) -> Vectors:
        return self.norms if self.norms.all() else _divisors(self.norms)

    def _norms(self, block: Vectors, rows: Rows | range) -> Vectors:
        with np.errstate(over="ignore", invalid="ignore"):
            norms: Vectors = np.sqrt(np.vecdot(block, block))
        if not np.isfinite(norms).all():
            key = self._keys[rows[int(np.argmin(np.isfinite(norms)))]]
            raise KaugError(f"The vector of {key!r} holds NaN or a huge value. Remove it, or train again.")
        return norms

    def row(self, row: int) -> Vectors:
        if not isinstance(self._source, StoredVectors):
            return self.vectors[row]  # type: ignore[no-any-return]
        block = self._source.read(np.array([row]))
        self._norms(block, range(row, row + 1))
        return block[0]  # type: ignore[no-any-return]

    def exact(self, query: Vectors, rows: Rows | None = None) -> Vectors:
        """The cosines of a unit vector with `rows`, or with all."""
        cosines = np.empty(len(self._keys if rows is None else rows), np.float32)
        if isinstance(source := self._source, StoredVectors):
            rows = np.arange(len(cosines)) if rows is None else rows
            for part, block in source.blocks(rows):
                cosines[part] = np.vecdot(block, query) / _divisors(self._norms(block, rows[part]))
            return cosines
        step, rows = max(1, _CACHED_VALUES // self.dim), None if _is_head(rows) else rows

        def work(part: slice) -> None:
            if rows is None:
                np.vecdot(source[part], query, out=cosines[part])
                return
            for start in range(part.start, part.stop, step):
                some = slice(start, min(start + step, part.stop))
                np.vecdot(source.take(rows[some], axis=0), query, out=cosines[some])

        _in_parallel(work, len(cosines), self.dim)
        cosines /= self.divisors[: len(cosines)] if rows is None else self.divisors.take(rows)
        return cosines

    def rough(self, query: Vectors, rows: Rows | None) -> tuple[Vectors, float]:
        """The cosines by the fastest route, and how far each may be from `exact`'s."""
        if rows is None or _is_head(rows) or isinstance(self._source, StoredVectors):
            return self.exact(query, rows), 0
        if self.vectors.size < KERNEL_VALUES:
            dense = 2 * len(rows) > len(self._keys)  # copying a row out costs as much as scoring it
            return self.exact(query)[rows] if dense else self.exact(query, rows), 0
        from kaug.model.gather import score  # loads Numba

        cosines = np.empty(len(rows), np.float32)
        _in_parallel(
            lambda part: score(self.vectors, self.divisors, query, rows[part], cosines[part]), len(rows), self.dim
        )
        return cosines, self.slack
