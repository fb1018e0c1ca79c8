"""The linear branch: hashed n-grams of the texts, crossed with their context."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import coo_array

from ..arrays import load_arrays, save_arrays
from ..text import Doc
from ..text.ngrams import count_ngrams
from .settings import LABELS
from .wording import Wording

BUCKETS = 1 << 21
CONTEXT = 64  # symbols that are read of a quote or a parent
_STRIDE = 104_729  # how far each block of features is shifted from the last


class Bag(NamedTuple):
    """The cells of a sparse matrix with a row for each text."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def count(texts: Sequence[str]) -> Bag:
    hashes, rows, counts = count_ngrams(texts, 2)
    return Bag(rows, hashes.view(np.int32) & (BUCKETS - 1), 1 + np.log(counts.astype(np.float32)))


def opening(response: Wording) -> str:
    """How a reply begins says much: 不是, 确实, "no,"."""
    return "^" + response.symbols[:3]


class Linear:
    def __init__(
        self, texts: int, frequencies: np.ndarray, topics: np.ndarray, weights: np.ndarray
    ) -> None:
        self.texts = texts
        self.frequencies = frequencies  # how many of those texts have each n-gram
        self.topics = topics  # digests of the quotes that recur enough to have their own weights
        self.weights = weights
        self._topics = set(topics.tolist())
        idf = 1 + np.log(np.float32(1 + texts) / (1 + frequencies.astype(np.float32)))
        self._idf = (idf * (frequencies > 1)).astype(np.float16)

    @classmethod
    def empty(cls) -> Self:
        weights = np.zeros((BUCKETS, len(LABELS)), np.float32)
        return cls(0, np.zeros(BUCKETS, np.uint16), np.zeros(0, np.int64), weights)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_arrays(folder / "linear.npz")
        weights = arrays["codes"] * arrays["scale"]
        return cls(int(arrays["texts"]), arrays["frequencies"], arrays["topics"], weights)

    def save(self, folder: Path) -> None:
        scale = np.float32(1 / 128)  # steps of a fixed size leave many zeros, which compress well
        save_arrays(
            folder / "linear.npz",
            texts=self.texts,
            frequencies=self.frequencies,
            topics=self.topics,
            codes=np.rint(self.weights / scale).astype(np.int16),
            scale=scale,
        )

    def features(
        self, responses: Sequence[Wording], quotes: Sequence[Wording], parents: Sequence[Doc | None]
    ) -> coo_array:
        """Logits are this matrix times the weights."""
        kind = np.array([quote.kind for quote in quotes], np.int32)
        digests = (quote.digest for quote in quotes)
        topic = np.array([d % BUCKETS if d in self._topics else 0 for d in digests])
        said = self._tfidf([response.symbols for response in responses])
        opened = self._tfidf(list(map(opening, responses)))
        quoted = self._tfidf([quote.symbols[:CONTEXT] for quote in quotes])
        answered = self._tfidf([parent.text[:CONTEXT] if parent else "" for parent in parents])
        repeated = _among(_cells(quoted), np.sort(_cells(said)))
        rows = np.arange(len(quotes), dtype=np.int32)
        bias = Bag(rows, 0 * rows, np.ones(len(rows), np.float32))
        blocks = [  # n-grams, what they are crossed with, and their scale
            (said, 0, 0.5),
            (said, 1 + kind[said.rows], 0.5),
            (said, topic[said.rows], topic[said.rows] > 0),
            (opened, 5, 0.3),
            (quoted, 6 + repeated, 0.6),
            (quoted, 8 + kind[quoted.rows], 0.4),
            (answered, 12 + topic[answered.rows], 0.3 * (topic[answered.rows] > 0)),
            (bias, 13 + kind + topic, 1),
        ]
        rows = np.concatenate([bag.rows for bag, _, _ in blocks])
        columns = np.concatenate([bag.columns + block * _STRIDE for bag, block, _ in blocks])
        values = np.concatenate([bag.values * scale for bag, _, scale in blocks], dtype="f")
        return coo_array((values, (rows, columns & (BUCKETS - 1))), shape=(len(quotes), BUCKETS))

    def _tfidf(self, texts: Sequence[str]) -> Bag:
        rows, columns, values = count(texts)
        values *= self._idf[columns]
        values /= np.sqrt(np.bincount(rows, values * values) + 1e-9)[rows]
        return Bag(rows, columns, values)


def _cells(bag: Bag) -> np.ndarray:
    return bag.rows.astype(np.int64) * BUCKETS + bag.columns


def _among(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.append(ordered, -1)[ordered.searchsorted(keys)] == keys
