"""The command line: a module for each command. Commands import what they need when they run, so that help is quick."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
from types import FrameType

from kaug.cli.commands import COMMANDS, make_app
from kaug.runtime import journal
from kaug.runtime.errors import KaugError

# Schedulers warn with the last two, which Windows lacks.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


class _Stopped(BaseException):
    """A signal. It unwinds as Ctrl-C does, so that stages keep what they have."""


def _stop(number: int, _: FrameType | None) -> None:
    for other in _SIGNALS:
        signal.signal(other, lambda *_: None)  # a scheduler's signals often come twice
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # but a second Ctrl-C ends the process at once
    raise _Stopped(number)


def _described(error: OSError) -> str:
    message = str(error.strerror or error)
    if isinstance(error.filename, str | bytes):
        message = f"{os.fsdecode(error.filename)}: {message}"
    if error.errno in {errno.ENOSPC, errno.EDQUOT}:
        message += ". Make room, and run the same command again: it goes on from what is finished."
    return message


def main() -> None:
    """Run a command, and turn a signal or a user's mistake into one message and an exit code."""
    gc.set_threshold(500_000, 1, 1)  # imports make many objects and no garbage; a long run still frees all its own
    atexit.register(gc.freeze)  # nor need they be searched once more at the end
    for number in _SIGNALS:
        signal.signal(number, _stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # batch jobs often run in an ASCII locale
    named = [name for name in sys.argv[1:2] if name in COMMANDS]
    app = make_app(named or COMMANDS)
    try:
        with journal.keeping(journal.submitted()):
            app(prog_name="kaug")
    except _Stopped as stopped:
        is_explorer = sys.argv[1:2] == ["explore"]
        print("Stopped." if is_explorer else "Stopped. Run the same command again to resume.", file=sys.stderr)
        sys.exit(128 + stopped.args[0])
    except KaugError as error:
        sys.exit(f"Error: {error}")
    except MemoryError as error:
        sys.exit(f"Error: out of memory ({error}). Ask for more, or lower --dim or raise --min-count.")
    except OSError as error:
        sys.exit(f"Error: {_described(error)}")
