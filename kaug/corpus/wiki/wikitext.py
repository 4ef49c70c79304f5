"""Wikitext to prose, a paragraph a line.

`prose` takes a page through `elements`, `templates`, `links`, `emphasis`, `layout` and `gaps`, in that order.

Every pattern gives up at the next opening of its own kind, and nesting is resolved from the inside in a bounded
number of passes, so time is linear in the length of any page.
"""

import functools
import html
import html.entities
import re
from collections.abc import Mapping
from typing import NamedTuple

from kaug.corpus.wiki import elements, emphasis, gaps, layout, links, scanning, shapes, templates
from kaug.corpus.wiki.placeholders import BLOCK_BREAK, CALL_DIGITS, MISSING, PRONUNCIATION, UNKNOWN, WORD_BREAK
from kaug.corpus.wiki.shapes import Guess

DEEPEST = 20  # templates or links inside each other
_LONGEST_GUESS = 1000  # characters that an unknown template is taken to show
_SHORTEST_UNPUNCTUATED = 30  # characters; a shorter paragraph without final punctuation is a label

_AS_CALL_DIGITS = str.maketrans("01234567", CALL_DIGITS)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")

_WEB_LINK = re.compile(r"\[(?:(?:https?|ftp):)?//[^\s\[\]]*+ ?([^\[\]\n]*+)\]")
_RULE = re.compile(r"----(?<![^\n]----)-*+")  # at the start of a line
_BEHAVIOUR_SWITCH = re.compile(r"__[^\W_a-z]++(?:_[^\W_a-z]++)*+__")  # such as __NOTOC__
_UNMATCHED_MARKUP = ("{{", "}}", "[[", "]]", "|")
_ENTITY = re.compile(r"&(#\w{1,8};|\w{1,32};)")
_UNTIDY_PARENTHESIS = re.compile(r"\((?:[ ,;)]|[^()]*+(?<=[ ,;])\))")  # as in "(; born 1900)" or "()"
_LETTER = re.compile(r"[^\W\d_]")


class TooDeepError(Exception):
    """A page whose markup is nested beyond all reason."""


class Prose(NamedTuple):
    text: str
    lines_left_out: int  # headings, tables, labels, and list items that aren't sentences
    sentences_left_out: int  # because some of their words are missing
    blamed: list[str]  # the names of the unknown templates in each of those sentences


@functools.lru_cache(4096)
def _in_call_digits(number: int) -> str:
    return f"{number:o}".translate(_AS_CALL_DIGITS)


class _Templates:
    """The templates of one page. An unknown one is numbered and kept, until its sentence turns out to need it."""

    def __init__(self, namespaces: Mapping[str, int]) -> None:
        self._namespaces = namespaces
        self._unknown_calls: dict[str, str] = {}  # by their numbers
        self._guesses: dict[str, Guess] = {}

    def expand(self, text: str) -> str:
        """The text with words or a placeholder for each template."""
        if "{" not in text:
            return text
        starts, stops, depths = scanning.outermost_templates(text)
        if max(depths, default=0) > DEEPEST:
            raise TooDeepError
        pieces = []
        done = 0
        for start, stop in zip(starts, stops, strict=True):
            call = text[start + 2 : stop - 2]
            words = templates.render(call, self.expand)
            if words == UNKNOWN:
                number = _in_call_digits(len(self._unknown_calls))
                self._unknown_calls[number] = call
                words += number
            pieces.append(text[done:start])
            pieces.append(words)
            done = stop
        pieces.append(text[done:])
        return "".join(pieces)

    def guess(self, number: str) -> Guess:
        """What an unknown template stands for, as plain text. Words with a gap or markup of their own are no use."""
        if number not in self._guesses:
            role, words = shapes.guess(self.expand(self._unknown_calls.get(number, "")))
            if words:
                words = _as_plain_characters(_without_formatting(_without_links(words, self._namespaces))).strip()
            is_usable = len(words) <= _LONGEST_GUESS and not _CONTROL_CHARACTER.search(words)
            self._guesses[number] = Guess(role, words if is_usable else "")
        return self._guesses[number]

    def name(self, number: str) -> str:
        """The name of an unknown template, for a report."""
        name = templates.name_of(self._unknown_calls.get(number, ""))
        return _CONTROL_CHARACTER.sub("", name).lower()


def _without_links(text: str, namespaces: Mapping[str, int]) -> str:
    """The text with the label for each link. The innermost are replaced, again and again until none is left."""
    text = scanning.without_plain_links(text)
    for _ in range(DEEPEST + 1):
        if "[" not in text or "[[" not in text:  # the first test is far the quicker
            return text
        text, replacements = links.label_innermost(text, namespaces)
        if not replacements:
            return text
    raise TooDeepError


def _character(entity: re.Match[str]) -> str:
    """The character of an entity. An unknown name stays whole, even if it begins with a known one."""
    known = entity[1].startswith("#") or entity[1] in html.entities.html5
    return html.unescape(entity[0]).replace("\n", " ") if known else entity[0]


def _without_formatting(text: str) -> str:
    """The text without italics, bold and rules, and with wikitext in place of its HTML tags."""
    text = scanning.on_lines_with("_", lambda line: _BEHAVIOUR_SWITCH.sub("", line), text)
    text = emphasis.plain(text)
    if "----" in text:  # a test for a string is quicker than a search for a pattern
        text = _RULE.sub(f"\n{BLOCK_BREAK}", text)
    return elements.without_tags(text)


def _without_brackets(line: str) -> str:
    """The line with the labels of its web links, and with a placeholder for markup that is left unmatched."""
    line = _WEB_LINK.sub(lambda link: link[1] or WORD_BREAK, line)  # one without a label shows a number
    for markup in _UNMATCHED_MARKUP:
        line = line.replace(markup, MISSING)
    return line


def _as_plain_characters(text: str) -> str:
    """The text without web links, unmatched brackets, entities and invisible characters, and with single spaces."""
    for sign in "[]{}|":
        text = scanning.on_lines_with(sign, _without_brackets, text)
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    return scanning.with_plain_spaces(gaps.remove_wordless(text))


def _needs_mending(paragraph: str) -> bool:
    if UNKNOWN in paragraph or MISSING in paragraph or PRONUNCIATION in paragraph:
        return True
    return "(" in paragraph and _UNTIDY_PARENTHESIS.search(paragraph) is not None


def prose(text: str, namespaces: Mapping[str, int]) -> Prose:
    """An article's sentences. `namespaces` numbers the wiki's own lower-case names for files and categories."""
    page_templates = _Templates(namespaces)
    text = elements.without_opaque_markup(text)
    text = page_templates.expand(text)
    text = _without_links(text, namespaces)
    text = _without_formatting(text)
    paragraphs, lines_left_out = layout.find_paragraphs(text)
    if not paragraphs:
        return Prose("", lines_left_out, 0, [])
    text = _as_plain_characters("\n".join(paragraphs))

    kept = []
    losses: list[list[str]] = []
    for paragraph in text.split("\n"):
        if _needs_mending(paragraph):
            mended = gaps.mend(paragraph, page_templates.guess)
            paragraph = scanning.with_plain_spaces(mended.text)
            losses += mended.losses
        if _LETTER.search(paragraph) and (len(paragraph) >= _SHORTEST_UNPUNCTUATED or gaps.ends_sentence(paragraph)):
            kept.append(paragraph.strip())
        elif paragraph.strip():
            lines_left_out += 1
    blamed = [name for calls in losses for name in sorted(set(map(page_templates.name, calls)))]
    return Prose(scanning.with_tidy_punctuation("\n".join(kept)), lines_left_out, len(losses), blamed)
