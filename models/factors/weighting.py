"""A message as weighted words, which is all that its domain is judged from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..text import Bag, Doc, Vocabulary

TOKENS = 100  # that are read
HALF_WEIGHT = 8  # the known word at which a word counts half: news leads with its subject
FLOOR = 3.0  # added to a message's length, so that a word or two is not proof


class Weighting(NamedTuple):
    vocabulary: Vocabulary
    idf: np.ndarray
    compounds: list[str]  # seeds that the segmenter splits

    def transform(self, docs: Sequence[Doc]) -> Bag:
        ids = self.vocabulary.encode(map(self._words, docs))
        rows = ids.rows
        places = np.arange(len(rows)) - ids.bounds[rows]
        weights = (self.idf[ids.values] / (1 + places / HALF_WEIGHT)).astype(np.float32)
        return Bag(rows, ids.values, weights, len(docs)).unit(weights, FLOOR)

    def _words(self, doc: Doc) -> list[str]:
        words = doc.words[:TOKENS]
        for compound in self.compounds:
            if (start := doc.text.find(compound, 0, 2 * TOKENS)) >= 0:
                words.insert(start // 2, compound)
        return words
