"""A sample of the posts behind each number, with names and phone numbers masked."""

import re
from collections.abc import Callable
from datetime import datetime

import msgspec
import numpy as np
from msgspec.structs import replace

from ...models.text.normalise import fold
from ..records import BEIJING, Analysis
from .arrays import groups
from .meta import Meta
from .series import Profile, profile
from .store import Changes, Store
from .table import FIRST, Table

PER_CELL = 5  # posts kept for each series in each minute
TEXT_LIMIT = 1000

_MENTION = re.compile(r"(?<=[@＠])[\w·.-]{1,30}")
_PROFILE_LINK = re.compile(r"""(?<=/n/)[^\s"'<>]+|(?<=/u/)\d+|(?<=name=@)[^\s"'<>]+""")
_NUMBER = re.compile(r"[0-9０-９][0-9０-９ )）－-]{9}")  # a quick test before the slow one
_PHONE = re.compile(
    r"(?<![\d.])(?:(?:86[ -]?)?[1１][3-9３-９]\d(?:[ －-]?\d{4}){2}"  # mobile
    r"|[0０]\d{2,3}[ )）－-]{0,2}\d{3,4}[ -]?\d{4}"  # landline
    r"|\d{17}[\dXx])(?!\d)"  # identity card
)
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Analysis).decode
_decode_part = msgspec.msgpack.Decoder(list[bytes]).decode


def mask(text: str) -> str:
    """Every character keeps its position, so spans stay valid.

    >>> mask("回复@小明:请打13812345678")
    '回复@**:请打***********'
    """
    if "@" in text or "＠" in text:
        text = _MENTION.sub(_stars, _PROFILE_LINK.sub(_stars, text))
    return _PHONE.sub(_stars, text) if _NUMBER.search(text) else text


def encode_post(analysis: Analysis, at: float) -> bytes:
    text = mask(analysis.text[: TEXT_LIMIT + 30])[:TEXT_LIMIT]
    post = replace(analysis, text=text, keywords=[], quote=analysis.quote and mask(analysis.quote))
    if text != analysis.text:
        # Where a crawler deleted spaces, a model may have taken part of a name for a word.
        post.new_words = [word for word in post.new_words if word in fold(text)]
        if post.target:
            terms = [t for t in post.target.terms if "*" not in (text[t.start : t.end] or "*")]
            post.target = replace(post.target, terms=terms)
        post.factors = [factor for factor in post.factors if factor.end <= TEXT_LIMIT]
    post.time = post.time or datetime.fromtimestamp(at, BEIJING)
    return _encode(post)


def matcher(by: str, key: str) -> Callable[[Analysis], bool]:
    """Whether a post counts toward this key."""
    if by == "factor":
        return lambda post: any(factor.word == key for factor in post.factors)
    if by == "new_word":
        return lambda post: key in post.new_words
    if by in ("word", "watch"):
        folded = fold(key)
        return lambda post: folded in fold(post.text)
    if (by, key) in (("drift", "unknown"), ("drift", "words")):
        return lambda post: key == "words" or bool(post.new_words)
    return lambda post: (by, key) in Profile(*profile(post))._replace(worded=True).labels()


class Posts:
    """Posts in parts by the hour of their time, and a queue of parts by day of arrival."""

    def __init__(self, store: Store) -> None:
        self._parts = Table(store, b"p")
        self._queue = Table(store, b"q")

    def add(self, changes: Changes, meta: Meta, hours: np.ndarray, posts: list[bytes]) -> None:
        """`hours` is sorted."""
        name, today = meta.stats.version.to_bytes(6), int(meta.now // 86400)
        for hour, span in groups(hours):
            part = _encode(posts[span])
            self._parts.put(changes, hour, name, part)
            entry = _encode((span.stop - span.start, len(part)))
            self._queue.put(changes, today, (hour - FIRST).to_bytes(4) + name, entry)
        meta.stats.posts += len(posts)

    def expire(self, changes: Changes, meta: Meta, limit: int, days: int) -> None:
        """Drops what was stored too long ago, then the oldest posts that are too many."""
        if meta.stats.posts > limit:
            limit -= limit // 20  # so that the next commits need not come back
        for day, name, entry in self._queue.read():
            if meta.stats.posts <= limit and day > meta.now // 86400 - days:
                return
            count, size = msgspec.msgpack.decode(entry)
            self._parts.delete(changes, int.from_bytes(name[:4]) + FIRST, name[4:], size)
            self._queue.delete(changes, day, name)
            meta.stats.posts -= count

    def read(self, hour: int, hints: tuple[str, str]) -> list[Analysis]:
        """Posts whose record lacks a hint are not worth decoding."""
        one, other = (hint.encode() for hint in hints)
        return [
            _decode(post)
            for _, _, part in self._parts.read(hour, hour + 1)
            if one in part and other in part
            for post in _decode_part(part)
            if other in post and one in post
        ]


def _stars(match: re.Match[str]) -> str:
    return "*" * len(match[0])
