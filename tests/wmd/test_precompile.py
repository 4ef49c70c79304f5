"""The second process that compiles the search's kernels."""

import pytest

from kaug import WMDClassifier
from kaug.jit import compiling
from kaug.runtime import background
from kaug.wmd import precompile
from kaug.wmd.search import cascade, pooled_bounds, searcher
from tests.wmd.samples import random_model, zipf_documents


@pytest.fixture(scope="module")
def searched():
    """A real search, which needs both kernels."""
    documents = zipf_documents(150, 200, 100)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(searcher, "_POOLING_RATIO", -1)
        WMDClassifier(random_model(200, 3), 3).fit(documents[10:]).kneighbors(documents[:10])


@pytest.fixture
def started(monkeypatch):
    """The modules that were started, as if this were a new process."""
    modules = []

    def refuse(module):
        modules.append(module)
        raise OSError("no more processes")

    monkeypatch.setattr(background, "_start", refuse)
    precompile._start_once.cache_clear()
    return modules


def test_the_kernels_are_compiled_for_the_types_of_a_real_search(searched):
    kernels = [cascade.search, pooled_bounds.fit_potentials]
    signatures = [list(kernel.signatures) for kernel in kernels]
    precompile._search_one_word()
    assert all(signatures)
    assert [kernel.signatures for kernel in kernels] == signatures


def test_the_process_runs_to_its_end(searched):
    assert background._start(precompile.__name__).wait(100) == 0


def test_no_process_starts_for_kernels_in_the_cache(searched, started):
    precompile.start(cores=2)
    assert started == []


def test_one_process_is_tried_if_there_is_a_core_to_spare(started, monkeypatch):
    monkeypatch.setattr(compiling, "is_missing_from_cache", lambda _: True)
    precompile.start(cores=1)
    assert started == []
    precompile.start(cores=2)
    precompile.start(cores=2)
    assert started == ["kaug.wmd.precompile"]
