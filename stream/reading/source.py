"""A file or a pipe, to lines of text."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from ...models.errors import FengxiangError
from .limits import EXPANSION, ROW_CHARACTERS, ROW_TOO_LONG, SMALL_BYTES

STDIN = Path("-")
HEAD_BYTES = 1 << 16
DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile)
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "gb18030")

# A bad byte leaves a mark that no real text has, so that it costs one row and not the file.
BAD_BYTE = "\udcff"
codecs.register_error("fengxiang.mark", lambda error: (BAD_BYTE, error.end))  # pyright: ignore


class _Expanded(io.RawIOBase):
    """A gzip stream that is refused once it expands as no real export does."""

    def __init__(self, packed: io.BufferedReader) -> None:
        self._packed = _Counted(packed)
        self._gzip = gzip.GzipFile(fileobj=self._packed)  # pyright: ignore

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._gzip.tell() > max(SMALL_BYTES, EXPANSION * self._packed.size):
            raise FengxiangError(
                f"the file expands past the limit of {EXPANSION} times its size; "
                "if it is sound, unzip it first"
            )
        return self._gzip.readinto1(buffer)


class _Counted:
    """A pipe cannot tell its position."""

    def __init__(self, file: io.BufferedReader) -> None:
        self._file, self.size = file, 0

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self.size += len(data)
        return data


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    raw: Any = io.FileIO(0, closefd=False) if path == STDIN else io.FileIO(path)
    with io.BufferedReader(raw, HEAD_BYTES) as file:
        if not file.peek().startswith(b"\x1f\x8b"):
            yield file
            return
        if file.seekable():  # a trial, so that an endless file is refused before any row counts
            start, trial = file.tell(), io.BufferedReader(_Expanded(file))
            with suppress(*DAMAGED):
                for _ in range(2 * SMALL_BYTES // HEAD_BYTES):
                    trial.read(HEAD_BYTES)
            file.seek(start)
        yield io.BufferedReader(_Expanded(file), HEAD_BYTES)


def open_text(file: io.BufferedReader, encoding: str | None) -> tuple[str, TextIO]:
    """The start of the text, which is all that a slow pipe has sent so far, and the whole."""
    head = file.peek()
    encoding = encoding or _encoding(head)
    text = io.TextIOWrapper(file, encoding, "fengxiang.mark", newline="")
    return head.decode(encoding, "replace").lstrip("\ufeff"), text


def decode(value: bytes, encoding: str | None) -> str:
    return value.decode(encoding or "utf-8", "fengxiang.mark").lstrip("\ufeff")


def _encoding(head: bytes) -> str:
    import chardet  # commands that only parse a time import this package too

    found = chardet.detect(head, include_encodings=ENCODINGS, no_match_encoding="utf-8")
    return found["encoding"] or "utf-8"


def checked(row: str) -> str:
    if len(row) > ROW_CHARACTERS:
        raise FengxiangError(ROW_TOO_LONG)
    if BAD_BYTE in row:
        raise FengxiangError(
            "the row has bytes that are not in its encoding; give --encoding, or [input] encoding"
        )
    return row


def lines(text: TextIO) -> Iterator[str]:
    """A line past the limit is cut just past it, for `checked` to refuse."""
    while line := text.readline(ROW_CHARACTERS + 1):
        if len(line) <= ROW_CHARACTERS:
            yield line.lstrip("\ufeff")  # files that were joined have a mark at each seam
            continue
        rest, pieces = line, 0
        while len(rest) > ROW_CHARACTERS and rest[-1] not in "\r\n":
            rest, pieces = text.readline(ROW_CHARACTERS + 1), pieces + 1
            if pieces > 16:
                raise FengxiangError("a line has no end in sight: this is not a file of messages")
        yield line
