"""The layout of keys: a table's letter, a block of time, a name within it, a piece number."""

from collections.abc import Callable, Iterator

from .store import Changes, Store

FIRST, LAST = -(2**31), 2**31 - 1  # blocks before and after any date
PIECE_BYTES = 512 * 1024  # a changelog record must fit in a Kafka message


class Table:
    """Values of any size, ordered by block. Reads see the store; writes go to a change set."""

    def __init__(self, store: Store, letter: bytes) -> None:
        self._store = store
        self.letter = letter

    def read(self, first: int = FIRST, end: int = LAST) -> Iterator[tuple[int, bytes, bytes]]:
        """The (block, name, value) of the blocks from `first` up to `end`."""
        return self._read(self._key(first), self._key(end))

    def get(self, block: int, name: bytes) -> bytes | None:
        key = self._key(block) + name
        return next((value for _, _, value in self._read(key, key + b"\xff")), None)

    def put(self, changes: Changes, block: int, name: bytes, value: bytes) -> None:
        """To overwrite a value with one that may be shorter, `delete` it first."""
        key = self._key(block) + name
        for piece, start in enumerate(range(0, len(value), PIECE_BYTES)):
            changes[key + piece.to_bytes(2)] = value[start : start + PIECE_BYTES]

    def delete(self, changes: Changes, block: int, name: bytes, size: int = 1) -> None:
        key = self._key(block) + name
        for piece in range(-(-size // PIECE_BYTES)):
            changes[key + piece.to_bytes(2)] = None

    def drop(self, changes: Changes, first: int, end: int) -> int:
        """Deletes whole blocks, and returns how many bytes they held."""
        freed = 0
        for key, value in self._store.scan(self._key(first), self._key(end)):
            changes[key] = None
            freed += len(value)
        return freed

    def push(
        self,
        changes: Changes,
        block: int,
        run: bytes,
        merge: Callable[[list[bytes]], bytes],
        name: bytes = b"",
    ) -> int:
        """Adds to a sum that is kept as a stack of runs, each over twice the size of the next.

        Rewriting a whole block on each commit would flood the changelog; this way a commit writes
        little more than what it adds. Returns the growth in bytes.
        """
        prefix = self._key(block) + name
        stack = [value for _, _, value in self._read(prefix, prefix + b"\xff")]
        runs, size = [run], len(run)
        while stack and len(stack[-1]) <= 2 * size:
            runs.append(stack.pop())
            size += len(runs[-1])
            self.delete(changes, block, name + bytes([len(stack)]), len(runs[-1]))
        merged = merge(runs) if len(runs) > 1 else run
        self.put(changes, block, name + bytes([len(stack)]), merged)
        return len(merged) - size + len(run)

    def _key(self, block: int) -> bytes:
        return self.letter + (min(max(block, FIRST), LAST) - FIRST).to_bytes(4)

    def _read(self, start: bytes, end: bytes) -> Iterator[tuple[int, bytes, bytes]]:
        head, pieces = b"", []
        for key, value in self._store.scan(start, end):
            if pieces and key[:-2] != head:
                yield int.from_bytes(head[1:5]) + FIRST, head[5:], b"".join(pieces)
                pieces = []
            head = key[:-2]
            pieces.append(value)
        if pieces:
            yield int.from_bytes(head[1:5]) + FIRST, head[5:], b"".join(pieces)
