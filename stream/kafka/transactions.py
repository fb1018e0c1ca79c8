"""Writing records in batches, and all or none of them."""

import asyncio
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import IllegalOperation, KafkaError
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.structs import OffsetAndMetadata

from .settings import KafkaSettings

RECORD_BYTES = 1_000_000  # under Kafka's default limit for a batch
TIMEOUT_S = 60
UNCOMPRESSED, SNAPPY = 0, 2  # aiokafka runs lz4 at a level ten times as slow

Record = tuple[bytes | None, bytes | None]


class Output(NamedTuple):
    topic: str
    partition: int
    records: Iterable[Record]
    compression: int = UNCOMPRESSED  # every client can read that
    headers: Sequence[tuple[str, bytes]] = ()


async def send(producer: AIOKafkaProducer, output: Output, *, transactional: bool) -> int:
    """Waits for every acknowledgement, and returns the offset after the last record."""
    records, headers = iter(output.records), list(output.headers)
    record, end = next(records, None), 0
    while record:
        batch = BatchBuilder(RECORD_BYTES, output.compression, is_transactional=transactional)
        # Records are stamped now: by an old event time, retention would delete them at once.
        now = int(time.time() * 1000)
        while record and batch.append(
            timestamp=now, key=record[0], value=record[1], headers=headers
        ):
            record = next(records, None)
        written = await (await producer.send_batch(batch, output.topic, partition=output.partition))
        end = written.offset + batch.record_count()
    return end


class Writer:
    """The only writer on behalf of one source partition, until another calls `fence`."""

    def __init__(self, settings: KafkaSettings, source: TopicPartition) -> None:
        self._group = settings.name
        self._producer = AIOKafkaProducer(
            transactional_id=f"{settings.name}/{source.topic}/{source.partition}",
            transaction_timeout_ms=TIMEOUT_S * 1000,
            retry_backoff_ms=10,  # a transaction often has to wait for the last one to end
            **settings.connection(),
        )

    async def fence(self) -> None:
        """Settles the last writer's open transaction, and makes Kafka refuse it from now on."""
        await asyncio.wait_for(self._producer.start(), TIMEOUT_S)

    async def commit(
        self,
        outputs: Sequence[Output],
        offsets: Mapping[TopicPartition, OffsetAndMetadata] | None = None,
    ) -> list[int]:
        """Returns where each output ends. After an error, only a new writer knows the outcome."""
        producer = self._producer
        try:
            async with asyncio.timeout(TIMEOUT_S):
                await producer.begin_transaction()
                steps: list = [send(producer, output, transactional=True) for output in outputs]
                if offsets:
                    steps.append(producer.send_offsets_to_transaction(offsets, self._group))
                ends = await _all(steps)  # aiokafka would commit even if a batch had been lost
                await producer.commit_transaction()
        except (AssertionError, IllegalOperation) as error:  # aiokafka's, for a failed producer
            raise KafkaError(error) from error
        return ends

    async def close(self) -> None:
        """With Kafka away, it finishes in the background."""
        stopping = asyncio.ensure_future(self._producer.stop())
        await asyncio.wait([stopping], timeout=2)


async def _all(steps: list) -> list:
    tasks = [asyncio.ensure_future(step) for step in steps]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
