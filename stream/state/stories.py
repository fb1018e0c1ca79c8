"""Daily counts in which a story that several wires carry counts once.

A message is a repeat if an earlier one of its day has the same headline or a similar opening.
Similarity is the Jaccard index of character trigrams, estimated by one-permutation MinHash
(Li, Owen and Zhang 2012). A day is always searched whole, so order of arrival cannot matter.
"""

import re
from datetime import date
from zlib import crc32

import msgspec
import numpy as np

from .arrays import groups, spans, starts
from .series import Profile
from .store import Changes, Store
from .table import Table
from .tally import Cells, Tally

OPENING = 48  # characters
SHORTEST_HEADLINE = 10  # a shorter one may be the name of a column
BINS = 32
RESEMBLANCE = 0.5
COMPARED = 30_000  # the earliest of a day; two national wires send 1,500
_EMPTY = 0xFFFF
_DATELINE = re.compile(r".{0,12}?\d(?:日[电讯]|日消息)")

SIGNATURE = np.dtype([("bins", "<u2", BINS), ("headline", "<u4")])
# A message has so many tags: the series that it counts in, and which way it points there.
_STORY = np.dtype([("time", "<u4"), ("signature", SIGNATURE), ("tags", "<u4")])
_TAG = np.dtype([("series", "<u4"), ("sign", "i1")])
_Part = tuple[np.ndarray, np.ndarray]  # stories, and their tags one after another


class StoryCount(msgspec.Struct, gc=False):
    """A day's total if `domain` is None, else a domain's if `word` is None, else a word's."""

    day: date
    domain: str | None
    word: str | None
    stories: int
    up: int
    down: int


def is_news(profile: Profile) -> bool:
    return profile.kind == "finance" or (profile.kind is None and profile.case is None)


def signatures(texts: list[str]) -> bytes:
    parts = [_split(text) for text in texts]
    openings = [opening for _, opening in parts]
    codes = np.frombuffer("".join(openings).encode("utf-32-le", "replace"), np.uint32)
    rows = np.arange(len(texts), dtype=np.uint32).repeat([len(text) for text in openings])
    punctuation = (codes < 48) | (codes - 0x2000 < 0x1040) | (codes >= 0xFF00)
    codes, rows = codes[~punctuation], rows[~punctuation]
    hashes = codes[:-2] * 0x9E3779B1 + codes[1:-1] * 0x85EBCA77 + codes[2:] * 0xC2B2AE3D
    hashes = (hashes ^ hashes >> 15) * 0x2C1B3C6D
    values = np.where(rows[:-2] == rows[2:], (hashes >> 8).astype(np.uint16), _EMPTY)
    bins = np.full(len(texts) * BINS, _EMPTY, "<u2")
    np.minimum.at(bins, rows[2:] * BINS + (hashes >> 27), values)
    result = np.empty(len(texts), SIGNATURE)
    result["bins"], result["headline"] = bins.reshape(-1, BINS), [part[0] for part in parts]
    return result.tobytes()


class Stories:
    """Stories are messages less repeats. Each has three slots a day: all, up and down."""

    def __init__(self, store: Store) -> None:
        self.signatures = Table(store, b"f")
        self.messages = Tally(store, b"t", 3)
        self.repeats = Tally(store, b"u", 3)
        self._crowding: dict[int, tuple[int, int]] = {}  # only saves space, so need not be stored

    def add(
        self, changes: Changes, name: bytes, times: np.ndarray, signed: np.ndarray, tags: Cells
    ) -> int:
        """`times` is sorted, and `tags` is (row, series, direction). Returns the bytes added."""
        tags = tags.summed()
        stories = np.empty(len(times), _STORY)
        stories["time"], stories["signature"] = times % 86400, signed
        stories["tags"] = np.bincount(tags.window, minlength=len(times))
        packed = np.empty(len(tags.series), _TAG)
        packed["series"], packed["sign"] = tags.series, np.sign(tags.counts)
        self.messages.add(changes, _count(times[tags.window] // 86400, packed))
        edges = [0, *stories["tags"].cumsum().tolist()]
        size = 0
        for day, span in groups(times // 86400):
            first = int(stories["time"][span.start])
            if self._too_late(day, first, span.stop - span.start):
                continue
            own = packed[edges[span.start] : edges[span.stop]]
            value = msgspec.msgpack.encode((stories[span].tobytes(), own.tobytes()))
            self.signatures.put(changes, day, first.to_bytes(3) + name, value)
            size += len(value)
        return size

    def find_repeats(self, changes: Changes, days: list[int]) -> int:
        """Searches as many of these days as make a good batch, and returns how many that was."""
        parts, count = [], 0
        while len(parts) < len(days) and count < COMPARED:
            parts.append(self._compared(days[len(parts)]))
            count += len(parts[-1][0])
        stories, tags = _joined(parts)
        own_days = np.repeat(days[: len(parts)], [len(part[0]) for part in parts])
        stories, tags = _in_order(stories, tags, own_days)
        repeated = _repeats(stories["signature"], own_days).repeat(stories["tags"])
        cells = _count(own_days.repeat(stories["tags"])[repeated], tags[repeated])
        for day, _ in groups(own_days):
            self.repeats.drop(changes, day, day + 1)
        for day, span in groups(cells.window // 3):
            self.repeats.put(changes, day, b"", self.repeats.pack(cells.where(span)).tobytes())
        return len(parts)

    def cells(self, first_day: int, end_day: int, wanted: np.ndarray) -> Cells:
        messages = self.messages.cells(first_day * 3, end_day * 3, wanted)
        repeats = self.repeats.cells(first_day * 3, end_day * 3, wanted)
        cells = messages.join(repeats._replace(counts=-repeats.counts)).summed()
        return cells.where(cells.counts > 0)

    def _compared(self, day: int) -> _Part:
        parts, count, latest = [], 0, 86400
        for _, name, value in self.signatures.read(day, day + 1):
            if int.from_bytes(name[:3]) > latest:
                break
            stories, tags = msgspec.msgpack.decode(value)
            parts.append((np.frombuffer(stories, _STORY), np.frombuffer(tags, _TAG)))
            if (count := count + len(parts[-1][0])) > 2 * COMPARED:
                parts = [_earliest(parts)]
                count, latest = COMPARED, parts[0][0]["time"][-1]
        return _earliest(parts) if count >= COMPARED else _joined(parts)

    def _too_late(self, day: int, first: int, count: int) -> bool:
        """Whether enough earlier messages are stored that these will never be compared."""
        added, cutoff = self._crowding.get(day, (0, 86400))
        if first > cutoff:
            return True
        if added >= COMPARED and len(stories := self._compared(day)[0]) == COMPARED:
            added, cutoff = 0, int(stories["time"][-1])
        self._crowding[day] = added + count, cutoff
        return first > cutoff


def _count(days: np.ndarray, tags: np.ndarray) -> Cells:
    series, sign = tags["series"].astype(np.int64), tags["sign"]
    every = Cells(days * 3, series, np.ones_like(series))
    pointing = every._replace(window=every.window + 1 + (sign < 0)).where(sign != 0)
    return every.join(pointing).summed()


def _joined(parts: list[_Part]) -> _Part:
    stories, tags = (b"".join([part[n].tobytes() for part in parts]) for n in (0, 1))
    return np.frombuffer(stories, _STORY), np.frombuffer(tags, _TAG)


def _in_order(
    stories: np.ndarray, tags: np.ndarray, days: np.ndarray, limit: int | None = None
) -> _Part:
    """An order that does not depend on how they arrived. `days` is sorted."""
    sizes = stories["tags"].astype(np.int64)
    wording = (
        np.ascontiguousarray(stories["signature"]).view("<u4").reshape(-1, BINS // 2 + 1).sum(1)
    )
    order = np.lexsort((sizes, wording, stories["time"], days))[:limit]
    return stories[order], tags[spans((sizes.cumsum() - sizes)[order], sizes[order])]


def _earliest(parts: list[_Part]) -> _Part:
    stories, tags = _joined(parts)
    return _in_order(stories, tags, np.zeros(len(stories), bool), COMPARED)


def _split(text: str) -> tuple[int, str]:
    """A hash of the headline or 0, and the first words after a dateline such as 新华社5月14日电."""
    end = text.find("】", 0, 100) + 1 if text.startswith("【") else 0
    headline = crc32(text[:end].encode(errors="replace")) if end > SHORTEST_HEADLINE else 0
    start = end if len(text) - end > SHORTEST_HEADLINE else 0
    if dateline := _DATELINE.match(text, start):
        start = dateline.end()
    return headline, text[start : start + OPENING]


def _repeats(signatures: np.ndarray, days: np.ndarray) -> np.ndarray:
    bins, headlines = np.ascontiguousarray(signatures["bins"]), signatures["headline"]
    repeats = headlines != 0
    repeats[np.unique(days << 32 | headlines, return_index=True)[1]] = False
    # In each bin, a message is paired with the last one of its day that had the same value.
    pairs = []
    for column in np.ascontiguousarray(bins.T):
        ranked = column.argsort(kind="stable")
        values, own_days = column[ranked], days[ranked]
        same = (values[1:] == values[:-1]) & (values[1:] != _EMPTY)
        same &= own_days[1:] == own_days[:-1]
        pairs.append((ranked[1:] << 32 | ranked[:-1])[same])
    votes = np.sort(np.concatenate(pairs))
    votes = votes[1:][votes[1:] == votes[:-1]]  # one bin in common is chance
    votes = votes[starts(votes)]
    later, earlier = bins[votes >> 32], bins[votes & 0xFFFFFFFF]
    unused = ((later & earlier) == _EMPTY).sum(axis=1)
    alike = (later == earlier).sum(axis=1) - unused >= RESEMBLANCE * (BINS - unused)
    repeats[votes[alike] >> 32] = True
    return repeats
