"""Exact nearest neighbours, with every filter applied before the cut."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from kaug.errors import KaugError
from kaug.model.contents import Vectors


def unit(vectors: Vectors) -> Vectors:
    """Rows of length one. A zero vector stays zero, and so is similar to nothing."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths, lengths, 1), np.float32)


def _ranked(scores: Vectors, first: int) -> Iterator[int]:
    """Rows from the best down, ties by row, without those at minus infinity. Sorts little more than is asked for."""
    given, size = 0, first
    while given < len(scores):
        size = min(size, len(scores))
        rows = np.flatnonzero(scores >= np.partition(scores, -size)[-size])
        rows = rows[np.argsort(-scores[rows], kind="stable")][given:]
        yield from rows[scores[rows] > -np.inf].tolist()
        given += len(rows)
        size = 16 * given


def best(scores: Vectors, keys: list[str], topn: int, match: str | re.Pattern[str] | None) -> list[tuple[str, float]]:
    """The `topn` highest-scoring keys that `match` is found in. A score of minus infinity rules its key out."""
    try:
        pattern = re.compile(match or "")
    except re.error as error:
        raise KaugError(f"{match!r} is not a regular expression: {error}.") from error
    passing = (row for row in _ranked(scores, max(topn, 1)) if pattern.search(keys[row]))
    return [(keys[row], float(scores[row])) for row in islice(passing, min(max(topn, 0), len(scores)))]
