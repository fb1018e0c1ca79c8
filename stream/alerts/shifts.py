"""Shifts within a case: its stance turning, or blame moving to another target."""

from collections.abc import Iterator

import numpy as np

from .history import (
    CATCH_ALL,
    LOOKBACK_TICKS,
    TICKS_AN_HOUR,
    Finding,
    History,
    hour_columns,
    window,
    window_sums,
)
from .settings import AlertSettings

WINDOW_HOURS = (1, 3)
BEFORE_HOURS = 48
MIN_MESSAGES = 20  # in the window, and before it
MIN_RISE = 0.2


def shifts(history: History, settings: AlertSettings) -> Iterator[Finding]:
    if not len(history.select("case")):  # a wire has none, and this reads no counts
        return
    for total in history.busy(["case"], MIN_MESSAGES, max(WINDOW_HOURS)):
        for by in ("stance", "target"):
            if len(series := history.select(by, history.names[total][1])) > 1:
                series = sorted(series.tolist(), key=history.names.__getitem__)
                yield from _shifts(history, by, series, settings)


def _shifts(
    history: History, by: str, series: list[int], settings: AlertSettings
) -> Iterator[Finding]:
    names = [history.names[number] for number in series]
    somebody = np.array([[key not in CATCH_ALL] for _, _, key in names])
    ticks, sums = history.ticks(series), history.hours(series).cumsum(axis=1)
    for hours in WINDOW_HOURS:
        last = hour_columns(history) - hours - 1
        now, before = window_sums(ticks, hours * TICKS_AN_HOUR), sums[:, last]
        before = before - sums[:, last - BEFORE_HOURS]
        n, m = np.maximum(now.sum(axis=0), 1), np.maximum(before.sum(axis=0), 1)
        share, usual, pooled = now / n, before / m, (now + before + 0.5) / (n + m + 1)
        score = (share - usual) / np.sqrt(pooled * (1 - pooled) * (1 / n + 1 / m))
        strength = np.minimum(score / settings.surprise, (share - usual) / MIN_RISE)
        found = (strength >= 1) & somebody & (ticks[:, LOOKBACK_TICKS:] > 0)
        found &= np.minimum(n, m) >= MIN_MESSAGES
        leader = (before * somebody).argmax(axis=0)
        if by == "target":
            rows = np.arange(len(series))[:, None]
            found &= (rows == (now * somebody).argmax(axis=0)) & (rows != leader)
        for row, tick in zip(*found.nonzero(), strict=True):
            yield Finding(
                "shift",
                names[row],
                *window(history, tick, hours * TICKS_AN_HOUR),
                float(share[row, tick]),
                float(usual[row, tick]),
                float(strength[row, tick]),
                names[leader[tick]][2],
            )
