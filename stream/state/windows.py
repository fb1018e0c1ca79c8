"""The windows that have data which has not been published or examined yet."""

from collections.abc import Iterator
from datetime import datetime

import msgspec
import numpy as np

from ..alerts.history import TICK
from .arrays import groups
from .series import DIMENSIONS
from .store import Changes, Store
from .table import Table
from .tables import DAY, SECONDS, Size, Tables

# A day's flags: one for each of its minutes, alert ticks and hours, and one for itself.
_LENGTHS = (60, TICK, 3600, DAY)
_ENDS = np.concatenate([np.arange(length, DAY + 1, length) for length in _LENGTHS])
_EDGES = np.cumsum([0, *(DAY // length for length in _LENGTHS)]).tolist()
_SPANS: dict[int, slice] = dict(zip(_LENGTHS, map(slice, _EDGES, _EDGES[1:]), strict=True))

_PUBLISHED = [by for by in DIMENSIONS if by not in ("drift", "bundle")]
_PUBLISHED_BY_CASE = frozenset(_PUBLISHED) - {"total", "kind", "case"}

Counts = dict[str, dict[str, int]]  # dimension -> key -> count


class Window(msgspec.Struct, gc=False):
    """A closed window. If late messages change it, it is published again under the same id."""

    id: str
    window: datetime
    size: Size
    counts: Counts
    cases: dict[str, Counts]


class Pending:
    def __init__(self, store: Store) -> None:
        self._table = Table(store, b"o")
        self._days = {
            day: np.unpackbits(np.frombuffer(value, np.uint8), count=len(_ENDS)).astype(bool)
            for day, _, value in self._table.read()
        }

    def first_day(self) -> int | None:
        return min(self._days, default=None)

    def touch(self, changes: Changes, times: np.ndarray) -> None:
        """Opens the windows of sorted times."""
        flags = np.stack([times % DAY // size + span.start for size, span in _SPANS.items()], 1)
        for day, span in groups(times // DAY):
            self._open(changes, day, flags[span])

    def reexamine(self, changes: Changes, day: int) -> None:
        self._open(changes, day, _SPANS[TICK])

    def due(self, after: float, until: float) -> list[int]:
        """The days with open windows that end within a period."""
        days = (day for day in self._days if after - DAY < day * DAY < until)
        return sorted(day for day in days if self.is_due(day, after, until))

    def is_due(self, day: int, after: float, until: float, length: int | None = None) -> bool:
        """Whether one of its open windows, of this length or of any, ends within the period."""
        span = _SPANS[length] if length else slice(None)
        return day in self._days and bool(self._ending(day, after, until)[span].any())

    def close(
        self, changes: Changes, day: int, after: float, until: float
    ) -> dict[int, np.ndarray]:
        """Closes those windows, and returns their numbers by their length in seconds."""
        closing = self._ending(day, after, until)
        self._days[day] &= ~closing
        if self._days[day].any():
            self._save(changes, day)
        else:
            del self._days[day]
            self._table.delete(changes, day, b"")
        return {size: closing[s].nonzero()[0] + day * DAY // size for size, s in _SPANS.items()}

    def _ending(self, day: int, after: float, until: float) -> np.ndarray:
        if after < day * DAY and (day + 1) * DAY <= until:
            return self._days[day].copy()
        return self._days[day] & (after - day * DAY < _ENDS) & (until - day * DAY >= _ENDS)

    def _open(self, changes: Changes, day: int, flags: np.ndarray | slice) -> None:
        if day not in self._days:
            self._days[day] = np.zeros(len(_ENDS), bool)
        if not self._days[day][flags].all():
            self._days[day][flags] = True
            self._save(changes, day)

    def _save(self, changes: Changes, day: int) -> None:
        self._table.put(changes, day, b"", np.packbits(self._days[day]).tobytes())


def read_windows(tables: Tables, size: Size, numbers: np.ndarray) -> Iterator[Window]:
    wanted = np.concatenate([tables.names.select(by) for by in _PUBLISHED])
    cells = tables.counts[size].cells(int(numbers[0]), int(numbers[-1]) + 1, wanted)
    cells = cells.where(np.isin(cells.window, numbers, kind="table")).summed()
    names = list(map(tables.names.names.__getitem__, cells.series.tolist()))
    counts = cells.counts.tolist()
    for number, span in groups(cells.window):
        overall: Counts = {}
        cases: dict[str, Counts] = {}
        for (by, case, key), count in zip(names[span], counts[span], strict=True):
            if (keys := overall.get(by)) is None:
                overall[by] = {key: count}
            else:
                keys[key] = keys.get(key, 0) + count
            if case is not None and by in _PUBLISHED_BY_CASE:
                cases.setdefault(case, {}).setdefault(by, {})[key] = count
        start = tables.time(number * SECONDS[size])
        yield Window(f"{size}/{start.isoformat()}", start, size, overall, cases)
