"""An Excel workbook, to the rows of each sheet."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook

from ...models.errors import FengxiangError
from .limits import EXPANSION, SHEET_CELLS, SMALL_BYTES, WORKBOOK_BYTES
from .table import Rows

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx, xls

_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')


def sheets(file: BinaryIO) -> Iterator[tuple[str, Rows]]:
    """A sheet is loaded whole, as its format needs; Excel holds it to a million rows."""
    if not file.seekable():
        file = io.BytesIO(file.read(WORKBOOK_BYTES))
    try:
        if zipfile.is_zipfile(file):
            _check_size(file)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.start:
                    yield name, enumerate(map(_stripped, sheet.iter_rows()), 1)
    except (CalamineError, zipfile.BadZipFile, OSError, RuntimeError, ValueError) as error:
        raise FengxiangError(f"this is not a readable Excel workbook ({error})") from None


def _stripped(cells: list[Any]) -> list[Any]:
    return [cell.strip() if type(cell) is str else cell for cell in cells]


def _check_size(file: BinaryIO) -> None:
    packed = file.seek(0, io.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        size = sum(part.file_size for part in archive.infolist())
        if size > min(WORKBOOK_BYTES, max(SMALL_BYTES, EXPANSION * packed)):
            raise FengxiangError(
                f"the workbook expands to {size:,} bytes, past the limit; save it as CSV"
            )
        for name in archive.namelist():
            with archive.open(name) as part:
                extent = _EXTENT.search(part.read(4096))
            if extent and _column_number(extent[1]) * int(extent[2]) > SHEET_CELLS:
                raise FengxiangError(
                    f"a sheet reaches cell {b''.join(extent.groups()).decode()}, past the limit of "
                    f"{SHEET_CELLS:,} cells; delete its empty rows and columns, or save it as CSV"
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
