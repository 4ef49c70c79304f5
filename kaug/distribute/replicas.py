"""Training on Dask workers. The driver starts a task on each and watches; no vector passes through it.

An attempt is a stretch of training on one set of workers. When a node is lost, the others give up, and a new attempt
starts from the last checkpoint with the workers that are there. When a worker joins, the attempt stops at a checkpoint.
"""

import math
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from distributed import Future, KilledWorker, Worker, get_worker
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from kaug.distribute.messages import Abandoned, AllToAll
from kaug.distribute.workers import STOPPING_SECONDS, Workers, finishes
from kaug.io.locks import LockLost
from kaug.runtime.errors import ClusterError
from kaug.runtime.progress import log
from kaug.training.fit import Summary
from kaug.training.parallel import rounds
from kaug.training.parallel.job import Job
from kaug.training.parallel.replica import Costs, Replica
from kaug.training.parallel.trainer import Checkpoints, showing_progress
from kaug.training.state import State, checkpoints_in

GATHERING_SECONDS = 60.0  # to wait for the other nodes, once one is there
_GATHERING_POLL_SECONDS = 0.2
_MOST_FAILURES = 8  # attempts in a row that end with no new checkpoint

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class _Report:
    """How an attempt ended on a node."""

    finished: bool
    nodes: int
    threads: int
    costs: Costs

    def summary(self) -> Summary:
        costs = self.costs
        merging = {"rounds": costs.rounds, "sent_bytes": costs.sent_bytes, "merge_seconds": costs.merge_seconds}
        return {"threads": self.threads, "seconds": costs.seconds, "nodes": self.nodes, "merging": merging}


def nodes_to_use(job: Job, wanted: int, threads: int) -> int:
    """The wanted number of nodes, or fewer if so many would be slower."""
    most = rounds.most_nodes(job.stream.words, threads)
    if wanted > most:
        log.warning("Training on %d nodes, not %d: on a corpus of this size, more would be slower.", most, wanted)
    return min(wanted, most)


def train(job: Job, state: State, workers: Workers, threads: int | None, checkpoints: Checkpoints) -> Summary:
    """Bring the state to the end of the job on `workers.count` nodes, and say what merging cost.

    Without a number of `threads`, each node takes as many as its worker has.
    """
    folder = checkpoints.folder
    job.save(folder / "job")
    if not state.done.any():
        state.save(folder)  # the nodes read their first vectors from it
    driver = _Driver(workers, threads, checkpoints, state.sums)
    with showing_progress(job, lambda: driver.sums) as log_progress:
        summary = {"merging": {}} if state.finished else driver.train_to_end().summary()
        log_progress()
    if not (state.restore(folder) and state.finished):
        raise ClusterError(f"The nodes' last checkpoint can't be read in {folder}. Run the command again.")
    return summary


class _Driver:
    """Starts attempts and watches them. `sums` are the latest `State.sums` that the nodes agreed on."""

    def __init__(
        self, workers: Workers, threads: int | None, checkpoints: Checkpoints, sums: NDArray[np.float64]
    ) -> None:
        self.sums = sums
        self._workers = workers
        self._client = workers.client
        self._threads = threads
        self._checkpoints = checkpoints

    def train_to_end(self) -> _Report:
        """Make attempts until one finishes the job."""
        failures = 0
        while True:
            started_from = self._last_checkpoint()
            try:
                report = self._attempt(self._wait_for_workers())
            except Abandoned as cause:
                failures = failures + 1 if self._last_checkpoint() == started_from else 0
                if failures >= _MOST_FAILURES:
                    raise ClusterError(
                        f"Nodes were lost {failures} times before a checkpoint ({str(cause) or 'cause unknown'}). "
                        "Give them more memory or walltime, check that they can reach each other, or lower "
                        "--checkpoint-every. Then run the command again."
                    ) from None
                log.warning("A node was lost. Training goes on from %s.", self._last_checkpoint().name)
            else:
                if report.finished:
                    return report

    def _last_checkpoint(self) -> Path:
        return checkpoints_in(self._checkpoints.folder)[-1]

    def _connected(self) -> set[str]:
        """The addresses of all workers."""
        return set(self._client.nthreads())

    def _choose_workers(self) -> list[str]:
        """The addresses of up to as many workers as are wanted, each on a machine of its own as far as possible."""
        self._workers.maintain()
        addresses = sorted(self._connected())
        hosts = [address.rpartition(":")[0] for address in addresses]
        rank_on_host = {address: index - hosts.index(hosts[index]) for index, address in enumerate(addresses)}
        return sorted(addresses, key=lambda address: rank_on_host[address])[: self._workers.count]

    def _wait_for_workers(self) -> list[str]:
        """Wait for one worker without a limit, and for the others a while."""
        wanted = self._workers.count
        waiting_since = time.monotonic()
        while True:
            addresses = self._choose_workers()
            if len(addresses) >= wanted:
                return addresses
            if not addresses:
                waiting_since = time.monotonic()
            elif time.monotonic() - waiting_since > GATHERING_SECONDS:
                log.info("Starting on %d of %d nodes. The others join as they come.", len(addresses), wanted)
                return addresses
            time.sleep(_GATHERING_POLL_SECONDS)

    def _attempt(self, addresses: list[str]) -> _Report:
        """Train on these workers. Returns the first node's report."""
        name = f"kaug_{secrets.token_hex(8)}"
        futures: list[Future[_Report]] = []
        try:
            worker_threads = self._run_on(addresses, _open_attempt, name, addresses)
            for address in addresses:
                threads = self._threads or worker_threads[address]
                futures.append(
                    self._client.submit(_train_node, self._checkpoints, name, threads, workers=[address], pure=False)
                )
            try:
                self._watch(futures, addresses, stopping=False)
            except (Exception, LockLost):
                raise
            except BaseException:  # a signal: the nodes get time to write a checkpoint
                with suppress(Exception):
                    self._watch(futures, addresses, stopping=True)
                raise
            report: _Report = futures[0].result()
            return report
        finally:
            with suppress(Abandoned, OSError):
                connected = self._connected()
                self._run_on([address for address in addresses if address in connected], _close_attempt)
            for future in futures:
                future.release()

    def _watch(self, futures: "list[Future[_Report]]", addresses: list[str], stopping: bool) -> None:
        """Poll the nodes until all are done. Raises `Abandoned` if one is lost."""
        deadline = time.monotonic() + STOPPING_SECONDS if stopping else math.inf
        while running := [future for future in futures if not future.done()]:
            finishes(running[0])  # waits a moment
            failed = [future for future in futures if future.status == "error"]
            for future in failed:
                if not isinstance(future.exception(), Abandoned | KilledWorker):
                    future.result()  # raises the node's own error, which another attempt would only repeat
            if failed or time.monotonic() > deadline or not self._connected().issuperset(addresses):
                raise Abandoned
            # If more workers have come, this attempt stops, and the next one has them too.
            should_stop = stopping or len(self._choose_workers()) > len(addresses)
            sums = self._run_on(addresses, _poll_attempt, should_stop)[addresses[0]]
            if sums is not None:
                self.sums = sums

    def _run_on(self, addresses: list[str], function: Callable[..., _Answer], *arguments: object) -> dict[str, _Answer]:
        """Call `function(folder, *arguments, dask_worker)` on some workers. Returns each one's answer."""
        answers = self._client.run(function, self._checkpoints.folder, *arguments, workers=addresses, on_error="return")
        for answer in answers.values():
            if isinstance(answer, Exception):
                raise Abandoned(answer)
        return dict(answers)


# All that follows runs on the workers. Dask fills in a parameter that is named `dask_worker`.


@dataclass
class _Attempt:
    """What a worker holds for an attempt."""

    post: AllToAll
    replica: Replica | None = None
    stopping: bool = False


def _attempts(worker: Worker) -> dict[Path, _Attempt]:
    """A worker's attempts, by their runs' folders. They are kept on the worker, since several can share a process."""
    attempts: dict[Path, _Attempt] = vars(worker).setdefault("kaug_attempts", {})
    return attempts


def _open_attempt(folder: Path, name: str, addresses: list[str], dask_worker: Worker) -> int:
    """Get ready for the other nodes' messages. Returns the worker's number of threads."""
    _close_attempt(folder, dask_worker)  # a driver that was killed may have left one running
    _attempts(dask_worker)[folder] = _Attempt(AllToAll(dask_worker, name, addresses))
    return dask_worker.state.nthreads


def _close_attempt(folder: Path, dask_worker: Worker) -> None:
    attempt = _attempts(dask_worker).pop(folder, None)
    if attempt:
        attempt.post.close()


def _poll_attempt(folder: Path, stopping: bool, dask_worker: Worker) -> NDArray[np.float64] | None:
    """Tell a node that the driver is alive, and whether to stop. The first node answers with the run's sums."""
    attempt = _attempts(dask_worker)[folder]
    attempt.post.renew()
    attempt.stopping = stopping
    if attempt.replica and attempt.post.node == 0:
        return attempt.replica.agreed_sums
    return None


def _train_node(checkpoints: Checkpoints, name: str, threads: int) -> _Report:
    """A node's one task, which lasts as long as the attempt."""
    attempt = _attempts(get_worker()).get(checkpoints.folder)
    if attempt is None or attempt.post.name != name or attempt.replica:  # Dask ran the task late, or again
        raise Abandoned
    job = Job.read(checkpoints.folder / "job")
    post = attempt.post
    post.connect()
    with threadpool_limits(1):
        replica = Replica(job, checkpoints.folder, post.node, post.nodes, threads, post.exchange)
        attempt.replica = replica
        replica.run(checkpoints.seconds, lambda: attempt.stopping)
    return _Report(replica.state.finished, post.nodes, threads, replica.costs)
