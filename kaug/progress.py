"""Progress and notices on standard error: a live bar on a terminal, plain lines in a batch log."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

LINE_SECONDS = 10.0


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)  # looked up late: the live bar redirects it


log = logging.getLogger("kaug")
log.addHandler(_StandardError())
log.propagate = False
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)


def rate(amount: float, seconds: float, unit: str) -> str:
    speed = amount / max(seconds, 1e-9)
    figure = f"{speed / 1e6:.2f}M" if speed >= 1e6 else f"{speed:,.0f}" if speed >= 10 else f"{speed:.2f}"
    return f"{figure} {unit}/s"


@contextmanager
def watching(title: str, total: int, unit: str, poll: Callable[[], tuple[int, str]]) -> Iterator[Callable[[], None]]:
    """Show progress while the body runs. `poll` gives the work done so far and a remark.

    The value is a function that logs the present state at once.
    """
    began, (resumed, _) = time.monotonic(), poll()

    def state() -> tuple[int, str]:
        (done, remark), seconds = poll(), time.monotonic() - began
        left = timedelta(seconds=round((total - done) * seconds / (done - resumed))) if done > resumed else "?"
        parts = [f"{done / max(total, 1):.0%}", rate(done - resumed, seconds, unit), remark, f"{left} left"]
        return done, ", ".join(filter(None, parts))

    def line() -> None:
        log.info("%s: %s", title, state()[1])

    with ExitStack() as stack:
        show, interval = line, LINE_SECONDS
        if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
            from rich.console import Console
            from rich.progress import BarColumn, Progress

            columns = title, BarColumn(20), "{task.description}"
            bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            task = stack.enter_context(bar).add_task("", total=total)

            def draw() -> None:
                done, text = state()
                bar.update(task, completed=done, description=text)

            show, interval = draw, 0.25

        finished = threading.Event()

        def tick() -> None:
            while not finished.wait(interval):
                show()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        stack.callback(ticker.join)
        stack.callback(finished.set)
        yield line
