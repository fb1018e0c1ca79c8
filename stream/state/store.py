"""Ordered bytes-to-bytes stores: RocksDB, and a dictionary for hosts that want no folder."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, Protocol

import rocksdict

from ...models.errors import FengxiangError

Changes = dict[bytes, bytes | None]  # None deletes the key
MB = 1 << 20
WORKER_KEY = b"\xffkafka"
_ATTEMPTS = 20  # to read between two of the writer's flushes


class Store(Protocol):
    def get(self, key: bytes) -> bytes | None: ...

    def scan(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, bytes]]:
        """The entries from `start` up to but not including `end`, in key order."""
        ...

    def write(self, changes: Mapping[bytes, bytes | None]) -> None:
        """Applies all of the changes or none."""
        ...


class MemoryStore:
    def __init__(self) -> None:
        self._values: dict[bytes, bytes] = {}
        self._keys: list[bytes] = []
        self._lock = Lock()

    def get(self, key: bytes) -> bytes | None:
        return self._values.get(key)

    def scan(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, bytes]]:
        with self._lock:
            keys = self._keys[bisect_left(self._keys, start) : bisect_left(self._keys, end)]
            return zip(keys, [self._values[key] for key in keys], strict=True)

    def write(self, changes: Mapping[bytes, bytes | None]) -> None:
        with self._lock:
            for key, value in changes.items():
                if value is not None:
                    if key not in self._values:
                        insort(self._keys, key)
                    self._values[key] = value
                elif self._values.pop(key, None) is not None:
                    del self._keys[bisect_left(self._keys, key)]


class RocksStore:
    """The database of a state folder. It has one writer, and any number of `Follower`s."""

    def __init__(self, folder: Path | str) -> None:
        self._folder, self._path = folder, Path(folder) / "ledger"
        self._start(any(any(self._path.glob(name)) for name in ("CURRENT", "*.sst", "*.log")))

    def _start(self, exists: bool) -> None:
        self._path.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._db = rocksdict.Rdict(str(self._path), _options(create=not exists))

    def get(self, key: bytes) -> bytes | None:
        with self._explained():
            return self._db.get(key)

    def scan(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, bytes]]:
        options = rocksdict.ReadOptions()
        options.set_iterate_upper_bound(end)
        cursor = self._db.iter(options)
        cursor.seek(start)
        while cursor.valid():
            yield cursor.key(), cursor.value()
            cursor.next()
        try:
            cursor.status()  # a damaged block ends the scan early and says so only here
        except Exception:
            with self._explained():
                raise

    def write(self, changes: Mapping[bytes, bytes | None]) -> None:
        batch = rocksdict.WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        with self._explained():
            self._db.write(batch)

    def compact(self) -> None:
        """Gives back at once the space of deleted keys, which RocksDB otherwise does gradually."""
        with self._explained():
            self._db.compact_range(None, None)

    def close(self) -> None:
        with self._explained():
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing more specific
            raise FengxiangError(f"The state folder {self._folder} {_cause(str(error))}") from None


def open_own(folder: Path | str) -> RocksStore:
    """For a writer other than a Kafka worker, whose folder only mirrors its changelog."""
    store = RocksStore(folder)
    if store.get(WORKER_KEY) is not None:
        store.close()
        raise FengxiangError(
            f"The state folder {folder} belongs to a Kafka worker. "
            "Send the messages with `fengxiang publish`, or use another folder."
        )
    return store


class Follower(RocksStore):
    """Reads a state folder, also while another process writes it."""

    def _start(self, exists: bool) -> None:
        if not exists:
            raise FengxiangError(
                f"{self._folder} holds no state. Give the --state folder of a replay or a worker."
            )
        self._scratch = TemporaryDirectory(prefix="fengxiang-")
        self._lock = Lock()
        self._opened_at: object = None
        self.catch_up()

    def catch_up(self) -> None:
        """RocksDB follows the writer's log well, but once the writer has moved that log into a
        table file, old values in the follower's memory hide newer ones. So then it opens anew."""
        with self._lock, self._explained():
            for _ in range(_ATTEMPTS):
                files = self._files()
                try:
                    if files == self._opened_at:
                        self._db.try_catch_up_with_primary()
                    else:
                        access = rocksdict.AccessType.secondary(self._scratch.name)
                        self._db = rocksdict.Rdict(str(self._path), _options(), access_type=access)
                        self._opened_at = files
                except Exception:
                    if files == self._files():
                        raise
                if files == self._files():
                    return

    def close(self) -> None:
        super().close()
        self._scratch.cleanup()

    def _files(self) -> object:
        """Changes whenever the set of table files does."""
        stats = []
        for path in sorted(self._path.glob("MANIFEST-*")):
            with suppress(FileNotFoundError):
                stats.append((path.name, (stat := path.stat()).st_size, stat.st_mtime_ns))
        return stats


def _cause(error: str) -> str:
    if "LOCK" in error and "Permission" not in error:
        return "is being written by another replay or worker. Stop it, or use another folder."
    if any(sign in error for sign in ("No space left", "quota", "File too large")):
        return "is on a full disk. Free some space and run again: nothing committed is lost."
    if "Corruption" in error or "No such file" in error or "does not exist" in error:
        return (
            f"is damaged ({error}). Move it away, then replay the files again; "
            "a worker rebuilds it from its changelog."
        )
    return f"cannot be used: {error}"


def _options(create: bool = False) -> Any:
    table = rocksdict.BlockBasedOptions()
    table.set_block_cache(rocksdict.Cache(8 * MB))
    table.set_block_size(16 * 1024)
    options = rocksdict.Options(raw_mode=True)
    options.set_block_based_table_factory(table)
    options.create_if_missing(create)
    options.set_compression_type(rocksdict.DBCompressionType.lz4())
    options.set_write_buffer_size(8 * MB)
    options.set_target_file_size_base(16 * MB)
    options.set_max_bytes_for_level_base(64 * MB)
    options.set_keep_log_file_num(2)
    options.set_max_log_file_size(MB)
    options.set_max_open_files(-1)  # a follower must hold the files that the writer deletes
    # A write cut short by a crash is dropped; damage anywhere else is an error, not a silent loss.
    options.set_wal_recovery_mode(rocksdict.DBRecoveryMode.tolerate_corrupted_tail_records())
    return options
