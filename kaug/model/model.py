"""The model that users hold: vectors by key, with gensim's names for its queries."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kaug import files
from kaug.corpus.items import Kind
from kaug.errors import EmptyDocumentError, KaugError, UnknownItemError
from kaug.model import bags, filters, interchange, questions, search, store, transport
from kaug.model.contents import Arguments, Contents, Vectors
from kaug.model.lookup import Lookup
from kaug.progress import log

Term = str | int | NDArray[Any]  # a key, a row or a vector
Terms = Term | Iterable[Term | tuple[Term, float]] | None


def _weighted(terms: Terms, weight: float) -> list[tuple[Term, float]]:
    if terms is None:
        return []
    if isinstance(terms, str | int | np.integer) or (isinstance(terms, np.ndarray) and terms.dtype.kind == "f"):
        terms = list(terms) if isinstance(terms, np.ndarray) and terms.ndim == 2 else [terms]
    return [term if isinstance(term, tuple) else (term, weight) for term in terms]


class Model:
    """Word vectors. Get one from `kaug.train`, `kaug.load` or `Model.from_vectors`."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self.index_to_key = contents.keys
        self.lookup = Lookup(contents.keys, contents.meta.get("pretokenized", False))
        self._sieve = filters.Sieve(contents.keys, contents.kinds, contents.counts)
        self.counts = contents.counts
        self.kinds = contents.kinds
        self.meta = contents.meta
        self.vectors = contents.vectors.view()
        self.vectors.flags.writeable = False  # the lengths below must stay true
        self.vector_size: int = self.vectors.shape[1]
        self.norms: Vectors = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))
        if not np.isfinite(self.norms).all():
            key = self.index_to_key[int(np.argmin(np.isfinite(self.norms)))]
            raise KaugError(f"The vector of {key!r} holds NaN or a huge value. Remove it, or train again.")
        self._divisors = np.where(self.norms, self.norms, np.float32(1))

    @classmethod
    def from_vectors(cls, keys: Iterable[str], vectors: ArrayLike, counts: ArrayLike | None = None) -> "Model":
        names, rows = [str(key) for key in keys], np.array(vectors, np.float32, order="C")
        known = None if counts is None else np.array(counts, np.int64)
        if (
            rows.ndim != 2
            or not rows.size
            or len(rows) != len(names)
            or (known is not None and len(known) != len(rows))
        ):
            raise KaugError(
                f"{len(names):,} keys need as many counts and rows, but the vectors' shape is {rows.shape}."
            )
        if len(set(names)) < len(names):
            raise KaugError("Some keys occur twice. Give each one row.")
        return cls(Contents(names, rows, known))

    def __repr__(self) -> str:
        return f"<kaug.Model: {len(self):,} items by {self.vector_size}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._contents,)

    def __deepcopy__(self, _: object) -> "Model":
        return self  # it never changes, and scikit-learn copies an estimator's parameters for every fold

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_to_key)

    def __contains__(self, key: object) -> bool:
        return key in self.key_to_index

    def __getitem__(self, keys: str | int | Iterable[str | int]) -> Vectors:
        if isinstance(keys, Iterable) and not isinstance(keys, str):
            return self.vectors[[self.get_index(key) for key in keys]]
        return self.get_vector(keys)

    has_index_for = __contains__

    @property
    def key_to_index(self) -> dict[str, int]:
        return self.lookup.exact

    @cached_property
    def context_vectors(self) -> Vectors | None:
        """The output matrix, read from the store when first asked for. Other tools' files have none."""
        return self._read("context")

    @cached_property
    def arguments(self) -> Arguments | None:
        """Rows of a relation's index, a lemma's index and their joint count. Only a CBOW-tag model has them."""
        return self._read("arguments")

    def _read(self, name: str) -> NDArray[Any] | None:
        if (read := getattr(self._contents, name)) is None:
            return None
        values: NDArray[Any] = read()
        self._contents = replace(self._contents, **{name: values.view})  # type: ignore[arg-type]
        return values

    def save(self, path: files.PathLike) -> None:
        """Write a store, atomically. It replaces an earlier kaug model there, and nothing else."""
        _ = self.context_vectors, self.arguments  # `path` may be where they would be read from
        store.write(self._contents, path)

    def export(self, path: files.PathLike, *, header: bool = True) -> None:
        """Write word2vec's binary (.bin) or text (.txt, .vec) format, perhaps compressed. GloVe's has no header."""
        interchange.write(self._contents, path, header)

    def find(self, word: str) -> int | None:
        """The row of `word`, or else of the first key that differs from it only in case or in Unicode form."""
        return self.lookup.find(word)

    def get_index(self, key: str | int, default: int | None = None) -> int:
        if isinstance(key, int | np.integer) and 0 <= key < len(self):
            return int(key)
        row = self.key_to_index.get(key, default)  # type: ignore[arg-type]
        if row is None:
            raise UnknownItemError(key, self.index_to_key)
        return row

    def get_vector(self, key: str | int, norm: bool = False) -> Vectors:
        vector: Vectors = self.vectors[self.get_index(key)]
        return search.unit(vector) if norm else vector

    def get_normed_vectors(self) -> Vectors:
        return search.unit(self.vectors)

    def get_vecattr(self, key: str | int, attr: str) -> int | str | None:
        """An item's `count` in the corpus or its `kind`; None where the model's file didn't say."""
        row = self.get_index(key)
        if attr == "count":
            return None if self.counts is None else int(self.counts[row])
        if attr == "kind":
            return None if self.kinds is None else Kind(self.kinds[row]).name.lower()
        raise KaugError(f"An item has a 'count' and a 'kind', but no {attr!r}.")

    def _vector(self, term: Term, norm: bool = True) -> Vectors:
        if not isinstance(term, np.ndarray):
            return self.get_vector(term, norm)
        if term.shape != (self.vector_size,) or not np.isfinite(term).all():
            raise KaugError(f"A query vector needs {self.vector_size} finite values; this one's shape is {term.shape}.")
        return term.astype(np.float32)

    def _cosines(self, vector: Vectors, limit: int | None = None) -> Vectors:
        cosines: Vectors = self.vectors[:limit] @ search.unit(vector)
        cosines /= self._divisors[:limit]
        return cosines

    def get_mean_vector(
        self,
        keys: Sequence[Term],
        weights: Sequence[float] | None = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Vectors:
        pairs = zip(keys, [1.0] * len(keys) if weights is None else weights, strict=True)
        known = [
            (key, weight) for key, weight in pairs if not (ignore_missing and isinstance(key, str) and key not in self)
        ]
        if not known:
            raise KaugError("A mean needs at least one key that is in the model.")
        total = np.sum([weight * self._vector(key, pre_normalize) for key, weight in known], axis=0)
        mean: Vectors = (total / (sum(abs(weight) for _, weight in known) or 1)).astype(np.float32)
        return search.unit(mean) if post_normalize else mean

    def _neighbours(self, scores: Vectors, terms: Iterable[Term], topn: int | None, only: filters.Filter) -> Any:
        if topn is None:
            return scores
        scores[
            [row for term in terms if not isinstance(term, np.ndarray) and (row := self.get_index(term)) < len(scores)]
        ] = -np.inf
        if (passing := self._sieve.passing(only)) is not None:
            scores[~passing[: len(scores)]] = -np.inf
        return search.best(scores, self.index_to_key, topn, only.match)

    def most_similar(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        match: str | re.Pattern[str] | None = None,
        min_count: int = 0,
        kind: filters.Names = None,
        pos: filters.Names = None,
    ) -> Any:
        """(key, cosine) for the items nearest the sum of `positive` less `negative`, which are themselves left out.

        Only items that `match` is found in, of a `kind` and a part of speech `pos`, with `min_count` occurrences,
        among the first `restrict_vocab`, compete for the `topn` places.
        With `topn=None` the result is every item's cosine, as an array.
        """
        weighted = _weighted(positive, 1) + _weighted(negative, -1)
        terms, weights = [term for term, _ in weighted], [weight for _, weight in weighted]
        mean = self.get_mean_vector(terms, weights, ignore_missing=False)
        return self._neighbours(
            self._cosines(mean, restrict_vocab), terms, topn, filters.Filter(match, min_count, kind, pos)
        )

    def ask(self, question: str, word: str, topn: int = 10, *, match: str | None = None, min_count: int = 0) -> Any:
        """Answer one of `kaug.model.questions.QUESTIONS` about a lemma, as in `ask("objects", "eat")`."""
        asked = questions.find(question)
        if self.kinds is None or Kind.RELATION not in self.kinds:
            raise KaugError("This model has no relations to ask about. Train one with --objective cbow-tag.")
        item, only = asked.item(word), filters.Filter(match, min_count, asked.kind, asked.pos, asked.ending)
        return self._neighbours(self._cosines(self.get_vector(item)), [item], topn, only)

    def most_similar_cosmul(
        self,
        positive: Terms = None,
        negative: Terms = None,
        topn: int | None = 10,
        *,
        restrict_vocab: int | None = None,
        match: str | re.Pattern[str] | None = None,
        min_count: int = 0,
        kind: filters.Names = None,
        pos: filters.Names = None,
    ) -> Any:
        """As `most_similar`, by Levy and Goldberg's multiplicative rule."""
        sides = [[term for term, _ in _weighted(side, 1)] for side in (positive, negative)]
        if not sides[0]:
            raise KaugError("This query needs at least one positive item.")
        toward, away = (
            np.prod([(1 + self._cosines(self._vector(term), restrict_vocab)) / 2 for term in side], axis=0)
            for side in sides
        )
        return self._neighbours(
            toward / (away + 1e-6), sides[0] + sides[1], topn, filters.Filter(match, min_count, kind, pos)
        )

    def similar_by_key(self, key: str, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.most_similar(key, topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: str, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        return self.most_similar(np.asarray(vector, np.float32), topn=topn, restrict_vocab=restrict_vocab)

    def similarity(self, w1: str, w2: str) -> float:
        return float(self.get_vector(w1, norm=True) @ self.get_vector(w2, norm=True))

    def n_similarity(self, ws1: Sequence[str], ws2: Sequence[str]) -> float:
        a, b = (self.get_mean_vector(words, pre_normalize=False, post_normalize=True) for words in (ws1, ws2))
        return float(a @ b)

    def distance(self, w1: str, w2: str) -> float:
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Term, other_words: Sequence[str] = ()) -> Vectors:
        """Cosine distances to `other_words`, or to every item."""
        vector = search.unit(self._vector(word_or_vector))
        return 1 - (search.unit(self[other_words]) @ vector if len(other_words) else self._cosines(vector))

    def most_similar_to_given(self, key1: str, keys_list: Sequence[str]) -> str:
        return max(keys_list, key=lambda key: self.similarity(key1, key))

    def closer_than(self, key1: str, key2: str) -> list[str]:
        """The keys that are nearer to `key1` than `key2` is."""
        distances = self.distances(key1)
        rows = np.flatnonzero(distances < distances[self.get_index(key2)])
        return [self.index_to_key[row] for row in rows[rows != self.get_index(key1)]]

    def rank(self, key1: str, key2: str) -> int:
        return len(self.closer_than(key1, key2)) + 1

    def doesnt_match(self, words: Sequence[str]) -> str:
        """The known word that is farthest from the mean of them all."""
        known = [word for word in words if word in self]
        return known[int(np.argmax(self.distances(self.get_mean_vector(known), known)))]

    def wmd(
        self,
        first: bags.Document,
        second: bags.Document,
        normalize: bool = True,
        *,
        stop_words: bags.StopWords = None,
        case: str = "auto",
        plan: bool = False,
    ) -> Any:
        """The exact Word Mover's Distance between two token lists or texts, over unit vectors if `normalize`.

        Unknown words are left out. With `plan` the result is the distance and a list of moves, the largest first.
        """
        bagging = bags.Bagging.of(stop_words, case)
        a, b = (bags.shares(document, self.lookup, bagging) for document in (first, second))
        if not a or not b:
            raise EmptyDocumentError(f"The model knows no word of the {'second' if a else 'first'} document.")
        if not plan:
            return transport.distance(self.vectors, a, b, normalize)
        moves = transport.moves(self.vectors, a, b, self.index_to_key, normalize)
        return sum(move.mass * move.distance for move in moves), moves

    def wmdistance(self, document1: bags.Document, document2: bags.Document, norm: bool = True) -> float:
        """`wmd` as gensim has it: case must match, and a document with no known word is infinitely far."""
        try:
            return float(self.wmd(document1, document2, norm, case="keep"))
        except EmptyDocumentError as error:
            log.warning("%s", error)
            return np.inf


def load(path: files.PathLike) -> Model:
    """Open a kaug store, or a word2vec, GloVe or fastText .vec file."""
    contents = store.read(path) if files.existing(path).is_dir() else interchange.read(path)
    try:
        return Model(contents)
    except KaugError as error:
        raise KaugError(f"{path}: {error}") from error
