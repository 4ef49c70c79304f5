"""One node's part in training a model on several: its share of the corpus, in rounds, with a merge after each."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.runtime.errors import ClusterError
from kaug.training.kernels.draws import AliasTable
from kaug.training.parallel import rounds
from kaug.training.parallel.job import Job
from kaug.training.parallel.merger import Merger
from kaug.training.parallel.rounds import Round
from kaug.training.parallel.row_use import RowFinder, UsedRows
from kaug.training.parallel.shared_matrix import Exchange
from kaug.training.parallel.trainer import Trainer
from kaug.training.stream import Slice, SlicePlan

_ROUNDS_AHEAD = 2  # the rows of the round after next are asked for at the end of this one
_NO_ROWS = UsedRows(np.zeros(0, np.int32), np.zeros(0, np.int32))


class Request(IntEnum):
    """What a node asks all nodes to do after a round. The highest is granted."""

    CONTINUE = 0
    CHECKPOINT = 1
    STOP = 2  # after a checkpoint


@dataclass
class Costs:
    """What a node's part in the run has taken so far."""

    rounds: int = 0
    sent_bytes: int = 0
    merge_seconds: float = 0  # for which training rested, waiting for slower nodes included
    seconds: float = 0


class _Work(NamedTuple):
    """A node's part in a round."""

    slices: list[Slice]
    rows: UsedRows
    noise: AliasTable


class Replica:
    """A node's copy of the model. All nodes must make theirs together, from the last checkpoint in `folder`."""

    def __init__(self, job: Job, folder: Path, node: int, nodes: int, threads: int, exchange: Exchange) -> None:
        fewest_threads = min(exchange("threads", [threads] * nodes))  # all nodes must plan the same rounds
        self._round_count = rounds.count(job.stream.units, nodes, fewest_threads)
        self._job = job
        self._folder = folder
        self._node = node
        self._nodes = nodes
        self._threads = threads
        self._trainer = Trainer(job, threads, nodes)
        self.state = self._trainer.state
        self.costs = Costs()

        is_restored = self.state.restore(folder)
        position = (self.state.epoch, int(self.state.done.sum()))
        if any(other != position for other in exchange("start", [position if is_restored else None] * nodes)):
            raise ClusterError(f"The nodes don't all see the last checkpoint in {folder}. It must be on a shared disk.")
        self.agreed_sums = self.state.sums.copy()  # of all nodes, as of the last round
        self._merger = None
        if nodes > 1:
            self._merger = Merger(job, self.state, node, nodes, threads, exchange, self._round_count)

    def run(self, checkpoint_seconds: float, is_stopping: Callable[[], bool]) -> None:
        """Train until the end, or until some node `is_stopping`. The first node writes the checkpoints."""
        began = time.monotonic()
        last_saved = began
        start = (self.state.epoch, self.state.done.copy())
        with ExitStack() as stack:
            if self._merger:
                stack.callback(self._merger.close)
            works = stack.enter_context(closing(self._read_works(*start)))
            reader = stack.enter_context(ThreadPoolExecutor(1))
            coming = deque(reader.submit(next, works) for _ in range(_ROUNDS_AHEAD))
            for this_round in self._rounds(*start):
                coming.append(reader.submit(next, works))
                work = coming.popleft().result()
                self._trainer.sampler = self._job.sampler._replace(noise=work.noise)
                self._trainer.train(iter(work.slices))
                self.state.mark_done(this_round.epoch, np.concatenate(this_round.units_by_node))

                request = Request.CONTINUE
                if is_stopping():
                    request = Request.STOP
                elif self._node == 0 and time.monotonic() - last_saved > checkpoint_seconds:
                    request = Request.CHECKPOINT
                granted = self._synchronise(request, work.rows, *(future.result().rows for future in coming))
                self.costs.seconds = time.monotonic() - began
                if this_round.ends_epoch:
                    self._trainer.check_epoch(this_round.epoch)

                if self._node == 0 and self.state.finished:
                    self.state.save(self._folder)  # the model reaches the driver this way
                elif self._node == 0 and granted != Request.CONTINUE:
                    self.state.save_or_warn(self._folder)
                    last_saved = time.monotonic()
                if granted == Request.STOP:
                    return

    def _rounds(self, first_epoch: int, done: NDArray[np.bool_]) -> Iterator[Round]:
        epochs = range(first_epoch, self._job.settings.epochs)
        return rounds.plan(self._job.stream, epochs, done, self._nodes, self._round_count)

    def _own_plans(self, this_round: Round) -> list[SlicePlan]:
        units = this_round.units_by_node[self._node]
        # About two slices for each thread, so that all finish the round together
        slice_units = min(math.ceil(len(units) / (2 * self._threads - 1)), self._trainer.slice_units)
        return self._job.stream.plan(this_round.epoch, units, this_round.units_before, self._nodes, max(1, slice_units))

    def _read_works(self, first_epoch: int, done: NDArray[np.bool_]) -> Generator[_Work, None, None]:
        """This node's part in each round, and then empty ones for the last rounds to look ahead to."""
        finder = RowFinder(self._job, self._nodes * self._round_count)
        nothing = _Work([], _NO_ROWS, self._job.sampler.noise)
        # The rounds are planned again, since shards are read before their rounds come.
        plans = (plan for future_round in self._rounds(first_epoch, done) for plan in self._own_plans(future_round))
        with closing(self._job.stream.slices(plans, self._trainer.readers)) as slices:
            for this_round in self._rounds(first_epoch, done):
                own_slices = list(islice(slices, len(self._own_plans(this_round))))
                if self._merger and own_slices:
                    yield _Work(own_slices, *finder.find(own_slices))
                else:
                    yield nothing._replace(slices=own_slices)
        yield from [nothing] * _ROUNDS_AHEAD

    def _synchronise(self, request: Request, *rows: UsedRows) -> Request:
        """Merge, given the rows of the last round and of the next two, and add up the nodes' totals for the round.

        Returns the request that is granted.
        """
        began = time.monotonic()
        epoch = self.state.epoch
        note = (request, self.state.sums[epoch] - self.agreed_sums[epoch])
        notes = self._merger.merge(note, *rows) if self._merger else [note]
        requests, totals = zip(*notes, strict=True)
        self.agreed_sums[epoch] += np.sum(totals, axis=0)
        self.state.sums[epoch] = self.agreed_sums[epoch]
        granted = Request(max(requests))
        if self._merger:
            if self.state.finished or granted != Request.CONTINUE:
                self._merger.gather()
            self.costs.sent_bytes = self._merger.sent_bytes
        self.costs.rounds += 1
        self.costs.merge_seconds += time.monotonic() - began
        return granted
