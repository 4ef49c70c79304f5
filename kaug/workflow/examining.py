"""Telling which of the `inputs` a user has given, and for files, their checksums and their language."""

import glob
import os
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

from kaug.corpus import combining, sampling
from kaug.corpus.sources import finding, token_lists
from kaug.corpus.store import CORPUS, Corpus
from kaug.corpus.wiki import dumps
from kaug.io import files, storage
from kaug.runtime.dropped import Dropped
from kaug.runtime.errors import KaugError
from kaug.settings.choices.language_codes import without_region
from kaug.settings.corpus import Reading
from kaug.text import detection
from kaug.workflow.inputs import SOURCES_FORM, Combined, Sentences, Texts, thread_count
from kaug.workflow.resuming.checksums import Checksum, kept_for_successors

Source = files.PathLike | Iterable[files.PathLike | Corpus] | Iterable[Iterable[str]]

_TEXT_PER_COMPRESSED = 4  # how far text usually expands
_SPLITTING_SETTINGS = ("language", "keep_case", "keep_hyphens")  # in a hash only if they are not at their defaults


def _request_hash(reading: Reading, contents: list[tuple[str, tuple[str, str]]]) -> str:
    """A hash of the settings, and of each file's checksum and suffixes.

    `allow_damaged` is no part of it, so that a run that met damage can go on with that flag.
    """
    fields = reading.text_field
    options = {
        "pretokenized": bool(reading.pretokenized),
        "text_field": fields[0] if len(fields) == 1 else fields,
        "wrapped": None if reading.wrapped is None else bool(reading.wrapped),
        "encoding": reading.encoding,
        "whole_documents": bool(reading.whole_documents),
    }
    options |= {name: value for name, value in reading.changed().items() if name in _SPLITTING_SETTINGS}
    return storage.digest("prepare", SOURCES_FORM, options, contents)


def _dump_languages(paths: list[Path], allow_damaged: bool) -> dict[Path, str]:
    languages = {path: dumps.language(path, allow_damaged) for path in paths}
    return {path: language for path, language in languages.items() if language}


def _find_language(sizes: dict[Path, int], declared: dict[Path, str], reading: Reading) -> str | None:
    """The language that dumps declare for most of the bytes, or else the one that is detected in a sample."""
    bytes_in: Counter[str] = Counter()
    for path, tag in declared.items():
        bytes_in[without_region(tag)] += sizes[path]
    for language, size in bytes_in.items():
        if 2 * size > sum(sizes.values()):
            return language
    return detection.language_of(sampling.text(sizes, reading))


def _check_splitting(corpus: Corpus, reading: Reading) -> None:
    """A prepared corpus can't be split again, so settings that ask for another splitting are refused."""
    has = {
        "language": corpus.language or "en",
        "keep_case": corpus.pretokenized or corpus.splitter.keep_case,
        "keep_hyphens": corpus.pretokenized or corpus.splitter.keep_hyphens,
    }
    for name, value in reading.changed().items():
        if name in has and value != has[name]:
            option = "--" + name.replace("_", "-") + (f" {value}" if name == "language" else "")
            raise KaugError(f"{corpus.path} was not prepared with {option}. Leave that out, or give the sources.")


def _texts(paths: list[Path], passed_over: Dropped, reading: Reading, workers: int, checksum: Checksum) -> Texts:
    stamps = {path: files.stamp(path) for path in paths}
    size = 0
    for path, stamp in stamps.items():
        _, compression = files.suffixes(path)
        size += stamp.size * (_TEXT_PER_COMPRESSED if compression else 1)
    languages = _dump_languages(paths, reading.allow_damaged)
    threads = thread_count(size, paths, workers)
    with kept_for_successors(checksum) as checksum_of, ThreadPoolExecutor(threads) as pool:
        checksums = list(pool.map(checksum_of, paths) if threads > 1 else map(checksum_of, paths))
    contents = list(zip(checksums, map(files.suffixes, paths), strict=True))
    sizes = {path: stamp.size for path, stamp in stamps.items()}
    language = reading.language or _find_language(sizes, languages, reading)
    return Texts(stamps, reading, _request_hash(reading, contents), size, languages, passed_over, language)


def _corpora_of(entry: files.PathLike | Corpus) -> list[Corpus]:
    """The corpus that an entry is or names, or those of a glob that matches only corpora. Otherwise there are none."""
    if isinstance(entry, Corpus):
        return [entry]
    if not isinstance(entry, str | os.PathLike):
        return []
    name = os.path.expanduser(entry)  # noqa: PTH111
    matches = [name] if os.path.lexists(name) else glob.iglob(name)  # noqa: PTH207
    paths = []
    for match in matches:
        if storage.format_of(Path(match)) != CORPUS.name:
            return []
        paths.append(match)
    return list(map(Corpus, sorted(paths)))


def _prepared(entries: list[Any], reading: Reading) -> Corpus | Combined | None:
    """The entries as one corpus, if they are all corpora. One that is named twice counts once, as a file does."""
    by_path: dict[Path, Corpus] = {}
    for entry in entries:
        corpora = _corpora_of(entry)
        if not corpora:
            return None
        by_path |= {corpus.path.resolve(): corpus for corpus in corpora}
    corpora = list(by_path.values())
    for corpus in corpora:
        _check_splitting(corpus, reading)
    if len(corpora) == 1:
        return corpora[0]
    combining.check(corpora)
    return Combined(tuple(corpora))


def examine(
    source: Source, reading: Reading, workers: int, checksum: Checksum = files.checksum
) -> Corpus | Combined | Texts | Sentences:
    """Tell prepared corpora, paths and token lists apart."""
    if isinstance(source, Corpus):
        _check_splitting(source, reading)
        return source
    if not isinstance(source, os.PathLike | Iterable):
        raise KaugError(f"The source must be paths, a corpus or lists of tokens, not {source!r:.60}.")
    token_lists.check_source(source)
    # Only the first entry tells paths from sentences, and a generator can give it only once.
    entries: Any = iter([source] if isinstance(source, str | os.PathLike) else source)
    first: Any = next(entries, [])
    if not isinstance(first, str | os.PathLike | Corpus):
        return Sentences(chain([first], entries), reading.language)
    given: list[Any] = [first, *entries]
    if prepared := _prepared(given, reading):
        return prepared
    passed_over = Dropped()
    paths = finding.find([entry.path if isinstance(entry, Corpus) else entry for entry in given], passed_over)
    if not paths:
        raise finding.no_files_error(given[0])
    return _texts(paths, passed_over, reading, workers, checksum)
