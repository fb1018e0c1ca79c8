"""TF-IDF over hashed character n-grams, for a whole batch at once."""

import codecs
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .bag import Bag

MIXER = np.uint64(0x9E3779B97F4A7C15)


class Ngrams(NamedTuple):
    hashes: np.ndarray  # sorted; a hash's position is its column
    idf: np.ndarray
    longest: int

    @classmethod
    def fit(
        cls, texts: Sequence[str], longest: int = 2, min_count: int = 1, size: int | None = None
    ) -> Self:
        """Keeps the `size` n-grams that the most texts have."""
        hashes, counts = np.unique(count_ngrams(texts, longest).columns, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:size])
        kept = kept[counts[kept] >= min(min_count, counts.max())]
        idf = 1 + np.log((1 + len(texts)) / (1 + counts[kept]))
        return cls(hashes[kept], idf.astype(np.float16), longest)

    @classmethod
    def of(cls, arrays: dict[str, np.ndarray]) -> Self:
        """From arrays that `_asdict()` was saved among."""
        return cls(arrays["hashes"], arrays["idf"].astype(np.float32), int(arrays["longest"]))

    def transform(self, texts: Sequence[str]) -> Bag:
        known = count_ngrams(texts, self.longest).among(self.hashes)
        return tf_idf(known, self.idf[known.columns])


def tf_idf(counts: Bag, idf: np.ndarray) -> Bag:
    """Rows of unit length, with sublinear counts. `idf` has an entry for each cell."""
    return counts.unit((1 + np.log(counts.values)) * idf)


def count_ngrams(texts: Sequence[str], longest: int) -> Bag:
    """An n-gram's column is its hash, of 32 bits."""
    codes, rows = code_points(texts)
    state = _mixed(codes)
    hashes, owners = [state], [rows]
    for extra in range(1, longest):
        state = _mixed(state[:-1] + codes[extra:])
        within = rows[extra:] == rows[:-extra]
        hashes.append(state[within])
        owners.append(rows[extra:][within])
    return Bag.tally(np.concatenate(owners), np.concatenate(hashes), len(texts))


def code_points(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Every character's number, and its row."""
    codes = np.frombuffer(codecs.utf_32_le_encode("".join(texts))[0], np.uint32)
    return codes.astype(np.uint64), np.arange(len(texts)).repeat(list(map(len, texts)))


def _mixed(state: np.ndarray) -> np.ndarray:
    state = state * MIXER
    state ^= state >> 32
    return state
