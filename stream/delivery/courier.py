"""Takes alerts from the stream at the cost of one write, and delivers them in the background."""

import logging
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from ..alerts import Alert
from .lane import TIMEOUT_S, Lane
from .outbox import Outbox
from .settings import DeliverySettings

DRAIN_S = 5.0

log = logging.getLogger(__name__)


class Courier:
    """Safe to share between threads. With no endpoints it does nothing."""

    def __init__(self, settings: DeliverySettings, state: Path) -> None:
        self._outbox = outbox = Outbox(state) if settings.endpoints else None
        self._lanes = [Lane(endpoint, outbox) for endpoint in settings.endpoints] if outbox else []
        for lane in self._lanes:
            lane.start()

    def send(self, alerts: Iterable[Alert]) -> None:
        """Queues them on disk. An id and status that were queued before are left out."""
        letters = [
            (lane.endpoint.name, alert)
            for alert in alerts
            for lane in self._lanes
            if lane.endpoint.wants(alert)
        ]
        if letters and self._outbox:
            self._outbox.add(letters)
            for lane in self._lanes:
                lane.wake.set()

    def close(self, drain_s: float = DRAIN_S) -> None:
        if not self._outbox:
            return
        names, deadline = {lane.endpoint.name for lane in self._lanes}, time.monotonic() + drain_s
        while names & self._outbox.waiting().keys() and time.monotonic() < deadline:
            time.sleep(0.05)
        for lane in self._lanes:
            lane.stop.set()
            lane.wake.set()
        for lane in self._lanes:
            lane.join(TIMEOUT_S + 1)  # a request cut short would be repeated by the next run
        for name, count in self._outbox.waiting().items():
            log.warning("%d alerts for %r stay queued for the next run", count, name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
