"""The biterm topic model (Yan et al. 2013), as served. `gibbs.py` fits it."""

from typing import Self

import numpy as np

from ..text import Ragged

_ROWS = 256  # their biterms stay in the processor's cache


class Btm:
    """A biterm is two words of one message, fewer than `window` places apart.

    `counts[w, z]` is how often word w stood in a biterm of topic z. Row 0 is the padding.
    """

    def __init__(self, counts: np.ndarray, window: int, alpha: float, beta: float) -> None:
        self.counts, self.window, self.alpha, self.beta = counts, window, alpha, beta
        totals = counts.sum(0)
        self.theta = (totals / 2 + alpha) / (totals / 2 + alpha).sum()
        # Two rows multiply to θ·φ·φ. With φ = 1 for the padding, a lone word gets θ·φ.
        factors = self.phi
        factors[0] = 1
        self._factors = (factors * np.sqrt(self.theta)).astype(np.float32)

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(arrays["counts"], int(arrays["window"]), *arrays["priors"].tolist())

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        priors = np.array([self.alpha, self.beta])
        return {"counts": self.counts, "window": np.array(self.window), "priors": priors}

    @property
    def phi(self) -> np.ndarray:
        """P(w|z), a row for each word."""
        return (self.counts + self.beta) / (self.counts[1:] + self.beta).sum(0)

    def posterior(self, ids: Ragged) -> np.ndarray:
        """P(z|d), the mean of P(z|b) over a message's biterms. No words at all give θ."""
        starts = range(0, len(ids.lengths), _ROWS)
        return np.concatenate(
            [self._posterior(ids.values, ids.bounds[at : at + _ROWS + 1]) for at in starts]
        )

    def _posterior(self, values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        words, lengths = values[bounds[0] : bounds[-1]], np.diff(bounds)
        if (missing := np.maximum(2 - lengths, 0)).any():
            words = np.insert(words, np.repeat(bounds[1:] - bounds[0], missing), 0)
            lengths = lengths + missing
        ends, places = lengths.cumsum(), np.arange(len(words))
        partners = np.minimum(np.repeat(ends, lengths) - places - 1, self.window - 1)
        firsts = partners.cumsum() - partners
        right = np.arange(partners.sum()) + np.repeat(places + 1 - firsts, partners)
        factors = self._factors.take(words, 0)
        joint = factors.repeat(partners, 0) * factors.take(right, 0)
        joint /= np.einsum("bz->b", joint)[:, None]
        sums = np.add.reduceat(joint, firsts[ends - lengths])
        return sums / sums.sum(1, keepdims=True)
