"""Exact transport by the network simplex method (Ahuja, Magnanti and Orlin 1993, chapter 11), from a warm start.

The problem's potentials are already nearly optimal, so only the arcs that they make look useful are listed. An arc gets
its exact cost, in float64 from the word vectors, before it enters the tree. The rest are ruled out by their
rounded-down costs, or else listed later. So the result is the optimum of the whole problem.

Nodes are numbered: the sources, then the targets, then an artificial root, which takes or gives any mass at a penalty.
Arcs go from sources to targets. An arc's reduced cost is cost + potentials[source] - potentials[target].
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kaug.jit.compiling import inner, kernel
from kaug.jit.simd import LANES, Matrix, count_lanes, lanes_below, load, pop_lane, row
from kaug.wmd.search import spanning_tree
from kaug.wmd.search.arrays import Indices
from kaug.wmd.search.bounds import HUGE, POTENTIALS, TransportProblem
from kaug.wmd.search.spanning_tree import DOWN, UP, Tree

_ARCS_PER_NODE = 4  # in the first list of arcs
_BUCKETS = 128  # of the counting sort that chooses those
_NO_MASS = 1e-14  # rounding leaves less than this with the root

# These are times the diameter.
_TOLERANCE = 1e-13
_FLOAT32_SLACK = 1e-5  # more than float32 can miss a reduced cost by
_FIRST_PENALTY = 0.004  # a small one keeps the first pivots to arcs that the potentials favour
_FULL_PENALTY = 2.0  # with it, any real arc is cheaper than a way through the root

_PENALTY_GROWTH = 8  # in each round
_NONE = -1

_ARC = np.dtype([("source", np.uint32), ("target", np.uint32), ("cost", np.float64)])
_UNLISTED, _LISTED, _EXACT = range(3)

Arcs = Any  # an array of _ARC. Numba reads a record's fields as attributes, which NumPy's types can't express.
States = NDArray[np.uint8]  # (sources, targets): whether each arc is _UNLISTED, _LISTED, or listed at its _EXACT cost


class Embedding(NamedTuple):
    """What exact costs are computed from."""

    vectors: Matrix  # (words, dim)
    target_words: Indices  # (targets,): each target's row of `vectors`
    diameter: float  # more than the distance between any two vectors


@inner
def _make_exact(arc: Any, problem: TransportProblem, embedding: Embedding, states: States) -> None:
    """Give an arc the distance between its words."""
    target = arc.target - len(states)
    if states[arc.source, target] == _EXACT:
        return
    source_vector = embedding.vectors[problem.source_words[arc.source]]
    target_vector = embedding.vectors[embedding.target_words[target]]
    squared = 0.0
    for axis in range(len(source_vector)):
        squared += (np.float64(source_vector[axis]) - np.float64(target_vector[axis])) ** 2
    arc.cost = np.sqrt(squared)
    states[arc.source, target] = _EXACT


@inner
def _optimise(tree: Tree, arcs: Arcs, problem: TransportProblem, embedding: Embedding, states: States) -> None:
    """Pivot until none of `arcs` would lower the cost, each time on the best arc of a block (Grigoriadis 1986)."""
    potentials = tree.potentials
    tolerance = _TOLERANCE * embedding.diameter
    block_size = 12 + int(np.sqrt(len(arcs)) / 2)
    start = 0
    seen_since_change = 0
    while seen_since_change < len(arcs):
        stop = min(start + block_size, len(arcs))
        best = _NONE
        best_reduced_cost = -tolerance
        for index in range(np.uint64(start), np.uint64(stop)):
            arc = arcs[index]
            reduced_cost = arc.cost + potentials[arc.source] - potentials[arc.target]
            if reduced_cost < best_reduced_cost:
                best = np.int64(index)
                best_reduced_cost = reduced_cost
        seen_since_change += stop - start
        start = stop if stop < len(arcs) else 0
        if best != _NONE:
            seen_since_change = 0
            arc = arcs[best]
            _make_exact(arc, problem, embedding, states)
            if arc.cost + potentials[arc.source] - potentials[arc.target] < -tolerance:
                spanning_tree.pivot(tree, arc.source, arc.target, arc.cost)


@inner
def _count_arcs_below(problem: TransportProblem, sources: int, threshold: float) -> int:
    target_potentials = row(problem.targets, POTENTIALS)
    count = 0
    for source in range(sources):
        costs = row(problem.costs, problem.cost_rows[source])
        limit = problem.source_potentials[source] + np.float32(threshold)
        for column in range(0, problem.costs.shape[1], LANES):
            count += count_lanes(lanes_below(load(costs, column) - load(target_potentials, column), limit))
    return count


@kernel
def _shortlist(problem: TransportProblem, states: States, threshold: float) -> Arcs:
    """List a few arcs for each node: those with the least reduced cost below `threshold`, roughly in its order.

    This is a counting sort, during which an arc's `cost` holds its bucket.
    """
    sources, targets = states.shape
    target_potentials = row(problem.targets, POTENTIALS)
    wanted = _ARCS_PER_NODE * (sources + targets)
    count = _count_arcs_below(problem, sources, threshold)
    for _ in range(4):  # a lower threshold leaves fewer arcs to sort, into finer buckets
        if count > 2 * wanted:
            threshold *= max(wanted / count, 0.3)
            count = _count_arcs_below(problem, sources, threshold)

    unsorted: Arcs = np.empty(count, _ARC)
    next_position = np.zeros(_BUCKETS + 2, np.int64)  # at first the buckets' sizes, shifted by one
    count = 0
    for source in range(sources):
        costs = row(problem.costs, problem.cost_rows[source])
        source_potential = problem.source_potentials[source]
        limit = source_potential + np.float32(threshold)  # to the bit as in the count
        for column in range(0, problem.costs.shape[1], LANES):
            lanes = lanes_below(load(costs, column) - load(target_potentials, column), limit)
            while lanes:
                lane, lanes = pop_lane(lanes)
                target = column + lane
                reduced_cost = costs[target] - target_potentials[target] - source_potential
                arc = unsorted[count]
                arc.source = source
                arc.target = sources + target
                arc.cost = reduced_cost * (_BUCKETS / threshold) if 0 < reduced_cost < threshold else 0
                next_position[int(arc.cost) + 1] += 1
                count += 1

    for bucket in range(_BUCKETS + 1):  # the running sum gives their starts
        next_position[bucket + 1] += next_position[bucket]
    arcs: Arcs = np.empty(min(count, wanted), _ARC)
    for arc in unsorted:
        bucket = int(arc.cost)
        if next_position[bucket] < len(arcs):
            arc.cost = row(problem.costs, problem.cost_rows[arc.source])[arc.target - sources]
            states[arc.source, arc.target - sources] = _LISTED
            arcs[next_position[bucket]] = arc
        next_position[bucket] += 1
    return arcs


@kernel
def _first_tree(arcs: Arcs, problem: TransportProblem, embedding: Embedding, states: States) -> Tree:
    """Fill the arcs greedily, and leave the remaining mass to the root."""
    sources, targets = states.shape
    root = sources + targets
    tree = spanning_tree.allocate(root + 1)
    nodes = tree.nodes
    children_first = np.empty(root, np.uint32)
    placed = 0
    for node in range(root):  # each starts by sending all its mass to the root, or by taking it from there
        nodes[node].parent = root
        nodes[node].direction = UP if node < sources else DOWN
        nodes[node].flow = problem.supply[node] if node < sources else problem.demand[node - sources]

    for index in range(len(arcs)):
        arc = arcs[index]
        source, target = nodes[arc.source], nodes[arc.target]
        if source.parent == root and target.parent == root and source.flow > 0:
            # The node whose mass runs out becomes a child of the other.
            child, parent = (arc.target, arc.source) if target.flow <= source.flow else (arc.source, arc.target)
            _make_exact(arc, problem, embedding, states)
            nodes[parent].flow -= nodes[child].flow
            nodes[child].cost = arc.cost
            nodes[child].parent = parent
            children_first[placed] = child
            placed += 1
    for node in range(root):
        if nodes[node].parent == root:
            if nodes[node].flow == 0:
                nodes[node].direction = UP  # as a strongly feasible tree needs
            children_first[placed] = node
            placed += 1
    spanning_tree.arrange(tree, children_first)
    return tree


@inner
def _set_penalty(tree: Tree, problem: TransportProblem, sources: int, penalty: float, diameter: float) -> None:
    """Price the root's arcs so that each has a reduced cost of `penalty` under the problem's own potentials."""
    root = len(tree.nodes) - 1
    for node in range(root):
        record = tree.nodes[node]
        if record.parent == root:
            guess = -problem.source_potentials[node] if node < sources else problem.targets[POTENTIALS, node - sources]
            record.cost = penalty + record.direction * min(max(guess, -diameter), diameter)
    spanning_tree.set_potentials(tree)


@kernel
def _with_violated_arcs(arcs: Arcs, tree: Tree, problem: TransportProblem, states: States, diameter: float) -> Arcs:
    """`arcs`, and some others that might lower the cost if there are any: those that beat all before them in a row."""
    sources, targets = states.shape
    rough_potentials = np.full((1, problem.costs.shape[1]), -HUGE, np.float32)
    for target in range(targets):
        if problem.demand[target] > 0:
            rough_potentials[0, target] = tree.potentials[sources + target]
    slack = _FLOAT32_SLACK * diameter
    found = np.empty(4 * sources + targets, _ARC)
    count = 0
    for source in range(sources):
        if count + targets > len(found):
            break
        costs = row(problem.costs, problem.cost_rows[source])
        potential = tree.potentials[source]
        least = -_TOLERANCE * diameter
        for column in range(0, problem.costs.shape[1], LANES):
            lanes = lanes_below(load(costs, column) - load(row(rough_potentials, 0), column), least + slack - potential)
            while lanes:
                lane, lanes = pop_lane(lanes)
                target = column + lane
                reduced_cost = costs[target] + potential - tree.potentials[sources + target]
                if states[source, target] == _UNLISTED and reduced_cost < least:
                    least = reduced_cost
                    states[source, target] = _LISTED
                    found[count].source = source
                    found[count].target = sources + target
                    found[count].cost = costs[target]
                    count += 1
    return np.concatenate((found[:count], arcs))


@inner
def _totals(tree: Tree) -> tuple[float, float]:
    """The cost of the flow on real arcs, and the mass that goes through the root."""
    root = len(tree.nodes) - 1
    cost = unplaced = 0.0
    for node in range(root):
        record = tree.nodes[node]
        if record.parent == root:
            unplaced += record.flow
        else:
            cost += record.flow * record.cost
    return cost, unplaced


@kernel
def optimal_tree(problem: TransportProblem, sources: int, embedding: Embedding, shortlist_threshold: float) -> Tree:
    """A basis of least cost. Arcs whose reduced cost in `problem` is below the threshold are tried first.

    Each round finds the optimum on the listed arcs, and then lists others that might improve it, until there are none.
    """
    diameter = embedding.diameter
    states = np.zeros((sources, len(embedding.target_words)), np.uint8)
    arcs = _shortlist(problem, states, shortlist_threshold)
    tree = _first_tree(arcs, problem, embedding, states)
    penalty = _FIRST_PENALTY * diameter
    while True:
        _set_penalty(tree, problem, sources, penalty, diameter)
        _optimise(tree, arcs, problem, embedding, states)
        count = len(arcs)
        arcs = _with_violated_arcs(arcs, tree, problem, states, diameter)
        _, unplaced = _totals(tree)
        if len(arcs) == count and (unplaced < _NO_MASS or penalty >= _FULL_PENALTY * diameter):
            return tree
        penalty = min(_PENALTY_GROWTH * penalty, _FULL_PENALTY * diameter)


@kernel
def cost_of(tree: Tree) -> float:
    """The cost of transport by a basis's flow."""
    cost, _ = _totals(tree)
    return cost
