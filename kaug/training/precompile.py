"""Compiling an objective's kernel in a second process, while the first reads the text.

It takes a process, since Numba compiles one function at a time and mostly holds the GIL. The two meet only in the
cache: whichever wants the kernel first compiles it, and the other waits. So the second may fail or be killed at will.
"""

import gc
import sys
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from kaug.jit import compiling, simd
from kaug.runtime import background
from kaug.training.kernels.sampling import Sampler
from kaug.training.kernels.shard import NO_SENTENCES
from kaug.training.parallel import hogwild


def in_background(objective: str) -> AbstractContextManager[None]:
    """Compile while the body runs, unless the cache has the kernel."""
    if not compiling.is_missing_from_cache(hogwild.kernel_for(objective)):
        return nullcontext()
    compiling.announce()
    return background.running(__name__, objective)


def _train_on_nothing(objective: str) -> None:
    """The arguments have the types that they have in any run."""
    table = np.zeros((1, 3), np.uint32)
    starts = np.zeros(1, np.int64)
    sampler = Sampler(
        window=1, negative=1, noise=table, synonyms=table, synonym_starts=starts, parts=1, synonym_rate=0.0, tags=False
    )
    matrix = simd.padded(1, 1)
    [thread] = hogwild.allocate_threads(objective, matrix, matrix, sampler, threads=1)
    hogwild.train_slice(objective, sampler, NO_SENTENCES, 0.0, thread)


if __name__ == "__main__":
    gc.disable()  # searching the compiler's objects for garbage is wasted on so short a life
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]  # Numba would load it to see if there is a BLAS
    _train_on_nothing(sys.argv[1])
