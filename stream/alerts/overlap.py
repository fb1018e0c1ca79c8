"""One event makes several words, and their domain, burst at once. It should make one alert."""

from itertools import groupby

import numpy as np

from .history import LOOKBACK_TICKS, TICK, Finding, History, Name

SHARED = 0.4  # of the smaller word's messages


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

    def span(finding: Finding) -> slice:
        return slice((finding.start - origin) // 60, (finding.end - origin) // 60)

    def rank(finding: Finding) -> tuple[int, float, str, str]:
        return finding.end, -finding.excess, finding.name[0], finding.name[2]

    for _, group in groupby(sorted(findings, key=rank), lambda finding: finding.end):
        leaders: list[Name] = []
        for finding in group:
            own, everything = (
                part[rows[finding.name], span(finding)] for part in (minutes, volume)
            )
            for leader in leaders:
                both = np.maximum(minutes[rows[leader], span(finding)] + own - everything, 0).sum()
                if leader[1] == finding.name[1] and both >= SHARED * own.sum():
                    marked.append(finding._replace(within=leader))
                    break
            else:
                leaders.append(finding.name)
                marked.append(finding)
    return marked
