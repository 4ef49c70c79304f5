"""The parts of distributed and dask-jobqueue that kaug uses although they are not documented.

A new release may change any of them. tests/distribute/test_dask_internals.py then says which.
"""

import asyncio
import functools
import os
import pickle
import time
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple
from unittest import mock

import dask
from distributed import Client, Worker
from distributed.comm.core import Comm, connect
from distributed.protocol.serialize import Serialized
from distributed.utils import get_ip_interface


def add_handler(worker: Worker, name: str, handler: Callable[..., Coroutine[Any, Any, None]]) -> None:
    """Make a worker answer requests of this name, on its event loop.

    The handler's first parameter must be named `comm`. It gets the connection, and may `write` on it until it returns.
    """
    worker.handlers[name] = handler


def remove_handler(worker: Worker, name: str) -> None:
    worker.handlers.pop(name, None)


async def call_handler(worker: Worker, address: str, name: str, **arguments: Any) -> Comm:
    """Call a handler of the worker at `address`, from any event loop, with the credentials of `worker`.

    Returns the connection, from which `read` takes all that the handler writes, and then None. That comes at once if
    there is no handler of that name. The arguments must be plain enough for MessagePack.
    """
    comm: Comm = await connect(address, deserialize=False, **worker.connection_args)
    comm.allow_offload = False
    await comm.write({"op": name, **arguments})
    return comm


async def write(comm: Comm, message: object) -> None:
    """Write any Python object. Its matrices are not copied, so they must not change until they have arrived.

    Dask's own pickling takes longer than sending a small message does, and gives every array a frame of its own.
    """
    matrices = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        if memoryview(buffer).ndim == 1:
            return True
        matrices.append(buffer.raw())
        return False

    pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL, buffer_callback=stays_in_pickle)
    comm.allow_offload = False  # or Dask would measure each message, and hand large ones to another thread
    await comm.write([Serialized({}, [pickled, *matrices])])


async def read(comm: Comm) -> Any:
    answer = await comm.read()
    if answer is None:
        return None
    pickled, *matrices = answer[0].frames
    return pickle.loads(pickled, buffers=matrices)


def call_on_event_loop(worker: Worker, function: Callable[..., None], *arguments: Any) -> None:
    """Have a worker's event loop call a function soon. Any thread may ask for that."""
    worker.loop.add_callback(function, *arguments)


async def _time_echo(address: str, size: int, timeout: float, dask_scheduler: Any) -> float:
    message = os.urandom(size)  # which nothing on the way can compress
    started = time.perf_counter()
    await asyncio.wait_for(dask_scheduler.rpc(address).echo(data=message), timeout)
    return time.perf_counter() - started


def echo_seconds(client: Client, address: str, size: int, timeout: float) -> float:
    """How long `size` bytes take from the scheduler to a worker and back. Raises OSError if they don't return."""
    return float(client.run_on_scheduler(_time_echo, address, size, timeout))


def scheduler_address(client: Client) -> str:
    assert client.scheduler is not None  # it is None only before the client has connected
    return str(client.scheduler.address)


def interface_address(interface: str) -> str:
    """The IPv4 address of a network interface such as "ib0", or else a ValueError."""
    return str(get_ip_interface(interface))


class JobCommands(NamedTuple):
    submit: str
    cancel: str
    job_id_pattern: str  # its group `job_id` finds the id in what `submit` prints


@functools.cache
def _job_class(scheduler: str) -> Any:
    # Imported here, since workers need only the functions above. As it is imported, the package sets a handler by which
    # Ctrl-C ends the process as a success, and that call fails on any thread but the main one.
    with mock.patch("signal.signal"):
        from dask_jobqueue.htcondor import HTCondorJob
        from dask_jobqueue.lsf import LSFJob
        from dask_jobqueue.pbs import PBSJob
        from dask_jobqueue.sge import SGEJob
        from dask_jobqueue.slurm import SLURMJob

    return {"slurm": SLURMJob, "sge": SGEJob, "pbs": PBSJob, "lsf": LSFJob, "htcondor": HTCondorJob}[scheduler]


def job_commands(scheduler: str) -> JobCommands:
    job_class = _job_class(scheduler)
    return JobCommands(job_class.submit_command, job_class.cancel_command, job_class.job_id_regexp)


def job_header(scheduler: str, **options: Any) -> str:
    """The directives of a job script, such as the #SBATCH lines, for the options of dask-jobqueue's clusters."""
    job_class = _job_class(scheduler)
    # A user's jobqueue.yaml could overrule the profile's cores, skip directives, or send the log elsewhere.
    defaults = dask.config.merge(*dask.config.defaults)["jobqueue"]
    with dask.config.set(jobqueue=defaults):
        return str(job_class(**options).job_header)
