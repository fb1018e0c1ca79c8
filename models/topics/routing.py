"""Which case a message belongs to, if any."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from ..runtime import softmax
from ..text import Doc
from .evidence import Judge, Usage, features, look_up, shipped
from .model import Model

SURE = 0.5


class Router:
    """One sparse table holds the evidence for all cases, so a message is read once."""

    def __init__(self, models: Mapping[str, Model], judge: Judge | None = None) -> None:
        self.cases = sorted(models)
        judge = judge or shipped()
        usages: list[Usage] = [models[case].usage for case in self.cases]
        self._keys, self._weights = judge.weights(usages)
        self._length = judge.length

    def probabilities(self, docs: Sequence[Doc]) -> np.ndarray:
        """A column for each case, and a last one for none."""
        keys, rows = features(docs)
        columns, known = look_up(self._keys, keys)
        entries = np.ones(known.sum(), np.float32), (rows[known], columns[known])
        present = csr_array(entries, shape=(len(docs), len(self._keys)))
        size = np.log1p(np.bincount(rows, minlength=len(docs)))[:, None]
        damping, slope, offset, crowding = self._length
        odds = (present @ self._weights).toarray() * np.exp(-damping * size) + slope * size
        odds += offset + crowding * np.log(len(self.cases))
        return softmax(np.column_stack([odds, np.zeros(len(docs))]))

    def route(self, docs: Sequence[Doc]) -> list[str | None]:
        chances = self.probabilities(docs)[:, :-1]
        best, sure = chances.argmax(1).tolist(), (np.max(chances, 1) > SURE).tolist()
        return [self.cases[at] if routed else None for at, routed in zip(best, sure, strict=True)]
