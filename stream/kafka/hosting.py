"""Running beside a host's own Faust agents."""

import asyncio
import logging
from pathlib import Path
from typing import Any

import faust
from mode import Service

from ...models.errors import FengxiangError
from .settings import KafkaSettings
from .worker import Worker

log = logging.getLogger(__name__)


def attach(host: faust.App, state: str | Path, **options: Any) -> Worker:
    """Starts and stops our agents with the host's, on its broker unless [kafka] names another.

    They get a consumer and a group of their own: the host's isolation level, commits, rebalances
    and tables stay as they are, and so does the host if ours fail. `options` are `Worker`'s.
    """
    if "kafka" not in options:
        settings = KafkaSettings.load(options.get("config"))
        if settings.broker == KafkaSettings().broker:
            brokers = ",".join(f"{url.host}:{url.port or 9092}" for url in host.conf.broker)
            settings = KafkaSettings.load(options.get("config"), broker=brokers)
        options["kafka"] = settings
    if options["kafka"].name == host.conf.id:
        raise FengxiangError(f"The host's id is {host.conf.id!r}. Set another name in [kafka].")
    worker = Worker(state, **options)

    @host.service
    class Fengxiang(Service):
        async def on_start(self) -> None:
            self._running = asyncio.create_task(self._run())

        async def on_stop(self) -> None:
            self._running.cancel()
            await asyncio.wait([self._running])

        async def _run(self) -> None:
            try:
                await worker.run()
            except Exception:
                log.exception("Fengxiang's agents have stopped. The host's go on.")

    return worker
