"""Where a search runs, and where its finished blocks are kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kaug.distribute import clusters, search
from kaug.distribute.clusters import Backend
from kaug.io import files, outputs, storage
from kaug.model.model import Model, load
from kaug.runtime import drafts, folders
from kaug.runtime.errors import KaugError
from kaug.runtime.progress import log
from kaug.settings.resources import Cluster, SearchResources
from kaug.wmd import precompile
from kaug.wmd.index import DocumentIndex, Queries
from kaug.wmd.search.neighbours import Neighbours
from kaug.workflow.resuming import workspace
from kaug.workflow.resuming.leftovers import BLOCKS

_KEY_CHARACTERS = 24  # of a search's key, in the name of its folder


@dataclass(frozen=True)
class BlockSearch:
    """Runs or resumes searches. The blocks of each are kept in a subfolder that is named by its key."""

    folder: Path
    workers: int
    backend: Backend | None

    def blocks(self, index: DocumentIndex, queries: Queries, k: int) -> Iterator[tuple[range, Neighbours]]:
        """Each block of queries, in order, with at least k neighbours for each query."""
        key = search.key(index, queries)
        folder = self.folder / key[:_KEY_CHARACTERS]
        outputs.check_room(folder, search.room_needed(index, queries, k), "the search")
        with workspace.opened(folder, key) as scratch:
            yield from search.search(index, queries, k, folder, scratch, self.workers, self.backend)

    def nearest(self, index: DocumentIndex, queries: Queries, k: int) -> Neighbours:
        return Neighbours.joined([neighbours for _, neighbours in self.blocks(index, queries, k)], k)


def find_backend(
    job: str, inputs: list[object], settings: list[object], resources: SearchResources, cluster: Cluster
) -> Backend | None:
    """Check where a job is to run. If that is this machine, any missing kernels start to compile.

    The same command gets the same folder for a cluster's job scripts and logs.
    """
    if resources.work is not None:
        outputs.check(files.expanded(resources.work) / "blocks")
    paths = [str(source) for source in inputs if source is None or isinstance(source, str | os.PathLike)]
    backend = clusters.find(cluster.on, f"{job}-{storage.digest(paths, *settings)[:8]}")
    if backend is None:
        precompile.start(resources.count)
    return backend


@contextmanager
def searching(resources: SearchResources, backend: Backend | None) -> Iterator[BlockSearch]:
    """Start this once the inputs have passed their checks, since a dry run ends here."""
    if backend:
        backend.checked(["classify"])
    with _blocks_folder(resources.work, backend) as folder:
        yield BlockSearch(folder, resources.count, backend)


@contextmanager
def _blocks_folder(work: str | None, backend: Backend | None) -> Iterator[Path]:
    """Where finished blocks are kept: in `work`, or else in the cache, or else only until the run ends."""
    folder = folders.cache(BLOCKS) if work is None else files.expanded(work).absolute()
    if folder is not None:
        yield folder
    elif backend:
        raise KaugError("The cache folder can't be written. Pass --work DIR, on a disk that the workers share.")
    else:
        log.warning("The cache folder can't be written, so finished blocks won't be kept. Pass --work DIR.")
        with drafts.scratch_folder() as temporary:
            yield temporary


def open_model(model: Model | files.PathLike) -> Model:
    """A store is opened lazily, since only the documents' words are read from it."""
    return model if isinstance(model, Model) else load(model, lazy=True)


def input_paths(inputs: list[object]) -> tuple[Path, ...]:
    """The paths of those inputs that are files, or models that were loaded from one."""
    paths = []
    for source in inputs:
        path = source.origin if isinstance(source, Model) else source
        if isinstance(path, str | os.PathLike):
            paths.append(files.expanded(path).absolute())
    return tuple(paths)
