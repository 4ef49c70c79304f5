"""Splitting texts of any script into sentences of token ids."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import regex
from numpy.typing import NDArray

from kaug.jit import strings
from kaug.text import characters, elision, scanner, segmenter, sentences
from kaug.text.splitter import DEFAULT, Splitter

Ids = NDArray[np.uint32]

SENTENCE_BREAK = 0  # the id after each sentence

# The characters of each of the scanner's classes. One that is in several gets the last.
_WHITE_SPACE_CLASSES = {scanner.SPACE: characters.SPACES, scanner.NEWLINE: characters.LINE_ENDS}
_RAW_TEXT_CLASSES = {
    scanner.LETTER: characters.LETTERS,
    scanner.CAPITAL: characters.CAPITALS,
    scanner.IDEOGRAPH: characters.IDEOGRAPHS,
    scanner.DIGIT: characters.DIGITS,
    scanner.MARK: characters.MARKS,
    scanner.FULL_STOP: characters.FULL_STOPS,
    scanner.EXCLAMATION: "!?",
    scanner.PERIOD: ".",
    scanner.COMMA: ",",
    scanner.QUOTE: characters.QUOTES,
    scanner.APOSTROPHE: characters.APOSTROPHES,
    **_WHITE_SPACE_CLASSES,
}
_CODE_POINTS = 0x40000  # no letter lies beyond Unicode's first four planes

_FIRST_TABLE_BITS = 18  # the hash table starts small enough for the processor's cache, and grows if it must
_SPELLING_BYTES_PER_SLOT = 16


@dataclass(frozen=True)
class Encoded:
    """Several texts as one run of token ids."""

    ids: Ids  # with a `SENTENCE_BREAK` after each sentence
    spellings: list[str]  # by id; that of the break is empty
    ends: NDArray[np.uint32]  # where each text ends in `ids`
    overlong: int = 0  # how many words were left out for their length

    def ids_of_whole_texts(self) -> Ids:
        """The ids with a break only at the end of each text, so that a text is one sentence."""
        kept = self.ids != SENTENCE_BREAK
        kept[self.ends[self.ends > 0] - 1] = True
        return np.asarray(self.ids[kept])


def _own_classes(splitter: Splitter) -> dict[int, str]:
    """The characters that this splitter puts in another class than the default does."""
    language = splitter.language or ""
    members_of = {
        scanner.LETTER: characters.IDEOGRAPHS if splitter.segmenter else None,
        scanner.HYPHEN: characters.HYPHENS if splitter.keep_hyphens else None,
        scanner.MARK: characters.MARKS_OF.get(language),
        scanner.APOSTROPHE: characters.BETWEEN_LETTERS_OF.get(language),
        scanner.COMMA: characters.BETWEEN_DIGITS_OF.get(language),
        scanner.EXCLAMATION: characters.SENTENCE_ENDS_OF.get(language),
    }
    return {char_class: members for char_class, members in members_of.items() if members}


@functools.cache
def _character_classes(pretokenized: bool, splitter: Splitter) -> scanner.Bytes:
    """The scanner's class for each code point. In pretokenized text, all but white space counts as a letter."""
    every_character = np.arange(_CODE_POINTS, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    classes = np.full(_CODE_POINTS, scanner.LETTER if pretokenized else scanner.OTHER, np.uint8)
    members_of = _WHITE_SPACE_CLASSES if pretokenized else _RAW_TEXT_CLASSES
    for char_class, members in [*members_of.items(), *_own_classes(splitter).items()]:
        for run in regex.finditer(f"[{members}]+", every_character, regex.VERSION1):
            classes[run.start() : run.end()] = char_class
    return classes


def _joined_utf8(texts: Sequence[str]) -> tuple[scanner.Bytes, NDArray[np.int64]]:
    """The texts as the scanner takes them, each with a line feed after it, and where each one ends."""
    pieces = [text.encode(errors="replace") for text in texts]
    utf8 = np.frombuffer(b"\n".join([*pieces, b"\n" * strings.PADDING]), np.uint8)
    return utf8, np.cumsum([len(piece) + 1 for piece in pieces], dtype=np.int64)


def _ids_and_spellings(utf8: scanner.Bytes, spans: scanner.Offsets) -> tuple[Ids, list[str]]:
    """Each span's id, and the spellings by id."""
    ids = np.empty(len(spans), np.uint32)
    slots = 1 << min(_FIRST_TABLE_BITS, (2 * len(spans)).bit_length())
    while True:
        spellings = np.empty(_SPELLING_BYTES_PER_SLOT * slots, np.uint8)
        written = scanner.assign_ids(utf8, spans, ids, np.zeros((slots, 2), np.uint32), spellings)
        if written != scanner.TABLE_FULL:
            lines = "\n" + spellings[:written].tobytes().decode()  # the first, empty line is the break's
            return ids, lines.split("\n")[:-1]
        slots *= 4


def _numbered(lines: str) -> tuple[Ids, list[str]]:
    """An id for each line, the same for equal ones and 0 for an empty one, and the distinct lines by id."""
    utf8, [end] = _joined_utf8([lines])
    stops = np.flatnonzero(utf8[:end] == ord("\n"))
    starts = np.append(0, stops[:-1] + 1)
    return _ids_and_spellings(utf8, np.stack([starts, stops], axis=1).astype(np.uint32))


def _scan(
    texts: Sequence[str], wrapped: Sequence[bool], pretokenized: bool, splitter: Splitter
) -> tuple[Encoded, scanner.Bytes, scanner.Offsets]:
    """The scanner's tokens as they are written, the bytes that it read, and each token's span in them."""
    if splitter.segmenter and splitter.language:
        texts = segmenter.with_boundaries(list(texts), splitter.language)
    utf8, text_ends = _joined_utf8(texts)
    joins_lines = np.zeros(len(texts), np.bool_) if pretokenized else np.array(wrapped, np.bool_)
    classes = _character_classes(pretokenized, splitter)
    spans = np.empty((len(utf8), 2), np.uint32)  # room for the worst case; pages that stay unused cost nothing
    ends = np.empty(len(texts), np.uint32)
    span_count, overlong = scanner.scan(utf8, text_ends, joins_lines, classes, splitter.language is None, spans, ends)
    spans = spans[:span_count]
    ids, spellings = _ids_and_spellings(utf8, spans)
    return Encoded(ids, spellings, ends, overlong), utf8, spans


def _without_false_ends(encoded: Encoded, utf8: scanner.Bytes, spans: scanner.Offsets, splitter: Splitter) -> Encoded:
    """Join the sentences that the scanner parted at an abbreviation, at an ordinal, or before a word in lower case."""
    ids = encoded.ids
    breaks = np.flatnonzero(ids == SENTENCE_BREAK)
    breaks = breaks[spans[breaks, 0] > 0]
    breaks = breaks[~np.isin(breaks + 1, encoded.ends)]  # a text's last word may have been left out for its length
    if not len(breaks):
        return encoded
    goes_on, takes_period = sentences.false_ends(ids[breaks - 1], ids[breaks + 1], encoded.spellings, splitter)

    marks = spans[breaks, 0]
    is_period = utf8[marks] == ord(".")
    follows_word = marks == spans[breaks - 1, 1]
    stands_alone = is_period & (utf8[marks - 1] == ord(" "))  # as in tokenised text, which may be all lower case
    false_ends = breaks[(goes_on & ~stands_alone) | (takes_period & is_period & follows_word)]
    ends = encoded.ends - np.searchsorted(false_ends, encoded.ends).astype(np.uint32)
    return replace(encoded, ids=np.delete(ids, false_ends), ends=ends)


def _with_elisions_parted(encoded: Encoded, language: str | None) -> Encoded:
    """Replace each token such as `l'homme` by its parts. Only the distinct spellings are examined."""
    if language not in elision.LANGUAGES:
        return encoded
    find_parts = elision.pattern(language).findall
    parts = [find_parts(word) if "'" in word or "’" in word else [word] for word in encoded.spellings]
    part_ids, spellings = _numbered("\n".join(itertools.chain.from_iterable(parts)))
    part_counts = np.fromiter(map(len, parts), np.intp)  # by old id
    part_stops = np.cumsum(part_counts)  # in `part_ids`

    counts = part_counts[encoded.ids]
    stops = np.cumsum(counts)  # of each old token, among the new ones
    positions = np.repeat(part_stops[encoded.ids] - stops, counts) + np.arange(counts.sum())
    ends = np.append(0, stops)[encoded.ends].astype(np.uint32)
    return Encoded(part_ids[positions], spellings, ends, encoded.overlong)


def encode_words(texts: Sequence[str], pretokenized: bool, splitter: Splitter = DEFAULT) -> Encoded:
    """Split texts into words as `encode` does, but keep them as they are written. Sentence ends are only rough."""
    splitter = DEFAULT if pretokenized else splitter
    encoded, _, _ = _scan(texts, [False] * len(texts), pretokenized, splitter)
    return _with_elisions_parted(encoded, splitter.language)


def encode(texts: Sequence[str], wrapped: Sequence[bool], pretokenized: bool, splitter: Splitter = DEFAULT) -> Encoded:
    """Split texts into sentences and words.

    `wrapped` says for each text whether its sentences run on over line ends. Pretokenized text has a sentence a line,
    and its tokens are kept as written. Raw text is split and spelled as `splitter` says.
    """
    if pretokenized:
        return encode_words(texts, pretokenized)
    encoded, utf8, spans = _scan(texts, wrapped, pretokenized, splitter)
    if splitter.language:
        encoded = _without_false_ends(encoded, utf8, spans, splitter)
        encoded = _with_elisions_parted(encoded, splitter.language)
    del utf8, spans  # to lower the peak of memory

    # Only the distinct spellings are folded. Those that become the same, such as `The` and `the`, share a new id.
    spelled = splitter.spell("\n".join(encoded.spellings))
    if splitter.language and "\n\n" in spelled + "\n":  # a word was nothing but what is left out, such as tatweels
        spelled = "\n".join(new or old for new, old in zip(spelled.split("\n"), encoded.spellings, strict=True))
    new_ids, spellings = _numbered(spelled)
    return replace(encoded, ids=new_ids[encoded.ids], spellings=spellings)
