"""The program that a worker job runs. Its arguments are the path of the connection file, and the job's id."""

import asyncio
import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from distributed import Nanny, Security

from kaug.distribute import local
from kaug.distribute.hpc import schedulers
from kaug.distribute.hpc.connection import Connection, worker_address
from kaug.runtime.errors import ClusterError

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2)  # schedulers differ
_STANDARD_ERROR = 2  # the file descriptor, which new processes inherit


async def _serve(connection: Connection, job: str, host: str) -> None:
    """Run the job's Dask workers until the driver closes them. A nanny restarts a worker that dies."""
    security = Security(
        require_encryption=True,
        tls_ca_file=connection.tls["ca_file"],
        tls_worker_cert=connection.tls["cert"],
        tls_worker_key=connection.tls["key"],
    )
    nannies = [
        Nanny(
            connection.scheduler_address,
            name=f"{job}/{number}",  # tells the pool which job has joined
            nthreads=1,
            host=host,
            protocol="tls://",
            security=security,
            dashboard_address=local.LOOPBACK_PORT,
            memory_limit=0,  # the HPC scheduler enforces the job's limit; Dask would count mapped files against it
            death_timeout=connection.timeout,
        )
        for number in range(connection.processes)
    ]
    try:
        await asyncio.gather(*nannies)  # awaiting a nanny starts it
    except (OSError, RuntimeError) as error:
        cause = str(error.__cause__ or "") or error  # Dask wraps it in "Nanny failed to start."
        raise ClusterError(
            f"The workers on {host} did not start and join within {connection.timeout:g} s ({cause}). The node may be "
            "overloaded or short of memory, or the profile's `network` may be unreliable or work only one way."
        ) from error
    await asyncio.gather(*(nanny.finished() for nanny in nannies))


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    """Send all that Dask and its processes print to a file. Only this program's last message follows in the job's log.

    The driver shows the end of the job's log to the user, and Dask answers a broken link with pages of tracebacks.
    """
    job_log = os.fdopen(os.dup(_STANDARD_ERROR), "w")
    with path.open("ab") as file:
        os.dup2(file.fileno(), _STANDARD_ERROR)
    try:
        yield
    finally:
        logging.disable()  # or asyncio would report Dask's unfinished tasks as the program ends
        sys.stderr = job_log


def _work(connection: Connection, job: str, log_file: Path) -> None:
    host = worker_address(connection)
    print(f"{socket.gethostname()} starts its workers at {host}. They log to {log_file.name}.", file=sys.stderr)
    with _logging_to(log_file), local.dask_configured():
        try:
            asyncio.run(_serve(connection, job, host))
        except ClusterError:
            worker_address(connection)  # if the link has gone meanwhile, that is the message
            raise
        worker_address(connection)  # likewise: a driver that needs a job no more cancels it


def _exit_on_signal(number: int, frame: FrameType | None) -> None:
    sys.exit("The job was cancelled or preempted, or reached its walltime.")


def main(connection_file: Path, job: str) -> None:
    if not connection_file.exists():
        sys.exit(f"{connection_file} is missing: the run has ended, or this node can't see its folder.")
    for number in _ENDING_SIGNALS:
        signal.signal(number, _exit_on_signal)
    job = schedulers.short_id(job)
    try:
        _work(Connection.read(connection_file), job, connection_file.with_name(f"workers-{job}.log"))
    except (ClusterError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
