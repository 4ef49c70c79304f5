"""Locks that hold across the nodes of a cluster, and that a killed process never leaves behind.

Each has two parts, both from `filelock`, since neither is enough alone:

- `flock` on the file itself. It ends with its process, and lasts while that is suspended. But it covers only one node
  on GPFS and on Lustre with `localflock`, and Cray's DVS refuses it.
- A lease: a second file, which names the holder and which the holder touches every two seconds. It needs only
  exclusive creation, which every file system has. A lease that nobody touches is taken over.
"""

import ctypes
import errno
import math
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from kaug.runtime.errors import BusyError

LEASE_SECONDS = 30.0  # of silence, after which a holder counts as dead. The file records it: never change it.
_BEAT_SECONDS = 2.0
_POLL_SECONDS = 0.1
_CLOCK_SKEW_SECONDS = 600  # the most by which the clocks of a node and its file server are taken to differ

_ENOTSUPP = 524  # internal to Linux, so `errno` has no name for it
_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, _ENOTSUPP}
_NO_ROOM = {errno.ENOSPC, errno.EDQUOT}

_LEASE_MODE = 0o644  # whatever the umask, since another account must read who holds it

_Holder = tuple[str, int, int | None]  # a host, a process, and when that started
_dead_holders: set[_Holder] = set()  # a driver holds several leases, and one wait serves for all
_interrupted: dict[int, Callable[[], None]] = {}  # the threads that are giving up a lost lock, and what told each


def _last_beat(lease: filelock.SoftFileLease) -> float | None:
    """When the lease was last touched. The file is opened, since NFS answers a plain `stat` from its cache."""
    with suppress(FileNotFoundError), Path(lease.lock_file).open("rb") as file:
        return os.fstat(file.fileno()).st_mtime
    return None


def _is_another_accounts(process: int) -> bool:
    """Login nodes often hide other accounts' processes, but still refuse a signal to one."""
    if os.name == "posix":
        try:
            os.kill(process, 0)  # which sends nothing
        except OSError as error:
            return isinstance(error, PermissionError)
    return False


def _holder_is_dead(lease: filelock.SoftFileLease, is_silent: bool, dead_holders: set[_Holder]) -> bool:
    import psutil

    owner = lease.owner
    if owner is None:
        return is_silent
    holder = (owner.hostname, owner.pid, owner.start)
    if is_silent or holder in dead_holders:
        dead_holders.add(holder)
        return True
    if owner.hostname.partition("?")[0] != socket.gethostname():  # "?" begins a container's mark
        return False
    try:
        return bool(psutil.Process(owner.pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return not _is_another_accounts(owner.pid)
    except psutil.AccessDenied:
        return False


def _lease_of(path: Path, **options: Any) -> filelock.SoftFileLease:
    return filelock.SoftFileLease(
        f"{path}.lease", lease_duration=LEASE_SECONDS, heartbeat_interval=_BEAT_SECONDS, **options
    )


def holder_was_killed(path: Path) -> bool:
    """Whether a process of this machine took the lock, and has gone without releasing it."""
    return _holder_is_dead(_lease_of(path), is_silent=False, dead_holders=set())


def _take_lease(lease: filelock.SoftFileLease, deadline: float, dead_holders: set[_Holder]) -> None:
    """Raises `filelock.Timeout` if the holder shows a sign of life after the deadline, a time of `time.monotonic`.

    The library would take over a dead holder's lease by an exchange of names, which network file systems lack.
    """
    seen_beat = None
    seen_at = time.monotonic()
    while True:
        # The holder is judged first. Were the library to find it dead, its other leases would each cost a new wait.
        beat = _last_beat(lease)
        if beat is not None:
            if beat != seen_beat:
                if seen_beat is not None and time.monotonic() >= deadline:
                    raise filelock.Timeout(lease.lock_file)
                seen_beat = beat
                seen_at = time.monotonic()
            is_silent = time.monotonic() - seen_at >= LEASE_SECONDS or time.time() - beat > _CLOCK_SKEW_SECONDS
            if _holder_is_dead(lease, is_silent, dead_holders):
                Path(lease.lock_file).unlink(missing_ok=True)
        with suppress(filelock.Timeout):
            lease.acquire(timeout=0)
            return
        time.sleep(_POLL_SECONDS)


@contextmanager
def _ignoring(error_numbers: set[int]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in error_numbers:
            raise


class LockLost(BaseException):
    """Another driver has taken over. This unwinds as Ctrl-C does, but work should not be saved on the way."""


@contextmanager
def _interruptible() -> Iterator[Callable[[], None]]:
    """Yields a function with which another thread raises `LockLost` in this one.

    A signal wouldn't do: only the main thread gets it, and a program in the background ignores Ctrl-C.
    """
    thread = threading.get_ident()

    def interrupt() -> None:
        if _interrupted.setdefault(thread, interrupt) is interrupt:  # a second loss would cut the cleaning up short
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(LockLost))

    try:
        yield interrupt
    finally:
        if _interrupted.get(thread) is interrupt:
            del _interrupted[thread]


@contextmanager
def holding(path: Path, busy: str, wait: bool = False) -> Iterator[threading.Event]:
    """Hold a lock while the body runs. If another process has it, `wait`, or else raise `BusyError(busy)`.

    A holder that was suspended may find that another node has taken over. Then the event that this yields is set, and
    the body is interrupted with the same error.
    """
    timeout = math.inf if wait else 0
    with _interruptible() as interrupt, _holding(path, busy, timeout, _NO_FLOCK, _dead_holders, interrupt) as lost:
        yield lost


def taking_turns(path: Path, busy: str, timeout: float) -> AbstractContextManager[threading.Event]:
    """The same lock for a short step, which any thread of any account that may write the folder can take.

    It waits for `timeout` seconds. An account that may not open the lock's file relies on the lease. Nothing is
    interrupted if the lock is lost, so the body looks at the event before it writes.
    """
    return _holding(path, busy, timeout, _NO_FLOCK | {errno.EACCES}, set(), lambda: None)


@contextmanager
def _holding(
    path: Path, busy: str, timeout: float, no_flock: set[int], dead_holders: set[_Holder], on_loss: Callable[[], None]
) -> Iterator[threading.Event]:
    """`no_flock` are the errors after which the lease alone is taken."""
    lost = threading.Event()

    def on_compromise(compromise: filelock.LeaseCompromise) -> None:
        if compromise.reason != "refresh-failed":  # that is the file system's fault, which the work itself will report
            lost.set()
            on_loss()

    deadline = time.monotonic() + timeout
    flock = filelock.FileLock(path, timeout=-1 if math.isinf(timeout) else timeout, fallback_to_soft=False)
    lease = _lease_of(path, on_compromise=on_compromise, mode=_LEASE_MODE)
    with ExitStack() as held:
        try:
            with _ignoring(no_flock):
                held.enter_context(flock)
            with _ignoring(_NO_ROOM):  # or `kaug clean` couldn't make room on a full disk
                _take_lease(lease, deadline, dead_holders)
                held.callback(lease.release)
        except filelock.Timeout:
            raise BusyError(busy) from None
        try:
            yield lost
        except BaseException:
            if lost.is_set():
                raise BusyError(busy) from None
            raise
