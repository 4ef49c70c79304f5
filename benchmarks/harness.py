"""What the benchmarks share: fresh processes, timed with their peak memory, and tables."""

import json
import os
import platform
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

KAUG = [sys.executable, "-m", "kaug"]
PEER = [sys.executable, str(Path(__file__).with_name("peers.py"))]

# Where a site sets these, they hobble the peers' BLAS.
_UNSET = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}
# A process's peak memory starts at its parent's, so a small one stands between.
_WATCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - began, usage.ru_maxrss, usage.ru_utime + usage.ru_stime)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float  # peak resident memory of the largest process
    output: str
    cpu_seconds: float

    @property
    def json(self):
        return json.loads(self.output)


def flags(options):
    """Python's keywords as the words of a command."""
    words = []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        words += [flag] if value is True else [flag, value]
    return words


def run(*command, **variables) -> Timed:
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET} | variables
    line = [sys.executable, "-S", "-c", _WATCHER, *map(str, command)]
    done = subprocess.run(line, capture_output=True, text=True, errors="replace", env=environment)
    output, _, report = done.stdout.rstrip().rpartition("\n")
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    seconds, kilobytes, cpu_seconds = map(float, report.split())
    return Timed(seconds, kilobytes / 1024, output, cpu_seconds)


def machine() -> None:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    print(
        names[0] if names else platform.machine(), f"({os.cpu_count()} cores);", run(*PEER, "versions").json["versions"]
    )


def table(*header) -> None:
    print()
    row(*header)
    row(*["---"] * len(header))


def row(*cells) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
