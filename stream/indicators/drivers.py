"""The words behind a domain's rise or fall."""

from collections import Counter, defaultdict
from datetime import date
from heapq import nsmallest
from itertools import groupby

from msgspec import Struct

from ..state import State
from .base import ALL, Series
from .periods import Period, following, opening_of, stories_between

DRIVERS = 5


class Driver(Struct, gc=False):
    word: str
    change: float  # in its share of all stories, in percentage points

    def __str__(self) -> str:
        return f"{self.word}({self.change:+g})"


def drivers(
    state: State, period: Period, wanted: list[date], filled: list[date], usual: Counter[Series]
) -> dict[tuple[date, str], list[Driver]]:
    """By period and domain. `wanted` is a run of the periods that have data, which are `filled`.

    Each is compared with the one before it, and the very first with the base.
    """
    if not wanted:
        return {}
    first = filled[max(filled.index(wanted[0]) - 1, 0)]
    rows = stories_between(state, first, following(wanted[-1], period))
    found, before = {}, usual
    for opening, own in groupby(rows, lambda row: opening_of(row.day, period)):
        now: Counter[Series] = Counter()
        for row in own:
            now[row.domain, row.word] += row.stories
        if opening >= wanted[0]:
            found |= {(opening, domain): words for domain, words in _moves(before, now).items()}
        before = now
    return found


def _moves(before: Counter[Series], now: Counter[Series]) -> dict[str, list[Driver]]:
    """For each domain that has stories now, the words whose shares moved most, as its own did."""
    total, earlier_total = now[ALL], before[ALL]
    changes: defaultdict[str | None, dict] = defaultdict(dict)
    for key in now.keys() | before.keys():
        changes[key[0]][key[1]] = now.get(key, 0) / total - before.get(key, 0) / earlier_total
    moves = {}
    for domain, words in changes.items():
        if domain and now[domain, None]:
            sign = -1 if words.pop(None) < 0 else 1
            best = nsmallest(DRIVERS, [(-sign * change, word) for word, change in words.items()])
            rounded = [Driver(word, round(100 * words[word], 2)) for _, word in best]
            moves[domain] = [driver for driver in rounded if sign * driver.change > 0]
    return moves
