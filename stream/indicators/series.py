"""Attention and net direction, period by period."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import date, datetime

from msgspec import Struct
from msgspec.structs import astuple

from ..state import State
from .base import ALL, Base, Series
from .drivers import Driver, drivers
from .periods import Period, following, opening_of, openings


class Point(Struct, gc=False):
    """One period of one series. Where there is no data, every figure is None."""

    period: date  # its first day
    domain: str
    word: str | None
    attention: float | None = None  # its share of all stories, as 100 in the base period
    direction: float | None = None  # (up - down) / stories
    stories: int | None = None
    total: int | None = None
    up: int | None = None
    down: int | None = None
    days: int = 0  # that have data
    drivers: list[Driver] = []
    provisional: bool = False  # the period is still open, or the base is


COLUMNS = Point.__struct_fields__
_NONE = 0, 0, 0


def indicators(
    state: State,
    period: Period = "day",
    *,
    words: Collection[str] = (),
    start: date | None = None,
    end: date | None = None,
    base: Base | None = None,
    explained: int | None = None,
) -> Iterator[Point]:
    """A series for each domain, or else for each of `words`, from `start` up to `end`.

    A period that either cuts is given whole. Finding drivers is most of the work, so it can be
    kept to the last `explained` periods.
    """
    counts, days = _pooled(state, period, words)
    if not days:
        return
    norm, latest = base or Base.of(state), max(days)
    base_is_open = base is None and norm.last == days[latest][-1]
    usual = Counter({(domain, word): count for domain, word, count in norm.stories})

    first, stop = _day(start, state) or date.min, _day(end, state) or date.max
    shown = [day for day in openings(min(days), latest, period) if day < stop]
    shown = [day for day in shown if following(day, period) > first]
    filled = [] if words or explained == 0 else [day for day in shown if day in days]
    moves = drivers(state, period, filled[-(explained or 0) :], list(days), usual)

    for domain, word in sorted((d, w) for d, w in counts if d and bool(w) == bool(words)):
        own, totals = counts[domain, word], counts[ALL]
        usual_share = max(usual[domain, word], 1) / usual[ALL]  # what the base lacks is one story
        for opening in shown:
            if opening not in days:
                yield Point(opening, domain, word)
                continue
            (stories, up, down), total = own.get(opening, _NONE), totals[opening][0]
            yield Point(
                opening,
                domain,
                word,
                attention=round(100 * (stories / total) / usual_share, 1),
                direction=round((up - down) / stories, 3) if stories else None,
                stories=stories,
                total=total,
                up=up,
                down=down,
                days=len(days[opening]),
                drivers=moves.get((opening, domain), []),
                provisional=base_is_open or opening == latest,
            )


def as_row(point: Point) -> tuple[object, ...]:
    """Cells under `COLUMNS`."""
    *figures, moves, provisional = astuple(point)
    return *figures, " ".join(map(str, moves)), provisional


def _pooled(
    state: State, period: Period, words: Collection[str]
) -> tuple[dict[Series, dict[date, tuple[int, int, int]]], dict[date, list[date]]]:
    """Each series' stories, ups and downs by period; and each period's days with data, in order."""
    counts, days = defaultdict(dict), defaultdict(list)
    for row in state.stories(end=state.horizon, words=words):
        own, opening = counts[row.domain, row.word], opening_of(row.day, period)
        stories, up, down = own.get(opening, _NONE)
        own[opening] = stories + row.stories, up + row.up, down + row.down
        if row.domain is None:
            days[opening].append(row.day)
    return counts, days


def _day(edge: date | None, state: State) -> date | None:
    return edge.astimezone(state.zone).date() if isinstance(edge, datetime) else edge
