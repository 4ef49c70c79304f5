"""The undocumented parts of distributed and dask-jobqueue. A failure here means that a release has changed one."""

import asyncio
import queue
import re
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from kaug.distribute import dask_internals, local


@pytest.fixture(scope="module")
def cluster():
    """Two workers in this process."""
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host=local.LOOPBACK,
        dashboard_address=local.LOOPBACK_PORT,
        worker_dashboard_address=local.LOOPBACK_PORT,
    ) as running:
        yield running


def test_another_event_loop_reads_what_a_handler_writes_until_it_is_removed(cluster):
    reader, writer = cluster.workers.values()

    async def handler(comm, size):
        await dask_internals.write(comm, np.arange(size))
        await dask_internals.write(comm, range(size))  # only pickle can carry a range
        await dask_internals.write(comm, [np.ones((rows, size), np.uint8) for rows in (2, 0, 100_000)])

    async def call(reads):
        comm = await dask_internals.call_handler(reader, writer.address, "test", size=4)
        answers = [await dask_internals.read(comm) for _ in range(reads)]
        comm.abort()
        return answers

    dask_internals.add_handler(writer, "test", handler)
    array, numbers, matrices, end = asyncio.run(call(4))
    assert array.tolist() == [0, 1, 2, 3]
    assert (numbers, end) == (range(4), None)
    assert [matrix.sum() for matrix in matrices] == [8, 0, 400_000]
    assert all(each.flags.writeable for each in (array, *matrices))  # or Numba would compile its kernels again

    dask_internals.remove_handler(writer, "test")
    assert asyncio.run(call(1)) == [None]


def test_a_function_is_called_on_a_workers_event_loop(cluster):
    answers = queue.Queue()
    worker = cluster.workers[0]
    dask_internals.call_on_event_loop(worker, lambda word: answers.put((word, threading.get_ident())), "here")
    assert answers.get(timeout=30) == ("here", worker.thread_id)


def test_a_client_knows_its_schedulers_address(cluster):
    with Client(cluster, set_as_default=False) as client:
        assert dask_internals.scheduler_address(client) == cluster.scheduler_address


def test_the_scheduler_times_an_echo_from_a_worker(cluster):
    with Client(cluster, set_as_default=False) as client:
        address = cluster.workers[0].address
        assert 0 < dask_internals.echo_seconds(client, address, 1000, timeout=30) < 30
        with pytest.raises(TimeoutError):
            dask_internals.echo_seconds(client, address, 1000, timeout=0)


def test_an_interface_has_an_address():
    interfaces = psutil.net_if_addrs()
    loopback = next(name for name in interfaces if any(entry.address == "127.0.0.1" for entry in interfaces[name]))
    assert dask_internals.interface_address(loopback) == "127.0.0.1"
    with pytest.raises(ValueError, match="no-such-interface"):
        dask_internals.interface_address("no-such-interface")


@pytest.mark.parametrize(
    ("scheduler", "submit", "cancel", "output"),
    [
        ("slurm", "sbatch", "scancel", "Submitted batch job 42"),
        ("sge", "qsub", "qdel", 'Your job 42 ("kaug-train") has been submitted'),
        ("pbs", "qsub", "qdel", "42.head"),
        ("lsf", "bsub", "bkill", "Job <42> is submitted to queue <normal>."),
    ],
)
def test_each_schedulers_commands_and_job_ids(scheduler, submit, cancel, output):
    commands = dask_internals.job_commands(scheduler)
    assert (commands.submit, commands.cancel) == (submit, cancel)
    assert re.search(commands.job_id_pattern, output)["job_id"] == "42"


def test_a_header_holds_only_directives():
    lines = dask_internals.job_header("slurm", name="train", cores=3, memory="1GiB", queue="long").splitlines()
    assert {"#SBATCH --cpus-per-task=3", "#SBATCH -p long"} <= set(lines)
    assert all(line.startswith("#SBATCH ") for line in lines)


@pytest.mark.parametrize("call", ["job_commands('slurm')", "ThreadPoolExecutor().submit(job_commands, 'pbs').result()"])
def test_ctrl_c_still_interrupts_once_any_thread_has_used_a_scheduler(call):
    program = f"""
import signal
from concurrent.futures import ThreadPoolExecutor
from kaug.distribute.dask_internals import job_commands
signal.signal(signal.SIGINT, signal.default_int_handler)
{call}
signal.raise_signal(signal.SIGINT)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr.endswith("KeyboardInterrupt\n")
