"""Every use of the private names of Faust, which is pinned. Each is in a test.

Faust hands out one record at a time, may drop or repeat some around a rebalance, and commits past
errors. Here an event is a whole `Span`, and each fetch starts where the partition's reader says
that it stands. So what Faust drops is fetched again, and Faust has nothing to commit.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, cast

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from faust.exceptions import ConsumerNotStarted
from faust.stores.base import SerializedStore
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, EventT
from faust.types.tuples import ConsumerMessage
from mode import Service
from mode.threads import WorkerThread

from .cluster import KAFKA_ERRORS
from .fetching import Fetching, Wanted
from .replica import Replica

ROUND_S = 0.04  # a transaction costs as much as a hundred messages, so let some gather
MARKER_S = 0.005  # a transaction shows a moment after its commit is acknowledged
TICK_S = 1.0  # how often a quiet partition gets an empty span

log = logging.getLogger(__name__)


class App(faust.App):
    """An app whose events are spans. `wanted` says which to fetch; `settle` that one is done."""

    wanted: Callable[[], Wanted]

    class BootStrategy(faust.App.BootStrategy):
        enable_kafka_producer = False  # its sends cannot join our transactions

    @property
    def reader(self) -> "Consumer":
        return cast(Consumer, self.consumer)

    def _new_transport(self) -> driver.Transport:
        return Transport(self.conf.broker_consumer, self)

    async def on_first_start(self) -> None:
        """Faust would make folders that it never uses."""


class Spans(faust.Schema):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class Consumer(driver.Consumer):
    app: Any
    _thread: "Thread"  # type: ignore[assignment]
    heard = 0.0  # when a broker last answered a fetch, by the wall clock

    def __post_init__(self) -> None:
        self._unsettled: set[TopicPartition] = set()
        self._settled = asyncio.Event()
        self._ticked = 0.0

    def _new_consumer_thread(self) -> "Thread":
        return Thread(self, loop=self.loop, beacon=self.beacon)

    def _in_thread(self, call: Coroutine[Any, Any, Any]) -> asyncio.Future:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._thread.thread_loop))

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, ConsumerMessage]]:
        """One round. The next waits for it, which is all the back-pressure that is needed."""
        if not self.flow_active:
            await self.wait(self.can_resume_flow)  # type: ignore[arg-type]
        began, generation = time.monotonic(), self.app.consumer_generation_id
        try:
            spans = await self._in_thread(self._thread.fetching.spans(self.app.wanted()))
        except errors.KafkaError as error:
            log.warning("A fetch failed, and will be tried again: %r", error)
            await self.sleep(1)
            return
        self.heard = self._thread.fetching.heard
        if began - self._ticked >= TICK_S:
            self._ticked = began
        else:
            spans = {tp: span for tp, span in spans.items() if span.end != span.start}
        backlog = any(span.lag and span.records for span in spans.values())
        self._settled.clear()
        self._unsettled.clear()
        for tp, span in spans.items():
            if not self.flow_active or generation != self.app.consumer_generation_id:
                return
            if span.end == span.start and self._is_changelog_tp(TP(*tp)):
                continue
            self._read_offset.clear()  # or Faust would drop a span that is read a second time
            self._unsettled.add(tp)
            yield TP(*tp), _event(tp, span, generation)
        if self._unsettled:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settled.wait(), 10)
        if not backlog:
            await asyncio.sleep(max(MARKER_S, began + ROUND_S - time.monotonic()))

    def settle(self, tp: TopicPartition) -> None:
        self._unsettled.discard(tp)
        if not self._unsettled:
            self._settled.set()

    def resume_flow(self) -> None:
        super().resume_flow()
        self._settled.set()  # Faust has just emptied its queues

    async def seek_to_committed(self) -> Mapping[TP, int]:
        return {}

    async def seek_wait(self, partitions: Mapping[TP, int]) -> None:
        """Only `Fetching` moves a position."""

    async def end_offset(self, tp: TopicPartition) -> int:
        return (await self._in_thread(self._client.end_offsets([tp])))[tp]

    async def first_offset(self, tp: TopicPartition) -> int:
        return (await self._in_thread(self._client.beginning_offsets([tp])))[tp]

    async def highwaters(self, *partitions: TP) -> Mapping[TP, int]:
        """An error here would end Faust's recovery for good. Without an answer it just goes on."""
        with suppress(*KAFKA_ERRORS):
            async with asyncio.timeout(10):
                return {tp: await self.end_offset(TopicPartition(*tp)) for tp in partitions}
        return {}

    async def earliest_offsets(self, *partitions: TP) -> Mapping[TP, int]:
        return dict.fromkeys(partitions, 0)  # the changelog is compacted, never trimmed

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would warn that it never commits."""

    @property
    def _client(self) -> AIOKafkaConsumer:
        return self._thread._ensure_consumer()

    @Service.task
    async def _watchdog(self) -> None:
        """aiokafka's coordinator stops at an error until someone collects it. Faust never does."""
        while not self.should_stop:
            with suppress(ConsumerNotStarted):
                await self._in_thread(_collect_error(self._client))
            await self.sleep(1)


class Thread(driver.AIOKafkaConsumerThread):
    class Worker(WorkerThread):
        def start(self) -> None:
            self.daemon = True  # or with Kafka away, the process could never exit
            super().start()

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer

    async def on_start(self) -> None:
        await super().on_start()
        self.fetching = Fetching(self._consumer)


class Transport(driver.Transport):
    Consumer = Consumer


def _event(tp: TopicPartition, span: Any, generation: int) -> ConsumerMessage:
    last = span.end - 1  # perhaps a transaction marker, which Faust's recovery would wait for
    return ConsumerMessage(
        *tp, last, time.time(), 0, None, None, span, None, 0, 0, generation_id=generation
    )


async def _collect_error(consumer: Any) -> None:
    if coordinator := consumer._coordinator:
        try:
            coordinator.check_errors()
        except errors.KafkaError as error:
            denied = (errors.GroupAuthorizationFailedError, errors.InvalidSessionTimeoutError)
            if coordinator._coordination_task.done() or isinstance(error, denied):
                raise
            log.warning("The group coordinator failed, and will be tried again: %r", error)


class Tables(TableManager):
    async def sleep(self, *_: Any, **__: Any) -> None:
        """Faust waits a second at its start for more tables to be declared."""


class Table(faust.GlobalTable):
    """The aggregates, on every worker. Rows change through the changelog alone."""

    def _changelog_topic_name(self) -> str:
        return self.changelog_topic.get_topic_name()

    def _new_store(self) -> "Store":
        return Store("rocksdb://", self.app, self, key_serializer="raw", value_serializer="raw")


class Store(SerializedStore):
    """Faust's view of the state folder's RocksDB, which queries open too."""

    @property
    def _replica(self) -> Replica:
        return self.table.options["replica"]  # type: ignore[index]

    def persisted_offset(self, tp: TP) -> int:
        return self._replica.next - 1

    def apply_changelog_batch(self, batch: Iterable[EventT], to_key: Any, to_value: Any) -> None:
        for event in batch:
            self.table.options["on_span"](event.message.value)  # type: ignore[index]

    def _get(self, key: bytes) -> bytes | None:
        return self._replica.store.get(key)

    def _contains(self, key: bytes) -> bool:
        return self._get(key) is not None

    def _iteritems(self) -> Iterator[tuple[bytes, bytes]]:
        return self._replica.rows()

    def _iterkeys(self) -> Iterator[bytes]:
        return (key for key, _ in self._iteritems())

    def _itervalues(self) -> Iterator[bytes]:
        return (value for _, value in self._iteritems())

    def _size(self) -> int:
        return sum(1 for _ in self._iteritems())

    def _refuse(self, *_: Any) -> None:
        raise TypeError("This table is for reading: the ledger and the changelog keep it.")

    _set = _del = _clear = reset_state = _refuse  # type: ignore[assignment]
    backup_partition = restore_backup = _refuse  # type: ignore[assignment]
