"""Rows of ids, of different lengths."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from .bag import Bag

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Ragged(NamedTuple):
    """Row i is `values[bounds[i]:bounds[i + 1]]`."""

    values: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        bounds = np.cumsum([0, *map(len, rows)])
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, int(bounds[-1])), bounds)

    @classmethod
    def unpack(cls, rows: list[bytes]) -> Self:
        """From rows of 32-bit ids."""
        bounds = np.array([0, *accumulate(len(row) >> 2 for row in rows)])
        return cls(np.frombuffer(bytearray().join(rows), np.int32), bounds)

    @property
    def lengths(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def rows(self) -> np.ndarray:
        """The row of each value."""
        return np.arange(len(self.bounds) - 1).repeat(self.lengths)

    def bag(self) -> Bag:
        """How often each row holds each value."""
        return Bag.tally(self.rows, self.values, len(self.bounds) - 1)

    def counts(self, columns: int) -> "csr_array":
        return self.bag().matrix(columns)

    def padded(self, rows: np.ndarray, width: int | None = None) -> np.ndarray:
        """The given rows as a matrix, cut or filled with zeros to `width` (the longest's)."""
        width = width or max(1, self.lengths[rows].max(initial=0))
        values, bounds = self.values.data, self.bounds.data
        size = width * values.itemsize
        cut = (values[bounds[row] : bounds[row + 1]][:width].tobytes() for row in rows.tolist())
        packed = bytearray().join([row.ljust(size, b"\0") for row in cut])
        return np.ndarray((len(rows), width), self.values.dtype, packed)


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each `range(start, start + size)`, end to end."""
    shifts = (starts + sizes - sizes.cumsum()).repeat(sizes)
    return shifts + np.arange(len(shifts))
