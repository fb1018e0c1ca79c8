"""The texts that later messages of one partition may answer."""

from dataclasses import dataclass, field

from ..parents import CAPACITY, TEXT_LIMIT
from ..records import Message

PERIODS = 4  # in a window
LIFETIME = 10  # in windows, which bounds what a new owner has to read again


@dataclass(slots=True)
class Period:
    """The messages that were seen or answered in a run of offsets. They are forgotten together."""

    number: int
    oldest: int  # none of them came at an earlier offset
    # Text and offset. A str that has been written out keeps its UTF-8 too.
    texts: dict[str, tuple[bytes, int]] = field(default_factory=dict)


class Threads:
    """Remembers a message for a window of offsets after it was last seen or answered.

    `Parents` forgets by count, so what it holds depends on the whole history. This forgets by
    offset: a new owner that reads again from `oldest` ends up with the very same memory.
    """

    def __init__(self, partitions: int) -> None:
        window = min(CAPACITY, 2 * CAPACITY // partitions)
        self._length, self._lifetime = max(1, window // PERIODS), LIFETIME * window
        self._periods: list[Period] = []  # the latest first

    @property
    def oldest(self) -> int | None:
        return min((period.oldest for period in self._periods if period.texts), default=None)

    def link(self, message: Message, offset: int) -> None:
        number = offset // self._length
        if not self._periods or self._periods[0].number != number:
            kept = (period for period in self._periods if number - period.number <= PERIODS)
            self._periods = [Period(number, offset), *kept]
        now, parent_id = self._periods[0], message.parent_id
        if parent_id and message.parent_text is None and (parent := self._find(parent_id, offset)):
            message.parent_text = parent[0].decode()
            now.texts[parent_id], now.oldest = parent, min(now.oldest, parent[1])
        if message.id and message.kind != "finance":  # flashes are long, and nobody answers them
            now.texts[message.id] = message.text[:TEXT_LIMIT].encode(errors="replace"), offset

    def _find(self, id: str, offset: int) -> tuple[bytes, int] | None:
        for period in self._periods:
            if found := period.texts.get(id):
                return found if offset - found[1] <= self._lifetime else None
        return None
