"""Preparing a corpus on Dask bags: survey, encode, count, remap."""

import functools
import shutil
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import dask.bag

from kaug import progress
from kaug.corpus import plan, shards, store, vocabulary
from kaug.corpus.documents import Reading
from kaug.corpus.plan import Dropped, Span
from kaug.distribute.local import Workers
from kaug.errors import KaugError


def _survey(paths: list[Path], spool: Path, workers: Workers) -> tuple[list[Span], Dropped]:
    runs = plan.group((path.stat().st_size + 4096 for path in paths), plan.PART_BYTES)
    spans, dropped = [], Dropped()
    for found, missed in workers.each(plan.survey, [(paths[run], spool / str(run.start)) for run in runs]):
        spans += found
        dropped.extend(missed.rows())
    return spans, dropped


def _nothing(dropped: Dropped) -> KaugError:
    reasons = "".join(f" {row['first']}: {row['reason']}." for row in dropped.rows())
    return KaugError(f"The sources hold no words.{reasons} Give plain text, JSON Lines or wikiextractor output.")


def index(folder: Path, count: int, dropped: Dropped, meta: dict[str, Any], workers: Workers) -> None:
    """Turn a folder of `count` shards into a corpus."""
    if not count:
        raise _nothing(dropped)
    indices = dask.bag.from_sequence(range(count), npartitions=min(count, workers.count))
    totals = indices.reduction(
        functools.partial(vocabulary.count_items, corpus=folder), vocabulary.merge, split_every=4
    )
    items = workers.compute(totals.apply(functools.partial(vocabulary.write, corpus=folder)))
    workers.compute(indices.map_partitions(functools.partial(vocabulary.write_remaps, corpus=folder)))
    store.finish(folder, count, items, dropped, meta)
    if not store.Corpus(folder).summary["words"]:
        raise _nothing(dropped)


def build(paths: list[Path], reading: Reading, key: str, folder: Path, workers: Workers) -> None:
    """Make `folder` a corpus of these files, keeping the shards that it already has."""
    spool = folder / ".unpacked"
    spool.mkdir(parents=True, exist_ok=True)
    spans, dropped = _survey(paths, spool, workers)
    tagged = {span.layout == "tagged": span.name for span in spans}
    if len(tagged) == 2 and not reading.pretokenized:
        raise KaugError(f"{tagged[True]} is tagged text and {tagged[False]} isn't. Pass --pretokenized, or part them.")
    reading = replace(reading, pretokenized=reading.pretokenized or True in tagged)

    sizes = [span.stop - span.start for span in spans]
    runs, before = plan.group(sizes, plan.PART_BYTES), [0, *accumulate(sizes)]
    part_bytes = {shards.shard_path(folder, at): before[run.stop] - before[run.start] for at, run in enumerate(runs)}

    def written() -> tuple[int, str]:
        return sum(part_bytes.get(path, 0) for path in folder.iterdir()), ""

    with progress.watching("Preparing", before[-1], "bytes", written):
        parts = [(path, spans[run], reading) for path, run in zip(part_bytes, runs, strict=True)]
        workers.each(shards.write_part, parts)
    for leftover in folder.glob(".*"):  # the unpacked text, and drafts of tasks that were killed
        shutil.rmtree(leftover, ignore_errors=True)
    index(folder, len(runs), dropped, {"key": key, "pretokenized": reading.pretokenized}, workers)
