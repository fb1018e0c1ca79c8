"""Which case a message belongs to, if any."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from ahocorasick_rs import AhoCorasick
from scipy.sparse import csr_array

from ..runtime import softmax
from ..text import Doc
from .evidence import Judge, Usage, features, look_up, said, shipped
from .model import Model

SURE = 0.4  # about half the F1 that routing reaches, which is where F1 is highest
# A small corpus cannot tell its subject from its manner of speaking. So a message without a rare
# element of the case loses this much log-odds for each halving of the corpus below a usual size.
DOUBT, USUAL_FEATURES = 2.5, 30_000  # about 600 comments


class Router:
    """One sparse table holds the evidence for all cases, so a message is read once."""

    def __init__(self, models: Mapping[str, Model], judge: Judge | None = None) -> None:
        self.cases = sorted(models)
        judge = judge or shipped()
        usages: list[Usage] = [models[case].usage for case in self.cases]
        self._keys, self._weights = judge.weights(usages)
        self._length = judge.length
        totals = np.array([usage.total for usage in usages])
        self._doubt = DOUBT * np.log2(USUAL_FEATURES / totals).clip(0)
        elements = [judge.background.rare(models[case].elements) for case in self.cases]
        self._owners = [at for at, words in enumerate(elements) for _ in words]
        self._find = AhoCorasick(chain(*elements)).find_matches_as_indexes

    def probabilities(self, docs: Sequence[Doc]) -> np.ndarray:
        """A column for each case, and a last one for none."""
        keys, rows = features(docs)
        columns, known = look_up(self._keys, keys)
        entries = np.ones(known.sum(), np.float32), (rows[known], columns[known])
        present = csr_array(entries, shape=(len(docs), len(self._keys)))
        size = np.log1p(np.bincount(rows, minlength=len(docs)))[:, None]
        damping, slope, offset, crowding = self._length
        odds = csr_array(present @ self._weights).toarray() * np.exp(-damping * size) + slope * size
        odds += offset + crowding * np.log(len(self.cases))
        if self._doubt.any():
            odds -= self._doubt * ~self._named(docs)
        return softmax(np.column_stack([odds, np.zeros(len(docs))]))

    def _named(self, docs: Sequence[Doc]) -> np.ndarray:
        named = np.zeros((len(docs), len(self.cases)), bool)
        for row, doc in enumerate(docs):
            for element, _, _ in self._find(said(doc), overlapping=True):
                named[row, self._owners[element]] = True
        return named

    def route(self, docs: Sequence[Doc]) -> list[str | None]:
        chances = self.probabilities(docs)[:, :-1]
        best, sure = chances.argmax(1).tolist(), (np.max(chances, 1) > SURE).tolist()
        return [self.cases[at] if routed else None for at, routed in zip(best, sure, strict=True)]
