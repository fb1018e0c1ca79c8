"""Sparse features for serving. scipy's take longer to import and to build than a message does."""

from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Bag(NamedTuple):
    """The cells of a matrix with a row for each text. Cells in the same place add up."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    height: int

    @staticmethod
    def tally(rows: np.ndarray, columns: np.ndarray, height: int) -> "Bag":
        """How often each place is named, in order of column and then of row."""
        places = columns.astype(np.uint32).astype(np.int64) << 31 | rows
        places.sort()
        is_edge = np.empty(len(places) + 1, bool)
        is_edge[0] = is_edge[-1] = True
        np.not_equal(places[1:], places[:-1], out=is_edge[1:-1])
        edges = is_edge.nonzero()[0]
        places, counts = places[edges[:-1]], (edges[1:] - edges[:-1]).astype(np.float32)
        return Bag(places & 0x7FFFFFFF, (places >> 31).astype(np.uint32), counts, height)

    def among(self, keys: np.ndarray) -> "Bag":
        """The cells whose column is one of the sorted keys. That key's place is the new column."""
        places = keys.searchsorted(self.columns)
        known = (keys.take(places, mode="clip") == self.columns).nonzero()[0]
        return Bag(self.rows[known], places[known], self.values[known], self.height)

    def unit(self, values: np.ndarray, floor: float = 1e-9) -> "Bag":
        """With these values, scaled so that each row has length one, or less with a floor."""
        lengths = np.sqrt(np.bincount(self.rows, values * values) + floor**2, dtype=np.float32)
        return Bag(self.rows, self.columns, values / lengths[self.rows], self.height)

    def __matmul__(self, table: np.ndarray) -> np.ndarray:
        """Each row is summed in its own order, so that it is the same in any batch."""
        products = np.multiply(table.take(self.columns, 0).T, self.values, dtype=float, order="C")
        sums = map(np.bincount, repeat(self.rows), products, repeat(self.height))
        return np.array(list(sums), np.float32).T

    def matrix(self, width: int) -> "csr_array":
        """For training."""
        from scipy.sparse import csr_array

        places = self.rows.astype(np.int32), self.columns.astype(np.int32)
        return csr_array((self.values, places), (self.height, width))
