"""What stands for the markup in angle brackets, which is comments and elements, and for variants of script."""

import re

from kaug.corpus.wiki import scanning
from kaug.corpus.wiki.placeholders import BLOCK_BREAK, JOINER, MISSING, WORD_BREAK

_COMMENT = "\x07"  # stands for a comment until the lines that hold nothing else are gone

# The names of HTML elements, and of MediaWiki's own, by how they are treated.
_BOXES = "references|gallery|imagemap|timeline|graph|mapframe|inputbox|categorytree|templatedata|pre"
_UNSEEN = "templatestyles|indicator|includeonly|section|style|script|rp|rt"
_FORMULAS = "math|chem|ce|hiero|score|source|syntaxhighlight"
_BLOCKS = "blockquote|center|div|dl|hr|ol|p|poem|ul"
_INLINE = (
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|ins|kbd|mark|noinclude|onlyinclude|rb|ruby"
    "|s|samp|small|span|strike|strong|sub|sup|time|tt|u|var|wbr|nowiki|translate|tvar"
)
# The elements whose content is no part of the prose, and the placeholder that each leaves.
_LEFT_OUT = {
    **dict.fromkeys(("ref", "maplink"), WORD_BREAK),
    **dict.fromkeys(_BOXES.split("|"), BLOCK_BREAK),
    **dict.fromkeys(_UNSEEN.split("|"), JOINER),
}


def _wikitext_of_tags() -> dict[str, str]:
    """What replaces each opening and closing tag, so that tables, lists and headings are found in one way."""
    wikitext = {"table": "\n{|", "/table": "\n|}\n", "q": "“", "/q": "”"}
    for name, bullet in {"li": "*", "dd": ":", "dt": ";"}.items():
        wikitext[name] = f"\n{bullet}"
        wikitext[f"/{name}"] = "\n"
    for name in ("tr", "td", "th", "caption"):
        wikitext[name] = "\n|"
        wikitext[f"/{name}"] = ""
    for level in range(1, 7):
        wikitext[f"h{level}"] = "\n="
        wikitext[f"/h{level}"] = "=\n"
    same_at_both_ends = {"br": f"{BLOCK_BREAK} ", _INLINE: "", _FORMULAS: "", _BLOCKS: "\n\n", **_LEFT_OUT}
    for names, text in same_at_both_ends.items():
        for name in names.split("|"):
            wikitext[name] = text
            wikitext[f"/{name}"] = text
    return wikitext


_AS_WIKITEXT = _wikitext_of_tags()

# A comment, or an element that is not read as wikitext. Whichever opens first holds all markup up to its end.
_OPAQUE_NAMES = "|".join([*_LEFT_OUT, "nowiki", _FORMULAS])
_OPAQUE = re.compile(
    r"<(?:ref(?:>| [^<>]*+>)(?:(?<=/>)|[^<]*+</ref>)"  # a plain footnote, which the last case would take longer over
    r"|(?P<comment>!)--(?:[^-]++|-(?!->))*+(?:-->)?"  # <!-- a comment -->, which may lack its end
    rf"|(?i:(?P<name>{_OPAQUE_NAMES})(?=[\s/>])[^<>]*+"  # <name attributes
    r"(?:(?<=/)>"  # and then />
    r"|>(?P<content>(?:[^<]++|<(?!/?(?P=name)[\s/>]))*+)</(?P=name)\s*>)))"  # or >content</name>
)
_COMMENT_LINE = re.compile(rf"\n[ \t]*+{_COMMENT}[ \t{_COMMENT}]*+")
# An entity, or else a character that means something in wikitext.
_SYNTAX = re.compile(r"(&#?\w{1,32};)|[\[\]{}|<>'*#:;=_!-]")
_PLAIN_FORMULA = re.compile(r"[\w +=.,()/-]{1,40}")
_TAG = re.compile(r"<(/?[a-zA-Z][a-zA-Z1-6]*+)(?:[\s/][^<>]*+)?>")
# A tag that raises or lowers a number right after another, and one that ends such a number right before another.
_SCRIPT_OPENS = re.compile(
    r"(?:(?<=\d)|(?<=\d</su[pb]>))<su[pb](?:\s[^<>]*+)?>(?=(?:[-−–+]|&minus;)?\d)", re.IGNORECASE
)
_SCRIPT_CLOSES = re.compile(r"(?<=\d)</su[pb]>(?=\d)", re.IGNORECASE)
_SCRIPT_SIGNS = {"sup": "^", "sub": "_"}
# -{flags|zh-hans:one spelling; zh-hant:another}-
_VARIANTS = re.compile(r"-\{(?!\|)(?:(?P<flags>[A-Z;-]{1,9})\|)?(?P<text>[^{}\n]*+)\}-")
_FIRST_VARIANT = re.compile(r" *[a-z]{2,3}(?:-[a-zA-Z]+)? *:([^;]*)")


def _escaped(sign: re.Match[str]) -> str:
    """A sign of wikitext as an entity. One that is an entity already stays."""
    return sign[1] or f"&#{ord(sign[0])};"


def _formula(name: str, content: str) -> str:
    """A formula or a piece of code if it is short and plain, or else a placeholder for missing words."""
    if name == "hiero" or "_" in content or not _PLAIN_FORMULA.fullmatch(content):
        return MISSING + "." if content.rstrip().endswith(".") else MISSING
    words = content.strip().replace("=", "&#61;")
    return WORD_BREAK + words + WORD_BREAK if name in {"source", "syntaxhighlight"} else words


def _element(name: str, content: str) -> str:
    """What stands for an element whose content isn't read as wikitext."""
    name = name.lower()
    if name in _LEFT_OUT:
        return _LEFT_OUT[name]
    if name == "nowiki":
        return _SYNTAX.sub(_escaped, content) or JOINER
    return _formula(name, content)


def _variant(markup: re.Match[str]) -> str:
    """On wikis with several scripts, such as Chinese and Serbian: text to keep as it is, or its first spelling."""
    if set(markup["flags"] or "") & set("HT-"):  # a rule for the rest of the page, or for its title
        return ""
    first = _FIRST_VARIANT.match(markup["text"])
    return first[1].strip() if first else markup["text"]


def _without_comments(line: str) -> str:
    """A line that holds nothing else goes with them."""
    return "" if _COMMENT_LINE.fullmatch(line) else line.replace(_COMMENT, "")


def without_opaque_markup(text: str) -> str:
    """The text with words or placeholders for its comments, opaque elements and variants of script."""
    parts = _OPAQUE.split(text)  # text, then the pattern's three groups, and so on; `sub` would call Python for each
    pieces = [""] * (len(parts) // 2 + 1)
    pieces[::2] = parts[::4]
    pieces[1::2] = [
        _element(name, content or "") if name else _COMMENT if comment else WORD_BREAK
        for comment, name, content in zip(parts[1::4], parts[2::4], parts[3::4], strict=True)
    ]
    text = scanning.on_lines_with(_COMMENT, _without_comments, "".join(pieces))
    return _VARIANTS.sub(_variant, text) if "-{" in text else text


def _tag(tag: re.Match[str]) -> str:
    name = tag[1].lower()
    if name in _SCRIPT_SIGNS and _SCRIPT_OPENS.match(tag.string, tag.start()):
        return _SCRIPT_SIGNS[name]
    if name[1:] in _SCRIPT_SIGNS and _SCRIPT_CLOSES.match(tag.string, tag.start()):
        return WORD_BREAK
    return _AS_WIKITEXT.get(name, tag[0])


def without_tags(text: str) -> str:
    """The text with wikitext in place of the HTML tags that it has left."""
    return _TAG.sub(_tag, text) if "<" in text else text
