"""A lexicon, cut to a vocabulary, as arrays."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kaug.corpus.items import fold
from kaug.knowledge.lexicon import ANY, PARTS, Lexicon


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


def build(words: Sequence[str], lexicon: Lexicon, held_out: Iterable[tuple[str, str]], tagged: bool) -> Synonyms:
    """The synonyms of each of `words` among the others, which come most frequent first.

    A held-out pair is linked in neither direction, nor through an inflected form of one of its words.
    """
    parts = len(PARTS) if tagged and lexicon.has_parts else 1
    folded = [fold(word) for word in words]
    row_of = {folded[row]: row for row in reversed(range(len(words)))}
    barred = defaultdict(set)
    for a, b in held_out:
        barred[fold(a)].add(fold(b))
        barred[fold(b)].add(fold(a))
    sizes, rows, dropped = np.zeros(len(words) * parts + 1, np.int64), [], 0
    for row, word in enumerate(folded):
        groups, avoid = defaultdict(set), set(barred.get(word, ()))
        for part, lemma, synonyms in lexicon.entries(word):
            known = [synonym for synonym in synonyms if synonym in row_of and synonym != word]
            avoid.update(barred.get(lemma, ()))
            groups[ANY].update(known)
            if parts > 1:
                groups[part].update(known)
        dropped += len(groups[ANY] & avoid)
        for part in sorted(groups):
            kept = sorted(row_of[synonym] for synonym in groups[part] - avoid)
            sizes[row * parts + part + 1] = len(kept)
            rows += kept
    return Synonyms(np.cumsum(sizes), np.array(rows, np.int32), parts, dropped)
