"""The messages of a stretch of time, read back from an input topic."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from datetime import datetime

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from ...models.errors import FengxiangError
from ..parents import Parents
from ..reading import BadRow, InputSettings
from ..records import Message
from .cluster import connect, explained, partition_counts
from .feed import to_message
from .settings import KafkaSettings
from .transactions import TIMEOUT_S


def read_topic(
    settings: KafkaSettings,
    topic: str,
    start: datetime | None = None,
    end: datetime | None = None,
    input_settings: InputSettings | None = None,
    on_bad: Callable[[BadRow], None] | None = None,
) -> Iterator[Message]:
    """The messages whose own time is in [start, end), a partition at a time, with parents' texts.

    It joins no consumer group. An unreadable record goes to `on_bad`, or raises without one.
    """
    kind, parents = settings.inputs.get(topic), Parents()
    inputs = input_settings or InputSettings()
    batches = _batches(settings, topic, start)

    async def fetch() -> list[ConsumerRecord] | None:
        return await asyncio.wait_for(anext(batches, None), TIMEOUT_S)

    def readable(records: list[ConsumerRecord]) -> Iterator[Message]:
        for record in records:
            try:
                yield to_message(record, kind, inputs)
            except FengxiangError as error:
                row = BadRow(f"{topic}/{record.partition}", record.offset, str(error))
                if on_bad is None:
                    raise FengxiangError(str(row)) from None
                on_bad(row)

    with explained(settings), asyncio.Runner() as runner:
        try:
            while (records := runner.run(fetch())) is not None:
                for message in parents.link(readable(records)):
                    time = message.time
                    if time and (not start or start <= time) and (not end or time < end):
                        yield message
        finally:
            runner.get_loop().run_until_complete(batches.aclose())


async def _batches(
    settings: KafkaSettings, topic: str, start: datetime | None
) -> AsyncGenerator[list[ConsumerRecord], None]:
    async with connect(settings) as admin:
        if not (count := (await partition_counts(admin)).get(topic)):
            raise FengxiangError(f"Kafka at {settings.broker} has no topic {topic!r}.")
    async with AIOKafkaConsumer(
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        fetch_max_wait_ms=50,
        **settings.connection(),
    ) as consumer:
        for tp in (TopicPartition(topic, partition) for partition in range(count)):
            consumer.assign([tp])
            end = (await consumer.end_offsets([tp]))[tp]
            if start:  # a message reaches Kafka after it is written; a day allows for wrong zones
                since = max(0, int(start.timestamp() - 86_400) * 1000)
                found = (await consumer.offsets_for_times({tp: since}))[tp]
                consumer.seek(tp, found.offset if found else end)
            while await consumer.position(tp) < end:
                if records := (await consumer.getmany(tp, timeout_ms=500)).get(tp):
                    yield [r for r in records if r.offset < end and r.value is not None]
