"""What each kind of endpoint expects: its body, its signature, its limits and its error codes."""

import base64
import hmac
from collections.abc import Callable, Sequence
from typing import NamedTuple
from urllib.parse import urlencode
from urllib.request import Request

import msgspec

from ..alerts import Alert
from .settings import Endpoint
from .wording import paragraphs, title


class Letter(NamedTuple):
    alerts: Sequence[Alert]
    with_posts: bool = True

    def text(self, markdown: bool = True) -> str:
        head = f"**{title(self.alerts)}**" if markdown else title(self.alerts)
        body = paragraphs(self.alerts, with_posts=self.with_posts)
        return ("\n\n" if markdown else "\n").join([head, *body])


class Service(NamedTuple):
    request: Callable[[Endpoint, Letter, float], Request]
    body_bytes: int
    # At most so many requests in so many seconds. The seconds allow for delays on the way.
    rates: tuple[tuple[int, float], ...] = ()
    code_field: str | None = None  # these services report errors with HTTP 200
    pauses_s: dict[int, float] = {}  # noqa: RUF012  by the code that says "too often"
    setup_codes: tuple[int, ...] = ()  # a wrong key or signature: no fault of the message


def webhook(endpoint: Endpoint, letter: Letter, now: float) -> Request:
    alerts = [
        alert if letter.with_posts else msgspec.structs.replace(alert, posts=[])
        for alert in letter.alerts
    ]
    request = _post(endpoint.url, {"alerts": alerts})
    if endpoint.secret:
        signed = b"%d.%b" % (now, request.data)
        digest = hmac.digest(endpoint.secret.encode(), signed, "sha256")
        request.add_header("X-Fengxiang-Timestamp", str(int(now)))
        request.add_header("X-Fengxiang-Signature", f"sha256={digest.hex()}")
    return request


def dingtalk(endpoint: Endpoint, letter: Letter, now: float) -> Request:
    url = endpoint.url
    if endpoint.secret:
        stamp = int(now * 1000)
        sign = _sign(key=endpoint.secret, message=f"{stamp}\n{endpoint.secret}")
        url += ("&" if "?" in url else "?") + urlencode({"timestamp": stamp, "sign": sign})
    markdown = {"title": title(letter.alerts), "text": letter.text()}
    return _post(url, {"msgtype": "markdown", "markdown": markdown})


def wecom(endpoint: Endpoint, letter: Letter, now: float) -> Request:
    return _post(endpoint.url, {"msgtype": "markdown", "markdown": {"content": letter.text()}})


def feishu(endpoint: Endpoint, letter: Letter, now: float) -> Request:
    body = {"msg_type": "text", "content": {"text": letter.text(markdown=False)}}
    if endpoint.secret:
        stamp = str(int(now))
        body |= {"timestamp": stamp, "sign": _sign(key=f"{stamp}\n{endpoint.secret}", message="")}
    return _post(endpoint.url, body)


SERVICES = {
    "webhook": Service(webhook, 1_000_000),
    "dingtalk": Service(dingtalk, 20_000, ((20, 62),), "errcode", {130101: 600}, (310000, 300001)),
    "wecom": Service(wecom, 4_096, ((20, 62),), "errcode", {45009: 60}, (93000,)),
    "feishu": Service(feishu, 20_000, ((100, 62), (5, 1.2)), "code", {11232: 60}, (19021,)),
}


def _post(url: str, body: object) -> Request:
    return Request(url, msgspec.json.encode(body), {"Content-Type": "application/json"})


def _sign(key: str, message: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()
