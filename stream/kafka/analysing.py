"""Stage 1, for each input partition: records in; analyses, dead letters and a digest out."""

import logging
import time
from collections.abc import Sequence

from aiokafka import TopicPartition
from aiokafka.errors import CoordinatorNotAvailableError
from aiokafka.structs import OffsetAndMetadata

from ..state import signal
from .batch import Batch
from .judge import Judge
from .lane import Context, Lane
from .monitor import Monitor
from .span import Span
from .threads import Threads
from .transactions import SNAPPY, Output, Record

BATCH = 2000
BATCH_S = 0.5  # a slow bundle gets smaller batches
IDLE_AFTER_S, IDLE_EVERY_S = 2.0, 5.0

log = logging.getLogger(__name__)


class Analysing(Lane):
    def __init__(
        self, context: Context, tp: TopicPartition, judge: Judge, monitor: Monitor
    ) -> None:
        super().__init__(context, tp)
        self._judge, self._monitor = judge, monitor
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
        kind = self.context.settings.inputs[self.tp.topic]
        batch = Batch(span.records, self.source, kind, self._threads, self._committed)
        if span.records:
            await self._judge.analyse(batch, self.limit or BATCH)
            self.limit = min(BATCH, max(10, int(batch.rate * BATCH_S)))
            self._idle_at = time.monotonic() + IDLE_AFTER_S
        elif span.lag == 0 and time.monotonic() >= self._idle_at:
            batch.digests.append((None, signal(self.source, idle=True)))
            self._idle_at = time.monotonic() + IDLE_EVERY_S
        if span.end < self._committed or (span.end == self._committed and not batch.digests):
            return

        oldest = self._threads.oldest
        await self.writer.commit(
            [
                self._output("analyses", batch.analyses),
                self._output("dead-letters", batch.dead),
                self._output("digests", batch.digests)._replace(compression=SNAPPY),
            ],
            {self.tp: OffsetAndMetadata(span.end, "" if oldest is None else str(oldest))},
        )
        self._committed = span.end
        if count := len(batch.analyses) + len(batch.dead):
            arrived = span.records[-count].timestamp / 1000
            self._monitor.committed(self.tp.topic, len(batch.analyses), len(batch.dead), arrived)

    def _output(self, role: str, records: Sequence[Record]) -> Output:
        topic = self.context.settings.topic(role)
        return Output(topic, self.tp.partition % self.context.partitions[topic], records)
