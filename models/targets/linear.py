"""The two linear branches beside the network. Both are tables with a row for each word."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ..runtime import softmax
from ..text import Bag, Ragged
from ..text.ngrams import Ngrams

WORD_LIMIT = 128
CHARACTER_LIMIT = 400

Sparse = TypeVar("Sparse")  # a Bag in serving, and a scipy matrix in training


class Features(NamedTuple, Generic[Sparse]):
    mentions: Sparse  # the square root of each word's count
    bag: Sparse  # the same, weighted by rarity and of unit length
    ngrams: Sparse
    roles: np.ndarray  # what the starter's role model makes of the message


class Featuriser(NamedTuple):
    rarity: np.ndarray
    role_odds: np.ndarray
    ngrams: Ngrams

    def __call__(self, ids: Ragged, texts: Sequence[str]) -> Features[Bag]:
        mentions = ids.bag()
        np.sqrt(mentions.values, out=mentions.values)
        return Features(
            mentions,
            mentions.unit(mentions.values * self.rarity[mentions.columns]),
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
        roles = np.einsum("dr,rc->dc", features.roles, self.role_weights)  # BLAS varies by batch
        words = features.bag @ self.word_weights + features.ngrams @ self.ngram_weights
        return words + roles + self.wording_bias
