"""The peers' side of each benchmark. Each runs in a process of its own and prints one JSON value."""

import json
import sys
import time
from pathlib import Path


def versions():
    import gensim
    import threadpoolctl

    blas = {
        f"{lib['internal_api']} {lib['version']} {lib.get('architecture')}" for lib in threadpoolctl.threadpool_info()
    }
    return f"gensim {gensim.__version__} on {', '.join(sorted(blas))}"


def train(text, output, objective, lr, epochs, threads, seed):
    from gensim.models import Word2Vec

    model = Word2Vec(
        vector_size=300, window=5, negative=5, sample=1e-3, min_count=5,
        sg=objective == "skipgram", alpha=float(lr), workers=int(threads), seed=int(seed),
    )  # fmt: skip
    model.build_vocab(corpus_file=text)
    began = time.perf_counter()
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=int(epochs))
    seconds = time.perf_counter() - began
    model.wv.save_word2vec_format(output, binary=True)
    return {"seconds": seconds}


def prepare(folder, output):
    """gensim's usual way from raw files to a tokenised file and a vocabulary."""
    from gensim.models import Word2Vec
    from gensim.utils import simple_preprocess

    with Path(output).open("w", encoding="utf-8") as file:
        for path in sorted(path for path in Path(folder).rglob("*") if path.is_file()):
            for paragraph in path.read_text("utf-8", "replace").split("\n\n"):
                print(*simple_preprocess(paragraph), file=file)
    Word2Vec(vector_size=1).build_vocab(corpus_file=output)


def _load(path):
    from gensim.models import KeyedVectors

    return KeyedVectors.load_word2vec_format(path, binary=path.endswith(".bin"))


def query(path, word):
    return _load(path).most_similar(word)


def convert(path, output):
    _load(path).save_word2vec_format(output, binary=output.endswith(".bin"))


def evaluate(path, pairs, analogies):
    vectors = _load(path)
    return [float(vectors.evaluate_word_pairs(pairs)[1][0]), vectors.evaluate_word_analogies(analogies)[0]]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
