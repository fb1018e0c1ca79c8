"""Stage 2, on one worker at a time: digests in; aggregates, closed windows and alerts out."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from zlib import crc32

import msgspec
from aiokafka import TopicPartition

from ..alerts import Alert
from ..state import Commit, Ledger, signal
from ..state.meta import read_meta
from .lane import Context, Lane
from .replica import Replica
from .span import Span
from .transactions import LZ4, Output, Record

encode = msgspec.json.Encoder().encode


class Counting(Lane):
    """The ledger's position among the digests is a row of the table, so the two cannot part."""

    def __init__(
        self,
        context: Context,
        tp: TopicPartition,
        replica: Replica,
        new_ledger: Callable[[], Ledger],
        deliver: Callable[[list[Alert]], None],
    ) -> None:
        super().__init__(context, tp)
        self._replica, self._new_ledger, self._deliver = replica, new_ledger, deliver
        self._changelog = TopicPartition(context.settings.topic("changelog"), 0)

    async def resume(self) -> int:
        await self._catch_up()
        self._ledger = ledger = await self.context.compute(self._new_ledger)
        # A partition holds windows open until it says that it has no backlog.
        idle = dict.fromkeys(meta.sources if (meta := read_meta(self._replica.store)) else (), True)
        for topic in self.context.settings.inputs:
            idle |= {f"{topic}/{n}": False for n in range(self.context.partitions[topic])}
        for source in idle:
            ledger.apply(signal(source, idle[source]))
        return ledger.position

    async def _catch_up(self) -> None:
        """The last owner may have committed after Faust's recovery looked for the end."""
        end = await self.context.consumer.end_offset(self._changelog)
        while self._replica.next < end:
            self.progressed = max(self.progressed, self._replica.progressed)
            await asyncio.sleep(0.05)
        self._replica.save()

    async def process(self, span: Span) -> None:
        if not span.records:
            return
        commits = await self.context.compute(self._count, span)
        while commit := await self.context.compute(next, commits, None):
            if commit.alerts:  # first: the outbox drops repeats, but could not make up a loss
                await self.context.compute(self._deliver, commit.alerts)
            changelog_end, *_ = await self.writer.commit(
                [
                    Output(*self._changelog, commit.changes.items(), LZ4),
                    *self._by_key("aggregates", commit.windows),
                    *self._by_key("alerts", commit.alerts),
                ]
            )
            self._replica.write(commit.changes, changelog_end)
            self.progressed = time.monotonic()

    def _count(self, span: Span) -> Iterator[Commit]:
        for record in span.records:
            self._ledger.apply(record.value, position=record.offset + 1)
        return self._ledger.commits()

    def _by_key(self, role: str, items: Iterable[Any]) -> list[Output]:
        """The versions of one window or alert go to one partition, and so stay in order."""
        topic = self.context.settings.topic(role)
        shares: dict[int, list[Record]] = {}
        for item in items:
            key = item.id.encode()
            partition = crc32(key) % self.context.partitions[topic]
            shares.setdefault(partition, []).append((key, encode(item)))
        return [Output(topic, partition, records) for partition, records in shares.items()]
