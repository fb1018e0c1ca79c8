"""The labelled rows: which can be learned from, and which are held out together."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from ..errors import FengxiangError
from ..job import Example, folds
from ..text import Doc
from .settings import LABELS


class Rows(NamedTuple):
    examples: list[Example]
    responses: list[Doc]
    quotes: list[Doc]  # rows of one quote have the same object
    parents: list[Doc | None]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        """Leaves out the examples that have no words or no quote."""
        if unknown := {example.label for example in examples} - set(LABELS):
            raise FengxiangError(f"A stance is support, oppose or neutral, not {min(unknown)!r}.")
        read = cache(Doc)
        kept = [
            row for row in examples if not (read(row.text).blank or read(row.quote or "").blank)
        ]
        if len(kept) < len(examples) / 2:
            raise FengxiangError(
                f"Only {len(kept)} of {len(examples)} labelled rows have both words and a quote. "
                "Put the post or claim that each row answers in a column named quote."
            )
        return cls(
            kept,
            [read(row.text) for row in kept],
            [read(row.quote or "") for row in kept],
            [read(row.parent_text) if row.parent_text else None for row in kept],
        )

    def digests(self) -> np.ndarray:
        pairs = zip(self.responses, self.quotes, strict=True)
        return np.array([crc32(f"{r.text}\n{q.text}".encode()) for r, q in pairs], np.uint32)

    def folds(self, count: int, seed: int) -> np.ndarray:
        """Rows that share their longest text share a fold, since a stream brings new threads.

        A text that over a twentieth of the rows share is a topic, not a thread.
        """
        uses = Counter((*self.quotes, *self.parents))
        grouped = []
        for example, response, *context in zip(*self, strict=True):
            threads = [doc.text for doc in context if doc and uses[doc] <= len(self.examples) / 20]
            longest = max([response.text, *threads], key=len)
            grouped.append(Example(longest, example.label, taught=example.taught))
        if len({example.text for example in grouped if not example.taught}) < 2:
            raise FengxiangError("Every row has the same text. Label different messages.")
        fold = folds(grouped, count, seed)
        # A stock reply, met in several threads, would be remembered rather than judged.
        spread = Counter(doc for doc, _ in set(zip(self.responses, fold.tolist(), strict=True)))
        stock = np.array([spread[doc] > 1 for doc in self.responses])
        return np.where(stock, -1, fold) if stock.mean() < 0.5 else fold
