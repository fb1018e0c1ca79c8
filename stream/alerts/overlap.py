"""One event makes several words, and their domain, burst at once. It should make one alert."""

from itertools import groupby

import numpy as np

from .history import LOOKBACK_TICKS, TICK, Finding, History, Name

SHARED = 0.4  # of the smaller word's messages
LEADERS = 50  # of one window, largest first; the bound keeps the work linear


def nested(
    history: History,
    findings: list[Finding],
    names: list[Name],
    minutes: np.ndarray,
    volume: np.ndarray,
) -> list[Finding]:
    """Marks each finding that is `within` a larger one. The matrices have a row for each name.

    Counts prove an overlap without the posts: if two words are in a and b of n messages, at least
    a + b - n have both. So two events that merely coincide are never taken for one.
    """
    rows, marked = {name: row for row, name in enumerate(names)}, []
    origin = (history.first - LOOKBACK_TICKS) * TICK

    def together(finding: Finding) -> tuple[int, str]:
        return finding.end, finding.name[1] or ""

    def rank(finding: Finding) -> tuple:
        return together(finding), -finding.excess, finding.name[0], finding.name[2]

    for _, group in groupby(sorted(findings, key=rank), together):
        leaders: list[int] = []
        for finding in group:
            row = rows[finding.name]
            span = slice((finding.start - origin) // 60, (finding.end - origin) // 60)
            own, everything = minutes[row, span], volume[row, span]
            both = np.maximum(minutes[leaders, span] + own - everything, 0).sum(axis=1)
            if len(hosts := np.flatnonzero(both >= SHARED * own.sum())):
                finding = finding._replace(within=names[leaders[hosts[0]]])
            elif len(leaders) < LEADERS:
                leaders.append(row)
            marked.append(finding)
    return marked
