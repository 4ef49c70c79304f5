"""Telling a user how much of a lexicon a vocabulary could use, so that a misread or unsuitable one shows at once."""

from collections.abc import Sequence

import numpy as np

from kaug.knowledge.lexicon import Lexicon
from kaug.knowledge.parts import ANY
from kaug.knowledge.resolver import Synonyms
from kaug.runtime.dropped import Dropped
from kaug.runtime.progress import log

_SAMPLE_PAIRS = 5


def _sample_pairs(links: Synonyms, keys: Sequence[str]) -> list[str]:
    """Each of a few words, from frequent to rare, with its strongest link."""
    starts = links.starts[ANY : -1 : links.parts]
    stops = links.starts[ANY + 1 :: links.parts]
    linked = np.flatnonzero(starts < stops)
    positions = np.unique(np.geomspace(1 + len(linked) / 100, len(linked), _SAMPLE_PAIRS).astype(int)) - 1
    pairs = []
    for row in linked[positions].tolist():
        strongest = starts[row] + links.weights[starts[row] : stops[row]].argmax()
        sign = "=" if links.weights[strongest] > 0 else "!="
        pairs.append(f"{keys[row]} {sign} {keys[links.rows[strongest]]}")
    return pairs


def announce(links: Synonyms, lexicon: Lexicon, keys: Sequence[str]) -> dict[str, int]:
    """Log what the lexicon gave, and return the figures for the model's summary."""
    dropped = Dropped()
    dropped.extend(lexicon.dropped)
    dropped.announce()
    line = f"Synonyms: {links.words:,} words have some"
    if links.words:
        line += f", such as {', '.join(_sample_pairs(links, keys))}"
    log.info("%s.", line)
    if links.held_out:
        log.info(f"{links.held_out:,} links are held out.")
    if entries := lexicon.entries():
        used = min(links.entries_used, len(entries))
        log.info(f"{used:,} of the lexicon's {len(entries):,} entries ({used / len(entries):.1%}) could be used.")
    return {"words": links.words, "held_out": links.held_out}
