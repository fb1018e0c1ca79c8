"""A worker's copy of the aggregates: RocksDB, kept in step with the changelog topic."""

import logging
import time
import uuid
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from ...models.errors import FengxiangError
from ..state import RocksStore
from ..state.store import WORKER_KEY, Changes
from .settings import KafkaSettings
from .span import Span

FORMAT = 1
ORIGIN = b"\xfforigin/"  # begins the key of the changelog's first record
HELD_BYTES = 32 << 20
TOMBSTONE_S = 3 * 86_400  # how long the changelog remembers a deletion

log = logging.getLogger(__name__)


class Origin(msgspec.Struct):
    """Tells one changelog from another of the same name."""

    format: int
    id: str


class Bookmark(msgspec.Struct):
    origin: str
    next: int = 0
    written: float = 0.0  # when the last record that was applied went into the changelog


class Replica:
    def __init__(self, store: RocksStore, folder: Path, origin: Origin) -> None:
        self.store = store
        saved = store.get(WORKER_KEY)
        mark = msgspec.json.decode(saved, type=Bookmark) if saved else None
        if next(self.rows(), None) is None:
            mark = Bookmark(origin.id)
        elif mark is None or mark.origin != origin.id:
            raise FengxiangError(
                f"{folder} holds the counts of a replay or of another Kafka cluster. "
                "Give the worker an empty folder: it fills it from the changelog."
            )
        elif time.time() - mark.written > TOMBSTONE_S - 3600:
            log.warning("%s may have missed deletions, and is built again from Kafka.", folder)
            # The bookmark stays stale until the last row has gone, so a kill here does no harm.
            while keys := [key for key, _ in islice(self.rows(), 10_000)]:
                store.write(dict.fromkeys(keys))
            mark = Bookmark(origin.id)
        self._mark = mark
        self._held: Changes = {}
        self._held_bytes = 0
        self.save()

    @property
    def next(self) -> int:
        """The first offset of the changelog that has not been taken in."""
        return self._mark.next

    def rows(self) -> Iterator[tuple[bytes, bytes]]:
        return self.store.scan(b"", WORKER_KEY)

    def follow(self, span: Span) -> None:
        """A fetch may end inside a change set. Queries should not see half of one."""
        if span.end < span.start:
            raise FengxiangError("The changelog topic has lost its end. Use an empty state folder.")
        for record in span.records:
            if record.offset >= self.next and record.key and not record.key.startswith(ORIGIN):
                self._held[record.key] = record.value
                self._held_bytes += len(record.value or b"") + 100
                self._mark.written = record.timestamp / 1000
        self._mark.next = max(self.next, span.end)
        if not span.lag or self._held_bytes > HELD_BYTES:
            self.save()

    def write(self, changes: Changes, end: int) -> None:
        """Our own change set, which ends at `end`. After a freeze, later ones may be in already."""
        if end > self.next:
            self._held |= changes
            self._mark.next, self._mark.written = end, time.time()
            self.save()

    def save(self) -> None:
        self.store.write(self._held | {WORKER_KEY: msgspec.json.encode(self._mark)})
        self._held, self._held_bytes = {}, 0
        self.progressed = time.monotonic()


async def read_origin(settings: KafkaSettings) -> Origin:
    """The changelog's first record. Workers that race to write it all read the winner's."""
    tp = TopicPartition(settings.topic("changelog"), 0)
    async with AIOKafkaConsumer(**settings.connection(), fetch_max_wait_ms=50) as consumer:
        consumer.assign([tp])
        if (await consumer.end_offsets([tp]))[tp] == 0:
            origin = Origin(FORMAT, uuid.uuid4().hex)
            async with AIOKafkaProducer(**settings.connection(), acks="all") as producer:
                key = ORIGIN + origin.id.encode()  # unique, so that compaction keeps it
                await producer.send_and_wait(tp.topic, msgspec.json.encode(origin), key, 0)
        trimmed = (await consumer.beginning_offsets([tp]))[tp] > 0
        consumer.seek(tp, 0)
        first = None if trimmed else await consumer.getone()
    if first is None or not (first.key or b"").startswith(ORIGIN):
        raise FengxiangError(
            f"{tp.topic} has lost its beginning, or is not a changelog. It needs "
            "cleanup.policy=compact. Set another name in [kafka] to count afresh."
        )
    origin = msgspec.json.decode(first.value or b"", type=Origin)
    if origin.format > FORMAT:
        raise FengxiangError(
            f"{tp.topic} has format {origin.format}, and this version reads {FORMAT}. "
            "Upgrade Fengxiang."
        )
    return origin
