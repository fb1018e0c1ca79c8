"""Grouping for sorted arrays."""

from collections.abc import Iterator

import numpy as np


def starts(ordered: np.ndarray) -> np.ndarray:
    """Where each group of equal values begins."""
    begins = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
    return begins.nonzero()[0]


def groups(ordered: np.ndarray) -> Iterator[tuple[int, slice]]:
    """Each distinct value with its span."""
    first = starts(ordered)
    edges = [*first.tolist(), len(ordered)]
    return zip(ordered[first].tolist(), map(slice, edges, edges[1:]), strict=True)


def ranks(ordered: np.ndarray) -> np.ndarray:
    """How many equal values come before each."""
    first = starts(ordered)
    return np.arange(len(ordered)) - first.repeat(np.diff(first, append=len(ordered)))


def spans(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges of these lengths that begin at `firsts`, one after another."""
    return np.arange(lengths.sum()) + (firsts - lengths.cumsum() + lengths).repeat(lengths)


def sum_by(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, with the sum of the values of each."""
    order = keys.argsort()
    keys = keys[order]
    first = starts(keys)
    return keys[first], np.add.reduceat(values[order], first)
