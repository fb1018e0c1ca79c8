"""The streaming core for a host program: analyses in; counts, closed windows and alerts out."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Self

from msgspec import Struct

from .alerts import Alert, AlertSettings
from .records import Analysis
from .state import Ledger, MemoryStore, RocksStore, State, StateSettings, Window, digest, signal
from .state.store import open_own

_DIGEST_SIZE = 10_000


class Update(Struct):
    windows: list[Window] = []
    alerts: list[Alert] = []


class Engine:
    """Keeps its state in a folder, or else in memory. Safe across threads.

    >>> from datetime import UTC, datetime
    >>> with Engine() as engine:
    ...     _ = engine.add([Analysis("1", datetime(2026, 5, 1, tzinfo=UTC), "…", case="甲案")])
    ...     [window.size for window in engine.finish().windows], engine.state.totals("case")
    (['1m', '1h', '1d'], {'甲案': 1})
    """

    def __init__(self, state: Path | str | None = None, config: Path | str | None = None) -> None:
        config = Path(config) if config else None
        self._settings = StateSettings.load(config), AlertSettings.load(config)
        self._store = MemoryStore() if state is None else open_own(state)
        self._lock = Lock()
        try:
            self._ledger: Ledger | None = Ledger(self._store, *self._settings)
        except Exception:
            self.close()
            raise
        self.state = State(self._store)

    def add(self, analyses: Sequence[Analysis], source: str = "") -> Update:
        """Counts a batch; it is in the store when this returns. Windows close once every source
        that is not idle has passed them, so name each partition that you read as a source."""
        watch, firsts = self._settings[1].watch_words, range(0, len(analyses), _DIGEST_SIZE)
        return self._run([digest(analyses[i : i + _DIGEST_SIZE], source, watch) for i in firsts])

    def idle(self, source: str = "") -> Update:
        """Call every few seconds while a source has nothing, so that its last windows close."""
        return self._run([signal(source, idle=True)])

    def finish(self) -> Update:
        """The input has ended: closes every window."""
        return self._run([signal("", idle=True)], finish=True)

    def close(self) -> None:
        """Leaves open windows open, for the next engine on this folder."""
        if isinstance(self._store, RocksStore):
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, digests: list[bytes], finish: bool = False) -> Update:
        update = Update()
        with self._lock:
            # A ledger that is interrupted is ahead of its store, and is not used again.
            ledger, self._ledger = self._ledger or Ledger(self._store, *self._settings), None
            for data in digests:
                ledger.apply(data)
            for commit in ledger.commits(finish=finish):
                self._store.write(commit.changes)
                update.windows += commit.windows
                update.alerts += commit.alerts
            self._ledger = ledger
        return update
