"""Which items may be a query's answers."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from numpy.typing import NDArray

from kaug.corpus.items import Kind, part_of_speech
from kaug.errors import KaugError

Names = str | Iterable[str] | None
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Filter:
    match: str | re.Pattern[str] | None = None  # tried on the best items only, so it is not the sieve's
    min_count: int = 0
    kind: Names = None
    pos: Names = None
    ending: str = ""


def _chosen(names: str | Iterable[str], codes: dict[str, int], what: str) -> list[int]:
    folded = {name.lower(): code for name, code in codes.items()}
    try:
        return [folded[str(name).lower()] for name in ([names] if isinstance(names, str) else names)]
    except KeyError as error:
        choices = f"Choose from: {', '.join(list(codes)[:30])}." if codes else "Train with --objective cbow-tag."
        raise KaugError(f"This model has no {what} {error.args[0]!r}. {choices}") from None


class Sieve:
    """Turns filters into masks over a model's rows. What it learns from the keys, it learns once."""

    def __init__(self, keys: list[str], kinds: NDArray[np.uint8] | None, counts: NDArray[np.int64] | None) -> None:
        self._keys, self._kinds, self._counts = keys, kinds, counts
        self._endings: dict[str, Mask] = {}

    @property
    def kinds(self) -> NDArray[np.uint8]:
        if self._kinds is None:
            raise KaugError("This model's file doesn't say which items are tags. Filter with --match, as in '#NOUN$'.")
        return self._kinds

    @cached_property
    def parts(self) -> tuple[dict[str, int], NDArray[np.int32]]:
        """A number for each part of speech, and each row's; -1 for all but lemmas."""
        names: dict[str, int] = defaultdict(count().__next__)
        codes, lemmas = np.full(len(self._keys), -1, np.int32), np.flatnonzero(self.kinds == Kind.LEMMA)
        codes[lemmas] = [names[part_of_speech(self._keys[row])] for row in lemmas.tolist()]
        return dict(names), codes

    def _ending(self, ending: str) -> Mask:
        if ending not in self._endings:
            self._endings[ending] = np.array([key.endswith(ending) for key in self._keys])
        return self._endings[ending]

    def passing(self, only: Filter) -> Mask | None:
        """None if every row passes."""
        masks = []
        if only.min_count > 0:
            if self._counts is None:
                raise KaugError("This model's file has no counts, so it can't be filtered by count.")
            masks.append(self._counts >= only.min_count)
        if only.kind:
            masks.append(np.isin(self.kinds, _chosen(only.kind, {kind.name.lower(): kind for kind in Kind}, "kind")))
        if only.pos:
            masks.append(np.isin(self.parts[1], _chosen(only.pos, self.parts[0], "part of speech")))
        if only.ending:
            masks.append(self._ending(only.ending))
        return np.logical_and.reduce(masks) if masks else None
