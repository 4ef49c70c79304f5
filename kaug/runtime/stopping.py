"""Ctrl-C for a call that no signal reaches: a task on another machine's worker, or a thread that only waits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass

# The system may hand a signal to any thread, but Python acts on it only once the main thread wakes.
# So a long wait for other threads is made of waits of this length.
WAKING_SECONDS = 0.2


class Stopped(BaseException):
    """A call has saved its work, as it was asked to. This unwinds as Ctrl-C does."""


@dataclass(eq=False)
class Request:
    """Any thread may set `is_made`, to ask one call to save its work and stop."""

    is_made: bool = False
    is_heeded: bool = False  # the call has work to save, or is ending after it has saved it; so it is worth waiting for


_request: ContextVar[Request | None] = ContextVar("request to stop", default=None)


@contextmanager
def stoppable_by(request: Request) -> Iterator[None]:
    """Let the request end the body early."""
    token = _request.set(request)
    try:
        with suppress(Stopped):
            yield
    finally:
        _request.reset(token)


@contextmanager
def heeding() -> Iterator[Request]:
    """The body watches the request. Once that is made, it saves its work and raises `Stopped`."""
    request = _request.get() or Request()
    request.is_heeded = True
    yield request
    request.is_heeded = False  # after an exception, the call's end is worth waiting for: it lets go of its locks
