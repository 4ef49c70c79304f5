"""Labelled documents: a folder a class, an archive of such folders, CSV, TSV or JSON Lines."""

import csv
import io
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.parser import HeaderParser
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import orjson

from kaug import files, tables
from kaug.corpus import sources
from kaug.corpus.plan import Dropped
from kaug.errors import KaugError

LARGEST_COLLECTION = 2 << 30  # bytes; the documents are held in memory


class Labelled(NamedTuple):
    name: str
    label: str
    text: str


@dataclass(frozen=True)
class Fields:
    """The columns or keys to read; by default, the first that has a usual name."""

    text: str | None = None
    label: str | None = None

    def among(self, names: Iterable[str]) -> tuple[int | None, ...]:
        """Where the name, the label and the text are."""
        plain = [name.strip().lower() for name in names]
        choices = [
            ["id", "name"],
            [self.label] if self.label else ["label", "class", "category", "target", "topic"],
            [self.text] if self.text else ["text", "document", "content", "body", "sentence"],
        ]
        return tuple(next((plain.index(n.lower()) for n in some if n.lower() in plain), None) for some in choices)


def _no_fields(path: Path, names: Iterable[str]) -> KaugError:
    return KaugError(
        f"{path} needs fields named text and label, but has: {', '.join(names):.200}. "
        "Add a header, or name them with --text-field and --label-field."
    )


def _contents(path: Path) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """The files under a folder or in an archive, which `path` may go on into."""
    root = next((parent for parent in path.parents if parent.is_file()), None) or files.existing(path)
    room = LARGEST_COLLECTION
    for file in sources.find([root]):
        with file.open("rb") as raw, files.unpacking(file):
            for name, stream in sources.members(raw, file.as_posix()):
                if PurePosixPath(name).is_relative_to(path):
                    blocks = []
                    while room >= 0 and (block := stream.read(1 << 16)):
                        blocks.append(block)
                        room -= len(block)
                    if room < 0:
                        raise KaugError(f"{path} holds over {LARGEST_COLLECTION >> 30} GB of documents, the limit.")
                    yield PurePosixPath(name).relative_to(path).parts, b"".join(blocks)


def _folders(path: Path, dropped: Dropped) -> Iterator[Labelled]:
    found = sorted(_contents(path))
    depths = [len(parts) for parts, _ in found if len(parts) > 1]
    if not depths:
        raise KaugError(f"{path} has no folders of documents. Put each class's files in a folder of its name.")
    above = statistics.mode(depths) - 2
    tops = sorted({parts[:above] for parts, _ in found if len(parts) == above + 2})
    if len(tops) > 1:
        choices = ", ".join(str(path.joinpath(*top)) for top in tops[:4])
        raise KaugError(f"{path} holds several sets of class folders. Name one: {choices}.")
    for parts, data in found:
        text, name = files.decode(data)[0], "/".join(parts[above:])
        if len(parts) < above + 2 or parts[:above] != tops[0]:
            dropped.add("files skipped: outside the class folders", "/".join(parts))
        elif files.is_binary(text):
            dropped.add("files skipped: not text", name)
        else:
            yield Labelled(name, parts[above], text)


def _json_records(text: str, path: Path, fields: Fields) -> Iterator[tuple[int, list[Any]]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                record = {**orjson.loads(line)}
            except (orjson.JSONDecodeError, TypeError) as error:
                raise KaugError(f"{path}, line {number}, is not a JSON object. JSON Lines has one a line.") from error
            places, values = fields.among(record), list(record.values())
            if None in places[1:]:
                raise _no_fields(Path(f"{path}, line {number},"), record)
            yield number, [None if place is None else values[place] for place in places]


def _table_records(text: str, path: Path, fields: Fields) -> Iterator[tuple[int, list[Any]]]:
    csv.field_size_limit(LARGEST_COLLECTION - 1)
    lines = io.StringIO(text, newline="").readlines()
    headers = (
        (at, mark, cells)
        for at, line in enumerate(lines[:50])
        for mark in tables.SEPARATORS[:-1]
        if None not in fields.among(cells := next(csv.reader([line], delimiter=mark, skipinitialspace=True), []))[1:]
    )
    start, mark, header = next(headers, (0, "", []))
    if not header:
        raise _no_fields(path, [line.strip() for line in lines if line.strip()][:1])
    places, body = fields.among(header), lines[start + 1 :]
    # TSV is often written without quoting, and then a text may well begin with a quotation mark.
    cells = [cell.rstrip("\r\n") for line in body if '"' in line and mark == "\t" for cell in line.split(mark)]
    whole = all(line.count(mark) == len(header) - 1 for line in body if line.strip())
    bare = whole and any(cell.startswith('"') and not cell.endswith('"') for cell in cells)
    quoting: Any = csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL
    reader = csv.reader(body, delimiter=mark, quoting=quoting, skipinitialspace=True, strict=True)
    number = start + 2
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and cells != header:
                if any(map(str.strip, cells[len(header) :])) or len(cells) <= max(place or 0 for place in places):
                    raise csv.Error(f"{len(cells)} cells under a header of {len(header)}")
                yield number, [None if place is None else cells[place] for place in places]
            number = start + 2 + reader.line_num
    except csv.Error as error:
        raise KaugError(f"{path}, line {number}: {error}. Quote any text that holds {mark!r} or a quote.") from error


def _records(path: Path, fields: Fields, dropped: Dropped) -> Iterator[Labelled]:
    content = tables.text(path, LARGEST_COLLECTION)
    is_json = files.suffixes(path)[0] in {".json", ".jsonl", ".ndjson"} or content[:100].lstrip().startswith("{")
    records = _json_records if is_json else _table_records
    for count, (line, (name, label, text)) in enumerate(records(content, path, fields), 1):
        if not isinstance(text, str | None) or isinstance(label, list | dict):
            raise KaugError(f"{path}, line {line}: the text must be a string, and the label a single value.")
        if label is None or not str(label).strip():
            dropped.add("records skipped: no label", f"{path}, line {line}")
        else:
            yield Labelled(str(count if name in (None, "") else name).strip(), str(label).strip(), text or "")


def subject_and_body(post: str) -> str:
    """A news post or a mail without its headers, but for the subject."""
    message = HeaderParser().parsestr(post)
    return f"{message.get('subject', '')}\n{message.get_payload()}"


def read(path: files.PathLike, fields: Fields, dropped: Dropped) -> list[Labelled]:
    """In name order for folders and archives. A record is named by its id, or else by its number, from 1."""
    path = Path(path).expanduser()
    is_table = path.is_file() and not sources.is_archive(path)
    documents = list(_records(path, fields, dropped) if is_table else _folders(path, dropped))
    if not documents:
        raise KaugError(f"{path} holds no labelled documents.")
    return documents
