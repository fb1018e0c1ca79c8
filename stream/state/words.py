"""The commonest words of each day and case, in bounded space."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import msgspec
import numpy as np

from .arrays import groups
from .store import Changes
from .table import Table
from .tally import SERIES_BITS, SERIES_MASK

KEPT = 500  # words in a run; rarer ones are forgotten, so a count is a lower bound
_READ_BUDGET = 40_000  # words that one query adds up

_decode = msgspec.msgpack.Decoder(tuple[str, list[int]]).decode


class Words(Table):
    def add(self, changes: Changes, days: np.ndarray, cases: np.ndarray, rows: list[str]) -> None:
        """Each row has a message's words, one to a line. A case is the number of its total."""
        keys = days << SERIES_BITS | cases
        order = keys.argsort(kind="stable")
        rows = [rows[row] for row in order.tolist()]
        for key, span in groups(keys[order]):
            counts = Counter("\n".join(rows[span]).split("\n"))
            del counts[""]
            if counts:
                name = (key & SERIES_MASK).to_bytes(3)
                self.push(changes, key >> SERIES_BITS, _encode(counts), _merge, name)

    def days(self, first: int, end: int, case: int | None = None) -> list[tuple[int, bytes]]:
        return [
            (day, run)
            for day, name, run in self.read(first, end)
            if case is None or int.from_bytes(name[:3]) == case
        ]

    def total(self, first: int, end: int, case: int | None = None) -> Counter[str]:
        runs = [run for _, run in self.days(first, end, case)]
        return _sum(runs, max(10, _READ_BUDGET // max(len(runs), 1)))


def _encode(counts: dict[str, int]) -> bytes:
    words = sorted(counts, key=counts.__getitem__, reverse=True)[:KEPT]
    return msgspec.msgpack.encode(("\n".join(words), [counts[word] for word in words]))


def _sum(runs: Iterable[bytes], depth: int = KEPT) -> Counter[str]:
    total: dict[str, int] = {}
    for run in runs:
        words, counts = _decode(run)
        for word, count in zip(words.split("\n", depth), islice(counts, depth), strict=False):
            total[word] = total.get(word, 0) + count
    return Counter(total)


def _merge(runs: list[bytes]) -> bytes:
    return _encode(_sum(runs))
