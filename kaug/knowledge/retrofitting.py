"""Retrofitting (Faruqui et al. 2015): after training, draw each vector toward its neighbours in a lexicon."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

_PASSES = 10


def retrofit(vectors: NDArray[np.float32], links: csr_array, strength: float) -> None:
    """In place. A row's neighbours together weigh `strength` times its own first vector, or less if links are weak.

    Negative links push apart. Directions move and lengths stay, so rows without links are untouched.
    """
    both = (links + links.T) / 2
    rows = np.flatnonzero(abs(both).sum(axis=1))
    both = both[rows][:, rows]
    pull = (diags_array(strength / np.maximum(abs(both).sum(axis=1), 1)) @ both).astype(np.float32)
    lengths = np.linalg.norm(vectors[rows], axis=1, keepdims=True)
    moved = first = vectors[rows] / np.maximum(lengths, 1e-30)
    for _ in range(_PASSES):
        moved = (first + pull @ moved) / (1 + abs(pull).sum(axis=1, dtype=np.float32))[:, None]
    vectors[rows] = moved * lengths / np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-30)
