"""Several tests of one model in one call."""

import os
from collections.abc import Iterable
from typing import Any

from kaug import files
from kaug.evaluation import analogies as analogy_sets
from kaug.evaluation import pairs as pair_sets
from kaug.evaluation import similarity
from kaug.model.model import Model, load

Sets = files.PathLike | Iterable[files.PathLike]


def _names(sets: Sets) -> list[str]:
    return [os.fspath(sets)] if isinstance(sets, str | os.PathLike) else [os.fspath(name) for name in sets]


def evaluate(model: Model | files.PathLike, pairs: Sets = (), analogies: Sets = ()) -> dict[str, dict[str, Any]]:
    """Scores under each set's name as it was given. With no set named, the bundled pairs are used."""
    questions = {name: analogy_sets.read(name) for name in _names(analogies)}
    rated = {name: pair_sets.read(name) for name in _names(pairs) or ([] if questions else pair_sets.BUNDLED)}
    model = model if isinstance(model, Model) else load(model)
    results = {name: similarity.score(model, some) for name, some in rated.items()}
    return results | {name: analogy_sets.score(model, some) for name, some in questions.items()}
