"""What training takes, from a short run of one thread on a sample.

Training waits for memory more than it computes, so a small model's speed says little of a large one's. The short run
therefore has as many rows as the real one, up to a size that no cache holds, and draws its noise words from them all.
"""

import math
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, takewhile
from pathlib import Path
from time import process_time

import numpy as np

from kaug.corpus import contexts
from kaug.corpus.vocabulary import Vocabulary
from kaug.io import storage
from kaug.jit import simd
from kaug.jit.simd import Matrix
from kaug.runtime import drafts
from kaug.runtime.errors import DamagedStoreError
from kaug.settings.training import Training
from kaug.training import arguments, fit, samplers, start
from kaug.training.language import is_language
from kaug.training.parallel.job import Job
from kaug.training.parallel.trainer import Trainer
from kaug.training.state import CHECKPOINT, checkpoints_in
from kaug.training.stream import Stream
from kaug.training.subwords import parts
from kaug.training.subwords import table as subword_table
from kaug.workflow.estimates import meters
from kaug.workflow.estimates.growth import Counts, Growth
from kaug.workflow.estimates.meters import Stopwatch
from kaug.workflow.estimates.preparing import Preparation
from kaug.workflow.estimates.work import ModelWork
from kaug.workflow.resuming.workspace import size_of

RUN_SECONDS = 1.5  # of CPU time, for one short run
ALL_RUNS_SECONDS = 8  # after which a study's other models take the speed of the most similar one
MOST_MATRIX_BYTES = 256 << 20  # of the short run's two matrices

_MOST_ROWS = 250_000
_SLICE_UNITS = 8  # short, so that slow settings too keep to the time
_SAVED_BYTES = 16 << 20  # of a matrix that is written, to time that
_FLOAT_BYTES = 4
_ROW_BYTES = 300  # of memory besides the vectors: the key as a string, its entries in tables, and its chance as noise
_ITEM_BYTES = 16  # likewise for each of the corpus's items, with a row or without
_NODE_PER_MATRICES = 18 / 8  # a node of several also keeps what it last merged
_WITHOUT_BEARING_ON_SPEED = {"seed", "lr", "epochs", "schedule", "synonym_schedule", "retrofit", "whiten", "preset"}


@dataclass(frozen=True)
class ModelCost:
    """What is left of one model."""

    work: ModelWork
    rows: int
    seconds: float
    disk: float
    checkpoint_disk: float
    memory: float  # of a process that holds the model
    node_memory: float  # of each process that trains it


@dataclass(frozen=True)
class _Measured:
    settings: Training
    word_seconds: float  # for a word in one epoch
    once_word_seconds: float  # for a word, whatever the epochs
    value_seconds: float  # to draw and to store one number of a matrix
    value_bytes: float  # on the disk
    base_memory: float  # all that doesn't grow with the model
    parts_per_row: float  # with subwords, the rows of their table
    buckets_per_row: float  # and the n-grams that the model stores


def _row_bytes(dim: int) -> int:
    return simd.padded(1, dim).nbytes


def _noise_counts(items: Vocabulary, rows: int, all_rows: int, whole: Preparation, settings: Training) -> Counts:
    """Counts for `rows` rows, such that noise words are spread as over the real model's `all_rows`.

    The rows that the sample lacks go on by Zipf's law. Those past `rows` lend their chance to the rarer half.
    """
    known = items.counts * (whole.words / whole.sample.summary["words"])
    counts = known
    if all_rows > len(known):
        ranks = np.arange(len(known), all_rows) / len(known)
        fall = math.log(min(1, max(1, settings.min_count) / known[-1])) / math.log(all_rows / len(known))
        counts = np.concatenate([known, known[-1] * ranks**fall])
    if all_rows > rows and settings.noise_power > 0:
        chances = counts**settings.noise_power
        chances[rows // 2 : rows] += chances[rows:].sum() / (rows - rows // 2)
        counts = chances ** (1 / settings.noise_power)
    return np.asarray(np.ceil(counts[:rows]), np.int64)


def _for_sample(whole: Preparation, settings: Training, rows: int) -> Training:
    """The settings with a `min_count` that gives a row to the sample's words that would have one, up to `rows`."""
    counted = Growth.of(whole.sample)
    counts = counted.word_counts
    if settings.objective == "cbow-tag":
        counts = np.concatenate([counts, counted.tag_counts])
    min_count = math.ceil(settings.min_count * whole.sample.summary["words"] / whole.words)
    if len(counts) > rows:
        min_count = max(min_count, int(np.sort(counts)[-rows - 1]) + 1)
    return replace(settings, min_count=min_count, buckets=min(settings.buckets, 2 * rows))


def _seconds_for_a_word(trainer: Trainer, stream: Stream, settings: Training) -> float:
    slice_units = trainer.slice_units if settings.subwords else _SLICE_UNITS
    plans = stream.plan(0, np.arange(stream.units), 0, slice_units=slice_units)
    with closing(stream.slices(plans, readers=1)) as slices:
        first = next(slices)  # which waits for its shard to be read
        began = process_time()
        in_time = takewhile(lambda _: process_time() - began < RUN_SECONDS, slices)
        trainer.train(chain([first], in_time))
        return (process_time() - began) / max(1, trainer.state.totals(0).words)


def _subword_sizes(items: Vocabulary, settings: Training, all_rows: int) -> tuple[float, float]:
    """The parts and the buckets for each row. Distinct n-grams grow as a power of the words, and then share buckets."""
    found = parts.find(items, settings)
    half = len(items.keys) // 2
    if not half or all_rows <= len(items.keys) or not 0 < len(found.buckets) < settings.buckets:
        return len(found.sizes) / len(items.keys), len(found.buckets) / max(len(items.keys), all_rows)
    in_half = parts.find(Vocabulary(items.keys[:half], items.kinds[:half], items.counts[:half]), settings)
    ngrams, half_ngrams = (
        -settings.buckets * math.log1p(-max(1, len(each.buckets)) / settings.buckets) for each in (found, in_half)
    )
    all_ngrams = ngrams * (all_rows / len(items.keys)) ** math.log2(ngrams / half_ngrams)
    buckets = -settings.buckets * math.expm1(-all_ngrams / settings.buckets)
    groups = min(buckets, (len(found.sizes) / len(items.keys) - 1) * all_rows)
    return 1 + groups / all_rows, buckets / all_rows


def _last_passes(whole: Preparation, stream: Stream, items: Vocabulary, settings: Training) -> tuple[float, float]:
    """The seconds for a word, and the working memory, of sampling a model's contexts and counting its arguments."""
    corpus = whole.sample
    number = int(np.argmax(corpus.shard_words))
    memory = meters.working_bytes(partial(contexts.sample, corpus.path, number, settings.window, 1))
    time = Stopwatch()
    if settings.objective == "cbow-tag":
        with time.running(1 / corpus.shard_words[number]):
            shard = stream.table.encode(*corpus.shard(number))
            arguments.count([shard], items.kinds)
        memory = max(memory, meters.working_bytes(partial(arguments.count, [shard], items.kinds)))
    return time.seconds, memory * max(1, whole.words / whole.parts / corpus.shard_words[number])


def _storing(vectors: Matrix, scratch: Path) -> tuple[float, float]:
    """The seconds and the bytes that it takes to store one number of a matrix."""
    saved = vectors[: 1 + _SAVED_BYTES // vectors[0].nbytes]
    time = Stopwatch()
    with drafts.scratch_folder(scratch) as folder:
        with time.running():
            storage.write(folder, CHECKPOINT, {}, {"vectors": saved})
        return time.seconds / saved.size, min(_FLOAT_BYTES, size_of(folder) / saved.size)


def _short_job(model: ModelWork, whole: Preparation, all_rows: int) -> tuple[Job, Vocabulary]:
    """A job on the sample, and the sample's items that have a row in it."""
    matrices = 6 if model.settings.subwords else 2  # the table of subwords has a few rows for each word
    most_rows = min(_MOST_ROWS, MOST_MATRIX_BYTES // (matrices * _row_bytes(model.settings.dim)))
    settings = _for_sample(whole, model.settings, most_rows)
    items, stream = fit.open_stream(whole.sample, settings)
    rows = len(items.keys) if settings.subwords else max(len(items.keys), min(all_rows, most_rows))
    counts = _noise_counts(items, rows, all_rows, whole, model.settings)
    links = model.knowledge().links(items.keys, items.kinds, whole.sample) if settings.synonym_ratio else None
    language = is_language(stream, items)
    if links:
        sampler = samplers.with_synonyms(links, counts, stream, settings, threads=1, language=language)
    else:
        sampler = samplers.without_synonyms(counts, settings, language=language)
    return Job(settings, stream, sampler, counts, parts.find(items, settings) if settings.subwords else None), items


def _short_run(model: ModelWork, whole: Preparation, scratch: Path) -> _Measured:
    all_rows = max(1, whole.growth.rows(model.settings))
    job, items = _short_job(model, whole, all_rows)
    trainer = Trainer(job, threads=1)  # which compiles the kernel
    state = trainer.state
    drawing = Stopwatch()
    with drawing.running(1 / (2 * state.vectors.size)):
        start.randomise(state, job.settings.seed, output_length=0.1)  # any length takes as long
    subword_table.fill(state, job.parts, items, None, job.settings)
    word_seconds = _seconds_for_a_word(trainer, job.stream, job.settings)
    storing_seconds, value_bytes = _storing(state.vectors, scratch)

    held_by_rows = state.inputs.nbytes + state.outputs.nbytes + state.table.nbytes + _ROW_BYTES * len(items.keys)
    base_memory = meters.resident_bytes() - held_by_rows
    once_word_seconds, working_memory = _last_passes(whole, job.stream, items, job.settings)
    parts_per_row, buckets_per_row = _subword_sizes(items, model.settings, all_rows) if job.parts else (0.0, 0.0)
    return _Measured(
        settings=model.settings,
        word_seconds=word_seconds,
        once_word_seconds=once_word_seconds,
        value_seconds=drawing.seconds + storing_seconds,
        value_bytes=value_bytes,
        base_memory=base_memory + working_memory,
        parts_per_row=parts_per_row,
        buckets_per_row=buckets_per_row,
    )


def _differences(first: Training, second: Training) -> int:
    """How many of the settings that bear on speed differ."""
    others = second.values()
    return sum(value != others[name] for name, value in first.values().items() if name not in _WITHOUT_BEARING_ON_SPEED)


def _share_left(model: ModelWork) -> float:
    """Of the epochs, going by the last checkpoint."""
    for path in reversed(checkpoints_in(model.space) if model.space else []):
        with suppress(DamagedStoreError):
            checkpoint = storage.Store(path, CHECKPOINT)
            return float(1 - (checkpoint.meta["epoch"] + checkpoint.read("done").mean()) / model.settings.epochs)
    return 1.0


def _cost(model: ModelWork, whole: Preparation, measured: _Measured) -> ModelCost:
    settings = model.settings
    rows = whole.growth.rows(settings)
    word_seconds = measured.word_seconds * settings.dim / measured.settings.dim
    values = rows * settings.dim
    stored_values = values * (2 + measured.buckets_per_row)
    seconds = whole.words * (word_seconds * settings.epochs * _share_left(model) + measured.once_word_seconds)
    seconds += stored_values * measured.value_seconds
    matrices = rows * (2 + measured.parts_per_row) * _row_bytes(settings.dim)
    other_memory = measured.base_memory + _ROW_BYTES * rows + _ITEM_BYTES * whole.growth.items()
    return ModelCost(
        work=model,
        rows=rows,
        seconds=seconds,
        disk=stored_values * measured.value_bytes,
        checkpoint_disk=values * (1 + max(1, measured.parts_per_row)) * measured.value_bytes,
        memory=other_memory + matrices,
        node_memory=other_memory + matrices * (_NODE_PER_MATRICES if model.nodes > 1 else 1),
    )


def measure(models: list[ModelWork], whole: Preparation, scratch: Path) -> list[ModelCost]:
    """What each model takes. Models that differ only in such settings as the seed share a short run."""
    runs: list[_Measured] = []
    time = Stopwatch()
    costs = []
    for model in models:
        closest = min(runs, key=lambda run: _differences(run.settings, model.settings), default=None)
        if closest is None or (_differences(closest.settings, model.settings) and time.seconds < ALL_RUNS_SECONDS):
            with time.running():
                closest = _short_run(model, whole, scratch)
            runs.append(closest)
        costs.append(_cost(model, whole, closest))
    return costs
