"""From what a user names as a lexicon to its graph: finding the file, telling its format, and caching what is read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from kaug.io import files, storage, tables
from kaug.knowledge import cache, fetching
from kaug.knowledge.graph import Graph, Size, size_of
from kaug.knowledge.lexicon import VERSION
from kaug.knowledge.links import Links, both_ways, spelled_in, synonym_group
from kaug.knowledge.readers import labels, lists, lmf, mythes, obo, omw, openthesaurus, packages, ppdb, skos, table
from kaug.knowledge.readers.source import LARGEST, Source
from kaug.knowledge.wordnet import bundle, synsets
from kaug.runtime.errors import KaugError
from kaug.runtime.memory import collector_paused
from kaug.settings.lexicons import WORDNET, Inline
from kaug.text.splitter import Splitter

_CACHED_FROM = 128 << 10  # bytes; a smaller file is read faster than its cache would be found

# In the order in which they are tried. The lists of words come last, since any text can pass for one.
FORMATS = {
    "lmf": lmf,
    "skos": skos,
    "obo": obo,
    "omw": omw,
    "ppdb": ppdb,
    "mythes": mythes,
    "table": table,
    "openthesaurus": openthesaurus,
}
_READERS: dict[str, Callable[[Source], Iterator[Links]]] = {name: module.read for name, module in FORMATS.items()} | {
    "groups": lists.read_groups,
    "neighbours": lists.read_neighbours,
    "antonyms": lists.read_antonyms,
}
HAND_MADE = {"table", "groups", "antonyms", "python"}  # the formats in which users write lexicons of their own


@dataclass(frozen=True)
class Named:
    """A lexicon's name taken apart: `obo:terms.txt` names a format and a file."""

    format: str | None
    path: str

    @classmethod
    def of(cls, name: str) -> "Named":
        prefix, colon, rest = name.partition(":")
        prefix = prefix.lower().replace("neighbors", "neighbours")
        if colon and prefix in _READERS and not files.expanded(name).exists():
            return cls(prefix, rest)
        return cls(None, name)

    def with_path(self, path: str) -> str:
        return f"{self.format}:{path}" if self.format else path


def with_format(name: str, format_name: str) -> str:
    """The name that reads a file in this format."""
    if Named.of(f"{format_name}:{name}").format is None:
        raise KaugError(f"There is no format {format_name!r} of lexicons. Choose from: {', '.join(_READERS)}.")
    return f"{format_name}:{name}"


def _format_of(source: Source) -> str:
    for name, module in FORMATS.items():
        if module.recognises(source):
            return name
    name_of_list = lists.format_of(source)
    if name_of_list is None:
        raise KaugError(f"{source.name} is in none of the formats of lexicons that kaug reads. {_how_to_name(source)}")
    return name_of_list


def _how_to_name(source: Source) -> str:
    return f"To name its format, write it as FORMAT:{source.name}, with one of: {', '.join(_READERS)}."


def _distinct(all_links: Iterable[Links]) -> list[Links]:
    """Without repeats, as when a file states a link from both ends, and without those that link nothing."""
    distinct = dict.fromkeys(
        links._replace(entries=tuple(links.entries), others=tuple(links.others)) for links in all_links
    )
    return [links for links in distinct if links.entries and links.others and len({*links.entries, *links.others}) > 1]


def _read(source: Source, format_name: str | None) -> dict[str, Any]:
    """A file's content, as the cache holds it."""
    format_name = format_name or _format_of(source)
    links = _distinct(_READERS[format_name](source))
    if not links:
        hint = (
            "Each line needs two or more words, as in: gem, jewel." if format_name == "groups" else _how_to_name(source)
        )
        raise KaugError(f"{source.name} holds no synonyms, read as {format_name}. {hint}")
    size = tuple(size_of(links))
    return {"format": format_name, "links": list(map(tuple, links)), "size": size, "dropped": source.dropped.rows()}


def _read_file(path: Path, named: Named, encoding: str | None) -> dict[str, Any]:
    archive = packages.archive_of(path)
    if archive is None:
        return _read(Source(path, named.path, encoding), named.format)
    with packages.unpacked(path, archive, LARGEST) as copy:
        return _read(Source(copy, named.path, encoding), named.format)


def file_of(path: Path) -> Path:
    """The file on the disk, where `path` may name a sheet of a workbook or a member of an archive."""
    return files.existing(packages.archive_of(path) or tables.file_of(path))


def _checksum(path: Path, named: Named, encoding: str | None) -> str:
    """The file's checksum, with whatever else decides which links are read from it."""
    file = file_of(path)
    if file.is_dir():
        raise KaugError(f"{named.path} is a folder. Name each lexicon in it with a --lexicon of its own.")
    parts = [files.checksum(file)]
    if encoding:
        parts.append(encoding)
    if path != file:
        parts.append(f"sheet {path.relative_to(file).as_posix()}")
    if named.format or lists.is_named_for_antonyms(path.name):
        parts.append(f"format {named.format or 'antonyms'}")
    return " ".join(parts)


def _in_language(links: list[Links], language: str | None, name: str) -> list[Links]:
    """Of a lexicon in several languages, only the links in the one that is wanted."""
    code_of = {tag: tag.partition("-")[0].lower() for tag in {each.language for each in links} if tag}
    codes = sorted(set(code_of.values()))
    if language is None or len(codes) < 2:
        return links
    if language not in codes:
        raise KaugError(f"{name} has words in {', '.join(codes)}, but none in {language}. Check --language.")
    return [each for each in links if each.language is None or code_of[each.language] == language]


def _respelled(all_links: list[Links], language: str | None) -> list[Links]:
    if not Splitter(language).has_own_spelling:
        return all_links
    spell = lru_cache(None)(partial(spelled_in, language))
    return [
        links._replace(entries=tuple(map(spell, links.entries)), others=tuple(map(spell, links.others)))
        for links in all_links
    ]


def _inline_links(rows: Inline) -> Iterator[Links]:
    for row in rows:
        words = [cell for cell in row if isinstance(cell, str)]
        weight = next((cell for cell in row if not isinstance(cell, str)), None)
        relation = labels.relation_named(words[2]) if len(words) == 3 else None
        if weight is not None and weight < 0:
            yield from both_ways(Links(words[:1], "antonym", words[1:2], weight=-weight))
        elif weight is None and relation is None:
            yield synonym_group(words)
        elif weight != 0:
            yield from both_ways(Links(words[:1], relation or "synonym", words[1:2], weight=weight))


def _graph(format_name: str, all_links: Iterable[Links], checksum: str) -> Graph:
    links = _distinct(all_links)
    return Graph(format_name, links, checksum, size_of(links), [])


@collector_paused()
def load(lexicon: str | Inline, language: str | None = None, encoding: str | None = None) -> Graph:
    """Read a file, a lexicon that `kaug fetch` got, or the rows that a user gave in Python."""
    if not isinstance(lexicon, str):
        return _graph("python", _respelled(list(_inline_links(lexicon)), language), storage.digest(lexicon))
    if lexicon == WORDNET:
        return _graph(WORDNET, synsets.links(synsets.english_members()), bundle.version())
    named = Named.of(lexicon)
    path = fetching.locate(named.path)
    checksum = _checksum(path, named, encoding)
    read = partial(_read_file, path, named, encoding)
    is_small = file_of(path).stat().st_size < _CACHED_FROM
    content = read() if is_small else cache.cached("graph", [VERSION, checksum, named.path], read)
    links = _in_language(list(map(Links._make, content["links"])), language, named.path)
    size = Size(*content["size"]) if len(links) == len(content["links"]) else size_of(links)
    return Graph(content["format"], _respelled(links, language), checksum, size, content["dropped"])
