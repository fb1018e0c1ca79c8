"""The ids of the latest messages, as sorted arrays: eight bytes each, in memory and on disk."""

from itertools import groupby

import numpy as np

from .meta import Meta
from .store import Changes, Store
from .table import FIRST, Table

GENERATIONS = 8  # ids are forgotten this part of the horizon at a time


class Seen:
    def __init__(self, store: Store, meta: Meta, horizon: int) -> None:
        self._table = Table(store, b"i")
        self._meta = meta
        self._horizon = horizon
        self._generations: dict[int, list[np.ndarray]] = {
            generation: [np.sort(np.frombuffer(b"".join(part[2] for part in parts), "<u8"))]
            for generation, parts in groupby(self._table.read(), lambda part: part[0])
        }

    def admit(self, changes: Changes, ids: np.ndarray) -> np.ndarray:
        """Which messages are new; it remembers those. One with no id, which is 0, always is."""
        distinct, first = np.unique(ids, return_index=True)
        new = distinct != 0
        for runs in self._generations.values():
            for run in runs:
                new &= run.take(run.searchsorted(distinct), mode="clip") != distinct
        if new.any():
            self._remember(changes, distinct[new])
        fresh = ids == 0
        fresh[first[new]] = True
        return fresh

    def _remember(self, changes: Changes, run: np.ndarray) -> None:
        sizes = {generation: sum(map(len, runs)) for generation, runs in self._generations.items()}
        current = max(sizes, default=0)
        current += sizes.get(current, 0) * GENERATIONS >= self._horizon
        for oldest in list(sizes):
            if oldest == current or sum(sizes.values()) - sizes[oldest] < self._horizon:
                break
            del self._generations[oldest], sizes[oldest]
            self._table.drop(changes, FIRST, oldest + 1)
        self._table.put(changes, current, self._meta.ids.to_bytes(8), run.tobytes())
        self._meta.ids += len(run)
        if current not in sizes and sizes:  # a full generation is searched as one run
            self._generations[max(sizes)] = [_merged(self._generations[max(sizes)])]
        runs = self._generations.setdefault(current, [])
        while runs and len(runs[-1]) <= 2 * len(run):
            run = _merged([runs.pop(), run])
        runs.append(run)


def _merged(runs: list[np.ndarray]) -> np.ndarray:
    return np.sort(np.concatenate(runs), kind="stable")
