"""All the links of one lexicon file, and the weights with which training draws from them."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from kaug.knowledge.lexicon import VERSION, Lexicon, Related
from kaug.knowledge.links import Links, normal_form
from kaug.knowledge.parts import ANY
from kaug.runtime.memory import collector_paused

_LEMMA_WEIGHT = 4  # a word's own lemma counts as a derived word, and as a much surer one than the others


class Size(NamedTuple):
    """How large a lexicon is. Spellings with the same normal form count once."""

    entries: int
    phrases: int  # entries of several words
    relations: dict[str, int]  # the links of each; a link and the one that leads back count as two


@dataclass(frozen=True)
class Graph:
    """A lexicon as it was read."""

    format: str
    links: list[Links]
    checksum: str
    size: Size
    dropped: list[dict[str, Any]]  # what was left out of it, as `Dropped.rows` gives it

    @functools.cached_property
    def _spellings(self) -> dict[str, list[str]]:
        """The entries of each normal form."""
        spellings: dict[str, list[str]] = {}
        for entry in self._leaving:
            spellings.setdefault(normal_form(entry), []).append(entry)
        return spellings

    @functools.cached_property
    def _leaving(self) -> dict[str, list[Links]]:
        """The links that lead from each entry."""
        leaving = defaultdict(list)
        for links in self.links:
            for entry in links.entries:
                leaving[entry].append(links)
        return leaving

    def links_of(self, key: str) -> list[tuple[str, Links]]:
        """For a normal form: the links that lead from it, each with the entry's own spelling."""
        return [(entry, links) for entry in self._spellings.get(key, ()) for links in self._leaving[entry]]

    @collector_paused()
    def entries(self) -> list[str]:
        """Every entry, in its first spelling."""
        first_spellings = {key: spellings[0] for key, spellings in self._spellings.items()}
        for entry in dict.fromkeys(chain.from_iterable(links.others for links in self.links)):
            if entry not in self._leaving:
                first_spellings.setdefault(normal_form(entry), entry)
        return list(first_spellings.values())

    def related_to(self, word: str) -> list[tuple[str, str]]:
        """Each entry that a word is linked to, with the relation."""
        key = normal_form(word)
        distinct: dict[tuple[str, str], str] = {}
        for _, links in self.links_of(key):
            for other in links.others:
                distinct.setdefault((normal_form(other), links.relation), other)
        return [(other, relation) for (other_key, relation), other in distinct.items() if other_key != key]


def size_of(all_links: Sequence[Links]) -> Size:
    normal = functools.cache(normal_form)
    others_of: dict[tuple[str, str], set[str]] = defaultdict(set)  # by relation and entry
    entries: set[str] = set()
    for links in all_links:
        others = set(map(normal, links.others))
        for entry in map(normal, links.entries):
            others_of[links.relation, entry] |= others
        entries.update(links.entries, links.others)
    counts: Counter[str] = Counter()
    for (relation, entry), others in others_of.items():
        counts[relation] += len(others) - (1 if entry in others else 0)
    phrases = {normal(entry) for entry in entries if " " in entry}
    return Size(len(set(map(normal, entries))), len(phrases), dict((+counts).most_common()))


def _default_relations(graph: Graph) -> dict[str, float]:
    """Synonyms alone. But a file without any, such as a list of antonyms, was given for what it has."""
    present = {links.relation for links in graph.links}
    return {"synonym": 1.0} if "synonym" in present else dict.fromkeys(sorted(present), 1.0)


def as_lexicon(graph: Graph, relations: Mapping[str, float], stop_words: Container[str]) -> Lexicon:
    """The graph with a weight for each relation. `stop_words` get no synonyms, though they may be some.

    With `relations`, senses are weighed as WordNet's are. No file says how often a sense is meant, so all of an
    entry's senses count alike: a link counts for less the more senses its two entries have.
    """
    weights = relations or _default_relations(graph)

    @functools.cache
    def sense_share(entry: str) -> float:
        senses = sum(links.relation == "synonym" for _, links in graph.links_of(normal_form(entry)))
        return 1 / max(1, senses)

    def weighed(entry: str, links: Links) -> Related:
        weight = weights[links.relation] * (1.0 if links.weight is None else links.weight)
        if links.relation == "antonym":
            weight = -weight
        if not relations:
            return Related(links.part, entry, dict.fromkeys(links.others, weight))
        weight *= sense_share(entry)
        weight /= math.sqrt(len(links.others))  # a few each count for more than many
        return Related(links.part, entry, {other: weight * math.sqrt(sense_share(other)) for other in links.others})

    @functools.cache
    def of_entry(key: str) -> list[Related]:
        return [weighed(entry, links) for entry, links in graph.links_of(key) if links.relation in weights]

    def related(word: str, lemmas: Sequence[str]) -> Iterator[Related]:
        if word in stop_words:
            return
        yield from of_entry(normal_form(word)) or chain.from_iterable(map(of_entry, map(normal_form, lemmas)))
        if lemmas and "derived" in relations:
            yield Related(ANY, word, dict.fromkeys(lemmas, _LEMMA_WEIGHT * relations["derived"]))

    entries = functools.cache(graph.entries)
    return Lexicon(
        related,
        entries,
        graph.checksum,
        methods={"lexicon": VERSION},
        hyphenated=lambda: [entry for entry in entries() if "-" in entry and " " not in entry],
        dropped=graph.dropped,
        has_parts=any(links.part for links in graph.links),
        weighted=bool(relations) or any(links.weight is not None for links in graph.links),
    )
