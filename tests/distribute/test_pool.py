"""Worker jobs that lose their link, and calls that are stopped on workers. No scheduler is needed."""

import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster, Security

import kaug
from kaug.distribute import local
from kaug.distribute.hpc import pool, profiles
from kaug.distribute.hpc.allocation import Allocation, Node
from kaug.distribute.hpc.connection import Connection
from kaug.runtime.errors import ClusterError
from kaug.training.parallel import hogwild
from tests.distribute.test_nodes import THREADS


def test_a_job_that_is_cut_off_while_it_joins_logs_one_message(tmp_path):
    """The driver takes the job's first connection, and is then gone."""
    with socket.create_server((local.LOOPBACK, 0)) as driver:
        address = f"{local.LOOPBACK}:{driver.getsockname()[1]}"
        tls = Security.temporary().get_tls_config_for_role("worker")
        connection = Connection(
            scheduler_address=f"tls://{address}", tls=tls, network="loopback", processes=1, timeout=1
        )
        connection.write(tmp_path / "ticket.json")
        line = [sys.executable, "-m", "kaug.distribute.hpc.worker", tmp_path / "ticket.json", "7"]
        job = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        driver.settimeout(120)
        driver.accept()[0].close()
    first, last = job.communicate(timeout=120)[0].splitlines()
    assert "workers-7.log" in first
    assert f"can't reach the driver at {address}" in last
    assert "distributed.nanny" in (tmp_path / "workers-7.log").read_text()


def test_a_job_that_comes_and_goes_between_polls_is_replaced_and_the_last_fault_is_named(tmp_path, notices):
    """Each job's script only fails. A worker of this process joins under the first job's name, and leaves."""
    profile = profiles.validated({"scheduler": "slurm", "setup": ["echo no route to the driver", "exit 1"]})
    nodes = Allocation(profile, [Node(socket.gethostname(), 1, 0)])
    with LocalCluster(n_workers=0, **THREADS) as cluster, Client(cluster, set_as_default=False) as client:
        jobs = pool._JobPool(nodes, "train", 1, client, tmp_path)
        jobs.maintain()
        [first] = jobs.jobs
        cluster.worker_spec[f"{first}/0"] = cluster.new_spec
        cluster.scale(1)
        client.wait_for_workers(1, timeout=60)
        cluster.sync(cluster.workers[f"{first}/0"].close)
        while client.nthreads():
            time.sleep(0.01)

        def keep_maintaining():
            for _ in range(1000):
                time.sleep(0.05)
                jobs.maintain()

        with pytest.raises(ClusterError, match=r"(?s)-2 on \S+ ended before it joined.*no route.*can't be replaced"):
            keep_maintaining()
    assert any(f"job {first} was lost just after it joined" in notice for notice in notices)


def test_a_stopped_studys_models_write_checkpoints_and_resume(text, tmp_path, monkeypatch):
    settings = "dim = 16\nsample = 0\nepochs = 5"
    (tmp_path / "study.toml").write_text(f'seeds = [1, 2, 3]\n[corpus]\nsource = "{text}"\n[train]\n{settings}')
    train_slice = hogwild.train_slice
    threads_in_training = set()
    both_train = threading.Event()

    def train_slowly(objective, sampler, sentences, rate, thread):
        if rate:
            threads_in_training.add(threading.get_ident())
            if len(threads_in_training) == 2:
                both_train.set()
            both_train.wait(120)
            time.sleep(0.5)
        return train_slice(objective, sampler, sentences, rate, thread)

    def press_ctrl_c():
        assert both_train.wait(120)
        signal.raise_signal(signal.SIGINT)

    with LocalCluster(n_workers=2, **THREADS) as cluster, Client(cluster) as client, ThreadPoolExecutor(1) as user:
        with monkeypatch.context() as patch:
            patch.setattr(hogwild, "train_slice", train_slowly)
            user.submit(press_ctrl_c)
            with pytest.raises(KeyboardInterrupt):
                kaug.run(tmp_path / "study.toml", on=client)
        assert len(list(tmp_path.glob("study/*/*/checkpoint-*[1-9]*"))) == 2
        assert not kaug.run(tmp_path / "study.toml", on=client).failures
    for seed in (1, 2, 3):
        unbroken = kaug.train(text, dim=16, sample=0, epochs=5, seed=seed, threads=1)
        assert np.array_equal(kaug.load(tmp_path / f"study/model-seed={seed}.zarr").vectors, unbroken.vectors)
