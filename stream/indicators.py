"""Indicator series: a domain's or a word's share of the news, and which way it is said to go."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta
from heapq import nsmallest
from typing import Literal

from msgspec import Struct

from .indicator_base import ALL, Base, Series, stories_between
from .state import State

Period = Literal["day", "week", "month"]

DRIVERS = 5


class Point(Struct):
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
    drivers: list[str] = []  # the words whose shares moved most, the way that attention did
    provisional: bool = False  # the period is still open, or the base is


COLUMNS = Point.__struct_fields__


class _Tally:
    """A period's counts."""

    def __init__(self) -> None:
        self.stories: Counter[Series] = Counter()
        self.up: Counter[Series] = Counter()
        self.down: Counter[Series] = Counter()
        self.days: set[date] = set()


def indicators(
    state: State,
    period: Period = "day",
    *,
    words: Collection[str] = (),
    start: date | None = None,
    end: date | None = None,
    base: Base | None = None,
    explained: int | None = None,
) -> list[Point]:
    """A series for each domain, or else for each of `words`, from `start` up to `end`.

    A period that either cuts is given whole. Finding drivers is most of the work, so it can be
    kept to the last `explained` periods.
    """
    tallies: defaultdict[date, _Tally] = defaultdict(_Tally)
    for row in state.stories(words=words):
        tally, key = tallies[_opening(row.day, period)], (row.domain, row.word)
        tally.stories[key] += row.stories
        tally.up[key] += row.up
        tally.down[key] += row.down
        tally.days.add(row.day)
    if not tallies:
        return []
    norm, latest = base or Base.of(state), max(tallies)
    base_is_open = base is None and norm.last == max(tallies[latest].days)
    usual = Counter({(domain, word): count for domain, word, count in norm.stories})

    first, stop = _day(start, state) or date.min, _day(end, state) or date.max
    openings = [day for day in _openings(min(tallies), latest, period) if day < stop]
    openings = [day for day in openings if _next(day, period) > first]
    filled = [] if words or explained == 0 else [day for day in openings if day in tallies]
    drivers = _drivers(state, period, filled[-(explained or 0) :], sorted(tallies), usual)

    def point(opening: date, domain: str, word: str | None) -> Point:
        if (tally := tallies.get(opening)) is None:
            return Point(opening, domain, word)
        key = domain, word
        stories, up, down = tally.stories[key], tally.up[key], tally.down[key]
        # What the base period lacks counts as one story in it.
        attention = 100 * (stories / tally.stories[ALL]) / (max(usual[key], 1) / usual[ALL])
        return Point(
            opening,
            domain,
            word,
            attention=round(attention, 1),
            direction=round((up - down) / stories, 3) if stories else None,
            stories=stories,
            total=tally.stories[ALL],
            up=up,
            down=down,
            days=len(tally.days),
            drivers=drivers.get((opening, domain), []),
            provisional=base_is_open or opening == latest,
        )

    keys = {key for tally in tallies.values() for key in tally.stories}
    series = sorted((domain, word) for domain, word in keys if domain and bool(word) == bool(words))
    return [point(opening, domain, word) for domain, word in series for opening in openings]


def as_row(point: Point) -> list[object]:
    """Cells under `COLUMNS`."""
    cells = {"period": str(point.period), "drivers": " ".join(point.drivers)}
    return [cells.get(column, getattr(point, column)) for column in COLUMNS]


def _drivers(
    state: State, period: Period, wanted: list[date], filled: list[date], usual: Counter[Series]
) -> dict[tuple[date, str], list[str]]:
    """Each period is compared with the last before it that has data, or else with the base."""
    if not wanted:
        return {}
    earlier = filled[: filled.index(wanted[0])][-1:]
    counts: defaultdict[date, Counter[Series]] = defaultdict(Counter)
    for row in stories_between(state, [*earlier, *wanted][0], _next(wanted[-1], period)):
        counts[_opening(row.day, period)][row.domain, row.word] += row.stories
    found, before = {}, counts[earlier[0]] if earlier else usual
    for opening in wanted:
        now = counts[opening]
        changes: defaultdict[str | None, dict[str | None, float]] = defaultdict(dict)
        for key in now.keys() | before.keys():
            changes[key[0]][key[1]] = now.get(key, 0) / now[ALL] - before.get(key, 0) / before[ALL]
        for domain, moves in changes.items():
            sign = -1 if moves.pop(None, 0) < 0 else 1
            best = nsmallest(DRIVERS, [(-sign * move, word) for word, move in moves.items()])
            found[opening, domain] = [word for move, word in best if move < 0]
        before = now
    return found


def _day(edge: date | None, state: State) -> date | None:
    return edge.astimezone(state.zone).date() if isinstance(edge, datetime) else edge


def _opening(day: date, period: Period) -> date:
    """Weeks begin on Monday."""
    if period == "day":
        return day
    return day - timedelta(day.weekday() if period == "week" else day.day - 1)


def _next(opening: date, period: Period) -> date:
    return _opening(opening + timedelta({"day": 1, "week": 7, "month": 31}[period]), period)


def _openings(first: date, last: date, period: Period) -> Iterator[date]:
    while first <= last:
        yield first
        first = _next(first, period)
