"""Fitting the linear branch, the blend, and the rule that turns probabilities into a label."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from ..calibration import blend_weights
from ..runtime import softmax
from ..text.ngrams import count_ngrams
from .linear import BUCKETS, CONTEXT, Linear, opening
from .settings import LABELS, Blend
from .wording import SUBJECT, Wording

TOPIC_ROWS = 50  # a quote with so many responses gets weights of its own
LOGIT = 4.0  # the target of a row's own class, which puts the outputs on the scale of logits


def widen(start: Linear, responses: Sequence[Wording], quotes: Sequence[Wording]) -> Linear:
    """`start`, with the n-grams and the recurring quotes of these rows added to what it knows."""
    answers = Counter(quote.digest for quote in quotes)
    topics = [digest for digest, rows in answers.items() if rows >= TOPIC_ROWS]
    texts = {opening(response) + " " + response.symbols for response in responses}
    texts |= {quote.symbols[:CONTEXT] for quote in quotes}
    counts = np.bincount(count_ngrams(sorted(texts), 2).columns % BUCKETS, minlength=BUCKETS)
    frequencies = (start.frequencies + counts).clip(max=65_535).astype(np.uint16)
    topics = np.union1d(start.topics, np.array(topics, np.int64))
    return Linear(start.texts + len(texts), frequencies, topics, start.codes)


def ridge(features: csr_array, truth: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Least squares on what the weights `start` get wrong, so the result stays near them."""
    used = np.bincount(features.indices, minlength=BUCKETS) > 0
    residuals = LOGIT * (np.eye(len(LABELS), dtype=np.float32)[truth] - 1 / 3) - features @ start
    model = Ridge(1.3, fit_intercept=False, solver="sparse_cg", tol=0.02)
    weights = start.copy()
    weights[used] += model.fit(features[:, np.flatnonzero(used)], residuals).coef_.T
    return weights


def fit_blend(branches: np.ndarray, truth: np.ndarray, labels: list[str], kind: int) -> Blend:
    """From each branch's logits on held-out rows."""
    columns = list(map(LABELS.index, labels))
    branches = branches[:, :, columns]
    weights = blend_weights(list(branches), np.searchsorted(columns, truth))
    # Stance toward a subject is judged by its two sides alone; between replies, neutral counts too.
    importance = [kind != SUBJECT or label != "neutral" for label in labels]
    classes = np.ones(len(LABELS))
    classes[columns] = class_weights(softmax(np.tensordot(weights, branches, 1)), importance)
    return Blend(weights.tolist(), classes.tolist())


def class_weights(probabilities: np.ndarray, importance: Sequence[float]) -> np.ndarray:
    """What each class's probability should count for, so that a rare class is still chosen.

    They maximise the F1 that calibrated probabilities lead one to expect, which is far steadier
    than the F1 observed on a few held-out rows.
    """

    def expected_f1(weights: np.ndarray) -> float:
        chosen = np.eye(len(weights))[(probabilities * weights).argmax(1)]
        f1 = 2 * (chosen * probabilities).sum(0) / (chosen + probabilities).sum(0)
        return f1 @ importance - 0.002 * np.square(np.log(weights)).sum()

    steps = 2 ** np.linspace(-3, 3, 25)
    candidates = [(*others, 1) for others in product(steps, repeat=len(importance) - 1)]
    return max(np.array(candidates), key=expected_f1).round(3)
