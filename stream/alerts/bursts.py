"""Bursts: far more messages in a series than its share of the others' volume explains."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .history import (
    BASELINE_DAYS,
    LOOKBACK_TICKS,
    TICKS_AN_HOUR,
    Finding,
    History,
    Name,
    hour_columns,
    window,
    window_sums,
)
from .settings import AlertSettings

DIMENSIONS = ("case", "target", "topic", "domain", "factor")
LENGTHS = np.array([1, 2, 3, 6, 12])  # ticks
WARM_UP_HOURS, WARM_UP_MESSAGES = 6, 100
BASELINE_HOURS = BASELINE_DAYS * 24 - 1  # it ends before the longest window can begin
MIN_RATIO = 3
FLOOR = 0.5  # added to what is expected: a series seldom seen is not known to be that rare
WOBBLE = 0.1  # the squared relative error of any baseline, which matters at large counts
_ROWS_AT_ONCE = 64


def surprise(count: np.ndarray, expected: np.ndarray, dispersion: np.ndarray) -> np.ndarray:
    """The signed root of the quasi-Poisson deviance, which reads as standard deviations."""
    mean = expected + FLOOR
    count = np.maximum(count, mean)
    deviance = 2 * (count * np.log(count / mean) - (count - mean))
    score = np.sqrt(np.maximum(deviance, 0) / (dispersion + WOBBLE * mean))
    return score * (count >= MIN_RATIO * expected)


def baseline(counts: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, ...]:
    """From each row of hours: the rate per other message, the dispersion, and the background.

    The background is a steady volume added to the others, so that a series which is most of its
    feed is compared with its own past. Hours with no messages at all are gaps, and do not count.
    """
    active = counts + others > 0
    hours = active.sum(axis=1, keepdims=True)
    background = np.maximum(counts.sum(axis=1, keepdims=True) / hours / 4, 1)
    volume = others + background * active
    kept = counts
    for _ in range(3):  # earlier bursts are cut down to size, so that they do not hide the next
        mean = volume * kept.sum(axis=1, keepdims=True) / volume.sum(axis=1, keepdims=True)
        kept = np.minimum(counts, 2 * mean + 3 * np.sqrt(mean) + 2)
    rate = kept.sum(axis=1) / volume.sum(axis=1)
    mean = volume * rate[:, None]
    excess = ((kept - mean) ** 2 - WOBBLE * mean**2).sum(axis=1)
    dispersion = np.maximum((excess + 5) / (mean.sum(axis=1) + 5), 1)
    # What comes every day at this hour, such as a market's close, is no news.
    daily = (slice(None), slice(-23, None, -24))
    habit = (counts[daily].sum(axis=1) - counts[daily].max(axis=1)) / (
        volume[daily].sum(axis=1) + 1
    )
    return np.maximum(rate, habit), dispersion, background[:, 0]


def bursts(history: History, settings: AlertSettings) -> Iterator[Finding]:
    busy = history.busy(DIMENSIONS, settings.min_count, hours=1)
    for start in range(0, len(busy), _ROWS_AT_ONCE):
        yield from _bursts(history, busy[start : start + _ROWS_AT_ONCE], settings)


def _bursts(history: History, series: list[int], settings: AlertSettings) -> Iterator[Finding]:
    own = history.ticks(series)
    hot = (window_sums(own, TICKS_AN_HOUR) >= settings.min_count) & (own[:, LOOKBACK_TICKS:] > 0)
    row, tick = hot.nonzero()
    if not len(row):
        return
    names = [history.names[number] for number in series]
    peers = _Peers(history, names)
    own_hours = history.hours(series)
    other_hours = np.maximum(peers.volume(history.hours(peers.series)) - own_hours, 0)

    # One baseline for each series and hour.
    pairs, pair = np.unique(row << 16 | hour_columns(history)[tick], return_inverse=True)
    counts, others = (
        sliding_window_view(hours, BASELINE_HOURS, axis=1)[
            pairs >> 16, (pairs & 0xFFFF) - BASELINE_HOURS - 1
        ]
        for hours in (own_hours, other_hours)
    )
    volume = counts + others
    warm = ((volume > 0).sum(axis=1) >= WARM_UP_HOURS) & (volume.sum(axis=1) >= WARM_UP_MESSAGES)
    row, tick, pair = row[warm[pair]], tick[warm[pair]], (warm.cumsum() - 1)[pair[warm[pair]]]
    if not len(row):
        return
    rate, dispersion, background = (part[pair] for part in baseline(counts[warm], others[warm]))

    lengths = LENGTHS[:, None]
    count = _sums(own, row, tick)
    around = np.maximum(_sums(peers.volume(history.ticks(peers.series)), row, tick) - count, 0)
    expected = rate * (around + background * lengths / TICKS_AN_HOUR)
    strength = surprise(count, expected, dispersion) / settings.surprise
    strength *= count >= settings.min_count
    for i in (strength >= 1).any(axis=0).nonzero()[0]:
        shortest = (strength[:, i] >= 1).argmax()
        yield Finding(
            "burst",
            names[row[i]],
            *window(history, tick[i], LENGTHS[shortest]),
            float(count[shortest, i]),
            float(expected[shortest, i]),
            float(strength[:, i].max()),
        )


def _sums(ticks: np.ndarray, row: np.ndarray, tick: np.ndarray) -> np.ndarray:
    sums = ticks.cumsum(axis=1)
    return sums[row, tick + LOOKBACK_TICKS] - sums[row, tick + LOOKBACK_TICKS - LENGTHS[:, None]]


class _Peers:
    """The messages that each series is a share of: a signed sum of other series."""

    def __init__(self, history: History, names: list[Name]) -> None:
        terms = [self._terms(history, name) for name in names]
        self.series = sorted({number for term in terms for number in term})
        self._weights = np.array([[term.get(n, 0) for n in self.series] for term in terms], float)

    def volume(self, counts: np.ndarray) -> np.ndarray:
        return self._weights @ counts

    @staticmethod
    def _terms(history: History, name: Name) -> dict[int, int]:
        by, case, _ = name
        if by == "case":  # wires keep other hours than people do
            unfiled = history.find("kind", None, "microblog")
            totals = history.select("total").tolist()
            return {n: 1 for n in totals if history.names[n][1] is not None} | {unfiled: 1}
        total = history.find("total", case, "total")
        if by in ("domain", "factor"):
            if case is None:
                return {total: 1, history.find("kind", None, "microblog"): -1}
            return {history.find("kind", case, "finance"): 1}
        return {history.find("kind", None, "microblog") if case is None else total: 1}
