"""Rewriting a text while remembering where each character came from."""

import re
from bisect import bisect_right
from collections.abc import Callable
from operator import itemgetter

# A replacement: its start and end in the new text, then in the old.
Edits = list[tuple[int, int, int, int]]


def rewrite(
    text: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> tuple[str, Edits]:
    edits: Edits = []

    def record(match: re.Match[str]) -> str:
        new = replace(match)
        start = match.start() + (edits[-1][1] - edits[-1][3] if edits else 0)
        edits.append((start, start + len(new), *match.span()))
        return new

    return pattern.sub(record, text), edits


def origin(edits: Edits, start: int, end: int) -> tuple[int, int]:
    """The span of the old text that the non-empty span [start, end) of the new one came from."""
    return _source(edits, start)[0], _source(edits, end - 1)[1]


def _source(edits: Edits, index: int) -> tuple[int, int]:
    position = bisect_right(edits, index, key=itemgetter(0))
    if position:
        _, new_end, old_start, old_end = edits[position - 1]
        if index < new_end:
            return old_start, old_end
        index += old_end - new_end
    return index, index + 1
