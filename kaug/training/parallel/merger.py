"""When each row is merged, and how precisely it travels.

Frequent rows change much in a round, so they are merged between two rounds. They are few. All other rows are merged
while the next round is trained, and so a node learns of the others' changes to them one round late. That lateness is
fixed, so a run's result doesn't depend on the speed of its nodes or of their links.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from itertools import repeat
from typing import Any

from kaug.jit.simd import Matrix
from kaug.training.parallel import merging
from kaug.training.parallel.job import Job
from kaug.training.parallel.row_use import UsedRows
from kaug.training.parallel.shared_matrix import Answer, Bits, Exchange, Request, SharedMatrix, Team
from kaug.training.parallel.shared_model import SharedModel
from kaug.training.state import State

FREQUENT_VISITS = 16  # by one node in one round
FREQUENT_BITS = Bits(change=4, answer=8)
RARE_BITS = Bits(change=2, answer=4)
# A rare row gets nowhere near its optimum in one round, so it needs less damping. A frequent one would oscillate.
_RARE_BOOST = 2.0


class Merger:
    """Merges one node's matrices with the other nodes'. All nodes must make the same calls, between their rounds."""

    def __init__(
        self, job: Job, state: State, node: int, nodes: int, threads: int, exchange: Exchange, round_count: int
    ) -> None:
        self._arithmetic = ThreadPoolExecutor(threads)
        team = Team(node, nodes, exchange, self._arithmetic, threads)
        rows, dim = state.shape  # spare rows are never merged
        # With subwords, the rows of their table are merged in place of the inputs that are composed of them.
        inputs, input_visits = (state.table, job.parts.visits) if job.parts else (state.inputs[:rows], job.visits)
        least_visits = FREQUENT_VISITS * nodes * round_count
        self._is_frequent = [input_visits >= least_visits, job.visits >= least_visits]
        matrices = [SharedMatrix(matrix, dim, team) for matrix in (inputs, state.outputs[:rows])]
        self._side_by_side = ThreadPoolExecutor(2 * len(matrices))  # for the frequent rows and the rare ones of each
        self._model = SharedModel(matrices, team, self._side_by_side)
        self._background = ThreadPoolExecutor(1)

        # The rule for each matrix takes its directions from the other.
        self._others = [state.outputs[: merging.SAMPLE_ROWS], state.inputs[: merging.SAMPLE_ROWS]]
        self._visits = job.visits
        self._directions = self._find_directions(self._others)
        self._late: Future[list[list[Answer]]] = self._background.submit(lambda: [[] for _ in matrices])

    @property
    def sent_bytes(self) -> int:
        return self._model.sent_bytes

    def merge(self, note: Any, used: UsedRows, next_used: UsedRows, used_after_next: UsedRows) -> list[Any]:
        """Send what the last round has changed. Returns each node's `note`, once the next round can be trained."""
        late_answers = self._late.result()
        frequent_requests = self._requests(used, next_used, are_frequent=True)
        frequent = self._background.submit(self._merge_frequent, frequent_requests, note)
        # While those travel. No row is both frequent and rare.
        self._apply(late_answers)
        rare_requests = self._requests(used, used_after_next, are_frequent=False)
        notes = frequent.result()
        self._late = self._background.submit(self._merge_rare, rare_requests, [other.copy() for other in self._others])
        return notes

    def gather(self) -> None:
        """Give the first node the whole model, with all that has been sent."""
        self._late.result()
        self._model.gather()

    def close(self) -> None:
        """After a fault, some threads wait for messages until the attempt is ended, so this can't wait for them."""
        for pool in (self._background, self._side_by_side, self._arithmetic):
            pool.shutdown(wait=False, cancel_futures=True)

    def _merge_frequent(self, requests: list[list[Request]], note: Any) -> list[Any]:
        merged = self._model.merge(requests, self._directions, note=note)
        self._apply(merged.answers)
        return merged.notes

    def _merge_rare(self, requests: list[list[Request]], others: list[Matrix]) -> list[list[Answer]]:
        merged = self._model.merge(requests, self._directions, _RARE_BOOST)
        self._directions = self._find_directions(others)
        return merged.answers

    def _requests(self, changed: UsedRows, wanted: UsedRows, are_frequent: bool) -> list[list[Request]]:
        """For each matrix, the requests for either its frequent rows or its rare ones."""
        bits = FREQUENT_BITS if are_frequent else RARE_BITS

        def of_matrix(index: int) -> list[Request]:
            is_frequent = self._is_frequent[index]
            chosen = [rows[is_frequent[rows] == are_frequent] for rows in (changed[index], wanted[index])]
            return self._model.matrices[index].requests(chosen[0], chosen[1], bits)

        return list(self._side_by_side.map(of_matrix, range(len(changed))))

    def _apply(self, answers: list[list[Answer]]) -> None:
        list(self._side_by_side.map(SharedMatrix.apply, self._model.matrices, answers))

    def _find_directions(self, others: list[Matrix]) -> list[Matrix]:
        return list(self._side_by_side.map(merging.principal_directions, others, repeat(self._visits)))
