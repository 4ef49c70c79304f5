"""Everything that a model holds, as a record that the store and other tools' formats fill."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Arguments = NDArray[np.uint32]  # in order: a relation's row, a lemma's row, and how often one word had both


@dataclass(frozen=True)
class Contents:
    keys: list[str]
    vectors: Vectors  # the input matrix, a row for each key
    counts: NDArray[np.int64] | None = None  # in the corpus; None where a file didn't say
    kinds: NDArray[np.uint8] | None = None  # of `corpus.items.Kind`; None likewise
    context: Callable[[], Vectors] | None = None  # the output matrix, which queries never need
    meta: dict[str, Any] = field(default_factory=dict)  # settings, summary and provenance
    arguments: Callable[[], Arguments] | None = None
