"""What real sites do to a run, staged on the Slurm of cluster/one-machine.sh. Its header describes the hosts.

These cases are slow, so only `make test-hosts` runs them. The quick ones are in test_schedulers.py.
"""

import json
import re
import shlex
import sys
from contextlib import contextmanager

import pytest

import kaug
from kaug.runtime import journal
from tests.distribute import sites
from tests.distribute.sites import as_root, assert_same_as_unbroken, checkpointed, failures, training, until
from tests.training.test_training import keeps_to_topics

pytestmark = [pytest.mark.slow_hosts, sites.needs_hosts]

NODES = ["n1", "n2", "n3"]
APART = '[driver]\ndirectives = ["-w n1"]\n[train]\ndirectives = ["-w n2"]'


def assert_finishes_on(site, run, nodes, epochs):
    report = site.wait(run)
    assert report["state"] == "finished", report
    summary = json.loads(report["result"])
    assert (summary["nodes"], len(summary["loss"])) == (nodes, epochs)
    assert keeps_to_topics(kaug.load(site.folder / "m.zarr"))
    return report


@contextmanager
def changed(hosts, change, undo):
    for host in hosts:
        as_root(host, *shlex.split(change))
    try:
        yield
    finally:
        for host in hosts:
            as_root(host, *shlex.split(undo))


def unmounted(site, *hosts):
    return changed(hosts, f"mount -t tmpfs -o mode=755 tmpfs {site.folder.parent}", f"umount {site.folder.parent}")


def link_down(*hosts):
    return changed(hosts, "ip link set ib0 down", "ip link set ib0 up")


def slow_link(rate, queue_bytes):
    """What exceeds the rate waits, and what exceeds the queue is dropped."""
    change = f"tc qdisc add dev ib0 root tbf rate {rate} burst 4kb limit {queue_bytes}"
    return changed([*NODES, "login"], change, "tc qdisc del dev ib0 root")


@pytest.mark.parametrize("partition", ["cancel", "requeue"])
def test_a_preempted_run_with_queued_workers_goes_on(site, partition):
    site.profile(f'queue = "{partition}"')
    run = site.submit(*training(site))
    first, _ = site.wait(run, checkpointed(site))["jobs"]
    sites.preempt_all(site)
    if partition == "requeue":  # Slurm would hold it for two minutes
        until(lambda: site.jobs().get(first) == "BeginTime")
        assert kaug.status(run)[0]["state"] == "queued"
        as_root("login", "scontrol", "update", f"JobId={first}", "StartTime=now")
    report = assert_same_as_unbroken(site, run)
    assert report["jobs"][first] == {"cancel": "preempted", "requeue": "finished"}[partition]


def test_a_run_that_is_cancelled_during_a_long_checkpoint_stays_cancelled(site):
    """The driver waits for a checkpoint that its worker can't confirm, until Slurm kills it."""
    site.profile(APART, network="ib0")
    run = site.submit(*training(site))
    first, _ = site.wait(run, checkpointed(site))["jobs"]
    listening = as_root("n2", "ss", "--listening", "--tcp", "--extended", "--numeric", "--no-header").splitlines()
    addresses = [line.split()[3].rpartition(":")[0] for line in listening if "uid:4242" in line]
    assert [address for address in addresses if address != "127.0.0.1"] == ["10.78.0.2"] * 2  # worker and nanny
    with link_down("n2"):
        site.run("scancel", first)
        until(lambda: first not in site.jobs())
        assert f"Job {first}: cancelled" not in site.logs()  # it was killed before it could say so
    site.drain()
    report = kaug.status(run)[0]
    assert (report["state"], report["jobs"]) == ("cancelled", {first: "cancelled"})
    assert_same_as_unbroken(site, site.submit(*training(site)))
    assert "Resuming from a checkpoint" in site.logs()


def test_a_run_that_is_cancelled_without_warning_stays_cancelled(site):
    run = site.submit(*training(site, epochs=50_000))
    first, _ = site.wait(run, checkpointed(site))["jobs"]
    site.run("scancel", "--signal=KILL", first)
    site.drain()
    assert kaug.status(run)[0]["jobs"] == {first: "cancelled"}


def test_nodes_that_cant_submit_give_one_message_and_one_allocation_works(site):
    site.profile('queue = "closed"')
    assert failures(site.kaug("doctor")) == [("submit", "nodes", None)]
    words = training(site, nodes=3, epochs=5)
    report = site.wait(site.submit(*words))
    assert report["state"] == "failed"
    assert "`nodes` under [driver]" in report["error"]

    site.profile('queue = "closed"\n[driver]\nnodes = 3')
    done = site.kaug("doctor")
    assert [check["ok"] for check in json.loads(done.stdout) if check["check"] == "link"] == [True] * 3, done.stdout
    report = assert_finishes_on(site, site.submit(*words), nodes=3, epochs=5)
    assert len(report["jobs"]) == 1


@pytest.mark.parametrize("on", [["--on", "site.toml"], []], ids=["profile", "no profile"])
def test_a_users_own_job_of_several_nodes_submits_nothing(site, on):
    line = shlex.join([sys.executable, "-m", "kaug", *map(str, training(site, nodes=2, epochs=5)), *on])
    done = site.run("sbatch", "--partition=closed", "--nodes=2", "--wait", "--output=own.o%j", f"--wrap={line}")
    assert done.returncode == 0
    assert "Launched 2 worker jobs" in site.logs()
    assert keeps_to_topics(kaug.load(site.folder / "m.zarr"))


def test_a_site_that_refuses_mem(site):
    site.profile('account = "per-core"')
    assert "`memory_directive`" in site.kaug(*training(site), "--submit").stderr
    site.profile('account = "per-core"\nmemory_directive = ""')
    assert_same_as_unbroken(site, site.submit(*training(site)))


def test_a_slow_link_that_drops_packets_and_comes_and_goes(site):
    site.profile("[driver]\nnodes = 3", network="ib0")
    with slow_link("8mbit", "8kb"):
        speeds = [check["detail"] for check in json.loads(site.kaug("doctor").stdout) if check["check"] == "link"]
        assert 0.1 < float(speeds[-1].split()[0]) <= 1.1, speeds  # MB/s
        run = site.submit(*training(site, nodes=3, epochs=12))
        site.wait(run, checkpointed(site))
        with link_down("n2"):
            as_root("n2", "sleep", "5")
        assert_finishes_on(site, run, nodes=3, epochs=12)
        assert "dropped 0," not in as_root("n1", "tc", "-s", "qdisc", "show", "dev", "ib0")


def test_when_a_nodes_link_stays_down_the_others_finish(site):
    site.profile('join_timeout = "60s"\n[driver]\nnodes = 3', network="ib0")
    run = site.submit(*training(site, nodes=3, epochs=30))
    site.wait(run, checkpointed(site))
    with link_down("n3"):
        report = assert_finishes_on(site, run, nodes=2, epochs=30)
    assert any("A node was lost" in notice for notice in report["notices"])


def test_when_the_drivers_link_stays_down_one_message_ends_the_run_and_it_resumes(site):
    site.profile(f'join_timeout = "40s"\n{APART}', network="ib0")
    run = site.submit(*training(site))
    site.wait(run, checkpointed(site))
    with link_down("n1"):
        report = site.wait(run)
    assert report["state"] == "failed"
    assert "can't reach the driver" in report["error"], report
    assert not re.search(r"Traceback|distributed\.", "".join([report["error"], *report["notices"]])), report
    assert_same_as_unbroken(site, site.submit(*training(site)))
    assert "Resuming from a checkpoint" in site.logs()


def test_a_cancelled_studys_models_write_checkpoints(site):
    site.profile("[train]\njobs = 2")
    settings = "dim = 16\nsample = 0\nepochs = 50_000"
    (site.folder / "study.toml").write_text(f'seeds = [1, 2, 3]\n[corpus]\nsource = "{site.text}"\n[train]\n{settings}')

    def two_train(_):
        statuses = map(journal.STATUS.read, site.folder.glob("study/*/model-*.partial-*/status.json"))
        return sum(sites.trained({"stages": {}} | status) > 0 for status in statuses) == 2

    run = site.submit("run", "study.toml")
    first, _ = site.wait(run, two_train)["jobs"]
    assert not list(site.folder.glob("study/*/*/checkpoint-*"))
    site.run("scancel", first)
    site.drain()
    assert len(list(site.folder.glob("study/*/*/checkpoint-*[1-9]*"))) == 2


def test_a_node_without_the_mount_is_named_and_avoided(site):
    with unmounted(site, "n1"):
        site.profile('directives = ["-w n1"]')
        done = site.kaug("doctor")
        assert failures(done) == [("files", "directives", 4)]
        assert "n1 can't see or write" in sites.checks(done)["files"]["detail"]
        assert "on n1 ended before it joined. It left no log" in site.kaug(*training(site)).stderr
        report = site.wait(site.submit(*training(site)))
        assert report["state"] == "failed"
        assert "failed on n1, and left no log" in report["error"]

        site.profile('[train]\ndirectives = ["--exclusive"]\n[prepare]\ndirectives = ["-x n1"]')
        done = site.kaug(*training(site, nodes=2, epochs=5))
        assert json.loads(done.stdout)["nodes"] == 2, done.stderr
        assert done.stderr.count("on n1 ended before it joined") == 1


@pytest.mark.parametrize(
    ("lines", "network", "failure"),
    [
        ("", "loopback", ("network", "network", 2)),
        ("", "docker0", ("network", "network", 2)),
        ("", "ib7", ("network", "network", 2)),
        ('setup = ["module load python || exit"]', "ib0", ("kaug", "setup", 4)),
        ('python = "apptainer-is-absent exec python"', "ib0", ("kaug", "python", 4)),
        ('scratch = "/absent/$USER"', "ib0", ("scratch", "scratch", 4)),
        ('[train]\nqueue = "absent"', "ib0", ("queue", "queue", 5)),
        ('launcher = "srun --absent"\n[driver]\nnodes = 2', "ib0", ("kaug", "launcher", 4)),
    ],
)
def test_the_doctor_names_the_line_to_change(site, lines, network, failure):
    site.profile(lines, network)
    done = site.kaug("doctor")
    assert set(failures(done)) == {failure}, done.stdout
    assert "Traceback" not in done.stderr
