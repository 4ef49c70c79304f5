"""Running Hogwild threads over a stream, with pauses for checkpoints."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from kaug import progress
from kaug.errors import KaugError
from kaug.progress import log
from kaug.training import hogwild
from kaug.training.examples import NO_TEXT, Sampler
from kaug.training.settings import Settings
from kaug.training.state import LOSS, PREDICTIONS, WORDS, State
from kaug.training.stream import LONGEST_SENTENCE, Slice, Stream

# As multiples of the loss of a model that knows nothing.
_WORST_SLICE, _WORST_EPOCH = 10.0, 2.0


class DivergenceError(KaugError):
    def __init__(self, settings: Settings, epoch: int, loss: float) -> None:
        super().__init__(
            f"Training diverged in epoch {epoch + 1} (loss {loss:.3g}): the learning rate {settings.lr:g} is too high. "
            f"Try --lr {min(settings.lr / 4, 0.025):g}."
        )


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    seconds: float


class Trainer:
    def __init__(
        self, settings: Settings, stream: Stream, sampler: Sampler, state: State, threads: int, hot: int
    ) -> None:
        self._settings, self._stream, self._sampler, self._state = settings, stream, sampler, state
        self._desks = [
            hogwild.desk(state.inputs, state.outputs, sampler, LONGEST_SENTENCE, hot, thread, threads)
            for thread in range(threads)
        ]
        self._total = stream.words * settings.epochs
        self._untrained = (1 + settings.negative) * math.log(2)
        self._taking, self._adding, self._pause = threading.Lock(), threading.Lock(), threading.Event()
        self._exhausted = False
        self._latest = ""
        hogwild.train(
            settings.objective, sampler, NO_TEXT, 0, 0, 0, 0.0, self._desks[0]
        )  # compiles, before the clock runs

    def _train(self, part: Slice, desk: hogwild.Desk, report: Callable[[], None]) -> None:
        rate = self._settings.rate((part.before + part.words / 2) / self._total)
        sums = hogwild.train(self._settings.objective, self._sampler, *part[:4], rate, desk)
        if not sums[LOSS] <= _WORST_SLICE * self._untrained * sums[PREDICTIONS]:  # also NaN
            raise DivergenceError(self._settings, part.epoch, sums[LOSS] / sums[PREDICTIONS])
        with self._adding:
            epoch = self._state.sums[part.epoch]
            epoch += (*sums, part.words)
            loss = epoch[LOSS] / max(epoch[PREDICTIONS], 1)
            self._latest = f"epoch {part.epoch + 1} of {self._settings.epochs}, loss {loss:.4f}"
            if part.words and epoch[WORDS] == self._stream.words:
                if loss > _WORST_EPOCH * self._untrained:
                    raise DivergenceError(self._settings, part.epoch, loss)
                if (part.epoch + 1) % math.ceil(self._settings.epochs / 20) == 0:
                    report()

    def _work(self, slices: Iterator[Slice], desk: hogwild.Desk, report: Callable[[], None]) -> None:
        """A slice that is taken is finished, so whenever all threads rest, the position is exact."""
        while True:
            with self._taking:
                part = next(slices, None)
                if part is None:
                    self._exhausted = True
                    return
                self._state.position = part.following
            self._train(part, desk, report)
            if self._pause.is_set():
                return

    def _round(self, slices: Iterator[Slice], seconds: float | None, report: Callable[[], None]) -> None:
        """Train until the time is up, the stream ends, a thread fails, or the user interrupts."""
        self._pause.clear()
        with ThreadPoolExecutor(len(self._desks)) as pool:
            try:
                threads = [pool.submit(self._work, slices, desk, report) for desk in self._desks]
                wait(threads, seconds, FIRST_EXCEPTION)
            finally:
                self._pause.set()
        for thread in threads:
            thread.result()

    def _poll(self) -> tuple[int, str]:
        return int(self._state.sums[:, WORDS].sum()), self._latest

    def run(self, checkpoints: Checkpoints | None) -> None:
        """Train from the state's position to the end."""
        state = self._state
        slices = self._stream.slices(state.position, readers=1 + len(self._desks) // 8)
        with closing(slices), progress.watching("Training", self._total, "words", self._poll) as report:
            try:
                while not self._exhausted:
                    self._round(slices, checkpoints.seconds if checkpoints else None, report)
                    if checkpoints and not self._exhausted:
                        _keep(state, checkpoints)
            except DivergenceError:
                raise
            except BaseException:
                if checkpoints:
                    _keep(state, checkpoints)
                raise


def _keep(state: State, checkpoints: Checkpoints) -> None:
    """A checkpoint that can't be written is no reason to throw the run away."""
    try:
        state.save(checkpoints.folder)
    except OSError as error:
        log.warning("No checkpoint could be written (%s). The one before is kept.", error)
