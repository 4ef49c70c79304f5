"""Finding a Project Gutenberg book between its licence header and footer."""

import mmap
import re

_MENTION = re.compile(rb"G(?:UTENBERG|utenberg)")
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


def bodies(data: bytes | mmap.mmap, start: int, stop: int) -> list[tuple[int, int]]:
    """The byte range of each book in `data[start:stop]`, or none if it isn't from Project Gutenberg."""
    head = min(stop, start + HEADER_BYTES)
    if not _MENTION.search(data, start, head):
        return []
    old = _OLD_START.search(data, start, head)
    opened, found = old.end() if old else None, []
    for mention in _MENTION.finditer(data, start, stop):
        near = max(start, mention.start() - 60)
        line = max(near - 1, data.rfind(b"\n", near, mention.start()), data.rfind(b"\r", near, mention.start())) + 1
        if marker := _START.match(data, line, stop):
            if opened is not None and opened > head:  # the book before has no footer
                found.append((opened, line))
            opened = (_CREDIT.match(data, marker.end(), stop) or marker).end()
        elif opened is not None and line >= opened and _END.match(data, line, stop):
            found.append((opened, line))
            opened = None
    return found if opened is None else [*found, (opened, stop)]
