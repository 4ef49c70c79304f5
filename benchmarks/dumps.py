"""Dumps: kaug's prose and speed beside wikiextractor's, the sentences that it loses, and one worker against two."""

import argparse
import bz2
import hashlib
import html
import re
import resource
import sys
import tempfile
import time
from pathlib import Path

from harness import KAUG, machine, row, run, table
from inputs import write_dump

from kaug.corpus.readers import documents
from kaug.corpus.survey import survey
from kaug.corpus.wiki import losses
from kaug.settings.corpus import Reading

# Neither tool is judged by its own rules. These signs are looked for in both outputs alike.
HOLES = re.compile(
    r"""\(\s*[,;:]?\s*\) | \(\s*[,;:] | [,;]\s*\) | \s\) | \(\s   # an empty or half-empty bracket
    | \S[ ]{2,}\S | \w[ ][,.;](?=\s|$) | [,;]\s*[,;]              # nothing between two spaces or marks
    | \s""\s | \b(?:formula|codice)_\d+""",
    re.VERBOSE | re.MULTILINE,
)
MARKUP = re.compile(
    r"\{\{|\}\}|\[\[|\]\]|\{\||\|\}|\|\||^[|!]|''|==|__[A-Z]+__|</?[a-z]+[^<>\n]*>|&#?\w+;|thumb\||\b(?:Category|File):\w",
    re.MULTILINE,
)
# Tidying hides those signs, so holes are also found from the source: a template or formula that stands between words,
# and whose neighbours have closed up. Editors' dated remarks stand for no words.
BETWEEN = re.compile(r"\b(\w+ \w+) (?:\{\{(?![^{}]*date=)[^{}]*\}\}|<math>[^<]*</math>)[,.]? (\w+ \w+)")


def closed_up(source, text):
    words = " ".join(re.findall(r"\w+", text))
    places = set(BETWEEN.findall(html.unescape(source.decode(errors="replace"))))
    return f"{sum(f' {before} {after} ' in words for before, after in places)} of {len(places)}"


def read(path, scratch):
    """The texts that `prepare` goes on to split into words."""
    spans, dropped = survey([path], scratch / "spool")
    return "\n".join(text for span in spans for text in documents.read(span, Reading(allow_damaged=True), dropped)[0])


def cpu_seconds(*command, **variables):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command, **variables)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def compare(options, scratch):
    peer = {"PYTHONPATH": options.peer} if options.peer else {}
    table("dump", "tool", "words", "holes", "markup", "closed up", "MB of XML a CPU second", "with start-up and output")
    for number, path in enumerate(options.dumps):
        source, folder = bz2.decompress(path.read_bytes()), scratch / str(number)
        extract = [sys.executable, "-m", "wikiextractor.WikiExtractor", "--no-templates", "--processes", 1, "-q"]
        seconds = cpu_seconds(*extract, "-o", folder, path, **peer)
        start_up = cpu_seconds(*extract, "--help", **peer)
        theirs = "\n".join(read(part, scratch) for part in sorted(folder.glob("*/*")))
        began = time.process_time()
        ours = read(path, scratch)
        reading = time.process_time() - began
        whole = cpu_seconds(
            *KAUG, "prepare", path, "-o", scratch / "corpus", "--overwrite", "--workers", 1, "--allow-damaged"
        )
        for tool, text, times in (
            ("wikiextractor", theirs, (seconds - start_up, seconds)),
            ("kaug", ours, (reading, whole)),
        ):
            counts = len(text.split()), len(HOLES.findall(text)), len(MARKUP.findall(text))
            row(
                path.name,
                tool,
                *counts,
                closed_up(source, text),
                *(f"{len(source) / 1e6 / each:.1f}" for each in times),
            )


def lost(options, scratch):
    """How many sentences each dump loses to templates, and the templates most to blame."""
    table("dump", "lost", "most to blame")
    for path in options.dumps:
        summary = run(*KAUG, "prepare", path, "-o", scratch / "corpus", "--overwrite", "--allow-damaged", "--json").json
        amounts = {each["reason"]: each["amount"] for each in summary["dropped"]}
        count = amounts.get(losses.SENTENCES, 0)
        blamed = [f"{reason[reason.index('{{') :]} {amount}" for reason, amount in amounts.items() if "{{" in reason]
        row(path.name, f"{count} ({count / (count + summary['sentences']):.2%})", ", ".join(blamed))


def build(options, _):
    write_dump(options.dumps, options.output, options.megabytes * 10**6)


def scale(options, scratch):
    table("workers", "seconds", "times one worker", "peak MB of a process", "sentences", "their checksum")
    first = None
    for workers in (1, 2):
        corpus = scratch / f"{workers}.zarr"
        timed = run(*KAUG, "prepare", options.dump, "-o", corpus, "--workers", workers, "--json")
        first = first or timed.seconds
        run(*KAUG, "export", corpus, scratch / "sentences.txt")
        with (scratch / "sentences.txt").open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()[:12]
        (scratch / "sentences.txt").unlink()
        speed = f"{timed.seconds:.1f}", f"{first / timed.seconds:.2f}"
        row(workers, *speed, round(timed.megabytes), timed.json["sentences"], checksum)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    tasks = compare, lost, build, scale
    comparing, losing, building, scaling = parsers = [commands.add_parser(task.__name__) for task in tasks]
    for command, task in zip(parsers, tasks, strict=True):
        command.set_defaults(task=task)
    comparing.add_argument("dumps", nargs="+", type=Path, help="bzip2 dumps in UTF-8")
    comparing.add_argument("--peer", help="a folder that holds the wikiextractor package, unless it is installed")
    losing.add_argument("dumps", nargs="+", type=Path, help="bzip2 dumps")
    building.add_argument("output", type=Path)
    building.add_argument("dumps", nargs="+", type=Path, help="bzip2 dumps in UTF-8, whose pages are repeated")
    building.add_argument("--megabytes", type=int, default=1000)
    scaling.add_argument("dump", type=Path)
    options = parser.parse_args()
    machine()
    with tempfile.TemporaryDirectory() as scratch:
        options.task(options, Path(scratch))


if __name__ == "__main__":
    main()
