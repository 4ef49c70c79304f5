"""`kaug prepare` beside gensim's preprocessing, and time and memory on ten times the text."""

import argparse
import shutil
import tempfile
from pathlib import Path

from harness import KAUG, PEER, best_of, machine, row, run, table


def files_in(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="+", type=Path, help="folders of uncompressed text; the first is also scaled up"
    )
    folders = parser.parse_args().folders
    machine()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        output = ["-o", scratch / "corpus.zarr", "--overwrite"]
        table("source", "MB", "workers", "seconds", "MB/s a core", "peak MB", "times gensim")

        def measure(title, source, size, peer=None, times=2):
            for workers in (1, 2):
                timed = best_of(times, *KAUG, "prepare", source, *output, "--workers", workers)
                speed, ratio = size / timed.seconds / workers, f"{peer / timed.seconds:.1f}" if peer else ""
                row(title, round(size), workers, f"{timed.seconds:.1f}", f"{speed:.1f}", round(timed.megabytes), ratio)

        sizes = [sum(path.stat().st_size for path in files_in(folder)) / 1e6 for folder in folders]
        for folder, size in zip(folders, sizes, strict=True):
            measure(folder.name, folder, size, run(*PEER, "prepare", folder, scratch / "peer.txt").seconds)
        with (scratch / "tenfold.txt").open("wb") as tenfold:
            for path in 10 * files_in(folders[0]):
                with path.open("rb") as file:
                    shutil.copyfileobj(file, tenfold)
        measure(f"{folders[0].name}, ten times in one file", scratch / "tenfold.txt", 10 * sizes[0], times=1)

        table("raw text to a one-epoch model", "vocabulary", "seconds", "peak MB")
        for title, source, least in [("once", folders[0], 5), ("ten times", scratch / "tenfold.txt", 50)]:
            options = ["--epochs", 1, "--min-count", least, "--threads", 2, "--overwrite", "--json"]
            timed = run(*KAUG, "train", source, "-o", scratch / "model.zarr", *options)
            row(title, timed.json["vocabulary"], f"{timed.seconds:.1f}", round(timed.megabytes))


if __name__ == "__main__":
    main()
