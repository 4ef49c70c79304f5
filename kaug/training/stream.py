"""The order of training: shards shuffled for each epoch, read ahead, and handed out in slices.

Every random choice is a function of the seed and the position, so a position is all that a resumed run needs.
"""

import functools
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.corpus.items import Kind, part_of_speech
from kaug.corpus.store import Corpus
from kaug.corpus.vocabulary import Vocabulary
from kaug.knowledge import lexicon
from kaug.training.examples import ABSENT, SURE, Text
from kaug.training.settings import Settings

LONGEST_SENTENCE = 10_000  # tokens; a longer one is trained in pieces
_TOGETHER = 8  # sentences that stay side by side in the shuffle, which keeps their words' rows in the cache


class Position(NamedTuple):
    epoch: int = 0
    shard: int = 0  # in this epoch's order
    slice: int = 0


class Slice(NamedTuple):
    text: Text
    first: int
    stop: int
    seed: int
    before: int  # corpus words that the run has passed, over all epochs
    words: int
    epoch: int
    following: Position


def keep_chances(counts: NDArray[np.int64], sample: float) -> NDArray[np.float64]:
    """Subsampling as word2vec's code and gensim have it, which is milder than the paper's formula."""
    ratio = sample * counts.sum(dtype=np.float64) / counts
    return np.minimum(1, np.sqrt(ratio) + ratio) if sample else np.ones(len(counts))


class Table(NamedTuple):
    """For each of the corpus's items, and last for the sentence break, what a `Text` says of it."""

    entries: NDArray[np.uint32]
    roles: NDArray[np.uint8]


def table(items: Vocabulary, rows: NDArray[np.intp], settings: Settings) -> Table:
    """`rows` are the items that the model has."""
    entries, words = np.zeros((len(items.keys) + 1, 2), np.uint32), rows[items.kinds[rows] == Kind.WORD]
    roles = np.append(items.kinds != Kind.WORD, False).astype(np.uint8)
    entries[:-1, 0] = (items.kinds == Kind.WORD) * (settings.objective == "cbow-tag") * SURE  # for a rare word's tags
    entries[words, 0] = keep_chances(items.counts[words], settings.sample) * SURE
    entries[:, 1] = ABSENT
    entries[rows, 1] = np.arange(len(rows))
    if settings.synonym_ratio:
        lemmas, part = np.flatnonzero(items.kinds == Kind.LEMMA), functools.cache(lexicon.part)
        roles[lemmas] = [1 + part(part_of_speech(items.keys[lemma])) for lemma in lemmas.tolist()]
    return Table(entries, roles)


def _sentences(tokens: NDArray[np.uint32]) -> NDArray[np.int64]:
    stops = np.flatnonzero(tokens == 0)
    starts = np.concatenate([[0], stops[:-1] + 1])[: len(stops)]
    pieces = -((starts - stops) // LONGEST_SENTENCE)
    number = np.arange(pieces.sum()) - np.repeat(np.cumsum(pieces) - pieces, pieces)
    starts = np.repeat(starts, pieces) + number * LONGEST_SENTENCE
    return np.stack([starts, np.minimum(starts + LONGEST_SENTENCE, np.repeat(stops, pieces))], axis=1)


class Stream:
    def __init__(self, corpus: Corpus, table: Table, settings: Settings) -> None:
        self._corpus, self._table, self._settings = corpus, table, settings
        self.words = sum(corpus.shard_words)
        tokens_a_word = 1 + corpus.summary["tags"] / max(1, self.words)
        self._slice_tokens = round(tokens_a_word * min(250_000, max(1000, self.words // 64)))
        self._read = functools.cache(self._load) if len(corpus.shard_words) == 1 else self._load

    def texts(self) -> Iterator[Text]:
        return map(self._read, range(len(self._corpus.shard_words)))

    def _load(self, shard: int) -> Text:
        tokens, ids = self._corpus.shard(shard)
        return Text(tokens, self._table.entries[ids], self._table.roles[ids], _sentences(tokens))

    def _cut(self, position: Position, shard: int, before: int) -> list[Slice]:
        """A shard's slices, after shuffling its sentences."""
        random = np.random.default_rng([self._settings.seed, position.epoch, shard])
        text = self._read(shard)
        order = (random.permutation(len(text.spans) // _TOGETHER + 1)[:, None] * _TOGETHER + range(_TOGETHER)).ravel()
        text = text._replace(spans=text.spans[order[order < len(text.spans)]])
        passed = np.concatenate([[0], np.cumsum(text.spans[:, 1] - text.spans[:, 0])])
        cuts = np.unique([*np.searchsorted(passed, range(0, passed[-1], self._slice_tokens)), len(text.spans)]).tolist()
        words = (passed[cuts] * self._corpus.shard_words[shard] // max(1, passed[-1])).tolist()
        seeds = random.integers(1 << 63, size=len(cuts)).tolist()
        slices = []
        for at in range(position.slice, len(cuts) - 1):
            progress = before + words[at], words[at + 1] - words[at], position.epoch, position._replace(slice=at + 1)
            slices.append(Slice(text, cuts[at], cuts[at + 1], seeds[at], *progress))
        return slices

    def _shards(self, start: Position) -> Iterator[tuple[Position, int, int]]:
        sizes = self._corpus.shard_words
        for epoch in range(start.epoch, self._settings.epochs):
            before = epoch * self.words
            for at, shard in enumerate(np.random.default_rng([self._settings.seed, epoch]).permutation(len(sizes))):
                if (epoch, at) >= start[:2]:
                    yield max(Position(epoch, at), start), int(shard), before
                before += sizes[shard]

    def slices(self, start: Position, readers: int) -> Generator[Slice, None, None]:
        """The rest of the run. At most `readers` shards wait in memory."""
        with ThreadPoolExecutor(readers) as pool:
            coming = (pool.submit(self._cut, *shard) for shard in self._shards(start))
            waiting: deque[Future[list[Slice]]] = deque(islice(coming, readers))
            while waiting:
                ready = waiting.popleft().result()
                waiting.extend(islice(coming, 1))
                yield from ready
