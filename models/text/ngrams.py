"""TF-IDF over hashed character n-grams, for a whole batch at once."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class Ngrams(NamedTuple):
    hashes: np.ndarray  # sorted; a hash's position is its column
    idf: np.ndarray
    longest: int

    @classmethod
    def fit(
        cls, texts: Sequence[str], longest: int = 2, min_count: int = 1, size: int | None = None
    ) -> Self:
        """Keeps the `size` n-grams that the most texts have."""
        hashes, counts = np.unique(count_ngrams(texts, longest)[0], return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:size])
        kept = kept[counts[kept] >= min(min_count, counts.max())]
        idf = 1 + np.log((1 + len(texts)) / (1 + counts[kept]))
        return cls(hashes[kept], idf.astype(np.float16), longest)

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray]) -> Self:
        """From arrays that `_asdict()` was saved among."""
        return cls(arrays["hashes"], arrays["idf"], int(arrays["longest"]))

    def transform(self, texts: Sequence[str]) -> csr_array:
        """Rows of unit length, with sublinear counts."""
        hashes, rows, counts = count_ngrams(texts, self.longest)
        columns = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        known = np.flatnonzero(self.hashes[columns] == hashes)
        rows, columns = rows[known], columns[known].astype(np.int32)
        values = (1 + np.log(counts[known].astype(np.float32))) * self.idf[columns]
        values /= np.sqrt(np.bincount(rows, values * values))[rows]
        return csr_array((values, (rows, columns)), shape=(len(texts), len(self.hashes)))


def count_ngrams(texts: Sequence[str], longest: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hash, row and count of every n-gram of every text, ordered by hash and then by row."""
    codes = np.frombuffer("".join(texts).encode("utf-32"), np.uint32)[1:].astype(np.uint64)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint64), list(map(len, texts)))
    state = np.zeros(len(codes), np.uint64)
    parts = []
    for extra in range(longest):
        state = (state[: max(0, len(codes) - extra)] + codes[extra:]) * _MIXER
        state ^= state >> _HALF
        keyed = state << _HALF | rows[extra:]
        parts.append(keyed[rows[extra:] == rows[: len(state)]] if extra else keyed)
    keys, counts = np.unique(np.concatenate(parts), return_counts=True)
    return (keys >> _HALF).astype(np.uint32), keys.astype(np.int32), counts
