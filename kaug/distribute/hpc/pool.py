"""A pool of worker jobs, in an HPC scheduler's queue or on the nodes of the driver's own job.

It starts them, replaces lost ones, and cancels them at the end.
The Dask scheduler runs in the driver's process, and each job connects its Dask workers to it.
"""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from distributed import Client, Scheduler, SchedulerPlugin

from kaug.distribute import dask_internals, local
from kaug.distribute.hpc import schedulers
from kaug.distribute.hpc.allocation import Allocation
from kaug.distribute.hpc.connection import CONNECTION_FILE, Connection, driver_address
from kaug.distribute.hpc.profiles import Phase
from kaug.distribute.hpc.schedulers import Queue
from kaug.distribute.workers import Workers
from kaug.io import locks
from kaug.runtime.errors import BusyError, ClusterError
from kaug.runtime.progress import log

_JOBS_FILE = "jobs.txt"  # the ids of a pool's jobs, for whoever has to clear up after its driver
_EXTRA_FAILURES = 3  # once some job has joined, this many more than one for each job may fail in a row
_LONGEST_CONNECT_SECONDS = 60
_SUBMIT_RETRY_SECONDS = 60
_JOINED_TOPIC = "kaug-joined"  # of the Dask scheduler's events

# The pause between two looks at the queue grows with the time for which jobs have only waited.
_SHORTEST_POLL_SECONDS = 1
_LONGEST_POLL_SECONDS = 30
_POLL_GROWTH = 0.1


def pause(waited: float) -> float:
    """The seconds until the next look at the queue, after so many seconds of waiting."""
    return min(_SHORTEST_POLL_SECONDS + _POLL_GROWTH * waited, _LONGEST_POLL_SECONDS)


def worker_script(queue: Queue | Allocation, phase: Phase, folder: Path) -> str:
    return queue.script(phase, "kaug.distribute.hpc.worker", folder / CONNECTION_FILE)


def _job_of(worker_name: object) -> str:
    return str(worker_name).partition("/")[0]  # a worker's name is JOB/NUMBER


class _JoinRecorder(SchedulerPlugin):
    """Notes each job that joins. One can come and go between two polls, above all while the driver waits for it."""

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        scheduler.log_event(_JOINED_TOPIC, _job_of(scheduler.workers[worker].name))


@dataclass
class _Job:
    last_seen: float  # when it last waited in the queue or had a connected worker
    was_connected: bool = False  # at some poll


class _JobPool:
    """Keeps `size` worker jobs queued or running, as long as `maintain` is called often."""

    def __init__(self, queue: Queue | Allocation, phase: Phase, size: int, client: Client, folder: Path) -> None:
        self.jobs: dict[str, _Job] = {}
        self._queue = queue
        self._phase = phase
        self._size = size
        self._client = client
        self._folder = folder
        self._script = worker_script(queue, phase, folder)
        self._failures = 0  # jobs in a row that ended before a poll had found them connected
        self._last_failure = ""  # the message about the last of those
        self._any_joined = False
        self._waiting_since = time.monotonic()
        self._next_poll = 0.0
        self._next_submission = 0.0
        client.register_plugin(_JoinRecorder())

    def maintain(self) -> None:
        """Replace the jobs that have ended. Between polls, this returns at once."""
        now = time.monotonic()
        if now < self._next_poll:
            return
        self._poll(now)
        self._next_poll = now + pause(now - self._waiting_since)
        # If jobs fail and none has ever joined, the profile is at fault, and their replacements would fail too.
        if (self._any_joined or self._failures == 0) and now >= self._next_submission:
            self._submit_missing(now)

    def _connected_jobs(self) -> set[str]:
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        return {_job_of(worker["name"]) for worker in workers} & self.jobs.keys()

    def _has_joined(self, job: str) -> bool:
        return any(joined == job for _, joined in self._client.get_events(_JOINED_TOPIC))

    def _poll(self, now: float) -> None:
        connected = self._connected_jobs()
        for job in connected:
            if not self.jobs[job].was_connected:
                self._failures = 0
            self.jobs[job] = _Job(last_seen=now, was_connected=True)
            self._any_joined = True
        unconnected = sorted(self.jobs.keys() - connected)
        if unconnected:
            self._check_unconnected(unconnected, now)
        else:
            self._waiting_since = now

    def _check_unconnected(self, jobs: list[str], now: float) -> None:
        """Ask the HPC scheduler whether these jobs have ended, still wait, or run without having connected."""
        try:
            reasons = self._queue.jobs()
        except ClusterError as error:  # a busy scheduler is no reason to give up
            log.warning("%s", error)
            return
        join_timeout = self._queue.profile.join_timeout
        for job in jobs:
            if job not in reasons:
                self._drop(job, "ended before it joined")
            elif reasons[job] and isinstance(self._queue, Queue):
                self._queue.check_can_start(self._phase, job, reasons[job], now - self._waiting_since)
                self.jobs[job].last_seen = now
            elif now - self.jobs[job].last_seen > join_timeout:
                self._queue.cancel([job])
                self._drop(job, f"started, but had not joined after {join_timeout:g} s")

    def _drop(self, job: str, failure: str) -> None:
        """Forget a job that has ended. `failure` says what went wrong, in case it never joined."""
        self._waiting_since = time.monotonic()
        self._next_submission = 0.0
        if self.jobs.pop(job).was_connected:
            log.warning("Worker job %s was lost or reached its walltime, and is replaced.", job)
            return
        self._failures += 1
        if self._has_joined(job):  # so neither the profile nor its node is at fault
            self._any_joined = True
            failure = "was lost just after it joined"
        elif host := self._queue.host_of(job):
            self._queue.avoid(host)
            failure = f"on {host} {failure}"
        tail = schedulers.log_tail(job, self._folder) or f"It left no log in {self._folder}. Can the nodes write there?"
        self._last_failure = f"Worker job {job} {failure}. {tail}"
        limit = self._size + _EXTRA_FAILURES if self._any_joined else self._size
        if self._failures >= limit:
            raise self._giving_up()
        log.warning("%s", self._last_failure)

    def _giving_up(self, *remarks: str) -> ClusterError:
        remedy = (
            "Check the profile's network and setup, and run the command again. `kaug doctor --on PROFILE` tests them."
        )
        return ClusterError("\n".join([self._last_failure, *remarks, remedy]))

    def _submit_missing(self, now: float) -> None:
        while len(self.jobs) < self._size:
            try:
                job = self._queue.submit(self._script, self._folder)
            except ClusterError as error:  # perhaps the site limits the number of jobs
                if not self.jobs and self._failures:  # the failed jobs' nodes are avoided, and there may be no other
                    reason = str(error).partition("\n")[0]
                    raise self._giving_up(f"It can't be replaced. {reason}") from error
                if not self.jobs:
                    raise
                log.warning("Going on with %d of %d worker jobs. %s", len(self.jobs), self._size, error)
                self._next_submission = now + _SUBMIT_RETRY_SECONDS
                return
            self.jobs[job] = _Job(last_seen=now)
            (self._folder / _JOBS_FILE).write_text(" ".join(self.jobs))


def withdraw_waiting(queue: Queue, run: Path) -> None:
    """Cancel a run's worker jobs that have not started. The driver may be killed before it gets to that."""
    jobs = []
    for path in run.glob(f"*/{CONNECTION_FILE}"):
        with suppress(OSError):
            jobs += path.with_name(_JOBS_FILE).read_text().split()
    with suppress(ClusterError):
        reasons = queue.jobs()
        queue.cancel(job for job in jobs if reasons.get(job))


def _remove_stale_connection_files(run: Path) -> None:
    """A driver that was killed leaves its file behind. One that is alive holds the lock beside it."""
    for path in run.glob(f"*/{CONNECTION_FILE}"):
        with suppress(BusyError), locks.holding(path.with_name("lock"), "It is in use."):
            path.unlink(missing_ok=True)


@contextmanager
def _private_folder(run: Path, phase: Phase) -> Iterator[Path]:
    """A folder for the connection file and the workers' logs. It is removed, except that a failure leaves the logs."""
    _remove_stale_connection_files(run)
    folder = run / f"{phase}-{secrets.token_hex(3)}"
    folder.mkdir(mode=0o700, parents=True)
    with locks.holding(folder / "lock", f"Another kaug has taken over {folder}."):
        try:
            yield folder
        finally:
            (folder / CONNECTION_FILE).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # it stays if anything else is in it
        run.rmdir()


@contextmanager
def listening(queue: Queue | Allocation, folder: Path, processes: int, timeout: float) -> Iterator[Client]:
    """Start a Dask scheduler, and write the file in `folder` by which workers find it."""
    network = queue.profile.network
    with local.cluster(0, driver_address(network, queue.hosts)) as client:
        connection = Connection(
            scheduler_address=dask_internals.scheduler_address(client),
            tls=client.security.get_tls_config_for_role("worker"),
            network=network,
            processes=processes,
            timeout=timeout,
        )
        connection.write(folder / CONNECTION_FILE)
        yield client


@contextmanager
def start(queue: Queue | Allocation, phase: Phase, jobs: int, run: Path) -> Iterator[Workers]:
    """Start worker jobs. A training job is one process with all its cores; other jobs have a process for each core."""
    profile = queue.profile
    cores = queue.cores if isinstance(queue, Allocation) else profile.resources(phase).cores
    processes = 1 if phase == "train" else cores
    timeout = min(_LONGEST_CONNECT_SECONDS, profile.join_timeout)
    with _private_folder(run, phase) as folder, listening(queue, folder, processes, timeout) as client:
        pool = _JobPool(queue, phase, jobs, client, folder)
        try:
            pool.maintain()
            verb = "Launched" if isinstance(queue, Allocation) else "Queued"
            log.info("%s %d worker jobs of %d cores to %s. Logs go to %s.", verb, len(pool.jobs), cores, phase, folder)
            yield Workers.of(client, jobs * processes, pool.maintain)
        finally:
            queue.cancel(pool.jobs)
