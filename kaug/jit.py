"""How every kernel is compiled and cached."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba

from kaug import folders

F = TypeVar("F", bound=Callable[..., Any])

_features = numba.config.CPU_FEATURES
CPU_FEATURES: str = llvmlite.binding.get_host_cpu_features().flatten() if _features is None else _features

# Reordering and fusing are allowed. Assuming finite numbers is not: divergence must stay visible.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc", "nsz"}}


@functools.cache
def _cache_folder() -> Path | None:
    """One folder for each processor and each state of the kernels' source.

    Numba's own key misses an edit to a callee in another file, and on a shared home folder two
    kinds of processor that compile at once can end up with each other's code.
    """
    processor = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    digest = hashlib.sha256(f"{numba.__version__} {CPU_FEATURES} {os.environ.get('KAUG_LANES')}".encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if b"kaug.jit" in source:
            digest.update(source)
    return folders.cache(f"kernels/{processor}-{digest.hexdigest()[:16]}")


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    folder, theirs = _cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)  # read once, while decorating; the user's own Numba code is unaffected
    try:
        return cast(F, numba.njit(cache=folder is not None, no_cfunc_wrapper=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = theirs


def inner(function: F) -> F:
    """Compile a function that only kernels call. It may not allocate, so it counts no references."""
    return cast(F, numba.extending.register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function))
