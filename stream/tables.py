"""Flat tables that Excel opens with Chinese and long ids intact, and with no cell as a formula."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import msgspec

from .records import BEIJING, Analysis

Row = Sequence[Any]

SHEET_ROWS = 1_048_575  # under the header
ARROWS = {"up": "↑", "down": "↓", None: ""}
LABELLED = ("target", "topic", "stance", "category", "domain")
ANALYSIS_COLUMNS = (
    *("id", "time", "text", "kind", "case"),
    *(name for task in LABELLED for name in (task, f"{task}_score")),
    *("target_terms", "topic_words", "factors", "bundle"),
)


def json_lines(analyses: list[Analysis]) -> bytes:
    return msgspec.json.Encoder().encode_lines(analyses)


def analysis_csv(analyses: list[Analysis]) -> bytes:
    return _csv_lines(analysis_rows(analyses)).encode()


def analysis_rows(analyses: list[Analysis]) -> list[Row]:
    return [
        (
            *(each.id, each.time, each.text, each.kind, each.case),
            *(
                cell
                for result in (each.target, each.topic, each.stance, each.category, each.domain)
                for cell in ((result.label, result.score) if result else (None, None))
            ),
            each.target and " ".join(term.word for term in each.target.terms),
            each.topic and " ".join(each.topic.words),
            factor_words(each),
            each.bundle,
        )
        for each in analyses
    ]


def factor_words(analysis: Analysis) -> str:
    return " ".join(dict.fromkeys(f.word + ARROWS[f.direction] for f in analysis.factors))


def csv_chunks(header: Row, rows: Iterable[Row]) -> Iterator[bytes]:
    yield _csv_lines([header]).encode("utf-8-sig")  # without the mark, Excel assumes GBK
    rows = iter(rows)
    while chunk := _csv_lines(islice(rows, 1000)):
        yield chunk.encode()


def _csv_lines(rows: Iterable[Row]) -> str:
    lines = io.StringIO()
    csv.writer(lines).writerows(map(_csv_cell, row) for row in rows)
    return lines.getvalue()


def write_csv(file: BinaryIO, header: Row, rows: Iterable[Row]) -> None:
    file.writelines(csv_chunks(header, rows))


def write_xlsx(file: BinaryIO, header: Row, rows: Iterable[Row]) -> None:
    """Rows past Excel's limit go on to another sheet."""
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "use_zip64": True, "nan_inf_to_errors": True}
    # XlsxWriter hides a full disk or a closed pipe in an error of its own, so it gets no `file`.
    with TemporaryFile() as whole:
        with Workbook(whole, options) as book:
            _fill(book, header, rows)
        whole.seek(0)
        copyfileobj(whole, file)


def _fill(book: Any, header: Row, rows: Iterable[Row]) -> None:
    time_format = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def add_sheet() -> Any:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(header) - 1, 19)  # narrower, and a time shows as ####
        for column, name in enumerate(header):
            sheet.write_string(0, column, name)
        return sheet

    sheet, number = add_sheet(), 0
    for row in rows:
        if number == SHEET_ROWS:
            sheet, number = add_sheet(), 0
        number += 1
        for column, cell in enumerate(row):
            if isinstance(cell, datetime):
                sheet.write_datetime(number, column, _local(cell), time_format)
            elif isinstance(cell, int | float):
                sheet.write_number(number, column, cell)
            elif cell:
                sheet.write_string(number, column, _not_markup(str(cell)))


def _not_markup(text: str) -> str:
    # XlsxWriter copies such a string into the sheet's XML unescaped, taking it for rich text.
    return f"{text} " if text.startswith("<r>") else text


def _local(time: datetime) -> datetime:
    return time.astimezone(BEIJING).replace(tzinfo=None) if time.tzinfo else time


def _csv_cell(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return _local(cell).isoformat(" ", "seconds")
    if not isinstance(cell, str):
        return cell
    if cell.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) or cell.startswith(
        ("\t", "\r")
    ):
        return f"'{cell}"
    if cell.isdigit() and (len(cell) > 11 or (len(cell) > 1 and cell[0] == "0")):
        return f"{cell}\t"  # keeps Excel from reading it as a number
    return cell
