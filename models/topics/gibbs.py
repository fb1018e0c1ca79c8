"""Collapsed Gibbs sampling of the biterm topic model."""

import numba
import numpy as np

from ..progress import track
from ..text import Ragged
from .btm import Btm


def fit_btm(
    ids: Ragged,
    words: int,
    topics: int,
    *,
    window: int,
    sweeps: int,
    alpha: float,
    beta: float,
    seed: int,
    start: np.ndarray | None = None,
) -> Btm:
    """`start` has a topic for each message's biterms to begin in, or -1 for random ones.

    Biterms are read off the messages in each sweep, so one costs only the byte of its topic.
    """
    random = np.random.default_rng(seed)
    sizes = biterm_counts(ids.lengths, window)
    assigned = random.integers(topics, size=sizes.sum(), dtype=np.uint8)
    if start is not None:
        assigned[np.repeat(start >= 0, sizes)] = np.repeat(
            start[start >= 0].astype(np.uint8), sizes[start >= 0]
        )
    counts = np.zeros((words, topics))
    _count(ids.values, ids.bounds, window, assigned, counts)
    for _ in track(range(sweeps), "Sampling topics"):
        state = random.integers(2**63, dtype=np.uint64)
        _sweep(ids.values, ids.bounds, window, assigned, counts, alpha, beta, state)
    return Btm(counts.astype(np.int32), window, alpha, beta)


def biterm_counts(lengths: np.ndarray, window: int) -> np.ndarray:
    reach = np.clip(lengths - 1, 0, window - 1)
    return reach * lengths - reach * (reach + 1) // 2


@numba.njit(cache=True)
def _count(
    words: np.ndarray, bounds: np.ndarray, window: int, assigned: np.ndarray, counts: np.ndarray
) -> None:
    biterm = 0
    for row in range(len(bounds) - 1):
        for i in range(bounds[row], bounds[row + 1]):
            for j in range(i + 1, min(i + window, bounds[row + 1])):
                counts[words[i], assigned[biterm]] += 1
                counts[words[j], assigned[biterm]] += 1
                biterm += 1


@numba.njit(cache=True, error_model="numpy")
def _sweep(
    words: np.ndarray,
    bounds: np.ndarray,
    window: int,
    assigned: np.ndarray,
    counts: np.ndarray,
    alpha: float,
    beta: float,
    state: np.uint64,
) -> None:
    """P(z|rest) ∝ (n_z + α)(n_wi|z + β)(n_wj|z + β) / ((2n_z + Mβ)(2n_z + Mβ + 1))."""
    topics = np.uint64(counts.shape[1])  # unsigned indices skip the check for negative ones
    smoothing = (len(counts) - 1) * beta
    sizes = counts.sum(0) / 2

    def share(size: float) -> float:
        return (size + alpha) / ((2 * size + smoothing) * (2 * size + smoothing + 1))

    shares = np.array([share(size) for size in sizes])  # a draw changes only two of them
    cumulative = np.empty(topics)
    biterm = np.uint64(0)
    for row in range(len(bounds) - 1):
        for i in range(bounds[row], bounds[row + 1]):
            left = np.uint32(words[i])
            for j in range(i + 1, min(i + window, bounds[row + 1])):
                right, old = np.uint32(words[j]), np.uint64(assigned[biterm])
                counts[left, old] -= 1
                counts[right, old] -= 1
                kept, shares[old] = shares[old], share(sizes[old] - 1)
                total = 0.0
                for z in range(topics):
                    total += shares[z] * (counts[left, z] + beta) * (counts[right, z] + beta)
                    cumulative[z] = total
                # Knuth's linear congruential generator: its high bits are sound, and cheap.
                state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                drawn = np.int64(state >> np.uint64(32)) * 2.0**-32 * total
                new = np.uint64(0)
                for z in range(topics):
                    new += np.uint64(cumulative[z] <= drawn)
                if new == old:
                    shares[old] = kept
                else:
                    sizes[old] -= 1
                    sizes[new] += 1
                    shares[new], assigned[biterm] = share(sizes[new]), new
                counts[left, new] += 1
                counts[right, new] += 1
                biterm += np.uint64(1)
