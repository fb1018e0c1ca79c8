"""New words that rise fast, and the user's own watch words and thresholds."""

from collections.abc import Iterator

import numpy as np

from .bursts import WARM_UP_MESSAGES, surprise
from .history import (
    BASELINE_DAYS,
    LOOKBACK_TICKS,
    TICK,
    TICKS_AN_HOUR,
    Finding,
    History,
    Name,
    window,
    window_sums,
)
from .overlap import nested
from .settings import AlertSettings

NEW_SHARE = 0.001  # a word that was in more of the earlier messages than this is not new
MIN_SHARE = 0.05  # of the window's messages
DISPERSION = np.array(2.0)  # there is no past to measure it on


def new_words(history: History, settings: AlertSettings) -> list[Finding]:
    words, minutes = history.new_words(settings.min_count)
    if not words:
        return []
    ticks = minutes.reshape(len(words), -1, TICK // 60).sum(axis=2)
    count = window_sums(ticks, TICKS_AN_HOUR)
    hot = (count >= settings.min_count) & (ticks[:, LOOKBACK_TICKS:] > 0)
    if not hot.any():
        return []
    totals = history.select("total")
    earlier = history.days(totals, BASELINE_DAYS + 1)[:, :-1].sum()
    if earlier < WARM_UP_MESSAGES:
        return []
    before = history.new_words_before()
    share = np.array([[before.get(word, 0) / earlier] for word in words])
    volume = window_sums(history.ticks(totals).sum(axis=0), TICKS_AN_HOUR)
    expected = (share + 1 / earlier) * volume
    strength = surprise(count, expected, DISPERSION) / settings.surprise
    found = hot & (strength >= 1) & (share <= NEW_SHARE) & (count >= MIN_SHARE * volume)
    names: list[Name] = [("new_word", None, word) for word in words]
    findings = [
        Finding(
            "new_word",
            names[row],
            *window(history, tick, TICKS_AN_HOUR),
            float(count[row, tick]),
            float(expected[row, tick]),
            float(strength[row, tick]),
            excess=float(count[row, tick] - expected[row, tick]),
        )
        for row, tick in zip(*found.nonzero(), strict=True)
    ]
    messages = np.broadcast_to(history.minutes(totals).sum(axis=0), minutes.shape)
    return nested(history, findings, names, minutes, messages)


def watched(history: History, settings: AlertSettings) -> Iterator[Finding]:
    for rule in settings.all_thresholds:
        if not len(series := history.select(rule.by, rule.case, {rule.key})):
            continue
        ticks, length = history.ticks(series).sum(axis=0), rule.minutes * 60 // TICK
        count = window_sums(ticks, length)
        for tick in ((count >= rule.count) & (ticks[LOOKBACK_TICKS:] > 0)).nonzero()[0]:
            yield Finding(
                "watch",
                (rule.by, rule.case, rule.key),
                *window(history, tick, length),
                float(count[tick]),
                rule.count,
                float(count[tick] / rule.count),
            )
