"""Running one machine's Hogwild threads over a stream, with pauses for checkpoints."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kaug.io.locks import LockLost
from kaug.jit.simd import Matrix
from kaug.runtime import progress, stopping
from kaug.runtime.errors import KaugError
from kaug.settings.training import Training
from kaug.training.kernels.shard import NO_SENTENCES
from kaug.training.parallel import hogwild, hot_rows
from kaug.training.parallel.hogwild import ThreadState
from kaug.training.parallel.job import Job
from kaug.training.stream import SLICE_UNITS, Slice
from kaug.training.subwords.sweeps import Sweeps
from kaug.training.totals import Totals

# Training has diverged if the loss is this many times that of a model that knows nothing.
_WORST_SLICE_LOSS = 10.0
_WORST_EPOCH_LOSS = 2.0
_MOST_LOGGED_EPOCHS = 20
_THREADS_PER_READER = 8
_HUGE_PAGE_BYTES = 2 << 20


class DivergenceError(KaugError):
    @classmethod
    def in_epoch(cls, settings: Training, epoch: int, loss: float) -> Self:
        return cls(
            f"Training diverged in epoch {epoch + 1} (loss {loss:.3g}): the learning rate {settings.lr:g} is too high. "
            f"Try --lr {min(settings.lr / 4, 0.025):g}."
        )


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    seconds: float  # between two


class Trainer:
    """The threads of one machine, and the `state` that they train. It is blank until the caller fills it."""

    def __init__(self, job: Job, threads: int, nodes: int = 1) -> None:
        settings = job.settings
        hot_count = hot_rows.count(job.visits, settings.epochs, threads, nodes)
        self.state = job.blank_state(spare_rows=hot_count * threads)
        if threads > 1:
            _spread_pages([self.state.inputs[: len(job.counts)], self.state.outputs[: len(job.counts)]], threads)
        self.readers = 1 + threads // _THREADS_PER_READER  # threads that read shards ahead
        self.sampler = job.sampler  # one of several nodes changes its noise for each round
        self._job = job
        self._threads = hogwild.allocate_threads(
            settings.objective, self.state.inputs, self.state.outputs, job.sampler, threads, hot_count
        )
        self.slice_units = SLICE_UNITS  # the most that a slice may have
        self._sweeps = None
        if job.parts:
            self._sweeps = Sweeps(job.parts, self.state, job.visits, threads, hot_count)
            self._threads = [thread._replace(composer=self._sweeps.composer) for thread in self._threads]
            self.slice_units = self._sweeps.slice_units
        self._untrained_loss = (1 + settings.negative) * math.log(2)
        self._slices_lock = threading.Lock()
        self._totals_lock = threading.Lock()
        self._working_locks = [threading.Lock() for _ in range(threads)]  # each is held while its thread works
        self._pausing = threading.Event()
        self._has_ended = False
        self._stop_request = stopping.Request()
        self._log_progress: Callable[[], None] | None = None
        # Compile the kernel before any clock starts.
        hogwild.train_slice(settings.objective, job.sampler, NO_SENTENCES, 0.0, self._threads[0])

    def run(self, checkpoints: Checkpoints | None) -> None:
        """Train from where the state is to the end."""
        state = self.state
        stream = self._job.stream
        slices = stream.slices(stream.plan_rest(state.epoch, state.done.copy(), self.slice_units), self.readers)
        with closing(slices), showing_progress(self._job, lambda: state.sums) as log_progress:
            self._log_progress = log_progress
            if checkpoints:
                with stopping.heeding() as request:
                    self._stop_request = request
                    self._train_with_checkpoints(slices, checkpoints)
            else:
                self.train(slices)

    def _train_with_checkpoints(self, slices: Iterator[Slice], checkpoints: Checkpoints) -> None:
        state = self.state
        try:
            while not state.finished:
                if self._stop_request.is_made:
                    raise stopping.Stopped
                self.train(slices, checkpoints.seconds)
                # A long run keeps its end too, so that a fault while the model is written costs no training.
                if not state.finished or state.last_checkpoint or self._stop_request.is_made:
                    state.save_or_warn(checkpoints.folder)
        except DivergenceError:
            raise  # these vectors are not worth keeping
        except LockLost:
            raise  # the folder is another driver's now
        except BaseException:
            self._end_threads()
            state.save_or_warn(checkpoints.folder)
            raise

    def train(self, slices: Iterator[Slice], seconds: float = math.inf) -> None:
        """Go on until the time is up, the slices end, a thread fails, or the user interrupts."""
        if self._sweeps:
            tasks = [partial(self._run_sweeps, slices, self._sweeps)]
        else:
            tasks = [partial(self._run_thread, slices, thread) for thread in self._threads]
        self._pausing.clear()
        with ThreadPoolExecutor(len(tasks)) as pool:
            try:
                futures = [pool.submit(self._work, number, task) for number, task in enumerate(tasks)]
                _wait_for(futures, seconds)
            finally:
                self._pausing.set()
        for future in futures:
            future.result()

    def check_epoch(self, epoch: int) -> None:
        """Refuse to go on from a finished epoch whose loss is far above that of knowing nothing."""
        loss = self.state.totals(epoch).mean_loss
        if loss > _WORST_EPOCH_LOSS * self._untrained_loss:
            raise DivergenceError.in_epoch(self._job.settings, epoch, loss)

    def _work(self, number: int, task: Callable[[], None]) -> None:
        with self._working_locks[number]:
            if not self._has_ended:
                task()

    def _end_threads(self) -> None:
        """Wait until no thread works, nor ever will. A signal can cut short the pool's own wait for them."""
        self._has_ended = True
        self._pausing.set()
        for lock in self._working_locks:
            with lock:
                pass

    def _run_thread(self, slices: Iterator[Slice], thread: ThreadState) -> None:
        """A thread finishes every slice that it takes, so whenever all threads rest, `state.done` is exact."""
        while True:
            with self._slices_lock:
                corpus_slice = next(slices, None)
                if corpus_slice is None:
                    return
                plan = corpus_slice.plan
                self.state.mark_done(plan.epoch, slice(plan.first_unit, plan.stop_unit))
            totals = self._train_slice(corpus_slice, thread)
            with self._totals_lock:
                self._add_totals(plan.epoch, totals)
            if self._should_rest():
                return

    def _run_sweeps(self, slices: Iterator[Slice], sweeps: Sweeps) -> None:
        """With subwords, each thread trains a slice, and then all hand back what was learned. They rest only then."""
        threads = self._threads
        with ThreadPoolExecutor(len(threads)) as pool:
            while sweep := list(islice(slices, len(threads))):
                sweeps.begin()
                all_totals = list(pool.map(self._train_slice, sweep, threads))
                sweeps.end(pool.map if len(threads) > 1 else map)
                for (plan, _, _), totals in zip(sweep, all_totals, strict=True):
                    self.state.mark_done(plan.epoch, slice(plan.first_unit, plan.stop_unit))
                    self._add_totals(plan.epoch, totals)
                if self._should_rest():
                    return

    def _should_rest(self) -> bool:
        return self._pausing.is_set() or self._stop_request.is_made

    def _train_slice(self, corpus_slice: Slice, thread: ThreadState) -> Totals:
        """Train at the learning rate and the synonym rate that the schedules give for the slice."""
        settings = self._job.settings
        plan = corpus_slice.plan
        synonym_rate = self.sampler.synonym_rate * settings.synonym_share(plan.progress)
        sampler = self.sampler._replace(synonym_rate=synonym_rate)
        rate = settings.rate(plan.progress)
        totals = hogwild.train_slice(settings.objective, sampler, corpus_slice.sentences, rate, thread)
        if math.isnan(totals.loss) or totals.mean_loss > _WORST_SLICE_LOSS * self._untrained_loss:
            raise DivergenceError.in_epoch(settings, plan.epoch, totals.mean_loss)
        return totals._replace(words=corpus_slice.words)

    def _add_totals(self, epoch: int, totals: Totals) -> None:
        self.state.sums[epoch] += totals
        ends_epoch = totals.words > 0 and self.state.totals(epoch).words == self._job.stream.words
        if not ends_epoch:
            return
        self.check_epoch(epoch)
        epochs = self._job.settings.epochs
        epochs_left = epochs - 1 - epoch
        if self._log_progress and epochs_left % math.ceil(epochs / _MOST_LOGGED_EPOCHS) == 0:
            self._log_progress()


def _wait_for(threads: list[Future[None]], seconds: float) -> None:
    """Wait until the time is up, all threads have ended, or one has failed."""
    deadline = time.monotonic() + seconds
    while (seconds_left := deadline - time.monotonic()) > 0:
        ended, running = wait(threads, min(seconds_left, stopping.WAKING_SECONDS), FIRST_EXCEPTION)
        if not running or any(thread.exception() for thread in ended):
            return


def _spread_pages(matrices: list[Matrix], threads: int) -> None:
    """Let all threads write to blank matrices, page by page.

    A page lies in the memory of the socket that first writes to it. Filled by one thread, the model would be on one.
    """
    pages = [page for matrix in matrices for page in np.array_split(matrix, 1 + matrix.nbytes // _HUGE_PAGE_BYTES)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda page: page.fill(0), pages))


def showing_progress(
    job: Job, get_sums: Callable[[], NDArray[np.float64]]
) -> AbstractContextManager[Callable[[], None]]:
    """Show a run's progress, given a function for its latest `State.sums`. The context's value logs it at once."""

    def poll() -> tuple[int, str]:
        sums = get_sums()
        words_by_epoch = sums[:, Totals._fields.index("words")]
        epochs_begun = np.count_nonzero(words_by_epoch)
        if not epochs_begun:
            return 0, ""
        loss = Totals(*sums[epochs_begun - 1]).mean_loss
        return int(words_by_epoch.sum()), f"epoch {epochs_begun} of {len(sums)}, loss {loss:.4f}"

    return progress.watching("Training", job.stream.words * job.settings.epochs, "words", poll)
