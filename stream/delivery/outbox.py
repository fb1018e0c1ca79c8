"""The queue on disk. It also remembers what was sent, so that a restart repeats nothing."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from ...models.errors import FengxiangError
from ..alerts import Alert

FORMAT = 1
FILE = "outbox.sqlite"
BATCH = 100

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS letters (
    endpoint TEXT, id TEXT, status TEXT,
    alert BLOB,  -- NULL once delivered
    refusals INTEGER DEFAULT 0, due REAL DEFAULT 0,
    UNIQUE (endpoint, id, status));
CREATE INDEX IF NOT EXISTS waiting ON letters (endpoint) WHERE alert IS NOT NULL;
CREATE TABLE IF NOT EXISTS requests (endpoint TEXT, at REAL);
PRAGMA user_version = {FORMAT};
"""
# An episode's later news waits behind what was refused of it, so "resolved" never comes first.
_DUE = f"""
SELECT rowid, alert, refusals FROM letters INDEXED BY waiting
WHERE endpoint = :name AND alert IS NOT NULL AND due <= :now AND NOT EXISTS (
    SELECT 1 FROM letters AS earlier
    WHERE (earlier.endpoint, earlier.id) = (letters.endpoint, letters.id)
        AND earlier.rowid < letters.rowid AND earlier.alert IS NOT NULL AND earlier.refusals)
ORDER BY refusals, rowid LIMIT {BATCH}
"""


class Queued(NamedTuple):
    row: int
    alert: Alert
    refusals: int


class Outbox:
    """Each call is one transaction, so threads may share it."""

    def __init__(self, state: Path) -> None:
        state.mkdir(parents=True, exist_ok=True)
        self.path = state / FILE
        with self._transaction() as db:
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise FengxiangError(
                    f"{self.path} has format {found}, and this release reads {FORMAT}. Upgrade."
                )
            db.executescript(_SCHEMA)

    def add(self, letters: Iterable[tuple[str, Alert]]) -> None:
        with self._transaction() as db:
            db.executemany(
                "INSERT OR IGNORE INTO letters (endpoint, id, status, alert) VALUES (?, ?, ?, ?)",
                ((name, a.id, a.status, msgspec.json.encode(a)) for name, a in letters),
            )

    def due(self, name: str, now: float) -> list[Queued]:
        """Oldest first, and what has been refused last."""
        with self._transaction() as db:
            rows = db.execute(_DUE, {"name": name, "now": now}).fetchall()
        return [Queued(row, msgspec.json.decode(alert, type=Alert), n) for row, alert, n in rows]

    def delivered(self, batch: list[Queued]) -> None:
        with self._transaction() as db:
            rows = ((queued.row,) for queued in batch)
            db.executemany("UPDATE letters SET alert = NULL WHERE rowid = ?", rows)

    def refused(self, batch: list[Queued], until: float) -> None:
        with self._transaction() as db:
            db.executemany(
                "UPDATE letters SET refusals = refusals + 1, due = ? WHERE rowid = ?",
                ((until, queued.row) for queued in batch),
            )

    def waiting(self) -> dict[str, int]:
        with self._transaction() as db:
            query = "SELECT endpoint, count(*) FROM letters WHERE alert IS NOT NULL GROUP BY 1"
            return dict(db.execute(query))

    def note_request(self, name: str, at: float) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM requests WHERE at < ?", (at - 3600,))
            db.execute("INSERT INTO requests VALUES (?, ?)", (name, at))

    def requests(self, name: str, start: float, end: float) -> int:
        with self._transaction() as db:
            query = "SELECT count(*) FROM requests WHERE endpoint = ? AND at > ? AND at <= ?"
            return db.execute(query, (name, start, end)).fetchone()[0]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=30)) as db, db:
                yield db
        except sqlite3.Error as error:
            raise FengxiangError(
                f"Cannot use the alert queue {self.path}: {error}. Check the disk; if the file is "
                "damaged, moving it away starts an empty queue."
            ) from None
