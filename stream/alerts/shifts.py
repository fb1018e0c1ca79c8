"""Shifts within a case: its stance turning, or blame moving to another target."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, chain, compress

import numpy as np

from .history import (
    CATCH_ALL,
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

WINDOW_HOURS = (1, 3)
BEFORE_HOURS = 48
MIN_MESSAGES = 20  # in the window, and before it
MIN_RISE = 0.2
_GROUPS_AT_ONCE = 256


def shifts(history: History, settings: AlertSettings) -> Iterator[Finding]:
    if not len(history.select("case")):  # a wire has none, and this reads no counts
        return
    if not (busy := history.busy(["case"], MIN_MESSAGES, max(WINDOW_HOURS))):
        return
    full = window_sums(history.ticks(busy), LOOKBACK_TICKS).max(axis=1) >= MIN_MESSAGES
    cases = {history.names[number][1] for number in compress(busy, full)}
    labels: defaultdict[tuple, list[int]] = defaultdict(list)
    for by in ("stance", "target") if cases else ():
        for number in history.select(by).tolist():
            if (case := history.names[number][1]) in cases:
                labels[by, case].append(number)
    groups = [sorted(own, key=history.names.__getitem__) for own in labels.values() if own[1:]]
    for start in range(0, len(groups), _GROUPS_AT_ONCE):
        chunk = groups[start : start + _GROUPS_AT_ONCE]
        series, edges = list(chain(*chunk)), list(accumulate(map(len, chunk)))[:-1]
        ticks = np.split(history.ticks(series), edges)
        sums = np.split(history.hours(series).cumsum(axis=1), edges)
        for own, own_ticks, own_sums in zip(chunk, ticks, sums, strict=True):
            names = [history.names[number] for number in own]
            yield from _shifts(history, names, own_ticks, own_sums, settings)


def _shifts(
    history: History,
    names: list[Name],
    ticks: np.ndarray,
    sums: np.ndarray,
    settings: AlertSettings,
) -> Iterator[Finding]:
    """Among the stances, or the targets, of one case. `sums` are running totals of hours."""
    somebody = np.array([[key not in CATCH_ALL] for _, _, key in names])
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
        if names[0][0] == "target":
            rows = np.arange(len(names))[:, None]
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
