"""Scores of predicted labels against true ones."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

OTHER = "其他"


def classification_scores(
    truth: Sequence[Hashable], predicted: Sequence[Hashable]
) -> dict[str, float]:
    counts = Counter(truth)
    f1 = f1_by_class(truth, predicted)
    scores = {
        "accuracy": np.mean([a == b for a, b in zip(truth, predicted, strict=True)]),
        "macro_f1": np.mean(list(f1.values())),
        "weighted_f1": np.average(list(f1.values()), weights=[counts[label] for label in f1]),
    }
    if OTHER in counts and (named := [label for label in f1 if label != OTHER]):
        weights = [counts[label] for label in named]
        scores["weighted_f1_without_other"] = np.average([f1[x] for x in named], weights=weights)
    if {"support", "oppose"} <= counts.keys():
        scores["support_oppose_f1"] = (f1["support"] + f1["oppose"]) / 2
    return {name: round(float(score), 4) for name, score in scores.items()}


def f1_by_class(truth: Sequence[Hashable], predicted: Sequence[Hashable]) -> dict[Hashable, float]:
    hits = Counter(a for a, b in zip(truth, predicted, strict=True) if a == b)
    guesses = Counter(predicted)
    return {
        label: 2 * hits[label] / (count + guesses[label])
        for label, count in Counter(truth).most_common()
    }


def calibration_error(scores: Sequence[float], right: Sequence[bool]) -> float:
    """Expected calibration error, over ten equal bins."""
    bins = np.minimum(np.multiply(scores, 10).astype(int), 9)
    return float(np.abs(np.bincount(bins, np.subtract(scores, right))).sum() / len(scores))
