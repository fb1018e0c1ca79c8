"""Word vectors: what a term means in this corpus, joined with what it means at large."""

from collections.abc import Sequence

import numpy as np
import rjieba
from scipy.sparse import csr_array
from sklearn.utils.extmath import randomized_svd

from ..arrays import unit
from ..progress import track
from ..vectors import general

CONTEXTS = 5000
WIDTH = 160
BLOCK = 2500  # terms whose co-occurrences are held at once


def word_vectors(
    words: Sequence[str], occurs: csr_array, usable: np.ndarray, seed: int
) -> np.ndarray:
    """Unit rows. `occurs` is messages by the first so many of `words`, the commonest first."""
    own = _by_cooccurrence(occurs, np.flatnonzero(usable)[:CONTEXTS], seed)
    own = np.pad(own, ((0, len(words) - len(own)), (0, 0)))
    # A small corpus knows less than the general vectors do.
    trust = 0.6 * min(1, np.log10(max(occurs.shape[0], 30) / 30) / 3)
    return unit(np.hstack([own * trust**0.5, _at_large(words) * (1 - trust) ** 0.5], dtype="f"))


def _by_cooccurrence(occurs: csr_array, contexts: np.ndarray, seed: int) -> np.ndarray:
    """The SVD of terms' PMI with the words that share their messages.

    This is near what skip-gram factorises (Levy and Goldberg 2014), in a tenth of the time.
    """
    company = occurs[:, contexts]
    company = csr_array(company / np.sqrt(np.maximum(company.sum(1), 10))[:, None])
    chance = (company.T @ occurs.sum(1)) ** 0.75
    chance /= chance.sum()
    by_term = occurs.T.tocsr()

    def association(terms: np.ndarray) -> csr_array:
        together = by_term[terms] @ company
        totals = together.sum(1).repeat(np.diff(together.indptr))
        together.data = np.log1p(together.data / totals / chance[together.indices])
        return together

    known = unit(association(contexts).toarray())
    _, sizes, axes = randomized_svd(known - known.mean(0), WIDTH, n_iter=3, random_state=seed)
    axes = axes.T / np.sqrt(np.maximum(sizes, 1e-3))
    parts = []
    for start in track(range(0, occurs.shape[1], BLOCK), "Relating words"):
        block = association(np.arange(start, min(start + BLOCK, occurs.shape[1])))
        parts.append(block @ axes / np.sqrt(np.maximum((block * block).sum(1), 1e-9))[:, None])
    vectors = np.vstack(parts)
    return unit(vectors - vectors[contexts].mean(0)) * vectors.any(1, keepdims=True)


def _at_large(words: Sequence[str]) -> np.ndarray:
    """A compound that the general vectors lack is the sum of its words."""
    vocabulary, matrix = general()
    pieces = ([word] if word in vocabulary.ids else rjieba.cut(word, False) for word in words)
    ids, bounds = vocabulary.spell(pieces, limit=8)
    sums = csr_array((np.ones(len(ids), "f"), ids, bounds), (len(words), len(matrix)))
    return unit(sums @ matrix)
