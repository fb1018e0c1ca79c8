"""PSP_HDP's topics, and the paper's measures of them.

Equations 9 and 10 serve a dish only in restaurants of the style that first served it. The
franchise therefore falls apart into one for each style, and each is sampled by itself.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from ..errors import FengxiangError
from ..progress import track
from ..text import Ragged
from .corpus import Corpus
from .hdp import MOST_DISHES, SEATS, franchise, sweep
from .settings import Settings

OUTSIDE = 25_000  # messages of no domain that are seated: enough to find their themes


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
        phi, prior = self.phi(settings.beta), self.counts.sum(0) / self.counts.sum()
        messages = np.arange(len(rows.lengths)).repeat(rows.lengths)
        chances = settings.alpha * (phi @ prior)[rows.values]
        for start in range(0, len(messages), 10_000):
            part = slice(start, start + 10_000)
            chances[part] += (self.uses[messages[part]] * phi[rows.values[part]]).sum(1)
        chances /= rows.lengths[messages] + settings.alpha
        return float(np.exp(-np.log(chances).mean()))

    def divergence(self, beta: float) -> float:
        """The mean KL divergence between two topics, over all words in place of equation 18."""
        phi = self.phi(beta)
        cross = phi.T @ np.log(phi)
        return float((cross.diagonal()[:, None] - cross).sum() / max(1, cross.size - len(cross)))

    def complexity(self) -> int:
        """Equation 20."""
        return len(self.style) + self.uses.nnz


def customers(
    corpus: Corpus, nearness: np.ndarray, styles: np.ndarray, settings: Settings
) -> tuple[np.ndarray, Ragged]:
    """The nouns that topics are made of, and each message's first ones, as places among them."""
    frequency, messages = corpus.occurs.sum(0), len(corpus.docs)
    if settings.rerank:
        kept = (frequency >= messages / 3000) | (nearness.max(1) > 0.25)
        kept &= frequency <= max(messages / 30, 500)
    else:  # the paper's bounds, in proportion to its 92,747 messages
        kept = (frequency >= messages / 9275) & (frequency <= max(messages / 13, 500))
    nouns = np.flatnonzero(kept & (frequency > 0) & (corpus.termhood.score > 0.03))
    if len(nouns) < 10:
        raise FengxiangError("Too few nouns recur in these messages. Give more of them.")
    places = np.full(len(frequency), -1, np.int32)
    places[nouns] = np.arange(len(nouns))
    words = places[corpus.terms.rows.values]
    owners = np.arange(messages).repeat(corpus.terms.rows.lengths)[words >= 0]
    seated = np.arange(len(owners)) - owners.searchsorted(owners) < SEATS
    outside = styles == nearness.shape[1]
    seated &= (~outside | (outside.cumsum() % (1 + outside.sum() // OUTSIDE) == 0))[owners]
    bounds = owners[seated].searchsorted(np.arange(messages + 1))
    return nouns, Ragged(words[words >= 0][seated], bounds)


def fit_topics(
    rows: Ragged, styles: np.ndarray, vectors: np.ndarray, settings: Settings, seed: int
) -> Topics:
    """`styles` is each message's domain, by equation 5. Rows come from `customers`."""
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
        cells = members[style].repeat(np.diff(state.bounds)), state.dish[state.tables()]
        shape = len(styles), MOST_DISHES
        uses.append(csr_array((np.ones(len(state.words), np.float32), cells), shape)[:, served])
        counts.append(state.n_vk[:, served])
        owners += [style] * len(served)
    return Topics(np.hstack(counts), csr_array(hstack(uses)), np.array(owners))
