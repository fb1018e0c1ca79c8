"""The [http] table of the settings file."""

from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta

from ..settings import Section

TOKEN_LENGTH = 16


class HttpSettings(Section, frozen=True):
    section = "http"

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8400
    token: str = ""

    def __post_init__(self) -> None:
        if not self.token and not is_loopback(self.host):
            raise ValueError(
                f"other machines can reach {self.host!r}, so it needs a token. "
                "Set FENGXIANG_HTTP_TOKEN to the output of `openssl rand -hex 16`"
            )
        if 0 < len(self.token) < TOKEN_LENGTH:
            raise ValueError(f"the token needs {TOKEN_LENGTH} characters or more")

    def __repr__(self) -> str:
        return f"HttpSettings(host={self.host!r}, port={self.port})"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False
