"""The messages that topics are learned from."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from ..errors import FengxiangError
from ..text import Doc, Ragged, Vocabulary
from .cleaning import without_copies
from .quality import TOP
from .settings import Settings
from .terms import Terms

MIN_POSTS = 20


class Corpus(NamedTuple):
    docs: list[Doc]
    vocabulary: Vocabulary
    ids: Ragged
    present: csr_array  # a row for each doc, and a column for each word

    @classmethod
    def of(cls, docs: Sequence[Doc], terms: Terms, settings: Settings) -> Self:
        rows = list(map(terms, docs))
        every = Vocabulary.count(rows)
        original = without_copies(every.encode(rows))
        counts = np.bincount(original.values, minlength=len(every))
        # A small corpus cannot spare its rarer words.
        min_count = min(settings.min_count, 2 + len(docs) // 1000)
        vocabulary = Vocabulary(every.words[id] for id in np.flatnonzero(counts >= min_count))
        renumbered = np.array([vocabulary.ids.get(word, 0) for word in every.words])
        split = np.split(renumbered[original.values], original.bounds[1:-1])
        encoded = [row[row > 0] for row in split]
        kept = [at for at, row in enumerate(encoded) if len(row) >= settings.min_words]
        if len(kept) < MIN_POSTS or len(vocabulary) <= TOP:
            raise FengxiangError(
                f"Without copies and advertising, {len(kept)} messages have {settings.min_words} "
                f"or more of the {len(vocabulary) - 1} words that recur. Topics need {MIN_POSTS} "
                f"such messages and {TOP} such words, and are better with thousands: crawl more."
            )
        ids = Ragged.of([encoded[at].tolist() for at in kept])
        return cls([docs[at] for at in kept], vocabulary, ids, ids.counts(len(vocabulary)))
