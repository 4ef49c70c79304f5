"""Telling the paragraphs of wikitext from its headings, tables and lists, by how each line starts."""

from kaug.corpus.wiki import gaps
from kaug.corpus.wiki.placeholders import CALL_DIGITS, JOINER, MISSING, PRONUNCIATION, UNKNOWN, WORD_BREAK, WORDLESS

_BLANK = f" \t\r{UNKNOWN}{CALL_DIGITS}{PRONUNCIATION}{WORDLESS}"


def _continues_paragraph(line: str) -> bool:
    """Whether a line without words is still no blank line, so that its paragraph runs on."""
    placeholders = set(line) - set(" \t\r")
    return bool(placeholders) and placeholders <= {JOINER, WORD_BREAK}


def find_paragraphs(text: str) -> tuple[list[str], int]:
    """The paragraphs, and the number of lines left out.

    Lists are prose only as far as their items are sentences, under a heading that has prose too:
    a bibliography has none, in any language.
    """
    paragraphs: list[list[str]] = [[]]  # the lines of each; the last paragraph is still open
    table_depth = 0
    lines_left_out = 0
    section_has_prose = False
    for line in text.split("\n"):
        # The commonest lines are spared the tests below.
        first = line[:1]
        if table_depth:
            if first == "|" and "}" not in line:
                lines_left_out += 1
                continue
        elif section_has_prose and first.isalpha():
            paragraphs[-1].append(line)
            continue

        # A branch that keeps the line goes on to the next. Any other ends the open paragraph, below.
        content = line and line.strip(_BLANK)
        if not content:
            if line and paragraphs[-1] and _continues_paragraph(line):
                continue
        elif content[0] == "=" and content[-1] == "=":  # a heading
            table_depth = 0  # a table that a template closes would never end
            section_has_prose = False
        elif content[0] in ":{" and content.lstrip(": ").startswith("{|"):
            table_depth += 1
        elif table_depth:
            if content.startswith("|}"):
                table_depth -= 1
        elif MISSING in content and content.lstrip(": ").startswith(MISSING):
            # A displayed formula belongs to the sentence that leads to it.
            if not paragraphs[-1] and len(paragraphs) > 1:
                paragraphs.pop()
            paragraphs[-1].append(content.lstrip(": "))
            continue
        elif content[0] not in "*#:;|!" and (line[0] != " " or gaps.ends_sentence(content)):
            # Ordinary text. An indented line is preformatted, and is kept only if it is a sentence.
            paragraphs[-1].append(line)
            section_has_prose = section_has_prose or gaps.ends_sentence(content)
            continue
        elif section_has_prose and content[0] in "*#:" and gaps.ends_sentence(content) and "//" not in content:
            # A list item that is a sentence, and cites no web page, is a paragraph of its own.
            paragraphs.append([content.lstrip("*#:; ")])
            paragraphs.append([])
            continue
        if content:
            lines_left_out += 1
        if paragraphs[-1]:
            paragraphs.append([])
    return [" ".join(lines) for lines in paragraphs if lines], lines_left_out
