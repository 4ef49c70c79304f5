"""Rank correlation between a model's cosines and people's ratings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from kaug.evaluation.pairs import Pair
from kaug.model.model import Model
from kaug.model.search import unit

RESAMPLES = 1000
Values = NDArray[np.float64]


def cosines(model: Model, pairs: Sequence[Pair]) -> Values:
    """Each pair's cosine, or NaN if the model lacks one of its words."""
    rows = np.array([(model.find(pair.first), model.find(pair.second)) for pair in pairs], float)
    known = ~np.isnan(rows).any(axis=1)
    first, second = unit(model.vectors[rows[known].astype(np.intp).T])
    found = np.full(len(pairs), np.nan)
    found[known] = np.einsum("ij,ij->i", first, second)
    return found


def _spearman(a: Values, b: Values) -> Values:
    """Along the last axis; NaN where one side is constant."""
    x, y = (rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2 for values in (a, b))
    with np.errstate(invalid="ignore"):
        return np.asarray((x * y).sum(-1) / np.sqrt((x * x).sum(-1) * (y * y).sum(-1)))


def _estimate(ratings: Values, found: Values) -> tuple[float | None, list[float] | None]:
    """The correlation, and its 95% percentile bootstrap interval over pairs."""

    def statistic(picks: Any) -> Values:
        return _spearman(ratings[picks], found[picks])

    size, random = len(ratings), np.random.default_rng(0)
    if size < 2 or np.isnan(point := float(statistic(slice(None)))):
        return None, None
    resampled = [statistic(random.integers(size, size=(20, size))) for _ in range(RESAMPLES // 20)]
    return point, np.nanpercentile(resampled, [2.5, 97.5]).tolist()


def score(model: Model, pairs: Sequence[Pair]) -> dict[str, Any]:
    return correlation(cosines(model, pairs), pairs)


def correlation(found: Values, pairs: Sequence[Pair]) -> dict[str, Any]:
    """Spearman's, over the pairs whose value is known; None if they are too few or all alike."""
    ratings, known = np.array([pair.score for pair in pairs]), ~np.isnan(found)
    spearman, interval = _estimate(ratings[known], found[known])
    used = int(known.sum())
    return {
        "spearman": spearman,
        "interval": interval,
        "used": used,
        "total": len(pairs),
        "coverage": used / len(pairs),
    }
