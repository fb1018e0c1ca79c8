"""The thread that empties one endpoint's queue, within that endpoint's limits."""

import logging
import time
from bisect import bisect_right
from http.client import HTTPException
from threading import Event, Thread
from typing import Any
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec

from ...models.errors import FengxiangError
from .outbox import Outbox, Queued
from .services import SERVICES, Letter
from .settings import Endpoint

TIMEOUT_S = 10
POLL_S = 1.0
FIRST_RETRY_S = 1.0
LAST_RETRY_S = 300

log = logging.getLogger(__name__)


class Unavailable(Exception):
    """The endpoint takes no message for now."""

    def __init__(self, reason: str, pause_s: float = 0) -> None:
        super().__init__(reason)
        self.pause_s = pause_s


class Refused(Exception):
    """The endpoint does not take this message, but may take others."""


class _NoRedirects(HTTPRedirectHandler):
    """Following one would turn the POST into a GET, whose success would lose the alert."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Lane(Thread):
    def __init__(self, endpoint: Endpoint, outbox: Outbox) -> None:
        super().__init__(name="fengxiang-delivery", daemon=True)
        self.endpoint, self.outbox, self.service = endpoint, outbox, SERVICES[endpoint.kind]
        self.wake, self.stop = Event(), Event()
        self._opener = build_opener(_NoRedirects)

    def run(self) -> None:
        failures = 0
        while not self.stop.is_set():
            self.wake.clear()
            try:
                if not self._step():
                    self.wake.wait(POLL_S)
                failures = 0
            except (Unavailable, FengxiangError) as error:
                pause_s = max(_retry_s(failures), getattr(error, "pause_s", 0))
                failures += 1
                log.warning("Alerts for %r wait %.0f s: %s", self.endpoint.name, pause_s, error)
                self.stop.wait(pause_s)

    def _step(self) -> bool:
        """Makes one request, if something is due and the limits allow it."""
        name, now = self.endpoint.name, time.time()
        if not (due := self.outbox.due(name, now)):
            return False
        room = min(
            (most - self.outbox.requests(name, now - s, now) for most, s in self.service.rates),
            default=1,
        )
        if room < 1:
            return False
        batch = self._pack(due, room)
        request = self._request(batch)
        self.outbox.note_request(name, now)
        try:
            self._post(request)
        except Refused as error:
            log.warning("%r refused a message (%s); its alerts stay queued", name, error)
            self.outbox.refused(batch, time.time() + _retry_s(batch[0].refusals))
        else:
            self.outbox.delivered(batch)
        return True

    def _pack(self, due: list[Queued], room: int) -> list[Queued]:
        """One alert while each can have a message of its own; else as many as fit in a digest."""
        fresh = [queued for queued in due if not queued.refusals]
        if len(fresh) <= room:
            return due[:1]

        def size(count: int) -> int:
            return len(self._request(fresh[:count]).data)  # type: ignore[arg-type]

        more = bisect_right(range(2, len(fresh) + 1), self.service.body_bytes, key=size)
        return fresh[: 1 + more]

    def _request(self, batch: list[Queued]) -> Request:
        # A content filter most likely objected to a quoted post.
        letter = Letter([queued.alert for queued in batch], with_posts=not batch[0].refusals)
        return self.service.request(self.endpoint, letter, time.time())

    def _post(self, request: Request) -> None:
        """No error repeats the address or the reply, either of which may hold the key."""
        try:
            with self._opener.open(request, timeout=TIMEOUT_S) as response:
                reply = response.read(65_536) if self.service.code_field else b""
        except HTTPError as error:
            error.close()
            if error.code in (400, 413, 422):
                raise Refused(f"HTTP {error.code}") from None
            asked = error.headers.get("Retry-After", "")
            pause_s = min(float(asked), 3600) if asked.isdecimal() else 0
            raise Unavailable(f"HTTP {error.code}", pause_s) from None
        except (OSError, HTTPException, ValueError) as error:
            raise Unavailable(type(getattr(error, "reason", error)).__name__) from None
        if self.service.code_field:
            self._check(reply)

    def _check(self, reply: bytes) -> None:
        service = self.service
        try:
            code = int(msgspec.json.decode(reply)[service.code_field])
        except (ValueError, LookupError, TypeError, msgspec.DecodeError):
            raise Unavailable(f"the reply is not {self.endpoint.kind}'s; check the url") from None
        if code in service.pauses_s:
            raise Unavailable(f"code {code}, its rate limit", service.pauses_s[code])
        if code in service.setup_codes:
            raise Unavailable(f"code {code}; check the url, the secret and the clock")
        if code:
            raise Refused(f"code {code}")


def _retry_s(failures: int) -> float:
    return min(FIRST_RETRY_S * 2 ** min(failures, 20), LAST_RETRY_S)
