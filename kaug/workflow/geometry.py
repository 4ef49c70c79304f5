"""`kaug.geometry`: draw synonym, contextual and random pairs of words, and measure their distances in a model."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from kaug.corpus import contexts
from kaug.corpus.store import Corpus
from kaug.distribute import local
from kaug.evaluation.geometry import (
    DRAWS,
    NO_ROW,
    Distribution,
    RowPairs,
    cosine_distances,
    distinct,
    distribution_of,
    random_pairs,
    synonym_pairs,
)
from kaug.io import files, tables
from kaug.knowledge import choosing
from kaug.model.model import Model, load
from kaug.runtime.progress import log
from kaug.settings.core.signatures import takes_settings
from kaug.settings.evaluation import GeometryPairs
from kaug.settings.resources import Cores
from kaug.settings.training import Training

_REMEDIES = {"synonym": "--lexicon FILE", "contextual": "--corpus CORPUS"}  # for a kind of pair that has no members


@dataclass(frozen=True, repr=False)
class Geometry:
    """What `kaug.geometry` returns.

    Attributes:
        model: The model that was measured.
        pairs: For each of `synonym`, `contextual` and `random` that has pairs, an array of two rows of the model each.
        inputs: The paths that it was made from, which no output may replace.
    """

    model: Model
    pairs: dict[str, RowPairs]
    inputs: tuple[files.PathLike | None, ...] = ()

    @property
    def summary(self) -> dict[str, Distribution]:
        """For each kind of pair: the number of `pairs`, and the `mean`, `std`, `quartiles` and `histogram`."""
        return {kind: distribution_of(cosine_distances(self.model, pairs)) for kind, pairs in self.pairs.items()}

    def write_pairs(self, path: files.PathLike, *, overwrite: bool = False) -> None:
        """Write a table with the columns set, word1, word2 and distance.

        Args:
            path: The file to write, such as `pairs.tsv`.
            overwrite: Replace a file that is there already.

        Example:
            >>> model = kaug.Model.from_vectors(["big", "large"], [[1, 0], [0, 1]])
            >>> with open("synonyms.txt", "w") as file:
            ...     print("big large", file=file)
            >>> kaug.geometry(model, lexicon="synonyms.txt").write_pairs("pairs.tsv")
            >>> with open("pairs.tsv") as file:
            ...     file.readlines()[1].split()
            ['synonym', 'big', 'large', '1.000000']
        """
        keys = self.model.index_to_key
        table = [["set", "word1", "word2", "distance"]]
        for kind, pairs in self.pairs.items():
            distances = cosine_distances(self.model, pairs)
            for (first, second), distance in zip(pairs.tolist(), distances, strict=True):
                table.append([kind, keys[first], keys[second], f"{distance:.6f}"])
        tables.write(path, table, self.inputs, overwrite)

    def __repr__(self) -> str:
        means = [f"{kind} {distances['mean']:.3f}" for kind, distances in self.summary.items()]
        return f"<Geometry, mean cosine distances: {', '.join(means) or 'no pairs'}>"


def contextual_pairs(
    corpus: Corpus, find: Callable[[list[str]], list[int | None]], window: int, workers: int
) -> RowPairs:
    """A sample of the pairs of words that stand within `window` of each other, and that `find` gives rows for."""
    shard_words = np.array(corpus.shard_words)
    shards = contexts.spread_shards(corpus)
    draws = np.ceil(DRAWS * shard_words[shards] / max(1, shard_words[shards].sum())).astype(int)
    tasks = [(corpus.path, shard, window, size) for shard, size in zip(shards.tolist(), draws.tolist(), strict=True)]
    with local.threads(workers) as pool:
        id_pairs = np.concatenate(pool.starmap(contexts.sample, tasks))

    # Each word is spelled and looked up once, however often it was drawn.
    ids, index_pairs = np.unique(id_pairs, return_inverse=True)
    rows = np.array([NO_ROW if row is None else row for row in find(corpus.spell(ids))], int)
    return distinct(rows[index_pairs])


def _usable_contextual_pairs(model: Model, corpus: Corpus | files.PathLike | None, workers: int) -> RowPairs:
    """Pairs from the corpus, or else the sample that the model keeps; without those that have a blank vector."""
    if corpus is not None:
        window = model.meta.get("settings", {}).get("window", Training.window)
        opened = corpus if isinstance(corpus, Corpus) else Corpus(corpus)
        pairs = contextual_pairs(opened, model.lookup.locate_all, window, workers)
    elif model.contexts is not None:
        pairs = model.contexts.astype(np.int64)
    else:
        return distinct([])

    if not model.blank.any():
        return pairs
    is_blank = model.blank[pairs].any(axis=1)
    log.info("%d contextual pairs have a vector of zeros or NaN, and are left out.", is_blank.sum())
    return np.asarray(pairs[~is_blank])


@takes_settings()
def geometry(
    model: Model | files.PathLike, sources: GeometryPairs, cores: Cores, encoding: str | None = None
) -> Geometry:
    """Measure the cosine distances within pairs of synonyms, of words that occur together, and of random words.

    Args:
        model: A model, or the path of one in any format that `kaug.load` reads.
        encoding: The encoding of the lexicon, if it is not Unicode. By default, it is detected.

    Returns:
        The pairs, whose `summary` describes their distances. A kind of which there are no pairs is left out.

    Raises:
        KaugError: The lexicon or the corpus can't be read.

    Example:
        >>> model = kaug.Model.from_vectors(["big", "large", "sea"], [[1, 0], [1, 0], [0, 1]])
        >>> with open("synonyms.txt", "w") as file:
        ...     print("big large", file=file)
        >>> measured = kaug.geometry(model, lexicon="synonyms.txt")
        >>> measured
        <Geometry, mean cosine distances: synonym 0.000, random 0.667>
        >>> measured.summary["random"]["pairs"]
        3
    """
    lexicon_files = choosing.files_of(sources.lexicon)
    workers = cores.count
    if not isinstance(model, Model):
        model = load(model)
    names = sources.lexicon if "lexicon" in sources.given else choosing.at_hand_for(model.language)
    lexicon = choosing.open_lexicons(names, {}, model.language, encoding)

    contextual = _usable_contextual_pairs(model, sources.corpus, workers)
    calls = [partial(synonym_pairs, model, lexicon), partial(random_pairs, model)]
    with local.threads(workers) as pool:
        synonym, random = pool.starmap(operator.call, [(call,) for call in calls])
    drawn = {"synonym": synonym, "contextual": contextual, "random": random}

    for kind, remedy in _REMEDIES.items():
        if not len(drawn[kind]):
            log.warning("There are no %s pairs for this model. Pass %s.", kind, remedy)
    inputs = (model.origin, *(file.absolute() for file in lexicon_files))
    return Geometry(model, {kind: pairs for kind, pairs in drawn.items() if len(pairs)}, inputs)
