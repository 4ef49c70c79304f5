"""One query against some candidates: ever tighter bounds, the most promising candidate first, and then exact transport.

This is multi-step k-NN search (Seidl and Kriegel 1998), with several bounds in a row for each candidate.
"""

import heapq
from typing import NamedTuple

import numpy as np

from kaug.jit.compiling import inner, kernel
from kaug.jit.simd import Matrix
from kaug.wmd.search import bounds, simplex
from kaug.wmd.search.arrays import Bags, Doubles, Floats, Indices, SmallIndices
from kaug.wmd.search.bounds import EPSILON_DECAY, HUGE, POTENTIALS, SMALLEST_EPSILON, TransportProblem
from kaug.wmd.search.neighbours import insert_neighbour

_SHARPNESS = 25.0  # the mean cost, divided by Sinkhorn's first epsilon
_FINAL_SHARPNESS = 400.0  # the rounds end when the next epsilon would be sharper than this
_ROUND_STEPS = (3, 5, 10, 10, 10, 10, 10, 10)  # Sinkhorn's steps in each round; most problems need three rounds
_SHORTLIST_EPSILONS = 12.0  # the simplex starts with the arcs whose reduced cost is below so many of the last epsilon
_NO_MASS = 1e-10  # rounding leaves less than this of two equal documents
_DECIMALS = 12  # of a distance, so that equal ones tie whatever the order of their sums


class Query(NamedTuple):
    """A query, and the state of its search. `width` is the number of its words, padded to whole SIMD vectors."""

    masses: Doubles  # (width,): 0 for padding
    potentials: Floats  # (width,): those from which each document's bounds start
    target_of_word: SmallIndices  # (document words,): the word's position in the query, or -1
    embedding: simplex.Embedding
    margin: float  # the most by which rounding can lift a bound
    nearest_distances: Doubles  # (k,): the best so far, in order
    nearest_documents: Indices  # (k,)


@inner
def cutoff(query: Query) -> float:
    """A document with a bound above this is no neighbour. It is infinite until k documents have been solved."""
    return float(query.nearest_distances[-1] + query.margin)


@inner
def pose(
    problem: TransportProblem, query: Query, documents: Bags, document: int, cost_row_of_word: SmallIndices
) -> tuple[int, float]:
    """Fill `problem` for one document, and return the number of its sources and their mass.

    Mass that both sides have on a word cancels: since the cost is a metric, it is best left where it is.
    """
    for target in range(len(query.masses)):
        problem.demand[target] = query.masses[target]
    sources = 0
    total_mass = 0.0
    for entry in range(np.uint64(documents.starts[document]), np.uint64(documents.starts[document + 1])):
        word = np.uint64(documents.words[entry])
        mass = documents.masses[entry]
        target = query.target_of_word[word]
        if target >= 0:
            common = min(mass, query.masses[target])
            mass -= common
            problem.demand[target] = query.masses[target] - common
        problem.source_words[sources] = word
        problem.cost_rows[sources] = cost_row_of_word[word]
        problem.supply[sources] = mass
        sources += mass > 0  # without a branch: a word with no mass left is overwritten by the next
        total_mass += mass
    return sources, total_mass


@inner
def _most_words(documents: Bags, candidates: Indices) -> int:
    most = 0
    for document in candidates:
        most = max(most, documents.starts[document + 1] - documents.starts[document])
    return most


@inner
def _start_from(problem: TransportProblem, potentials: Floats) -> None:
    for target in range(len(potentials)):
        problem.targets[POTENTIALS, target] = potentials[target] if problem.demand[target] > 0 else -HUGE


@inner
def _is_finished(rounds: int, epsilon: float, bound: float, mass: float) -> bool:
    """Whether a problem should go to the simplex, rather than have another round at this epsilon."""
    return rounds == len(_ROUND_STEPS) or epsilon <= max(
        SMALLEST_EPSILON, bound / max(mass, _NO_MASS) / _FINAL_SHARPNESS
    )


@kernel
def search(
    query: Query,
    costs: Matrix,
    cost_row_of_word: SmallIndices,
    documents: Bags,
    candidates: Indices,
    first_bounds: Doubles,
) -> int:
    """Update the query's nearest documents from `candidates`, and return how many of them had to be solved.

    `costs[cost_row_of_word[word]]` has a document word's distances to the query's words, rounded down.
    `first_bounds` has a lower bound for each candidate.
    """
    problem = bounds.allocate(costs, _most_words(documents, candidates))
    saved_potentials = np.empty((len(candidates), costs.shape[1]), np.float32)  # of candidates put back in the queue
    solved = 0

    # An entry is a bound, a position in `candidates`, the rounds of Sinkhorn's algorithm done, and the next epsilon.
    queue = [(first_bounds[position], position, 0, 0.0) for position in range(len(candidates))]
    heapq.heapify(queue)
    while queue and queue[0][0] <= cutoff(query):
        limit = cutoff(query)
        bound, position, rounds, epsilon = heapq.heappop(queue)
        next_bound = queue[0][0] if queue else np.inf
        document = candidates[position]

        sources, mass = pose(problem, query, documents, document, cost_row_of_word)
        if rounds == 0:
            _start_from(problem, query.potentials)
        else:
            _start_from(problem, saved_potentials[position])
        bound = max(bound, bounds.tighten(problem, sources)) if mass > _NO_MASS else 0.0
        if rounds == 0:
            epsilon = bound / max(mass, _NO_MASS) / _SHARPNESS

        # A candidate gets one round, and more only as long as it looks the best. So the cutoff falls before the rest
        # get theirs.
        threshold = limit
        rounds_before = rounds
        while bound <= threshold and not _is_finished(rounds, epsilon, bound, mass):
            bounds.sinkhorn(problem, sources, epsilon, _ROUND_STEPS[rounds])
            gain = max(bounds.tighten(problem, sources) - bound, 0.0)
            bound += gain
            epsilon /= EPSILON_DECAY
            if rounds > 0:  # a later round that still gains much is far from done, and a large epsilon moves faster
                epsilon = max(epsilon, gain / mass)
            rounds += 1
            threshold = min(limit, next_bound)

        if bound > limit:
            continue
        if rounds > rounds_before and bound > next_bound:
            for target in range(costs.shape[1]):
                saved_potentials[position, target] = problem.targets[POTENTIALS, target]
            heapq.heappush(queue, (bound, position, rounds, epsilon))
            continue

        distance = 0.0
        if mass > _NO_MASS:
            tree = simplex.optimal_tree(problem, sources, query.embedding, _SHORTLIST_EPSILONS * epsilon)
            distance = simplex.cost_of(tree)
        insert_neighbour(query.nearest_distances, query.nearest_documents, round(distance, _DECIMALS), document)
        solved += 1
    return solved
