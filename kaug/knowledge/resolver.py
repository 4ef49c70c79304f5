"""The one resolver from a lexicon's entries to a vocabulary's rows."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy  # which loads `sparse` only when it is used
from numpy.typing import NDArray

from kaug.knowledge import parts
from kaug.knowledge.lexicon import Lexicon, Related
from kaug.knowledge.links import normal_form
from kaug.knowledge.parts import ANY, PARTS
from kaug.runtime.memory import collector_paused
from kaug.text.items import Kind, fold, part_of_speech

LemmasOf = Callable[[str], Sequence[str]]  # the base forms of a word, other than itself


def no_lemmas(_: str) -> Sequence[str]:
    return ()


@dataclass(frozen=True)
class Synonyms:
    """Word w, as part of speech p, has the synonyms `rows[starts[g] : starts[g + 1]]`, where g = w * parts + p."""

    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    weights: NDArray[np.float64]  # negative for an antonym
    parts: int = 1
    held_out: int = 0  # links dropped because a test has them
    entries_used: int = 0  # of the lexicon

    @property
    def words(self) -> int:
        """How many words have a synonym."""
        return int(np.count_nonzero(np.diff(self.starts[:: self.parts])))

    def attracting(self) -> "Synonyms":
        """Without the antonyms."""
        kept = self.weights > 0
        starts = np.append(0, np.cumsum(kept))[self.starts]
        return replace(self, starts=starts, rows=self.rows[kept], weights=self.weights[kept])

    def matrix(self) -> "scipy.sparse.csr_array":
        """(words, words) weights, over all parts of speech."""
        size = (len(self.starts) - 1) // self.parts
        by_part = scipy.sparse.csr_array((self.weights, self.rows, self.starts), (size * self.parts, size))
        return by_part[ANY :: self.parts]


class _Item(NamedTuple):
    """A word or a lemma of the vocabulary."""

    spelling: str
    part: int  # ANY for a word
    lemmas: Sequence[str]
    forms: tuple[str, ...]  # the normal forms of the spelling, which comes first, and of the lemmas


def _item(key: str, kind: int, lemmas_of: LemmasOf) -> _Item:
    if kind == Kind.LEMMA:
        spelling = key.rpartition("#")[0]
        return _Item(spelling, parts.of_tag(part_of_speech(key)), (), (normal_form(spelling),))
    lemmas = lemmas_of(key)
    return _Item(key, ANY, lemmas, (normal_form(key), *map(normal_form, lemmas)))


class _Rows:
    """Finds the row that stands for an entry."""

    def __init__(self, items: dict[int, _Item]) -> None:
        rarest_first = list(reversed(items.items()))  # so that the commonest of several rows is the one that stays
        self._exact = {(item.spelling, item.part): row for row, item in rarest_first}
        inflected = {(form, item.part): row for row, item in rarest_first for form in item.forms[1:]}
        self._normal = inflected | {(item.forms[0], item.part): row for row, item in rarest_first}
        self.find = functools.cache(self._find)

    def cased(self, entry: str, part: int) -> int | None:
        """The row of an entry with capitals, such as the gene WAS, if the vocabulary has it in that very case."""
        return None if entry == entry.lower() else self._exact.get((entry, part))

    def _find(self, entry: str, part: int) -> int | None:
        """The entry's own row, or else that of its commonest inflected form."""
        row = self.cased(entry, part)
        return self._normal.get((normal_form(entry), part)) if row is None else row


def _barred(held_out: Iterable[tuple[str, str]], lemmas_of: LemmasOf) -> dict[str, set[str]]:
    """For each form of a held-out word, the forms that it may not be linked to."""
    barred: dict[str, set[str]] = defaultdict(set)
    for pair in held_out:
        first, second = ({normal_form(form) for form in (word, *lemmas_of(word))} for word in pair)
        for form in first:
            barred[form] |= second
        for form in second:
            barred[form] |= first
    return dict(barred)


class _Resolver:
    def __init__(self, items: dict[int, _Item], lexicon: Lexicon, barred: dict[str, set[str]], by_part: bool) -> None:
        self._items = items
        self._rows = _Rows(items)
        self._lexicon = lexicon
        self._barred = barred
        self._by_part = by_part
        self.held_out = 0
        self.entries_used: set[str] = set()

    def _applies(self, related: Related, item: _Item) -> bool:
        if item.part != ANY and related.part not in {ANY, item.part}:
            return False
        differs_in_case = related.entry != item.spelling and fold(related.entry) == fold(item.spelling)
        return not differs_in_case or self._rows.cased(related.entry, item.part) is None

    def links(self, item: _Item) -> dict[int, dict[int, float]]:
        """The weight of each row that an item is linked to: under ANY, and under each of its parts of speech."""
        weights: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        own_forms = set(item.forms)
        for related in self._lexicon.related(fold(item.spelling), item.lemmas):
            if not self._applies(related, item):
                continue
            own_forms.add(normal_form(related.entry))
            groups = self._groups(related.part)
            for other, weight in related.others.items():
                row = self._rows.find(other, item.part)
                if row is not None and self._items[row].forms[0] != item.forms[0]:
                    self.entries_used.add(other)
                    for group in groups:
                        weights[group][row] += weight
        self._hold_out(weights, own_forms)
        return weights

    def _groups(self, part: int) -> Sequence[int]:
        if not self._by_part:
            return (ANY,)
        return PARTS if part == ANY else (ANY, part)

    def _hold_out(self, weights: dict[int, dict[int, float]], own_forms: set[str]) -> None:
        barred = {other for form in own_forms for other in self._barred.get(form, ())}
        if not barred:
            return
        held = [row for row in weights[ANY] if not barred.isdisjoint(self._items[row].forms)]
        self.held_out += len(held)
        for group in weights.values():
            for row in held:
                group.pop(row, None)


@collector_paused()
def resolve(
    keys: Sequence[str],
    lexicon: Lexicon,
    held_out: Iterable[tuple[str, str]] = (),
    tagged: bool = False,
    kinds: NDArray[np.uint8] | None = None,
    lemmas_of: LemmasOf = no_lemmas,
) -> Synonyms:
    """The synonyms of each of `keys` among the others, which come most frequent first.

    A word's synonyms are words, a lemma's are lemmas of its part of speech, and other tags have none. If the corpus
    is `tagged`, a word also gets a list for each part of speech. A held-out pair is linked in neither direction, nor
    through any other form of its words.
    """
    if not lexicon.needs_lemmas:
        lemmas_of = no_lemmas
    kind_of = [Kind.WORD] * len(keys) if kinds is None else kinds.tolist()
    items = {row: _item(keys[row], kind, lemmas_of) for row, kind in enumerate(kind_of) if kind <= Kind.LEMMA}
    part_count = len(PARTS) if tagged and lexicon.has_parts else 1
    resolver = _Resolver(items, lexicon, _barred(held_out, lemmas_of), by_part=part_count > 1)

    sizes = np.zeros(len(keys) * part_count + 1, np.int64)
    rows: list[int] = []
    weights: list[float] = []
    for row, item in items.items():
        for part, weight_of in sorted(resolver.links(item).items()):
            linked = sorted(weight_of)
            sizes[row * part_count + part + 1] = len(linked)
            rows += linked
            weights += map(weight_of.__getitem__, linked)
    return Synonyms(
        starts=np.cumsum(sizes),
        rows=np.array(rows, np.int32),
        weights=np.array(weights, float) if lexicon.weighted else np.sign(np.array(weights, float)),
        parts=part_count,
        held_out=resolver.held_out,
        entries_used=len(set(map(normal_form, resolver.entries_used))),
    )
