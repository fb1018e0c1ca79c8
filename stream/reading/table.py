"""Rows of cells under a header, to messages."""

from collections.abc import Iterable, Iterator
from typing import Any

from ...models.errors import FengxiangError
from ..records import Message
from .columns import Columns
from .rows import from_row
from .settings import InputSettings

HEADER_ROWS = 30  # how far down the header may stand

Rows = Iterator[tuple[int, list[Any]]]  # each line, and its cells without padding
# Each row's line, with its message or what is wrong with it.
Outcomes = Iterator[tuple[int, Message | FengxiangError]]


def likeness(header: Columns) -> tuple[bool, int, int]:
    """How much a row looks like a header."""
    return header.has_text, header.known, sum(map(bool, header.names))


def table_messages(
    rows: Iterable[tuple[int, list[Any] | FengxiangError]],
    header: Columns,
    settings: InputSettings,
    separator: str = "",
) -> Outcomes:
    """Titles and empty rows are passed over, and a repeated header takes over."""
    header.require(settings.columns())
    now = settings.crawled_at()
    columns, names, width, text = None, set(), 0, 0
    for number, cells in rows:
        if isinstance(cells, FengxiangError):
            yield number, cells
            continue
        if not any(cells):
            continue
        if columns is None or (text < len(cells) and cells[text] in names):
            found = Columns(cells, settings)
            if found.has_text and found.known >= min(header.known, 2 if columns else header.known):
                columns, names, width = found, set(filter(None, cells)), len(cells)
                text = (found.of["text"] or found.of["title"])[0]
                continue
        if columns is None:
            if sum(map(bool, cells)) > max(2, len(header.names) // 2):
                yield number, FengxiangError("the row stands above the header")
            continue
        try:
            if len(cells) != width:
                cells = _fitted(cells, width, text, separator)
            message = from_row(cells, columns, now)
            # An empty repost has a time; a line of totals does not.
            if not message.text and not message.time and columns.of["time"]:
                raise FengxiangError("the row has neither a text nor a time")
            yield number, message
        except FengxiangError as error:
            yield number, error
    if columns is None:
        raise FengxiangError("the header cannot be read; check its quotation marks")


def _fitted(cells: list[Any], width: int, text: int, separator: str) -> list[Any]:
    if width == 1:  # people do not quote a lone column
        return [separator.join(cells)]
    if any(cells[width:]) or len(cells) <= text:
        raise FengxiangError(f"the header has {width} cells and the row has {len(cells)}")
    return cells + [""] * (width - len(cells))
