"""One node's end of a matrix that several nodes train.

Row r is owned by node r mod N, which alone holds its true value. A merge has two steps. Each node sends its changes to
the rows' owners, and names the rows that it wants. Each owner then merges the changes, and answers with those rows.

A node's own matrix is a working copy, whose rows are as old as their last use. Beside it the node keeps a base, such
that the copy less the base is what it has learned and not yet sent. So what rounding leaves out of one message goes
with the next (error feedback, Seide et al. 2014), and an answer that comes late keeps what was learned meanwhile.
"""

from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.jit.compiling import inner, kernel
from kaug.jit.simd import Matrix
from kaug.training.parallel import merging, quantising
from kaug.training.parallel.quantising import Quantised, decode, encode

# An all-to-all: it takes a subject and a message for each node, and returns each node's message on that subject.
Exchange = Callable[[Hashable, list[Any]], list[Any]]
Rows = NDArray[np.int32]

ROWS_FOR_A_THREAD = 1024  # fewer are not worth handing over
GATHERED_VALUES = 1 << 25  # that the first node receives at once


class Bits(NamedTuple):
    """Of a value on its way."""

    change: int
    answer: int


class Request(NamedTuple):
    """What a node sends to an owner: its changes to some rows, and the rows that it wants back."""

    changed: Rows
    changes: Quantised
    wanted: Rows
    answer_bits: int

    @property
    def nbytes(self) -> int:
        return self.changed.nbytes + self.changes.nbytes + self.wanted.nbytes


class Answer(NamedTuple):
    rows: Rows
    values: Quantised


@dataclass(frozen=True)
class Team:
    """A node's place among the nodes, and the threads for its arithmetic."""

    node: int
    nodes: int
    exchange: Exchange
    pool: Executor
    threads: int

    def share_out(self, work: Callable[[slice], None], count: int) -> None:
        """Call `work` on stretches of `range(count)`, side by side."""
        parts = min(self.threads, 1 + count // ROWS_FOR_A_THREAD)
        stretches = [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
        list(self.pool.map(work, stretches) if parts > 1 else map(work, stretches))

    def share_out_answers(self, work: Callable[[Rows, Quantised], None], answers: list[Answer]) -> None:
        """Call `work` on parts of the answers. They are shared out as one, since among many nodes each is small."""
        starts = [0, *accumulate(len(answer.rows) for answer in answers)]

        def work_on(stretch: slice) -> None:
            for (rows, values), (start, stop) in zip(answers, pairwise(starts), strict=True):
                if stretch.start < stop and start < stretch.stop:
                    part = slice(max(0, stretch.start - start), stretch.stop - start)
                    work(rows[part], values.part(part))

        self.share_out(work_on, starts[-1])

    def by_owner(self, rows: Rows) -> tuple[Rows, list[slice]]:
        """The rows in order of their owners, and each owner's stretch of them."""
        ordered = np.empty_like(rows)
        ends = np.zeros(self.nodes, np.int64)
        _sort_by_owner(rows, ordered, ends)
        return ordered, [slice(*pair) for pair in pairwise([0, *ends.tolist()])]


class SharedMatrix:
    """All nodes must hold the same values when they make theirs. Only `serve` may run while the copy is trained."""

    def __init__(self, copy: Matrix, dim: int, team: Team) -> None:
        self._copy = copy
        self._base = copy.copy()
        self._owned = copy[team.node :: team.nodes].copy()
        self._dim = dim
        self._team = team

    def requests(self, changed: Rows, wanted: Rows, bits: Bits) -> list[Request]:
        """A request for each owner. The changes in them count as sent."""
        changed, changed_parts = self._team.by_owner(changed)
        wanted, wanted_parts = self._team.by_owner(wanted)
        changes = quantising.allocate(len(changed), bits.change, self._dim)
        self._team.share_out(
            lambda part: _take_changes(self._copy, self._base, changed[part], changes.part(part)), len(changed)
        )
        return [
            Request(changed[changed_part], changes.part(changed_part), wanted[wanted_part], bits.answer)
            for changed_part, wanted_part in zip(changed_parts, wanted_parts, strict=True)
        ]

    def serve(self, requests: Sequence[Request], directions: Matrix, boost: float) -> list[Quantised]:
        """As an owner, merge the changes in all nodes' requests. Returns the rows that each node wants."""
        self._merge_changes(requests, directions, boost)
        return self._read_owned(requests)

    def apply(self, answers: list[Answer]) -> None:
        """Bring rows of the copy up to date. No changes may have been taken since the answers' requests."""
        self._team.share_out_answers(lambda rows, values: _rebase(values, rows, self._copy, self._base), answers)

    def gather(self, tag: Hashable) -> int:
        """Set the first node's whole copy to the owners' rows, exactly. Returns the bytes that this node has sent."""
        nodes = self._team.nodes
        block_rows = max(1, GATHERED_VALUES // (self._dim * nodes))  # of each owner
        for first in range(0, len(self._copy), block_rows * nodes):
            own_rows = np.ascontiguousarray(self._owned[first // nodes :][:block_rows, : self._dim])
            received = self._team.exchange((tag, first), [own_rows, *[None] * (nodes - 1)])
            if self._team.node == 0:
                list(self._team.pool.map(self._overwrite, range(first, first + nodes), received))
        return self._owned[:, : self._dim].nbytes if self._team.node else 0

    def _overwrite(self, first: int, values: Matrix) -> None:
        rows = slice(first, first + len(values) * self._team.nodes, self._team.nodes)
        self._copy[rows, : self._dim] = values
        self._base[rows, : self._dim] = values

    def _merge_changes(self, requests: Sequence[Request], directions: Matrix, boost: float) -> None:
        changes = quantising.concatenate(request.changes for request in requests)
        rows = np.concatenate([request.changed for request in requests]) // self._team.nodes
        by_row, bounds = merging.group_by_row(rows)

        def merge(groups: slice) -> None:
            own_bounds = bounds[groups.start : groups.stop + 1]
            merging.merge(changes, rows, by_row, own_bounds, directions, boost, self._owned)

        self._team.share_out(merge, max(0, len(bounds) - 1))

    def _read_owned(self, requests: Sequence[Request]) -> list[Quantised]:
        answers = [
            Answer(wanted // self._team.nodes, quantising.allocate(len(wanted), bits, self._dim))
            for _, _, wanted, bits in requests
        ]
        self._team.share_out_answers(lambda rows, values: _read(self._owned, rows, values), answers)
        return [answer.values for answer in answers]


@kernel
def _sort_by_owner(rows: Rows, ordered: Rows, ends: NDArray[np.int64]) -> None:
    """A counting sort. `ends` has a zero for each node, and gets the end of each one's rows in `ordered`."""
    nodes = np.uint32(len(ends))
    for row in rows:
        ends[np.uint32(row) % nodes] += 1
    start = 0
    for owner, count in enumerate(ends):
        ends[owner] = start
        start += count
    for row in rows:
        owner = int(np.uint32(row) % nodes)
        ordered[ends[owner]] = row
        ends[owner] += 1


@inner
def _prefetch_ahead(matrix: Matrix, rows: Rows, index: int) -> None:
    merging.prefetch_row(matrix, rows[min(index + merging.ROWS_AHEAD, len(rows) - 1)])


@kernel
def _take_changes(copy: Matrix, base: Matrix, rows: Rows, changes: Quantised) -> None:
    """Round each row's unsent change, and move its base by the result."""
    change = np.empty(copy.shape[1], np.float32)
    for index, row in enumerate(rows):
        _prefetch_ahead(copy, rows, index)
        _prefetch_ahead(base, rows, index)
        new = copy[row]
        old = base[row]
        for column in range(len(change)):
            change[column] = new[column] - old[column]
        encode(change, changes, index)
        decode(changes, index, change)
        for column in range(len(change)):
            old[column] += change[column]


@kernel
def _read(matrix: Matrix, rows: Rows, values: Quantised) -> None:
    for index, row in enumerate(rows):
        _prefetch_ahead(matrix, rows, index)
        encode(matrix[row], values, index)


@kernel
def _rebase(values: Quantised, rows: Rows, copy: Matrix, base: Matrix) -> None:
    """Set each row's base to its value, and keep its unsent change."""
    value = np.empty(copy.shape[1], np.float32)
    for index, row in enumerate(rows):
        _prefetch_ahead(copy, rows, index)
        _prefetch_ahead(base, rows, index)
        decode(values, index, value)
        new = copy[row]
        old = base[row]
        for column in range(len(value)):
            new[column] = value[column] + (new[column] - old[column])
            old[column] = value[column]
