"""The models of a worker, shared by its partitions."""

import logging
import time
from collections import deque
from collections.abc import Sequence
from itertools import islice

from ..analyzer import Analyzer
from ..reading import InputSettings
from ..records import Analysis, Message
from .batch import Batch
from .lane import Context

TOGETHER = 500  # records; a call of the models costs as much as a few dozen messages
CHARACTERS = 100_000  # in one call, which takes some 200 bytes of memory for each

log = logging.getLogger(__name__)


class Judge:
    """Small batches that are waiting at the same time go through the models in one call."""

    def __init__(
        self, context: Context, analyzer: Analyzer, inputs: InputSettings, watch: Sequence[str]
    ) -> None:
        self._context, self._analyzer, self._inputs, self._watch = context, analyzer, inputs, watch
        self._waiting: deque[Batch] = deque()

    async def analyse(self, batch: Batch, limit: int) -> None:
        """`limit` is how many records the models can be given without holding the worker up."""
        self._waiting.append(batch)
        await self._context.compute(self._work_until, batch, min(limit, TOGETHER))
        if not batch.rate:
            raise RuntimeError("A batch was lost with the one that it was analysed with.")

    def _work_until(self, done: Batch, room: int) -> None:
        while self._waiting and not done.rate:
            self._take(room)

    def _take(self, room: int) -> None:
        batches = [self._waiting.popleft()]
        size = len(batches[0].records)
        while self._waiting and size + len(self._waiting[0].records) <= room:
            batches.append(self._waiting.popleft())
            size += len(batches[-1].records)
        began = time.monotonic()
        shares = [each.read(self._inputs) for each in batches]
        results = iter(self._judge([message for share in shares for message in share]))
        for each, share in zip(batches, shares, strict=True):
            each.write(islice(results, len(share)), self._watch)
        for each in batches:
            each.rate = size / max(time.monotonic() - began, 1e-4)

    def _judge(self, messages: list[Message]) -> Sequence[Analysis | Exception]:
        """A message that breaks the models is found by halving, and costs no other its result."""
        try:
            if len(messages) <= 1 or sum(len(m.text) for m in messages) <= CHARACTERS:
                return self._analyzer.analyze_linked(messages)
        except MemoryError:
            raise
        except Exception as error:
            if len(messages) <= 1:
                log.exception("The models failed on a message.")
                return [error] * len(messages)
        half = len(messages) // 2
        return [*self._judge(messages[:half]), *self._judge(messages[half:])]
