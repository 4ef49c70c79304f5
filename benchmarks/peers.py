"""The peers' side of each benchmark. Each runs in a process of its own and prints one JSON value.

Its `work` is the seconds after the imports, and after loading a pipeline.
"""

import importlib
import json
import random
import sys
import time
from pathlib import Path

SETTINGS = {"vector_size": 300, "window": 5, "negative": 5, "sample": 1e-3, "min_count": 5}
NAMES = {"dim": "vector_size", "lr": "alpha", "threads": "workers"}
IMPORTS = {"annotate": ["spacy"]} | {name: ["gensim", "ot"] for name in ("classify", "distances", "search")}


def versions():
    import gensim
    import threadpoolctl

    blas = {
        f"{lib['internal_api']} {lib['version']} {lib.get('architecture')}" for lib in threadpoolctl.threadpool_info()
    }
    return {"versions": f"gensim {gensim.__version__} on {', '.join(sorted(blas))}"}


def train(text, output, options):
    """`options` are kaug's, as JSON."""
    from gensim.models import Word2Vec

    options = {NAMES.get(name, name): value for name, value in json.loads(options).items()}
    skipgram = options.pop("objective", "skipgram") == "skipgram"
    model = Word2Vec(sg=skipgram, **SETTINGS | {"alpha": 0.025 if skipgram else 0.05} | options)
    model.build_vocab(corpus_file=text)
    began = time.perf_counter()
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=model.epochs)
    seconds = time.perf_counter() - began
    if output.endswith(".bin"):
        model.wv.save_word2vec_format(output, binary=True)
    else:
        model.save(output)
    return {"seconds": seconds}


def go_on(path, text, output, options):
    from gensim.models import Word2Vec

    model, options = Word2Vec.load(path), json.loads(options)
    model.workers = options["threads"]
    model.build_vocab(corpus_file=text, update=True)
    model.train(corpus_file=text, total_words=model.corpus_total_words, epochs=options["epochs"])
    model.save(output)


def study(text, output, options, pairs):
    train(text, output, options)
    _load(output).evaluate_word_pairs(pairs)


def _texts(source):
    if source.endswith(".parquet"):
        from pyarrow.parquet import read_table

        return read_table(source)["text"].to_pylist()
    return (path.read_text("utf-8", "replace") for path in sorted(Path(source).rglob("*")) if path.is_file())


def prepare(folder, output):
    """gensim's usual way from raw files to a tokenised file and a vocabulary."""
    from gensim.models import Word2Vec
    from gensim.utils import simple_preprocess

    with Path(output).open("w", encoding="utf-8") as file:
        for text in _texts(folder):
            for paragraph in text.split("\n\n"):
                print(*simple_preprocess(paragraph), file=file)
    Word2Vec(vector_size=1).build_vocab(corpus_file=output)


def phrases(text, output):
    """From tokens to tokens with their phrases joined, and a vocabulary."""
    from gensim.models import Word2Vec
    from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
    from gensim.models.word2vec import LineSentence

    found = Phrases(LineSentence(text), connector_words=ENGLISH_CONNECTOR_WORDS).freeze()
    with Path(output).open("w", encoding="utf-8") as file:
        for sentence in LineSentence(text):
            print(*found[sentence], file=file)
    Word2Vec(vector_size=1).build_vocab(corpus_file=output)


def dump(path, folder, output, workers):
    """wikiextractor, and then the same way to a vocabulary."""
    from wikiextractor import WikiExtractor

    sys.argv = ["wikiextractor", "--no-templates", "--processes", workers, "-q", "-o", folder, path]
    WikiExtractor.main()
    prepare(folder, output)


def annotate(pipeline, folder, output, workers):
    import spacy

    nlp, began = spacy.load(pipeline, exclude=["ner"]), time.perf_counter()
    paragraphs = [paragraph for text in _texts(folder) for paragraph in text.split("\n\n")]
    spacy.tokens.DocBin(docs=nlp.pipe(paragraphs, n_process=int(workers), batch_size=64)).to_disk(output)
    return {"work": time.perf_counter() - began}


def _load(path):
    from gensim.models import KeyedVectors

    if path.endswith(".kv"):
        return KeyedVectors.load(path)
    return KeyedVectors.load_word2vec_format(path, binary=path.endswith(".bin"))


def query(path, word):
    _load(path).most_similar(word)


def query_subwords(path, word):
    from gensim.models.fasttext import load_facebook_vectors

    load_facebook_vectors(path).most_similar(word)


def second_query(path, word):
    vectors = _load(path)
    vectors.most_similar(word)
    began = time.perf_counter()
    vectors.most_similar(word)
    return {"work": time.perf_counter() - began}


def convert(path, output):
    if output.endswith(".kv"):
        _load(path).save(output)
    else:
        _load(path).save_word2vec_format(output, binary=output.endswith(".bin"))


def evaluate(path, pairs, analogies):
    vectors = _load(path)
    vectors.evaluate_word_pairs(pairs)
    vectors.evaluate_word_analogies(analogies)


def compare(first, second, pairs):
    """Both models' scores, without intervals, and the words that moved most, after a rotation."""
    from scipy.linalg import orthogonal_procrustes

    first, second = models = _load(first), _load(second)
    shared = [word for word in first.index_to_key if word in second]
    before, after = (model.get_normed_vectors()[list(map(model.get_index, shared))] for model in models)
    rotation, _ = orthogonal_procrustes(before[:10_000], after[:10_000])
    cosines = (before @ rotation * after).sum(axis=1)
    for model in models:
        model.evaluate_word_pairs(pairs)
        for place in cosines.argsort()[:10]:
            model.most_similar(shared[place], topn=3)


def _words(text):
    from gensim.parsing.preprocessing import STOPWORDS
    from gensim.utils import simple_preprocess

    return [word for word in simple_preprocess(text) if word not in STOPWORDS]


def _sample_pairs(vectors, documents, queries, pairs):
    """Times a sample of the pairs. The `rest` is what the others would take."""
    draw, sampled = random.Random(0).choice, min(500, int(pairs))
    vectors.wmdistance(documents[0], queries[0])
    began = time.perf_counter()
    for _ in range(sampled):
        vectors.wmdistance(draw(documents), draw(queries))
    return {"rest": (time.perf_counter() - began) * (pairs / sampled - 1)}


def classify(path, train, test, workers):
    """The workers are taken to lose no time."""
    train, test = (list(map(_words, _texts(folder))) for folder in (train, test))
    return _sample_pairs(_load(path), train, test, len(train) * len(test) / int(workers))


def distances(path, folder, workers):
    documents = list(map(_words, _texts(folder)))
    pairs = len(documents) * (len(documents) - 1) / 2
    return _sample_pairs(_load(path), documents, documents, pairs / int(workers))


def index(path, folder, output):
    from gensim.similarities import WmdSimilarity

    WmdSimilarity(list(map(_words, _texts(folder))), _load(path), num_best=10).save(output)


def search(path, text):
    from gensim.similarities import WmdSimilarity

    WmdSimilarity.load(path)[_words(text)]


if __name__ == "__main__":
    for module in IMPORTS.get(sys.argv[1], ["gensim"]):
        importlib.import_module(module)
    start = time.perf_counter()
    result = globals()[sys.argv[1]](*sys.argv[2:]) or {}
    print(json.dumps({"work": time.perf_counter() - start} | result))
