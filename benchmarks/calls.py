"""kaug's Python interface, for `features.py`: makes a small call to load what it needs, then times the real one."""

import json
import sys
import tempfile
import time
from pathlib import Path

import kaug


def prepare(output, source, options):
    kaug.prepare(source, output / "corpus.zarr", **options)


def train(output, source, options):
    kaug.train(source, output / "model.zarr", pretokenized=True, **options)


def retrofit(output, path, lexicon):
    kaug.retrofit(path, output / "model.zarr", lexicon=lexicon)


def study(output, path):
    kaug.run(path, output / "results")


def query(_, path, word):
    kaug.load(path).most_similar(word)


def ask(_, path, question, word):
    kaug.load(path).ask(question, word)


def export(output, path, name):
    kaug.load(path).export(output / name)


def evaluate(_, path, pairs, analogies):
    kaug.evaluate(path, pairs=[pairs], analogies=analogies)


def compare(_, first, second, pairs):
    kaug.compare(first, second, pairs=pairs)


def classify(output, path, train, test, workers):
    kaug.classify(path, train, test, workers=workers, work=output)


def estimator(_, path, train, test, workers):
    train, test = (sorted(Path(folder).glob("*/*")) for folder in (train, test))
    texts, queries = ([post.read_text("utf-8", "replace") for post in posts] for posts in (train, test))
    kaug.WMDClassifier(path, n_jobs=workers).fit(texts, [post.parent.name for post in train]).predict(queries)


def index(output, path, documents):
    kaug.index(path, documents, output / "index.zarr")


def search(_, path, text):
    kaug.WMDIndex.load(path).search(text)


def predict(output, path, documents, workers):
    kaug.predict(path, documents, workers=workers, work=output)


def distances(output, path, documents, workers):
    kaug.distances(path, documents, output / "all.npy", workers=workers, work=output)


if __name__ == "__main__":
    for name, *arguments in map(json.loads, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            began = time.perf_counter()
            globals()[name](Path(folder), *arguments)
            seconds = time.perf_counter() - began
    print(json.dumps({"work": seconds}))
