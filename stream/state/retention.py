"""Dropping the oldest days of each resolution, once they are too old or take too much room."""

from .meta import Meta
from .settings import StateSettings
from .store import MB, Changes
from .table import FIRST, Table
from .tables import Size, Tables

_KEYS_PER_COMMIT = 20_000


def expire(
    changes: Changes, tables: Tables, meta: Meta, settings: StateSettings, open_day: int | None
) -> None:
    """Days from `open_day` on have windows that are still to close, and are spared."""
    if meta.newest_day is None:
        return
    spared = meta.newest_day if open_day is None else min(open_day, meta.newest_day)
    limits: dict[Size, tuple[int | None, float]] = {
        "1m": (settings.keep_minutes_days, settings.minutes_mb * MB),
        "1h": (settings.keep_hours_days, settings.hours_mb * MB),
        "1d": (settings.keep_days, float("inf")),
    }
    for size, (days, room) in limits.items():
        too_old = FIRST if days is None else meta.newest_day - days
        members = _members(tables, size)
        counts, blocks_a_day = members[0]
        day = meta.kept_from.get(size, FIRST)
        while len(changes) < _KEYS_PER_COMMIT and (day < too_old or meta.sizes[size] > room):
            if (oldest := next(counts.read(day * blocks_a_day), None)) is None:
                break
            day = oldest[0] // blocks_a_day
            if day >= spared or (day >= too_old and meta.sizes[size] <= room):
                break
            for table, blocks in members:
                freed = table.drop(changes, day * blocks, (day + 1) * blocks)
                meta.sizes[size] -= freed if size != "1d" else 0
            meta.kept_from[size] = day = day + 1


def _members(tables: Tables, size: Size) -> list[tuple[Table, int]]:
    """The tables that go with a resolution, its counts first, with their blocks in a day."""
    if size == "1m":
        return [
            (tables.counts[size], 24),
            (tables.new_word_minutes, 24),
            (tables.stories.signatures, 1),
        ]
    if size == "1h":
        return [(tables.counts[size], 1)]
    daily = tables.counts[size], tables.words, tables.new_words, tables.alerts, tables.episodes
    return [(table, 1) for table in (*daily, tables.stories.messages, tables.stories.repeats)]
