"""Digests joined into one set of columns, with their labels turned into series numbers."""

from functools import lru_cache
from itertools import chain
from zlib import crc32

import numpy as np

from .digests import ROW, Digest
from .series import Names, Profile
from .stories import SIGNATURE, is_news
from .tally import SERIES_BITS, SERIES_MASK, Cells

STORY = "story"  # the dimension of story counts; a key is "|", "domain|" or "domain|word"


def word_series(word: str) -> int:
    """New words are too many to number, so their minutes are counted under a hash."""
    return crc32(word.encode()) & SERIES_MASK


class Numbering:
    """Profiles and terms as rows of series numbers."""

    def __init__(self, names: Names) -> None:
        self._number = names.number
        self.profile = lru_cache(50_000)(self._profile)
        self.term = lru_cache(50_000)(self._term)

    def _profile(self, fields: tuple) -> bytes:
        """Its labels, then its words, unknown words, story total and story domain."""
        profile, number = Profile(*fields), self._number
        numbers = [number(by, profile.case, key) for by, key in profile.labels()]
        numbers += [number("drift", profile.case, key) for key in ("words", "unknown")]
        stories = ("|", profile.domain and f"{profile.domain}|")
        numbers += [number(STORY, None, key) if is_news(profile) else 0 for key in stories]
        return np.array(numbers, np.int64).tobytes()

    def _term(self, term: tuple[str | None, str, str | None, int]) -> bytes:
        """Its series, story word, story domain and direction."""
        (case, word, domain, sign), number = term, self._number
        if domain is None:
            return np.array([number("watch", case, word), 0, 0, 0], np.int64).tobytes()
        stories = [number(STORY, None, f"{domain}|{key}") for key in (word, "")]
        return np.array([number("factor", case, word), *stories, sign], np.int64).tobytes()


class Batch:
    """The messages that are `chosen`, in order of time. Times are local seconds."""

    def __init__(
        self, digests: list[Digest], chosen: np.ndarray, numbering: Numbering, offset: int
    ) -> None:
        profiles, terms, mentioned, count = [], [], [], 0
        for digest in digests:
            rows = np.frombuffer(digest.rows, ROW)
            table = _table(map(numbering.profile, digest.profiles), len(digest.profiles))
            profiles.append(table[rows["profile"]])
            if digest.terms:
                pairs = np.frombuffer(digest.mentions, "<u4").reshape(-1, 2)
                terms.append(
                    _table(map(numbering.term, digest.terms), len(digest.terms))[pairs[:, 1]]
                )
                mentioned.append(pairs[:, 0].astype(np.int64) + count)
            count += len(rows)
        rows = np.frombuffer(b"".join(digest.rows for digest in digests), ROW)
        order = chosen.nonzero()[0]
        order = order[rows["time"][order].argsort(kind="stable")]
        self._rows, self._order = rows[order], order.tolist()
        self._digests = digests
        self.times = self._rows["time"] + offset
        self.minutes = self.times // 60

        numbers = np.concatenate(profiles)
        self._signature_rows = (numbers[:, -2] != 0).cumsum()[order] - 1
        numbers = numbers[order]
        self._labels, self._drift, self._story = numbers[:, :-4], numbers[:, -4:-2], numbers[:, -2:]
        self.cases = self._labels[:, 0]  # as the series of their totals

        place = np.full(count, -1)
        place[order] = np.arange(len(order))
        mentioned = place[np.concatenate([order[:0], *mentioned])]
        self._mentioned = mentioned[mentioned >= 0]
        self._terms = np.concatenate([np.empty((0, 4), np.int64), *terms])[mentioned >= 0]

    def column(self, name: str) -> list:
        values = list(chain.from_iterable(getattr(digest, name) for digest in self._digests))
        return [values[row] for row in self._order]

    def memberships(self) -> tuple[np.ndarray, np.ndarray]:
        """(row, series) for each series that a message counts in. A repeated word counts once."""
        rows, columns = self._labels.nonzero()
        words = np.sort(self._mentioned << SERIES_BITS | self._terms[:, 0])
        words = words[np.diff(words, prepend=-1) != 0]
        return (
            np.concatenate([rows, words >> SERIES_BITS]),
            np.concatenate([self._labels[rows, columns], words & SERIES_MASK]),
        )

    def word_totals(self) -> Cells:
        """How many words there were, and how many of them unknown, by minute."""
        counts = np.stack([self._rows["words"], self._rows["unknown"]], axis=1).astype(np.int64)
        cells = Cells(self.minutes.repeat(2), self._drift.ravel(), counts.ravel())
        return cells.where(cells.counts > 0).summed()

    def new_words(self, rows: list[str]) -> Cells:
        words = "\n".join(filter(None, rows)).encode().split(b"\n") if any(rows) else []
        series = np.fromiter(map(crc32, words), np.int64, len(words)) & SERIES_MASK
        minutes = self.minutes.repeat([row.count("\n") + 1 if row else 0 for row in rows])
        return Cells(minutes, series, np.ones_like(series)).summed()

    def stories(self, since: float) -> tuple[np.ndarray, np.ndarray, Cells]:
        """The times, signatures and (story, series, direction) tags of the news."""
        news = (self._story[:, 0] != 0) & (self.times >= since)
        place = news.cumsum() - 1
        signed = np.frombuffer(b"".join(digest.signatures for digest in self._digests), SIGNATURE)
        mentions = news[self._mentioned] & (self._terms[:, 1] != 0)
        rows, (_, word, domain, sign) = self._mentioned[mentions], self._terms[mentions].T
        own = self._story[news]
        tags = Cells(
            np.concatenate([place[news].repeat(2), np.tile(place[rows], 3)]),
            np.concatenate(
                [own.ravel(), word, self._story[rows, 0], domain * (domain == self._story[rows, 1])]
            ),
            np.concatenate([np.zeros(own.size, np.int64), np.tile(sign, 3)]),
        )
        signatures = signed[self._signature_rows[news]]
        return self.times[news], signatures, tags.where(tags.series != 0)


def _table(rows: "map[bytes]", count: int) -> np.ndarray:
    return np.frombuffer(b"".join(rows), np.int64).reshape(count, -1)
