"""The stored counts, as the matrices that alert rules read."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from ..alerts.history import BASELINE_DAYS, LOOKBACK_TICKS, TICK, Name, Series
from .batch import word_series
from .tables import Tables
from .tally import Cells

_MINUTES_A_TICK = TICK // 60


class StoredHistory:
    """An `alerts.history.History`."""

    def __init__(self, tables: Tables, day: int, first: int, end: int) -> None:
        self._tables = tables
        self.day, self.first, self.end = day, first, end
        self.names: Sequence[Name] = tables.names.names
        self.find, self.select = tables.names.find, tables.names.select
        self._tick_range = first - LOOKBACK_TICKS, end
        self._minute_range = self._tick_range[0] * _MINUTES_A_TICK, end * _MINUTES_A_TICK
        self._hour_range = (day - BASELINE_DAYS) * 24, (day + 1) * 24

    def busy(self, dimensions: Iterable[str], at_least: int, hours: int) -> list[int]:
        series = self._reaching(self._recent_hours, at_least, hours)
        return [number for number in series if self.names[number][0] in dimensions]

    def ticks(self, series: Series) -> np.ndarray:
        return _dense(self._ticks, series, *self._tick_range)

    def minutes(self, series: Series) -> np.ndarray:
        return _dense(self._minutes, series, *self._minute_range)

    def hours(self, series: Series) -> np.ndarray:
        return _dense(self._hours, series, *self._hour_range)

    def days(self, series: Series, count: int) -> np.ndarray:
        days = self.day + 1 - count, self.day + 1
        return _dense(self._tables.counts["1d"].cells(*days, np.asarray(series)), series, *days)

    def new_words(self, at_least: int) -> tuple[list[str], np.ndarray]:
        cells = self._tables.new_word_minutes.cells(*self._minute_range)
        hashes = self._reaching(cells.summed(60), at_least, 1)
        if not hashes:
            return [], np.empty(0)
        words = self._tables.new_words.total(self.day - 1, self.day + 1)
        # Of two words with one hash, the commoner is the one that matters.
        named = {word_series(word): word for word in sorted(words, key=words.__getitem__)}
        hashes = [series for series in hashes if series in named]
        return [named[series] for series in hashes], _dense(cells, hashes, *self._minute_range)

    def new_words_before(self) -> dict[str, int]:
        return self._tables.new_words.total(self.day - BASELINE_DAYS, self.day)

    @cached_property
    def _minutes(self) -> Cells:
        return self._tables.counts["1m"].cells(*self._minute_range)

    @cached_property
    def _ticks(self) -> Cells:
        return self._minutes._replace(window=self._minutes.window // _MINUTES_A_TICK)

    @cached_property
    def _hours(self) -> Cells:
        return self._tables.counts["1h"].cells(*self._hour_range)

    @cached_property
    def _recent_hours(self) -> Cells:
        first, end = (tick * TICK // 3600 for tick in self._tick_range)
        return self._tables.counts["1h"].cells(first, end + 1).summed()

    @staticmethod
    def _reaching(cells: Cells, at_least: int, hours: int) -> list[int]:
        """A window of so many hours touches one clock hour more; one of those has its share."""
        return sorted(set(cells.series[cells.counts * (hours + 1) >= at_least].tolist()))


def _dense(cells: Cells, series: Series, first: int, end: int) -> np.ndarray:
    series = np.asarray(series, np.int64)
    rows = np.full(series.max(initial=0) + 2, -1)
    rows[series] = np.arange(len(series))
    row = rows.take(cells.series, mode="clip")
    chosen = (row >= 0).nonzero()[0]
    places = row[chosen] * (end - first) + cells.window[chosen] - first
    sums = np.bincount(places, cells.counts[chosen], len(series) * (end - first))
    return sums.reshape(len(series), end - first)
