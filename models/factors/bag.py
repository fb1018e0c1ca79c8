"""A message as weighted words, which is all that its domain is judged from."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..text import Doc, Vocabulary

TOKENS = 150  # that are read
HALF_WEIGHT = 20  # the token at which a word counts half: news leads with its subject
FLOOR = 6.0  # added to a message's length, so that a word or two is not proof


class Bag(NamedTuple):
    vocabulary: Vocabulary
    idf: np.ndarray
    compounds: list[str]  # seeds that the segmenter splits

    def transform(self, docs: Sequence[Doc]) -> csr_array:
        """Messages by words. A row keeps its words in reading order, whatever the batch."""
        rows = [self._words(doc) for doc in docs]
        bounds = np.cumsum([0, *map(len, rows)])
        found = map(self.vocabulary.ids.get, chain.from_iterable(rows), repeat(0))
        ids = np.fromiter(found, np.int32, bounds[-1])
        owners = np.arange(len(rows)).repeat(np.diff(bounds))
        weights = self.idf[ids] / (1 + (np.arange(len(ids)) - bounds[owners]) / HALF_WEIGHT)
        weights /= np.sqrt(FLOOR**2 + np.bincount(owners, weights * weights, len(rows)))[owners]
        return csr_array((weights.astype("f"), ids, bounds), (len(rows), len(self.idf)))

    def _words(self, doc: Doc) -> list[str]:
        words = doc.words[:TOKENS]
        for compound in self.compounds:
            if (start := doc.text.find(compound, 0, 2 * TOKENS)) >= 0:
                words.insert(start // 2, compound)
        return words
