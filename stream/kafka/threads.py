"""The texts that later messages of one partition may answer."""

from ..parents import CAPACITY, TEXT_LIMIT
from ..records import Message

SWEEPS = 4  # in a window
LIFETIME = 10  # in windows, which bounds what a new owner has to read again


class Threads:
    """Remembers a message for a window of offsets after it was last seen or answered.

    `Parents` forgets by count, so what it holds depends on the whole history. This forgets by
    offset: a new owner that reads again from `oldest` ends up with the very same memory.
    """

    def __init__(self, partitions: int) -> None:
        self._window = min(CAPACITY, 2 * CAPACITY // partitions)
        self._period = max(1, self._window // SWEEPS)
        self._swept = -1
        # Text, written at, last used at. A str that has been written out keeps its UTF-8 too.
        self._texts: dict[str, tuple[bytes, int, int]] = {}
        self.oldest: int | None = None

    def link(self, message: Message, offset: int) -> None:
        if offset // self._period != self._swept:
            self._sweep(offset)
        parent_id = message.parent_id
        if parent_id and message.parent_text is None and (parent := self._texts.get(parent_id)):
            message.parent_text = parent[0].decode()
            self._texts[parent_id] = parent[0], parent[1], offset
        if message.id and message.kind != "finance":  # flashes are long, and nobody answers them
            self._texts[message.id] = (
                message.text[:TEXT_LIMIT].encode(errors="replace"),
                offset,
                offset,
            )
            if self.oldest is None:
                self.oldest = offset

    def _sweep(self, offset: int) -> None:
        self._swept = offset // self._period
        now = self._swept * self._period
        self._texts = {
            id: entry
            for id, entry in self._texts.items()
            if now - entry[2] <= self._window and now - entry[1] <= LIFETIME * self._window
        }
        self.oldest = min((entry[1] for entry in self._texts.values()), default=None)
