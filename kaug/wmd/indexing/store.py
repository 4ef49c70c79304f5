"""An index as a Zarr store."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from kaug.io import files, outputs, storage
from kaug.model.store import MODEL
from kaug.runtime.errors import DamagedStoreError, KaugError
from kaug.runtime.progress import log
from kaug.settings.classification import Part, Voting
from kaug.wmd.bags import Bagging
from kaug.wmd.index import DocumentIndex
from kaug.wmd.indexing import model_copy
from kaug.wmd.indexing.counting import WordCounter
from kaug.wmd.indexing.entries import Entries, Texts
from kaug.wmd.labels.supervision import Supervision

INDEX = storage.Format("WMD index", 1)


@dataclass(frozen=True)
class IndexContents:
    """All that an index holds."""

    entries: Entries
    word_counts: NDArray[np.uint32]  # one for each entry of the documents' masses, in the same order
    documents: DocumentIndex
    counter: WordCounter
    voting: Voting
    part: Part  # what was read of the documents' files, and will be of the queries'
    whole_model: bool
    next_number: int  # for a document without a name; that of a removed document is never given again

    def counts(self) -> csr_array:
        """(documents, the counter's rows), from which the weights are made anew when documents change."""
        masses = self.documents.masses
        rows = self.documents.model_rows[masses.indices]
        return csr_array(
            (self.word_counts.astype(float), rows, masses.indptr), (masses.shape[0], len(self.counter.rows))
        )


def _as_bytes(value: object) -> storage.Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _stored_form(contents: IndexContents) -> tuple[dict[str, Any], dict[str, storage.Array]]:
    counter = contents.counter
    documents = contents.documents
    entries = contents.entries
    whole = contents.whole_model or counter.model.origin is None
    model_meta, arrays = model_copy.to_store(counter.model, documents.model_rows, whole)
    composed_words, composed_vectors = counter.composed()
    arrays |= {
        "names": _as_bytes(entries.names),
        "labels": _as_bytes(entries.labels),
        "texts": entries.texts.joined,
        "text-starts": entries.texts.starts,
        "document-rows": documents.model_rows,
        "starts": documents.masses.indptr.astype(np.int64),
        "words": documents.masses.indices.astype(np.int32),
        "masses": documents.masses.data,
        "counts": contents.word_counts,
        "composed-words": _as_bytes(composed_words),
        "composed-vectors": composed_vectors,
    }
    if documents.supervision is not None:
        arrays |= {f"supervision-{name}": values for name, values in vars(documents.supervision).items()}
    stop_words = counter.bagging.listed
    settings = {
        "weights": documents.weights,
        "normalize": documents.normalize,
        "stop_words": "auto" if stop_words is None else sorted(stop_words),
        "case": counter.bagging.case,
        "pretokenized": counter.pretokenized,
        "part": contents.part,
        "k": contents.voting.k,
        "vote": contents.voting.vote,
        "whole_model": contents.whole_model,
    }
    return {"settings": settings, "model": model_meta, "next_number": contents.next_number}, arrays


def _key(meta: dict[str, Any], arrays: dict[str, storage.Array], keys: list[str]) -> str:
    """Stands for the documents, the model and the settings. What is computed from those may round differently."""
    derived = ("keys", "masses", "supervision-")
    given = {name: storage.checksum(values) for name, values in arrays.items() if not name.startswith(derived)}
    return storage.digest(meta, given, keys)


def _is_there(path: Path, key: str) -> bool:
    with suppress(DamagedStoreError):
        earlier = storage.Store(path, INDEX)
        earlier.verify()
        return bool(earlier.meta["key"] == key)
    return False


def write(contents: IndexContents, path: files.PathLike, overwrite: bool) -> None:
    """Write a store, atomically. If the same index is there already, it only learns where its model is."""
    path = files.expanded(path)
    model = contents.counter.model
    outputs.check(path, [model.origin])
    storage.check_replaceable(path, INDEX)
    meta, arrays = _stored_form(contents)
    meta["key"] = _key(meta, arrays, model.index_to_key)
    origin = model.origin
    meta["model_paths"] = [] if origin is None else [str(origin), os.path.relpath(origin, path.absolute().parent)]
    if storage.holds(path, INDEX) and not overwrite:
        if _is_there(path, meta["key"]):
            if storage.meta_of(path)["model_paths"] != meta["model_paths"]:
                storage.update_meta(path, INDEX, {"model_paths": meta["model_paths"]})
            log.info("%s is already finished.", path)
            return
        raise KaugError(
            f"{path} holds an index that is damaged, or made from other inputs or settings. "
            "Choose another name, or pass --overwrite (in Python, overwrite=True)."
        )
    outputs.check_room(path, arrays["vectors"].nbytes + arrays["masses"].nbytes, "the index")
    storage.save(path, INDEX, meta, arrays)


def _read_json(store: storage.Store, name: str) -> Any:
    return json.loads(store.read(name).tobytes())


def _read_entries(store: storage.Store) -> Entries:
    texts = Texts(store.read("texts"), store.read("text-starts"))
    return Entries(_read_json(store, "names"), _read_json(store, "labels"), texts)


def _read_counter(store: storage.Store, model_path: files.PathLike | None) -> WordCounter:
    settings = store.meta["settings"]
    if model_path is None:  # the second of these finds a model that was moved together with the index
        places = [Path(os.path.normpath(store.folder.parent / path)) for path in store.meta["model_paths"]]
    else:
        places = [files.existing(model_path).absolute()]
    return WordCounter(
        model=model_copy.from_store(store, places),
        bagging=Bagging.of(settings["stop_words"], settings["case"]),
        pretokenized=settings["pretokenized"],
        composed=(_read_json(store, "composed-words"), store.read("composed-vectors")),
    )


def _read_documents(store: storage.Store, counter: WordCounter) -> DocumentIndex:
    settings = store.meta["settings"]
    rows = store.read("document-rows")
    starts = store.read("starts")
    masses = csr_array((store.read("masses"), store.read("words"), starts), (len(starts) - 1, len(rows)))
    supervision = None
    if settings["weights"] == "supervised":
        supervision = Supervision(*(store.read(f"supervision-{field.name}") for field in fields(Supervision)))
    weights, normalize = settings["weights"], settings["normalize"]
    return DocumentIndex.restore(masses, rows, counter.rows.take, weights, normalize, supervision)


def read(path: files.PathLike, model_path: files.PathLike | None) -> IndexContents:
    """Read a whole store, so that it may be replaced while the index is in use."""
    if storage.format_of(files.expanded(path)) == MODEL.name:
        raise KaugError(f"{path} is a model, not an index. To make one: kaug index MODEL --documents DOCS -o INDEX")
    store = storage.Store(path, INDEX)
    settings = store.meta["settings"]
    with ThreadPoolExecutor(1) as pool:  # the texts take about as long to unpack as all the rest
        entries = pool.submit(_read_entries, store)
        counter = _read_counter(store, model_path)
        documents = _read_documents(store, counter)
    return IndexContents(
        entries=entries.result(),
        word_counts=store.read("counts"),
        documents=documents,
        counter=counter,
        voting=Voting(k=settings["k"], vote=settings["vote"]),
        part=settings["part"],
        whole_model=settings["whole_model"],
        next_number=store.meta["next_number"],
    )
