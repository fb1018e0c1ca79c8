"""CSV and its kin, to rows of cells."""

import csv
from collections.abc import Iterable, Iterator

from ...models.errors import FengxiangError
from .columns import Columns
from .limits import ROW_CHARACTERS
from .settings import InputSettings
from .source import BAD_BYTE, checked
from .table import HEADER_ROWS, likeness

SEPARATORS = ",\t;|"

csv.field_size_limit(max(csv.field_size_limit(), 2 * ROW_CHARACTERS))


def find_header(head: str, settings: InputSettings) -> tuple[str, Columns]:
    """The separator and the line under which the most columns are known."""
    top = [line for line in head.splitlines() if line.strip()][:HEADER_ROWS] or [""]
    candidates = [
        (separator, Columns(_lenient(line[:5000], separator), settings))
        for line in top
        for separator in SEPARATORS
        if separator in line or separator == ","
    ]
    return max(candidates, key=lambda candidate: likeness(candidate[1]))


def delimited_rows(
    lines: Iterable[str], separator: str, width: int
) -> Iterator[tuple[int, list[str] | FengxiangError]]:
    """A stray quotation mark costs its own row, and not the rows that it would swallow."""
    taken: list[str] = []
    size = 0

    def remember() -> Iterator[str]:
        nonlocal size
        for line in lines:
            taken.append(line)
            size += len(line)
            if size > ROW_CHARACTERS:
                return
            yield line

    number = 1
    while True:
        try:
            for cells in csv.reader(
                remember(), delimiter=separator, skipinitialspace=True, strict=True
            ):
                if (len(taken) > 1 and any(cells[width:])) or BAD_BYTE in "".join(taken):
                    break
                yield number, list(map(str.strip, cells))
                number += len(taken)
                size = 0
                taken.clear()
        except csv.Error:
            pass
        if not taken:
            return
        for line in taken:
            yield number, _alone(line, separator)
            number += 1
        size = 0
        taken.clear()


def _alone(line: str, separator: str) -> list[str] | FengxiangError:
    try:
        checked(line)
    except FengxiangError as error:
        return error
    if separator == "\t":  # most writers of TSV quote nothing
        return list(map(str.strip, line.split("\t")))
    if line.count('"') % 2:
        return FengxiangError("a quotation mark is not closed")
    return _lenient(line, separator)


def _lenient(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return list(map(str.strip, cells))
