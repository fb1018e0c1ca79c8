"""Changes that the ledger can read back before they are committed."""

from collections.abc import Iterator, Mapping
from heapq import merge

from ..state import MemoryStore, Store
from ..state.store import Changes


class Draft:
    """A store over another, so that many of the ledger's change sets fit in one transaction."""

    def __init__(self, committed: Store) -> None:
        self._committed = committed
        self.clear()

    def clear(self) -> None:
        self.changes: Changes = {}
        self.bytes = 0
        self._added = MemoryStore()

    def get(self, key: bytes) -> bytes | None:
        return self.changes[key] if key in self.changes else self._committed.get(key)

    def scan(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, bytes]]:
        committed = self._committed.scan(start, end)
        if not (changes := self.changes):
            return committed
        kept = (row for row in committed if row[0] not in changes)
        return merge(kept, self._added.scan(start, end))

    def write(self, changes: Mapping[bytes, bytes | None]) -> None:
        self.changes |= changes
        self.bytes += sum(len(key) + len(value or b"") for key, value in changes.items())
        self._added.write(changes)
