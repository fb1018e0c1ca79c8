"""A worker from start to stop."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

from aiohttp import web
from aiokafka import TopicPartition
from msgspec.structs import replace

from ...models.errors import FengxiangError
from ..alerts import AlertSettings
from ..analyzer import Analyzer
from ..delivery import Courier, DeliverySettings
from ..reading import InputSettings
from ..state import Ledger, RocksStore, State, StateSettings
from ..web import HttpSettings, create_app, listening
from .analysing import Analysing
from .app import build_app, finish
from .cluster import KAFKA_ERRORS, Unreachable, connect, ensure_topics
from .counting import Counting
from .judge import Judge
from .lane import Context, Lane
from .monitor import Monitor
from .replica import TOMBSTONE_S, Replica, read_origin
from .settings import KafkaSettings

RETRY_S = 3
STOP_S = 10

INTERNAL = {"max.message.bytes": str(8 << 20), "segment.bytes": str(64 << 20)}
DIGESTS = INTERNAL | {"cleanup.policy": "delete", "retention.ms": str(3 * 86_400_000)}
CHANGELOG = INTERNAL | {
    "cleanup.policy": "compact",
    "delete.retention.ms": str(TOMBSTONE_S * 1000),
    "segment.ms": "3600000",
}

log = logging.getLogger(__name__)


class Worker:
    """Settings that are not given come from `config` and the environment."""

    def __init__(
        self,
        state: str | Path,
        *,
        bundle: str | Path | None = None,
        config: Path | None = None,
        kafka: KafkaSettings | None = None,
        http: HttpSettings | None = None,
    ) -> None:
        self.url: str | None = None  # of the dashboard, once it listens
        self._folder = Path(state)
        self._kafka = kafka or KafkaSettings.load(config)
        self._http = http or HttpSettings.load(config)
        self._inputs = InputSettings.load(config)
        self._state = StateSettings.load(config)
        self._alerts = AlertSettings.load(config)
        self._delivery = DeliverySettings.load(config)
        if not self._kafka.inputs:
            raise FengxiangError("The worker has no input. Name a topic in [kafka].")
        self._analyzer = Analyzer.load(bundle)
        self._lanes: dict[TopicPartition, Lane] = {}

    async def run(self) -> None:
        """Works until it is cancelled, and then stops cleanly. It waits out an outage of Kafka."""
        async with AsyncExitStack() as stack:
            store = stack.enter_context(closing(RocksStore(self._folder)))
            Ledger(store, self._state, self._alerts)  # refuses a newer format before anything else
            courier = stack.enter_context(Courier(self._delivery, self._folder))
            executor = stack.enter_context(ThreadPoolExecutor(1, "fengxiang"))
            state = State(store)
            monitor = Monitor(state, self._lanes, self._analyzer)
            stack.callback(asyncio.create_task(monitor.narrate()).cancel)

            def pages() -> web.Application:
                return monitor.mount(create_app(state, self._analyzer, self._folder, self._http))

            self.url = await stack.enter_async_context(_listening(pages, self._http))
            log.info("Dashboard, /healthz, /readyz and /metrics: %s", self.url)
            while True:
                try:
                    await self._session(store, courier, executor, monitor)
                except (Unreachable, *KAFKA_ERRORS) as error:
                    log.warning("%s Trying again.", error if str(error) else repr(error))
                await asyncio.sleep(RETRY_S)

    async def _session(
        self, store: RocksStore, courier: Courier, executor: ThreadPoolExecutor, monitor: Monitor
    ) -> None:
        """One life of the Faust app. It ends only by an exception."""
        kafka, lanes = self._kafka, self._lanes
        failure = asyncio.get_running_loop().create_future()

        def fail(error: BaseException) -> None:
            if not failure.done():
                failure.set_exception(error)

        def new_lane(tp: TopicPartition) -> Lane:
            if tp.topic in kafka.inputs:
                return Analysing(context, tp, judge, monitor)
            new_ledger = partial(Ledger, settings=self._state, alerts=self._alerts)
            return Counting(context, tp, replica, new_ledger, courier.send)

        async def run_faust() -> None:
            try:
                await app.start()
                await app.wait_until_stopped()
                fail(app.crash_reason or RuntimeError("Faust stopped by itself."))
            except Exception as error:
                fail(error)

        async with connect(kafka) as admin:
            partitions = await ensure_topics(admin, _topics(kafka))
            for topic in map(kafka.topic, ("digests", "changelog")):
                if partitions[topic] != 1:
                    raise FengxiangError(f"{topic} must have one partition. Make it again.")
            origin = await asyncio.wait_for(read_origin(kafka), 60)
            replica = Replica(store, self._folder, origin)
            app = build_app(kafka, replica, lanes, new_lane, fail)
            context = Context(kafka, partitions, admin, app.reader, executor, fail)
            judge = Judge(context, self._analyzer, self._inputs, self._alerts.watch_words)
            monitor.heard = lambda: app.reader.heard
            monitor.joined = lambda: app.tables.actives_ready and not app.rebalancing
            log.info("Reading %s from %s", ", ".join(kafka.inputs), kafka.broker)
            running = asyncio.create_task(run_faust())
            try:
                await failure
            finally:
                app.wanted = dict
                app.reader.stop_flow()
                await finish(lanes.values())
                with suppress(TimeoutError):  # with Kafka away, there is nobody to take leave of
                    await asyncio.wait_for(app.stop(), STOP_S)
                running.cancel()
                await asyncio.gather(*(lanes.pop(tp).close() for tp in list(lanes)))


def _topics(kafka: KafkaSettings) -> dict[str, tuple[int, dict[str, str]]]:
    return {
        **{topic: (kafka.partitions, {}) for topic in (*kafka.inputs, kafka.topic("analyses"))},
        **{kafka.topic(role): (1, {}) for role in ("dead-letters", "aggregates", "alerts")},
        kafka.topic("digests"): (1, DIGESTS),
        kafka.topic("changelog"): (1, CHANGELOG),
    }


@asynccontextmanager
async def _listening(
    pages: Callable[[], web.Application], http: HttpSettings
) -> AsyncIterator[str]:
    """Workers on one machine take the default port and those after it."""
    tries = 32 if http.port == HttpSettings().port else 1
    async with AsyncExitStack() as stack:
        for port in range(http.port, http.port + tries):
            try:
                url = await stack.enter_async_context(listening(pages(), replace(http, port=port)))
            except FengxiangError:
                if port == http.port + tries - 1:
                    raise
            else:
                yield url
                return
