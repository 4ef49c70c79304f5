"""A user's view of the test cluster that cluster/one-machine.sh starts, and an administrator's means to upset it."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import kaug
from kaug.distribute import local
from kaug.distribute.hpc import profiles, schedulers

SCHEDULER = os.environ.get("KAUG_TEST_SCHEDULER")
ROOT = Path(os.environ.get("KAUG_TEST_SITE", ""))
HAS_HOSTS = SCHEDULER == "slurm"
USER = "kaug" if HAS_HOSTS else None
HOME = ROOT / "shared/home"
PATIENCE = 400  # seconds; generous, since every wait ends as soon as its condition holds
SETTINGS = {"dim": 16, "sample": 0, "epochs": 400, "threads": 1}  # a few seconds of training

needs_hosts = pytest.mark.skipif(not HAS_HOSTS, reason="needs hosts: sudo cluster/one-machine.sh slurm make test")


def until(condition):
    """Wait for a condition, and give its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.1)
    return value


def as_root(host, *words):
    done = subprocess.run([ROOT / "on", host, *map(str, words)], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def trained(report):
    return report["stages"].get("Training", {}).get("done", 0)


class Site:
    """A folder that all hosts see, in which a user who is not root works from the login host."""

    def __init__(self, parent, text):
        self.folder = parent / 'it\'s a "folder"'
        self.folder.mkdir(parents=True)
        self.text = Path(shutil.copy(text, parent))
        self.variables = {"KAUG_CACHE_DIR": str(HOME / "cache")}
        if USER:
            shutil.chown(self.folder, USER, USER)
            self.variables |= {"HOME": str(HOME), "USER": USER, "LOGNAME": USER, "TMPDIR": "/tmp"}
        self.profile()

    def profile(self, text="", network="hostname"):
        top = f'scheduler = "{SCHEDULER}"\nnetwork = "{network}"\nmemory = "8GB"\n'
        (self.folder / "site.toml").write_text(top + text)
        self.queue = schedulers.Queue(profiles.read(self.folder / "site.toml"))

    def run(self, *words, host="login"):
        as_user = [ROOT / "on", host, "setpriv", "--reuid", USER, "--regid", USER, "--clear-groups"] if USER else []
        line = [*as_user, "env", "--chdir", self.folder, *map(str, words)]
        return subprocess.run(line, env=os.environ | self.variables, capture_output=True, text=True, timeout=PATIENCE)

    def kaug(self, *words, host="login"):
        return self.run(sys.executable, "-m", "kaug", *words, "--on", "site.toml", "--json", host=host)

    def submit(self, *words):
        done = self.kaug(*words, "--submit")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["run"]

    def jobs(self):
        return self.queue.jobs(USER)

    def wait(self, run, reached=lambda report: False):
        """The run's report, once it has reached a point or has ended."""

        def report_if_there():
            report = kaug.status(run)[0]
            return (report["state"] not in {"queued", "running"} or reached(report)) and report

        return until(report_if_there)

    def drain(self):
        until(lambda: not self.jobs())

    def logs(self):
        lines = []
        for path in sorted([*self.folder.rglob("*.o[0-9n]*"), *self.folder.rglob("workers-*.log")]):
            lines += [f"--- {path}", *path.read_text().splitlines()]
        return "\n".join(line for line in lines if " - INFO - " not in line)


def training(site, **changes):
    options = [f"--{name}={value}" for name, value in (SETTINGS | changes).items()]
    return ["train", site.text, "-o", "m.zarr", "--checkpoint-every", "0.3", *options]


def checkpointed(site):
    return lambda _: any(site.folder.glob("m.zarr.partial-*/checkpoint-*[1-9]*"))


def checks(done):
    return {check["check"]: check for check in json.loads(done.stdout)}


def failures(done):
    return [(check["check"], check["key"], check["line"]) for check in json.loads(done.stdout) if not check["ok"]]


@functools.cache
def unbroken(text):
    with tempfile.TemporaryDirectory() as folder, local.cluster(1) as client:
        Path(folder, "topics.txt").write_text(text)
        return np.array(kaug.train(Path(folder, "topics.txt"), Path(folder, "m.zarr"), on=client, **SETTINGS).vectors)


def assert_same_as_unbroken(site, run):
    """One node with one thread gives the same vectors, however often it is stopped."""
    report = site.wait(run)
    assert report["state"] == "finished", report
    assert np.array_equal(kaug.load(site.folder / "m.zarr").vectors, unbroken(site.text.read_text()))
    return report


def preempt_all(site):
    done = site.run("sbatch", "--partition=urgent", "--nodes=3", "--exclusive", "--output=/dev/null", "--wrap=true")
    assert done.returncode == 0, done.stderr
