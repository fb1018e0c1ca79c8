"""What a message answers, and the texts that later messages may answer."""

from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache
from threading import Lock

from msgspec.structs import replace

from ..models.text import Doc
from .records import Message

CAPACITY = 50_000
TEXT_LIMIT = 400  # stance reads no further
QUOTE_LIMIT = 2000

_doc = lru_cache(maxsize=2048)(Doc)  # a quote comes again with each reply to it


def answered(message: Message, doc: Doc, claim: str | None) -> tuple[Doc | None, Doc | None]:
    """What the stance is toward; and the parent, when that is a text of its own."""
    for text in (message.quote, doc.quoted, message.parent_text, claim):
        if text and not (quote := _doc(text[:QUOTE_LIMIT])).blank:
            parent = message.parent_text if text is message.quote else None
            return quote, _doc(parent[:QUOTE_LIMIT]) if parent else None
    return None, None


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
