"""One model to be trained: its settings, its knowledge and the machines that train it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kaug import __version__
from kaug.corpus import coverage
from kaug.corpus.store import Corpus
from kaug.distribute import local
from kaug.distribute.clusters import Backend
from kaug.model.contents import Contents
from kaug.model.lookup import Lookup
from kaug.runtime.cores import cores
from kaug.settings.phrases import Phrasing
from kaug.settings.resources import Nodes
from kaug.settings.training import Training
from kaug.text.items import PHRASE_JOINER
from kaug.training import fit as fitting
from kaug.training import precompile
from kaug.training.continuing import joining
from kaug.training.fit import fit
from kaug.training.knowledge import Knowledge
from kaug.training.parallel.job import Job
from kaug.training.parallel.trainer import Checkpoints
from kaug.training.state import State
from kaug.workflow import geometry, phrases, prepare
from kaug.workflow.estimates.work import OLD_ROWS, ModelWork, Work
from kaug.workflow.inputs import Combined, Texts
from kaug.workflow.resuming.keys import Key

_SPLITTING_FIELDS = {"pretokenized", "language", "splitter", "phrases"}  # of a model's metadata


@dataclass(frozen=True)
class TrainingRun:
    """All that training needs besides the corpus."""

    settings: Training
    knowledge: Knowledge
    nodes: Nodes
    backend: Backend | None
    provenance: dict[str, Any]  # the names of the inputs, for the model's metadata
    phrasing: Phrasing

    @property
    def threads(self) -> int:
        """Those of this machine."""
        return cores(self.nodes.threads)

    def check(self, source: Corpus | Combined | Texts, output: Path, space: Path | None) -> None:
        """The last checks before the work starts. `space` is the output's workspace."""
        if isinstance(source, Corpus):
            fitting.check(source, self.settings)
        if self.backend:
            is_prepared = isinstance(source, Corpus) and not self.phrasing.phrases
            model = ModelWork(self.settings, lambda: self.knowledge, self.nodes.nodes, self.nodes.threads, space)
            not_counted = ["phrases"] if self.phrasing.phrases else []
            if self.knowledge.old:
                not_counted.append(OLD_ROWS)
            work = Work(source, output, space, self.nodes.threads, [model], not_counted=not_counted)
            self.backend.checked(["train"] if is_prepared else ["prepare", "train"], work)

    def precompiling(self) -> AbstractContextManager[None]:
        """Have the kernel compiled while the body runs, if this machine is to train and has a core to spare."""
        if self.backend or self.threads == 1:
            return nullcontext()
        return precompile.in_background(self.settings.objective)

    def corpus(self, source: Corpus | Combined | Texts, folder: Path) -> Corpus:
        """The corpus to train on. Anything else is first made a corpus in `folder`."""
        if isinstance(source, Corpus):
            return source
        return prepare.build(source, folder, self.threads, self.backend)

    def with_phrases(self, corpus: Corpus, folder: Path) -> Corpus:
        """The corpus with any collocations and the lexicon's entries joined, in `folder`."""
        entries: Sequence[str] = ()
        if lexicon := self.knowledge.lexicon:
            entries = lexicon.entries() if phrases.are_joined(corpus, self.phrasing) else lexicon.hyphenated()
        compounds = [entry for entry in entries if not entry.isalnum()]
        if (old := self.knowledge.old) and "phrases" in old.model.meta:
            compounds += [key for key in old.model.index_to_key if PHRASE_JOINER in key]
        return phrases.join(
            corpus, self.phrasing, folder, self.threads, self.backend, compounds, self.settings.min_count
        )

    def fit(self, corpus: Corpus, key: Key, folder: Path, resumable: bool) -> Contents:
        """Train, with any checkpoints in `folder`, and add the metadata that a model keeps."""
        if self.settings.objective == "cbow-tag" and not any(folder.glob("checkpoint-*")):  # a begun run goes on
            coverage.check(corpus)
        checkpoints = Checkpoints(folder, self.nodes.checkpoint_every)
        is_local = self.backend is None and self.nodes.nodes == 1
        remote = None if is_local else partial(self._train_replicas, checkpoints)
        contents = fit(corpus, self.settings, self.knowledge, self.threads, checkpoints if resumable else None, remote)
        splitting = {"pretokenized": corpus.pretokenized, "language": corpus.language, **corpus.splitter.meta}
        splitting |= phrases.recorded(corpus)
        if old := self.knowledge.old:
            contents = joining.join(old, contents)
            # Most keys are the old model's, and new token lists don't say how they were split.
            splitting |= {name: value for name, value in old.model.meta.items() if name in _SPLITTING_FIELDS}

        created = datetime.now(UTC).isoformat(timespec="seconds")
        meta = key.meta | {
            "settings": self.settings.recorded(),
            **splitting,
            "provenance": {"kaug": __version__, "created": created, "corpus": corpus.key} | self.provenance,
            "summary": contents.meta["summary"] | {"damaged": corpus.summary.get("damaged", [])},
        }
        rows_of = Lookup(contents.keys, False).exact_rows
        contexts = geometry.contextual_pairs(corpus, rows_of, self.settings.window, self.threads).astype(np.int32)
        return replace(contents, meta=meta, contexts=contexts.view)

    def _train_replicas(self, checkpoints: Checkpoints, job: Job, state: State) -> dict[str, Any]:
        """Train on a cluster, or on processes that share this machine's cores."""
        from kaug.distribute import replicas

        threads = self.nodes.threads or (self.backend.threads() if self.backend else None)
        count = replicas.nodes_to_use(job, self.nodes.nodes, threads or cores())
        if self.backend:
            checkpoints = replace(checkpoints, seconds=min(checkpoints.seconds, self.backend.lifetime() / 4))
            starting = self.backend.start("train", count)
        else:
            threads = threads or max(1, cores() // count)
            starting = local.processes(count)
        with starting as workers:
            return replicas.train(job, state, workers, threads, checkpoints)
