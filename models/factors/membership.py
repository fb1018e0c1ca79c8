"""Which domain a message is in (equation 5), from seed words and from labels if there are any.

The result is a linear model: a row of weights for each word, with a last column for "no domain".
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from ..arrays import unit
from .space import height, maturity

NEAR = 0.2  # the cosine from which a word is more than faint evidence
THRESHOLD = 0.38  # of the similarity that a domain's typical message has
SHARPNESS = 9.0
CAUTION = 0.65  # a temperature: with no labels to calibrate on, seeds alone are too sure
PULL = 0.1  # toward the seeds' model, when there are labels
RESCALE = 0.05  # how freely labels reweigh that model's scores


class Linear(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray

    def times(self, scale: float) -> "Linear":
        return Linear(self.weights * scale, self.bias * scale)

    def logits(self, bags: csr_array) -> np.ndarray:
        return bags @ self.weights + self.bias


def grow(seeds: list[int], occurs: csr_array, termhood: np.ndarray, count: int) -> np.ndarray:
    """The terms with the highest PMI with the seeds. The root favours those that suit them all."""
    frequency = occurs.sum(0)
    together = (occurs.T @ occurs[:, seeds]).toarray()
    chance = np.outer(frequency + 10, np.maximum(frequency[seeds], 1)) / height(occurs)
    pmi = np.log(np.maximum(together / chance, 1))
    score = np.sqrt(pmi * np.log1p(together) * termhood[:, None]).mean(1)
    score[seeds] = 0
    best = np.argsort(-score, kind="stable")[:count]
    return best[score[best] > 0]


def centre(vectors: np.ndarray, seeds: list[int], grown: np.ndarray) -> np.ndarray:
    return unit(unit(vectors[seeds].sum(0)) + 0.25 * unit(vectors[grown].sum(0)))


def from_seeds(nearness: np.ndarray, bags: csr_array, typical: list[np.ndarray]) -> Linear:
    """`nearness` is words by domains, and `typical` each domain's messages that open with a seed.

    Those messages set each domain's scale, so that one threshold suits any domain and corpus.
    """
    by_meaning = np.maximum(nearness - NEAR, 0) + 0.3 * nearness
    # One round of self-training: a word also counts for the domain whose messages it is found in.
    placed = _scaled(by_meaning, bags, typical).logits(bags).argmax(1)
    members = (placed[:, None] == np.arange(len(typical))).astype("f")
    by_company = _mean_by_word(bags, members) / np.maximum(1 - members.mean(0), 0.1)
    return _scaled(by_meaning + 0.5 * maturity(len(placed)) ** 2 * by_company, bags, typical)


def word_features(bags: csr_array, vectors: np.ndarray) -> np.ndarray:
    """What labels generalise over: a word's own vector, and that of the messages it is found in."""
    return 0.5 * np.hstack([vectors, _mean_by_word(bags, bags @ vectors)])


def _mean_by_word(bags: csr_array, values: np.ndarray) -> np.ndarray:
    """How far each word's messages are from the mean, shrunk where the word is rare."""
    occurs = bags.astype(bool).astype(np.float32)
    return occurs.T @ (values - values.mean(0)) / (occurs.sum(0)[:, None] + 5)


def _scaled(weights: np.ndarray, bags: csr_array, typical: list[np.ndarray]) -> Linear:
    similarities = [(bags[rows] @ weights)[:, domain] for domain, rows in enumerate(typical)]
    pooled = np.median(np.concatenate(similarities))
    scales = [np.median(np.append(own, [pooled] * 3)) for own in similarities]
    weights = np.pad(SHARPNESS * weights / np.maximum(scales, 0.05), ((0, 0), (0, 1)))
    return Linear(weights.astype("f"), np.append(np.zeros(len(typical)), SHARPNESS * THRESHOLD))


def with_labels(prior: Linear, bags: csr_array, truth: np.ndarray, vectors: np.ndarray) -> Linear:
    """Logistic regression on words and their vectors, pulled toward the seeds' model.

    So a few labels change little, and a domain that has none keeps what its seeds gave it.
    """
    used = np.unique(bags.indices)
    words, meanings, start = bags[:, used], bags @ vectors, bags @ prior.weights
    features = np.hstack([meanings, RESCALE * start, np.ones((len(truth), 1))])
    classes = len(prior.bias)
    targets = np.eye(classes)[truth]
    # Rare domains count for more, though not so much as to be guessed too often.
    importance = (len(truth) / classes / np.bincount(truth)[truth])[:, None] ** 0.75

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        by_word, by_feature = np.split(flat.reshape(-1, classes), [len(used)])
        logs = log_softmax(start + prior.bias + words @ by_word + features @ by_feature, 1)
        errors = importance * (np.exp(logs) - targets)
        gradient = np.vstack([words.T @ errors, features.T @ errors]).ravel() + PULL * flat
        return PULL * flat @ flat / 2 - (importance * targets * logs).sum(), gradient

    zeros = np.zeros((len(used) + features.shape[1]) * classes)
    found = minimize(loss, zeros, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    by_word, by_meaning, by_prior, bias = np.split(
        found.reshape(-1, classes).astype("f"), np.cumsum([len(used), vectors.shape[1], classes])
    )
    weights = prior.weights + vectors @ by_meaning + prior.weights @ (RESCALE * by_prior)
    weights[used] += by_word
    return Linear(weights, prior.bias + bias[0])
