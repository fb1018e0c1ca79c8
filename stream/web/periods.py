"""The period that a request asks for, and the bars that it is drawn in."""

import math
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

from msgspec import Meta, Struct

from ...models.errors import FengxiangError
from ..reading.times import YEARS
from ..state import State
from ..state.tables import DAY, SECONDS, Size

MOST_BARS = 100
STEPS_S = (60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, DAY, 7 * DAY)


class Scope(Struct, kw_only=True, forbid_unknown_fields=True):
    """The parameters that every query takes."""

    case: str | None = None
    start: str | None = None
    end: str | None = None
    last: Annotated[float, Meta(gt=0, le=1_000_000)] | None = None  # hours, up to the newest data

    def limits(self, state: State) -> tuple[datetime | None, datetime | None]:
        """None where the request sets no limit."""
        start, end = _time(self.start, state), _time(self.end, state)
        if self.last:
            end = end or self._data(state)[1]
            start = end - timedelta(hours=self.last)
        if start and end and start >= end:
            raise FengxiangError("The start must come before the end.")
        return start, end

    def extent(self, state: State) -> tuple[datetime, datetime]:
        """With the extent of the data where the request sets no limit."""
        (start, end), (first, last) = self.limits(state), self._data(state)
        return start or min(first, end or first), end or max(last, start or last)

    def _data(self, state: State) -> tuple[datetime, datetime]:
        now = datetime.now(state.zone).replace(second=0, microsecond=0)
        return state.span(self.case, state.horizon) or state.span(self.case) or (now, now)


class FinanceScope(Scope, kw_only=True):
    """Whole days, of the messages that have an economic domain."""

    def extent(self, state: State) -> tuple[datetime, datetime]:
        start, end = super().extent(state)
        return _floor(start, DAY), _ceiling(end, DAY)

    def _data(self, state: State) -> tuple[datetime, datetime]:
        days = state.counts("domain", "1d", end=state.horizon)
        return (days[0].window, days[-1].window + timedelta(1)) if days else super()._data(state)


class Bars(NamedTuple):
    """Equal steps, each a whole number of stored windows. The first and last may be cut short."""

    window: Size
    step: timedelta
    origin: datetime
    start: datetime
    end: datetime

    @classmethod
    def over(cls, state: State, start: datetime, end: datetime) -> Self:
        least_s = (end - start).total_seconds() / MOST_BARS
        for finer, coarser in pairwise(SECONDS):
            if (kept := state.kept_from(finer)) and start < kept:
                least_s = max(least_s, SECONDS[coarser])
        step_s = next((s for s in STEPS_S if s >= least_s), math.ceil(least_s / DAY) * DAY)
        window: Size = "1d" if step_s >= DAY else "1h" if step_s >= 3600 else "1m"
        size_s = SECONDS[window]
        end = _ceiling(max(end, start + timedelta.resolution), size_s)
        origin = _floor(start, min(step_s, DAY))
        return cls(window, timedelta(seconds=step_s), origin, _floor(start, size_s), end)

    @property
    def edges(self) -> list[datetime]:
        count = math.ceil((self.end - self.origin) / self.step)
        return [self.start, *(self.origin + n * self.step for n in range(1, count)), self.end]

    def series(
        self, state: State, by: str, case: str | None, keys: list[str]
    ) -> dict[str, list[int]]:
        length = len(self.edges) - 1
        series = {key: [0] * length for key in keys}
        for row in state.counts(by, self.window, self.start, self.end, case, keys):
            series[row.key][(row.window - self.origin) // self.step] += row.count
        return series


def _time(text: str | None, state: State) -> datetime | None:
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = None
    if time is None or time.year not in YEARS:
        raise FengxiangError(
            f"{text!r:.60} is not a time. Write 2024-05-07 or 2024-05-07T14:59; in a URL, + is %2B."
        )
    return time.astimezone(state.zone) if time.tzinfo else time.replace(tzinfo=state.zone)


def _floor(time: datetime, step_s: int) -> datetime:
    midnight = time.replace(hour=0, minute=0, second=0, microsecond=0)
    return time - (time - midnight) % timedelta(seconds=step_s)


def _ceiling(time: datetime, step_s: int) -> datetime:
    return _floor(time - timedelta.resolution, step_s) + timedelta(seconds=step_s)
