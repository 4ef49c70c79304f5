"""`kaug.WMDIndex`: documents that are kept ready for searches by the Word Mover's Distance."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Self, TypedDict

import numpy as np
from scipy.sparse import csr_array, vstack

from kaug.io import files
from kaug.model.model import Model, load
from kaug.runtime.cores import cores
from kaug.runtime.errors import EmptyDocumentError, KaugError
from kaug.settings.classification import (
    Case,
    Distance,
    DocumentReading,
    Searching,
    StopWords,
    Storing,
    Vote,
    Voting,
    Weights,
)
from kaug.wmd import bags, precompile
from kaug.wmd.bags import Bagging, Document
from kaug.wmd.index import DocumentIndex, Queries
from kaug.wmd.indexing import answering, entries, store
from kaug.wmd.indexing.answering import Asked
from kaug.wmd.indexing.counting import WordCounter
from kaug.wmd.indexing.entries import Documents, Entries, Label, Name, Texts
from kaug.wmd.indexing.hits import Hit, Labelling
from kaug.wmd.search.neighbours import Neighbours

SHOWN_MOVES = 3


class IndexSummary(TypedDict):
    """What an index holds."""

    documents: int
    words: int  # distinct
    classes: int
    weights: Weights
    empty: list[str]  # the names of the documents with no known word


class WMDIndex:
    """Documents that are kept ready for exact searches by the Word Mover's Distance.

    Texts are split as the model's corpus was. A query's words count even if no document has them.

    Args:
        model: The word vectors: a `Model`, or the path of one.
        documents: Each a text or a list of tokens. The keys of a dictionary are their names.
        labels: A string or a whole number for each, or None. Only `predict` and supervised weights need them.
        names: A string or a whole number for each. By default, their positions.
        weights: A word's mass in its document: `count`, `tfidf`, `log-tfidf` or `supervised`.
        normalize: Whether to scale the vectors to length one.
        stop_words: The words to leave out: `auto`, `english`, `none`, a language's code, a file or a list.
        case: How words are looked up: `auto`, `fold` or `keep`.
        pretokenized: Whether to split texts on white space alone. By default, as suits the model.
        k: How many neighbours vote in `predict`, or `auto`.
        vote: `majority`, or `rank`, by which nearer neighbours count for more.
        whole_model: Whether `save` copies every vector of a large model, so that no query needs the model's file.

    Example:
        >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
        >>> index = kaug.WMDIndex(model, ["A ship.", "A cow."])
        >>> index
        <kaug.WMDIndex: 2 documents, 2 words, count weights>
        >>> [hit["document"] for hit in index.search("The calf")]
        [1, 0]
    """

    def __init__(
        self,
        model: Model | files.PathLike,
        documents: Documents,
        labels: Iterable[Label | None] | None = None,
        names: Iterable[Name] | None = None,
        *,
        weights: Weights = Distance.weights,
        normalize: bool = Distance.normalize,
        stop_words: StopWords = Distance.stop_words,
        case: Case = Distance.case,
        pretokenized: bool | None = DocumentReading.pretokenized,
        k: int | Literal["auto"] = Voting.k,
        vote: Vote = Voting.vote,
        whole_model: bool = Storing.whole_model,
    ) -> None:
        distance = Distance.of(weights=weights, normalize=normalize, stop_words=stop_words, case=case)
        voting = Voting.of(k=k, vote=vote)
        counter = WordCounter(
            model=model if isinstance(model, Model) else load(model),
            bagging=Bagging.of(distance.stop_words, distance.case),
            pretokenized=DocumentReading.of(pretokenized=pretokenized).pretokenized,
        )
        nothing = csr_array((0, 0))
        no_vectors = np.zeros((0, 0), np.float32)
        self.contents = store.IndexContents(
            entries=Entries([], [], Texts.of([])),
            word_counts=np.zeros(0, np.uint32),
            documents=DocumentIndex(nothing, no_vectors, np.zeros(0, np.intp), distance.weights, distance.normalize),
            counter=counter,
            voting=voting,
            part=DocumentReading.part,
            whole_model=Storing.of(whole_model=whole_model).whole_model,
            next_number=0,
        )
        self.add(documents, labels, names)

    @classmethod
    def load(cls, path: files.PathLike, model: files.PathLike | None = None) -> Self:
        """Open an index that `save` or `kaug index` wrote.

        Args:
            path: The index.
            model: The model's path, if it has moved. Only the rare words of a large model are read from there.

        Returns:
            The index.

        Example:
            >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
            >>> kaug.WMDIndex(model, ["A ship.", "A cow."]).save("posts.zarr")
            >>> len(kaug.WMDIndex.load("posts.zarr"))
            2
        """
        index = cls.__new__(cls)
        index.contents = store.read(path, model)
        return index

    def save(self, path: files.PathLike, *, overwrite: bool = False) -> None:
        """Write the index as a kaug store, which appears only once it is complete.

        Args:
            path: The folder to make. Its name usually ends in `.zarr`.
            overwrite: Replace another index at `path`. Nothing else is ever replaced.

        Example:
            >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
            >>> kaug.WMDIndex(model, ["A ship.", "A cow."]).save("posts.zarr")
        """
        store.write(self.contents, path, overwrite)

    def __len__(self) -> int:
        return len(self.contents.documents)

    def __repr__(self) -> str:
        return "<kaug.WMDIndex: {documents:,} documents, {words:,} words, {weights} weights>".format(**self.summary)

    @property
    def names(self) -> list[Name]:
        """The documents' names, in their order.

        Example:
            >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
            >>> kaug.WMDIndex(model, {"log": "A ship.", "diary": "A cow."}).names
            ['log', 'diary']
        """
        return list(self.contents.entries.names)

    @property
    def summary(self) -> IndexSummary:
        """What `kaug index --json` prints.

        Example:
            >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
            >>> kaug.WMDIndex(model, ["A ship.", "A cow."]).summary
            {'documents': 2, 'words': 2, 'classes': 0, 'weights': 'count', 'empty': []}
        """
        contents = self.contents
        return IndexSummary(
            documents=len(self),
            words=len(contents.documents.model_rows),
            classes=len(set(contents.entries.labels) - {None}),
            weights=contents.documents.weights,
            empty=bags.empty_documents(contents.documents.masses, list(map(str, self.names))),
        )

    def add(
        self, documents: Documents, labels: Iterable[Label | None] | None = None, names: Iterable[Name] | None = None
    ) -> None:
        """Add documents. All weights are made anew, so the index is as if it had had them from the start.

        Args:
            documents: Each a text or a list of tokens. The keys of a dictionary are their names.
            labels: A label for each, or None.
            names: A new name for each. By default, the numbering goes on.

        Example:
            >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
            >>> index = kaug.WMDIndex(model, ["A ship."])
            >>> index.add(["A cow."])
            >>> index.names
            [0, 1]
        """
        contents = self.contents
        listed, keys = entries.listed(documents)
        next_number = contents.next_number + len(listed)
        if names is None:
            names = keys or range(contents.next_number, next_number)
        new_names = entries.checked_names(names, len(listed), contents.entries.names)
        new_labels = entries.checked_labels(labels, len(listed))
        new_counts = answering.count(contents.counter, listed, new_names, contents.counter.rows)

        added = Entries(new_names, new_labels, Texts.of(map(entries.encoded, listed)))
        self._replace_documents(contents.entries + added, vstack([contents.counts(), new_counts], format="csr"))
        numbers = [name + 1 for name in new_names if isinstance(name, int)]
        self.contents = replace(self.contents, next_number=max([next_number, *numbers]))

    def remove(self, names: Name | Iterable[Name]) -> None:
        """Remove documents. The others keep their names, and their weights are made anew.

        Args:
            names: The name of a document, or a list of names.

        Raises:
            KaugError: If no document has one of the names, or none would be left.

        Example:
            >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
            >>> index = kaug.WMDIndex(model, ["A ship.", "A cow."])
            >>> index.remove(0)
            >>> index.names
            [1]
        """
        removed = {names} if isinstance(names, str) or not isinstance(names, Iterable) else set(names)
        if unknown := removed.difference(self.names):
            raise KaugError(f"The index has no document {min(unknown, key=str)!r}. Its first is {self.names[0]!r}.")
        is_kept = [name not in removed for name in self.names]
        if not any(is_kept):
            raise KaugError("That would remove every document. Add the new ones first, or make a new index.")
        self._replace_documents(self.contents.entries.only(is_kept), self.contents.counts()[np.flatnonzero(is_kept)])

    def search(self, text: Document, k: int = Searching.k, *, moves: int = SHOWN_MOVES) -> list[Hit]:
        """Find the documents that are nearest to a text. For many texts, `kaug.search` is quicker and resumes.

        Args:
            text: The query, or its tokens.
            k: How many documents to find.
            moves: How many of the largest moves from the query's words to give for each.

        Returns:
            The nearest first, each as a dictionary of `document`, `distance`, `label`, `excerpt` and `moves`.

        Raises:
            KaugError: If the model knows no word of the text.

        Example:
            >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
            >>> (hit,) = kaug.WMDIndex(model, ["A ship.", "A cow."]).search("The boat", k=1)
            >>> hit["excerpt"], round(hit["distance"], 2), hit["moves"][0]["target"]
            ('A ship.', 0.13, 'ship')
        """
        settings = Searching.of(k=k, moves=moves)
        precompile.start(cores())
        asked = Asked.of(self.contents, entries.listed([text])[0], ["The query"])
        if asked.queries.masses.nnz == 0:
            raise EmptyDocumentError(f"The model knows no word of {text!r:.60}, stop words aside. Try other words.")
        return asked.hits(settings.k, settings.moves or 0, _search_here)[0]["neighbours"]

    def predict(
        self, documents: Documents, k: int | Literal["auto"] | None = None, vote: Vote | None = None
    ) -> list[Labelling]:
        """Label documents by the votes of their nearest labelled documents in the index.

        Args:
            documents: Each a text or a list of tokens. The keys of a dictionary are their names.
            k: How many neighbours vote. By default, as the index was told.
            vote: `majority` or `rank`. By default, as the index was told.

        Returns:
            For each, a dictionary of `document`, `label` and `votes`, which has each label's share. The label of a
            document with no known word is None.

        Example:
            >>> model = kaug.Model.from_vectors(["ship", "boat", "cow", "calf"], [[9, 1], [8, 2], [1, 9], [2, 8]])
            >>> kaug.WMDIndex(model, ["A ship.", "A cow."], ["sea", "farm"]).predict(["The calf"], k=1)
            [{'document': 0, 'label': 'farm', 'votes': {'farm': 1.0}}]
        """
        answering.check_labelled(self.contents)
        voting = replace(self.contents.voting, **Voting.of(k=k, vote=vote).options())
        listed, keys = entries.listed(documents)
        return Asked.of(self.contents, listed, keys or range(len(listed))).labels(voting, _search_here)

    def _replace_documents(self, documents: Entries, counts: csr_array) -> None:
        if counts.nnz == 0:
            raise EmptyDocumentError(
                "The model knows no word of these documents. Check the language, the case and the stop words."
            )
        contents = self.contents
        earlier = contents.documents
        _, classes = documents.classes()
        index = DocumentIndex.build(counts, contents.counter.rows.take, earlier.weights, earlier.normalize, classes)
        self.contents = replace(contents, entries=documents, word_counts=counts.data.astype(np.uint32), documents=index)


def _search_here(index: DocumentIndex, queries: Queries, k: int) -> Neighbours:
    return index.search(queries, k, cores())
