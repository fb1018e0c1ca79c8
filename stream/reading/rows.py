"""One row or record, to a message."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from ...models.errors import FengxiangError
from ..records import Kind, Message
from .columns import Columns
from .ids import EXCEL_DIGITS, clean_id
from .limits import JSON_DEPTH, TEXT_BYTES
from .settings import InputSettings
from .times import CLOCK, parse_time

Row = Sequence[Any]

MISSING = frozenset(["", "无", "nan", "NaN", "NaT", "<NA>", "None", "null", "NULL", "N/A", "\\N"])
KINDS: dict[str, Kind] = {
    "microblog": "microblog",
    "微博": "microblog",
    "finance": "finance",
    "财经": "finance",
}

_MENTION = re.compile(r"@([\w·-]{1,31})")
_PLAIN = InputSettings()


def from_record(record: Any, settings: InputSettings, now: datetime | None) -> Message:
    """From a string or a JSON object. `now` is the crawl time."""
    if isinstance(record, str):
        return Message(_within_limit(record))
    if type(record) is not dict:
        raise FengxiangError(f"a message is an object or a string, not {record!r:.40}")
    columns = _columns(tuple(record), settings)
    if columns is None:
        record = _flatten(record)
        columns = Columns(tuple(record), settings)
    if not columns.has_text:
        columns.require(())
    return from_row(list(record.values()), columns, now)


def from_row(row: Row, columns: Columns, now: datetime | None) -> Message:
    message = Message(_text(row, columns.of["text"]))
    for field, positions in columns.others:
        value = row[positions[0]]
        # Most cells are clean strings.
        if type(value) is not str or value in MISSING or value != value.strip():
            value = _string(row, positions, typed_missing=field != "label")
        if field == "time":
            is_alone = value and not columns.has_time_parts
            message.time = parse_time(value, now) if is_alone else _time(row, columns.of, now)
        elif value is None:
            continue
        elif field == "id":
            message.id = clean_id(value)
        elif field == "parent_id":
            message.parent_id = _parent_id(row, positions)
        elif field == "title":
            message.text = _within_limit(_titled(value, message.text))
        elif field == "mentions":
            message.text = _spaced(message.text, set(value.split(",")))
        elif field == "kind":
            message.kind = _kind(value)
        else:
            setattr(message, field, _within_limit(value))
    if columns.of["parent"]:
        _adopt_parent(message, [row[position] for position in columns.of["parent"]])
    return message


@lru_cache(maxsize=256)
def _columns(names: tuple[object, ...], settings: InputSettings) -> Columns | None:
    """None if a nested field is named, so that the record must be flattened."""
    nested = any("." in name for name in settings.columns().values())
    return None if nested else Columns(names, settings)


def _flatten(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in record.items():
        flat[f"{prefix}{name}"] = value
        if isinstance(value, dict) and prefix.count(".") < JSON_DEPTH:
            flat |= _flatten(value, f"{prefix}{name}."[:200])
    return flat


def _text(row: Row, positions: list[int]) -> str:
    for position in positions:
        value = row[position]
        if type(value) is not str:
            if isinstance(value, dict | list | tuple | bytes):
                raise FengxiangError(f"the text must be a string, not {value!r:.40}")
            value = _string(row, [position], typed_missing=False)
        if value:
            return _within_limit(value)
    return ""


def _string(row: Row, positions: list[int], typed_missing: bool = True) -> str | None:
    """The first cell with a value. With `typed_missing`, a word such as 无 or null is none."""
    for position in positions:
        value = row[position]
        if isinstance(value, str):
            text = value.strip()
            if text and not (typed_missing and text in MISSING):
                return text
        elif isinstance(value, float) and abs(value) < 10**EXCEL_DIGITS and value.is_integer():
            return str(int(value))
        elif not isinstance(value, dict | list) and (text := str(value)) not in MISSING:
            return text
    return None


def _titled(title: str, text: str) -> str:
    if not text.strip():
        return title
    return text if title.strip("【】") in text else f"【{title}】{text}"


def _spaced(text: str, names: set[str]) -> str:
    """weibo-search deletes the space that ends a mention, but lists the names."""

    def space(found: re.Match[str]) -> str:
        run = found[1]
        end = next((n for n in range(len(run), 0, -1) if run[:n] in names), len(run))
        return f"@{run[:end]} {run[end:]}".rstrip()

    return _MENTION.sub(space, text)


def _time(row: Row, of: dict[str, list[int]], now: datetime | None) -> datetime | None:
    time = _string(row, of["time"])
    if of["crawl_time"] and time and not time[:4].isdigit():
        now = parse_time(_string(row, of["crawl_time"])) or now
    if of["date"] and (time is None or CLOCK.fullmatch(time)):
        day = parse_time(_string(row, of["date"]), now)
        if not time:
            return day
        time = f"{day.date()} {time}" if day else time
    if time is None and any(isinstance(row[index], dict | list) for index in of["time"]):
        raise FengxiangError("the time must be a string or a number")
    return parse_time(time, now)


def _adopt_parent(message: Message, nested: list[Any]) -> None:
    for parent in nested:
        if type(parent) is dict and parent and (columns := _columns(tuple(parent), _PLAIN)):
            row = list(parent.values())
            id = _string(row, columns.of["id"])
            message.parent_id = clean_id(id) if id else message.parent_id
            message.parent_text = _string(row, columns.of["text"])
            return


def _parent_id(row: Row, positions: list[int]) -> str | None:
    for position in positions:
        if (id := _string(row, [position])) and id != "0":
            # pandas saves a column with gaps as floats. A rounded parent is merely not found.
            return clean_id(id.removesuffix(".0"))
    return None


def _kind(name: str) -> Kind:
    if kind := KINDS.get(name.lower()):
        return kind
    raise FengxiangError(f"the kind {name!r:.40} is neither microblog nor finance")


def _within_limit(text: str) -> str:
    if len(text) > TEXT_BYTES // 4 and len(text.encode(errors="replace")) > TEXT_BYTES:
        raise FengxiangError(f"the text is longer than the limit of {TEXT_BYTES:,} bytes")
    return text
