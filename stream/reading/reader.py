"""Messages from files, from Kafka values and from a host program's objects."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from ...models.errors import FengxiangError
from ..records import Message
from .containers import read_file
from .ids import Ids
from .json_records import parse_json, whole_characters
from .limits import ROW_CHARACTERS, ROW_TOO_LONG
from .rows import from_record
from .settings import InputSettings
from .source import STDIN, decode
from .times import parse_time

DEFAULTS = InputSettings()
NO_TIME = FengxiangError(
    "the row has no time; if its column has another name, give --column time=NAME"
)


class BadRow(NamedTuple):
    source: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}: {self.reason}"


def read_messages(
    paths: Iterable[Path],
    settings: InputSettings | None = None,
    on_bad: Callable[[BadRow], None] | None = None,
    *,
    timed: bool = False,
) -> Iterator[Message]:
    """
    The messages of the files in turn, each with an id that is safe for dropping duplicates.

    A bad row goes to `on_bad`, or raises without one. With `timed`, a row with no time is bad.
    """
    for path in map(Path, paths):
        name = "standard input" if path == STDIN else str(path)
        ids, line = Ids(), 0

        def report(row: BadRow) -> None:
            if on_bad is None:
                raise FengxiangError(str(row))
            on_bad(row)

        for sheet, line, outcome in _to_the_end(name, read_file(path, settings or DEFAULTS)):
            if isinstance(outcome, Message) and (outcome.time or not timed):
                if outcome.id is None or ids.is_shared(outcome):
                    outcome.id = ids.make(outcome)
                yield outcome
            else:
                reason = NO_TIME if isinstance(outcome, Message) else outcome
                report(BadRow(f"{name} [{sheet}]" if sheet else name, line, str(reason)))


def _to_the_end(name: str, outcomes: Iterator[Any]) -> Iterator[Any]:
    """A file that breaks off keeps its rows so far. One that cannot be begun is an error."""
    last = None
    try:
        for last in outcomes:
            yield last
    except (FengxiangError, EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
        if last is None:
            raise FengxiangError(f"{name}: {error}") from None
        yield last[0], last[1] + 1, FengxiangError(f"the rest of the file was not read: {error}")


def parse_payload(
    value: bytes, *, time: datetime | None, fallback_id: str, settings: InputSettings = DEFAULTS
) -> Message:
    """A Kafka value: a JSON object or plain text. `time` is the record's timestamp."""
    if len(value) > ROW_CHARACTERS:
        raise FengxiangError(ROW_TOO_LONG)
    text = decode(value, settings.encoding)
    start = text[:100].lstrip()
    if not start and not text.strip():
        raise FengxiangError("the value is empty")
    is_json = start.startswith(("{", "[{", '["', "[["))
    message = from_record(parse_json(text) if is_json else text, settings, time)
    message.id = message.id or fallback_id
    message.time = message.time or parse_time(time)
    return message


def to_message(item: str | Mapping[Any, Any] | Message) -> Message:
    """A host program's object, such as a DataFrame's record. No id or time is made up."""
    if isinstance(item, Message):
        is_zoned = item.time is None or (isinstance(item.time, datetime) and item.time.tzinfo)
        return item if is_zoned else replace(item, time=parse_time(item.time))
    if isinstance(item, str):
        return from_record(whole_characters(item), DEFAULTS, None)
    if isinstance(item, Mapping):
        item = {k: whole_characters(v) if isinstance(v, str) else v for k, v in item.items()}
    return from_record(item, DEFAULTS, None)
