"""Words to ids."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array


class Ragged(NamedTuple):
    """Rows of different lengths: row i is `values[bounds[i]:bounds[i + 1]]`."""

    values: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        bounds = np.cumsum([0, *map(len, rows)])
        return cls(np.fromiter(chain.from_iterable(rows), np.int32, int(bounds[-1])), bounds)

    @property
    def lengths(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    def counts(self, columns: int) -> csr_array:
        """How often each row holds each value."""
        ones = np.ones(len(self.values), np.float32)
        return csr_array((ones, self.values, self.bounds), (len(self.lengths), columns), copy=True)

    def padded(self, rows: np.ndarray, width: int | None = None) -> np.ndarray:
        """The given rows as a matrix, cut or filled with zeros to `width` (the longest's)."""
        starts = self.bounds[rows]
        lengths = self.bounds[rows + 1] - starts
        columns = np.arange(width or max(1, lengths.max(initial=0)))
        filled = columns < lengths[:, None]
        matrix = np.zeros(filled.shape, self.values.dtype)
        matrix[filled] = self.values[(starts[:, None] + columns)[filled]]
        return matrix


class Vocabulary:
    """A list of words whose id 0 is the padding."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = ["", *(word for word in dict.fromkeys(words) if word.strip())]
        self.ids = {word: id for id, word in enumerate(self.words) if id}

    @classmethod
    def count(
        cls, rows: Iterable[Iterable[str]], min_count: int = 1, size: int | None = None
    ) -> Self:
        """The commonest words first."""
        counts = Counter(chain.from_iterable(rows)).most_common(size)
        return cls(word for word, count in counts if count >= min_count)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(self.words[1:], ensure_ascii=False), encoding="utf-8")

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, rows: Iterable[Sequence[str]]) -> Ragged:
        """Unknown words are left out."""
        get = self.ids.get
        return Ragged.of([list(filter(None, map(get, row))) for row in rows])

    def spell(self, rows: Iterable[Sequence[str]], limit: int) -> Ragged:
        """At most `limit` ids a row. An unknown word is spelled in its known characters."""
        get = self.ids.get
        spelled = []
        for row in rows:
            ids: list[int] = []
            for word in row[: 2 * limit]:  # in English every other token is a space
                if id := get(word):
                    ids.append(id)
                elif not word.isascii():
                    ids += filter(None, map(get, word))
            spelled.append(ids[:limit])
        return Ragged.of(spelled)
