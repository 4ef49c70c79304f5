"""The search and its parts, against brute force."""

import pickle

import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from kaug import WMDClassifier
from kaug.jit.simd import LANES
from kaug.wmd.index import DocumentIndex
from kaug.wmd.search import bounds, cascade, cost_tables, grid, inverted_file, pooled_bounds, searcher, simplex
from tests.wmd.samples import MODEL, SHAPES, brute_force, random_model, zipf_documents


def check_search(model, documents, queries, k, normalize):
    estimator = WMDClassifier(model, k, normalize=normalize).fit(documents)
    exact = np.array(
        [[brute_force(model, query, document, normalize) for document in documents] for query in queries or documents]
    )
    if queries is None:
        np.fill_diagonal(exact, np.inf)
    distances, positions = estimator.kneighbors(queries)
    np.testing.assert_allclose(distances, np.sort(exact)[:, :k], atol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(exact, positions, axis=1), atol=1e-5)
    assert all(len(set(row)) == k for row in positions)


@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([3, 40, 300]),
    dim=st.sampled_from([1, 3, 50]),
    shape=st.sampled_from(list(SHAPES)),
    k=st.integers(1, 6),
    normalize=st.booleans(),
)
def test_neighbours_equal_brute_force(seed, size, dim, shape, k, normalize):
    documents = zipf_documents(63, size, 80, seed)
    check_search(random_model(size, dim, seed, SHAPES[shape]), documents[3:], documents[:4], k, normalize)


@pytest.mark.parametrize(("cells", "cached"), [(2000, 20_000), (10**6, 40_000), (10**6, 0)])
def test_leave_one_out_in_little_memory(cells, cached, monkeypatch):
    monkeypatch.setattr(searcher, "_GROUP_CELLS", cells)
    monkeypatch.setattr(pooled_bounds, "_POOL_CELLS", cells)
    monkeypatch.setattr(cost_tables, "_CACHE_CELLS", cached)
    check_search(MODEL, zipf_documents(45, 1000, 150), None, 3, True)


def random_masses(random, words):
    weights = random.random((40, words)) * (random.random((40, words)) < 0.1)
    return weights / weights.sum(axis=1, keepdims=True)


def recorded_calls(monkeypatch, module, name):
    """A list that gets the arguments and the result of each call."""
    function = getattr(module, name)
    calls = []

    def record(*arguments):
        calls.append((arguments, function(*arguments)))
        return calls[-1][1]

    monkeypatch.setattr(module, name, record)
    return calls


@pytest.mark.parametrize("dim", [1, 7, 300])
@pytest.mark.parametrize("shape", SHAPES)
def test_distances_on_the_grid_are_just_below_the_real_ones(shape, dim):
    vectors = random_model(75, dim, shape=SHAPES[shape]).vectors.copy()
    step = np.linalg.norm(vectors.astype(float), axis=1).max() / grid.RADIUS
    vectors[70:] *= 50  # query words may lie beyond the grid
    points = grid.document_points(vectors, np.arange(70), step)
    table = np.zeros((75, points.squares.size), np.uint16)
    grid.fill_distances(grid.query_points(vectors, np.arange(75), step), points, table, np.arange(75))
    shortfall = cdist(vectors, vectors[:70]) / step - table[:, :70]
    assert shortfall.min() >= 0
    assert shortfall[:70].max() < 70 + 2 * np.sqrt(dim)


@pytest.mark.parametrize("capacity", [7, 50, 300])
def test_relaxed_bounds_are_numpys_however_few_words_are_cached(capacity, monkeypatch):
    monkeypatch.setattr(cost_tables, "_CACHE_CELLS", capacity * 250)
    monkeypatch.setattr(searcher, "_POOLING_RATIO", np.inf)
    calls = recorded_calls(monkeypatch, searcher, "relaxed_bounds")
    random = np.random.default_rng(capacity)
    vectors = random.normal(size=(300, 20)).astype(np.float32)
    documents = random_masses(random, 250)
    costs = cdist(vectors[:250], vectors)
    np.fill_diagonal(costs, np.inf)
    queries = random_masses(random, 300)
    search = searcher.Searcher(vectors, csr_array(documents), csr_array(queries), False).search
    for number, query in enumerate(queries):
        calls.clear()
        search(range(number, number + 1), 3)
        exact = np.maximum(documents - query[:250], 0) @ costs[:, query > 0].min(axis=1)
        for (_, _, candidates), found in calls:
            assert (found <= exact[candidates]).all()
            assert (found > exact[candidates] - 0.003).all()
        assert sum(len(found) for _, found in calls) >= 3


@pytest.mark.parametrize("ceiling", [1.01, 1.14, 3])
@pytest.mark.parametrize("dim", [2, 50])
def test_the_inverted_file_rules_out_documents_but_no_neighbour(ceiling, dim, monkeypatch):
    monkeypatch.setattr(inverted_file, "_CEILING", ceiling)
    monkeypatch.setattr(inverted_file, "_MOST_READ", 1)
    calls = recorded_calls(monkeypatch, inverted_file, "candidates_within")
    model = random_model(1000, dim)
    documents = zipf_documents(303, 1000, 12)
    queries = [[*document, "w0"] for document in documents[:3]]  # a common word gives each a first cutoff
    check_search(model, documents[3:], queries, 3, False)
    assert sum(len(candidates) for _, candidates in calls) < (450 if (ceiling, dim) == (3, 50) else 900)
    for query, ((_, _, cutoff), candidates) in zip(queries, calls, strict=True):
        exact = np.array([brute_force(model, query, document, False) for document in documents[3:]])
        assert set(np.flatnonzero(exact <= cutoff)) <= set(candidates)


def test_an_index_prepares_its_documents_once_and_does_not_pickle_that(monkeypatch):
    counts = csr_array(random_masses(np.random.default_rng(0), 250))
    index = DocumentIndex.build(counts, MODEL.take, "count", True)
    pickled = pickle.dumps(index)
    calls = recorded_calls(monkeypatch, grid, "document_points")
    for _ in range(2):
        index.search(index.own_queries(), 3, 1)
    assert len(calls) == 1
    assert len(pickle.dumps(index)) == len(pickled)


@given(
    seed=st.integers(0, 10**6),
    sources=st.sampled_from([1, 2, 9, 60]),
    targets=st.sampled_from([1, 3, 9, 60, 120]),
    dim=st.sampled_from([1, 2, 30]),
    shape=st.sampled_from(list(SHAPES)),
    uniform=st.booleans(),
    threshold=st.sampled_from([0, 0.1, 1e9]),
)
def test_the_simplex_equals_pot_from_any_start(seed, sources, targets, dim, shape, uniform, threshold):
    """Uniform masses and repeated points make nearly every pivot degenerate."""
    random = np.random.default_rng(seed)
    vectors = random_model(sources + targets, dim, seed, SHAPES[shape]).vectors
    costs = cdist(vectors[:sources], vectors[sources:])
    padding = -targets % LANES
    rounded_down = np.pad(costs * random.uniform(0.9, 0.999, costs.shape), [(0, 0), (0, padding)])
    problem = bounds.allocate(rounded_down.astype(np.float32), sources)
    problem.demand[targets:] = 0
    problem.source_words[:] = problem.cost_rows[:] = range(sources)
    for side in (problem.supply, problem.demand[:targets]):
        side[:] = 1 / len(side) if uniform else random.dirichlet(np.ones(len(side)))
    problem.source_potentials[:] = random.normal(size=sources)
    problem.targets[:] = np.append(random.normal(size=targets), [-bounds.HUGE] * padding)
    embedding = simplex.Embedding(vectors, np.arange(sources, len(vectors)), 1.01 * costs.max() + 1e-30)
    exact = ot.emd2(problem.supply, problem.demand[:targets], costs / embedding.diameter) * embedding.diameter
    tree = simplex.optimal_tree(problem, sources, embedding, float(threshold))
    assert simplex.cost_of(tree) == pytest.approx(exact, abs=1e-10 * embedding.diameter)


@pytest.mark.parametrize("shape", SHAPES)
def test_bounds_spare_most_solves_and_lose_no_neighbour(shape, monkeypatch):
    model = random_model(300, 30, shape=SHAPES[shape])
    documents = zipf_documents(200, 300, 100)
    search = cascade.search
    solves = []
    monkeypatch.setattr(cascade, "search", lambda *arguments: solves.append(search(*arguments)))
    check_search(model, documents[10:], [max(documents[:10], key=len)], 5, False)
    assert sum(solves) >= 5
    assert sum(solves) < 15 or shape == "far from the origin"  # where float32 can tell nothing apart


@pytest.mark.parametrize("shape", SHAPES)
def test_pooled_bounds_are_below_the_distances(shape, monkeypatch):
    model = random_model(200, 3, shape=SHAPES[shape])
    documents = zipf_documents(150, 200, 100)
    query = max(documents[:10], key=len)
    monkeypatch.setattr(searcher, "_POOLING_RATIO", -1)
    monkeypatch.setattr(searcher._Candidates, "within", lambda candidates, limit: candidates)
    calls = recorded_calls(monkeypatch, searcher, "relaxed_bounds")
    check_search(model, documents[10:], [query], 3, False)
    (prices, bags, _), _ = calls[-1]
    assert len(calls) == 3  # for the first group, for the rest, and with the pooled potentials
    exact = [brute_force(model, query, document, False) for document in documents[10:]]
    assert (searcher.relaxed_bounds(prices, bags, np.arange(140)) <= np.add(exact, 1e-6 * model.norms.max())).all()


def test_ties_go_to_the_earlier_document():
    documents = [["w1", "w2"], ["w3"], ["w2", "w1"], ["w1", "w2"] * 3] * 30
    for query in (["w1", "w2"], ["w1", "w2", "w9"]):
        assert WMDClassifier(MODEL, 5).fit(documents).kneighbors([query])[1].tolist() == [[0, 2, 3, 4, 6]]
