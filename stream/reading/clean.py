"""A short cut for JSON records that are already in our own spelling, which most large files are."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from ..records import BEIJING, Message
from .columns import is_known
from .ids import LONGEST
from .limits import TEXT_BYTES
from .rows import MISSING
from .times import YEARS

_FIELD_COUNT = len(Message.__struct_fields__)
_KEY = re.compile(r'"(\w+)" ?:')
_NO_ID = MISSING | {"0"}
_SHALLOW = str | int | float | bool | list[str] | None


def clean_parser(head: str) -> Callable[[str], Message | None]:
    """For a file that starts so: a record's message, or None where the full reader must decide."""
    names = list(dict.fromkeys(_KEY.findall(head)))[:100]
    ignored = [name for name in names if not is_known(name)]
    extras = [
        (f"x{n}", _SHALLOW, msgspec.field(default=None, name=name))
        for n, name in enumerate(ignored)
    ]
    record: Any = msgspec.defstruct("Record", extras, bases=(Message,), forbid_unknown_fields=True)
    decode = msgspec.json.Decoder(record).decode

    def parse(line: str) -> Message | None:
        if len(line) > TEXT_BYTES // 4:
            return None
        try:
            m: Message = decode(line)
        except ValueError:
            return None
        if m.time and not (m.time.tzinfo == BEIJING and m.time.year in YEARS):
            return None
        for id in m.id, m.parent_id:
            if id is not None and (not id.isalnum() or id in _NO_ID or len(id) > LONGEST):
                return None
        for text in m.case, m.quote, m.parent_text, m.label:
            if text is not None and (text in MISSING or text != text.strip()):
                return None
        return Message(*msgspec.structs.astuple(m)[:_FIELD_COUNT])

    return parse
