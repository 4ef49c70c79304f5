"""Compiling the search's largest kernels in a second process, while the first reads the text and compiles the others.

The two meet only in the cache: whichever wants a kernel first compiles it, and the other waits.
"""

import atexit
import functools
import gc
import sys
from contextlib import ExitStack

import numpy as np
from scipy.sparse import csr_array

from kaug.jit import compiling
from kaug.jit.simd import LANES
from kaug.runtime import background
from kaug.wmd.search import pooled_bounds
from kaug.wmd.search.arrays import Bags, aligned
from kaug.wmd.search.cascade import Query, search
from kaug.wmd.search.simplex import Embedding


def start(cores: int) -> None:
    """Call this early, if a search is to run on so many of this machine's cores."""
    if cores > 1:
        _start_once()


@functools.cache
def _start_once() -> None:
    if compiling.is_missing_from_cache(search):
        cleanup = ExitStack()
        cleanup.enter_context(background.running(__name__))
        atexit.register(cleanup.close)  # the second process ends with this one


def _search_one_word() -> None:
    """The query and the only document are the same word. The arguments have the types that they have in any search."""
    only = np.zeros(1, np.int64)
    position_of_word = np.zeros(1, np.int32)
    query = Query(
        masses=np.pad([1.0], (0, LANES - 1)),
        potentials=np.zeros(LANES, np.float32),
        target_of_word=position_of_word,
        embedding=Embedding(np.zeros((1, 1), np.float32), only, 1.0),
        margin=0.0,
        nearest_distances=np.full(1, np.inf),
        nearest_documents=only.copy(),
    )
    costs = aligned(1, LANES)
    costs[:] = 0
    documents = Bags.of(csr_array([[1.0]]))
    search(query, costs, position_of_word, documents, only, np.zeros(1))
    pooled_bounds.fit_potentials(query, costs, position_of_word, documents, only)


if __name__ == "__main__":
    gc.disable()  # searching the compiler's objects for garbage is wasted on so short a life
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]  # Numba would load it to see if there is a BLAS
    _search_one_word()
