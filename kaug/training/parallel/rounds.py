"""How the nodes share out a run: in rounds, with a merge after each."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kaug.training.stream import SLICE_UNITS, Stream

# Rounds in an epoch, unless the corpus is so large that they would be longer than the longest
_ROUNDS_PER_NODE = 4
_MOST_ROUNDS = 32
_ROUNDS_ALONE = 2  # a lone node rests only to report and to write checkpoints
_LONGEST_ROUND = 8 * SLICE_UNITS  # work units for each thread
_ALWAYS_USED_NODES = 32
_WORDS_PER_PEER = 150_000  # that a thread trains in about twice the time of an epoch's messages with one node


@dataclass(frozen=True)
class Round:
    epoch: int
    ends_epoch: bool
    units_before: int  # of the epoch
    units_by_node: tuple[NDArray[np.intp], ...]


def count(units: int, nodes: int, threads: int) -> int:
    """The rounds in an epoch of so many work units."""
    usual = min(_ROUNDS_PER_NODE * nodes, _MOST_ROUNDS) if nodes > 1 else _ROUNDS_ALONE
    return max(usual, round(units / nodes / threads / _LONGEST_ROUND))


def most_nodes(words: int, threads: int) -> int:
    """How many nodes are worth using for an epoch of so many words.

    A node's training shrinks as 1/N, but it exchanges messages with all others, whose cost grows as N. Their sum is
    least where the two are equal. The limit lies below that, since shorter rounds also hide less of the merging.
    """
    return max(_ALWAYS_USED_NODES, math.isqrt(words // (threads * _WORDS_PER_PEER)))


def plan(stream: Stream, epochs: range, done: NDArray[np.bool_], nodes: int, round_count: int) -> Iterator[Round]:
    """What is left of a run, given which work units of the first of the `epochs` are done.

    Each node takes one stretch of an epoch's units, so that it reads few shards, and a piece of that in each round.
    """
    for epoch in epochs:
        units_left = np.flatnonzero(~done)
        units_before = stream.units - len(units_left)
        done = np.zeros_like(done)
        if not len(units_left):
            continue
        stretches = np.array_split(units_left, nodes)
        rounds_left = min(math.ceil(round_count * len(units_left) / stream.units), len(stretches[0]))
        pieces_by_node = [np.array_split(stretch, rounds_left) for stretch in stretches]
        for number, pieces in enumerate(zip(*pieces_by_node, strict=True), start=1):
            yield Round(epoch, number == rounds_left, units_before, pieces)
            units_before += sum(map(len, pieces))
