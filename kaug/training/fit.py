"""From a corpus and settings to a trained model."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kaug.corpus import coverage
from kaug.corpus.store import Corpus
from kaug.corpus.vocabulary import Vocabulary
from kaug.knowledge import usage, whitening
from kaug.knowledge.retrofitting import retrofit
from kaug.model.contents import Contents
from kaug.runtime.errors import KaugError
from kaug.runtime.progress import log
from kaug.settings.training import Training
from kaug.text.items import Kind
from kaug.training import arguments, encoding, samplers, start, vocabulary
from kaug.training.continuing import placing
from kaug.training.continuing.old import OldModel
from kaug.training.knowledge import Knowledge
from kaug.training.language import is_language
from kaug.training.parallel.job import Job
from kaug.training.parallel.trainer import Checkpoints, DivergenceError, Trainer
from kaug.training.state import State
from kaug.training.stream import Stream
from kaug.training.subwords import parts
from kaug.training.subwords import table as subword_table
from kaug.training.totals import Totals

Summary = dict[str, Any]  # the JSON of a model's `meta["summary"]`, or a part of it
Remote = Callable[[Job, State], Summary]  # trains the state to the end on other processes, and says how that went


def fit(
    corpus: Corpus,
    settings: Training,
    knowledge: Knowledge,
    threads: int,
    checkpoints: Checkpoints | None,
    remote: Remote | None = None,
) -> Contents:
    """Train, from the last checkpoint if there is one. The contents' `meta` holds the summary."""
    items, stream = open_stream(corpus, settings, knowledge.old)
    summary = _summarise_vocabulary(items, stream)

    if knowledge.old:
        chosen_start = start.after(knowledge.old.model, settings)
    else:
        chosen_start = subword_table.shorten_start(start.choose(stream, items, settings), settings)
    settings = replace(settings, lr=chosen_start.lr)
    summary["start"] = chosen_start._asdict()
    if not chosen_start.language:
        log.info("The corpus is trained as sequences of items, not as a language, at a rate of %.3g.", settings.lr)

    links = knowledge.links(items.keys, items.kinds, corpus)
    if links and knowledge.lexicon:
        summary["lexicon"] = usage.announce(links, knowledge.lexicon, items.keys)
    all_counts = items.counts + knowledge.old.counts_of(items) if knowledge.old else items.counts
    if links and settings.synonym_ratio:
        sampler = samplers.with_synonyms(links, all_counts, stream, settings, threads, language=chosen_start.language)
    else:
        sampler = samplers.without_synonyms(all_counts, settings, language=chosen_start.language)

    job = Job(settings, stream, sampler, items.counts, parts.find(items, settings) if settings.subwords else None)
    if remote:
        state = job.blank_state()
        summary |= _initialise(state, items, settings, chosen_start, knowledge, stream, checkpoints)
        subword_table.fill(state, job.parts, items, None if knowledge.old else knowledge.start, settings)
        summary |= remote(job, state)
    else:
        trainer = Trainer(job, threads)
        state = trainer.state
        summary |= _initialise(state, items, settings, chosen_start, knowledge, stream, checkpoints)
        subword_table.fill(state, job.parts, items, None if knowledge.old else knowledge.start, settings)
        began = time.perf_counter()
        trainer.run(checkpoints)
        summary |= {"threads": threads, "nodes": 1, "seconds": time.perf_counter() - began}
    summary |= _summarise_epochs(state, settings)

    subwords = subword_table.finish(state, job.parts, knowledge.start, settings) if job.parts else None
    vectors, context_vectors = state.take_matrices()
    if not math.isfinite(np.einsum("ij,ij->", vectors, vectors)):  # no loss shows a divergence in the very last steps
        raise DivergenceError.in_epoch(settings, settings.epochs - 1, math.inf)
    if settings.whiten:
        subwords = whitening.whiten(vectors, context_vectors, subwords, items.counts)
    if links and settings.retrofit:
        retrofit(vectors, links.matrix(), settings.retrofit)

    # `Contents` takes functions that give these two arrays, since a stored model reads them only when asked.
    get_context = context_vectors.view
    get_arguments = arguments.count(stream.shards(), items.kinds).view if Kind.RELATION in items.kinds else None
    meta = {"summary": summary}
    return Contents(items.keys, vectors, items.counts, items.kinds, get_context, meta, get_arguments, subwords=subwords)


def check(corpus: Corpus, settings: Training) -> None:
    """Refuse a corpus that lacks what the objective needs."""
    if settings.objective == "cbow-tag" and not corpus.summary["tags"]:
        raise KaugError(
            "cbow-tag needs tags, and this text has none. Run kaug prepare --annotate en_core_web_sm first, "
            "or give CoNLL-U or tagged text."
        )


def open_stream(corpus: Corpus, settings: Training, old: OldModel | None = None) -> tuple[Vocabulary, Stream]:
    """The items that the model has a row for, and the corpus in terms of those rows."""
    check(corpus, settings)
    if settings.objective == "cbow-tag":
        coverage.warn(corpus)
    chosen = vocabulary.choose(corpus, settings, old)
    table = encoding.row_table(corpus.kinds(), chosen, settings)
    return old.with_noise_words(chosen.items) if old else chosen.items, Stream(corpus, table, settings)


def trains_as_language(corpus: Corpus, settings: Training) -> bool:
    """Whether a run takes the long start and `settings.lr`, whatever the size of the corpus."""
    items, stream = open_stream(corpus, settings)
    return is_language(stream, items)


def _summarise_vocabulary(items: Vocabulary, stream: Stream) -> Summary:
    rare_words = stream.words - int(items.counts[items.kinds == Kind.WORD].sum())
    log.info(f"Vocabulary: {len(items.keys):,} items; {rare_words:,} occurrences of rarer words are left out.")
    return {
        "vocabulary": len(items.keys),
        "words": stream.words,
        "rare_words": rare_words,
        "kinds": vocabulary.count_kinds(items),
    }


def _initialise(
    state: State,
    items: Vocabulary,
    settings: Training,
    chosen_start: start.Start,
    knowledge: Knowledge,
    stream: Stream,
    checkpoints: Checkpoints | None,
) -> Summary:
    """Fill the matrices from the last checkpoint, or else with random and pretrained vectors."""
    is_resumed = checkpoints is not None and state.restore(checkpoints.folder)
    if is_resumed:
        log.info("Resuming from a checkpoint in epoch %d.", state.epoch + 1)
    else:
        start.randomise(state, settings.seed, chosen_start.output_length)
        if knowledge.old:
            placing.place(state, items, stream, knowledge.old)
    pretrained = knowledge.start
    if not pretrained or knowledge.old:
        return {}

    matches = pretrained.lookup.find_all(items.keys)
    found = len(matches) - matches.count(None)
    if not found:
        raise KaugError("The vectors given to --init have none of the corpus's words. Check their language.")
    if not is_resumed:
        start.copy_pretrained(state, pretrained, matches)
    coverage = found / len(matches)
    log.info(f"Pretrained vectors cover {found:,} words ({coverage:.1%}).")
    return {"init": {"found": found, "coverage": coverage}}


def _summarise_epochs(state: State, settings: Training) -> Summary:
    whole_run = Totals(*state.sums.sum(axis=0).tolist())
    if not whole_run.predictions:
        raise KaugError(
            "No sentence kept two words, so nothing was learned. Check that the text has more than a word a line; "
            "for a tiny text, pass --sample 0 and --min-count 1."
        )
    epochs = map(state.totals, range(settings.epochs))
    return {
        "loss": [epoch.mean_loss if epoch.predictions else None for epoch in epochs],
        "synonym_ratio": whole_run.synonym_predictions / whole_run.predictions,
    }
