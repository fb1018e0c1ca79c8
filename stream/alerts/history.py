"""What the rules may read, and what they hand back. Times are counted from 1970 in local time.

A rule is a function of the stored counts alone. That is why a worker and a replay agree, and why
history that arrives late, or backwards, can simply be examined again.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

TICK = 300  # seconds between examinations
TICKS_AN_HOUR = 3600 // TICK
LOOKBACK_TICKS = 3 * TICKS_AN_HOUR  # the longest window
BASELINE_DAYS = 14
DRIFT_DAYS = 90
CATCH_ALL = ("其他", "neutral")  # labels whose rise says nothing

Rule = Literal["burst", "shift", "new_word", "watch", "drift"]
Name = tuple[str, str | None, str]  # dimension, case, key
Series = Sequence[int] | np.ndarray  # 0 is a series with no counts


class Finding(NamedTuple):
    """One window in which one rule holds."""

    rule: Rule
    name: Name
    start: int  # seconds
    end: int
    observed: float
    expected: float
    strength: float  # 1 at the rule's threshold
    previous: str | None = None  # the key that led before a shift
    excess: float = 0  # messages above what is usual, in the longest window of the rule
    within: Name | None = None  # a larger finding of this window that has the same messages


class History(Protocol):
    """The ticks from `first` up to `end` of one day, and what came before them.

    Each matrix has a row for each series asked for.
    """

    day: int
    first: int
    end: int
    names: Sequence[Name]

    def find(self, by: str, case: str | None, key: str) -> int: ...

    def select(self, by: str, case: str | None = None, keys: set[str] | None = None) -> np.ndarray:
        """The series of a dimension, in one case or in all."""
        ...

    def busy(self, dimensions: Iterable[str], at_least: int, hours: int) -> list[int]:
        """At least the series that reach a count within so many hours."""
        ...

    def ticks(self, series: Series) -> np.ndarray:
        """Begins LOOKBACK_TICKS before `first`."""
        ...

    def minutes(self, series: Series) -> np.ndarray:
        """The same period as `ticks`."""
        ...

    def hours(self, series: Series) -> np.ndarray:
        """BASELINE_DAYS, and then the day itself."""
        ...

    def days(self, series: Series, count: int) -> np.ndarray:
        """Ends with the day itself."""
        ...

    def new_words(self, at_least: int) -> tuple[list[str], np.ndarray]:
        """The unknown words that reach a count, and their minutes."""
        ...

    def new_words_before(self) -> dict[str, int]:
        """Their counts over BASELINE_DAYS."""
        ...


def window_sums(ticks: np.ndarray, length: int) -> np.ndarray:
    """For each tick that is examined, the sum of the `length` ticks that end with it."""
    sums = ticks.cumsum(axis=-1)
    return sums[..., LOOKBACK_TICKS:] - sums[..., LOOKBACK_TICKS - length : -length]


def hour_columns(history: History) -> np.ndarray:
    """For each tick that is examined, the column of its hour in `History.hours`."""
    hours = np.arange(history.first, history.end) // TICKS_AN_HOUR
    return hours - (history.day - BASELINE_DAYS) * 24


def window(history: History, tick: int, length: int) -> tuple[int, int]:
    """The start and the end, in seconds, of the window that ends with an examined tick."""
    end = history.first + int(tick) + 1
    return (end - int(length)) * TICK, end * TICK
