"""The whole stream job over files, resuming where an earlier run stopped."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import monotonic

import msgspec
from xxhash import xxh3_128

from .alerts import Alert, AlertSettings
from .files import BATCH_MESSAGES, Job
from .reading import BadRow, InputSettings
from .state import Ledger, RocksStore, StateSettings
from .state.digests import ROW, decode, digest, signal
from .state.meta import Meta, read_meta

COMMIT_SECONDS, COMMIT_MESSAGES = 1.0, 20_000
SOURCE = "replay"


class Replay:
    """No window closes before the last file ends, because any file may add to any of them. A pipe
    may never end, so there windows close as they do in a worker."""

    def __init__(
        self,
        store: RocksStore,
        config: Path | None,
        on_alerts: Callable[[list[Alert]], object],
    ) -> None:
        alerts = AlertSettings.load(config)
        self._store, self._on_alerts = store, on_alerts
        self._ledger = Ledger(store, StateSettings.load(config), alerts, windows=False)
        self._digest = partial(digest, source=SOURCE, watch=alerts.watch_words)
        self.skipped = 0  # messages that an earlier run had counted from the same file

    def read(
        self, job: Job, path: Path, settings: InputSettings, on_bad: Callable[[BadRow], None]
    ) -> Iterator[int]:
        """Yields the size of each batch."""
        bookmark = _bookmark(path, settings) if path.is_file() else None
        done = int((bookmark and self._store.get(bookmark)) or 0)
        self.skipped += done
        waiting, committed = 0, monotonic()
        digests = job.run(
            [path], settings=settings, on_bad=on_bad, then=self._digest, timed=True, skip=done
        )
        for data in digests:
            batch = decode(data)
            size = len(batch.rows) // ROW.itemsize
            done, waiting = done + size, waiting + size
            self._ledger.apply(batch, also={bookmark: b"%d" % done} if bookmark else None)
            due = monotonic() - committed > COMMIT_SECONDS or waiting >= COMMIT_MESSAGES
            if due or (not bookmark and size < BATCH_MESSAGES):
                waiting, committed = 0, monotonic()
                self._commit(hold=bookmark is not None)
            yield size
        self._commit(hold=True)

    def finish(self) -> None:
        self._ledger.apply(signal(SOURCE, idle=True))
        before = read_meta(self._store) or Meta()
        self._commit(finish=True)
        after = read_meta(self._store) or Meta()
        if after.kept_from != before.kept_from or after.stats.posts < before.stats.posts:
            self._store.compact()

    def _commit(self, *, hold: bool = False, finish: bool = False) -> None:
        for commit in self._ledger.commits(hold=hold, finish=finish):
            if commit.alerts:
                self._on_alerts(commit.alerts)  # first, so that a crash cannot lose them
            self._store.write(commit.changes)


def _bookmark(path: Path, settings: InputSettings) -> bytes:
    """The key under which is kept how many messages of this file, read this way, are counted."""
    fingerprint = xxh3_128(msgspec.msgpack.encode(settings))
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            fingerprint.update(chunk)
    return b"r" + fingerprint.digest()
