"""Messages into an input topic, and a record of one back into a message."""

import asyncio
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache

import msgspec
from aiokafka import AIOKafkaProducer, ConsumerRecord
from aiokafka.partitioner import DefaultPartitioner

from ..parents import CAPACITY, Parents
from ..reading import BadRow, InputSettings, parse_payload
from ..records import BEIJING, Kind, Message
from .cluster import connect, ensure_topics, explained
from .settings import KafkaSettings, check_topic
from .transactions import RECORD_BYTES, TIMEOUT_S, Output, send

PUBLISHED = (("fengxiang", b"1"),)  # marks a message that has been through the reader already

_PLAIN = InputSettings()
_decode = msgspec.json.Decoder(Message).decode


def to_message(record: ConsumerRecord, kind: Kind | None, settings: InputSettings) -> Message:
    """Whoever reads a record, and whenever, gets the same id and time."""
    value = record.value or b""
    message = _published(value) if record.headers == PUBLISHED else None
    if not (message and message.id and message.time and message.time.tzinfo):
        message = parse_payload(
            value,
            time=_arrival(max(0, record.timestamp) // 1000),
            fallback_id=f"{record.topic}-{record.partition}-{record.offset}",
            settings=_PLAIN if message else settings,
        )
    message.kind = message.kind or kind
    return message


def _published(value: bytes) -> Message | None:
    try:
        return _decode(value)
    except ValueError:  # something between has changed the value and kept the header
        return None


@lru_cache(maxsize=64)
def _arrival(second: int) -> datetime:
    return datetime.fromtimestamp(second, BEIJING)


def publish(
    batches: Iterable[Sequence[Message]],
    topic: str,
    settings: KafkaSettings,
    on_bad: Callable[[BadRow], None],
) -> int:
    """Returns how many messages Kafka has acknowledged. A thread stays in one partition."""
    check_topic(topic)
    with explained(settings):
        return asyncio.run(_publish(iter(batches), topic, settings, on_bad))


async def _publish(
    batches: Iterator[Sequence[Message]],
    topic: str,
    settings: KafkaSettings,
    on_bad: Callable[[BadRow], None],
) -> int:
    async with connect(settings) as admin:
        counts = await ensure_topics(admin, {topic: (settings.partitions, {})})
    place, parents, seen, sent = _Placer(counts[topic]), Parents(), 0, 0
    producer = AIOKafkaProducer(enable_idempotence=True, **settings.connection())
    try:
        await producer.start()
        while (batch := await asyncio.to_thread(next, batches, None)) is not None:
            shares = defaultdict(list)
            for message in parents.link(batch):  # as `replay` would, across all partitions
                seen += 1
                fields = msgspec.structs.asdict(message)
                value = msgspec.json.encode({k: v for k, v in fields.items() if v is not None})
                key = message.id.encode() if message.id else None
                if len(value) + len(key or b"") > RECORD_BYTES:
                    reason = f"the message is over Kafka's limit of {RECORD_BYTES:,} bytes"
                    on_bad(BadRow(f"The input of {topic}", seen, reason))
                else:
                    shares[place(message)].append((key, value))
            outputs = [Output(topic, *share, headers=PUBLISHED) for share in shares.items()]
            sends = [send(producer, output, transactional=False) for output in outputs]
            await asyncio.wait_for(asyncio.gather(*sends), TIMEOUT_S)
            sent += sum(map(len, shares.values()))
    finally:
        await asyncio.wait_for(producer.stop(), 5)
    return sent


class _Placer:
    """A post goes where Kafka's clients would send its id as a key, and its replies follow it."""

    def __init__(self, partitions: int) -> None:
        self._all = list(range(partitions))
        self._hash = DefaultPartitioner()
        self._placed: OrderedDict[str | None, int] = OrderedDict()

    def __call__(self, message: Message) -> int:
        key = message.parent_id or message.id
        partition = self._placed.get(key)
        if partition is None:
            partition = self._hash(key.encode() if key else None, self._all, self._all)
        if message.parent_id and message.id:
            self._placed[message.id] = partition
            if len(self._placed) > 4 * CAPACITY:
                self._placed.popitem(last=False)
        return partition
