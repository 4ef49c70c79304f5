"""What a format's module provides, and the pieces that it can build on."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import IO, NamedTuple

from kaug.corpus.sources import contents, damage, endings, foreign
from kaug.corpus.sources.contents import Content
from kaug.corpus.sources.foreign import Findings
from kaug.corpus.sources.plan import Source, Span
from kaug.io import decoding
from kaug.runtime.dropped import Dropped
from kaug.runtime.errors import KaugError
from kaug.settings.corpus import Reading
from kaug.text.wrapping import looks_wrapped

LONGEST_RECORD = 1 << 30  # bytes

SourceTest = Callable[[Source], bool]


class Texts(NamedTuple):
    """What a span holds, ready to be tokenised."""

    texts: list[str]
    wrapped: list[bool]  # for each text, whether its sentences run on over line ends
    documents: int  # how many begin in the span

    @classmethod
    def of_running_text(cls, text: str, span: Span, reading: Reading) -> "Texts":
        """For a format in which a file is one document, of which a span holds a stretch."""
        return cls([text], [_is_wrapped(text, reading)], documents=1 if span.is_first else 0)

    @classmethod
    def of_documents(cls, texts: list[str], reading: Reading) -> "Texts":
        """For a format in which a span holds whole documents."""
        return cls(texts, [_is_wrapped(text, reading) for text in texts], documents=len(texts))


def _is_wrapped(text: str, reading: Reading) -> bool:
    if reading.wrapped is not None:
        return bool(reading.wrapped)
    return not reading.pretokenized and looks_wrapped(text)


def decoded(span: Span, encoding: str | None, dropped: Dropped) -> str:
    """The span's bytes as text."""
    if span.size > LONGEST_RECORD:
        raise KaugError(f"{span.name} has a record of over 1 GiB. Split it into several.")
    with contents.unedited(span.path, span.seal) as file:
        file.seek(span.start)
        data = file.read(span.size)
    if len(data) < span.size:
        raise contents.EditedSourceError.of(span.name)
    return decoding.decode(data, encoding, span.name, dropped)


def read_running_text(span: Span, reading: Reading, dropped: Dropped) -> Texts:
    """All of the span, as it stands."""
    return Texts.of_running_text(decoded(span, reading.encoding, dropped), span, reading)


def opens_with(pattern: bytes) -> SourceTest:
    """A test of whether a source begins with this regular expression, after any byte order mark and white space."""
    opening = re.compile(foreign.BLANK_OPENING + pattern)
    return lambda source: opening.match(source.head) is not None


@dataclass(frozen=True)
class Survey:
    """Where a format puts what it learns and makes while it cuts a source."""

    findings: Findings  # the count of what is left out or damaged
    spool: Path  # a scratch file for copies of sources that can't be read in place
    spool_file: IO[bytes]  # the same, open for writing at its end

    @contextmanager
    def spooled(self) -> Iterator[Content]:
        """All that has been written to the spool."""
        self.spool_file.flush()
        with self.spool.open("rb") as file:
            yield Content(file)


def _never(source: Source) -> bool:
    return False


@dataclass(frozen=True)
class Format:
    """How files of one format are recognised, cut into spans, and read. The defaults are those of plain text.

    Attributes:
        name: What the format's spans hold in `Span.layout`. It has no dot.
        suffixes: A file with one of these lower-case suffixes has the format.
        recognises: Whether a source has the format for certain, whatever its suffix. See `opens_with`.
        resembles: Whether a source seems to have the format. It is asked only if no format is certain.
        record_end: Spans are cut only after a match of this. Without it, they are cut between paragraphs or lines.
        is_cut_short: Whether a source breaks off in a record. It is then refused, unless the user allows damage.
        split: Makes the spans, if `record_end` and `is_cut_short` aren't enough. It may return None to pass a
            source on to the next format.
        read: Gives a span's texts, and counts what it leaves out. It runs on a worker, and sees no other span.
        cost: The work that a byte takes, where one of plain text takes 1. Costly sources are read by processes.
        text_share: The share of its bytes that are text, on the low side. It tells how much disk a corpus needs.
    """

    name: str
    _: KW_ONLY
    suffixes: tuple[str, ...] = ()
    recognises: SourceTest = _never
    resembles: SourceTest = _never
    record_end: re.Pattern[bytes] | None = None
    is_cut_short: SourceTest = _never
    split: Callable[[Source, Survey], list[Span] | None] | None = None
    read: Callable[[Span, Reading, Dropped], Texts] = read_running_text
    cost: int = 1
    text_share: float = 1.0

    def check_ending(self, source: Source, findings: Findings) -> None:
        """Count the source as damaged if its last bytes show that it is cut short."""
        if endings.ends_in_zeros(source) or self.is_cut_short(source):
            findings.add(damage.CUT_FILE, source.name)

    def cut(self, source: Source, findings: Findings) -> list[Span]:
        """The spans of a source, for a format without a `split` of its own."""
        self.check_ending(source, findings)
        return source.spans(self.name, self.record_end)
