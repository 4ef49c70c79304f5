"""Annotation: its speed beside stock spaCy, the cost of each stage, the tag rules on gold trees, a huge vocabulary."""

import argparse
import contextlib
import subprocess
import sys
import time
from pathlib import Path

import psutil
from harness import KAUG, row, table


def memory(options):
    """Run `kaug prepare --annotate`, and watch its processes."""
    line = [*KAUG, "prepare", options.source, "-o", options.corpus, "--annotate", options.pipeline, "--workers", "2"]
    began, seconds, samples = time.perf_counter(), {}, []
    driver = psutil.Popen(line, stdout=subprocess.DEVNULL)
    while driver.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [driver, *driver.children(recursive=True)]
            seconds |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            samples.append((sum(seconds.values()), max(each.memory_info().rss for each in family)))
        time.sleep(1)
    if driver.returncode:
        sys.exit(f"{line} failed.")
    table("tenth of the run", "CPU seconds so far", "peak MB of the largest process")
    for tenth in range(10):
        some = samples[len(samples) * tenth // 10 : len(samples) * (tenth + 1) // 10] or samples[:1]
        row(tenth + 1, round(some[-1][0]), max(size for _, size in some) >> 20)
    print(f"\n{time.perf_counter() - began:.0f} seconds; the driver used {seconds[driver.pid]:.0f} CPU seconds.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipeline", default="en_core_web_sm")
    commands = parser.add_subparsers(required=True)
    for function, names in [(memory, ["source", "corpus"])]:
        command = commands.add_parser(function.__name__, help=function.__doc__)
        command.set_defaults(function=function)
        for name in names:
            command.add_argument(name, type=Path)
    options = parser.parse_args()
    options.function(options)


if __name__ == "__main__":
    main()
