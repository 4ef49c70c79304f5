"""How much faster this machine trains on more threads."""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle
from typing import TypedDict

from kaug.corpus.store import Corpus
from kaug.settings.training import Training
from kaug.training import fit, samplers, start
from kaug.training.language import is_language
from kaug.training.parallel.job import Job
from kaug.training.parallel.trainer import Trainer
from kaug.training.totals import Totals

_WARMING_SHARE = 0.25  # of the timed seconds, to fill the caches and let the readers get ahead


class Point(TypedDict):
    """The speed on one number of threads."""

    threads: int
    words_per_second: float
    speedup: float  # over one thread
    busy: float  # CPU time, as a share of what so many cores have; the readers' counts too


def curve(corpus: Corpus, settings: Training, most_threads: int, seconds: float) -> Iterator[Point]:
    """Train for some seconds on 1, 2, 4 and so on up to `most_threads` threads, and keep no model."""
    items, stream = fit.open_stream(corpus, settings)
    sampler = samplers.without_synonyms(items.counts, settings, language=is_language(stream, items))
    job = Job(settings, stream, sampler, items.counts)
    powers_of_two = [1 << power for power in range(most_threads.bit_length())]
    one_threads_speed = None
    for threads in sorted({*powers_of_two, most_threads}):
        speed, busy = _measure(job, threads, seconds)
        one_threads_speed = one_threads_speed or speed
        yield Point(threads=threads, words_per_second=speed, speedup=speed / one_threads_speed, busy=busy)


def _measure(job: Job, threads: int, seconds: float) -> tuple[float, float]:
    """Words a second, and how busy the threads were."""
    trainer = Trainer(job, threads)
    state = trainer.state
    start.randomise(state, job.settings.seed, output_length=0)
    plans = cycle(job.stream.plan_rest(0, state.done.copy()))  # many threads finish a small run too soon
    words_by_epoch = state.sums[:, Totals._fields.index("words")]
    with closing(job.stream.slices(plans, trainer.readers)) as slices:
        trainer.train(slices, _WARMING_SHARE * seconds)
        words_before = words_by_epoch.sum()
        cpu_before = time.process_time()
        began = time.perf_counter()
        trainer.train(slices, seconds)
        taken = time.perf_counter() - began
        cpu_taken = time.process_time() - cpu_before
    return float(words_by_epoch.sum() - words_before) / taken, cpu_taken / (threads * taken)
