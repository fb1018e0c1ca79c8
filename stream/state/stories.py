"""Daily counts in which a story that several wires carry counts once.

A message repeats a story if its opening resembles that of an earlier message of the same day.
Resemblance is the Jaccard index of character trigrams, estimated by one-permutation MinHash
(Li, Owen and Zhang 2012). A day is always recounted whole, so order of arrival cannot matter.
"""

import re
from datetime import date

import msgspec
import numpy as np

from .arrays import groups, sum_by
from .series import Profile
from .store import Changes, Store
from .table import Table
from .tally import SERIES_BITS, SERIES_MASK, Cells, Tally

OPENING = 64  # characters
BINS = 32
RESEMBLANCE = 0.5
_EMPTY = 0xFFFF
_DATELINE = re.compile(r"[^\W\d]{0,4}\d\d?月\d\d?日[电讯]")

# `tags` (story, series, balance) says what each message is about, and which way it points.
_STORY = np.dtype([("time", "<i8"), ("signature", "<u2", BINS), ("tags", "<u4")])
_TAG = np.dtype([("series", "<u4"), ("sign", "i1")])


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
    openings = [_opening(text) for text in texts]
    codes = np.frombuffer("".join(openings).encode("utf-32-le", "replace"), np.uint32)
    rows = np.arange(len(texts), dtype=np.uint32).repeat([len(text) for text in openings])
    punctuation = (codes < 48) | (codes - 0x2000 < 0x1040) | (codes >= 0xFF00)
    codes, rows = codes[~punctuation], rows[~punctuation]
    hashes = codes[:-2] * 0x9E3779B1 + codes[1:-1] * 0x85EBCA77 + codes[2:] * 0xC2B2AE3D
    hashes = (hashes ^ hashes >> 15) * 0x2C1B3C6D
    values = np.where(rows[:-2] == rows[2:], (hashes >> 8).astype(np.uint16), _EMPTY)
    bins = np.full(len(texts) * BINS, _EMPTY, "<u2")
    np.minimum.at(bins, rows[2:] * BINS + (hashes >> 27), values)
    return bins.tobytes()


class Stories:
    def __init__(self, store: Store) -> None:
        self.messages = Table(store, b"f")
        self.counts = Tally(store, b"t", 3)  # a day's three slots: stories, up, down

    def add(
        self, changes: Changes, name: bytes, times: np.ndarray, bins: np.ndarray, tags: Cells
    ) -> int:
        """`times` is sorted, and `tags` is (row, series, direction). Returns the bytes added."""
        tags = tags.summed()
        stories = np.empty(len(times), _STORY)
        stories["time"], stories["signature"] = times, bins
        stories["tags"] = np.bincount(tags.window, minlength=len(times))
        packed = np.empty(len(tags.series), _TAG)
        packed["series"], packed["sign"] = tags.series, np.sign(tags.counts)
        edges = [0, *stories["tags"].cumsum().tolist()]
        size = 0
        for day, span in groups(times // 86400):
            own = packed[edges[span.start] : edges[span.stop]]
            value = msgspec.msgpack.encode((stories[span].tobytes(), own.tobytes()))
            self.messages.put(changes, day, name, value)
            size += len(value)
        return size

    def recount(self, changes: Changes, day: int) -> None:
        parts = [msgspec.msgpack.decode(value) for _, _, value in self.messages.read(day, day + 1)]
        if not parts:
            return
        stories = np.frombuffer(b"".join(part[0] for part in parts), _STORY)
        tags = np.frombuffer(b"".join(part[1] for part in parts), _TAG)
        tags = tags[_first_tellings(stories).repeat(stories["tags"])]
        series, sign = tags["series"].astype(np.int64), tags["sign"]
        keys = np.concatenate(
            [series, series[sign > 0] | 1 << SERIES_BITS, series[sign < 0] | 2 << SERIES_BITS]
        )
        keys, counts = sum_by(keys, np.ones_like(keys))
        cells = Cells(keys >> SERIES_BITS, keys & SERIES_MASK, counts)
        self.counts.drop(changes, day, day + 1)
        self.counts.put(changes, day, b"", self.counts.pack(cells).tobytes())


def _opening(text: str) -> str:
    text = text[: OPENING + 40]
    if "日电" in text or "日讯" in text:
        text = _DATELINE.sub("", text, 1)
    return text[:OPENING]


def _first_tellings(stories: np.ndarray) -> np.ndarray:
    bins = np.ascontiguousarray(stories["signature"])
    order = np.lexsort((stories["tags"], bins.view("<u8").sum(axis=1), stories["time"]))
    bins = bins[order]
    # In each bin, a message is compared with the last one before it that has the same value.
    columns = np.ascontiguousarray(bins.T)
    ranked = columns.argsort(axis=1, kind="stable")
    values = np.take_along_axis(columns, ranked, axis=1)
    same = (values[:, 1:] == values[:, :-1]) & (values[:, 1:] != _EMPTY)
    pairs, votes = np.unique(ranked[:, 1:][same] << 32 | ranked[:, :-1][same], return_counts=True)
    pairs = pairs[votes > 1]
    later, earlier = bins[pairs >> 32], bins[pairs & 0xFFFFFFFF]
    unused = ((later & earlier) == _EMPTY).sum(axis=1)
    alike = (later == earlier).sum(axis=1) - unused >= RESEMBLANCE * (BINS - unused)
    first = np.ones(len(stories), bool)
    first[order[pairs[alike] >> 32]] = False
    return first
