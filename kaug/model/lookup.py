"""Finding a model's rows from what a user wrote, or has begun to write.

There are three ways, each built on the one before:

- `row` takes a key exactly as the model has it.
- `locate` falls back on a key that differs only in case or in Unicode form, and then on a phrase.
- `find` also counts a blank row as unknown.

Every index is built only once it pays, so that a single query of a model with millions of keys starts quickly.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress
from typing import cast

import numpy as np
from numpy.typing import NDArray

from kaug.model import phrases
from kaug.model.matrix import Matrix
from kaug.text.items import PHRASE_JOINER, fold
from kaug.text.splitter import DEFAULT, Splitter

_FREE_SCANS = 8  # so many scans of the keys cost less than building the dictionary
_KEYS_PER_SEARCH = 100  # a scan passes so many keys in the time of one binary search
_MOST_CACHED_WORDS = 1 << 16
_BLOCK_KEYS = 1 << 16  # folded at once
_SCANNED_KEYS = 1024  # likewise
_SAMPLE_KEYS = 5000  # a parser's punctuation is among the most frequent keys


class Lookup:
    """The rows of a model's keys. Without a `matrix`, no row counts as blank."""

    def __init__(
        self,
        keys: list[str],
        pretokenized: bool | None,
        matrix: Matrix | None = None,
        language: str | None = None,
        splitter: Splitter = DEFAULT,
        has_phrases: bool = False,
    ) -> None:
        self.keys = keys
        self.pretokenized = pretokenized  # how the model's corpus was split; None for other tools' vectors
        self.has_phrases = has_phrases  # whether kaug joined phrases in its corpus
        self.language = language
        self.splitter = splitter
        self.fold: Callable[[str], str] = fold if splitter == DEFAULT else splitter.fold  # the first is quicker
        self._matrix = matrix
        self._scans_left = _FREE_SCANS
        self._inexact_cache: dict[str, int | None] = {}

    @cached_property
    def has_raw_words(self) -> bool:
        """Whether kaug split the model's corpus as raw text. If a parser did, splitting its keys changes some."""
        if self.pretokenized is not False:
            return False
        if self.splitter != DEFAULT:  # only raw text has another
            return True
        from kaug.text import tokens  # which loads Numba

        sample = self.keys[:_SAMPLE_KEYS]
        if self.has_phrases:
            sample = [key for key in sample if PHRASE_JOINER not in key]
        encoded = tokens.encode_words([" ".join(sample)], pretokenized=False)
        return encoded.spellings[1:] == sample

    @cached_property
    def compounds(self) -> list[str]:
        """The keys that are not one plain word, folded and sorted."""
        from kaug.text import atoms  # whose patterns are slow to compile

        return atoms.compounds(self.keys)

    @cached_property
    def joiner(self) -> phrases.Joiner:
        return phrases.Joiner(key for key in self.keys if PHRASE_JOINER in key)

    @cached_property
    def exact(self) -> dict[str, int]:
        """Each key's row."""
        self._scans_left = 0
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    def row(self, key: object) -> int | None:
        """The row of exactly this key."""
        if self._scans_left <= 0:
            return self.exact.get(key)  # type: ignore[call-overload,no-any-return]
        self._scans_left -= 1
        try:
            return self.keys.index(key) if isinstance(key, str) else None
        except ValueError:
            return None

    def phrase_row(self, written: object) -> int | None:
        """The row of the phrase that several words spell, in any case."""
        keys = phrases.spellings(written, self.has_phrases) if isinstance(written, str) else []
        return next((row for row in map(self.locate, keys) if row is not None), None)

    def exact_rows(self, keys: list[str]) -> list[int | None]:
        """What `row` gives for each key. Without the dictionary, one scan finds them all."""
        if self._scans_left <= 0:
            return list(map(self.exact.get, keys))
        is_wanted = map(set(keys).__contains__, self.keys)
        row_of = {self.keys[row]: row for row in compress(range(len(self.keys)), is_wanted)}
        return list(map(row_of.get, keys))

    def rows(self, keys: list[str]) -> list[int]:
        """The rows of keys that the model is known to have."""
        return cast(list[int], self.exact_rows(keys))

    def locate(self, word: str) -> int | None:
        """The row of `word`, or else of a key that differs from it only in case or in Unicode form. It may be blank."""
        row = self.row(word)
        if row is not None:
            return row
        try:
            return self._inexact_cache[word]
        except KeyError:
            row = self._inexact(self.fold(word))
        if row is None:
            row = self.phrase_row(word)
        if len(self._inexact_cache) >= _MOST_CACHED_WORDS:
            self._inexact_cache.clear()
        self._inexact_cache[word] = row
        return row

    def locate_all(self, words: Sequence[str]) -> list[int | None]:
        """What `locate` gives for each word. For many words, one pass over the keys costs less than a search each."""
        if len(words) * _KEYS_PER_SEARCH < len(self.keys):
            return list(map(self.locate, words))
        rows = list(map(self.exact.get, words))
        missing = {position: self.fold(words[position]) for position, row in enumerate(rows) if row is None}
        if missing:
            row_of = self._scan_for(set(missing.values()))
            for position, folded in missing.items():
                rows[position] = row_of[folded] if folded in row_of else self.phrase_row(words[position])
        return rows

    def find(self, word: str) -> int | None:
        """What `locate` gives, but None for a blank row."""
        row = self.locate(word)
        return None if row is None or self.is_blank(row) else row

    def find_all(self, words: Sequence[str]) -> list[int | None]:
        """What `find` gives for each word."""
        return self.without_blanks(self.locate_all(words))

    def complete(self, prefix: str, count: int) -> list[int]:
        """The first rows whose key starts with `prefix` in any case, a relation's `_` aside. A whole key leads."""
        folded = self.fold(prefix)
        if self.has_phrases:
            folded = folded.replace(" ", PHRASE_JOINER)
        rows = np.concatenate([self._search(folded, as_prefix=True), self._search(f"_{folded}", as_prefix=True)])
        enough = 2 * count  # since both searches may give the same row
        if len(rows) > enough > 0:
            rows = np.partition(rows, enough)[:enough]
        completions = sorted(rows.tolist())
        whole_key = self.locate(prefix)
        if whole_key is not None:
            completions.insert(0, whole_key)
        return list(dict.fromkeys(completions))[: max(count, 0)]

    def is_blank(self, row: int) -> bool:
        return self._matrix is not None and self._matrix.is_blank(row)

    def without_blanks(self, rows: list[int | None]) -> list[int | None]:
        """The same rows, but None for each blank one."""
        blank_rows = set(self._blank_among(rows))
        return [None if row in blank_rows else row for row in rows] if blank_rows else rows

    def blank_keys(self, rows: list[int | None]) -> list[str]:
        """The keys of those rows that are blank, each once."""
        return [self.keys[row] for row in dict.fromkeys(self._blank_among(rows))]

    def _blank_among(self, rows: list[int | None]) -> list[int]:
        if self._matrix is None or not self._matrix.may_have_blanks:
            return []
        known_rows = np.array([row for row in rows if row is not None], np.intp)
        return list(known_rows[self._matrix.are_blank(known_rows)].tolist())

    def _preferred(self, rows: list[int]) -> int | None:
        """Of the rows of one word's spellings, the first that isn't blank, or else the first."""
        if not rows:
            return None
        if len(rows) == 1:  # a lazy model need not read the row
            return rows[0]
        return next((row for row in rows if not self.is_blank(row)), rows[0])

    def _inexact(self, folded: str) -> int | None:
        """For the first such word, a scan costs less than sorting the keys."""
        if self._scans_left > 0 and not self._inexact_cache:
            return self._preferred(self._scan_blocks_for(folded))
        return self._preferred(self._search(folded).tolist())

    def _scan_blocks_for(self, folded: str) -> list[int]:
        """The rows whose key folds to this. Keys are folded many at once, and one by one only where that finds it."""
        rows = []
        for start in range(0, len(self.keys), _SCANNED_KEYS):
            block = self.keys[start : start + _SCANNED_KEYS]
            if f"\n{folded}\n" in self.fold("\n".join(["", *block, ""])):
                rows += [row for row, key in enumerate(block, start) if self.fold(key) == folded]
        return rows

    def _scan_for(self, folded_words: set[str]) -> dict[str, int | None]:
        """The preferred row for each of these words that some key folds to."""
        rows_of: dict[str, list[int]] = {}
        for row, folded in enumerate(map(self.fold, self.keys)):
            if folded in folded_words:
                rows_of.setdefault(folded, []).append(row)
        return {folded: self._preferred(rows) for folded, rows in rows_of.items()}

    @cached_property
    def _sorted_rows(self) -> NDArray[np.int32]:
        """The rows by folded key, ties by row. That is four bytes a key, where a dictionary takes over a hundred."""
        sort_keys = np.empty(len(self.keys), np.dtypes.StringDType())
        for start in range(0, len(sort_keys), _BLOCK_KEYS):
            block = slice(start, start + _BLOCK_KEYS)
            folded = map(self.fold, self.keys[block])
            # NumPy stops comparing at a NUL. These escapes leave none, and keep the order.
            sort_keys[block] = [key.replace("\1", "\1\2").replace("\0", "\1\1") for key in folded]
        return np.argsort(sort_keys, kind="stable").astype(np.int32)

    def _search(self, folded: str, as_prefix: bool = False) -> NDArray[np.int32]:
        """The rows whose folded key is `folded`, or starts with it, by binary search."""
        length = len(folded) if as_prefix else None

        def compared(row: int) -> str:
            return self.fold(self.keys[row])[:length]

        rows = self._sorted_rows.data  # a memoryview gives Python's own integers, which are quicker
        start = bisect_left(rows, folded, key=compared)
        stop = bisect_right(rows, folded, start, key=compared)
        return self._sorted_rows[start:stop]
