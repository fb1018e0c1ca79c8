"""The biterm topic model (Yan et al. 2013), as served. `gibbs.py` fits it."""

from typing import Self

import numpy as np

from ..text import Ragged
from ..text.ragged import spans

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
        starts = range(0, len(ids.bounds) - 1, _ROWS)
        return np.concatenate(
            [self._posterior(ids.values, ids.bounds[at : at + _ROWS + 1]) for at in starts]
        )

    def _posterior(self, values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        given = bounds[1:] - bounds[:-1]
        lengths = np.maximum(given, 2)  # a shorter message is padded to one biterm
        ends = lengths.cumsum()
        starts = ends - lengths
        words = np.zeros(ends[-1], np.intp)
        words[spans(starts, given)] = values[bounds[0] : bounds[-1]]
        following = np.arange(1, len(words) + 1)
        partners = np.minimum(ends.repeat(lengths) - following, self.window - 1)
        factors = self._factors.take(words, 0)
        joint = factors.repeat(partners, 0) * factors.take(spans(following, partners), 0)
        joint /= np.einsum("bz->b", joint)[:, None]
        sums = np.add.reduceat(joint, (partners.cumsum() - partners)[starts])
        return sums / np.add.reduce(sums, 1, keepdims=True)
