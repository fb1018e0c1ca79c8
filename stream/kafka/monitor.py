"""A worker's health: /healthz, /readyz, /metrics and the log."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Mapping

from aiohttp import web
from aiokafka import TopicPartition
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric

from ..analyzer import Analyzer
from ..state import State
from .lane import Lane

SILENT_S = 10
STUCK_S = 120
LATENCIES_S = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600)
TOTALS = {
    "messages": "Messages counted",
    "duplicates": "Messages left out of the counts for a repeated id",
    "late": "Messages counted after their window had closed",
    "expired": "Messages too old to be counted",
}

log = logging.getLogger(__name__)


class Monitor:
    def __init__(
        self, state: State, lanes: Mapping[TopicPartition, Lane], analyzer: Analyzer
    ) -> None:
        self._state, self._lanes, self._analyzer = state, lanes, analyzer
        self._unlogged_dead = 0
        self._started = time.time()
        self.heard: Callable[[], float] = lambda: 0.0  # when the broker last answered
        self.joined: Callable[[], bool] = lambda: False

        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)  # type: ignore[arg-type]
        self._analysed = Counter(
            "fengxiang_analysed", "Analyses committed by this worker", ["topic"], registry=registry
        )
        self._dead = Counter(
            "fengxiang_dead_letters", "Dead letters from this worker", ["topic"], registry=registry
        )
        self._latency = Histogram(
            "fengxiang_latency_seconds",
            "From the Kafka timestamp of a batch's first record to its commit",
            buckets=LATENCIES_S,
            registry=registry,
        )

    def committed(self, topic: str, analyses: int, dead: int, arrived: float) -> None:
        self._analysed.labels(topic).inc(analyses)
        self._dead.labels(topic).inc(dead)
        self._unlogged_dead += dead
        self._latency.observe(max(0, time.time() - arrived))

    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "fengxiang_lag", "Offsets not yet read", labels=["topic", "partition"]
        )
        for tp, lane in list(self._lanes.items()):
            lag.add_metric([tp.topic, str(tp.partition)], lane.lag)
        yield lag
        yield InfoMetricFamily(
            "fengxiang_bundle", "The bundle being served", {"version": self._analyzer.version}
        )
        stats = self._state.stats()
        for name, meaning in TOTALS.items():
            yield CounterMetricFamily(
                f"fengxiang_cluster_{name}", f"{meaning}, by all workers", getattr(stats, name)
            )
        drift = GaugeMetricFamily(
            "fengxiang_cluster_drift", "Drift counts, over the days retained", labels=["count"]
        )
        for key, count in self._state.totals("drift").items():
            drift.add_metric([key], count)
        yield drift

    async def narrate(self) -> None:
        """Logs each change of health or of partitions, and new dead letters once a minute."""
        said, dead_due = "", 0.0
        while True:
            await asyncio.sleep(1)
            if problems := self.unready():
                level, news = logging.WARNING if said else logging.INFO, "Not ready"
            else:
                owned = ", ".join(sorted(lane.source for lane in self._lanes.values()))
                level, news = logging.INFO, f"Ready, with {owned or 'no partition'}"
            if news != said:
                log.log(level, "%s.", ": ".join([said := news, *problems[:1]]))
            if self._unlogged_dead and time.monotonic() >= dead_due:
                log.warning("New dead letters: %d. Each gives its reason.", self._unlogged_dead)
                self._unlogged_dead, dead_due = 0, time.monotonic() + 60

    def stuck(self) -> list[str]:
        now = time.monotonic()
        return self._silence(STUCK_S, self._started) + [
            f"{lane.source} has not moved for {now - lane.progressed:.0f} s"
            for lane in self._lanes.values()
            if now - lane.progressed > STUCK_S
        ]

    def unready(self) -> list[str]:
        return [
            *([] if self.joined() else ["joining the group, or restoring the aggregates"]),
            *(self.stuck() or self._silence(SILENT_S, 0)),
            *(f"{lane.source} is not open" for lane in self._lanes.values() if lane.next is None),
        ]

    def _silence(self, limit_s: float, since: float) -> list[str]:
        silent = time.time() - max(self.heard(), since) > limit_s
        return [f"no answer from Kafka in the last {limit_s} s"] if silent else []

    def mount(self, app: web.Application) -> web.Application:
        async def healthz(_: web.Request) -> web.Response:
            return _verdict(self.stuck())

        async def readyz(_: web.Request) -> web.Response:
            return _verdict(self.unready())

        async def metrics(_: web.Request) -> web.Response:
            body = await asyncio.to_thread(generate_latest, self._registry)
            return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

        app.add_routes(web.get(f"/{view.__name__}", view) for view in (healthz, readyz, metrics))
        return app


def _verdict(problems: list[str]) -> web.Response:
    return web.Response(text="\n".join(problems or ["ok"]) + "\n", status=503 if problems else 200)
