"""The interface through which stages run tasks, whether on threads, local processes or a cluster."""

import functools
import operator
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from kaug.runtime import stopping
from kaug.runtime.errors import ClusterError

if TYPE_CHECKING:
    from distributed import Client, Future

Task = Callable[[], Any]

STOPPING_SECONDS = 1800  # that a driver waits for its workers' last checkpoints
_STOPPING_POLL_SECONDS = 0.2

_running: dict[stopping.Request, str] = {}  # on a worker: each stoppable call's request, and the name of its group


def finishes(future: "Future[Any]", seconds: float = 0.5) -> bool:
    """Wait a moment for a future, and say whether it has ended, with a result or an error."""
    try:
        future.exception(seconds)
    except TimeoutError:
        return False
    return True


def _no_upkeep() -> None:
    """The `maintain` of workers that kaug doesn't have to replace."""


def _cluster_gone(error: CancelledError) -> ClusterError:
    return ClusterError(f"The cluster has gone ({error}). Run the command again to resume.")


def _run_on(client: "Client", maintain: Callable[[], None], tasks: list[Task]) -> list[Any]:
    import dask.bag
    from distributed import KilledWorker

    bag = dask.bag.from_sequence(map(_NamedTask, tasks), partition_size=1)
    future = client.compute(bag.map(operator.call))
    try:
        while not finishes(future):
            maintain()
        return list(future.result())
    except KilledWorker as error:
        raise ClusterError(
            "Workers keep dying at one task, most often for lack of memory or walltime. Run the command "
            "again with more of those, or with fewer workers: what is finished is kept."
        ) from error
    except CancelledError as error:
        raise _cluster_gone(error) from error
    finally:
        future.release()


def _call_stoppably(call: Callable[[], None], group: str) -> None:
    request = stopping.Request()
    _running[request] = group
    try:
        with stopping.stoppable_by(request):
            call()
    finally:
        del _running[request]


def _ask_to_stop(group: str) -> bool:
    """On a worker, ask a group's calls to stop. Returns whether any is still saving its work."""
    requests = [request for request, its_group in _running.copy().items() if its_group == group]
    for request in requests:
        request.is_made = True
    return any(request.is_heeded for request in requests)


def _stop_calls(client: "Client", group: str) -> None:
    """Stop a group's calls, whose futures have been released, and wait for their checkpoints."""
    deadline = time.monotonic() + STOPPING_SECONDS
    with suppress(Exception):  # the cluster may be gone, and an error here would hide why the run ends
        while time.monotonic() < deadline:
            time.sleep(_STOPPING_POLL_SECONDS)  # first, so that workers have dropped the calls that they haven't begun
            if not any(client.run(_ask_to_stop, group, on_error="ignore").values()):
                return


@dataclass(frozen=True)
class _NamedTask:
    """A call with a random name. Dask would otherwise name it by hashing every argument, which is slow."""

    call: Task
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self) -> Any:
        return self.call()

    def __dask_tokenize__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Workers:
    """Threads or processes that are ready for tasks. They come from `local`, or from a backend in `clusters`."""

    count: int  # how many tasks in pure Python can run at once
    run: Callable[[list[Task]], list[Any]]  # returns the results in order
    client: Any = None  # a `distributed.Client`, or None for threads
    maintain: Callable[[], None] = (
        _no_upkeep  # call it while waiting: it replaces lost workers, or raises `ClusterError`
    )

    @classmethod
    def of(cls, client: "Client", count: int, maintain: Callable[[], None] = _no_upkeep) -> "Workers":
        """The workers of a Dask client."""
        return cls(count, functools.partial(_run_on, client, maintain), client, maintain)

    def starmap(self, function: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> list[Any]:
        """Run one task for each tuple of arguments, and return the results in order, as `itertools.starmap` does."""
        if not arguments:
            return []
        # The arguments are bound here, or Dask would search them for tasks.
        return self.run([functools.partial(function, *values) for values in arguments])

    def separately(self, calls: Sequence[Callable[[], None]]) -> Iterator[tuple[int, BaseException]]:
        """Run calls on the client so that one's failure stops no other. Yields the index and error of each failure.

        If the driver ends early, as for a signal, calls that are training first write a checkpoint.
        """
        group = uuid.uuid4().hex
        futures = (self.client.submit(_call_stoppably, call, group, pure=False) for call in calls)
        pending = dict(enumerate(futures))
        try:
            while pending:
                oldest = next(iter(pending.values()))
                if not finishes(oldest):
                    self.maintain()
                ended = [index for index, future in pending.items() if future.done()]
                for index in ended:
                    failure = pending.pop(index).exception()
                    if failure:
                        yield index, failure
        except CancelledError as error:
            raise _cluster_gone(error) from error
        finally:
            for future in pending.values():
                future.release()
            if pending:
                _stop_calls(self.client, group)
