"""A WMD search in blocks over Dask workers. Finished blocks are kept, and serve any k up to their own.

Each worker holds all of a small collection. A large one is searched in `shares`.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from threadpoolctl import threadpool_limits

from kaug.distribute import local, search_stores, shares
from kaug.distribute.clusters import Backend
from kaug.distribute.search_stores import BLOCK, block_path, read_block, save_block
from kaug.distribute.shares import SharedSearch
from kaug.distribute.workers import Workers
from kaug.io import storage
from kaug.runtime import progress
from kaug.runtime.errors import KaugError
from kaug.runtime.progress import log
from kaug.wmd.index import DocumentIndex, Queries
from kaug.wmd.search.neighbours import Neighbours

CLUSTER_CELLS = 2e10  # query words times document words; below this, threads are done before processes have started

_BYTES_PER_NEIGHBOUR = 8  # about, once compressed

_Start = Callable[[int], AbstractContextManager[Workers]]  # workers for at most so many tasks

# Once for each worker, so that the searcher's caches last from block to block.
_whole_searcher = functools.lru_cache(maxsize=1)(search_stores.whole_searcher)


def key(index: DocumentIndex, queries: Queries) -> str:
    """Stands for everything that the neighbours depend on, but k."""
    arrays = search_stores.input_arrays(index, queries)
    checksums = {name: storage.checksum(values) for name, values in arrays.items()}
    excluded = "earlier documents" if queries.only_later else queries.leave_one_out
    return storage.digest("neighbours", BLOCK.version, checksums, arrays["vectors"].shape, excluded)


def room_needed(index: DocumentIndex, queries: Queries, k: int) -> int:
    """About how many bytes the workers' copy of the inputs and the finished blocks take."""
    vectors = index.vectors.nbytes + queries.extra_vectors.nbytes
    masses = index.masses.data.nbytes + queries.masses.data.nbytes
    neighbours = len(queries) * k * len(shares.deal(index, queries))
    return int(vectors + masses + neighbours * _BYTES_PER_NEIGHBOUR)


def _is_worth_processes(index: DocumentIndex, queries: Queries, blocks: list[range]) -> bool:
    starts = queries.masses.indptr
    query_words = sum(int(starts[block.stop] - starts[block.start]) for block in blocks)
    return bool(index.masses.nnz * query_words > CLUSTER_CELLS)


def _search_block(inputs: Path, folder: Path, block: range, k: int) -> None:
    """A worker's task."""
    if not block_path(folder, block, k).exists():  # Dask repeats the tasks whose results a lost worker held
        save_block(folder, block, k, _whole_searcher(inputs).search(block, k))


def _search_whole(inputs: Path, folder: Path, blocks: list[range], k: int, start: _Start) -> None:
    def queries_done() -> tuple[int, str]:
        return sum(len(block) for block in blocks if block_path(folder, block, k).exists()), ""

    with (
        start(len(blocks)) as pool,
        progress.watching("Searching", sum(map(len, blocks)), "queries", queries_done) as report,
    ):
        pool.starmap(_search_block, [(inputs, folder, block, k) for block in blocks])
        report()
    _whole_searcher.cache_clear()


def _search_shares(
    shared: SharedSearch, folder: Path, blocks: list[range], queries: Queries, workers: int, start: _Start
) -> None:
    pairs = [(share, block) for share in shared.shares for block in blocks if shared.found(share, block) is None]
    log.info("The documents are searched in %d shares.", len(shared.shares))
    if finished := len(shared.shares) * len(blocks) - len(pairs):
        log.info("%d of their %d blocks are already finished.", finished, finished + len(pairs))

    def queries_done() -> tuple[int, str]:
        searches_left = sum(len(block) for share, block in pairs if not shared.is_stored(share, block))
        return sum(map(len, blocks)) - searches_left // len(shared.shares), ""

    if pairs:
        with (
            start(len(pairs)) as pool,
            progress.watching("Searching", sum(map(len, blocks)), "queries", queries_done) as report,
        ):
            pool.starmap(shared.search_share, shared.tasks(pairs, queries, max(pool.count, workers)))
            report()
    for block in blocks:
        if neighbours := shared.merged(block):
            save_block(folder, block, shared.k, neighbours)


def search(
    index: DocumentIndex, queries: Queries, k: int, folder: Path, scratch: Path, workers: int, backend: Backend | None
) -> Iterator[tuple[range, Neighbours]]:
    """Search the blocks that `folder` lacks, and then give them all. The workers must reach it and `scratch`."""
    blocks = queries.blocks()
    missing = [block for block in blocks if read_block(folder, block, k) is None]
    if len(missing) < len(blocks):
        log.info("%d of %d blocks are already finished in %s.", len(blocks) - len(missing), len(blocks), folder)

    def start(tasks: int) -> AbstractContextManager[Workers]:
        if backend:
            return backend.start("classify", tasks)
        if workers > 1 and _is_worth_processes(index, queries, missing):
            return local.processes(min(workers, tasks))
        return local.threads(min(workers, tasks))

    if missing:
        inputs = scratch / "search"
        search_stores.save_inputs(inputs, index, queries)
        shared = SharedSearch(inputs, scratch, shares.deal(index, queries), k)
        with threadpool_limits(1):
            if len(shared.shares) == 1:
                _search_whole(inputs, folder, missing, k, start)
            else:
                _search_shares(shared, folder, missing, queries, 1 if backend else workers, start)

    for block in blocks:  # one at a time, since those of a whole matrix of distances are large
        neighbours = read_block(folder, block, k)
        if neighbours is None:
            raise KaugError(f"A finished block is missing from {folder}. Run the command again.")
        yield block, neighbours
