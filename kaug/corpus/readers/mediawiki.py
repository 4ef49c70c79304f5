"""MediaWiki's XML dumps as sources. `kaug.corpus.wiki` finds their pages, and turns wikitext into prose."""

import re
from pathlib import Path

from kaug.corpus.readers.format import Format, Survey, Texts, opens_with
from kaug.corpus.sources import damage, endings, foreign, plan
from kaug.corpus.sources.contents import Seal
from kaug.corpus.sources.plan import Source, Span
from kaug.corpus.wiki import dumps
from kaug.runtime.dropped import Dropped
from kaug.settings.corpus import Reading

_OPENING = re.compile(foreign.BLANK_OPENING + dumps.OPENING)
_PAGE_END = re.compile(rb"</page>")


def is_index(name: str) -> bool:
    """Whether this is the list of offsets beside a multistream dump, which kaug has no need of."""
    return dumps.is_index(name)


def is_named_as_dump(path: Path) -> bool:
    """Wikimedia's names have `.xml` in the middle as well, as in `articles1.xml-p1p41242.bz2`."""
    return ".xml" in path.name.lower()


def bzip2_spans(path: Path, seal: Seal | None, findings: Dropped) -> list[Span] | None:
    """Byte ranges of a packed dump, or None for any other file.

    The cuts fall anywhere. Each span's reader finds the bzip2 blocks, and in them the pages, that begin in its range.
    """
    name = str(path)
    head = dumps.packed_head(path)
    if dumps.has_lost_its_opening(path, head):
        findings.add(damage.DUMP_STRETCH, f"{name} at byte 0")
    elif not _OPENING.match(head):
        return None
    if dumps.ends_early(head, dumps.packed_tail(path)):
        findings.add(damage.CUT_DUMP, name)
    size = path.stat().st_size
    namespaces = dumps.namespaces(head)
    spans = []
    for start in range(0, size, plan.PART_BYTES):
        stop = min(size, start + plan.PART_BYTES)
        spans.append(Span(name, name, start, stop, "mediawiki.bz2", origin=0, namespaces=namespaces, seal=seal))
    return spans


def _split(source: Source, survey: Survey) -> list[Span]:
    if dumps.ends_early(source.head, source.last_bytes(endings.TAIL_BYTES)):
        survey.findings.add(damage.CUT_DUMP, source.name)
    namespaces = dumps.namespaces(source.first_bytes(dumps.HEAD_BYTES))
    return [span._replace(namespaces=namespaces) for span in source.spans(FORMAT.name, _PAGE_END)]


def _read(span: Span, reading: Reading, dropped: Dropped) -> Texts:
    from kaug.corpus.wiki import articles  # its many patterns take long to compile, and only a dump needs them

    texts = articles.read(span, dropped)
    damage.check(dropped.rows(), reading.allow_damaged)
    return Texts(texts, wrapped=[False] * len(texts), documents=len(texts))


FORMAT: Format = Format(
    "mediawiki", recognises=opens_with(dumps.OPENING), split=_split, read=_read, cost=3, text_share=0.15
)
