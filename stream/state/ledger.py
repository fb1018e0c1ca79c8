"""Stage two: the one state machine that turns digests into counts, closed windows and alerts."""

import math
from collections.abc import Iterator

import msgspec
import numpy as np

from ...models.errors import FengxiangError
from ..alerts import Alert, AlertSettings
from ..alerts.history import BASELINE_DAYS, TICK
from . import clock, retention
from .arrays import sum_by
from .batch import Batch, Numbering
from .counting import count
from .digests import ROW, Digest, decode
from .meta import KEY, Meta, read_meta
from .seen import Seen
from .settings import StateSettings
from .store import Changes, Store
from .tables import DAY, SECONDS, Tables
from .timeline import Timeline
from .windows import Pending, Window, read_windows

MESSAGES_PER_COMMIT = 50_000
REVISE_SECONDS = 10  # how often windows are closed again for late messages
BACKFILL = 100  # so many late messages at once also change the baselines of the days after


class Commit(msgspec.Struct):
    changes: Changes = {}
    windows: list[Window] = []
    alerts: list[Alert] = []


class Ledger:
    """All that it knows is in the store, so a new ledger goes on exactly where another stopped.

    It never writes the store: `commits` hands out change sets, and the driver makes each durable
    and writes it before asking for the next. After a failed write, build a new ledger.
    """

    def __init__(
        self,
        store: Store,
        settings: StateSettings | None = None,
        alerts: AlertSettings | None = None,
        *,
        windows: bool = True,
    ) -> None:
        """With `windows` off, closed windows are not read back for publishing."""
        self._settings = settings = settings or StateSettings()
        offset = round(settings.utc_offset_hours * 3600)
        self._meta = meta = read_meta(store) or Meta(offset=offset)
        if meta.offset != offset:
            raise FengxiangError(
                f"This state cuts its days at UTC{meta.offset / 3600:+g}, and the settings say "
                f"UTC{offset / 3600:+g}. Set [state] utc_offset_hours to match."
            )
        self._tables = Tables(store, offset)
        self._numbering = Numbering(self._tables.names)
        self._seen = Seen(store, meta, settings.duplicate_horizon)
        self._pending = Pending(store)
        self._timeline = Timeline(self._tables, meta, alerts or AlertSettings())
        self._publishes_windows = windows
        self._waiting: list[tuple[Digest, int | None, Changes]] = []
        self._posts_checked = -math.inf

    @property
    def position(self) -> int:
        """The position given with the last digest that was applied."""
        given = (position for _, position, _ in reversed(self._waiting) if position is not None)
        return next(given, self._meta.position)

    def apply(
        self, digest: bytes | Digest, position: int | None = None, also: Changes | None = None
    ) -> None:
        """`position` and the driver's own keys in `also` are committed together with the digest."""
        digest = digest if isinstance(digest, Digest) else decode(digest)
        self._waiting.append((digest, position, also or {}))

    def commits(self, *, hold: bool = False, finish: bool = False) -> Iterator[Commit]:
        """`hold` closes no window, and `finish` closes all: the input has ended."""
        while self._waiting:
            yield self._sealed(Commit(self._count()))
        if not hold:
            yield from self._close(finish)
        while changes := self._expire():
            yield self._sealed(Commit(changes))

    def _count(self) -> Changes:
        meta, digests, messages = self._meta, [], 0
        changes: Changes = {}
        taken = 0
        for digest, position, also in self._waiting:
            times = np.frombuffer(digest.rows, ROW)["time"]
            clock.observe(meta, digest.source, digest.at, digest.idle, times)
            meta.position = meta.position if position is None else position
            meta.stats.undated += digest.undated
            changes |= also
            digests += [digest] if len(times) else []
            taken, messages = taken + 1, messages + len(times)
            if messages >= MESSAGES_PER_COMMIT:
                break
        del self._waiting[:taken]

        ids = np.frombuffer(b"".join(digest.rows for digest in digests), ROW)["id"]
        fresh = self._seen.admit(changes, ids)
        meta.stats.messages += (counted := int(fresh.sum()))
        meta.stats.duplicates += messages - counted
        if counted:
            batch = Batch(digests, fresh, self._numbering, meta.offset)
            count(changes, self._tables, meta, batch, self._settings.max_posts > 0)
            self._tables.names.save(changes)
            self._open(changes, batch.times)
        return changes

    def _open(self, changes: Changes, times: np.ndarray) -> None:
        meta = self._meta
        self._pending.touch(changes, times)
        if len(past := times[times <= meta.now + meta.offset]):
            day = int(past[-1] // DAY)
            meta.newest_day = day if meta.newest_day is None else max(day, meta.newest_day)
        if meta.closed is None:
            return
        late = times[times < meta.closed]
        meta.stats.late += len(late)
        if len(late) >= BACKFILL:
            days = np.unique(np.unique(late // DAY)[:, None] + np.arange(1, BASELINE_DAYS + 1))
            for day in days[days * DAY < meta.closed].tolist():
                self._pending.reexamine(changes, day)

    def _close(self, finish: bool) -> Iterator[Commit]:
        meta = self._meta
        now = meta.now + meta.offset
        reached = now if finish else clock.watermark(meta) + meta.offset
        reached -= self._settings.grace_seconds
        until = math.inf if finish else reached
        quiet = finish or all(source.idle for source in meta.sources.values())
        revise = quiet or meta.now - meta.revised >= REVISE_SECONDS
        after = -math.inf if revise or meta.closed is None else meta.closed
        days = self._pending.due(after, until)
        if days and revise:
            meta.revised = meta.now
        ticked = [day for day in days if self._pending.is_due(day, after, until, TICK)]
        yield from self._find_repeats(ticked)
        heavy = self._heavy(days)
        for day in days:
            # A heavy day closes an hour at a time, to bound memory and the size of a commit.
            step = 3600 if day in heavy else DAY
            for end in range(day * DAY + step, (day + 1) * DAY + 1, step):
                if self._pending.is_due(day, after, min(until, end)):
                    yield self._close_day(day, after, min(until, end), min(reached, end))
        if revise:
            commit = Commit()
            commit.alerts = self._timeline.resolve(commit.changes, reached)
            if commit.alerts:
                yield self._sealed(commit)

    def _find_repeats(self, days: list[int]) -> Iterator[Commit]:
        while days:
            commit = Commit()
            days = days[self._tables.stories.find_repeats(commit.changes, days) :]
            if commit.changes:
                yield self._sealed(commit)

    def _heavy(self, days: list[int]) -> set[int]:
        if not days:
            return set()
        totals = self._tables.names.select("total")
        cells = self._tables.counts["1d"].cells(days[0], days[-1] + 1, totals)
        found, messages = sum_by(cells.window, cells.counts)
        return set(found[messages > MESSAGES_PER_COMMIT].tolist())

    def _close_day(self, day: int, after: float, until: float, reached: float) -> Commit:
        meta, commit = self._meta, Commit()
        closed = self._pending.close(commit.changes, day, after, until)
        ends = (closed[60] + 1) * 60
        if len(ends := ends[ends <= meta.now + meta.offset]):
            meta.closed = int(ends[-1]) if meta.closed is None else max(int(ends[-1]), meta.closed)
        if self._publishes_windows:
            for size, seconds in SECONDS.items():
                if len(closed[seconds]):
                    commit.windows += read_windows(self._tables, size, closed[seconds])
        whole = len(closed[DAY]) > 0
        commit.alerts = self._timeline.examine(commit.changes, day, closed[TICK], whole, reached)
        return self._sealed(commit)

    def _expire(self) -> Changes:
        meta, settings = self._meta, self._settings
        changes: Changes = {}
        if meta.stats.posts > settings.max_posts or meta.now - self._posts_checked > 3600:
            self._posts_checked = meta.now
            self._tables.posts.expire(changes, meta, settings.max_posts, settings.keep_posts_days)
        retention.expire(changes, self._tables, meta, settings, self._pending.first_day())
        return changes

    def _sealed(self, commit: Commit) -> Commit:
        self._meta.stats.version += 1
        commit.changes[KEY] = msgspec.json.encode(self._meta)
        return commit
