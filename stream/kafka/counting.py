"""Stage 2, on one worker at a time: digests in; aggregates, closed windows and alerts out."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any
from zlib import crc32

import msgspec
from aiokafka import TopicPartition

from ..alerts import Alert
from ..state import Ledger, Store, Window, signal
from ..state.meta import read_meta
from .draft import Draft
from .lane import Context, Lane
from .replica import Replica
from .span import Span
from .transactions import SNAPPY, Output, Record

STEP_BYTES, STEP_RECORDS = 8 << 20, 5000

encode = msgspec.json.Encoder().encode


class Counting(Lane):
    """The ledger's position among the digests is a row of the table, so the two cannot part."""

    def __init__(
        self,
        context: Context,
        tp: TopicPartition,
        replica: Replica,
        new_ledger: Callable[[Store], Ledger],
        deliver: Callable[[list[Alert]], None],
    ) -> None:
        super().__init__(context, tp)
        self._replica, self._new_ledger, self._deliver = replica, new_ledger, deliver
        self._changelog = TopicPartition(context.settings.topic("changelog"), 0)

    async def resume(self) -> int:
        await self._catch_up()
        self._draft = Draft(self._replica.store)
        self._ledger = ledger = await self.context.compute(self._new_ledger, self._draft)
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
        steps = self._steps(span)
        while step := await self.context.compute(lambda: next(steps, None)):
            changelog_end, *_ = await self.writer.commit(step)
            self._replica.write(self._draft.changes, changelog_end)
            self._draft.clear()
            self.progressed = time.monotonic()

    def _steps(self, span: Span) -> Iterator[list[Output]]:
        """The outputs of each transaction. It takes a backlog to need more than one."""
        for record in span.records:
            self._ledger.apply(record.value or b"", position=record.offset + 1)
        windows, alerts = [], []
        for commit in self._ledger.commits():
            self._draft.write(commit.changes)
            windows += commit.windows
            alerts += commit.alerts
            if self._draft.bytes > STEP_BYTES or len(windows) + len(alerts) > STEP_RECORDS:
                yield self._outputs(windows, alerts)
                windows, alerts = [], []
        if self._draft.changes:
            yield self._outputs(windows, alerts)

    def _outputs(self, windows: list[Window], alerts: list[Alert]) -> list[Output]:
        self._deliver(alerts)  # before the commit: the outbox drops repeats, but a loss would stay
        return [
            Output(*self._changelog, self._draft.changes.items(), SNAPPY),
            *self._by_key("aggregates", windows),
            *self._by_key("alerts", alerts),
        ]

    def _by_key(self, role: str, items: Iterable[Any]) -> list[Output]:
        """The versions of one window or alert go to one partition, and so stay in order."""
        topic = self.context.settings.topic(role)
        shares: dict[int, list[Record]] = {}
        for item in items:
            key = item.id.encode()
            partition = crc32(key) % self.context.partitions[topic]
            shares.setdefault(partition, []).append((key, encode(item)))
        return [Output(topic, partition, records) for partition, records in shares.items()]
