"""How often the corpus has each noun in each relation, and what follows from those counts alone."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from kaug.model.contents import Arguments, Rows

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

Values = NDArray[np.float32]

_ABSENT = -1


class CountTable:
    """A sparse table of relations by nouns, or its transpose. `rows` and `columns` are the model's rows, ascending.

    Likeness is judged by the square roots of the counts, so that one set phrase doesn't outweigh all else.
    """

    def __init__(
        self, rows: Rows, columns: Rows, counts: "csr_array | csc_array", roots: "csr_array | csc_array"
    ) -> None:
        self.rows = rows
        self.columns = columns
        self._counts = counts
        self._roots = roots

    @classmethod
    def of(cls, blocks: Iterable[Arguments], relations: Rows, nouns: Rows, item_count: int) -> Self:
        """The table of a model's arguments. They are sorted by relation, which is the order of a CSR matrix."""
        from scipy.sparse import csr_array  # which a plain query need not load

        column_of_item = np.full(item_count, _ABSENT, np.int32)
        column_of_item[nouns] = np.arange(len(nouns))
        lengths = np.zeros(item_count, np.int32)
        # These grow in place while the next blocks are unpacked. Joining lists would copy all of it at the end.
        columns, counts, roots = bytearray(), bytearray(), bytearray()
        for block in blocks:
            block_columns = column_of_item.take(block[:, 1])
            kept = np.flatnonzero(block_columns != _ABSENT)
            block_counts = block[kept, 2].astype(np.float32)
            columns.extend(block_columns.take(kept).data)
            counts.extend(block_counts.data)
            roots.extend(np.sqrt(block_counts).data)
            first = block[0, 0]
            block_lengths = np.bincount(block[kept, 0] - first)
            lengths[first : first + len(block_lengths)] += block_lengths

        shape = (len(relations), len(nouns))
        starts = np.insert(np.cumsum(lengths[relations], dtype=np.int32), 0, 0)
        indices = np.frombuffer(columns, np.int32)
        tables = [csr_array((np.frombuffer(values, np.float32), indices, starts), shape) for values in (counts, roots)]
        return cls(relations, nouns, *tables)

    @cached_property
    def transposed(self) -> Self:
        """It shares this table's memory."""
        return type(self)(self.columns, self.rows, self._counts.T, self._roots.T)

    def positions(self, rows: Rows) -> Rows:
        """Where some of the model's rows are among the table's."""
        return np.searchsorted(self.rows, rows)

    def of_row(self, row: int) -> Values:
        """(columns,) The counts of one of the model's rows."""
        return np.asarray(self._counts[self.positions(np.array([row]))].sum(axis=0))

    def sum_of(self, rows: Rows) -> Values:
        """(columns,) The sum of the counts of some of the model's rows. A product spares copying them out."""
        is_counted = np.zeros(len(self.rows), np.float32)
        is_counted[self.positions(rows)] = 1
        return np.asarray(is_counted @ self._counts)

    @cached_property
    def totals(self) -> Values:
        """(rows,) The sum of each one's counts."""
        return np.asarray(self._counts @ np.ones(len(self.columns), np.float32))

    @cached_property
    def _root_sums(self) -> tuple[Values, Values]:
        """Of the rows and of the columns. They are divisors, so none is less than one."""
        row_sums = self._roots @ np.ones(len(self.columns), np.float32)
        column_sums = np.ones(len(self.rows), np.float32) @ self._roots
        return np.maximum(row_sums, 1), np.maximum(column_sums, 1)

    def overlaps(self, counts: Values) -> Values:
        """(rows,) The Bhattacharyya coefficient of each with these (columns,) counts: 1 if their shares are equal."""
        scales = np.sqrt(self.totals * counts.sum())
        return np.asarray(self._roots @ np.sqrt(counts) / np.maximum(scales, 1))

    def association(self, counts: Values) -> Values:
        """(columns,) How much likelier than chance each is to share a row with those that have these counts.

        A random walk starts at a counted column, steps to one of its rows, and then to one of that row's columns:
        from `wine` by `_pour#VB@dobj` to `cider`. This is the chance of ending at each, over that from any start.
        """
        row_sums, column_sums = self._root_sums
        weights = np.sqrt(counts)
        at_start = weights / max(weights.sum(), 1)
        at_rows = self._roots @ (at_start / column_sums)
        at_end = (at_rows / row_sums) @ self._roots
        return np.asarray(at_end / column_sums * column_sums.sum())
