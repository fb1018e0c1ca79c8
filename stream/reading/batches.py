"""Messages in batches, none of which is kept waiting for a slow pipe."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from queue import Empty, Queue
from threading import Thread
from time import monotonic

from ..records import Message
from .reader import BadRow, read_messages
from .settings import InputSettings

MESSAGES = 512
CHARACTERS = 500_000
PATIENCE_S = 0.05  # how long a message from a pipe waits for others


def read_batches(
    paths: Iterable[Path],
    settings: InputSettings | None = None,
    on_bad: Callable[[BadRow], None] | None = None,
    *,
    timed: bool = False,
) -> Iterator[list[Message]]:
    """An empty batch says to flush: the input has paused, has ended, or is about to raise."""
    paths = list(paths)
    messages: Iterable[Message | None] = read_messages(paths, settings, on_bad, timed=timed)
    if not all(Path(path).is_file() for path in paths):
        messages = _with_pauses(messages)
    batch, size = [], 0
    try:
        for message in messages:
            if message is None:
                yield from (batch, [])
                batch, size = [], 0
                continue
            batch.append(message)
            size += len(message.text)
            if len(batch) == MESSAGES or size > CHARACTERS:
                yield batch
                batch, size = [], 0
    except Exception:
        yield from (batch, [])
        raise
    yield from (batch, [])


def _with_pauses(messages: Iterable[Message | None]) -> Iterator[Message | None]:
    """The messages, with None wherever a batch is too slow to fill."""
    queue: Queue[Message | Exception | None] = Queue(MESSAGES)

    def pump() -> None:
        try:
            for message in messages:
                queue.put(message)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=pump, daemon=True).start()
    held, waited_s = 0, 0.0
    while True:
        began = monotonic()
        try:
            item = queue.get(timeout=max(0, PATIENCE_S - waited_s) if held else None)
        except Empty:
            held = 0
            yield None
            continue
        if item is None:
            return
        if isinstance(item, Exception):
            raise item
        waited_s = waited_s + monotonic() - began if held % MESSAGES else 0.0
        held += 1
        yield item
