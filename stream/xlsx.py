"""Workbooks, streamed. XlsxWriter makes everything but the cells: its own way of writing those
takes as long as analysing them, and cannot be shared among processes."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import chain
from string import ascii_uppercase
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

SHEET_ROWS = 1_048_576
SHEET_BYTES = 2_000_000_000  # more would need Zip64, which some spreadsheets refuse
CELL_CHARACTERS = 32_767  # in UTF-16

_EPOCH, _DAY = datetime(1899, 12, 30), timedelta(1)
_SPECIAL = re.compile(r"[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# The header is frozen. In narrower columns, a time would show as ####.
_HEAD = b"""<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetViews>\
<sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" \
state="frozen"/></sheetView></sheetViews>\
<cols><col min="1" max="26" width="20" customWidth="1"/></cols><sheetData>"""
_TAIL = b"</sheetData></worksheet>"


def encode_row(cells: Sequence[Any]) -> bytes:
    """At most 26 cells. A NUL stands for the row's number, which only the writer knows."""
    parts = ['<row r="\0">']
    for letter, cell in zip(ascii_uppercase[: len(cells)], cells, strict=True):
        if isinstance(cell, str) and cell:
            text = f'<is><t xml:space="preserve">{_escaped(cell)}</t></is>'
            parts.append(f'<c r="{letter}\0" t="inlineStr">{text}</c>')
        elif isinstance(cell, datetime):
            days = (cell.replace(tzinfo=None) - _EPOCH) / _DAY
            parts.append(f'<c r="{letter}\0" s="1"><v>{days}</v></c>')
        elif isinstance(cell, date):
            parts.append(f'<c r="{letter}\0" s="2"><v>{(cell - _EPOCH.date()).days}</v></c>')
        elif isinstance(cell, bool):
            parts.append(f'<c r="{letter}\0" t="b"><v>{cell:d}</v></c>')
        elif isinstance(cell, int | float):
            parts.append(f'<c r="{letter}\0"><v>{cell:.16g}</v></c>')
    return f"{''.join(parts)}</row>".encode()


def write_workbook(file: BinaryIO, header: Sequence[str], rows: Iterable[bytes]) -> None:
    """Of encoded rows. Those past Excel's limit go on to another sheet."""
    rows, sheets = iter(rows), 0
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        while (first := next(rows, None)) or not sheets:
            sheets += 1
            part: Any = archive.open(f"xl/worksheets/sheet{sheets}.xml", "w")
            with io.BufferedWriter(part, 1 << 18) as sheet:
                sheet.writelines(_sheet(chain([encode_row(header), first or b""], rows)))
        with ZipFile(_empty_workbook(sheets)) as empty:
            for name in sorted({*empty.namelist()} - {*archive.namelist()}):
                archive.writestr(name, empty.read(name))


def _sheet(rows: Iterator[bytes]) -> Iterator[bytes]:
    yield _HEAD
    size = 0
    for number, row in enumerate(rows, 1):
        yield (numbered := row.replace(b"\0", b"%d" % number))
        if number == SHEET_ROWS or (size := size + len(numbered)) > SHEET_BYTES:
            break
    yield _TAIL


def _empty_workbook(sheets: int) -> BinaryIO:
    from xlsxwriter import Workbook

    with Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        for _ in range(sheets):
            sheet = book.add_worksheet()
            for column, code in enumerate(("yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd")):  # styles 1 and 2
                sheet.write_blank(0, column, None, book.add_format({"num_format": code}))
    return file


def _escaped(text: str) -> str:
    if len(text) > CELL_CHARACTERS // 2:
        text = text.encode("utf-16-le")[: 2 * CELL_CHARACTERS].decode("utf-16-le", "ignore")
    return _SPECIAL.sub(_escape, text)


def _escape(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0]) or f"_x{ord(found[0]):04X}_"
