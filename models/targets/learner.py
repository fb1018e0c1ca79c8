"""Fitting the linear branches, and letting them label the unlabelled comments for themselves."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds
from scipy.special import log_softmax

from ..calibration import blend_weights
from ..progress import track
from .corpus import Corpus
from .linear import Keywords, Wording

SEED_STRENGTH = 4.0
ROLE_SCALE = 0.12
EVEN_BLEND = np.array([0.4, 0.6])  # of keywords and wording
GUESSED_WEIGHT = 450  # all guessed labels together count as this many real ones
GUESSED_SHARE = 0.4  # of the unlabelled comments


class Labels(NamedTuple):
    rows: np.ndarray  # of the corpus
    classes: np.ndarray
    guessed: np.ndarray  # whether a model gave the label

    def take(self, mask: np.ndarray) -> "Labels":
        return Labels(*(part[mask] for part in self))

    def weights(self) -> np.ndarray:
        """Every class weighs the same, so that the rare ones are learned too."""
        weights = np.where(self.guessed, min(0.5, GUESSED_WEIGHT / max(1, self.guessed.sum())), 1)
        totals = np.bincount(self.classes, weights)
        return (weights * totals.mean() / totals[self.classes]).astype(np.float32)


class Branches(NamedTuple):
    keywords: Keywords
    wording: Wording

    def logits(self, corpus: Corpus) -> np.ndarray:
        """(message, class, branch)"""
        return np.stack([branch.logits(corpus.features) for branch in self], -1)

    def mean(self, other: "Branches") -> "Branches":
        odds = np.sqrt(self.keywords.odds * other.keywords.odds)
        bias = (self.keywords.keyword_bias + other.keywords.keyword_bias) / 2
        tables = ((a + b) / 2 for a, b in zip(self.wording, other.wording, strict=True))
        return Branches(Keywords(odds, bias), Wording(*tables))


class Learner:
    def __init__(self, corpus: Corpus, seeds: list[list[str]]) -> None:
        self.corpus, self.classes = corpus, len(seeds)
        self._prior = SEED_STRENGTH * corpus.closeness(seeds)
        self._keyword_vectors = np.hstack([corpus.vectors, ROLE_SCALE * corpus.role_scores])
        bag, ngrams = corpus.features.bag, corpus.features.ngrams
        centred = corpus.vectors - bag.sum(0) @ corpus.vectors / max(1, bag.sum())
        self._word_vectors = _scaled(bag, centred, 0.8)
        self._ngram_vectors = _scaled(ngrams, _latent_vectors(ngrams), 0.6)
        sums = (bag @ self._word_vectors, ngrams @ self._ngram_vectors)
        self._dense = np.hstack([*sums, corpus.features.roles])

    def fit(self, labels: Labels) -> Branches:
        return Branches(self._keywords(labels), self._wording(labels))

    def blend(self, labels: Labels, fold: np.ndarray) -> tuple[np.ndarray, float]:
        """The branches' weights, and their accuracy, by cross-validation."""
        held_out = np.zeros((len(fold), self.classes, 2))
        for number in track(range(fold.max() + 1), "Cross-validating"):
            logits = self.fit(labels.take(fold != number)).logits(self.corpus)
            held_out[fold == number] = logits[labels.rows[fold == number]]
        held_out, truth = held_out[fold >= 0], labels.classes[fold >= 0]
        weights = blend_weights([held_out[..., 0], held_out[..., 1]], truth)
        # So few rows can tell how sure to be, but only roughly which branch to trust.
        weights = (weights + weights.sum() * EVEN_BLEND) / 2
        return weights, float(np.mean((held_out @ weights).argmax(1) == truth))

    def guess(self, labels: Labels, logits: np.ndarray, pool: np.ndarray) -> Labels:
        """`labels`, and the pool's surest comments of each class, in the labels' proportions."""
        sureness = log_softmax(logits[pool], 1)
        shares = np.bincount(labels.classes, minlength=self.classes) / len(labels.classes)
        parts = [labels]
        for id, share in enumerate(shares):
            found = np.flatnonzero(sureness.argmax(1) == id)
            surest = found[np.argsort(-sureness[found, id], kind="stable")]
            rows = pool[surest[: int(GUESSED_SHARE * share * len(pool))]]
            parts.append(Labels(rows, np.full(len(rows), id), np.ones(len(rows), bool)))
        return Labels(*map(np.concatenate, zip(*parts, strict=True)))

    def _keywords(self, labels: Labels) -> Keywords:
        mentions = self.corpus.features.mentions[labels.rows]
        used = np.unique(mentions.indices)
        mentions, vectors, prior = mentions[:, used], self._keyword_vectors[used], self._prior[used]

        def forward(weights: np.ndarray) -> tuple[np.ndarray, Callable]:
            odds = _odds(vectors @ weights + prior)
            total = 1 + mentions @ odds
            return np.log(total), lambda error: vectors.T @ (mentions.T @ (error / total) * odds)

        weights, bias = self._minimise(forward, vectors.shape[1], labels, penalty=0.3, steps=25)
        return Keywords(_odds(self._keyword_vectors @ weights + self._prior), bias)

    def _wording(self, labels: Labels) -> Wording:
        features = self.corpus.features
        ngrams = 0.6 * features.ngrams[labels.rows]
        used = np.unique(ngrams.indices)
        ngrams = ngrams[:, used]
        dense = self._dense[labels.rows]

        def forward(weights: np.ndarray) -> tuple[np.ndarray, Callable]:
            logits = ngrams @ weights[: len(used)] + dense @ weights[len(used) :]
            return logits, lambda error: np.vstack([ngrams.T @ error, dense.T @ error])

        weights, bias = self._minimise(forward, len(used) + dense.shape[1], labels, 0.2, steps=15)
        sizes = [len(used), self._word_vectors.shape[1], self._ngram_vectors.shape[1]]
        of_ngrams, of_words, of_latent, of_roles = np.split(weights, np.cumsum(sizes))
        ngram_weights = self._ngram_vectors @ of_latent
        ngram_weights[used] += 0.6 * of_ngrams
        return Wording(self._word_vectors @ of_words, ngram_weights, of_roles, bias)

    def _minimise(
        self, forward: Callable, size: int, labels: Labels, penalty: float, steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weights and bias of least cross-entropy. `forward` gives logits and a gradient."""
        row_weights = labels.weights()[:, None]
        wanted = row_weights * np.eye(self.classes, dtype=np.float32)[labels.classes]

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights, bias = np.split(flat.reshape(-1, self.classes).astype(np.float32), [size])
            logits, backward = forward(weights)
            logs = log_softmax(logits + bias, 1)
            error = row_weights * np.exp(logs) - wanted
            gradient = np.vstack([backward(error) + penalty * weights, error.sum(0)])
            value = penalty / 2 * np.square(weights).sum() - (wanted * logs).sum()
            return value, gradient.ravel().astype(np.float64)

        start = np.zeros((size + 1) * self.classes)
        best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": steps}).x
        table = best.reshape(-1, self.classes).astype(np.float32)
        return table[:-1], table[-1]


def _scaled(rows: csr_array, vectors: np.ndarray, length: float) -> np.ndarray:
    """The vectors, scaled so that a row's sum of them has about this length."""
    usual = np.sqrt(np.square(rows @ vectors).sum(1).mean() + 1e-6)
    return (length / usual * vectors).astype(np.float32)


def _latent_vectors(ngrams: csr_array) -> np.ndarray:
    """Latent semantic analysis of all the comments, less the direction that they share."""
    size = min(100, *(side // 4 for side in ngrams.shape))  # type: ignore[union-attr]
    if size < 100:  # svds restarts from an unseeded vector when a small corpus runs out of rank
        _, strengths, axes = np.linalg.svd(ngrams.toarray(), full_matrices=False)
    else:
        _, strengths, axes = svds(ngrams, size, rng=np.random.default_rng(0))
    kept = np.argsort(strengths)[len(strengths) - size : -1]
    return (axes.T / np.sqrt(strengths + 1e-3))[:, kept]  # type: ignore[union-attr]


def _odds(scores: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(scores, 11))  # to fit in 16 bits
