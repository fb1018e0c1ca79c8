"""Stage 1, for each input partition: records in; analyses, dead letters and a digest out."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import CoordinatorNotAvailableError
from aiokafka.structs import OffsetAndMetadata

from ...models.errors import FengxiangError
from ..analyzer import Analyzer
from ..reading import InputSettings
from ..records import Analysis, Kind, Message
from ..state import digest, signal
from .feed import to_message
from .lane import Context, Lane
from .monitor import Monitor
from .span import Span
from .threads import Threads
from .transactions import RECORD_BYTES, SNAPPY, Output, Record

BATCH = 2000
BATCH_S = 0.5  # a slow bundle gets smaller batches
IDLE_AFTER_S, IDLE_EVERY_S = 2.0, 5.0
PAYLOAD_BYTES = 100_000  # of a dead letter
DIGEST_BYTES = 4 << 20

log = logging.getLogger(__name__)
encode = msgspec.json.Encoder().encode


@dataclass
class Job:
    analyzer: Analyzer
    inputs: InputSettings
    watch_words: Sequence[str]
    monitor: Monitor


class Analysing(Lane):
    def __init__(self, context: Context, tp: TopicPartition, job: Job) -> None:
        super().__init__(context, tp)
        self._job = job
        self._kind: Kind | None = context.settings.inputs[tp.topic]
        self.limit = 100

    async def resume(self) -> int:
        offsets = await self.context.admin.list_consumer_group_offsets(
            self.context.settings.name, partitions=[self.tp]
        )
        if self.tp not in offsets:  # aiokafka hides the error; "none yet" would be -1
            raise CoordinatorNotAvailableError
        offset, oldest = offsets[self.tp]
        self._committed = max(0, offset)
        self._threads = Threads(self.context.partitions[self.tp.topic])
        self._idle_at = time.monotonic() + IDLE_AFTER_S
        return int(oldest) if oldest.isdecimal() else self._committed

    async def process(self, span: Span) -> None:
        first = span.records[0].offset if span.records else span.end
        if first < span.start:
            log.warning("%s was made anew, and is read from its beginning.", self.source)
            self._committed = 0
            self._threads = Threads(self.context.partitions[self.tp.topic])
        analyses, dead, digests = [], [], []
        if span.records:
            analyses, dead, digests = await self.context.compute(self._analyse, span.records)
            self._idle_at = time.monotonic() + IDLE_AFTER_S
        elif span.lag == 0 and time.monotonic() >= self._idle_at:
            digests = [(None, signal(self.source, idle=True))]
            self._idle_at = time.monotonic() + IDLE_EVERY_S
        if span.end < self._committed or not (dead or digests or span.end > self._committed):
            return

        oldest = self._threads.oldest
        await self.writer.commit(
            [
                self._output("analyses", analyses),
                self._output("dead-letters", dead),
                self._output("digests", digests)._replace(compression=SNAPPY),
            ],
            {self.tp: OffsetAndMetadata(span.end, "" if oldest is None else str(oldest))},
        )
        self._committed = span.end
        if count := len(analyses) + len(dead):
            arrived = span.records[-count].timestamp / 1000
            self._job.monitor.committed(self.tp.topic, len(analyses), len(dead), arrived)

    def _output(self, role: str, records: Sequence[Record]) -> Output:
        topic = self.context.settings.topic(role)
        return Output(topic, self.tp.partition % self.context.partitions[topic], records)

    def _analyse(
        self, records: Sequence[ConsumerRecord]
    ) -> tuple[list[Record], list[Record], list[Record]]:
        began = time.monotonic()
        sources, messages, dead = [], [], []
        for record in records:
            if record.value is None:
                continue  # a compacted topic's deletion is no message
            is_new = record.offset >= self._committed  # the rest only restore the threads
            try:
                message = to_message(record, self._kind, self._job.inputs)
            except Exception as error:
                if is_new:
                    dead.append(_dead_letter(record, error))
                continue
            self._threads.link(message, record.offset)
            if is_new:
                sources.append(record)
                messages.append(message)

        analyses, encoded = [], []
        for record, analysis in zip(sources, self._judge(messages), strict=True):
            if isinstance(analysis, Exception):
                dead.append(_dead_letter(record, analysis))
            elif (
                len(value := encode(analysis)) + len(key := f"{analysis.id}".encode())
                > RECORD_BYTES
            ):
                reason = f"its analysis is over Kafka's limit of {RECORD_BYTES:,} bytes"
                dead.append(_dead_letter(record, FengxiangError(reason)))
            else:
                analyses.append(analysis)
                encoded.append((key, value))
        digests = self._digests(analyses) if analyses else []
        rate = len(records) / max(time.monotonic() - began, 1e-4)
        self.limit = min(BATCH, max(10, int(rate * BATCH_S)))
        return encoded, dead, digests

    def _judge(self, messages: list[Message]) -> Sequence[Analysis | Exception]:
        """A message that breaks the models is found by halving, and costs no other its result."""
        try:
            return self._job.analyzer.analyze_linked(messages)
        except MemoryError:
            raise
        except Exception as error:
            if len(messages) <= 1:
                log.exception("%s: the models failed on a message.", self.source)
                return [error] * len(messages)
        half = len(messages) // 2
        return [*self._judge(messages[:half]), *self._judge(messages[half:])]

    def _digests(self, analyses: list[Analysis]) -> list[Record]:
        value = digest(analyses, source=self.source, watch=self._job.watch_words)
        if len(value) > DIGEST_BYTES and (half := len(analyses) // 2):
            return self._digests(analyses[:half]) + self._digests(analyses[half:])
        return [(None, value)]


def _dead_letter(record: ConsumerRecord, error: Exception) -> Record:
    letter = {
        "reason": (str(error) if isinstance(error, FengxiangError) else ascii(error))[:1000]
        .encode(errors="backslashreplace")
        .decode(),
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "value": (record.value or b"")[:PAYLOAD_BYTES].decode(errors="backslashreplace"),
    }
    return f"{record.topic}-{record.partition}-{record.offset}".encode(), encode(letter)
