"""The life of one owned partition: fence, resume, process, and start over after a Kafka error."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, TypeVar

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from .cluster import KAFKA_ERRORS
from .internals import Consumer
from .settings import KafkaSettings
from .span import Span
from .transactions import Writer

RETRY_S = 1.0

log = logging.getLogger(__name__)

T = TypeVar("T")


@dataclass
class Context:
    """What the lanes of a worker share."""

    settings: KafkaSettings
    partitions: dict[str, int]
    admin: AIOKafkaAdminClient
    consumer: Consumer
    executor: Executor
    fail: Callable[[BaseException], None]

    async def compute(self, function: Callable[..., T], *arguments: Any) -> T:
        """Off the event loop, which may be a host program's."""
        return await asyncio.get_running_loop().run_in_executor(self.executor, function, *arguments)


class Lane(ABC):
    """Exactness rests on the fence alone, not on who the group thinks the owner is."""

    limit: int | None = None  # the most records in a span

    def __init__(self, context: Context, tp: TopicPartition) -> None:
        self.context, self.tp = context, tp
        self.source = f"{tp.topic}/{tp.partition}"
        self.next: int | None = None  # the offset to read from; None while not open
        self.lag = 0
        self.progressed = time.monotonic()
        self._busy = asyncio.Lock()
        self._broken = asyncio.Event()
        self._task = asyncio.create_task(self._stay_open())

    @abstractmethod
    async def resume(self) -> int:
        """Forgets all that is in memory, and returns the offset to read from."""

    @abstractmethod
    async def process(self, span: Span) -> None: ...

    async def _stay_open(self) -> None:
        while True:
            self.writer = Writer(self.context.settings, self.tp)
            try:
                await self.writer.fence()  # first: only then is the committed state final
                start = await self.resume()
                if 0 < start < (first := await self.context.consumer.first_offset(self.tp)):
                    log.warning(
                        "%s: Kafka has deleted offsets %d to %d.", self.source, start, first
                    )
                self._broken.clear()
                self.next = start
                await self._broken.wait()
            except KAFKA_ERRORS as error:
                log.warning("%s cannot start yet: %r", self.source, error)
            except Exception as error:
                return self.context.fail(error)
            finally:
                self.next = None
                await self.writer.close()
            await asyncio.sleep(RETRY_S)  # time to learn that the partition has moved

    async def handle(self, span: Span) -> None:
        async with self._busy:
            if span.start != self.next:
                return  # fetched twice, or before the lane started over
            try:
                await self.process(span)
            except KAFKA_ERRORS as error:
                log.warning("%s starts over from its last commit: %r", self.source, error)
                self.next = None
                self._broken.set()
            except Exception as error:
                self.next = None
                self.context.fail(error)
            else:
                self.next, self.lag = span.end, span.lag or 0
                self.progressed = time.monotonic()

    async def finish(self) -> None:
        """Waits for the span in hand, so that a hand-over leaves no aborted records behind."""
        async with self._busy:
            pass

    async def close(self) -> None:
        self.next = None
        self._task.cancel()
        await asyncio.wait([self._task])
