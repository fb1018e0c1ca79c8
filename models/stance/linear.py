"""The linear branch: hashed n-grams of the texts, crossed with their context."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from ..arrays import load_arrays, save_arrays
from ..text import Bag, Doc
from ..text.ngrams import count_ngrams, tf_idf
from .settings import LABELS
from .wording import Wording

BUCKETS = 1 << 21
CONTEXT = 64  # symbols that are read of a quote or a parent
STEP = np.float32(1 / 128)  # of a stored weight. A fixed one leaves many zeros, which compress
_STRIDE = 104_729  # how far each block of features is shifted from the last
_UNUSED = 0, 0


def opening(response: Wording) -> str:
    """How a reply begins says much: 不是, 确实, "no,"."""
    return "^" + response.symbols[:3]


class Linear:
    def __init__(
        self, texts: int, frequencies: np.ndarray, topics: np.ndarray, codes: np.ndarray
    ) -> None:
        self.texts = texts
        self.frequencies = frequencies  # how many of those texts have each n-gram
        self.topics = topics  # digests of the quotes that recur enough to have their own weights
        self.codes = codes  # the weights, in steps
        self._topics = {digest: digest % BUCKETS for digest in topics.tolist()}
        counts = np.arange(1 << 16, dtype=np.float32)
        self._idf = (1 + np.log((1 + texts) / (1 + counts))) * (counts > 1)

    @classmethod
    def empty(cls) -> Self:
        codes = np.zeros((BUCKETS, len(LABELS)), np.int16)
        return cls(0, np.zeros(BUCKETS, np.uint16), np.zeros(0, np.int64), codes)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_arrays(folder / "linear.npz")
        return cls(int(arrays["texts"]), arrays["frequencies"], arrays["topics"], arrays["codes"])

    def save(self, folder: Path, weights: np.ndarray) -> None:
        save_arrays(
            folder / "linear.npz",
            texts=self.texts,
            frequencies=self.frequencies,
            topics=self.topics,
            codes=np.rint(weights / STEP).astype(np.int16),
        )

    def features(
        self, responses: Sequence[Wording], quotes: Sequence[Wording], parents: Sequence[Doc | None]
    ) -> Bag:
        """Logits are this matrix times the weights.

        A message has four texts. The n-grams of each go into up to three blocks, at some scale.
        """
        texts, blocks, biases = [], [], []
        for response, quote, parent in zip(responses, quotes, parents, strict=True):
            kind, topic = quote.kind, self._topics.get(quote.digest, 0)
            answered = parent.text[:CONTEXT] if parent and topic else ""
            texts += response.symbols, quote.symbols[:CONTEXT], opening(response), answered
            blocks += 0, 0.5, 1 + kind, 0.5, topic, topic > 0
            blocks += 6, 0.6, 8 + kind, 0.4, *_UNUSED
            blocks += 5, 0.3, *_UNUSED, *_UNUSED
            blocks += 12 + topic, 0.3, *_UNUSED, *_UNUSED
            biases.append((13 + kind + topic) * _STRIDE)
        counts = count_ngrams(texts, 2)
        rows, hashes = counts.rows, counts.columns
        values = tf_idf(counts, self._idf[self.frequencies[hashes & (BUCKETS - 1)]]).values
        shifts, scales = np.array(blocks, np.float32).reshape(-1, 3, 2).T.take(rows, 2)
        # What the response repeats of the quote has the next block. Such cells are neighbours.
        shifts[0, 1:] += (
            (hashes[1:] == hashes[:-1]) & (rows[1:] == rows[:-1] | 1) & (rows[1:] & 2 == 0)
        )
        values = values * scales
        layers, cells = values.nonzero()
        columns = hashes[cells] + shifts[layers, cells].astype(np.int64) * _STRIDE
        return Bag(
            np.concatenate([rows[cells] >> 2, np.arange(len(biases))]),
            np.concatenate([columns, biases]) & (BUCKETS - 1),
            np.concatenate([values[layers, cells], np.ones(len(biases), np.float32)]),
            len(biases),
        )
