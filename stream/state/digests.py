"""Stage one: a batch of analyses to the columns that the ledger needs. It keeps no state."""

import time
from collections.abc import Sequence

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest as _hash

from ...models.errors import FengxiangError
from ...models.text.normalise import fold
from ..records import Analysis
from .arrays import ranks
from .meta import FORMAT
from .posts import PER_CELL, encode_post
from .series import Profile, profile
from .stories import is_news, signatures

_EARLIEST, _LATEST = -62e9, 253.4e9  # what a datetime can hold in any zone
_SIGNS = {"up": 1, "down": -1, None: 0}

ROW = np.dtype(
    [("id", "<u8"), ("time", "<i8"), ("profile", "<u4"), ("words", "<u2"), ("unknown", "<u2")]
)


class Digest(msgspec.Struct, array_like=True, gc=False):
    format: int
    source: str
    at: float  # when the batch arrived, by the wall clock
    idle: bool = False
    undated: int = 0
    rows: bytes = b""  # ROW
    profiles: list[tuple[str | bool | None, ...]] = []
    terms: list[tuple[str | None, str, str | None, int]] = []  # case, word, domain, direction
    mentions: bytes = b""  # (row, term) pairs; a term with no domain is a watch word
    keywords: list[str] = []  # by row, a word to a line
    new_words: list[str] = []
    signatures: bytes = b""  # of the rows that are news
    posts: list[bytes] = []  # by row; empty for a post that is not in the sample


_decoder = msgspec.msgpack.Decoder(Digest)


def digest(
    analyses: Sequence[Analysis],
    source: str = "",
    watch: Sequence[str] = (),
    at: float | None = None,
) -> bytes:
    """`at` is the time of arrival, now by default. It also dates messages that have no time."""
    at = time.time() if at is None else at
    profiles: dict[tuple, int] = {}
    rows = np.empty(len(analyses), ROW)
    # Wires and microblogs number their messages independently.
    rows["id"] = [_hash(f"{a.kind == 'finance'}{a.id}".encode()) if a.id else 0 for a in analyses]
    times = np.array([a.time.timestamp() if a.time else at for a in analyses])
    rows["time"] = np.floor(times.clip(_EARLIEST, _LATEST))
    rows["profile"] = [profiles.setdefault(profile(a), len(profiles)) for a in analyses]
    rows["words"] = [min(len(a.keywords), 0xFFFF) for a in analyses]
    rows["unknown"] = [min(len(a.new_words), 0xFFFF) for a in analyses]
    terms, mentions = _mentions(analyses, watch)
    news = np.array([is_news(Profile(*fields)) for fields in profiles], bool)[rows["profile"]]
    sampled = _sample(rows, mentions)
    return msgspec.msgpack.encode(
        Digest(
            FORMAT,
            source,
            at,
            undated=sum(a.time is None for a in analyses),
            rows=rows.tobytes(),
            profiles=list(profiles),
            terms=terms,
            mentions=mentions.tobytes(),
            keywords=["\n".join(a.keywords) for a in analyses],
            new_words=["\n".join(a.new_words) for a in analyses],
            signatures=signatures([analyses[row].text for row in news.nonzero()[0].tolist()]),
            posts=[
                encode_post(a, at) if s else b"" for a, s in zip(analyses, sampled, strict=True)
            ],
        )
    )


def signal(source: str, idle: bool, at: float | None = None) -> bytes:
    """A digest with no messages: the source has more to come, or has nothing for now."""
    return msgspec.msgpack.encode(Digest(FORMAT, source, time.time() if at is None else at, idle))


def decode(data: bytes) -> Digest:
    try:
        decoded = _decoder.decode(data)
    except msgspec.DecodeError:
        decoded = None
    if decoded is None or decoded.format != FORMAT:
        raise FengxiangError(
            f"A digest is not of format {FORMAT}. If a newer Fengxiang wrote it, upgrade this one."
        )
    return decoded


def _mentions(analyses: Sequence[Analysis], watch: Sequence[str]) -> tuple[list, np.ndarray]:
    terms: dict[tuple, int] = {}
    pairs: list[int] = []
    watched = {word: fold(word) for word in watch}
    for row, analysis in enumerate(analyses):
        for factor in analysis.factors:
            term = analysis.case or None, factor.word, factor.domain, _SIGNS[factor.direction]
            pairs += row, terms.setdefault(term, len(terms))
        if watched:
            text = fold(analysis.text)
            for word, folded in watched.items():
                if folded in text:
                    pairs += (
                        row,
                        terms.setdefault((analysis.case or None, word, None, 0), len(terms)),
                    )
    return list(terms), np.array(pairs, "<u4").reshape(-1, 2)


def _sample(rows: np.ndarray, mentions: np.ndarray) -> list[bool]:
    """The first few rows of each profile and of each term in each minute."""
    minutes = rows["time"] // 60 << 24
    sampled = _first_few(minutes | rows["profile"])
    sampled[mentions[_first_few(minutes[mentions[:, 0]] | mentions[:, 1]), 0]] = True
    return sampled.tolist()


def _first_few(keys: np.ndarray) -> np.ndarray:
    order = keys.argsort(kind="stable")
    chosen = np.empty(len(keys), bool)
    chosen[order] = ranks(keys[order]) < PER_CELL
    return chosen
