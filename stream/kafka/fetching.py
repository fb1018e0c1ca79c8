"""Fetching spans, with every use of aiokafka's private names that this takes.

aiokafka fetches in the background, so what it hands out is a round old, and its long poll for a
quiet partition holds up the busy ones. Here a round asks each broker once, and waits for no data.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.protocol.fetch import FetchRequest

from .span import Span

INPUT_BYTES = 1_100_000  # a batch that is larger is sent only when its partition is asked first
ANSWER_BYTES = 4 << 20  # aiokafka copies an answer three times
ANSWER_S = 1.0  # a slower broker's records go to a later round

Wanted = Mapping[TopicPartition, tuple[int, int | None]]  # the offset, and an input's most records


class Fetching:
    """Takes over a consumer that has started, and is used on that consumer's thread."""

    def __init__(self, consumer: Any) -> None:
        self._consumer, self._fetcher = consumer, consumer._fetcher
        self._plan = plan = self._fetcher._get_actions_per_node
        self._fetcher._get_actions_per_node = lambda assignment: ([], *plan(assignment)[1:])
        self._fetcher._prefetch_backoff = 0
        self._asked: dict[int, asyncio.Task] = {}  # by broker
        self._ends: dict[object, int] = {}  # of the last spans; aiokafka may since have skipped on
        self.heard = 0.0  # when a broker last answered, by the wall clock

    async def spans(self, wanted: Wanted) -> dict[TopicPartition, Span]:
        last_ends, self._ends = self._ends, {}
        subscription = self._consumer._subscription.subscription
        assignment = subscription and subscription.assignment
        states = {
            tp: assignment.state_value(tp) for tp in wanted if assignment and tp in assignment.tps
        }
        if not states:
            return {}
        for tp, state in states.items():
            if last_ends.get(state) != wanted[tp][0]:
                self._consumer.seek(tp, wanted[tp][0])
        await self._ask(assignment, wanted)

        records: dict[TopicPartition, list[ConsumerRecord]] = {}
        behind = False  # with the counts, which one worker keeps for all: its inputs can wait
        for tp in sorted(states, key=lambda tp: wanted[tp][1] is not None):
            if assignment.active and not (behind and wanted[tp][1]):
                records |= await self._consumer.getmany(tp, max_records=wanted[tp][1])
                behind |= not wanted[tp][1] and tp in records and bool(_lag(states[tp]))
        if not assignment.active:
            return {}

        spans = {}
        for tp, state in states.items():
            start = wanted[tp][0]
            self.heard = max(self.heard, (state.timestamp or 0) / 1000)
            if state.has_valid_position:
                self._ends[state] = end = state.position
                spans[tp] = Span(start, end, records.get(tp, []), _lag(state))
            elif tp not in records:  # aiokafka is looking for the first record that is left
                self._ends[state] = start
        return spans

    async def _ask(self, assignment: Any, wanted: Wanted) -> None:
        """For the partitions that have nothing left of their last answer."""
        for broker in [broker for broker, task in self._asked.items() if task.done()]:
            self._asked.pop(broker).result()
        tasks = {
            broker: asyncio.create_task(self._ask_one(assignment, broker, request.topics, wanted))
            for broker, request in self._plan(assignment)[0]
            if broker not in self._asked
        }
        self._asked |= tasks
        if tasks:
            await asyncio.wait(tasks.values(), timeout=ANSWER_S)

    async def _ask_one(self, assignment: Any, broker: int, topics: list, wanted: Wanted) -> None:
        """Inputs and internal topics in turn, so that neither can crowd the other out."""
        inputs = {tp.topic for tp, (_, limit) in wanted.items() if limit}
        for is_input, size in (True, INPUT_BYTES), (False, ANSWER_BYTES):
            share = [
                (topic, [(n, offset, size) for n, offset, _ in parts if (topic, n) in wanted])
                for topic, parts in topics
                if (topic in inputs) == is_input
            ]
            if share := [(topic, parts) for topic, parts in share if parts]:
                request = FetchRequest(0, 1, ANSWER_BYTES, self._fetcher._isolation_level, share)
                await self._fetcher._proc_fetch_request(assignment, broker, request)


def _lag(state: Any) -> int | None:
    known = state.has_valid_position and state.lso is not None
    return max(0, state.lso - state.position) if known else None
