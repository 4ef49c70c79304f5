"""Small tables as people save them: any common separator, line end, encoding and comment lines."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from kaug import files
from kaug.errors import KaugError

LARGEST_TABLE = 256 << 20  # bytes
SEPARATORS = "\t;,| "  # the first wins a tie; the space stands for any run of white space


class Row(NamedTuple):
    line: int
    cells: list[str]


def as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def text(path: files.PathLike, limit: int = LARGEST_TABLE) -> str:
    with files.reading(path) as file:
        data = b"".join(islice(iter(lambda: file.read(1 << 20), b""), 1 + (limit >> 20)))
    if len(data) > limit:
        raise KaugError(f"{path} is over the limit of {limit >> 20:,} MB for such a table. Check the path.")
    content = files.decode(data)[0]
    if files.is_binary(content):
        raise KaugError(f"{path} is not a text file. If it is a spreadsheet, save it as CSV.")
    return content


def lines(path: files.PathLike) -> list[tuple[int, str]]:
    """The numbered lines of a text file, without blank ones and comments."""
    numbered = enumerate(text(path).splitlines(), 1)
    return [(number, line) for number, line in numbered if line.strip() and not line.lstrip(' "').startswith("#")]


def _split(numbered: list[tuple[int, str]], separator: str, path: files.PathLike) -> Iterator[Row]:
    for number, line in numbered:
        try:
            spaced = " ".join(line.split()) if separator == " " else line
            cells = [cell.strip() for cell in next(csv.reader([spaced], delimiter=separator, skipinitialspace=True))]
        except csv.Error as error:
            raise KaugError(f"{path}, line {number}, is no row of a table: {error}.") from error
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(number, cells)


def rows(path: files.PathLike, fits: Callable[[list[str]], bool]) -> list[Row]:
    """The rows that aren't empty, split at the separator that makes the most of them fit."""
    numbered = lines(path)
    sample = numbered[:1000]
    fitting = {mark: sum(fits(row.cells) for row in _split(sample, mark, path)) for mark in SEPARATORS}
    # Spaces also occur inside cells and after separators, so they must do clearly better.
    fitting[" "] //= 2 if any(fitting[mark] for mark in SEPARATORS[:-1]) else 1
    return list(_split(numbered, max(fitting, key=fitting.__getitem__), path))


def write(path: files.PathLike, lines: Iterable[Iterable[object]]) -> None:
    """A table with commas if the name says .csv, else with tabs. Text stays text in a spreadsheet."""
    with files.writing(path) as file:
        stream = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
        table = csv.writer(stream, delimiter="," if files.suffixes(path)[0] == ".csv" else "\t", lineterminator="\n")
        table.writerows([as_text(cell) if isinstance(cell, str) else cell for cell in line] for line in lines)
        stream.detach()
