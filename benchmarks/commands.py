"""The commands that read a model, start-up included, beside a gensim script that does the same."""

import argparse
import tempfile
from pathlib import Path

from harness import KAUG, PEER, best_of, machine, row, run, table

from kaug.evaluation.pairs import locate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a kaug model that knows the word `king`")
    parser.add_argument("--analogies", required=True, help="questions-words.txt")
    arguments = parser.parse_args()
    machine()
    model, questions, simlex = arguments.model, arguments.analogies, locate("simlex999")
    with tempfile.TemporaryDirectory() as folder:
        binary, text, copy = (Path(folder, name) for name in ("model.bin", "model.vec", "copy.vec"))
        for path in (binary, text):
            run(*KAUG, "export", model, path)
        cases = {
            "--help": (["--help"], None),
            "query a store": (["query", model, "king"], ["query", binary, "king"]),
            "query a .bin file": (["query", binary, "king"], ["query", binary, "king"]),
            "query a .vec file": (["query", text, "king"], ["query", text, "king"]),
            "export as .vec": (["export", model, copy], ["convert", binary, copy]),
            "evaluate pairs and analogies": (
                ["evaluate", model, "--pairs", simlex, "--analogies", questions],
                ["evaluate", binary, simlex, questions],
            ),
        }
        table("command", "seconds", "peak MB", "gensim, seconds", "gensim, peak MB", "ratio")
        for title, (ours, theirs) in cases.items():
            timed, peer = best_of(3, *KAUG, *ours), theirs and run(*PEER, *theirs)
            beside = (
                [f"{peer.seconds:.2f}", round(peer.megabytes), f"{peer.seconds / timed.seconds:.1f}x"]
                if peer
                else [""] * 3
            )
            row(title, f"{timed.seconds:.2f}", round(timed.megabytes), *beside)


if __name__ == "__main__":
    main()
