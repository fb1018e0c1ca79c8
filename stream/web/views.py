"""Everything that one screen shows, gathered from the state in one request."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, time
from itertools import accumulate, islice
from typing import Any

import msgspec

from ..alerts import Alert
from ..indicators import Base, Driver, Period, Point, following, indicators
from ..state import State
from .periods import Bars, FinanceScope, Scope

TARGETS = 8
TOPICS = 8
WORDS = 20
DRIVERS = 8
ALERTS = 100
EXPLAINED = {"day": 7, "week": 2, "month": 1}  # the last periods, whose drivers are looked up
STANCES = ("support", "neutral", "oppose")

Json = dict[str, Any]


def status(state: State) -> Json:
    stats, cases = state.stats(), state.totals("case")
    return msgspec.structs.asdict(stats) | {
        "cases": _ranked(cases, 500),
        "opinion": bool(cases or state.totals("target") or state.totals("stance")),
        "finance": bool(state.totals("domain")),
    }


def case_view(state: State, scope: Scope) -> Json:
    case, bars = scope.case, Bars.over(state, *scope.extent(state))
    start, end = bars.start, bars.end

    def rows(by: str, totals: dict[str, int], most: int) -> list[Json]:
        ranked = _ranked(totals, most)
        series = bars.series(state, by, case, [row["key"] for row in ranked])
        return [row | {"series": series[row["key"]]} for row in ranked]

    def totals(by: str) -> dict[str, int]:
        return state.totals(by, start, end, case)

    volume = bars.series(state, "total", case, ["total"])["total"]
    blamed, crossed = totals("target"), totals("target_stance")
    return {
        "case": case,
        "start": start,
        "end": end,
        "window": bars.window,
        "step_s": int(bars.step.total_seconds()),
        "edges": bars.edges,
        "total": sum(volume),
        "volume": volume,
        "targeted": sum(blamed.values()),
        "targets": [
            row | {"stances": {s: crossed.get(f"{row['key']}|{s}", 0) for s in STANCES}}
            for row in rows("target", blamed, TARGETS)
        ],
        "stances": rows("stance", totals("stance"), len(STANCES)),
        "topics": [
            row | {"change": share_change(row["series"], volume)}
            for row in rows("topic", totals("topic"), TOPICS)
        ],
        "categories": _ranked(totals("category"), WORDS),
        "words": _ranked(state.top_words(start, end, case, limit=WORDS), WORDS),
        **_timeline(case_alerts(state, start, end, case)),
    }


def finance_view(
    state: State, scope: FinanceScope, period: Period | None, base: Base | None
) -> Json:
    start, end = scope.extent(state)
    days = (end - start).days
    period = period or ("day" if days <= 45 else "week" if days <= 730 else "month")
    points = indicators(state, period, start=start, end=end, base=base, explained=EXPLAINED[period])
    domains = defaultdict(list)
    for point in points:
        domains[point.domain].append(point)
    first = next(iter(domains.values()), [])
    openings = [datetime.combine(point.period, time(), start.tzinfo) for point in first]
    if openings:  # a week or a month is always shown whole
        start = openings[0]
        end = datetime.combine(following(first[-1].period, period), time(), start.tzinfo)
    return {
        "start": start,
        "end": end,
        "period": period,
        "edges": [*openings, end],
        "stories": sum(point.total or 0 for point in first),
        "has_kind": "finance" in state.totals("kind", start, end),  # a story need not give one
        "domains": [
            {"key": domain, "points": own, "words": _latest_drivers(own)}
            for domain, own in domains.items()
        ],
        "factors": _ranked(state.totals("factor", start, end), 2 * WORDS),
        **_timeline([alert for alert in state.alerts(start, end) if _is_financial(alert)]),
    }


def case_alerts(
    state: State, start: datetime | None, end: datetime | None, case: str | None
) -> list[Alert]:
    """Also those of no case, such as a watch word's, with their posts that are of this one."""
    if case is None:
        return state.alerts(start, end)
    return [
        msgspec.structs.replace(alert, posts=posts)
        for alert in state.alerts(start, end)
        if ((posts := [post for post in alert.posts if post.case == case]) and not alert.case)
        or alert.case == case
    ]


def share_change(series: list[int], volume: list[int]) -> float | None:
    """Its share of the later half of the messages, less its share of the earlier half.

    Halves of the time would set a burst of thousands against a quiet handful.
    """
    total = sum(volume)
    cuts = [(cut, n) for cut, n in enumerate(accumulate(volume), 1) if 0 < n < total]
    if not cuts:
        return None
    cut, earlier = min(cuts, key=lambda pair: abs(2 * pair[1] - total))
    return round(sum(series[cut:]) / (total - earlier) - sum(series[:cut]) / earlier, 4)


def _timeline(alerts: list[Alert]) -> Json:
    newest = sorted(alerts, key=lambda alert: alert.window, reverse=True)[:ALERTS]
    return {"alert_count": len(alerts), "alerts": newest}


def _is_financial(alert: Alert) -> bool:
    return alert.case is None and (
        alert.by in ("domain", "factor")
        or any(post.kind != "microblog" and not post.case for post in alert.posts)
    )


def _latest_drivers(points: list[Point]) -> list[Driver]:
    """Newest first, each word with its last move."""
    latest: dict[str, Driver] = {}
    for point in reversed(points):
        for driver in point.drivers:
            latest.setdefault(driver.word, driver)
    return list(latest.values())[:DRIVERS]


def _ranked(totals: Mapping[str, int], most: int) -> list[Json]:
    return [{"key": key, "count": count} for key, count in islice(totals.items(), most)]
