"""Training with subwords beside fastText: whole commands' time and memory, and the models' scores."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import mean

from harness import KAUG, flags, machine, row, run, table

FASTTEXT_DEFAULTS = {"lr": 0.05, "sample": 1e-4, "noise_power": 0.5}
TRAIN_FASTTEXT = """
import sys, fasttext
text, output, dim, epochs, threads = sys.argv[1:]
options = {"dim": int(dim), "epoch": int(epochs), "thread": int(threads)}
fasttext.train_unsupervised(text, verbose=0, **options).save_model(output)
"""
# Both sides are scored on known words alone, from word2vec files.
EXPORT_FASTTEXT = """
import sys, fasttext
model = fasttext.load_model(sys.argv[1])
words = [word for word in model.words if word != "</s>"]
with open(sys.argv[2], "wb") as file:
    file.write(b"%d %d\\n" % (len(words), model.get_dimension()))
    for word in words:
        file.write(word.encode() + b" " + model.get_word_vector(word).tobytes() + b"\\n")
"""


def train_kaug(arguments, dim, seed, vectors):
    model = vectors.with_name("kaug.zarr")
    options = ["--dim", dim, "--epochs", arguments.epochs, "--threads", arguments.threads, "--seed", seed]
    options += ["--subwords", "--pretokenized", "--overwrite", *flags(FASTTEXT_DEFAULTS)]
    timed = run(*KAUG, "train", arguments.text, "-o", model, *options)
    run(*KAUG, "export", model, vectors, "--format", "word2vec")
    return timed


def train_fasttext(arguments, dim, seed, vectors):
    """Its Python module takes no seed."""
    model = vectors.with_name("fasttext.bin")
    options = [dim, arguments.epochs, arguments.threads]
    timed = run(arguments.python, "-c", TRAIN_FASTTEXT, arguments.text, model, *options)
    run(arguments.python, "-c", EXPORT_FASTTEXT, model, vectors)
    return timed


def measure(train, arguments, dim, seed):
    with tempfile.TemporaryDirectory() as folder:
        vectors = Path(folder) / "vectors.bin"
        timed = train(arguments, dim, seed, vectors)
        tests = [word for name in arguments.pairs for word in ("--pairs", name)]
        tests += ["--analogies", arguments.analogies]
        *pairs, analogies = run(*KAUG, "evaluate", vectors, *tests, "--json").json.values()
    similarity = mean(each["spearman"] for each in pairs)
    return [timed.seconds, timed.cpu_seconds, timed.megabytes, similarity, analogies["accuracy"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="tokens, a sentence a line, as `kaug export CORPUS FILE.txt` writes them")
    parser.add_argument("--pairs", nargs="+", required=True)
    parser.add_argument("--analogies", required=True)
    parser.add_argument("--python", default=sys.executable, help="one that can import fasttext")
    parser.add_argument("--dims", type=int, nargs="+", default=[100, 300])
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    trainers = {"kaug": train_kaug} | ({} if arguments.no_peers else {"fastText": train_fasttext})
    machine()
    table("mean over seeds", "dimensions", "seconds", "CPU seconds", "MB", "mean similarity", "analogies")
    for dim in arguments.dims:
        for name, train in trainers.items():
            runs = [measure(train, arguments, dim, seed) for seed in range(1, arguments.seeds + 1)]
            row(name, dim, *map(mean, zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
