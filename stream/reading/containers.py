"""A file of any container, to messages. Its content tells the container, not its name."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, islice
from pathlib import Path

from ...models.errors import FengxiangError
from ..records import Message
from .columns import Columns
from .delimited import HEADER_ROWS, Rows, delimited_rows, find_header
from .json_records import document_records, is_document, parse_json
from .rows import from_record, from_row
from .settings import InputSettings
from .source import lines, open_bytes, open_text
from .workbook import SIGNATURES, sheets

# Each row's sheet (or ""), its line, and its message or what is wrong with it.
Outcomes = Iterator[tuple[str, int, Message | FengxiangError]]


def read_file(path: Path, settings: InputSettings) -> Outcomes:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with open_bytes(path) as file:
        if file.peek().startswith(SIGNATURES):
            yield from _workbook(sheets(file), settings)
            return
        head, text = open_text(file, settings.encoding)
        if "\0" in head[:200] and suffix not in (".csv", ".tsv", ".jsonl"):
            raise FengxiangError("this is not text, JSON, CSV or an Excel workbook")
        if suffix not in (".csv", ".tsv") and is_document(head):
            yield from _json(document_records(text), settings)
        elif head.lstrip().startswith("{") or suffix in (".json", ".jsonl", ".ndjson"):
            yield from _json(enumerate(lines(text), 1), settings)
        else:
            separator, header = find_header(head, settings)
            if suffix in (".csv", ".tsv") or _is_header(header, head):
                rows = delimited_rows(lines(text), separator, len(header.names))
                yield from _table("", _from_header(rows, header), settings, separator)
            else:
                yield from _plain(lines(text), settings)


def _is_header(header: Columns, head: str) -> bool:
    """A post may well be the one word 评论; a header has more to show, or comes first."""
    return header.known > 1 or (
        header.known == 1 and str(header.names[0]) in head.partition("\n")[0]
    )


def _plain(texts: Iterable[str], settings: InputSettings) -> Outcomes:
    for number, line in enumerate(texts, 1):
        if text := line.strip():
            try:
                # A pipe of JSON Lines may begin with a line that is broken.
                record = parse_json(text) if text.startswith('{"') else text
                yield "", number, from_record(record, settings, settings.crawled_at())
            except FengxiangError as error:
                yield "", number, error


def _json(sources: Iterable[tuple[int, str]], settings: InputSettings) -> Outcomes:
    now = settings.crawled_at()
    for number, source in sources:
        if source and not source.isspace():
            try:
                yield "", number, from_record(parse_json(source), settings, now)
            except FengxiangError as error:
                yield "", number, error


def _workbook(tables: Iterable[tuple[str, Rows]], settings: InputSettings) -> Outcomes:
    """Every sheet that has a text column. The others hold notes and charts."""
    headers = []
    for name, rows in tables:
        top = list(islice((row for row in rows if any(row[1])), HEADER_ROWS))  # pyright: ignore
        found = [Columns(cells, settings) for _, cells in top if isinstance(cells, list)]
        if found:
            headers.append(max(found, key=lambda c: (c.known, sum(map(bool, c.names)))))
            if headers[-1].has_text:
                yield from _table(name, _from_header(chain(top, rows), headers[-1]), settings)
    if headers:
        max(headers, key=lambda header: header.has_text).require(())


def _from_header(rows: Rows, header: Columns) -> Rows:
    """The rows from the header on: those above it are the table's title."""
    for row in rows:
        if row[1] == header.names:
            yield row
            yield from rows


def _table(sheet: str, rows: Rows, settings: InputSettings, separator: str = "") -> Outcomes:
    now: datetime | None = settings.crawled_at()
    columns, width, text = None, 0, 0
    for number, cells in rows:
        if isinstance(cells, FengxiangError):
            yield sheet, number, cells
            continue
        cells = [cell.strip() if type(cell) is str else cell for cell in cells]
        if not any(cells):
            continue
        if columns is None or (
            text < len(cells)
            and cells[text] == columns.names[text]
            and _repeats(cells, columns, settings)
        ):
            columns, width = Columns(cells, settings), len(cells)
            columns.require(settings.columns())
            text = (columns.of["text"] or columns.of["title"])[0]
            continue
        if len(cells) != width:
            if width == 1:  # a lone column needs no quoting
                cells = [separator.join(cells).rstrip(separator)]
            elif any(cells[width:]) or len(cells) <= text:
                reason = f"the row has {len(cells)} cells and the header has {width}"
                yield sheet, number, FengxiangError(reason)
                continue
            cells += [""] * (width - len(cells))
        try:
            yield sheet, number, from_row(cells, columns, now)
        except FengxiangError as error:
            yield sheet, number, error


def _repeats(cells: list, columns: Columns, settings: InputSettings) -> bool:
    return cells == columns.names or Columns(cells, settings).known > 1
