"""The cases of `features.py`: each job as a command, as a Python call, and as its peer does it."""

import json
import sys
from dataclasses import dataclass, field
from functools import partial

from harness import PEER, flags
from inputs import SIZES, Inputs
from subwords import FASTTEXT_DEFAULTS, TRAIN_FASTTEXT

from kaug.corpus.annotation import pipelines
from kaug.evaluation.pair_files import locate

SIMLEX, WORD, EPOCHS, PIPELINE = locate("simlex999"), "king", 2, "en_core_web_sm"
QUERY = "The engine of my car stalls in cold weather."


@dataclass
class Case:
    command: list | None
    call: list | None  # a function of `calls.py`, and its arguments
    peer: list
    variables: dict = field(default_factory=dict)


def prepare(source, inputs, data, out):
    path, options = getattr(inputs, source), {"workers": data.threads}
    options |= {"annotate": PIPELINE} if source == "prose" else {}
    peer = {
        "dump": ["dump", path, out / "prose", out / "tokens.txt", data.threads],
        "prose": ["annotate", pipelines.locate(PIPELINE), path, out / "docs.spacy", data.threads],
    }.get(source, ["prepare", path, out / "tokens.txt"])
    return Case(["prepare", path, "-o", out / "corpus", *flags(options)], ["prepare", path, options], [*PEER, *peer])


def phrases(inputs, data, out):
    options = {"workers": data.threads, "pretokenized": True, "phrases": True}
    command = ["prepare", inputs.tokens, "-o", out / "corpus", *flags(options)]
    return Case(command, ["prepare", inputs.tokens, options], [*PEER, "phrases", inputs.tokens, out / "tokens.txt"])


def train(inputs, data, out, source="tokens", ours=None, variables=None, **options):
    """`ours` are options that the peer lacks."""
    path, shared = getattr(inputs, source), {"epochs": EPOCHS, "threads": data.threads} | options
    options = shared | (ours or {})
    command = ["train", path, "-o", out / "model", "--pretokenized", *flags(options)]
    peer = [*PEER, "train", path, out / "model.bin", json.dumps(shared)]
    return Case(command, ["train", path, options], peer, {k: v.format(out=out) for k, v in (variables or {}).items()})


def tags(inputs, data, out):
    """One of the peer's epochs is about 2.15 passes, and its subsampling counts the tags."""
    case = train(inputs, data, out, "tagged", {"preset": "cbow-tag-paper", "sample": 2.15e-4, "epochs": 11})
    files = "-input", inputs.tagged, "-output", out / "peer"
    case.peer = [data.cbow_tag, "cbow", *files, "-dim", 300, "-minn", 0, "-maxn", 0, "-thread", data.threads]
    return case


def thesaurus(inputs, data, out):
    return train(inputs, data, out, ours={"lexicon": data.lexicon, "synonym_ratio": 0.25})


def subwords(inputs, data, out):
    case = train(inputs, data, out, ours={"subwords": True, **FASTTEXT_DEFAULTS}, dim=100)
    case.peer = [data.fasttext_python, "-c", TRAIN_FASTTEXT, inputs.tokens, out / "peer.bin", 100, EPOCHS, data.threads]
    return case


def go_on(inputs, data, out):
    """Each side goes on from its own model of the usual text."""
    usual, options = Inputs(data, "usual"), {"epochs": EPOCHS, "threads": data.threads}
    case = train(inputs, data, out, ours={"continue_from": usual.trained})
    case.peer = [*PEER, "go_on", usual.trained_by_gensim / "model", inputs.tokens, out / "peer", json.dumps(options)]
    return case


def retrofit(inputs, data, out):
    """The peer reads and writes text, so kaug starts from text too."""
    command = ["retrofit", inputs.glove, "-o", out / "model", "--lexicon", data.lexicon]
    peer = [sys.executable, data.retrofit, "-i", inputs.glove, "-l", data.lexicon, "-n", 10, "-o", out / "peer.txt"]
    return Case(command, ["retrofit", inputs.glove, data.lexicon], peer)


def study(inputs, data, out):
    options, path = {"epochs": EPOCHS, "threads": data.threads}, inputs.folder / "study.toml"
    settings = "".join(f"{name} = {value}\n" for name, value in options.items())
    path.write_text(f'[corpus]\nsource = "{inputs.tokens.name}"\npretokenized = true\n[train]\n{settings}')
    peer = [*PEER, "study", inputs.tokens, out / "model.bin", json.dumps(options), SIMLEX]
    return Case(["run", path, "-o", out / "results"], ["study", path], peer)


def query(form, inputs, *_):
    path = getattr(inputs, form)
    theirs = inputs.pickled / "model.kv" if form == "store" else path
    return Case(["query", path, WORD], ["query", path, WORD], [*PEER, "query", theirs, WORD])


def query_subwords(inputs, *_):
    unseen = "kinglike"
    path = inputs.fasttext
    return Case(["query", path, unseen], ["query", path, unseen], [*PEER, "query_subwords", path, unseen])


def ask(inputs, *_):
    """gensim has no such question. It lists the neighbours of the verb."""
    peer = [*PEER, "query", inputs.tags_pickled / "model.kv", "have#VERB"]
    return Case(["query", inputs.tags, "have", "--ask", "objects"], ["ask", inputs.tags, "objects", "have"], peer)


def explore(inputs, _, out):
    command = ["explore", inputs.store, "--port", 0, "--marks", out / "marks.json"]
    return Case(command, None, [*PEER, "second_query", inputs.pickled / "model.kv", WORD])


def export(name, inputs, _, out):
    peer = [*PEER, "convert", inputs.pickled / "model.kv", out / f"peer-{name}"]
    return Case(["export", inputs.store, out / name], ["export", inputs.store, name], peer)


def evaluate(inputs, data, _):
    command = ["evaluate", inputs.store, "--pairs", SIMLEX, "--analogies", data.analogies]
    peer = [*PEER, "evaluate", inputs.pickled / "model.kv", SIMLEX, data.analogies]
    return Case(command, ["evaluate", inputs.store, SIMLEX, data.analogies], peer)


def compare(inputs, *_):
    models = inputs.store, inputs.retrofitted
    peer = [*PEER, "compare", inputs.pickled / "model.kv", inputs.pickled / "model.kv", SIMLEX]
    return Case(["compare", *models, "--pairs", SIMLEX], ["compare", *models, SIMLEX], peer)


def classify(call, inputs, data, out):
    arguments = Inputs(data, "tiny").whole_model, inputs.posts, inputs.queries, data.threads
    options = dict(zip(("train", "test", "workers"), arguments[1:], strict=True)) | {"work": out}
    command = ["classify", arguments[0], *flags(options)] if call == "classify" else None
    return Case(command, [call, *arguments], [*PEER, "classify", *arguments])


def index(inputs, data, out):
    model = Inputs(data, "tiny").whole_model
    command = ["index", model, "--documents", inputs.posts, "-o", out / "index"]
    return Case(command, ["index", model, inputs.posts], [*PEER, "index", model, inputs.posts, out / "peer"])


def search(inputs, *_):
    peer = [*PEER, "search", inputs.index_by_gensim / "index", QUERY]
    return Case(["search", inputs.index, QUERY], ["search", inputs.index, QUERY], peer)


def predict(inputs, data, out):
    command = ["predict", inputs.index, inputs.queries, "--workers", data.threads, "--work", out]
    peer = classify("classify", inputs, data, out).peer
    return Case(command, ["predict", inputs.index, inputs.queries, data.threads], peer)


def distances(inputs, data, out):
    model = Inputs(data, "tiny").whole_model
    command = ["distances", model, inputs.few_posts, "-o", out / "all.npy", "--workers", data.threads, "--work", out]
    peer = [*PEER, "distances", model, inputs.few_posts, data.threads]
    return Case(command, ["distances", model, inputs.few_posts, data.threads], peer)


FEATURES = {
    "prepare books": partial(prepare, "books"),
    "prepare posts": partial(prepare, "posts"),
    "prepare Parquet": partial(prepare, "parquet"),
    "prepare German": partial(prepare, "german"),
    "prepare a dump": partial(prepare, "dump"),
    "annotate": partial(prepare, "prose"),
    "phrases": phrases,
    "skip-gram": train,
    "CBOW": partial(train, objective="cbow"),
    "CBOW-tag": tags,
    "a thesaurus": thesaurus,
    "subwords": subwords,
    "go on": go_on,
    "retrofit": retrofit,
    "study": study,
    "query a store": partial(query, "store"),
    "query .bin": partial(query, "binary"),
    "query .vec": partial(query, "text"),
    "query fastText": query_subwords,
    "ask": ask,
    "explore": explore,
    "export .bin": partial(export, "model.bin"),
    "export .vec": partial(export, "model.vec"),
    "evaluate": evaluate,
    "compare": compare,
    "classify": partial(classify, "classify"),
    "WMDClassifier": partial(classify, "estimator"),
    "index": index,
    "search": search,
    "predict": predict,
    "distances": distances,
}
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2", "OPENBLAS_CORETYPE": "Haswell"}
SHAPES = {
    "synonyms": {"ours": {"synonym_ratio": 0.25}},
    **{f"{dim} dimensions": {"dim": dim} for dim in (50, 100, 500)},
    **{f"window {window}": {"window": window} for window in (2, 10)},
    "15 negatives": {"negative": 15},
    "three-word sentences": {"source": "triples"},
    "2 million words": {"source": "millions", "min_count": 1, "dim": 100, "epochs": 1},
    "AVX2 only": {"variables": AVX2},
    "cold cache": {"variables": {"KAUG_CACHE_DIR": "{out}/cache"}},
}


def all_cases():
    """The title, size and maker of each row."""
    cases = [(title, size, make) for title, make in FEATURES.items() for size in SIZES]
    for objective, name in (("skipgram", "skip-gram"), ("cbow", "CBOW")):
        for title, options in SHAPES.items():
            cases.append((f"{name}, {title}", "usual", partial(train, objective=objective, **options)))
    return cases
