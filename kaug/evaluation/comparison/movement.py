"""The words whose vectors differ most between two models.

Models that were trained apart have unrelated axes. The first is then rotated onto the second by orthogonal Procrustes
(Hamilton et al. 2016, section 2.2), which leaves the cosines within each model as they are.
"""

from typing import TypedDict

import numpy as np

from kaug.model.contents import Rows, Vectors
from kaug.model.model import Model
from kaug.model.queries.search import unit
from kaug.settings.comparison import FREQUENT_WORDS, Moves
from kaug.text.items import Kind

_LEAST_GAIN = 0.05  # in the median cosine; if the best rotation gains less, the two are in one space already
_NEIGHBOURS = 3
_WORDS_AT_ONCE = 8192


class MovedWord(TypedDict):
    """One word in both models."""

    word: str
    distance: float  # the cosine distance of its two vectors
    before: list[str]  # its nearest neighbours in the first model
    after: list[str]  # and in the second


class Movement(TypedDict):
    """How the words of two models differ."""

    shared: int  # words that both have
    added: int  # that only the second has
    removed: int  # that only the first has
    aligned: bool  # whether the first had to be rotated
    compared: int  # the most frequent shared words, among which `words` were looked for
    median_distance: float | None  # of those
    words: list[MovedWord]  # the farthest first


def between(first: Model, second: Model, moves: Moves) -> Movement:
    """Words match by their spelling, or else in any case. Tags and blank rows are left out."""
    first_words = _word_rows(first)
    second_words = _word_rows(second)
    shared = _shared_rows(first, first_words, second, second_words)
    movement: Movement = {
        "shared": len(shared),
        "added": len(second_words) - len(shared),
        "removed": len(first_words) - len(shared),
        "aligned": False,
        "compared": 0,
        "median_distance": None,
        "words": [],
    }
    if not len(shared):
        return movement

    rotation = _rotation(*_unit_vectors(first, second, shared[:FREQUENT_WORDS]))
    # Between separate runs, rare words differ by chance more than any frequent word does by its meaning.
    compared = shared[: moves.frequent or (None if rotation is None else FREQUENT_WORDS)]
    blocks = np.split(compared, range(_WORDS_AT_ONCE, len(compared), _WORDS_AT_ONCE))
    distances = np.concatenate([_distances(*_unit_vectors(first, second, block), rotation) for block in blocks])
    farthest = np.argsort(-distances, kind="stable")[: moves.top]
    farthest = farthest[distances[farthest] > 0]

    first_keys = [first.index_to_key[row] for row in compared[farthest, 0]]
    second_keys = [second.index_to_key[row] for row in compared[farthest, 1]]
    before = _neighbours(first, first_keys)
    after = _neighbours(second, second_keys)
    for place, distance in enumerate(distances[farthest].tolist()):
        word = second_keys[place]
        movement["words"].append({"word": word, "distance": distance, "before": before[place], "after": after[place]})
    movement["aligned"] = rotation is not None
    movement["compared"] = len(compared)
    movement["median_distance"] = float(np.median(distances))
    return movement


def _word_rows(model: Model) -> Rows:
    return np.flatnonzero((model.selector.kinds == Kind.WORD) & ~model.blank)


def _shared_rows(first: Model, first_words: Rows, second: Model, second_words: Rows) -> Rows:
    """(shared words, 2) each word's row in both models. Those that are frequent in both come first."""
    keys = [first.index_to_key[row] for row in first_words.tolist()]
    partner_of: dict[int, int] = {}  # by the row in the second model
    for row, key, match in zip(first_words.tolist(), keys, second.lookup.find_all(keys), strict=True):
        if match is not None and (match not in partner_of or second.index_to_key[match] == key):
            partner_of[match] = row
    shared = np.array([(row, match) for match, row in partner_of.items()], np.intp).reshape(-1, 2)
    shared = shared[np.isin(shared[:, 1], second_words)]
    return shared[np.argsort(shared.max(axis=1), kind="stable")]


def _unit_vectors(first: Model, second: Model, shared: Rows) -> tuple[Vectors, Vectors]:
    """The shorter vectors are padded with zeros, so that models of different dimensions can be compared."""
    dim = max(first.vector_size, second.vector_size)

    def padded(model: Model, rows: Rows) -> Vectors:
        return np.pad(unit(model.vectors[rows]), [(0, 0), (0, dim - model.vector_size)])

    return padded(first, shared[:, 0]), padded(second, shared[:, 1])


def _rotation(first: Vectors, second: Vectors) -> Vectors | None:
    """The rotation that brings the first vectors nearest to the second, or None if they need none."""
    left, _, right = np.linalg.svd(first.T @ second)  # Schönemann 1966
    rotation: Vectors = left @ right
    gain = np.median(_distances(first, second, None)) - np.median(_distances(first, second, rotation))
    return rotation if gain >= _LEAST_GAIN else None


def _distances(first: Vectors, second: Vectors, rotation: Vectors | None) -> Vectors:
    """One less the cosine of unit vectors, in a form that is exactly 0 for equal ones."""
    steps = second - (first if rotation is None else first @ rotation)
    return np.asarray(np.vecdot(steps, steps) / 2)


def _neighbours(model: Model, keys: list[str]) -> list[list[str]]:
    rankings = model.most_similar_many(keys, _NEIGHBOURS, kind=None if model.kinds is None else "word")
    return [[neighbour for neighbour, _ in ranking] for ranking in rankings]
