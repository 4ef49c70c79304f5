"""The corpus's items, merged from its shards' counts, and each shard's remapping to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kaug import storage
from kaug.corpus.items import Kind
from kaug.corpus.shards import SHARD, read_keys, shard_path

VOCABULARY = storage.Format("vocabulary", 1)
REMAP = storage.Format("remap", 1)

Counts = list[Counter[str]]  # one for each kind


@dataclass(frozen=True)
class Vocabulary:
    """Items, the most frequent first."""

    keys: list[str]
    kinds: NDArray[np.uint8]
    counts: NDArray[np.int64]

    @classmethod
    def read(cls, store: storage.Store, min_count: int = 0) -> "Vocabulary":
        counts = store.read("counts")
        size = np.count_nonzero(counts >= min_count)
        return cls(store.read("keys")[:size].tolist(), store.read("kinds")[:size], counts[:size])


def remap_path(corpus: Path, index: int) -> Path:
    return corpus / f"remap-{index:05}"


def _ids(shard: storage.Store, known: list[dict[str, int]]) -> NDArray[np.int32]:
    """The id that `known` has, under its kind, for each of the shard's items; -1 for the sentence break."""
    keys, kinds = read_keys(shard)[1:], shard.read("kinds")[1:]
    ids = np.full(len(keys) + 1, -1, np.int32)
    for kind in np.flatnonzero(np.bincount(kinds)):
        chosen = kinds == kind
        ids[1:][chosen] = np.fromiter(map(known[kind].__getitem__, compress(keys, chosen.tobytes())), np.int32)
    return ids


def count_items(indices: Iterable[int], corpus: Path) -> Counts:
    fresh = count()
    known: list[dict[str, int]] = [defaultdict(fresh.__next__) for _ in Kind]
    totals = np.zeros(0, np.int64)
    for index in indices:
        shard = storage.Store(shard_path(corpus, index), SHARD)
        ids = _ids(shard, known)[1:]
        totals = np.pad(totals, (0, sum(map(len, known)) - len(totals)))
        np.add.at(totals, ids, shard.read("counts")[1:])
    return [Counter(dict(zip(some, totals[list(some.values())].tolist(), strict=True))) for some in known]


def merge(parts: Iterable[Counts]) -> Counts:
    totals: Counts = [Counter() for _ in Kind]  # fresh: a task must not change its arguments
    for part in parts:
        for total, counts in zip(totals, part, strict=True):
            total.update(counts)
    return totals


def write(totals: Counts, corpus: Path) -> int:
    """Store the vocabulary, ties in count ordered by kind and spelling. Returns its size."""
    by_kind = [sorted(total) for total in totals]
    counts = np.array([total[key] for total, keys in zip(totals, by_kind, strict=True) for key in keys], np.int64)
    kinds = np.repeat(np.arange(len(Kind), dtype=np.uint8), [len(keys) for keys in by_kind])
    order = np.argsort(-counts, kind="stable")
    keys = [key for keys in by_kind for key in keys]
    arrays = {
        "keys": storage.strings([keys[at] for at in order.tolist()]),
        "kinds": kinds[order],
        "counts": counts[order],
    }
    storage.save_part(corpus / "vocabulary", VOCABULARY, {}, arrays)
    return len(order)


def write_remaps(indices: Iterable[int], corpus: Path) -> list[int]:
    """For each shard, store the vocabulary's id of every local id; -1 for the sentence break."""
    vocabulary = Vocabulary.read(storage.Store(corpus / "vocabulary", VOCABULARY))
    known: list[dict[str, int]] = []
    for kind in Kind:
        chosen = vocabulary.kinds == kind
        known.append(
            dict(zip(compress(vocabulary.keys, chosen.tobytes()), np.flatnonzero(chosen).tolist(), strict=True))
        )
    written = [index for index in indices if not remap_path(corpus, index).exists()]
    for index in written:
        ids = _ids(storage.Store(shard_path(corpus, index), SHARD), known)
        storage.save_part(remap_path(corpus, index), REMAP, {}, {"ids": ids})
    return written
