"""Findings that follow one another closely are one episode, and one alert."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta

from xxhash import xxh3_64_hexdigest

from .alert import Alert, sentences
from .history import Finding, Name, Rule

QUIET = timedelta(hours=6)  # an episode is over after this long without a finding
DRIFT_QUIET = timedelta(days=14)
ESCALATION = 2  # times the strength at which it opened


def resolves_at(alert: Alert) -> datetime:
    return alert.until + _quiet(alert)


def fold_into_episodes(
    findings: list[Finding], known: list[Alert], time: Callable[[int], datetime]
) -> list[Alert]:
    """The alerts that the findings open or continue. Finding the same again changes nothing."""
    episodes: defaultdict[tuple, list[Alert]] = defaultdict(list)
    hosts: defaultdict[tuple, list[Alert]] = defaultdict(list)  # the alerts that list a key
    for alert in known:
        episodes[alert.rule, (alert.by, alert.case, alert.key)].append(alert)
        for key in alert.related:
            hosts[alert.rule, (alert.by, alert.case, key)].append(alert)

    def current(rule: Rule, name: Name, end: datetime) -> Alert | None:
        own = episodes[rule, name]
        return next((a for a in own if a.raised - _quiet(a) < end < resolves_at(a)), None)

    touched: dict[str, Alert] = {}
    for finding in sorted(findings, key=_precedence):
        start, end = time(finding.start), time(finding.end)
        alert = current(finding.rule, finding.name, end)
        if alert is None:
            if any(a.window < end and start < a.until for a in hosts[finding.rule, finding.name]):
                continue
            if finding.rule == "burst" and current("shift", finding.name, end):
                continue
            if finding.within and (host := current(finding.rule, finding.within, end)):
                host.related = sorted({*host.related, finding.name[2]})
                hosts[finding.rule, finding.name].append(host)
                continue
            episodes[finding.rule, finding.name].append(alert := _open(finding, start, end))
        alert.until = max(alert.until, end)
        alert.peak = max(alert.peak, round(finding.strength, 2))
        if alert.status == "open" and alert.peak >= ESCALATION * alert.strength:
            alert.status = "escalated"
        touched[alert.id] = alert
    return list(touched.values())


def _precedence(finding: Finding) -> tuple:
    """Those that may take in others come first."""
    burst, nested = finding.rule == "burst", finding.within is not None
    return finding.end, burst, nested, -finding.start, finding.name[2]


def _quiet(alert: Alert) -> timedelta:
    return DRIFT_QUIET if alert.rule == "drift" else QUIET


def _open(finding: Finding, start: datetime, end: datetime) -> Alert:
    by, case, key = finding.name
    identity = xxh3_64_hexdigest(f"{finding.rule}|{by}|{case}|{key}|{end.timestamp():.0f}".encode())
    figures = round(finding.observed, 3), round(finding.expected, 3)
    strength = round(finding.strength, 2)
    return Alert(
        identity,
        finding.rule,
        start,
        key,
        by,
        case,
        "open",
        *figures,
        *sentences(finding),
        posts=[],
        raised=end,
        until=end,
        strength=strength,
        peak=strength,
    )
