"""Locks on file systems that refuse `flock` and can't exchange two names, as parallel ones do."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import filelock
import pytest

from kaug.io import locks
from kaug.runtime.errors import BusyError

HOLDER = """
import signal, socket, sys, time
from pathlib import Path
from kaug.io import locks
host = sys.argv[2]
socket.gethostname = lambda: host
locks._BEAT_SECONDS = 0.05
signal.signal(signal.SIGINT, signal.SIG_IGN)  # as a program that was started in the background does
try:
    with locks.holding(Path(sys.argv[1]), "taken"):
        print("held", flush=True)
        for _ in range(6000):
            time.sleep(0.01)
except Exception as error:
    print(error)
"""
HERE = os.uname().nodename


@contextmanager
def holder(path, host):
    with subprocess.Popen([sys.executable, "-c", HOLDER, path, host], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "held\n"
            yield process
        finally:
            process.kill()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lock"


@pytest.fixture
def no_flock(monkeypatch):
    def refuse(*_):
        raise OSError(524, "Unknown error 524")

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr(filelock.SoftFileLease, "_try_break_stale_lock", lambda _: None)


@pytest.mark.parametrize("host", [HERE, "elsewhere"])
def test_a_living_holder_keeps_others_out_without_flock(path, no_flock, host):
    with holder(path, host), pytest.raises(BusyError, match="busy"), locks.holding(path, "busy"):
        pass


def test_a_kill_on_this_host_frees_the_lock_at_once(path, no_flock, monkeypatch):
    with holder(path, HERE):
        pass
    assert path.with_name("lock.lease").exists()
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("It waited."))
    with locks.holding(path, "busy"):
        pass
    assert not path.with_name("lock.lease").exists()


def test_a_kill_on_another_host_frees_the_lock_once_its_lease_is_silent(path, no_flock, monkeypatch):
    with holder(path, "elsewhere"):
        pass
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(waits))
    with locks.holding(path, "busy"):
        assert sum(waits) == pytest.approx(30, abs=1)


def test_one_wait_frees_all_the_locks_of_a_driver_whose_node_has_died(path, monkeypatch):
    """Here the library can take a lease over too, as it does on a local disk."""
    with holder(path, "elsewhere"):
        pass
    other = path.with_name("other")
    shutil.copy(f"{path}.lease", f"{other}.lease")
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(waits))
    with locks.holding(path, "busy"), locks.holding(other, "busy"):
        assert sum(waits) == pytest.approx(30, abs=1)


def test_a_suspended_holder_that_has_lost_its_lease_stops(path, no_flock):
    with holder(path, "elsewhere") as process:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        os.utime(path.with_name("lock.lease"), (0, 0))
        with locks.holding(path, "busy"):
            process.send_signal(signal.SIGCONT)
            assert process.stdout.read() == "taken\n"
            assert path.with_name("lock.lease").exists()


def lose(path):
    """Another driver has taken the lease. This works on for a minute unless it is interrupted."""
    path.with_suffix(".lease").unlink()
    for _ in range(6000):
        time.sleep(0.01)


def test_the_thread_that_has_lost_a_lock_stops_and_no_other(path, monkeypatch):
    def work():
        with locks.holding(path, "taken"):
            lose(path)

    monkeypatch.setattr(locks, "_BEAT_SECONDS", 0.05)
    with ThreadPoolExecutor(1) as thread:
        for _ in range(2):
            assert str(thread.submit(work).exception()) == "taken"


def test_a_holder_that_has_lost_two_locks_still_cleans_up(path, monkeypatch):
    other = path.with_name("other")
    steps = []

    def work():
        with locks.holding(path, "taken"), locks.holding(other, "taken") as second_lost:
            try:
                lose(path)
            finally:
                other.with_suffix(".lease").unlink()
                assert second_lost.wait(60)
                time.sleep(0.1)
                steps.append("cleaned up")

    monkeypatch.setattr(locks, "_BEAT_SECONDS", 0.05)
    with pytest.raises(BusyError, match="taken"):
        work()
    assert steps == ["cleaned up"]


def test_a_driver_that_holds_only_flock_keeps_others_out(path):
    with filelock.FileLock(path), pytest.raises(BusyError), locks.holding(path, "busy"):
        pass


def test_a_full_disk_can_still_be_locked_for_cleaning(path, monkeypatch):
    def fill(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(filelock.SoftFileLease, "_write_lock_info", fill)
    with locks.holding(path, "busy"), pytest.raises(filelock.Timeout):
        filelock.FileLock(path, timeout=0).acquire()
