"""How often predicted classes are right. A query without an answer counts as wrong."""

from typing import TypedDict

import numpy as np
import scipy  # which loads `stats` only when it is used
from numpy.typing import NDArray

from kaug.wmd.labels.voting import Classes


class Accuracy(TypedDict):
    """How well one method did."""

    accuracy: float
    interval: list[float]  # the two ends of Wilson's 95% interval
    correct: int


class Score(Accuracy):
    """How well one method of k-NN did."""

    k: int  # as given, or as chosen; of the choices for several folds, the middle one


class ClassScore(TypedDict):
    """How well one class was found."""

    queries: int
    recall: float | None  # None if no query has the class
    precision: float | None  # None if it was never predicted


class PairedTest(TypedDict):
    """McNemar's exact test: do two classifiers differ on the queries that only one of them gets right?"""

    only_first: int
    only_second: int
    difference: float  # the first's accuracy, less the second's
    p_value: float


def accuracy(predicted: Classes, truth: Classes) -> Accuracy:
    correct = int(np.sum(predicted == truth))
    low, high = scipy.stats.binomtest(correct, len(truth)).proportion_ci(method="wilson")
    return Accuracy(accuracy=correct / len(truth), interval=[float(low), float(high)], correct=correct)


def confusion_matrix(predicted: Classes, truth: Classes, class_count: int) -> NDArray[np.int64]:
    """(true class, predicted class), with a last column for no answer."""
    counts = np.zeros((class_count, class_count + 1), np.int64)
    np.add.at(counts, (truth, predicted), 1)  # NO_ANSWER is -1, and so the last column
    return counts


def by_class(confusion: NDArray[np.int64], labels: list[str]) -> dict[str, ClassScore]:
    class_scores = {}
    for number, label in enumerate(labels):
        correct = int(confusion[number, number])
        queries = int(confusion[number].sum())
        predictions = int(confusion[:, number].sum())
        class_scores[label] = ClassScore(
            queries=queries,
            recall=correct / queries if queries else None,
            precision=correct / predictions if predictions else None,
        )
    return class_scores


def paired_test(first: Classes, second: Classes, truth: Classes) -> PairedTest:
    only_first = int(np.sum((first == truth) & (second != truth)))
    only_second = int(np.sum((second == truth) & (first != truth)))
    disagreements = only_first + only_second
    return PairedTest(
        only_first=only_first,
        only_second=only_second,
        difference=(only_first - only_second) / len(truth),
        p_value=float(scipy.stats.binomtest(only_first, disagreements).pvalue) if disagreements else 1.0,
    )
