"""A file of any container, to messages. Its content tells the container, more than its name."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ...models.errors import FengxiangError
from ..records import Message
from .clean import clean_parser
from .columns import Columns
from .delimited import delimited_rows, find_header
from .json_records import document_records, is_document, parse_json
from .rows import from_record
from .settings import InputSettings
from .source import checked, lines, open_bytes, open_text
from .table import HEADER_ROWS, Outcomes, Rows, likeness, table_messages
from .workbook import SIGNATURES, sheets

TABLE_SUFFIXES = (".csv", ".tsv")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


def read_file(path: Path, settings: InputSettings) -> Iterator[tuple[str, Outcomes]]:
    """Each sheet's name and rows. A text file is one sheet without a name."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with open_bytes(path) as file:
        if file.peek().startswith(SIGNATURES):
            yield from _workbook(sheets(file), settings)
            return
        head, text = open_text(file, settings.encoding)
        short_cut = None if settings.columns() else clean_parser(head)
        if suffix not in TABLE_SUFFIXES and is_document(head):
            yield "", _records(document_records(text), parse_json, settings, short_cut)
        elif suffix in JSON_SUFFIXES or head.lstrip().startswith("{"):
            yield "", _records(enumerate(lines(text), 1), parse_json, settings, short_cut)
        else:
            separator, header = find_header(head, settings)
            if header.names and (suffix in TABLE_SUFFIXES or _is_header(header, head)):
                rows = delimited_rows(lines(text), separator, len(header.names))
                yield "", table_messages(rows, header, settings, separator)
            elif "\0" in head[:200]:
                raise FengxiangError("this is not text, JSON, CSV or an Excel workbook")
            else:
                yield "", _records(enumerate(lines(text), 1), _plain, settings)


def _is_header(header: Columns, head: str) -> bool:
    """A post may well be the one word 评论. A header has more to show, or it comes first."""
    if header.known != 1:
        return header.known > 1
    first = str(header.names[0]).strip()
    return head.lstrip(' "').startswith(first) and (len(header.names) > 1 or first.isidentifier())


def _plain(line: str) -> Any:
    # A pipe of JSON Lines may begin with a line that is not JSON.
    return parse_json(line) if line.startswith('{"') else checked(line).strip()


def _records(
    sources: Iterable[tuple[int, str]],
    parse: Callable[[str], Any],
    settings: InputSettings,
    short_cut: Callable[[str], Message | None] | None = None,
) -> Outcomes:
    now = settings.crawled_at()
    for number, source in sources:
        if short_cut and (message := short_cut(source)):
            yield number, message
        elif source and not source.isspace():
            try:
                yield number, from_record(parse(source), settings, now)
            except FengxiangError as error:
                yield number, error


def _workbook(
    tables: Iterable[tuple[str, Rows]], settings: InputSettings
) -> Iterator[tuple[str, Outcomes]]:
    """Every sheet that has a text column. The others hold notes and charts."""
    headers = []
    for name, rows in tables:
        top = list(islice((row for row in rows if any(row[1])), HEADER_ROWS))
        if top:
            headers.append(max((Columns(cells, settings) for _, cells in top), key=likeness))
            if headers[-1].has_text:
                yield name, table_messages(chain(top, rows), headers[-1], settings)
    if headers:
        max(headers, key=likeness).require(())
