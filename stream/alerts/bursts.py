"""Bursts: far more messages in a series than its share of the others' volume explains."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .history import (
    BASELINE_DAYS,
    CATCH_ALL,
    LOOKBACK_TICKS,
    TICKS_AN_HOUR,
    Finding,
    History,
    Name,
    Series,
    hour_columns,
    window,
    window_sums,
)
from .overlap import nested
from .settings import AlertSettings

# The days in each dimension's baseline. A case rises and fades within days; wires are steady.
MEMORY = {"case": 1, "target": 1, "topic": 1, "domain": BASELINE_DAYS, "factor": BASELINE_DAYS}
LENGTHS = np.array([3, 6])  # ticks
WARM_UP_HOURS, WARM_UP_MESSAGES = 6, 30
BASELINE_HOURS = BASELINE_DAYS * 24 - 1  # it ends before the longest window can begin
MIN_RATIO = 3
FLOOR = 0.2  # added to what is expected: a series seldom seen is not known to be that rare
WOBBLE = 0.1  # the squared relative error of any baseline, which matters at large counts
_NEWS = ("domain", "factor")
_ROWS_AT_ONCE = 256

Reader = Callable[[Series], np.ndarray]  # a history's minutes, ticks or hours


def surprise(count: np.ndarray, expected: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    """The signed root of the quasi-Poisson deviance, which reads as standard deviations."""
    mean = expected + FLOOR
    count = np.maximum(count, mean)
    deviance = 2 * (count * np.log(count / mean) - (count - mean))
    score = np.sqrt(np.maximum(deviance, 0) / (dispersion + WOBBLE * mean))
    return score * (count >= MIN_RATIO * expected)


def baseline(counts: np.ndarray, others: np.ndarray, days: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each row of hours, from the last `days` of them that had messages: the rate per other
    message, the dispersion, and the background. An hour with no messages is a gap in the feed.

    The background is a steady volume added to the others, so that a series which is most of its
    feed is compared with its own past.
    """
    active = counts + others > 0
    used = active & (active[:, ::-1].cumsum(axis=1)[:, ::-1] <= 24 * days[:, None])
    background = np.maximum((counts * used).sum(axis=1) / used.sum(axis=1) / 4, 1)
    everything = others + background[:, None] * active

    # Earlier bursts are left out, so that they do not hide the next. Roots give a low first guess.
    volume = everything * used
    rate = (np.sqrt(counts * volume).sum(axis=1) / volume.sum(axis=1)) ** 2
    calm = used
    for _ in range(2):
        mean = everything * rate[:, None]
        calm = used & (counts <= 2 * mean + 3 * np.sqrt(mean) + 2)
        rate = (counts * calm).sum(axis=1) / np.maximum((everything * calm).sum(axis=1), 1)
    mean = everything * calm * rate[:, None]
    excess = ((counts * calm - mean) ** 2 - WOBBLE * mean**2).sum(axis=1)
    dispersion = np.maximum((excess + 5) / (mean.sum(axis=1) + 5), 1)

    # What comes every day at this hour, such as a market's close, is no news; one day is no habit.
    recent = np.arange(BASELINE_DAYS) <= days[:, None]
    daily, daily_volume = counts[:, -23::-24] * recent, everything[:, -23::-24] * recent
    habit = (daily.sum(axis=1) - daily.max(axis=1)) / (daily_volume.sum(axis=1) + 1)
    return np.maximum(rate, habit), dispersion, background


def bursts(history: History, settings: AlertSettings) -> list[Finding]:
    busy = history.busy(MEMORY, settings.min_count, hours=1)
    busy = [number for number in busy if history.names[number][2] not in CATCH_ALL]
    peers = _Peers(history)
    findings = [
        finding
        for start in range(0, len(busy), _ROWS_AT_ONCE)
        for finding in _bursts(history, busy[start : start + _ROWS_AT_ONCE], peers, settings)
    ]
    # A flash has a domain and many factor words. What bursts in a case is joined by time alone.
    news = [finding for finding in findings if finding.name[0] in _NEWS]
    if len(names := list({finding.name for finding in news})) > 1:
        minutes = history.minutes([history.find(*name) for name in names])
        news = nested(history, news, names, minutes, peers.volume(names, history.minutes))
    return news + [finding for finding in findings if finding.name[0] not in _NEWS]


def _bursts(
    history: History, series: list[int], peers: "_Peers", settings: AlertSettings
) -> Iterator[Finding]:
    own = history.ticks(series)
    hot = (window_sums(own, LENGTHS.max()) >= settings.min_count) & (own[:, LOOKBACK_TICKS:] > 0)
    row, tick = hot.nonzero()
    if not len(row):
        return
    names = [history.names[number] for number in series]
    own_hours, all_hours = history.hours(series), peers.volume(names, history.hours)

    # One baseline for each series and hour.
    pairs, pair = np.unique(row << 16 | hour_columns(history)[tick], return_inverse=True)
    counts, volume = (
        sliding_window_view(hours, BASELINE_HOURS, axis=1)[
            pairs >> 16, (pairs & 0xFFFF) - BASELINE_HOURS - 1
        ]
        for hours in (own_hours, all_hours)
    )
    others = np.maximum(volume - counts, 0)
    warm = ((volume > 0).sum(axis=1) >= WARM_UP_HOURS) & (volume.sum(axis=1) >= WARM_UP_MESSAGES)
    row, tick, pair = row[warm[pair]], tick[warm[pair]], (warm.cumsum() - 1)[pair[warm[pair]]]
    if not len(row):
        return
    days = np.array([MEMORY[by] for by, _, _ in names])[pairs[warm] >> 16]
    rate, dispersion, background = (x[pair] for x in baseline(counts[warm], others[warm], days))

    lengths = LENGTHS[:, None]
    count = _sums(own, row, tick)
    around = np.maximum(_sums(peers.volume(names, history.ticks), row, tick) - count, 0)
    expected = rate * (around + background * lengths / TICKS_AN_HOUR)
    strength = surprise(count, expected, dispersion) / settings.surprise
    strength *= count >= settings.min_count
    for i in np.flatnonzero((strength >= 1).any(axis=0)):
        shortest = (strength[:, i] >= 1).argmax()
        yield Finding(
            "burst",
            names[row[i]],
            *window(history, tick[i], LENGTHS[shortest]),
            float(count[shortest, i]),
            float(expected[shortest, i]),
            float(strength[:, i].max()),
            excess=float(count[-1, i] - expected[-1, i]),
        )


def _sums(ticks: np.ndarray, row: np.ndarray, tick: np.ndarray) -> np.ndarray:
    sums = ticks.cumsum(axis=1)
    return sums[row, tick + LOOKBACK_TICKS] - sums[row, tick + LOOKBACK_TICKS - LENGTHS[:, None]]


class _Peers:
    """The messages that each series is a share of."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._in_cases: dict[Reader, np.ndarray] = {}

    def volume(self, names: list[Name], read: Reader) -> np.ndarray:
        """A row for each name."""
        history, terms = self._history, [self._terms(name) for name in names]
        series, places = np.unique(terms, return_inverse=True)
        plus, minus = read(series).astype(float)[places.reshape(-1, 2).T]
        if cases := [row for row, name in enumerate(names) if name[0] == "case"]:
            if read not in self._in_cases:
                self._in_cases[read] = read(history.select("case")).sum(axis=0)
            plus[cases] += self._in_cases[read]
        return plus - minus

    def _terms(self, name: Name) -> tuple[int, int]:
        """One series, less another. Wires keep other hours than people do."""
        (by, case, _), find = name, self._history.find
        unfiled, total = find("kind", None, "microblog"), find("total", case, "total")
        if by in _NEWS:
            return (total, unfiled) if case is None else (find("kind", case, "finance"), 0)
        return unfiled if by == "case" or case is None else total, 0
