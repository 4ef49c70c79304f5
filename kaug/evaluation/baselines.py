"""k-NN without vectors: the L1 distance between L1-normalised bags (Sato et al. 2022)."""

import numpy as np
from scipy.sparse import csr_array

from kaug.evaluation.bounds import Rows
from kaug.evaluation.neighbours import Neighbours, compressed
from kaug.jit import kernel


@kernel
def _search(queries: Rows, postings: Rows, sizes: np.ndarray, leave_one_out: bool, found: Neighbours) -> None:
    k = found.documents.shape[1]
    for query in range(len(queries.starts) - 1):
        common = np.zeros(len(sizes))  # |a - b| = 2 - 2 min(a, b), summed
        for entry in range(queries.starts[query], queries.starts[query + 1]):
            word, weight = queries.columns[entry], queries.values[entry]
            for posting in range(postings.starts[word], postings.starts[word + 1]):
                common[postings.columns[posting]] += min(weight, postings.values[posting])
        distances, documents = found.distances[query], found.documents[query]
        for document in range(len(sizes) if queries.starts[query] < queries.starts[query + 1] else 0):
            distance, rank = 2 - 2 * common[document], k - 1
            if distance < distances[rank] and sizes[document] and not (leave_one_out and document == query):
                while rank and distance < distances[rank - 1]:
                    distances[rank], documents[rank] = distances[rank - 1], documents[rank - 1]
                    rank -= 1
                distances[rank], documents[rank] = distance, document


def search(documents: csr_array, queries: csr_array, k: int, leave_one_out: bool) -> Neighbours:
    found, sizes = Neighbours.none(queries.shape[0], k), np.diff(documents.indptr).astype(np.int64)
    _search(compressed(queries), compressed(csr_array(documents.T)), sizes, leave_one_out, found)
    return found
