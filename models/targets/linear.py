"""The two linear branches beside the network. Both are tables with a row for each word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..runtime import softmax
from ..text import Ragged
from ..text.ngrams import Ngrams

WORD_LIMIT = 128
CHARACTER_LIMIT = 400


class Features(NamedTuple):
    mentions: csr_array  # the square root of each word's count
    bag: csr_array  # the same, weighted by rarity and of unit length
    ngrams: csr_array
    roles: np.ndarray  # what the starter's role model makes of the message

    def take(self, rows: np.ndarray) -> "Features":
        return Features(*(part[rows] for part in self))  # type: ignore[arg-type]


class Featuriser(NamedTuple):
    rarity: np.ndarray
    role_odds: np.ndarray
    ngrams: Ngrams

    def __call__(self, ids: Ragged, texts: Sequence[str]) -> Features:
        mentions = ids.counts(len(self.rarity))
        mentions.sum_duplicates()
        np.sqrt(mentions.data, out=mentions.data)
        weights = mentions.data * self.rarity[mentions.indices]
        rows = np.repeat(np.arange(len(texts)), np.diff(mentions.indptr))
        weights /= np.sqrt(np.bincount(rows, weights * weights))[rows]
        return Features(
            mentions,
            csr_array((weights, mentions.indices, mentions.indptr), mentions.shape),
            self.ngrams.transform([text[:CHARACTER_LIMIT] for text in texts]),
            softmax(np.log1p(mentions @ self.role_odds)),
        )


class Keywords(NamedTuple):
    """A message is about a class if any one of its words is: log(1 + Σ odds of its words)."""

    odds: np.ndarray
    keyword_bias: np.ndarray

    def logits(self, features: Features) -> np.ndarray:
        return np.log1p(features.mentions @ self.odds) + self.keyword_bias


class Wording(NamedTuple):
    """What the message says as a whole: its mean word vector, n-grams and general role."""

    word_weights: np.ndarray
    ngram_weights: np.ndarray
    role_weights: np.ndarray
    wording_bias: np.ndarray

    def logits(self, features: Features) -> np.ndarray:
        roles = (features.roles[:, :, None] * self.role_weights).sum(1)  # BLAS varies by batch
        words = features.bag @ self.word_weights + features.ngrams @ self.ngram_weights
        return words + roles + self.wording_bias
