"""The demo: what synonyms do to vectors trained on the bundled books."""

import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from kaug import __version__, files, folders
from kaug.evaluation import pairs, similarity
from kaug.model.model import Model
from kaug.workflow.prepare import prepare
from kaug.workflow.train import train

_TESTS = {"SimLex-999": "simlex999", "WordSim-353": "wordsim353"}
_SETTINGS: dict[str, Any] = {
    "dim": 100,
    "epochs": 8,
    "lr": 0.05,
}  # two million words want a higher rate, and more passes
_ARMS: dict[str, tuple[str, dict[str, Any]]] = {
    "plain": ("Without synonyms", {}),
    "synonyms": ("With synonyms", {"synonym_ratio": 0.25}),
    "held-out": ("With synonyms, test pairs held out", {"synonym_ratio": 0.25, "hold_out": list(_TESTS.values())}),
}
_EXAMPLES = ("jewel", "weary", "swift", "vessel", "begin")


@dataclass(frozen=True)
class Arm:
    title: str
    model: Model
    scores: dict[str, dict[str, Any]]
    gains: dict[str, dict[str, Any]]  # over the first arm


@dataclass(frozen=True)
class Result:
    tests: list[str]
    arms: list[Arm]
    report: Path


def run(folder: Path) -> Result:
    with tempfile.TemporaryDirectory(prefix="kaug-books-") as books:
        with tarfile.open(folders.BUNDLE / "nltk-gutenberg.tar.xz") as archive:
            for member in archive:
                if member.name.endswith(".txt") and (content := archive.extractfile(member)):  # not the README
                    Path(books, Path(member.name).name).write_bytes(content.read())
        corpus = prepare(books, folder / "corpus.zarr")
    rated = {title: pairs.read(name) for title, name in _TESTS.items()}
    arms: list[Arm] = []
    for name, (title, options) in _ARMS.items():
        model = train(corpus, folder / f"{name}.zarr", **_SETTINGS, **options)
        scores = {test: similarity.score(model, some) for test, some in rated.items()}
        gains = {test: similarity.gain(arms[0].model, model, some) for test, some in rated.items() if arms}
        arms.append(Arm(title, model, scores, gains))

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = pages.get_template("demo.html.jinja").render(
        arms=arms, tests=list(rated), corpus=corpus.summary, examples=_EXAMPLES, version=__version__
    )
    with files.writing(folder / "report.html") as file:
        file.write(page.encode())
    return Result(list(rated), arms, folder / "report.html")
