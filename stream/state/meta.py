"""The one record that every commit rewrites: the format, the position and the running totals."""

import msgspec

from ...models.errors import FengxiangError
from .store import Store

FORMAT = 1
KEY = b"~meta"


class Stats(msgspec.Struct):
    messages: int = 0  # counted
    duplicates: int = 0  # dropped
    undated: int = 0  # counted at their time of arrival
    late: int = 0  # counted in a window that had closed
    expired: int = 0  # older than the minutes that are kept, so counted only by hour or day
    posts: int = 0  # stored now
    version: int = 0  # grows with every commit


class Source(msgspec.Struct, array_like=True):
    idle: bool = False
    reached: float | None = None  # the event time that it is done with
    ordered: bool = True
    newest: float | None = None  # the latest event time of the batch that arrived at `noted`
    noted: float = 0
    floor: float | None = None  # the `newest` before that


class Meta(msgspec.Struct):
    format: int = FORMAT
    offset: int = 8 * 3600  # of local time from UTC, in seconds
    position: int = 0
    stats: Stats = msgspec.field(default_factory=Stats)
    now: float = 0  # the latest time of arrival: the ledger never reads a clock itself
    sources: dict[str, Source] = {}
    newest_day: int | None = None
    closed: int | None = None  # the end of the latest closed minute, in local seconds
    revised: float = 0  # when late data was last looked at
    ids: int = 0  # ever remembered
    sizes: dict[str, int] = {}  # bytes, by resolution
    kept_from: dict[str, int] = {}  # the first day, by resolution
    unresolved: dict[str, tuple[int, int]] = {}  # alert id -> its block, and when it resolves


class _Format(msgspec.Struct):
    format: int


def read_meta(store: Store) -> Meta | None:
    if (stored := store.get(KEY)) is None:
        return None
    try:
        if (found := msgspec.json.decode(stored, type=_Format).format) > FORMAT:
            raise FengxiangError(
                f"The state has format {found}, and this Fengxiang reads format {FORMAT}. "
                "Upgrade Fengxiang; the state has not been changed."
            )
        return msgspec.json.decode(stored, type=Meta)
    except msgspec.DecodeError as error:
        raise FengxiangError(f"The state is damaged ({error}). Rebuild it.") from None


def read_position(store: Store) -> int:
    """The position that was given with the last digest in the store, or 0."""
    return meta.position if (meta := read_meta(store)) else 0
