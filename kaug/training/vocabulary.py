"""Which of the corpus's items a model has a row for."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.corpus.store import Corpus
from kaug.corpus.vocabulary import Vocabulary
from kaug.runtime.errors import KaugError
from kaug.runtime.progress import log
from kaug.settings.training import Training
from kaug.text.items import TAG_MARK, Kind
from kaug.training.continuing.old import ABSENT, OldModel


class ModelVocabulary(NamedTuple):
    """The items of a model.

    Attributes:
        items: One for each row, the most frequent first.
        corpus_ids: The id that each of them has in the corpus.
        frequent: All items that were chosen from, by their ids. Tags are here even if they get no row.
    """

    items: Vocabulary
    corpus_ids: NDArray[np.intp]
    frequent: Vocabulary


def choose(corpus: Corpus, settings: Training, old: OldModel | None = None) -> ModelVocabulary:
    """The words that reach `min_count` or that the old model has, and for CBOW-tag such tags too."""
    frequent = corpus.vocabulary(0 if old else settings.min_count)
    is_chosen = frequent.counts >= settings.min_count
    if old:
        is_chosen |= old.rows(frequent) != ABSENT
    is_word = frequent.kinds == Kind.WORD
    if not (is_word & is_chosen).any():
        everything = corpus.vocabulary()
        highest_count = everything.counts[everything.kinds == Kind.WORD][0]
        raise KaugError(
            f"No word occurs {settings.min_count:,} times; the commonest occurs {highest_count:,}. "
            "Lower --min-count, or give more text."
        )
    ids = np.flatnonzero(is_chosen if settings.objective == "cbow-tag" else is_chosen & is_word)
    keys = [frequent.keys[corpus_id] for corpus_id in ids.tolist()]
    mark_tags_spelled_like_words(keys, is_word[ids])
    return ModelVocabulary(Vocabulary(keys, frequent.kinds[ids], frequent.counts[ids]), ids, frequent)


def count_kinds(items: Vocabulary) -> dict[str, int]:
    """How many items there are of each kind, by its name."""
    return {Kind(kind).name.lower(): count for kind, count in enumerate(np.bincount(items.kinds).tolist()) if count}


def mark_tags_spelled_like_words(keys: list[str], is_word: NDArray[np.bool_]) -> None:
    """A model's keys must differ, whatever their kinds."""
    if is_word.all():
        return
    words = set(compress(keys, is_word.tolist()))
    clashing = [row for row in np.flatnonzero(~is_word).tolist() if keys[row] in words]
    if clashing:
        log.warning("%d tags, such as %r, are also words, and so keep their 0x04.", len(clashing), keys[clashing[0]])
    for row in clashing:
        keys[row] = TAG_MARK + keys[row]
