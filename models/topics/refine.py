"""The paper's equations: element similarity, TS-BTM, and refined topic words."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from .quality import TOP, npmi


def element_weights(similarity: np.ndarray, eta: float) -> np.ndarray:
    """TS (eq. 3-5): a word's cosines with the elements, zero below η, averaged and normalised."""
    weights = np.where(similarity >= eta, similarity, 0).mean(1)
    return weights / max(weights.max(), 1e-9)


def ts_btm(phi: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Eq. 6. A column's sum is how closely its topic bears on the case."""
    return phi * weights[:, None]


def correlation(present: csr_array, membership: np.ndarray) -> np.ndarray:
    """TC (eq. 7-9): I(w; z) between a message's having a word and its being of a topic.

    It is negative where the word avoids the topic. Each topic's best word scores 1.
    """
    both = present.T @ membership / len(membership)
    word, topic = present.mean(0)[:, None], membership.mean(0)
    cells = (both, word - both, topic - both, 1 - word - topic + both)
    information = _entropy(word, 1 - word) + _entropy(topic, 1 - topic) - _entropy(*cells)
    signed = np.where(both > word * topic, information, -information)
    return signed / np.maximum(signed.max(0), 1e-12)


def word_scores(correlations: np.ndarray, similarity: np.ndarray, alpha: float) -> np.ndarray:
    """S (eq. 10, 11), for each word and topic."""
    return alpha * correlations + (1 - alpha) * similarity.max(1, keepdims=True)


def cohere(
    candidates: np.ndarray, scores: np.ndarray, present: csr_array, pull: float
) -> list[int]:
    """The ten candidates that are most correlated as a group (eq. 8), taken pair by pair.

    The word that least belongs with the rest leaves, again and again; the first one stays.
    `pull` weighs a word's own score, so that rare words that happen to meet do not win.
    """
    pairs = npmi(present[:, candidates])
    np.fill_diagonal(pairs, 0)
    kept = np.arange(len(candidates))
    while len(kept) > TOP:
        belonging = pairs[np.ix_(kept, kept)].sum(1) / (len(kept) - 1)
        belonging += pull * scores[candidates[kept]]
        kept = np.delete(kept, 1 + np.argmin(belonging[1:]))
    return candidates[kept].tolist()


def _entropy(*shares: np.ndarray) -> np.ndarray:
    return -np.sum([xlogy(share.clip(0), share.clip(0)) for share in shares], 0)
