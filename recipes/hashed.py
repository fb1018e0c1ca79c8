"""Our labels are kept by a hash of the text, so that no corpus is in the repository."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from xxhash import xxh64_hexdigest

from fengxiang.stream import Message


def labelled(
    name: str,
    messages: Iterable[Message],
    key: Callable[[Message], str] = lambda message: message.text.strip(),
) -> Iterator[tuple[Message, str]]:
    """The messages that the file `name` has labels for."""
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    labels = dict(line.split("\t") for line in lines if not line.startswith("#"))
    for message in messages:
        if label := labels.pop(xxh64_hexdigest(key(message).encode()), None):
            yield message, label
    if labels:
        raise SystemExit(f"{len(labels)} of the messages in {name} were not found.")
