"""One event makes several words burst at once. It should make one alert."""

from itertools import groupby

import numpy as np

from .history import LOOKBACK_TICKS, TICK, TICKS_AN_HOUR, Finding, History, Name

SHARED = 0.4  # of the smaller word's messages


def nested(
    history: History,
    findings: list[Finding],
    names: list[Name],
    ticks: np.ndarray,
    volume: np.ndarray,
) -> list[Finding]:
    """Marks each finding that is `within` a larger one. The matrices have a row for each name.

    Counts prove an overlap without the posts: if two words are in a and b of n messages, at least
    a + b - n have both. So two events that merely coincide are never taken for one.
    """
    rows, marked = {name: row for row, name in enumerate(names)}, []
    for end, group in groupby(sorted(findings, key=lambda f: f.end), lambda f: f.end):
        last = end // TICK - history.first + LOOKBACK_TICKS
        sizes = ticks[:, last - TICKS_AN_HOUR : last].sum(axis=1)
        leaders: list[Name] = []
        for finding in sorted(group, key=lambda f: (-sizes[rows[f.name]], -f.strength, f.name[2])):
            span = slice(last - (end - finding.start) // TICK, last)
            own, everything = ticks[rows[finding.name], span], volume[rows[finding.name], span]
            for leader in leaders:
                both = np.maximum(ticks[rows[leader], span] + own - everything, 0).sum()
                if leader[1] == finding.name[1] and both >= SHARED * own.sum():
                    marked.append(finding._replace(within=leader))
                    break
            else:
                leaders.append(finding.name)
                marked.append(finding)
    return marked
