"""Words to ids."""

import sys
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path
from typing import Self

import numpy as np

from ..arrays import load_json, save_json
from .ragged import Ragged


class Vocabulary:
    """A list of words whose id 0 is the padding."""

    def __init__(self, words: Iterable[str]) -> None:
        # Interned, since the models of a bundle know much the same words.
        self.words = ["", *filter(str.strip, dict.fromkeys(map(sys.intern, words)))]
        packed = np.arange(1, len(self.words), dtype=np.int32).view("V4").tolist()
        self._packed = _Speller(zip(self.words[1:], packed, strict=True))

    @classmethod
    def count(
        cls, rows: Iterable[Iterable[str]], min_count: int = 1, size: int | None = None
    ) -> Self:
        """The commonest words first."""
        counts = Counter(chain.from_iterable(rows)).most_common(size)
        return cls(word for word, count in counts if count >= min_count)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(load_json(path, list[str]))

    def save(self, path: Path) -> None:
        save_json(path, self.words[1:])

    def __len__(self) -> int:
        return len(self.words)

    @property
    def known(self) -> Collection[str]:
        return self._packed.keys()

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: id for id, word in enumerate(self.words) if id}

    def encode(self, rows: Iterable[Sequence[str]]) -> Ragged:
        """Unknown words are left out."""
        get, nothing = self._packed.get, repeat(b"")
        return Ragged.unpack([b"".join(map(get, row, nothing)) for row in rows])

    def spell(self, rows: Iterable[Sequence[str]], limit: int) -> Ragged:
        """At most `limit` ids a row. An unknown word is spelled in its known characters."""
        spell = self._packed.__getitem__
        # In English every other token is a space.
        return Ragged.unpack([b"".join(map(spell, row[: 2 * limit]))[: 4 * limit] for row in rows])


class _Speller(dict[str, bytes]):
    """Each word's id as four bytes, so that a row is encoded by one join."""

    def __missing__(self, word: str) -> bytes:
        return b"" if word.isascii() else b"".join(map(self.get, word, repeat(b"")))
