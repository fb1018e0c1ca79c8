"""Flat tables that Excel opens with Chinese and long ids intact, and with no cell as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, BinaryIO

import msgspec

from .records import Analysis
from .xlsx import encode_row, write_workbook

Row = Sequence[Any]

ARROWS = {"up": "↑", "down": "↓", None: ""}
LABELLED = ("target", "topic", "stance", "category", "domain")
ANALYSIS_COLUMNS = (
    *("id", "time", "text", "kind", "case"),
    *(name for task in LABELLED for name in (task, f"{task}_score")),
    *("target_terms", "topic_words", "factors", "bundle"),
)
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")


def json_lines(analyses: list[Analysis]) -> bytes:
    return msgspec.json.Encoder().encode_lines(analyses)


def analysis_csv(analyses: list[Analysis]) -> bytes:
    return _csv_lines(analysis_rows(analyses)).encode()


def analysis_xlsx(analyses: list[Analysis]) -> list[bytes]:
    return list(map(encode_row, analysis_rows(analyses)))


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
    write_workbook(file, header, map(encode_row, rows))


def _csv_cell(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")[:19]  # as the page shows it; Excel reads no zone
    if not isinstance(cell, str):
        return cell
    if _FORMULA.match(cell):
        return f"'{cell}"
    if cell.isdigit() and (len(cell) > 11 or (len(cell) > 1 and cell[0] == "0")):
        return f"{cell}\t"  # keeps Excel from reading it as a number
    return cell
