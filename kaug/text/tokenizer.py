"""`kaug.tokenize`, which shows a user the sentences and tokens that training makes of a text."""

from kaug.runtime.errors import KaugError
from kaug.runtime.progress import log
from kaug.settings.corpus import Reading
from kaug.text import detection, segmenter, tokens
from kaug.text.scanner import LONGEST_WORD
from kaug.text.splitter import Splitter
from kaug.text.wrapping import looks_wrapped


def tokenize(
    text: str,
    *,
    language: str | None = Reading.language,
    keep_case: bool = Reading.keep_case,
    keep_hyphens: bool = Reading.keep_hyphens,
    pretokenized: bool = Reading.pretokenized,
    wrapped: bool | None = Reading.wrapped,
    whole_documents: bool = Reading.whole_documents,
) -> list[list[str]]:
    """Split a text into sentences of tokens, exactly as training splits a plain text file that holds it.

    Words are put in lower case and punctuation is dropped. A word of over 1,000 bytes is left out, with a warning.

    Args:
        text: The text itself, not the path of a file.
        language: The ISO 639-1 code of its language. By default this is detected, which takes a sentence or two.
        keep_case: Keep capitals, so that `Essen` and `essen` are two words.
        keep_hyphens: Keep a word such as `IL-2` whole.
        pretokenized: The text has a sentence a line. Split it on white space, and keep the tokens as written.
        wrapped: Whether sentences run on over line ends. By default this is judged from the text.
        whole_documents: Make one sentence of the whole text.

    Returns:
        A list of tokens for each sentence, which `kaug.train` takes as it is. No sentence is empty.

    Raises:
        KaugError: `text` is not a string, or a setting has no valid value.

    Example:
        >>> kaug.tokenize("Mr. Smith didn't pay 1,000.50. Well-known facts!")
        [['mr', 'smith', "didn't", 'pay', '1,000.50'], ['well', 'known', 'facts']]
        >>> kaug.tokenize("Qu'est-ce que l'ADN ?", language="fr", keep_case=True, keep_hyphens=True)
        [["Qu'", 'est-ce', 'que', "l'", 'ADN']]
        >>> kaug.tokenize("C++ is fast .", pretokenized=True)
        [['C++', 'is', 'fast', '.']]
    """
    if not isinstance(text, str):
        raise KaugError(f"A text is needed, not {text!r:.60}. Pass one string at a time; read or decode a file first.")
    reading = Reading.of(
        language=language,
        keep_case=keep_case,
        keep_hyphens=keep_hyphens,
        pretokenized=pretokenized,
        wrapped=wrapped,
        whole_documents=whole_documents,
    )
    language = None if reading.pretokenized else reading.language or detection.language_of(text)
    segmenter.warn_if_missing(language)
    splitter = Splitter.of(reading, language)
    is_wrapped = looks_wrapped(text) if reading.wrapped is None else reading.wrapped

    # Reading a file drops its byte order mark, which Python's own `open` leaves in the text.
    encoded = tokens.encode([text.removeprefix("\ufeff")], [is_wrapped], reading.pretokenized, splitter)
    if encoded.overlong:
        log.warning("Words of over %s bytes are left out: %d.", f"{LONGEST_WORD:,}", encoded.overlong)
    ids = encoded.ids_of_whole_texts() if reading.whole_documents else encoded.ids

    sentences = []
    sentence: list[str] = []
    for token_id in ids.tolist():
        if token_id == tokens.SENTENCE_BREAK:
            sentences.append(sentence)
            sentence = []
        else:
            sentence.append(encoded.spellings[token_id])
    return sentences
