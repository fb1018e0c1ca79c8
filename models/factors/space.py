"""Word vectors: what a term means in this corpus, joined with what it means at large."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import rjieba
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from ..arrays import unit
from ..progress import track
from ..vectors import general

CONTEXTS = 5000
WIDTH = 160
SAMPLE = 20_000  # messages
BLOCK = 1000  # terms whose co-occurrences are held at once


def height(matrix: csr_array) -> int:
    return len(matrix.indptr) - 1


def maturity(messages: int) -> float:
    """How far a corpus's own statistics can be trusted: little at 100 messages, fully at 30,000."""
    return float(np.clip(np.log10(messages / 50) / 2.8, 0.1, 1))


def word_vectors(
    words: Sequence[str], occurs: csr_array, usable: np.ndarray, seed: int
) -> np.ndarray:
    """Unit rows. `occurs` is messages by the first so many of `words`, the commonest first."""
    trust = 0.6 * maturity(height(occurs))
    own = _by_cooccurrence(occurs, np.flatnonzero(usable)[:CONTEXTS], seed) * np.float32(trust**0.5)
    width = general().matrix.shape[1]
    vectors = np.zeros((len(words), width + own.shape[1]), np.float32)
    vectors[: len(own), width:] = own
    for start in range(0, len(words), BLOCK):
        block = vectors[start : start + BLOCK]
        block[:, :width] = at_large(words[start : start + BLOCK]) * (1 - trust) ** 0.5
        block[:] = unit(block)
    _spread(vectors, occurs)
    return vectors


def _spread(vectors: np.ndarray, occurs: csr_array) -> None:
    """Takes out what all messages share, and damps the few axes that they mostly vary along."""
    some = occurs[:: 1 + height(occurs) // SAMPLE]
    sample: Any = normalize(some * np.log(height(occurs) / (occurs.sum(0) + 1) + 1).astype("f"))
    messages = sample @ vectors[: sample.shape[1]]
    trust = maturity(height(occurs))
    mean = trust * messages.sum(0) / sample.sum()
    variances, axes = np.linalg.eigh(np.cov(messages.T))
    damping = ((axes * (variances + 3 * variances.mean()) ** (-trust / 4)) @ axes.T).astype("f")
    for block in np.split(vectors, range(BLOCK, len(vectors), BLOCK)):
        block[:] = unit((block - mean) @ damping) * block.any(1, keepdims=True)


def _by_cooccurrence(occurs: csr_array, contexts: np.ndarray, seed: int) -> np.ndarray:
    """The SVD of terms' PMI with the words that share their messages.

    This is near what skip-gram factorises (Levy and Goldberg 2014), in a tenth of the time.
    """
    company = occurs[:, contexts]
    company.data /= np.sqrt(np.maximum(company.sum(1), 10)).repeat(np.diff(company.indptr))
    chance = (company.T @ occurs.sum(1)) ** 0.75
    chance /= chance.sum()
    by_term = occurs.T.tocsr()

    def association(terms: np.ndarray) -> csr_array:
        together = by_term[terms] @ company
        totals = together.sum(1).repeat(np.diff(together.indptr))
        together.data = np.log1p(together.data / totals / chance[together.indices])
        return together

    known = np.vstack([unit(association(part).toarray()) for part in np.array_split(contexts, 8)])
    known -= known.mean(0)
    _, sizes, axes = randomized_svd(known, WIDTH, n_iter=3, random_state=seed)  # pyright: ignore
    del known
    axes = axes.T / np.sqrt(np.maximum(sizes, 1e-3))
    parts = []
    for start in track(range(0, height(by_term), BLOCK), "Relating words"):
        block = association(np.arange(start, min(start + BLOCK, height(by_term))))
        parts.append(block @ axes / np.sqrt(np.maximum((block * block).sum(1), 1e-9))[:, None])
    vectors = np.vstack(parts, dtype=np.float32)
    return unit(vectors - vectors[contexts].mean(0)) * vectors.any(1, keepdims=True)


def at_large(words: Sequence[str]) -> np.ndarray:
    """A compound that the general vectors lack is the sum of its words."""
    vocabulary, matrix = general()
    pieces = ([word] if word in vocabulary.ids else rjieba.cut(word, False) for word in words)
    return unit(vocabulary.spell(pieces, limit=8).counts(len(matrix)) @ matrix)
