"""A Dask of kaug's own on this machine: threads for small jobs, a process cluster for large ones."""

import functools
import logging
import operator
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from typing import Any

import dask
import dask.bag


@dataclass(frozen=True)
class Workers:
    """Where tasks run. `compute` takes one Dask collection and gives its value."""

    count: int  # of tasks in pure Python that can run at once
    compute: Callable[[Any], Any]

    def each(self, function: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> list[Any]:
        """One task for each tuple of arguments. They are bound beforehand, or Dask would search them for tasks."""
        calls = [functools.partial(function, *values) for values in arguments]
        return list(self.compute(dask.bag.from_sequence(calls, partition_size=1).map(operator.call))) if calls else []


def _compute(collection: Any, **options: Any) -> Any:
    return collection.compute(**options)


@contextmanager
def threads(count: int) -> Iterator[Workers]:
    """Starts at once and opens no port. The kernels release the GIL."""
    with ThreadPoolExecutor(count) as pool:  # leaving waits for running tasks, so none writes after an error
        yield Workers(1, functools.partial(_compute, scheduler="threads", pool=pool))


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Keep workers from running the user's script again, and Dask's settings out of the user's environment."""
    main, environment = sys.modules["__main__"], dict(os.environ)
    spec = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)  # multiprocessing doesn't import a module of this name
    try:
        yield
    finally:
        main.__spec__ = spec
        os.environ.clear()
        os.environ.update(environment)


@contextmanager
def processes(count: int) -> Iterator[Workers]:
    """One-thread processes on loopback. Other users share loopback, so only this run's TLS key is let in."""
    from distributed import Client, KilledWorker, LocalCluster, Security

    settings = {
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,  # its page faults cost a sixth of parsing
        "distributed.admin.tick.limit": "1h",
        "distributed.admin.large-graph-warning-threshold": "1GB",
    }
    with ExitStack() as stack:
        stack.enter_context(_undisturbed())
        stack.enter_context(dask.config.set(settings | {"temporary-directory": stack.enter_context(_scratch())}))
        cluster = LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tls://",
            security=Security.temporary(),
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,  # Dask would count mapped files against it
            silence_logs=logging.CRITICAL,
        )
        client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
        try:
            yield Workers(count, functools.partial(_compute, scheduler=client))
        except KilledWorker as error:
            raise ChildProcessError(
                "Workers keep dying, most often for lack of memory. Run the command again with fewer workers: "
                "what is finished is kept."
            ) from error


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="kaug-dask-", ignore_cleanup_errors=True)
