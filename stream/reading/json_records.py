"""JSON records, from lines or from a document of any size."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

import msgspec

from ...models.errors import FengxiangError
from .columns import TEXT_KEYS, key
from .limits import JSON_DEPTH, ROW_CHARACTERS, ROW_TOO_LONG, TOO_DEEP
from .source import checked

CHUNK = 1 << 20  # of one line
AHEAD = 1 << 16

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_UP_TO_BRACKET = re.compile(rf'((?:[^"\\\[\]{{}}]++|{_STRING}|\\.)*+)(.?)')
_SCALAR_OR_BREAK = re.compile(rf"{_STRING}|[^\s,\ufeff]++|\n")
_KEY = re.compile(r'"([^"\\]{1,20})"\s*+:')
# The names under which crawlers and APIs wrap their list of messages.
_LIST = r'"(?:weibo|statuses|comments|messages|data|items|list|records|results|roll_data)"\s*+:\s*+'
_BEFORE_LIST = re.compile(_LIST + r"\Z")
_OPENS_LIST = re.compile(_LIST + r"\[")
_OPENS_DOCUMENT = re.compile(r'\s*+(?:\[\s*+(?:[{\]"]|\Z)|\{\s*\n)')
_SURROGATE = re.compile("[\ud800-\udfff]")
_decode = msgspec.json.Decoder().decode


def parse_json(text: str) -> Any:
    checked(text)
    try:
        try:
            value = _decode(text)
        except ValueError:
            value = _parse_leniently(text)
    except RecursionError:
        raise FengxiangError(TOO_DEEP) from None
    if len(text) > 2 * JSON_DEPTH and text.count("{") + text.count("[") > JSON_DEPTH:
        _check_depth(value)
    if type(value) is str and value.startswith("{") and _names_text(value):
        return parse_json(value)  # encoded twice: as text, it would keep its author fields
    return value


def whole_characters(text: str) -> str:
    """Truncation leaves half an emoji, which cannot be written out again."""
    return _SURROGATE.sub("\ufffd", text)


def _parse_leniently(text: str) -> Any:
    """Python's own output may hold NaN and half emoji; a line cut from an array ends in a comma."""
    try:
        value = json.loads(text.rstrip().removesuffix(","), strict=False)
    except ValueError as error:
        reason = getattr(error, "msg", "a number is too long")
        raise FengxiangError(f"the row is not valid JSON ({reason})") from None
    return json.loads(whole_characters(json.dumps(value, ensure_ascii=False)))


def _check_depth(value: Any) -> None:
    level = [[value]]
    for _ in range(JSON_DEPTH + 1):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for each in children for child in each if isinstance(child, dict | list)]
    if level:
        raise FengxiangError(TOO_DEEP)


def is_document(head: str) -> bool:
    """Whether the text starts as an array, an indented object or a wrapped list."""
    if _OPENS_DOCUMENT.match(head):
        return True
    line = head.lstrip().partition("\n")[0]
    found = _OPENS_LIST.search(line) if line.startswith("{") else None
    return bool(found) and not _names_text(line[: found.start()])


def document_records(text: TextIO) -> Iterator[tuple[int, str]]:
    """
    The line and the source of each record: an array's item, or an object that wraps no list.

    Only brackets are matched here, so that a fault inside one record costs no other.
    """
    line, depth = 1, 0
    level = 0  # the depth at which records stand
    parts: list[str] = []
    start = size = 0
    wrapper: list[str] = []
    wraps = has_text = False
    for gap, bracket in _pieces(text):
        if depth == level:
            for scalar in _SCALAR_OR_BREAK.findall(gap):
                if scalar == "\n":
                    line += 1
                else:
                    yield line, scalar
        else:
            line += gap.count("\n")
            if depth == 1 and level == 0:
                has_text = has_text or _names_text(gap)
        opens = bracket in ("[", "{")
        if depth > level:
            parts += gap, bracket
            size += len(gap) + 1
            if size > ROW_CHARACTERS:
                raise FengxiangError(f"from line {start}, {ROW_TOO_LONG}")
            if (
                bracket == "["
                and not level
                and depth < 3
                and not has_text
                and _BEFORE_LIST.search(gap)
            ):
                wrapper, wraps, level = parts, True, depth + 1
        elif bracket == "[" and depth == 0:
            level = 1
        elif opens:
            parts, start, size = [bracket], line, 0
            if depth == 0:
                wraps = has_text = False
        elif bracket:  # the list ends
            parts, depth, level = wrapper, max(depth - 1, 0), 0
            parts.append(bracket)
            continue
        if opens:
            depth += 1
        elif bracket:
            depth -= 1
            if depth == level and (level or has_text or not wraps):
                yield start, "".join(parts)
    if depth:
        raise FengxiangError("the JSON ends early: the file is cut short, or a bracket is missing")


def _names_text(source: str) -> bool:
    return not TEXT_KEYS.isdisjoint(map(key, _KEY.findall(source)))


def _pieces(text: TextIO) -> Iterator[tuple[str, str]]:
    """Each bracket outside a string with the text before it, and each chunk's end with ""."""
    rest, ahead = "", AHEAD if text.seekable() else 0  # a pipe is not kept waiting for more
    while chunk := text.read(ahead) + text.readline(CHUNK):
        is_cut = len(chunk) == ahead + CHUNK and chunk[-1] != "\n"
        chunk, start, position = rest + chunk, 0, 0
        while found := _UP_TO_BRACKET.match(chunk, position):
            stop, position = found[2], found.end()
            if not stop or (is_cut and stop in '"\\'):
                break
            if stop not in '"\\':
                yield chunk[start : position - 1], stop
                start = position
        rest = chunk[start:]
        if not is_cut:
            yield rest, ""
            rest = ""
        elif len(rest) > ROW_CHARACTERS:
            raise FengxiangError(ROW_TOO_LONG)
    yield rest, ""
