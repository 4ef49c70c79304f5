"""Time and peak memory of every feature, through each interface and at three sizes, beside its peer's."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import Request, urlopen

from cases import WORD, all_cases, train
from harness import KAUG, PEER, Timed, machine, row, run, table
from inputs import Inputs

CALLS = [sys.executable, Path(__file__).with_name("calls.py")]


def serve(*command):
    """The whole time to the explorer's first list of neighbours, and as its `work` that of the next."""
    began = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            parts, times = urlsplit(server.stdout.readline().decode().strip()), []
            headers = {"Authorization": f"Bearer {parse_qs(parts.query)['token'][0]}"}
            for word in (WORD, "house"):
                urlopen(Request(f"http://{parts.netloc}/api/neighbours?item={word}", headers=headers)).read()
                times.append(time.perf_counter() - began)
            peak = int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
        finally:
            server.terminate()
    return Timed(times[0], peak, json.dumps({"work": times[1] - times[0]}), 0)


def short(number):
    return "" if number is None else f"{number:,.0f}" if number >= 99.5 else f"{number:#.2g}".rstrip(".")


def measure(title, size, make, data):
    out = data.work / "output"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    case, small = (make(Inputs(data, each), data, out) for each in (size, "tiny"))
    if "millions" in str(small.call):
        small = train(Inputs(data, "tiny"), data, out, objective=case.call[2]["objective"])
    calls = [json.dumps(each.call, default=str) for each in (small, case)]
    variables = {name: value for name, value in case.variables.items() if name != "KAUG_CACHE_DIR"}
    python = case.call and run(*CALLS, *calls, **variables)  # first, since it fills the usual cache
    if case.call:
        command = case.command and run(*KAUG, *case.command, **case.variables)
    else:
        python = command = serve(*KAUG, *case.command)
    whole, work, theirs = command and command.seconds, python.json["work"], [None] * 5
    if not data.no_peers:
        peer = run(*case.peer, **variables)
        facts = peer.json if case.peer[:2] == PEER else {"work": peer.seconds}
        seconds, working = (each + facts.get("rest", 0) for each in (peer.seconds, facts["work"]))
        theirs = [seconds, working, peer.megabytes, whole and seconds / whole, working / work]
    row(title, size, *map(short, [whole, work, (command or python).megabytes, *theirs]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, about in {
        "books": "a folder of raw books",
        "german": "a folder of German books",
        "posts": "a folder with a folder of texts for each class",
        "dump": "a piece of a dump, in bzip2",
        "tagged": "20 MB or more of tagged text",
        "model": "English vectors of 100 dimensions or more",
        "analogies": "questions-words.txt",
        "lexicon": "an English thesaurus, with a word and its synonyms on each line",
        "cbow-tag": "the binary of CBOW-tag's authors",
        "fasttext-python": "a Python that can import fasttext",
        "retrofit": "retrofit.py of Faruqui et al.",
        "work": "a folder for the inputs that are cut from these",
    }.items():
        parser.add_argument(f"--{name}", type=lambda path: Path(path).absolute(), required=True, help=about)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", default="", help="a pattern for the case's title, a slash and its size")
    parser.add_argument("--no-peers", action="store_true")
    data = parser.parse_args()
    machine()
    table("case", "input", "whole s", "work s", "MB", "peer: whole s", "work s", "MB", "ratio: whole", "work")
    for title, size, make in all_cases():
        if re.search(data.only, f"{title}/{size}"):
            measure(title, size, make, data)


if __name__ == "__main__":
    main()
