"""Which case a message belongs to, if any."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from ahocorasick_rs import AhoCorasick

from ..runtime import softmax
from ..text import Doc
from ..text.ragged import spans
from .evidence import Judge, Usage, features, said, shipped
from .model import Model

SURE = 0.4  # about half the F1 that routing reaches, which is where F1 is highest
# A small corpus cannot tell its subject from its manner of speaking. So a message without a rare
# element of the case loses this much log-odds for each halving of the corpus below a usual size.
DOUBT, USUAL_FEATURES = 2.5, 30_000  # about 600 comments
PAIRS = 2048  # of a message and a case, that are weighed at once


class Router:
    """One sparse table holds the evidence for all cases, so a message is read once."""

    def __init__(self, models: Mapping[str, Model], judge: Judge | None = None) -> None:
        self.cases = sorted(models)
        judge = judge or shipped()
        usages: list[Usage] = [models[case].usage for case in self.cases]
        self._keys, self._judged, self._evidence = judge.weights(usages)
        self._damping, self._slope, offset, crowding = judge.length.tolist()
        totals = np.array([usage.total for usage in usages])
        self._doubt = DOUBT * np.log2(USUAL_FEATURES / totals).clip(0)
        self._doubted = self._doubt.any()
        self._offset = offset + crowding * np.log(len(self.cases)) - self._doubt
        elements = [judge.background.rare(models[case].elements) for case in self.cases]
        self._owners = [at for at, words in enumerate(elements) for _ in words]
        self._find = AhoCorasick(chain(*elements)).find_matches_as_indexes

    def probabilities(self, docs: Sequence[Doc]) -> np.ndarray:
        """A column for each case, and a last one for none."""
        odds = np.zeros((len(docs), len(self.cases) + 1))
        step = PAIRS // len(self.cases) + 1
        for at in range(0, len(docs), step):
            odds[at : at + step, :-1] = self._odds(docs[at : at + step])
        return softmax(odds)

    def _odds(self, docs: Sequence[Doc]) -> np.ndarray:
        present = features(docs)
        rows, keys, *_ = present.among(self._keys)
        cases, bounds = self._judged
        starts = bounds[keys]
        sizes = bounds[1:][keys] - starts
        cells = spans(starts, sizes)
        places = rows.repeat(sizes) * len(self.cases) + cases[cells]
        sums = np.bincount(places, self._evidence[cells], len(docs) * len(self.cases))
        size = np.log1p(np.bincount(present.rows, minlength=len(docs)))[:, None]
        odds = sums.reshape(len(docs), -1) * np.exp(-self._damping * size)
        odds += self._slope * size + self._offset
        for row, doc in enumerate(docs if self._doubted else ()):
            found = self._find(said(doc), overlapping=True)
            for case in {self._owners[element] for element, _, _ in found}:
                odds[row, case] += self._doubt[case]
        return odds

    def route(self, docs: Sequence[Doc]) -> list[str | None]:
        chances = self.probabilities(docs)[:, :-1]
        best = zip(chances.argmax(1).tolist(), chances.tolist(), strict=True)
        return [self.cases[at] if row[at] > SURE else None for at, row in best]
