"""Where alerts go."""

import os
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import force_setattr

from ..alerts import Alert
from ..settings import Section

Rule = Literal["burst", "shift", "new_word", "watch", "drift"]


class Endpoint(Struct, frozen=True, forbid_unknown_fields=True):
    """A receiver. Its URL holds a key, so only its name is ever logged or stored."""

    name: str
    kind: Literal["webhook", "dingtalk", "wecom", "feishu"]
    url: str
    secret: str = ""
    rules: tuple[Rule, ...] = ()
    cases: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        force_setattr(self, "url", _resolve(self.url))
        force_setattr(self, "secret", _resolve(self.secret))
        if not _is_url(self.url):
            raise ValueError(f"the url of {self.name!r} is not a percent-encoded http(s) address")
        if self.secret and self.kind == "wecom":
            raise ValueError(f"{self.name!r} takes no secret: WeCom's key is in the url")

    def __repr__(self) -> str:
        return f"Endpoint({self.name!r})"

    def wants(self, alert: Alert) -> bool:
        return (not self.rules or alert.rule in self.rules) and (
            not self.cases or alert.case in self.cases
        )


class DeliverySettings(Section, frozen=True):
    section = "delivery"

    endpoints: tuple[Endpoint, ...] = ()

    def __post_init__(self) -> None:
        if len({endpoint.name for endpoint in self.endpoints}) < len(self.endpoints):
            raise ValueError("two endpoints have the same name")


def _resolve(value: str) -> str:
    if not value.startswith("env:"):
        return value.strip()
    if not (found := os.environ.get(name := value.removeprefix("env:"), "").strip()):
        raise ValueError(f"the environment variable {name} is not set")
    return found


def _is_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.port != 0 and not parts.username
    except ValueError:  # its message would quote the address
        return False
    return sound and bool(parts.hostname) and all("!" <= character <= "~" for character in url)
