"""A lexicon, cut to a vocabulary, as arrays."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from kaug.corpus.items import Kind, fold, part_of_speech
from kaug.knowledge.lexicon import ANY, PARTS, Lexicon
from kaug.knowledge.lexicon import part as part_of


@dataclass(frozen=True)
class Synonyms:
    """Word w, as part of speech p, has the synonyms `rows[starts[g] : starts[g + 1]]`, where g = w * parts + p."""

    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    parts: int = 1
    held_out: int = 0  # links dropped because a test has them

    @property
    def words(self) -> int:
        """How many words have a synonym."""
        return int(np.count_nonzero(np.diff(self.starts[:: self.parts])))


def _lemma(key: str) -> tuple[str, int]:
    return fold(key.rpartition("#")[0]), part_of(part_of_speech(key))


def build(
    keys: Sequence[str],
    lexicon: Lexicon,
    held_out: Iterable[tuple[str, str]],
    tagged: bool,
    kinds: NDArray[np.uint8] | None = None,
) -> Synonyms:
    """The synonyms of each of `keys` among the others, which come most frequent first.

    A word's are words, a lemma's are lemmas of its part of speech, and other tags have none.
    A held-out pair is linked in neither direction, nor through an inflected form of one of its words.
    """
    parts = len(PARTS) if tagged and lexicon.has_parts else 1
    names = {
        row: (fold(key), ANY) if kind == Kind.WORD else _lemma(key)
        for row, (key, kind) in enumerate(zip(keys, repeat(0) if kinds is None else kinds.tolist(), strict=False))
        if kind <= Kind.LEMMA
    }
    row_of = {name: row for row, name in reversed(names.items())}
    barred = defaultdict(set)
    for a, b in held_out:
        barred[fold(a)].add(fold(b))
        barred[fold(b)].add(fold(a))
    sizes, rows, dropped = np.zeros(len(keys) * parts + 1, np.int64), [], 0
    for row, (word, own) in names.items():
        groups, avoid = defaultdict(set), set(barred.get(word, ()))
        for part, lemma, synonyms in lexicon.entries(word):
            if own and part not in {ANY, own}:
                continue
            known = [synonym for synonym in synonyms if (synonym, own) in row_of and synonym != word]
            avoid.update(barred.get(lemma, ()))
            groups[ANY].update(known)
            if parts > 1:
                groups[part].update(known)
        dropped += len(groups[ANY] & avoid)
        for part in sorted(groups):
            kept = sorted(row_of[synonym, own] for synonym in groups[part] - avoid)
            sizes[row * parts + part + 1] = len(kept)
            rows += kept
    return Synonyms(np.cumsum(sizes), np.array(rows, np.int32), parts, dropped)
