"""The four things that a corpus is built from: files, stored parses, other corpora, and token lists in Python.

Each knows its key, how to build its corpus, and on which workers. `examining` tells which of them a user has given.
"""

from collections.abc import Iterable, Sized
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from kaug.corpus import combining, coverage, shards
from kaug.corpus.annotation import parsing, tagging
from kaug.corpus.annotation.parsing import Pipeline
from kaug.corpus.annotation.schemes import tiger
from kaug.corpus.readers import documents, mediawiki
from kaug.corpus.readers.columnar import corpus as columnar
from kaug.corpus.readers.format import Format
from kaug.corpus.sources import archives, hub_folders
from kaug.corpus.store import CORPUS, Corpus
from kaug.corpus.wiki import losses
from kaug.distribute import local
from kaug.distribute import prepare as steps
from kaug.distribute.clusters import Backend
from kaug.distribute.workers import Workers
from kaug.io import files, storage
from kaug.runtime.dropped import Dropped
from kaug.runtime.errors import KaugError
from kaug.runtime.progress import log
from kaug.settings.corpus import Annotation, Reading, TagRules
from kaug.text import detection, splitter
from kaug.text.splitter import Splitter
from kaug.workflow.resuming.keys import Key, methods_of

READING_VERSION = 4  # raise it when the same sources would give other text, or the same text other words
CLUSTER_BYTES = 512 << 20  # below this, threads are done before a process cluster pays for its start
_CLUSTER_SHARDS = 16  # the same for tagging
_SAMPLE_TOKENS = 20_000  # of token lists, from which their language is found
_FILE_BYTES = 16 << 10  # a file costs as much to open and examine as this much text does to encode

# Bytes on the disk for a byte of something else. They are on the low side, so that a job that fits isn't refused.
_UNPACKED_PER_PACKED = 3
_CORPUS_PER_TEXT = 0.25
_PARSED_CORPUS_PER_TEXT = 1.2
_SHARD_BYTES_PER_TOKEN = 2
_VOCABULARY_BYTES_PER_ITEM = 4

# The hashes of requests keep this form for good, numbers included: users' work is found by them.
SOURCES_FORM = 2
_PARSES_FORM = 2
_TAGS_FORM = 1
_COMBINED_FORM = 1


def thread_count(size: int, paths: Sized, workers: int) -> int:
    """Tiny files are work for Python rather than the kernels, and threads would only queue for the GIL."""
    return workers if size > _FILE_BYTES * len(paths) else 1


def _likely_format(path: Path, is_dump: bool) -> Format:
    """The format that a file is expected to have, for estimates that are made before it is surveyed."""
    suffix, _ = files.suffixes(path)
    return mediawiki.FORMAT if is_dump else documents.by_suffix(suffix)


def key_of(corpus: Corpus) -> Key:
    """The key that a finished corpus was made under."""
    methods = methods_of(storage.meta_of(corpus.path))
    names = ("reading", "parsing", "tagging", "labels", "phrases")
    return Key(corpus.key, {name: methods[name] for name in names if name in methods})


@dataclass(frozen=True)
class Texts:
    """Files to prepare."""

    paths: dict[Path, files.Stamp]  # as they were when their checksums were taken
    reading: Reading
    sources: str  # a hash of all that was asked for but the tag rules, and so of the parses
    size: int  # bytes, once unpacked; an estimate
    languages: dict[Path, str]  # of the dumps
    passed_over: Dropped  # when the files were listed
    language: str | None = None  # of the text, as given or found
    pipeline: Pipeline | None = None
    rules: TagRules = "all"

    def _reading_method(self) -> int | str:
        """A language's own rules are part of the method, since the same request may have been split without them."""
        rules = Splitter.of(self.reading, self.language)
        if self.pipeline or rules.language is None:
            return READING_VERSION
        return f"{READING_VERSION} {rules.language} {splitter.VERSION} {rules.segmenter or ''}".strip()

    @property
    def key(self) -> Key:
        methods = {"reading": self._reading_method(), "tagging": tagging.VERSION}
        if any(map(hub_folders.is_named_as_table, self.paths)):
            methods["reading"] = f"{methods['reading']} columnar {columnar.VERSION}"
        if self.pipeline:
            methods["parsing"] = parsing.VERSION
            if self.pipeline.language != "en":
                methods["labels"] = tagging.LABELS_VERSION
        return Key(storage.digest(self.sources, self.rules, _TAGS_FORM), methods)

    def parsed_by(self, pipeline: Pipeline) -> "Texts":
        """The same files, to be annotated with this pipeline."""
        return replace(self, pipeline=pipeline, sources=storage.digest(self.sources, _PARSES_FORM, pipeline.checksum))

    def room_needed(self) -> float:
        """About how many bytes the corpus takes, with the unpacked copies of its sources while it is made."""
        needed = 0.0
        for path, stamp in self.paths.items():
            suffix, compression = files.suffixes(path)
            is_dump = path in self.languages
            is_packed = bool(compression) or archives.is_archive(path)
            is_bare_tar = suffix == ".tar" and not compression
            is_read_in_place = not is_packed or (is_dump and compression == ".bz2")
            unpacked_size = stamp.size * (_UNPACKED_PER_PACKED if is_packed and not is_bare_tar else 1)
            if not is_read_in_place:
                needed += unpacked_size
            text_size = unpacked_size * _likely_format(path, is_dump).text_share
            needed += text_size * (_PARSED_CORPUS_PER_TEXT if self.pipeline else _CORPUS_PER_TEXT)
        return needed

    def _work(self) -> int:
        """About how long reading takes, as the bytes of plain text that would take as long."""
        cost = max(_likely_format(path, mediawiki.is_named_as_dump(path)).cost for path in self.paths)
        return cost * (self.size + _FILE_BYTES * len(self.paths))

    def _local_workers(self, count: int) -> AbstractContextManager[Workers]:
        """Threads for a small job, and processes for a large one or for parsing, where Python's share is large."""
        if self.pipeline:
            # Each process would hold its own copy of the pipeline in a GPU's memory.
            count = 1 if self.pipeline.gpu else min(count, 1 + self.size // parsing.PIECE_CHARACTERS)
        if count > 1 and (self.pipeline or self._work() >= CLUSTER_BYTES):
            return local.processes(count)
        return local.threads(thread_count(self.size, self.paths, count))

    def build(self, folder: Path, workers: int, backend: Backend | None = None) -> Corpus:
        """Finish the corpus in `folder`, on the cluster `backend` or else on `workers` cores of this machine."""
        if not storage.holds(folder, CORPUS):
            meta = self.key.meta | {"sources": self.sources, "language": self.language}
            reading = replace(self.reading, language=self.language)
            # A cluster's workers start in another folder.
            paths = {path.absolute(): stamp for path, stamp in self.paths.items()} if backend else self.paths
            cluster = backend.start("prepare") if backend else self._local_workers(workers)
            with cluster as pool:
                steps.build(paths, reading, self.pipeline, self.rules, meta, folder, pool, self.passed_over)
        corpus = _announced(Corpus(folder))
        if not self.reading.whole_documents:  # or else the corpus has not counted its sentences
            losses.announce_share(corpus.summary["dropped"], corpus.summary["sentences"])
        return corpus


@dataclass(frozen=True)
class Parsed:
    """A corpus whose parses are to be tagged anew."""

    corpus: Corpus
    rules: TagRules
    is_other_language: bool = False  # known to have been parsed by a pipeline that isn't English

    @property
    def sources(self) -> str:
        return self.corpus.sources

    @property
    def language(self) -> str | None:
        return self.corpus.language

    @property
    def key(self) -> Key:
        methods = {**key_of(self.corpus).methods, "tagging": tagging.VERSION}
        methods.pop("phrases", None)  # parses hold single words
        if self.is_other_language or "labels" in methods or tiger.is_among(coverage.labels_of(self.corpus)):
            methods["labels"] = tagging.LABELS_VERSION
        return Key(storage.digest(self.sources, self.rules, _TAGS_FORM), methods)

    def room_needed(self) -> float:
        """The parses are shared through links, so only the shards take room."""
        return float(_SHARD_BYTES_PER_TOKEN * self.corpus.summary["words"])

    def build(self, folder: Path, workers: int, backend: Backend | None = None) -> Corpus:
        """Finish the corpus in `folder`, on the cluster `backend` or else on `workers` cores of this machine."""
        if not storage.holds(folder, CORPUS):
            faults = self.corpus.lend_parses(folder)
            if faults:
                raise faults[0]
            log.info("Tagging the parses that %s holds.", self.corpus.path)
            count = self.corpus.summary["shards"]
            dropped = Dropped()
            dropped.extend((self.corpus.annotation or {})["unread"])
            meta = self.key.meta | {"sources": self.sources, "language": self.language}
            local_workers = local.processes if workers > 1 and count >= _CLUSTER_SHARDS else local.threads
            cluster = backend.start("prepare") if backend else local_workers(workers)
            with cluster as pool:
                steps.tag(folder, count, dropped, self.rules, meta, pool)
        return _announced(Corpus(folder))


@dataclass(frozen=True)
class Combined:
    """Prepared corpora that fit together, to be made one in this order."""

    corpora: tuple[Corpus, ...]

    @property
    def key(self) -> Key:
        """Each corpus's methods are in the request, since they may differ. Those that all share are the whole's."""
        keys = [key_of(corpus) for corpus in self.corpora]
        request = storage.digest("combined", _COMBINED_FORM, [key.digest for key in keys])
        shared = set.intersection(*(set(key.methods.items()) for key in keys))
        return Key(request, dict(sorted(shared)))

    @property
    def sources(self) -> str:
        return self.key.request

    @property
    def language(self) -> str | None:
        return combining.language(self.corpora)

    def check_annotation(self, wanted: Annotation) -> None:
        """The corpora keep the tags that they have."""
        rules = (self.corpora[0].annotation or {}).get("rules")
        if wanted.annotate is not None or ("tags" in wanted.given and wanted.tags != rules):
            raise KaugError(
                "Prepared corpora are combined as they are. Leave --annotate and --tags out. "
                "If they are parsed, the result can then be tagged anew."
            )

    def room_needed(self) -> float:
        """The shards are shared through links, so only the vocabulary takes room."""
        return float(_VOCABULARY_BYTES_PER_ITEM * max(corpus.summary["items"] for corpus in self.corpora))

    def build(self, folder: Path, workers: int, backend: Backend | None = None) -> Corpus:
        """Finish the corpus in `folder`, on the cluster `backend` or else on `workers` cores of this machine."""
        if not storage.holds(folder, CORPUS):
            count, unread = combining.link(self.corpora, folder)
            meta = self.key.meta | {"sources": self.sources} | combining.meta(self.corpora, unread)
            with backend.start("prepare") if backend else local.threads(workers) as pool:
                steps.index(folder, count, unread, meta, pool)
        return _announced(Corpus(folder))


Material = Texts | Parsed | Combined  # all that has a key before it is built


@dataclass(frozen=True)
class Sentences:
    """Token lists held in Python. They can be read only once, so their key isn't known beforehand."""

    sentences: Iterable[Iterable[str]]
    given_language: str | None = None

    def build(self, folder: Path, workers: int) -> Corpus:
        """Make the corpus in `folder`, always on this machine, where the lists are."""
        folder.mkdir(exist_ok=True)
        count, checksum, dropped = shards.write_sentences(folder, self.sentences)
        language = self.given_language
        key = Key(storage.digest(SOURCES_FORM, checksum, *([language] if language else [])), {})
        if count and not language:
            language = detection.language_of(shards.opening_text(shards.shard_path(folder, 0), _SAMPLE_TOKENS))
        with local.threads(workers) as pool:
            steps.index(folder, count, dropped, key.meta | {"pretokenized": True, "language": language}, pool)
        return _announced(Corpus(folder))


def _announced(corpus: Corpus) -> Corpus:
    """Log the corpus's totals, and what was left out of it."""
    log.info("Corpus: {words:,} words in {sentences:,} sentences of {documents:,} documents.".format(**corpus.summary))
    if corpus.language not in (None, "en"):
        log.info("Its language is %r (see --language).", corpus.language)
    dropped = Dropped()
    for row in corpus.summary["dropped"]:
        dropped.add(row["reason"], row["first"], row["amount"])
    dropped.announce()
    coverage.warn(corpus)
    return corpus
