"""The corpus's items, merged from its shards' counts, and each shard's remapping to them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kaug import storage
from kaug.corpus.items import Kind
from kaug.corpus.shards import SHARD, shard_path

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


def count_items(indices: Iterable[int], corpus: Path) -> Counts:
    totals: Counts = [Counter() for _ in Kind]
    for index in indices:
        shard = storage.Store(shard_path(corpus, index), SHARD)
        keys, kinds, counts = (shard.read(name)[1:].tolist() for name in ("keys", "kinds", "counts"))
        for key, kind, count in zip(keys, kinds, counts, strict=True):
            total = totals[kind]
            total[key] = total.get(key, 0) + count
    return totals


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
    keys = storage.strings([key for keys in by_kind for key in keys])
    arrays = {"keys": keys[order], "kinds": kinds[order], "counts": counts[order]}
    storage.save_part(corpus / "vocabulary", VOCABULARY, {}, arrays)
    return len(order)


def write_remaps(indices: Iterable[int], corpus: Path) -> list[int]:
    """For each shard, store the vocabulary's id of every local id; -1 for the sentence break."""
    vocabulary = Vocabulary.read(storage.Store(corpus / "vocabulary", VOCABULARY))
    ids: list[dict[str, int]] = [{} for _ in Kind]
    for number, (key, kind) in enumerate(zip(vocabulary.keys, vocabulary.kinds.tolist(), strict=True)):
        ids[kind][key] = number
    written = [index for index in indices if not remap_path(corpus, index).exists()]
    for index in written:
        shard = storage.Store(shard_path(corpus, index), SHARD)
        keys, kinds = (shard.read(name)[1:].tolist() for name in ("keys", "kinds"))
        remap = np.array([-1, *(ids[kind][key] for key, kind in zip(keys, kinds, strict=True))], np.int32)
        storage.save_part(remap_path(corpus, index), REMAP, {}, {"ids": remap})
    return written
