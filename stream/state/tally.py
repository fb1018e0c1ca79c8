"""Counts per (window, series), stored as blocks of neighbouring windows."""

from typing import NamedTuple, Self

import numpy as np

from .arrays import groups, starts, sum_by
from .store import MB, Changes, Store
from .table import FIRST, LAST, Table

# A stored cell is one integer: its window's slot in the block, its series, its count.
SERIES_BITS, COUNT_BITS = 20, 37
SERIES_MASK, COUNT_MASK = (1 << SERIES_BITS) - 1, (1 << COUNT_BITS) - 1


class Cells(NamedTuple):
    """Parallel arrays. Windows are numbered from 1970 in local time."""

    window: np.ndarray
    series: np.ndarray
    counts: np.ndarray

    def join(self, *others: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, *others, strict=True)))

    def where(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(self.window[chosen], self.series[chosen], self.counts[chosen])

    def summed(self, windows: int = 1) -> Self:
        """Sorted, with one cell for each series in each group of so many windows."""
        keys, counts = sum_by((self.window // windows) << SERIES_BITS | self.series, self.counts)
        return type(self)(keys >> SERIES_BITS, keys & SERIES_MASK, counts)


class Tally(Table):
    def __init__(self, store: Store, letter: bytes, slots: int) -> None:
        super().__init__(store, letter)
        self.slots = slots

    def add(self, changes: Changes, cells: Cells) -> int:
        """Adds summed cells, and returns the growth in bytes."""
        packed = self.pack(cells)
        return sum(
            self.push(changes, block, packed[span].tobytes(), _merge)
            for block, span in groups(cells.window // self.slots)
        )

    def pack(self, cells: Cells) -> np.ndarray:
        slot = cells.window % self.slots
        return (slot << SERIES_BITS | cells.series) << COUNT_BITS | cells.counts

    def cells(
        self, first: int | None = None, end: int | None = None, wanted: np.ndarray | None = None
    ) -> Cells:
        """The cells of a range of windows, of the series listed in `wanted` or of all.

        A (window, series) may come more than once: its count is the sum.
        """
        first = FIRST * self.slots if first is None else first
        end = LAST * self.slots if end is None else end
        flags = None
        if wanted is not None:
            flags = np.zeros(wanted.max(initial=0) + 2, bool)
            flags[wanted] = True
        parts, runs, size = [], [], 0
        for run in self.read(first // self.slots, -(-end // self.slots)):
            runs.append(run)
            if (size := size + len(run[2])) > MB:  # memory follows the answer, not the table
                parts.append(self._unpack(runs, flags))
                runs, size = [], 0
        cells = self._unpack(runs, flags)
        cells = cells.join(*parts) if parts else cells
        if first % self.slots or end % self.slots:
            return cells.where((cells.window >= first) & (cells.window < end))
        return cells

    def _unpack(self, runs: list[tuple[int, bytes, bytes]], flags: np.ndarray | None) -> Cells:
        packed = np.frombuffer(b"".join([run for _, _, run in runs]), "<i8")
        firsts = np.array([block * self.slots for block, _, _ in runs], np.int64)
        sizes = np.array([len(run) // 8 for _, _, run in runs], np.int64)
        series = packed >> COUNT_BITS
        series &= SERIES_MASK
        if flags is None:
            firsts = firsts.repeat(sizes)
        else:
            chosen = flags.take(series, mode="clip").nonzero()[0]
            packed, series = packed[chosen], series[chosen]
            firsts = firsts[sizes.cumsum().searchsorted(chosen, "right")]
        return Cells(firsts + (packed >> (COUNT_BITS + SERIES_BITS)), series, packed & COUNT_MASK)

    def stored(self, cells: Cells) -> np.ndarray:
        """What the store already counts for each of these summed cells."""
        counts = np.zeros(len(cells.window), np.int64)
        keys = self.pack(cells) & ~COUNT_MASK
        for block, span in groups(cells.window // self.slots):
            for _, _, value in self.read(block, block + 1):
                run = np.frombuffer(value, "<i8")
                extra = run.take(run.searchsorted(keys[span]), mode="clip") ^ keys[span]
                counts[span] += np.where(extra <= COUNT_MASK, extra, 0)
        return counts


def _merge(runs: list[bytes]) -> bytes:
    packed = np.sort(np.frombuffer(b"".join(runs), "<i8"))
    first = starts(packed >> COUNT_BITS)
    return (packed[first] & ~COUNT_MASK | np.add.reduceat(packed & COUNT_MASK, first)).tobytes()
