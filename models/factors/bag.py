"""A message as weighted words, which is all that its domain is judged from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..text import Doc, Vocabulary

TOKENS = 100  # that are read
HALF_WEIGHT = 8  # the known word at which a word counts half: news leads with its subject
FLOOR = 3.0  # added to a message's length, so that a word or two is not proof


class Bag(NamedTuple):
    vocabulary: Vocabulary
    idf: np.ndarray
    compounds: list[str]  # seeds that the segmenter splits

    def transform(self, docs: Sequence[Doc]) -> csr_array:
        """Messages by words. A row keeps its words in reading order, whatever the batch."""
        ids, bounds = self.vocabulary.encode(map(self._words, docs))
        owners = np.arange(len(docs)).repeat(np.diff(bounds))
        weights = self.idf[ids] / (1 + (np.arange(len(ids)) - bounds[owners]) / HALF_WEIGHT)
        weights /= np.sqrt(FLOOR**2 + np.bincount(owners, weights * weights, len(docs)))[owners]
        return csr_array((weights.astype("f"), ids, bounds), (len(docs), len(self.idf)))

    def _words(self, doc: Doc) -> list[str]:
        words = doc.words[:TOKENS]
        for compound in self.compounds:
            if (start := doc.text.find(compound, 0, 2 * TOKENS)) >= 0:
                words.insert(start // 2, compound)
        return words
