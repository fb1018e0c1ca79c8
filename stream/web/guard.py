"""Who may ask, and what a browser may do with the answer."""

import base64
import hmac
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from ...models.errors import FengxiangError
from .settings import is_loopback

PROBES = ("/healthz", "/readyz")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def guard(token: str) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path not in PROBES:
                _admit(request, token)
            response = await handler(request)
        except (FengxiangError, msgspec.DecodeError) as error:
            response = web.json_response({"error": str(error)}, status=400)
        except web.HTTPError as error:
            response = web.json_response({"error": error.text}, status=error.status)
        if response.status == 401:  # a browser then asks for the token, as a password
            response.headers["WWW-Authenticate"] = 'Basic realm="Fengxiang", charset="UTF-8"'
        response.headers.update(HEADERS)
        return response

    return middleware


def _admit(request: web.Request, token: str) -> None:
    if token:
        if not hmac.compare_digest(_presented(request), token.encode()):
            raise web.HTTPUnauthorized(text="Give the token: as a bearer token, or as a password.")
    elif not is_loopback(_hostname(request.host)):
        # Any site can point a name of its own at 127.0.0.1, and then read it from its page.
        raise web.HTTPForbidden(text="Open this server as localhost, or set a token for it.")
    if request.method not in ("GET", "HEAD") and _is_cross_site(request):
        raise web.HTTPForbidden(text="A page of another site may not post here.")


def _presented(request: web.Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    try:
        if scheme.lower() == "basic":
            return base64.b64decode(value).partition(b":")[2]
        return value.encode() if scheme.lower() == "bearer" else b""
    except ValueError:
        return b""


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_cross_site(request: web.Request) -> bool:
    """Browsers send one of these headers with every POST. Other clients send neither."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site != "same-origin"
    origin = request.headers.get("Origin")
    return origin is not None and origin.partition("://")[2] != request.host
