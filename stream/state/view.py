"""Queries over a store, also while it is being written."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct

from ...models.errors import FengxiangError
from ..alerts import Alert
from ..records import Analysis
from .arrays import groups, spans
from .batch import STORY
from .evidence import find_posts
from .meta import Meta, Stats, read_meta
from .series import DIMENSIONS
from .store import Follower, Store
from .stories import StoryCount
from .tables import DAY, SECONDS, Size, Tables
from .tally import Cells
from .timeline import read_alerts

Time = datetime | None
MAX_ROLLING = 1440
CLOCK_ERROR = timedelta(minutes=5)


class Count(Struct, gc=False):
    window: datetime
    key: str
    count: int


class State:
    """A period runs from `start` up to `end`, and takes in every window that it overlaps.

    `case=None` means all messages. Safe across threads.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._followed: Follower | None = None
        self._current = Tables(store, (read_meta(store) or Meta()).offset)

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        """Follows the state folder of a replay or a worker."""
        state = cls(store := Follower(folder))
        state._followed = store
        return state

    def close(self) -> None:
        if self._followed:
            self._followed.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def zone(self) -> timezone:
        return self._tables().zone

    @property
    def horizon(self) -> datetime:
        """Views end with its day, so that one post with a mistyped year does not stretch them."""
        return datetime.now(self.zone) + CLOCK_ERROR

    def stats(self) -> Stats:
        return self._meta().stats

    def kept_from(self, size: Size) -> datetime | None:
        """The time before which windows of this size have been dropped, if any have."""
        day = self._meta().kept_from.get(size)
        return None if day is None else self._current.time(day * DAY)

    def counts(
        self,
        by: str,
        size: Size,
        start: Time = None,
        end: Time = None,
        case: str | None = None,
        keys: Iterable[str] | None = None,
        rolling: int = 1,
    ) -> list[Count]:
        """By window, then key, leaving out zeros. With `rolling`, each count also takes in the
        windows before its own, up to so many in all."""
        if size not in SECONDS or not 1 <= rolling <= MAX_ROLLING:
            raise FengxiangError(f"A window is 1m, 1h or 1d, and 1 to {MAX_ROLLING} can be rolled.")
        tables = self._tables()
        first, last = tables.range(start, end, SECONDS[size])
        series, labels, rank = _keys(tables, by, case, keys)
        cells = tables.counts[size].cells(first - rolling + 1, last, series)
        cells = Cells(cells.window, rank(cells.series), cells.counts).summed()
        if rolling > 1 and len(cells.window):
            last = min(last, int(cells.window[-1]) + rolling) if end else int(cells.window[-1]) + 1
            cells = _rolled(cells, rolling)
            cells = cells.where((cells.window >= first) & (cells.window < last))
        times: list[datetime] = []
        for window, span in groups(cells.window):
            times += [tables.time(window * SECONDS[size])] * (span.stop - span.start)
        names = np.array(labels, object)[cells.series].tolist()
        return list(map(Count, times, names, cells.counts.tolist()))

    def totals(
        self, by: str, start: Time = None, end: Time = None, case: str | None = None
    ) -> dict[str, int]:
        """Largest first."""
        tables = self._tables()
        series, labels, rank = _keys(tables, by, case, None)
        sums = np.zeros(len(labels), np.int64)
        for size, first, last in self._cover(*tables.range(start, end, 60)):
            cells = tables.counts[size].cells(first, last, series)
            np.add.at(sums, rank(cells.series), cells.counts)
        return {labels[i]: int(sums[i]) for i in (-sums).argsort(kind="stable") if sums[i]}

    def span(self, case: str | None = None, end: Time = None) -> tuple[datetime, datetime] | None:
        """The start of the first window with messages and the end of the last, to `end`'s day."""
        tables = self._tables()
        series = tables.names.select("total", case)
        days = tables.counts["1d"].cells(*tables.range(None, end, DAY), series).window
        if not len(days):
            return None
        edges = []
        for day, pick, extra in (int(days.min()), np.min, 0), (int(days.max()), np.max, 1):
            minutes = tables.counts["1m"].cells(day * 1440, (day + 1) * 1440, series).window
            edges.append((int(pick(minutes)) + extra) * 60 if len(minutes) else (day + extra) * DAY)
        return tables.time(edges[0]), tables.time(edges[1])

    def top_words(
        self,
        start: Time = None,
        end: Time = None,
        case: str | None = None,
        new: bool = False,
        limit: int = 50,
    ) -> dict[str, int]:
        """Messages per word over whole days; with `new`, only words that no model knows."""
        tables = self._tables()
        table = tables.new_words if new else tables.words
        number = None if case is None else tables.names.find("total", case, "total")
        return dict(table.total(*tables.range(start, end, DAY), number).most_common(limit))

    def stories(
        self, start: Time = None, end: Time = None, words: Iterable[str] | None = None
    ) -> list[StoryCount]:
        """By day: the total, each domain, and each of `words` or else every word.

        A repeat is taken out when its five minutes close.
        """
        tables = self._tables()
        first, last = tables.range(start, end, DAY)
        keys = None
        if words is not None:
            wanted = {"", *words}
            keys = [tables.names.names[number][2] for number in tables.names.select(STORY).tolist()]
            keys = [key for key in keys if key.split("|", 1)[1] in wanted]
        series, labels, rank = _keys(tables, STORY, None, keys)
        cells = tables.stories.cells(first, last, series)
        rows, row = np.unique(
            cells.window // 3 * len(labels) + rank(cells.series), return_inverse=True
        )
        counts = np.zeros((3, len(rows)), np.int64)
        counts[cells.window % 3, row] = cells.counts
        days = []
        for day, span in groups(rows // max(len(labels), 1)):
            days += [tables.time(day * DAY).date()] * (span.stop - span.start)
        names = np.array([[part or None for part in key.split("|", 1)] for key in labels], object)
        domain, word = names.reshape(-1, 2)[rows % max(len(labels), 1)].T.tolist()
        return list(map(StoryCount, days, domain, word, *counts.tolist()))

    def posts(
        self,
        by: str,
        key: str,
        start: Time = None,
        end: Time = None,
        case: str | None = None,
        limit: int = 20,
    ) -> list[Analysis]:
        """Stored posts behind a number, newest first. `by` may also be "word" or "new_word"."""
        _check(by, (*DIMENSIONS, "word", "new_word"))
        tables = self._tables()
        return find_posts(tables, by, key, case, *tables.range(start, end, 1), limit)

    def alerts(self, start: Time = None, end: Time = None, case: str | None = None) -> list[Alert]:
        """The alerts whose window starts within the period, oldest first."""
        tables = self._tables()
        first, last = tables.range(start, end, 1)
        return [
            alert
            for alert in read_alerts(tables, *tables.range(start, end, DAY))
            if first <= tables.local(alert.window) < last and case in (None, alert.case)
        ]

    def _meta(self) -> Meta:
        if self._followed:
            self._followed.catch_up()
        return read_meta(self._store) or Meta()

    def _tables(self) -> Tables:
        if (offset := self._meta().offset) != self._current.offset:  # the first commit has come
            self._current = Tables(self._store, offset)
        self._current.names.refresh()
        return self._current

    def _cover(self, first: int, last: int) -> list[tuple[Size, int, int]]:
        """A range of minutes as the fewest windows. An edge whose finer windows have been dropped
        widens to the next size."""
        kept_from = self._meta().kept_from
        for size, step in ("1m", 60), ("1h", 1440):
            if size in kept_from:
                first -= first % step if first < kept_from[size] * 1440 else 0
                last += -last % step if last < kept_from[size] * 1440 else 0
        cover: list[tuple[Size, int, int]] = []
        finer: tuple[tuple[Size, int], ...] = ("1m", 60), ("1h", 24)
        for size, step in finer:
            inner_first, inner_last = -(-first // step), last // step
            if inner_first >= inner_last:
                return [*cover, (size, first, last)]
            cover.append((size, first, inner_first * step))
            cover.append((size, inner_last * step, last))
            first, last = inner_first, inner_last
        return [*cover, ("1d", first, last)]


def _check(by: str, known: tuple[str, ...]) -> None:
    if by not in known:
        raise FengxiangError(f"Cannot count by {by!r}. Choose from: {', '.join(known)}.")


def _keys(
    tables: Tables, by: str, case: str | None, keys: Iterable[str] | None
) -> tuple[np.ndarray, list[str], Callable[[np.ndarray], np.ndarray]]:
    """The series of a query, its keys in order, and a function from series to places in those."""
    if by != STORY:
        _check(by, DIMENSIONS)
    series = tables.names.select(by, case, None if keys is None else set(keys))
    own = [tables.names.names[number][2] for number in series.tolist()]
    places = {key: place for place, key in enumerate(sorted(set(own)))}
    lookup = np.zeros(series.max(initial=0) + 1, np.int64)
    lookup[series] = [places[key] for key in own]
    return series, list(places), lookup.take


def _rolled(cells: Cells, windows: int) -> Cells:
    # Each count enters at its own window and leaves so many later; between changes, sums hold.
    moves = cells.join(Cells(cells.window + windows, cells.series, -cells.counts))
    moves = moves.where(np.lexsort((moves.window, moves.series)))
    sums = moves.counts.cumsum()
    lengths = np.where(sums > 0, np.diff(moves.window, append=0), 0)
    held = spans(moves.window, lengths)
    return Cells(held, moves.series.repeat(lengths), sums.repeat(lengths)).summed()
