"""The nodes of the job that kaug runs in. The site's launcher starts workers on them, and nothing is queued."""

import os
import re
import shlex
import socket
import subprocess
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kaug.distribute.hpc import profiles, schedulers
from kaug.distribute.hpc.dialects import DIALECTS
from kaug.distribute.hpc.profiles import Phase, Profile
from kaug.runtime.cores import cores
from kaug.runtime.errors import ClusterError

_ENDING_SECONDS = 10  # for a launcher to end its command, before it is killed


@dataclass(frozen=True)
class Node:
    host: str
    cores: int  # that the job was given there
    index: int  # in the scheduler's own list, which may name a host several times


def _slurm_hosts(names: str) -> list[str]:
    """The hosts in a list such as "n[08-10,12],gpu1". scontrol could tell, but a container may lack it."""
    hosts = []
    for name in re.findall(r"(?:[^,\[]|\[[^\]]*\])+", names):
        brackets = re.search(r"\[([^\]]*)\]", name)
        if brackets is None:
            hosts.append(name)
            continue
        for span in brackets[1].split(","):
            first, _, last = span.partition("-")
            for number in range(int(first), int(last or first) + 1):
                hosts += _slurm_hosts(name.replace(brackets[0], f"{number:0{len(first)}}", 1))
    return hosts


def _slurm_cores(counts: str) -> list[int]:
    """The cores of each node, from a list such as "16(x2),8"."""
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", counts)
    return [int(count) for count, repeats in runs for _ in range(int(repeats or 1))]


def _pbs_nodes() -> list[Node]:
    """The file has a line for each MPI process. NCPUS counts a whole node's cores, unless the job sets ompthreads."""
    hosts = Path(os.environ["PBS_NODEFILE"]).read_text().split()
    threads = int(os.environ.get("NCPUS", 1))
    return [Node(host, max(threads, lines), hosts.index(host)) for host, lines in Counter(hosts).items()]


def _grants(scheduler: str) -> Iterable[tuple[str, int]]:
    """The hosts of the current job, each with its cores. Grid Engine names a host once for each of its queues."""
    if scheduler == "slurm":
        hosts = _slurm_hosts(os.environ["SLURM_JOB_NODELIST"])
        return zip(hosts, _slurm_cores(os.environ["SLURM_JOB_CPUS_PER_NODE"]), strict=True)
    if scheduler == "lsf":
        words = os.environ["LSB_MCPU_HOSTS"].split()
        return zip(words[::2], map(int, words[1::2]), strict=True)
    if scheduler == "sge" and "PE_HOSTFILE" in os.environ:
        rows = [line.split() for line in Path(os.environ["PE_HOSTFILE"]).read_text().splitlines()]
        return [(row[0], int(row[1])) for row in rows]
    return [(socket.gethostname(), cores())]


def current_nodes(scheduler: str) -> list[Node]:
    """The nodes of the job that this process is part of. Outside a job there are none."""
    if DIALECTS[scheduler].job_id_variable not in os.environ:
        return []
    cores_by_host: Counter[str] = Counter()
    with suppress(KeyError, FileNotFoundError):  # the id alone may have come from elsewhere
        if scheduler == "pbs":
            return _pbs_nodes()
        for host, count in _grants(scheduler):
            cores_by_host[host] += count
    return [Node(host, count, index) for index, (host, count) in enumerate(cores_by_host.items())]


def _is_this_machine(host: str) -> bool:
    return host.partition(".")[0] == socket.gethostname().partition(".")[0]


class Allocation:
    """Answers a pool of workers as a `Queue` does. Each of its "jobs" is a launcher's process, one to a node."""

    def __init__(self, profile: Profile, nodes: list[Node]) -> None:
        self.profile = profile
        self.nodes = nodes
        self.cores = min(node.cores for node in nodes)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._hosts: dict[str, str] = {}  # of each job
        self._avoided_hosts: set[str] = set()

    def script(self, phase: Phase, module: str, argument: Path) -> str:
        """A script that runs `python -m MODULE ARGUMENT JOB_ID`, where the id is the script's own argument."""
        return "\n".join(schedulers.shell_lines(self.profile, module, argument, '"$1"')) + "\n"

    def _launcher(self, node: Node) -> list[str]:
        if len(self.nodes) == 1 and _is_this_machine(node.host):
            return []
        template = self.profile.launcher or DIALECTS[self.profile.scheduler].launcher or ""
        for name, value in {"host": node.host, "index": node.index, "cores": self.cores}.items():
            template = template.replace(f"{{{name}}}", str(value))
        try:
            return shlex.split(template)
        except ValueError as error:
            raise ClusterError(f"The profile's launcher can't be read: {error}.") from None

    def submit(self, script: str, folder: Path) -> str:
        """Start a script on a node that runs none, and return its id. It writes its log to `folder`."""
        taken = self._avoided_hosts | {self._hosts[job] for job in self.jobs()}
        node = next((node for node in self.nodes if node.host not in taken), None)
        if node is None:
            raise ClusterError("No other node of this job can run a worker.\n`kaug doctor --on PROFILE` tests them.")
        job = f"{node.host.partition('.')[0]}-{len(self._processes) + 1}"
        path = folder / f"{job}.sh"
        path.write_text(script)
        words = [*self._launcher(node), "/bin/bash", str(path), job]
        with (folder / f"worker.o{job}").open("wb") as log:
            try:
                # In a session of its own, a launcher doesn't get the Ctrl-C after which its worker has to checkpoint.
                self._processes[job] = subprocess.Popen(
                    words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
                )
            except FileNotFoundError:
                raise ClusterError(f"{words[0]} was not found. Name the site's `launcher` in the profile.") from None
        self._hosts[job] = node.host
        return job

    def jobs(self) -> dict[str, str]:
        """The jobs that run. None has a reason to wait."""
        return {job: "" for job, process in self._processes.items() if process.poll() is None}

    def cancel(self, jobs: Iterable[str]) -> None:
        processes = [self._processes[job] for job in jobs]
        for process in processes:
            process.terminate()
        for process in processes:
            try:
                process.wait(_ENDING_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def host_of(self, job: str) -> str:
        return self._hosts[job]

    def avoid(self, host: str) -> None:
        """Start nothing more on a node."""
        self._avoided_hosts.add(host)

    def hosts(self) -> list[str]:
        return [node.host for node in self.nodes]


def find(profile: Profile) -> Allocation | None:
    """The current job, if the workers are to run in it: it has several nodes, or the profile says so."""
    nodes = current_nodes(profile.scheduler)
    if len(nodes) > 1 or (nodes and profile.driver.nodes):
        return Allocation(profile, nodes)
    return None


def find_without_profile() -> Allocation | None:
    """The current job, if it has several nodes and this is not one of many tasks that srun has started on them."""
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        return None
    for scheduler in DIALECTS:
        nodes = current_nodes(scheduler)
        if len(nodes) > 1:
            return Allocation(profiles.validated({"scheduler": scheduler, "network": "hostname"}), nodes)
    return None
