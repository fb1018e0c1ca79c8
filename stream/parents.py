"""The texts that later messages may answer."""

from collections import OrderedDict
from collections.abc import Iterable
from threading import Lock

from msgspec.structs import replace

from .records import Message

CAPACITY = 50_000
TEXT_LIMIT = 400  # stance reads no further


class Parents:
    """Remembers the messages that were last seen or answered."""

    def __init__(self, capacity: int = CAPACITY) -> None:
        self._capacity = capacity
        self._texts: OrderedDict[str, str] = OrderedDict()
        self._lock = Lock()

    def link(self, messages: Iterable[Message]) -> list[Message]:
        """The messages, each with its parent's text if the parent came before it."""
        texts, linked = self._texts, []
        with self._lock:
            for message in messages:
                if message.parent_id in texts and message.parent_text is None:
                    texts.move_to_end(message.parent_id)
                    message = replace(message, parent_text=texts[message.parent_id])
                if message.id is not None:
                    texts[message.id] = message.text[:TEXT_LIMIT]
                    if len(texts) > self._capacity:
                        texts.popitem(last=False)
                linked.append(message)
        return linked
