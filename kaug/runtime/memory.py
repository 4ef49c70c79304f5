"""What kaug asks of the allocator and of the garbage collector."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_ARENA_MAX = -8  # in glibc's malloc.h


def share_one_heap() -> None:
    """Have all threads allocate from one heap. It holds for the whole process, so it is not for library calls.

    glibc gives each thread a heap, which keeps tens of megabytes after the thread has split or read a shard, and
    which no other thread can use. Sharing costs nothing where threads allocate under the GIL, as they do in training.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes very many objects and no cycles. The collector would search them over and over."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
