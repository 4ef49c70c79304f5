"""What a reader sees of a [[link]]."""

import re
from collections.abc import Mapping

from kaug.corpus.wiki import emphasis
from kaug.corpus.wiki.placeholders import BLOCK_BREAK, JOINER

# Any [[link]] with no other link inside. A picture's caption may hold [a web link].
_LINK = re.compile(r"\[\[(?!\[)((?:[^\[\]]++|\[(?!\[)[^\[\]]*+\](?=[^\]]|\]\])|\[(?!\[)|\](?!\]))*+)\]\]")
_MEDIA_SUFFIX = re.compile(
    r"\.(?:jpe?g|png|svg|gif|tiff?|webp|xcf|og[gva]|webm|wav|mp[34]|flac|midi?|pdf|djvu)$", re.IGNORECASE
)
_LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(?:-[a-z]+)*|simple")
_FILE_NAMESPACE = 6
_CATEGORY_NAMESPACE = 14
# The names that every wiki understands, whatever its language.
_CANONICAL_NAMESPACES = {"file": _FILE_NAMESPACE, "image": _FILE_NAMESPACE, "category": _CATEGORY_NAMESPACE}


def _fills_its_line(link: re.Match[str]) -> bool:
    before = link.string[link.start() - 1 : link.start()]
    after = link.string[link.end() : link.end() + 1]
    return before + after in {"\n", "\n\n"}


def _label(link: re.Match[str], namespaces: Mapping[str, int]) -> str:
    """The label of a link whose target may have a prefix. Files, categories and other languages' pages have none."""
    target, _, label = link[1].partition("|")
    prefix, colon, rest = target.partition(":")
    prefix = prefix.strip()
    rest = rest.strip()
    if colon and prefix:
        name = prefix.replace("_", " ").lower()
        namespace = namespaces.get(name, _CANONICAL_NAMESPACES.get(name))
        if namespace == _CATEGORY_NAMESPACE:
            return JOINER
        if namespace == _FILE_NAMESPACE or _MEDIA_SUFFIX.search(rest):
            return BLOCK_BREAK
        if not label and _LANGUAGE_CODE.fullmatch(prefix):
            return JOINER
        if _fills_its_line(link):  # a category, under one of its other names
            return BLOCK_BREAK
    if label:
        shown = label
    elif colon and (prefix.islower() or not prefix):  # as in [[wikt:word]] or [[:Category:Birds]]
        shown = rest
    else:
        shown = target
    if "'" not in shown:
        return shown
    return JOINER + emphasis.plain(shown) + JOINER  # a label's apostrophes are read apart from those of its line


def label_innermost(text: str, namespaces: Mapping[str, int]) -> tuple[str, int]:
    """The text with the label for each link that holds no other, and the number of those links."""
    return _LINK.subn(lambda link: _label(link, namespaces), text)
