"""Finding the stored posts behind a number. The counts say which hours are worth reading."""

from collections.abc import Iterator

import numpy as np

from ..records import Analysis
from .batch import word_series
from .posts import matcher
from .tables import DAY, Tables

_SPELLED_OUT = ("total", "drift", "watch")  # keys that need not occur in a post's record


def find_posts(
    tables: Tables, by: str, key: str, case: str | None, start: int, end: int, limit: int
) -> list[Analysis]:
    """Newest first, within a period in local seconds."""
    matches = matcher(by, key)
    hint = "" if by in _SPELLED_OUT else key.rsplit("|", 1)[0]
    if by == "word" and key.upper() != key:
        hint = ""  # the text may have it in capitals
    found: list[tuple[float, str, Analysis]] = []
    for hour in _hours(tables, by, key, case, start, end):
        for post in tables.posts.read(hour, (hint, case or "")):
            time = tables.local(post.time) if post.time else start
            if start <= time < end and case in (None, post.case) and matches(post):
                post.time = post.time and post.time.astimezone(tables.zone)
                found.append((time, post.text, post))
        if len(found) >= limit:
            break
    found.sort(key=lambda entry: entry[:2], reverse=True)
    return [post for _, _, post in found[:limit]]


def _hours(
    tables: Tables, by: str, key: str, case: str | None, start: int, end: int
) -> Iterator[int]:
    """The hours that may have such posts, newest first."""
    first, last = start // DAY, -(-end // DAY)
    if by in ("word", "new_word"):
        series = tables.names.select("total", case)
        table = tables.words if by == "word" else tables.new_words
        number = None if case is None else tables.names.find("total", case, "total")
        days = {day for day, run in table.days(first, last, number) if key.encode() in run}
    else:
        series = tables.names.select(by, case, {key})
        days = set(tables.counts["1d"].cells(first, last, series).window.tolist())
    for day in sorted(days, reverse=True):
        if by == "new_word":
            wanted = np.array([word_series(key)])
            hours = tables.new_word_minutes.cells(day * 1440, (day + 1) * 1440, wanted).window // 60
        else:
            hours = tables.counts["1h"].cells(day * 24, (day + 1) * 24, series).window
        for hour in sorted(set(hours.tolist()) or range(day * 24, (day + 1) * 24), reverse=True):
            if start // 3600 <= hour and hour * 3600 < end:
                yield hour
