"""Running one of kaug's modules in a second process, for work that only saves time and so may fail or be cut short."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def running(module: str, *arguments: str) -> Iterator[None]:
    """Run a module, in silence, for no longer than the body takes."""
    with ExitStack() as cleanup:
        with suppress(OSError):  # as when a job may start no more processes
            process = cleanup.enter_context(_start(module, *arguments))
            cleanup.callback(process.kill)
        yield


def _start(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """The process runs the module and never the user's script. It finds modules where this process does."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
