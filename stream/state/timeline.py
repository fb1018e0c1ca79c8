"""Runs the alert rules over closed windows, and keeps the episodes that they find."""

import msgspec
import numpy as np

from ..alerts import Alert, AlertSettings
from ..alerts.episodes import DRIFT_QUIET, fold_into_episodes, resolves_at
from ..alerts.rules import examine
from .evidence import find_posts
from .history import StoredHistory
from .meta import Meta
from .store import Changes
from .tables import DAY, Tables

POSTS_PER_ALERT = 3
_NEARBY_DAYS = DRIFT_QUIET.days + 2
_decode = msgspec.json.Decoder(Alert).decode  # unlike MessagePack, JSON keeps time zones


def read_alerts(tables: Tables, first_day: int, end_day: int) -> list[Alert]:
    alerts = [_decode(value) for _, _, value in tables.alerts.read(first_day, end_day)]
    return sorted(alerts, key=lambda alert: (alert.window, alert.id))


class Timeline:
    """Alerts are stored by the day of their window, and indexed by each day that they last."""

    def __init__(self, tables: Tables, meta: Meta, settings: AlertSettings) -> None:
        self._tables, self._meta, self._settings = tables, meta, settings

    def examine(
        self, changes: Changes, day: int, ticks: np.ndarray, whole_day: bool, reached: float
    ) -> list[Alert]:
        """The alerts that are new or have changed status. Time has come up to `reached`."""
        tables = self._tables
        first, end = (int(ticks[0]), int(ticks[-1]) + 1) if len(ticks) else (0, 0)
        findings = examine(StoredHistory(tables, day, first, end), self._settings, whole_day)
        if not findings:
            return []
        nearby = _NEARBY_DAYS if any(finding.rule == "drift" for finding in findings) else 2
        index = tables.episodes.read(day - nearby, day + nearby)
        known = [self._load(*entry) for entry in {(int(v), name) for _, name, v in index}]
        known = sorted(filter(None, known), key=lambda alert: alert.raised)
        statuses = {alert.id: alert.status for alert in known}
        news = []
        for alert in fold_into_episodes(findings, known, tables.time):
            start = int(tables.local(alert.window))
            if alert.id not in statuses:
                period = start, int(tables.local(alert.raised))
                alert.posts = find_posts(
                    tables, alert.by, alert.key, alert.case, *period, POSTS_PER_ALERT
                )
            if tables.local(resolves_at(alert)) <= reached:
                alert.status = "resolved"
            self._save(changes, alert)
            tables.episodes.put(changes, day, alert.id.encode(), b"%d" % (start // DAY))
            if alert.status != statuses.get(alert.id):
                news.append(alert)
        return news

    def resolve(self, changes: Changes, reached: float) -> list[Alert]:
        resolved = []
        for name, (day, due) in list(self._meta.unresolved.items()):
            if due <= reached:
                del self._meta.unresolved[name]
                if alert := self._load(day, name.encode()):
                    alert.status = "resolved"
                    self._save(changes, alert)
                    resolved.append(alert)
        return resolved

    def _load(self, day: int, name: bytes) -> Alert | None:
        stored = self._tables.alerts.get(day, name)
        return _decode(stored) if stored else None

    def _save(self, changes: Changes, alert: Alert) -> None:
        day = int(self._tables.local(alert.window) // DAY)
        self._tables.alerts.put(changes, day, alert.id.encode(), msgspec.json.encode(alert))
        if alert.status == "resolved":
            self._meta.unresolved.pop(alert.id, None)
        else:
            self._meta.unresolved[alert.id] = day, int(self._tables.local(resolves_at(alert)))
