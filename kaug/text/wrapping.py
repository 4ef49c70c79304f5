"""Telling text that was wrapped to a width from text with a sentence or a paragraph on each line."""

import re

_SAMPLE_CHARACTERS = 8192
_NARROWEST_WRAP = 40
_WIDEST_WRAP = 132
_LEAST_FILL = 0.7  # the median line's share of the width
# The end of a sentence. The group is a space if the line goes on, and empty if the line ends too.
_SENTENCE_END = re.compile(r"[.!?](?<=[^\W\d]{2}.)[\"'’”)]*(?:( ) *\S|[ \r]*$)", re.MULTILINE)


def looks_wrapped(text: str) -> bool:
    """Whether line ends are only layout: the lines are narrow and evenly filled, and sentences end inside them."""
    sample_start = max(0, len(text) // 2 - _SAMPLE_CHARACTERS // 2)
    sample = text[sample_start : sample_start + _SAMPLE_CHARACTERS]
    line_lengths = sorted(len(line) for line in sample.splitlines() if line)
    if len(line_lengths) < 2:
        return False
    width = line_lengths[len(line_lengths) * 9 // 10]  # the 90th percentile, since a few lines may stick out
    median = line_lengths[len(line_lengths) // 2]
    if not _NARROWEST_WRAP <= width <= _WIDEST_WRAP or median < _LEAST_FILL * width:
        return False
    sentence_ends = _SENTENCE_END.findall(sample)
    inside_lines = sentence_ends.count(" ")
    return 2 * inside_lines > len(sentence_ends)
