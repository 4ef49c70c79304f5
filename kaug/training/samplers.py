"""Building a run's `Sampler`: the noise distribution, and as many synonyms as make up the ratio asked for."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain, takewhile
from queue import SimpleQueue

import numpy as np
from numpy.typing import NDArray

from kaug.jit import simd
from kaug.knowledge.resolver import Synonyms
from kaug.runtime.errors import KaugError
from kaug.settings.training import Training
from kaug.training.kernels.draws import alias_tables
from kaug.training.kernels.sampling import ANTONYM, SEQUENCE_NOISE_WEIGHT, Sampler
from kaug.training.parallel import hogwild
from kaug.training.stream import Slice, Stream
from kaug.training.totals import Totals

MOST_SYNONYMS = 200  # for each occurrence of a word
_MOST_TRIAL_WORDS = 8_000_000
_FEWEST_TRIAL_WORDS = 1_000_000  # unless the whole run has fewer
_SAFETY_MARGIN = 0.95  # on a ratio that a message suggests, since the message rounds it


def without_synonyms(counts: NDArray[np.int64], settings: Training, *, language: bool) -> Sampler:
    """word2vec's sampler, for rows with these counts. Only a `language` trains as well on fewer noise rows."""
    noise = alias_tables(np.arange(len(counts)), counts**settings.noise_power, starts=np.array([0, len(counts)]))
    sampler = Sampler(
        window=settings.window,
        negative=settings.negative,
        noise=noise,
        synonyms=noise[:0],
        synonym_starts=np.zeros(1, np.int64),
        parts=1,
        synonym_rate=0.0,
        tags=settings.objective == "cbow-tag",
    )
    if language:
        return sampler
    return sampler._replace(cbow_noise_weight=SEQUENCE_NOISE_WEIGHT, skipgram_noise_weight=SEQUENCE_NOISE_WEIGHT)


def with_synonyms(
    synonyms: Synonyms, counts: NDArray[np.int64], stream: Stream, settings: Training, threads: int, *, language: bool
) -> Sampler:
    """A sampler whose synonyms add `settings.synonym_ratio` of all predictions."""
    if settings.objective != "skipgram":  # only skip-gram can train an antonym away from a context
        synonyms = synonyms.attracting()
    flagged_rows = np.where(synonyms.weights < 0, synonyms.rows + ANTONYM, synonyms.rows)
    chances = abs(synonyms.weights) * counts[synonyms.rows] ** settings.synonym_power
    one_copy_each = without_synonyms(counts, settings, language=language)._replace(
        synonyms=alias_tables(flagged_rows, chances, synonyms.starts),
        synonym_starts=synonyms.starts,
        parts=synonyms.parts,
        synonym_rate=1.0,
    )

    trial = _trial_run(one_copy_each, stream, settings, threads)
    added = sum(totals.synonym_predictions for totals in trial)
    natural = sum(totals.predictions - totals.synonym_predictions for totals in trial)
    if not added:
        raise KaugError(
            "The lexicon links no two words that training meets. Check its language, and what `kaug lexicon` "
            "reads in it. Both words of a pair must reach --min-count."
        )
    ratio = settings.synonym_ratio
    rate = ratio / (1 - ratio) * natural / added
    if rate > MOST_SYNONYMS:
        reachable = _SAFETY_MARGIN / (1 + natural / (MOST_SYNONYMS * added))
        raise KaugError(
            f"Only {synonyms.words:,} words have synonyms, too few for a ratio of {ratio:g}: each would "
            f"be repeated {rate:,.0f} times. Ask for {reachable:.2g} or less, or give a larger lexicon."
        )
    return one_copy_each._replace(synonym_rate=rate)


def _trial_run(sampler: Sampler, stream: Stream, settings: Training, threads: int) -> list[Totals]:
    """Count the predictions in each of the run's first slices, without training."""
    unused_matrix = simd.padded(1, 1)
    idle: SimpleQueue[hogwild.ThreadState] = SimpleQueue()
    for thread in hogwild.allocate_threads(settings.objective, unused_matrix, unused_matrix, sampler, threads):
        idle.put(thread)

    def count(corpus_slice: Slice) -> Totals:
        thread = idle.get()
        try:
            return hogwild.train_slice(settings.objective, sampler, corpus_slice.sentences, 0.0, thread)
        finally:
            idle.put(thread)

    trial_words = _MOST_TRIAL_WORDS
    if settings.objective != "skipgram":  # counting takes a third as long as training, so one epoch has to do
        trial_words = min(trial_words, max(stream.words, _FEWEST_TRIAL_WORDS))
    trial_share = trial_words / stream.words / settings.epochs
    plans = stream.plan_rest(0, done=np.zeros(stream.units, np.bool_))
    first_plan = next(plans)
    trial_plans = chain([first_plan], takewhile(lambda plan: plan.progress < trial_share, plans))
    with closing(stream.slices(trial_plans, readers=1)) as slices, ThreadPoolExecutor(threads) as pool:
        return list(pool.map(count, slices))
