"""The vocabulary: a corpus's words and tags with their counts, and each shard's remapping to them.

`build` is the one place where a vocabulary is made, whatever the shards came from. It takes three steps:

1. Runs of neighbouring shards are tallied side by side.
2. One task merges the tallies and ranks the items. It alone decides which items there are, and their ids.
3. The ids are handed back down to the shards of each run.

No spelling is looked up twice, and tasks pass their results through the corpus's folder.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from kaug.corpus.annotation.parses import unpack
from kaug.corpus.shards import SHARD, shard_path
from kaug.corpus.tally import Items, Tally
from kaug.io import storage

VOCABULARY = storage.Format("vocabulary", 1)
REMAP = storage.Format("remap", 1)
_TALLY = storage.Format("tally", 1)

LONGEST_RUN = 32  # shards
SENTENCE_BREAK = -1  # what a shard's local id 0 is remapped to


@dataclass(frozen=True)
class Vocabulary:
    """Words and tags, the most frequent first. An item's position is its id.

    Attributes:
        keys: The spellings.
        kinds: Whether each item is a word or a kind of tag, as a value of `kaug.text.items.Kind`.
        counts: How often each occurs.
    """

    keys: list[str]
    kinds: NDArray[np.uint8]
    counts: NDArray[np.int64]

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self.keys):,} items; the most frequent are {self.keys[:5]}>"

    @classmethod
    def read(cls, store: storage.Store, min_count: int = 0) -> "Vocabulary":
        """The stored items that occur `min_count` times or more."""
        counts = store.read("counts")
        size = int(np.count_nonzero(counts >= min_count))
        return cls(store.texts("keys", stop=size), store.read("kinds", stop=size), counts[:size].copy())


class TaskRunner(Protocol):
    """What `build` needs of `kaug.distribute.workers.Workers`."""

    @property
    def count(self) -> int: ...

    def starmap(self, function: Callable[..., Any], arguments: list[tuple[Any, ...]], /) -> list[Any]: ...


def build(corpus: Path, shard_count: int, workers: TaskRunner) -> int:
    """Store the vocabulary of the shards in a corpus's folder, and a remapping for each. Returns its size."""
    run_length = min(LONGEST_RUN, math.ceil(shard_count / workers.count))
    runs = [range(start, min(shard_count, start + run_length)) for start in range(0, shard_count, run_length)]
    workers.starmap(count_run, [(corpus, run) for run in runs])
    [size] = workers.starmap(merge, [(corpus, runs)])
    workers.starmap(write_remaps, [(corpus, run) for run in runs])
    return int(size)


def remap_path(corpus: Path, index: int) -> Path:
    return corpus / f"remap-{index:05}"


def _tally_path(corpus: Path, run: range) -> Path:
    return corpus / f".tally-{run.start}-{run.stop}"


def _ranks_path(corpus: Path, run: range) -> Path:
    return corpus / f".ranks-{run.start}-{run.stop}"


def _items(store: storage.Store) -> Items:
    """The items of a shard or a tally."""
    return Items(store.read("keys"), store.read("kinds"), store.read("counts"))


def count_run(corpus: Path, run: range) -> None:
    """Step 1. Store the tally of a run of shards, with the id that each shard's items have in it."""
    tally = Tally()
    shard_ids = []
    for index in run:
        keys, kinds, counts = _items(storage.Store(shard_path(corpus, index), SHARD))
        shard_ids.append(tally.add(Items(keys[1:], kinds[1:], counts[1:])))  # without the sentence break
    arrays = tally.close()._asdict() | {"ids": np.concatenate(shard_ids)}
    storage.save_part(_tally_path(corpus, run), _TALLY, {"sizes": list(map(len, shard_ids))}, arrays)


class _LazyKeys:
    """A tally's keys in a given order, as an array of strings of which only one slice is in memory at a time."""

    dtype = np.dtypes.StringDType()

    def __init__(self, tally: Tally, order: NDArray[np.int64]) -> None:
        self._tally = tally
        self._order = order
        self.shape = order.shape

    def __getitem__(self, rows: slice) -> storage.Array:
        return storage.strings(unpack(self._tally.keys(self._order[rows])))


def merge(corpus: Path, runs: list[range]) -> int:
    """Step 2. Store the vocabulary, and the rank that each run's items have in it. Returns its size."""
    tally = Tally()
    run_ids = [tally.add(_items(storage.Store(_tally_path(corpus, run), _TALLY))) for run in runs]
    _, kinds, counts = tally.close()
    order = np.argsort(-counts, kind="stable")  # ties stay in order of first appearance, whatever the runs are
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    for run in runs:
        ids = run_ids.pop(0)  # which frees them
        storage.save_part(_ranks_path(corpus, run), REMAP, {}, {"ids": ranks[ids]})
    keys = cast(storage.Array, _LazyKeys(tally, order))
    arrays = {"keys": keys, "kinds": kinds[order], "counts": counts[order]}
    storage.save_part(corpus / "vocabulary", VOCABULARY, {}, arrays)
    return len(order)


def write_remaps(corpus: Path, run: range) -> None:
    """Step 3. For each shard of a run, store the vocabulary's id of every local id."""
    tally = storage.Store(_tally_path(corpus, run), _TALLY)
    ranks = storage.Store(_ranks_path(corpus, run), REMAP).read("ids")
    shard_stops = np.cumsum(tally.meta["sizes"])
    shard_ids = np.split(ranks[tally.read("ids")], shard_stops[:-1])
    for index, ids in zip(run, shard_ids, strict=True):
        storage.save_part(remap_path(corpus, index), REMAP, {}, {"ids": np.insert(ids, 0, SENTENCE_BREAK)})
