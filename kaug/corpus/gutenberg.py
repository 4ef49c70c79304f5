"""Finding a Project Gutenberg book between its licence header and footer."""

import mmap
import re
from collections.abc import Iterator

_MENTIONS = re.compile(b"GUTENBERG"), re.compile(b"Gutenberg")
_START = re.compile(
    rb"\W{0,8}START OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG(?:[^*]{0,300}\*{3}|[^\r\n]*)", re.I
)
_END = re.compile(rb"\W{0,8}END OF (?:TH(?:E|IS) )?(?:COPYRIGHTED )?PROJECT GUTENBERG", re.I)
_OLD_START = re.compile(rb"\*END[* ]THE SMALL PRINT![^\r\n]*")  # until 2003 the whole licence came first
_CREDIT = re.compile(
    rb"\s*(?:This e-?(?:text|book) was |E-?text )?(?:produced|prepared|transcribed) by"
    rb"[^\r\n]{0,200}(?:(?:\r\n|\r(?!\n)|\n)[^\r\n]{1,100}){0,6}(?=\r\n\r\n|\n\n|\r\r)",
    re.I,
)
HEADER_BYTES = 1 << 15
_STRIDE = 4 << 20


def _mentions(data: mmap.mmap, start: int, stop: int) -> Iterator[int]:
    for at in range(start, stop, _STRIDE):
        end = min(stop, at + _STRIDE + 8)
        yield from sorted(found.start() for word in _MENTIONS for found in word.finditer(data, at, end))
        if end < stop:
            data.madvise(mmap.MADV_DONTNEED)  # or a large file's pages would all count as this process's memory


def bodies(data: mmap.mmap, start: int, stop: int) -> list[tuple[int, int]]:
    """The byte range of each book in `data[start:stop]`, or none if it isn't from Project Gutenberg."""
    head = min(stop, start + HEADER_BYTES)
    if not any(word.search(data, start, head) for word in _MENTIONS):
        return []
    old = _OLD_START.search(data, start, head)
    opened, found = old.end() if old else None, []
    for mention in _mentions(data, start, stop):
        near = max(start, mention - 60)
        line = max(near - 1, data.rfind(b"\n", near, mention), data.rfind(b"\r", near, mention)) + 1
        if marker := _START.match(data, line, stop):
            if opened is not None and opened > head:  # the book before has no footer
                found.append((opened, line))
            opened = (_CREDIT.match(data, marker.end(), stop) or marker).end()
        elif opened is not None and line >= opened and _END.match(data, line, stop):
            found.append((opened, line))
            opened = None
    return found if opened is None else [*found, (opened, stop)]
