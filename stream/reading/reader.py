"""Messages from files, from Kafka values and from a host program's objects."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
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
from .source import DAMAGED, STDIN, checked, decode
from .times import parse_time

DEFAULTS = InputSettings()
NO_TIME = "the row has no time; if its column has another name, give --column time=NAME"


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
    paths = [Path(path) for path in paths]
    for path in paths:
        if path != STDIN and (path.is_dir() or not path.exists()):
            raise FengxiangError(f"{path} is not a file.")
    for path in paths:
        for outcome in _read(path, settings or DEFAULTS, timed):
            if type(outcome) is Message:
                yield outcome
            elif on_bad and isinstance(outcome, BadRow):
                on_bad(outcome)
            else:
                raise FengxiangError(str(outcome))


def _read(path: Path, settings: InputSettings, timed: bool) -> Iterator[Message | BadRow]:
    """A file that breaks off keeps its rows so far. One that cannot be begun is an error."""
    source = name = "standard input" if path == STDIN else str(path)
    ids, line = Ids(), 0
    try:
        for sheet, outcomes in read_file(path, settings):
            source = f"{name} [{sheet}]" if sheet else name
            for line, outcome in outcomes:
                if isinstance(outcome, FengxiangError):
                    yield BadRow(source, line, str(outcome))
                elif timed and outcome.time is None:
                    yield BadRow(source, line, NO_TIME)
                else:
                    if outcome.id is None or ids.is_shared(outcome):
                        outcome.id = ids.make(outcome)
                    yield outcome
    except (FengxiangError, UnicodeError, *DAMAGED) as error:
        if not line:
            raise FengxiangError(f"{source}: {error}") from None
        yield BadRow(source, line + 1, f"the rest of the file was not read: {error}")


def parse_payload(
    value: bytes, *, time: datetime | None, fallback_id: str, settings: InputSettings = DEFAULTS
) -> Message:
    """A Kafka value: a JSON object or plain text. `time` is the record's timestamp."""
    if len(value) > ROW_CHARACTERS:
        raise FengxiangError(ROW_TOO_LONG)
    message = from_record(_record(checked(decode(value, settings.encoding))), settings, time)
    message.id = message.id or fallback_id
    message.time = message.time or parse_time(time)
    return message


def _record(text: str) -> Any:
    bare = text.strip()
    if bare.startswith(("{", "[{", "[[")):
        return parse_json(bare)
    if bare in ("", "null") or "\0" in bare:
        raise FengxiangError("the value is empty, or is not text")
    if bare[0] + bare[-1] in ('""', "[]"):
        with suppress(FengxiangError):  # or it is a post such as [怒]
            return parse_json(bare)
    return text


def to_message(item: str | Mapping[Any, Any] | Message) -> Message:
    """A host program's object, such as a DataFrame's record. No id or time is made up."""
    if isinstance(item, Message):
        is_zoned = item.time is None or (isinstance(item.time, datetime) and item.time.tzinfo)
        return item if is_zoned else replace(item, time=parse_time(item.time))
    record = dict(item) if isinstance(item, Mapping) else item
    message = from_record(record, DEFAULTS, None)
    message.text = whole_characters(message.text)
    message.quote = message.quote and whole_characters(message.quote)
    message.parent_text = message.parent_text and whole_characters(message.parent_text)
    return message
