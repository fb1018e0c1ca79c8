"""The unit of work."""

from typing import NamedTuple

from aiokafka import ConsumerRecord


class Span(NamedTuple):
    """All the committed records of one partition from `start` up to `end`.

    Offsets in between may have no record: transactions and compaction leave gaps.
    """

    start: int
    end: int
    records: list[ConsumerRecord]
    lag: int | None  # how far the partition went beyond `end`, once the broker has said
