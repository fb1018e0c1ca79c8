"""Making scores mean what they say."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax


def blend_weights(logits: list[np.ndarray], truth: np.ndarray) -> np.ndarray:
    """Weights whose sum of several models' held-out logits gives the likeliest probabilities.

    With one model, this is its inverse temperature. A weak pull toward the plain mean keeps the
    weights finite when a handful of rows are all right.
    """
    stacked = np.stack(logits, -1).astype(np.float64)
    plain = np.full(len(logits), 1 / len(logits))

    def loss(weights: np.ndarray) -> float:
        fit = log_softmax(stacked @ weights, 1)[np.arange(len(truth)), truth].sum()
        return 0.1 * np.square(weights - plain).sum() - fit

    return minimize(loss, plain, bounds=[(0, None)] * len(logits)).x


def mean_sureness(logits: np.ndarray) -> float:
    return float(softmax(logits, 1).max(1).mean())


def scale_for(logits: np.ndarray, sureness: float) -> float:
    """The factor at which the mean top probability is `sureness`."""
    return minimize_scalar(
        lambda scale: abs(mean_sureness(scale * logits) - sureness), bounds=(0.01, 20)
    ).x  # type: ignore[attr-defined]
