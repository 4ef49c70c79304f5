"""Whitening: taking out the directions that all vectors share, before retrofitting averages them.

Averaging keeps what a word's synonyms have in common, and most of that is common to all words. Without whitening,
a word with many synonyms ends up near every other such word.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.model.subwords import Subwords

Vectors = NDArray[np.float32]

_SAMPLE_ROWS = 30_000  # the most frequent, whose vectors are the best trained
_SHRINKAGE = 10  # rows for each dimension at which the covariance is trusted by half
_BLOCK_ROWS = 1 << 14


class Whitening(NamedTuple):
    """The map from a vector v to `(v - mean) @ matrix`."""

    mean: Vectors  # (dim,)
    matrix: Vectors  # (dim, dim), symmetric

    def apply(self, vectors: Vectors) -> None:
        """In place, a block at a time, so that no second copy is needed."""
        for start in range(0, len(vectors), _BLOCK_ROWS):
            block = vectors[start : start + _BLOCK_ROWS]
            block[:] = self.applied(block)

    def applied(self, vectors: Vectors) -> Vectors:
        """The same as a new matrix."""
        return (vectors - self.mean) @ self.matrix

    def for_contexts(self) -> "Whitening":
        """The map for the output vectors that keeps their dot products with differences of input vectors."""
        return Whitening(np.zeros_like(self.mean), np.linalg.inv(self.matrix).astype(np.float32))


def fitted(vectors: Vectors, counts: NDArray[np.int64] | None) -> Whitening:
    """The map under which the frequent rows spread alike in every direction, and are as long as before on average.

    The mean weighs rows as negative sampling draws them. Without `counts`, Zipf's law stands in.
    """
    usable = np.flatnonzero(np.isfinite(vectors[:_SAMPLE_ROWS]).all(axis=1))
    sample = vectors[usable].astype(np.float64)
    weights = (1 / (1 + usable) if counts is None else np.maximum(counts[usable], 1)) ** 0.75
    mean = weights @ sample / weights.sum()
    centred = sample - mean
    variances, directions = np.linalg.eigh(centred.T @ centred)

    # With few rows, full whitening would leave all of them equally far apart.
    variances = np.maximum(variances, 0) + variances.mean() * _SHRINKAGE * len(mean) / len(sample) + 1e-30
    matrix = directions / np.sqrt(variances) @ directions.T
    matrix *= np.linalg.norm(sample) / (np.linalg.norm(centred @ matrix) or 1)
    return Whitening(mean.astype(np.float32), matrix.astype(np.float32))


def whiten(
    vectors: Vectors, context_vectors: Vectors | None, subwords: Subwords | None, counts: NDArray[np.int64] | None
) -> Subwords | None:
    """Whiten a model's two matrices in place, and return the table of n-grams that goes with them."""
    transform = fitted(vectors, counts)
    transform.apply(vectors)
    if context_vectors is not None:
        transform.for_contexts().apply(context_vectors)
    return subwords and subwords.mapped(transform.applied)
