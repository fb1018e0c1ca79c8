"""The routes, and a server for them."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from ...models.errors import FengxiangError
from ..state import State
from .api import Api
from .guard import guard
from .report import STATIC
from .settings import HttpSettings

if TYPE_CHECKING:
    from ..analyzer import Analyzer

BODY_BYTES = 1 << 20


def create_app(
    state: State | Callable[[], State], analyzer: "Analyzer", folder: Path, settings: HttpSettings
) -> web.Application:
    """`folder` is the state folder. Routes that a host adds are guarded too."""
    api = Api(state if callable(state) else lambda: state, analyzer, folder)
    app = web.Application(middlewares=[guard(settings.token)], client_max_size=BODY_BYTES)
    app.router.add_get("/", _page)
    app.router.add_static("/static", STATIC)
    for method in (
        *(api.status, api.case, api.finance, api.counts, api.posts),
        *(api.alerts, api.indicators, api.labels, api.report),
    ):
        app.router.add_get(f"/api/{method.__name__}", _get(method))
    app.router.add_post("/analyze", _post(api.analyze))
    app.router.add_post("/api/corrections", _post(api.correct))
    return app


@asynccontextmanager
async def listening(app: web.Application, settings: HttpSettings) -> AsyncIterator[str]:
    """Serves for the length of the block, and gives the address."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
            raise FengxiangError(
                f"Cannot listen on {settings.host}:{settings.port}: {cause}. "
                "Give another --port, or 0 for any free one."
            ) from None
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        yield f"http://{host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def _page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


def _get(method: Callable[[Any], object]) -> Handler:
    """The type of the method's argument says which parameters it takes."""
    query_type = next(iter(get_type_hints(method).values()))

    async def handler(request: web.Request) -> web.Response:
        query = msgspec.convert(dict(request.query), query_type, strict=False)
        return await asyncio.to_thread(_answer, method, query)

    return handler


def _post(method: Callable[[bytes], object]) -> Handler:
    turn = asyncio.Lock()  # one at a time, so that a flood leaves threads and cores for the rest

    async def handler(request: web.Request) -> web.Response:
        body = await request.read()
        async with turn:
            return await asyncio.to_thread(_answer, method, body)

    return handler


def _answer(method: Callable[[Any], object], argument: object) -> web.Response:
    result = method(argument)
    if isinstance(result, web.Response):
        return result
    return web.Response(body=msgspec.json.encode(result), content_type="application/json")
