"""The prepare stage: sources in, corpus out."""

import codecs
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from kaug import files, storage
from kaug.corpus import shards, sources
from kaug.corpus.documents import Reading
from kaug.corpus.plan import Dropped
from kaug.corpus.store import CORPUS, Corpus
from kaug.distribute import local
from kaug.distribute import prepare as bags
from kaug.distribute.cores import cores
from kaug.errors import KaugError
from kaug.progress import log
from kaug.workflow import stage

Source = files.PathLike | Iterable[files.PathLike] | Iterable[Iterable[str]]

_VERSION = 1  # raise it when the same sources would give another corpus
CLUSTER_BYTES = 512 << 20  # below this, threads are done before a process cluster pays for its start
_FILE_BYTES = 16 << 10  # a file costs as much to open and examine as this much text does to encode


def _threads(size: int, paths: list[Path], workers: int) -> int:
    """Tiny files are work for Python rather than the kernels, and threads would only queue for the GIL."""
    return workers if size > _FILE_BYTES * len(paths) else 1


@dataclass(frozen=True)
class Texts:
    """Files to prepare, and the key of the corpus that they will give."""

    paths: list[Path]
    reading: Reading
    key: str
    size: int  # bytes, once unpacked; an estimate

    def build(self, folder: Path, workers: int) -> Corpus:
        if not storage.holds(folder, CORPUS):
            large = workers > 1 and self.size + _FILE_BYTES * len(self.paths) >= CLUSTER_BYTES
            with local.processes(workers) if large else local.threads(_threads(self.size, self.paths, workers)) as pool:
                bags.build(self.paths, self.reading, self.key, folder, pool)
        return _announced(Corpus(folder))


@dataclass(frozen=True)
class Sentences:
    """Token lists held in Python. They can be read only once, so what they hold isn't known beforehand."""

    sentences: Iterable[Iterable[str]]

    def build(self, folder: Path, workers: int) -> Corpus:
        folder.mkdir(exist_ok=True)
        count, checksum, dropped = shards.write_sentences(folder, self.sentences)
        with local.threads(workers) as pool:
            bags.index(folder, count, dropped, {"key": storage.digest(_VERSION, checksum), "pretokenized": True}, pool)
        return _announced(Corpus(folder))


def _announced(corpus: Corpus) -> Corpus:
    log.info("Corpus: {words:,} words in {sentences:,} sentences of {documents:,} documents.".format(**corpus.summary))
    dropped = Dropped()
    dropped.extend(corpus.summary["dropped"])
    dropped.announce()
    return corpus


def examine(source: Source, reading: Reading, workers: int) -> Corpus | Texts | Sentences:
    """Tell a prepared corpus, paths and token lists apart."""
    if isinstance(source, Corpus):
        return source
    if not isinstance(source, os.PathLike | Iterable):
        raise KaugError(f"The source must be paths, a corpus or lists of tokens, not {source!r:.60}.")
    entries: Any = iter([source] if isinstance(source, str | os.PathLike) else source)
    first: Any = next(entries, [])
    if not isinstance(first, str | os.PathLike):
        return Sentences(chain([first], entries))
    entries = list(entries)
    if not entries and os.path.isdir(first) and storage.holds(Path(first), CORPUS):  # noqa: PTH112  # never raises
        return Corpus(first)
    if reading.encoding:
        try:
            wide = codecs.lookup(reading.encoding).name.startswith(("utf-16", "utf-32"))
        except LookupError:
            raise KaugError(f"{reading.encoding!r} is not an encoding. Try one such as cp1251 or gb18030.") from None
        if wide:
            raise KaugError("UTF-16 is recognised by its byte-order mark. Leave --encoding out.")
    paths = sources.find(chain([first], entries))
    if not paths:
        raise KaugError(f"{first} holds no files. Check the path.")
    size = sum(path.stat().st_size * (4 if files.suffixes(path)[1] else 1) for path in paths)
    with ThreadPoolExecutor(threads := _threads(size, paths, workers)) as pool:
        checksums = list((pool.map if threads > 1 else map)(files.checksum, paths))
    contents = list(zip(checksums, map(files.suffixes, paths), strict=True))
    return Texts(paths, reading, storage.digest("prepare", _VERSION, asdict(reading), contents), size)


def prepare(
    source: Source,
    output: files.PathLike,
    *,
    pretokenized: bool = False,
    text_field: str = "text",
    wrapped: bool | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> Corpus:
    """Turn files, folders, globs, archives or token lists into a corpus at `output`.

    Calling it again resumes an unfinished corpus and returns a finished one at once.
    """
    output, workers = Path(output).expanduser(), cores(workers)
    found = examine(source, Reading(pretokenized, text_field, wrapped, encoding), workers)
    if isinstance(found, Corpus):
        raise KaugError(f"{found.path} is already a corpus. Train on it as it is.")
    if isinstance(found, Texts) and stage.is_finished(output, CORPUS, found.key, overwrite):
        return Corpus(output)
    storage.check_replaceable(output, CORPUS)
    with stage.workspace(output, found.key) if isinstance(found, Texts) else storage.aside(output) as folder:
        corpus = found.build(folder / "corpus", workers)
        with stage.keeping("corpus"):
            if not stage.is_finished(output, CORPUS, corpus.key, overwrite):
                storage.publish(corpus.path, output, CORPUS)
    return Corpus(output)
