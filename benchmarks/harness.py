"""What the benchmarks share: fresh processes, timed with their peak memory, and tables."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

KAUG = [sys.executable, "-m", "kaug"]
PEER = [sys.executable, str(Path(__file__).with_name("peers.py"))]

# Where a site sets these, they hobble the peers' BLAS.
_UNSET = {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"}


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float  # peak resident memory of the largest process
    output: str
    cpu_seconds: float

    @property
    def json(self):
        return json.loads(self.output)


def run(*command, **variables) -> Timed:
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET} | variables
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()}")
        return Timed(seconds, usage.ru_maxrss / 1024, output.read(), usage.ru_utime + usage.ru_stime)


def best_of(times: int, *command, **variables) -> Timed:
    return min((run(*command, **variables) for _ in range(times)), key=lambda timed: timed.seconds)


def machine() -> None:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(": ")[2] for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    print(names[0] if names else platform.machine(), f"({os.cpu_count()} cores);", run(*PEER, "versions").json)


def table(*header) -> None:
    print()
    row(*header)
    row(*["---"] * len(header))


def row(*cells) -> None:
    print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
