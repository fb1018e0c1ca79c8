"""Fitting the two branches that need no gradients."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.svm import LinearSVC

from ..progress import track
from ..text import Doc, Vocabulary
from ..text.ngrams import Ngrams
from ..topics.gibbs import fit_btm
from .model import Linear, Topical

NGRAMS = 150_000
BTM_WORDS = 20_000


def fit_linear(texts: Sequence[str], truth: np.ndarray, classes: int, seed: int) -> list[Linear]:
    """An SVM a class on n-grams scaled by naive Bayes (Wang and Manning 2012), and naive Bayes."""
    ngrams = Ngrams.fit(texts, longest=3, min_count=2, size=NGRAMS)
    tfidf = ngrams.transform(texts).matrix(len(ngrams.hashes))
    indices, bounds = tfidf.indices, tfidf.indptr
    counts = tfidf.astype(bool).T @ np.eye(classes)[truth] + 1
    totals = counts.sum(1)
    weights, bias = np.zeros(counts.shape, np.float32), np.full(classes, -1, np.float32)
    for c in track(range(classes), "Fitting n-grams"):
        if not 0 < np.sum(truth == c) < len(truth):  # a rare class can be held out whole
            continue
        inside, outside = counts[:, c], totals - counts[:, c]
        scale = np.sqrt(np.abs(np.log(inside / inside.sum() * outside.sum() / outside)) + 1e-6)
        scale /= np.sqrt(np.square(tfidf.data * scale[indices]).sum() / len(texts))
        scaled = csr_matrix((tfidf.data * scale[indices], indices, bounds), tfidf.shape)
        svm = LinearSVC(C=0.4, tol=0.1, dual=True, random_state=seed).fit(scaled, truth == c)  # type: ignore[arg-type]
        weights[:, c], bias[c] = svm.coef_[0] * scale, svm.intercept_[0]  # type: ignore[index]
    mass = tfidf.T @ np.eye(classes)[truth] + 0.03
    bayes = np.log(mass / mass.sum(0))
    bayes = (bayes - bayes.mean(1, keepdims=True)) / 10  # about the scale of the SVM's margins
    return [Linear(ngrams, weights, bias), Linear(ngrams, bayes, np.zeros(classes))]


def blend(parts: Sequence[Linear], weights: np.ndarray) -> Linear:
    """One model that gives the weighted sum of several on the same n-grams."""
    ngrams, matrices, biases = zip(*parts, strict=True)
    return Linear(ngrams[0], *(np.tensordot(weights, stack, 1) for stack in (matrices, biases)))


def fit_topical(
    docs: Sequence[Doc], truth: np.ndarray, classes: int, limit: int, seed: int
) -> Topical:
    """Docs beyond the labelled ones shape the topics. A labelled one starts in its class's."""
    rows = [doc.content_words()[:limit] for doc in docs]
    vocabulary = Vocabulary.count(rows, min_count=2, size=BTM_WORDS)
    ids = vocabulary.encode(rows)
    topics = min(classes * -(-24 // classes), 128)
    start = np.full(len(docs), -1)
    start[: len(truth)] = truth + classes * np.random.default_rng(seed).integers(
        24, size=len(truth)
    )
    start[: len(truth)] %= topics
    btm = fit_btm(
        ids,
        max(2, len(vocabulary)),
        topics,
        window=5,
        sweeps=20,
        alpha=0.5 / topics,
        beta=0.1,
        seed=seed,
        start=start,
    )
    membership = btm.posterior(ids)[: len(truth)]
    joint = membership.T @ np.eye(classes)[truth] + 0.01
    return Topical(vocabulary, btm, (joint / joint.sum(1, keepdims=True)).astype(np.float32))
