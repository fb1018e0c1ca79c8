"""PSP_HDP's topics, and the paper's measures of them.

Equations 9 and 10 serve a dish only in restaurants of the style that first served it. The
franchise therefore falls apart into one for each style, and each is sampled by itself.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from ..progress import track
from ..text import Ragged
from .hdp import MOST_DISHES, SEATS, franchise, sweep
from .settings import Settings


class Topics(NamedTuple):
    counts: np.ndarray  # words by topics
    uses: csr_array  # messages by topics: the words that each topic has in each message
    style: np.ndarray  # of each topic

    def phi(self, beta: float) -> np.ndarray:
        return (self.counts + beta) / (self.counts + beta).sum(0)

    def contribution(self, settings: Settings) -> np.ndarray:
        """Equation 7: a word's probability in a topic, times its inverse topic frequency."""
        phi = self.counts / self.counts.sum(0)
        if not settings.contribution:
            return phi
        present = phi > settings.presence * phi.max(1, keepdims=True)
        inverse = np.log10(phi.shape[1] / np.maximum(present.sum(1, keepdims=True), 1))
        sigma = 1 / np.count_nonzero(phi, axis=0)
        return np.where(inverse >= settings.eta, phi * inverse, np.minimum(phi, sigma))

    def perplexity(self, rows: Ragged, settings: Settings) -> float:
        """The usual one, of the training words, in place of equation 19."""
        theta = self.uses.toarray() + settings.alpha * self.counts.sum(0) / self.counts.sum()
        theta /= theta.sum(1, keepdims=True)
        phi, messages = self.phi(settings.beta), np.repeat(np.arange(len(theta)), rows.lengths)
        chances = sum(theta[messages, k] * phi[rows.values, k] for k in range(phi.shape[1]))
        return float(np.exp(-np.log(chances).mean()))

    def divergence(self, beta: float) -> float:
        """The mean KL divergence between two topics, over all words in place of equation 18."""
        phi = self.phi(beta)
        cross = phi.T @ np.log(phi)
        return float((cross.diagonal()[:, None] - cross).sum() / max(1, cross.size - len(cross)))

    def complexity(self) -> int:
        """Equation 20."""
        return len(self.style) + self.uses.nnz


def fit_topics(
    rows: Ragged, styles: np.ndarray, vectors: np.ndarray, settings: Settings, seed: int
) -> Topics:
    """`styles` is each message's domain, by equation 5. No row is longer than `SEATS`."""
    assert rows.lengths.max(initial=0) <= SEATS
    rng = np.random.default_rng(seed)
    members, states = {}, {}
    for style in np.unique(styles).tolist():
        members[style] = np.flatnonzero(styles == style)
        words = rows.values[np.repeat(styles == style, rows.lengths)]
        own = Ragged(words, np.cumsum([0, *rows.lengths[members[style]]]))
        related = vectors if settings.semantics else None
        states[style] = franchise(own, len(vectors), related, settings.xi)
    for _ in track(range(settings.sweeps), "Sampling topics"):
        for state in states.values():
            sweep(state, settings.alpha, settings.beta, settings.gamma, int(rng.integers(1 << 31)))
    counts, uses, owners = [], [], []
    for style, state in states.items():
        served = np.flatnonzero(state.m_k)
        cells = members[style].repeat(np.diff(state.bounds)), state.dish[state.table]
        shape = len(styles), MOST_DISHES
        uses.append(csr_array((np.ones(len(state.words), np.float32), cells), shape)[:, served])
        counts.append(state.n_vk[:, served])
        owners += [style] * len(served)
    return Topics(np.hstack(counts), csr_array(hstack(uses)), np.array(owners))
