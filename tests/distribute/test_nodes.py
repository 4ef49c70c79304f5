"""One model on several nodes: whole runs on real Dask workers."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

import kaug
from kaug import KaugError
from kaug.distribute import local, messages, replicas
from kaug.distribute.messages import Abandoned, AllToAll
from kaug.runtime import journal
from kaug.training.parallel import merger, rounds
from tests.training.test_training import SMALL, keeps_to_topics

THREADS = {"threads_per_worker": 1, "processes": False, "protocol": "tcp", "host": local.LOOPBACK}
THREADS |= {"dashboard_address": local.LOOPBACK_PORT, "worker_dashboard_address": local.LOOPBACK_PORT}


@pytest.fixture(scope="module")
def client():
    with local.cluster(3) as client:
        yield client


@pytest.fixture(scope="module", params=["tcp", "inproc"])
def workers(request):
    """Four in this process."""
    options = THREADS if request.param == "tcp" else THREADS | {"protocol": "inproc", "host": None}
    with LocalCluster(n_workers=4, **options) as cluster:
        yield list(cluster.workers.values())


@pytest.fixture
def posts(workers):
    posts = [AllToAll(worker, "test", [each.address for each in workers]) for worker in workers]
    yield posts
    for post in posts:
        post.close()
    wait_until_none_reads()


def wait_until_none_reads():
    for thread in threading.enumerate():
        if thread.name == "test":
            thread.join(30)
            assert not thread.is_alive()


def listening_ports():
    return {port.laddr for port in psutil.Process().net_connections() if port.status == "LISTEN"}


def test_each_node_gets_its_own_messages_on_each_subject_and_no_port_is_opened(posts):
    def exchange(node, size):
        return posts[node].exchange(size, [np.full(size, 10 * node + receiver) for receiver in range(4)])

    ports = listening_ports()
    for post in posts:
        post.connect()
    cases = [(node, size) for node in range(4) for size in (0, 1, 100_000)]
    with ThreadPoolExecutor(len(cases)) as pool:
        for (node, size), received in zip(cases, pool.map(exchange, *zip(*cases, strict=True)), strict=True):
            assert np.array_equal(received, [np.full(size, 10 * sender + node) for sender in range(4)])
    assert listening_ports() == ports


def test_a_node_sends_at_most_two_messages_more_than_it_has_received(posts):
    for post in posts:
        post.connect()
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(posts[0].exchange, "subject", list("abcd"))
        time.sleep(0.3)
        assert not posts[3]._received
        others = list(pool.map(lambda post: post.exchange("subject", [None] * 4)[0], posts[1:]))
    assert [first.result()[0], *others] == list("abcd")


@pytest.mark.parametrize("seconds", [0, 0.2], ids=["before", "after"])
def test_a_node_that_leaves_before_or_after_it_is_reached_ends_the_wait(posts, seconds):
    threading.Timer(seconds, posts[2].close).start()
    time.sleep(0.05)
    posts[0].connect()
    with pytest.raises(Abandoned, match="node 2 has left"):
        posts[0].exchange("subject", [None] * 4)


def test_a_node_that_hears_nothing_from_the_driver_gives_up(posts, monkeypatch):
    monkeypatch.setattr(messages, "_LEASE_SECONDS", 0.2)
    posts[0].renew()
    posts[0].connect()
    with pytest.raises(Abandoned):
        posts[0].exchange("subject", [None] * 4)
    wait_until_none_reads()


def test_nodes_that_would_slow_a_run_down_are_not_used(client, text, tmp_path, notices, monkeypatch):
    assert [rounds.most_nodes(words, 16) for words in (1000, 24 * 10**9)] == [32, 100]
    monkeypatch.setattr(rounds, "_ALWAYS_USED_NODES", 2)
    model = kaug.train(text, tmp_path / "m.zarr", nodes=1000, on=client, **SMALL | {"epochs": 1})
    assert model.meta["summary"]["nodes"] == 2
    assert any("on 2 nodes, not 1000" in line for line in notices)


@pytest.mark.parametrize(("objective", "nodes", "threads"), [("skipgram", 3, 1), ("cbow", 2, 2), ("skipgram", 1, 1)])
def test_nodes_train_every_word_once_and_as_well_as_one(client, text, tmp_path, objective, nodes, threads):
    options = SMALL | {"objective": objective, "epochs": 5, "threads": threads}
    one = kaug.train(text, **options)
    model = kaug.train(text, tmp_path / "m.zarr", nodes=nodes, on=client, **options)
    summary = model.meta["summary"]
    assert keeps_to_topics(model)
    assert summary["nodes"] == nodes
    assert (summary["merging"]["sent_bytes"] > 0) == (nodes > 1)
    assert summary["loss"][-1] == pytest.approx(one.meta["summary"]["loss"][-1], rel=0.03)
    assert [path.name for path in tmp_path.iterdir()] == ["m.zarr"]
    open_attempts = client.run(lambda dask_worker: len(replicas._attempts(dask_worker)))
    assert not any(open_attempts.values())


def test_one_thread_on_each_node_is_reproducible_with_synonyms(client, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lexicon.txt").write_text("seaa seab seac\nfarma farmb\n")
    options = SMALL | {"nodes": 3, "on": client, "lexicon": "lexicon.txt", "synonym_ratio": 0.1}
    first, second = (kaug.train(text, **options) for _ in range(2))
    assert np.array_equal(first.vectors, second.vectors)
    assert first.meta["summary"]["synonym_ratio"] == pytest.approx(0.1, abs=0.01)


def test_a_slow_link_changes_no_vector_and_carries_four_messages_a_round(text, tmp_path, monkeypatch):
    options = SMALL | {"nodes": 2, "epochs": 1}
    monkeypatch.setattr(merger, "FREQUENT_VISITS", 10**9)  # so that all rows are merged during training
    exchange = AllToAll.exchange

    tags = []

    def slow_exchange(post, tag, sent):
        tags.append(tag)
        time.sleep(0.02 * post.node)
        return exchange(post, tag, sent)

    with LocalCluster(n_workers=2, **THREADS) as cluster, Client(cluster) as own:
        quick = kaug.train(text, tmp_path / "quick.zarr", on=own, **options)
        monkeypatch.setattr(AllToAll, "exchange", slow_exchange)
        slow = kaug.train(text, tmp_path / "slow.zarr", on=own, **options)
    assert np.array_equal(quick.vectors, slow.vectors)
    # Two to start, four in each round, and one for each matrix to gather the model
    assert len(set(tags)) == 2 + 4 * slow.meta["summary"]["merging"]["rounds"] + 2


def test_divergence_on_a_node_is_named(client, text, tmp_path):
    with pytest.raises(KaugError, match="rate 50 "):
        kaug.train(text, tmp_path / "m.zarr", nodes=2, on=client, lr=50, **SMALL)


def test_prepare_and_classify_on_a_running_cluster(client, text, stored, sentences, tmp_path, monkeypatch):
    monkeypatch.chdir(text.parent)
    there, here = (kaug.prepare(text.name, tmp_path / name, on=on) for name, on in (("a", client), ("b", None)))
    assert list(there) == list(here)
    rows = [json.dumps({"text": " ".join(words), "label": number % 4}) for number, words in enumerate(sentences[:60])]
    (tmp_path / "d.jsonl").write_text("\n".join(rows))
    there, here = (
        kaug.classify(stored, tmp_path / "d.jsonl", work=tmp_path / name, on=on)
        for name, on in (("c", client), ("d", None))
    )
    assert np.array_equal(there.neighbours.documents, here.neighbours.documents)


@pytest.mark.parametrize("named", [False, True])
def test_a_users_own_cluster_serves_too(text, tmp_path, named):
    """Its workers are threads of this process, reached through the client or through a scheduler file."""
    with LocalCluster(n_workers=2, **THREADS) as cluster, Client(cluster) as own:
        own.write_scheduler_file(tmp_path / "s.json")
        model = kaug.train(text, tmp_path / "m.zarr", nodes=2, on=tmp_path / "s.json" if named else own, **SMALL)
        assert own.submit(abs, -1).result() == 1
    assert keeps_to_topics(model)


def checkpoints(folder):
    return sorted(path.name for path in folder.glob("m.zarr.partial-*/checkpoint-*"))


def wait_for_a_checkpoint(folder, after="checkpoint-000001"):
    deadline = time.monotonic() + 120
    while max(checkpoints(folder), default="") <= after:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_lost_node_costs_one_checkpoint_interval(client, text, tmp_path, notices, monkeypatch):
    monkeypatch.setattr(replicas, "GATHERING_SECONDS", 0.0)  # so that the replacement joins a running job
    victim = max(client.run(os.getpid).items())[1]

    def kill():
        wait_for_a_checkpoint(tmp_path)
        os.kill(victim, signal.SIGKILL)

    threading.Thread(target=kill, daemon=True).start()
    model = kaug.train(text, tmp_path / "m.zarr", nodes=3, on=client, checkpoint_every=0.2, **SMALL | {"epochs": 20})
    assert keeps_to_topics(model)
    [notice] = [line for line in notices if "A node was lost" in line]
    assert "checkpoint-000000" not in notice
    assert "Training: 100%" in notices[-1]


def test_a_stopped_run_resumes_on_another_number_of_nodes(text, tmp_path, command):
    words = f"train {text} -o m.zarr --dim 16 --sample 0 --epochs 60 --threads 1 --json".split()
    line = [sys.executable, "-m", "kaug", *words, "--nodes", "2"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not any(
            journal.STATUS.read(path).get("stages", {}).get("Training", {}).get("done")
            for path in tmp_path.glob("*/status.json")
        ):
            assert process.poll() is None
            time.sleep(0.05)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        listening = [port for member in family for port in member.net_connections() if port.status == "LISTEN"]
        process.terminate()
        assert "Run the same command again" in process.stderr.read()
    assert listening
    assert {port.laddr.ip for port in listening} == {"127.0.0.1"}
    assert checkpoints(tmp_path)[-1] > "checkpoint-000000-000000000"
    [report] = json.loads(command("status", "m.zarr", "--json").stdout)
    assert report["state"] == "stopped"
    assert 0 < report["stages"]["Training"]["done"] < report["stages"]["Training"]["total"]

    resumed = command(*words)
    assert "Resuming" in resumed.stderr
    assert "Training: 100%" in resumed.stderr
    assert None not in json.loads(resumed.stdout)["loss"]
    assert keeps_to_topics(kaug.load(tmp_path / "m.zarr"))
    assert "m.zarr: finished" in command("status").stdout


def test_a_client_without_the_runs_key_is_refused(client):
    from distributed import Security

    address = client.scheduler.address
    theirs = Security.temporary()
    ours = client.security
    trusting = Security(
        True, tls_ca_file=ours.tls_ca_file, tls_client_cert=theirs.tls_client_cert, tls_client_key=theirs.tls_client_key
    )
    for target, security in ((address.replace("tls", "tcp"), None), (address, theirs), (address, trusting)):
        with pytest.raises(OSError, match=r"(?i)timed out|certificate|ssl|closed"):
            Client(target, security=security, timeout=1, set_as_default=False)
    with Client(address, security=ours, set_as_default=False) as second:
        assert second.submit(abs, -1).result() == 1
