"""Findings that follow one another closely are one episode, and one alert."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta

from xxhash import xxh3_64_hexdigest

from .alert import Alert, Related, sentences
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
    groups: defaultdict[tuple, list[Finding]] = defaultdict(list)  # of the same messages
    for finding in sorted(findings, key=_precedence):
        groups[finding.rule, finding.within or finding.name, finding.end].append(finding)

    episodes, touched = _Episodes(known), {}
    for (rule, name, seconds), group in groups.items():
        start, end = time(group[0].start), time(seconds)
        own = [episodes.of(rule, finding.name, end) for finding in group]
        host = next(filter(None, own), None)
        if host is None and rule == "burst":
            if episodes.of("shift", name, end):  # which has said that this target is rising
                continue
            host = episodes.surge(name[1], start, end)
        if host is None:
            host = own[0] = episodes.add(_open(group[0], start, end))
        for finding, alert in zip(group, own, strict=True):
            alert = alert or episodes.join(host, finding.name, end)
            alert.until = max(alert.until, end)
            alert.peak = max(alert.peak, round(finding.strength, 2))
            if alert.status == "open" and alert.peak >= ESCALATION * alert.strength:
                alert.status = "escalated"
            touched[alert.id] = alert
    return list(touched.values())


class _Episodes:
    """Alerts by each series that they name, and bursts by their case."""

    def __init__(self, known: list[Alert]) -> None:
        self._named: defaultdict[tuple, list[tuple[datetime, Alert]]] = defaultdict(list)
        self._surges: defaultdict[str | None, list[Alert]] = defaultdict(list)
        for alert in known:
            self.add(alert)

    def add(self, alert: Alert) -> Alert:
        for series in (alert, *alert.related):
            name = series.by, alert.case, series.key
            self._named[alert.rule, name].append((series.raised, alert))
        if alert.rule == "burst" and alert.case:
            self._surges[alert.case].append(alert)
        return alert

    def join(self, host: Alert, name: Name, end: datetime) -> Alert:
        if self.of(host.rule, name, end) is None:
            host.related = [*host.related, Related(name[0], name[2], end)]
            self._named[host.rule, name].append((end, host))
        return host

    def of(self, rule: Rule, name: Name, end: datetime) -> Alert | None:
        named = self._named[rule, name]
        return next((a for since, a in named if since - _quiet(a) < end < resolves_at(a)), None)

    def surge(self, case: str | None, start: datetime, end: datetime) -> Alert | None:
        """A burst of this case, or of a target or topic in it, that overlaps the window."""
        return next((a for a in self._surges[case] if a.window < end and start <= a.until), None)


def _precedence(finding: Finding) -> tuple:
    """Those that may take in others come first."""
    burst, nested = finding.rule == "burst", finding.within is not None
    by, _, key = finding.name
    return finding.end, burst, nested, -finding.start, -finding.strength, by, key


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
