"""The messages of a merge. Each costs time however small it is, so one carries the rows of all matrices."""

from collections.abc import Sequence
from concurrent.futures import Executor
from itertools import count, repeat
from typing import Any, NamedTuple

from kaug.jit.simd import Matrix
from kaug.training.parallel.shared_matrix import Answer, Request, SharedMatrix, Team


class Merged(NamedTuple):
    answers: list[list[Answer]]  # by matrix, then by owner
    notes: list[Any]  # by node


class SharedModel:
    """One node's end of all the matrices, which `pool` works on side by side.

    All nodes must make the same calls in the same order, and each call must end before the next begins.
    """

    def __init__(self, matrices: list[SharedMatrix], team: Team, pool: Executor) -> None:
        self.matrices = matrices
        self.sent_bytes = 0
        self._team = team
        self._pool = pool
        self._tags = count()

    def merge(
        self, requests: Sequence[list[Request]], directions: Sequence[Matrix], boost: float = 1.0, note: Any = None
    ) -> Merged:
        """Send each matrix's requests, serve those of all nodes, and return the answers. All nodes get the `note`."""
        received, notes = self._exchange(requests, note)
        served = list(self._pool.map(SharedMatrix.serve, self.matrices, received, directions, repeat(boost)))
        values, _ = self._exchange(served, None)
        wanted = [[request.wanted for request in by_owner] for by_owner in requests]
        return Merged([list(map(Answer, *each)) for each in zip(wanted, values, strict=True)], notes)

    def gather(self) -> None:
        """Give the first node the owners' rows of all matrices."""
        tags = [next(self._tags) for _ in self.matrices]
        self.sent_bytes += sum(self._pool.map(SharedMatrix.gather, self.matrices, tags))

    def _exchange(self, parts: Sequence[list[Any]], note: Any) -> tuple[list[Sequence[Any]], list[Any]]:
        """Send `parts[matrix][node]`. Returns what was received, in the same order, and each node's note."""
        for by_node in parts:
            self.sent_bytes += sum(part.nbytes for part in by_node) - by_node[self._team.node].nbytes
        messages = [(note, *own_parts) for own_parts in zip(*parts, strict=True)]
        notes, *received = zip(*self._team.exchange(next(self._tags), messages), strict=True)
        return list(received), list(notes)
