"""Days, weeks and months. A period is named by its first day, its opening."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Literal

from ..state import State, StoryCount

Period = Literal["day", "week", "month"]


def opening_of(day: date, period: Period) -> date:
    """Weeks begin on Monday."""
    if period == "day":
        return day
    return day - timedelta(day.weekday() if period == "week" else day.day - 1)


def following(opening: date, period: Period) -> date:
    return opening_of(opening + timedelta({"day": 1, "week": 7, "month": 31}[period]), period)


def openings(first: date, last: date, period: Period) -> Iterator[date]:
    while first <= last:
        yield first
        first = following(first, period)


def stories_between(state: State, first: date, stop: date) -> list[StoryCount]:
    start, end = (datetime.combine(day, time(), state.zone) for day in (first, stop))
    return state.stories(start, end)
