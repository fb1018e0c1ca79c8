"""Entity linking, and each entity's concepts from an isA table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Self

import numpy as np
from ahocorasick_rs import AhoCorasick, MatchKind

from ..text import Ragged
from ..text.normalise import fold

PER_MESSAGE = 8
PER_ENTITY = 3
MIN_COUNT = 3


class Linker:
    """`table` gives each entity's concepts, as ids from 1 up."""

    def __init__(self, table: dict[str, list[int]]) -> None:
        self.table = table
        self._find = AhoCorasick(table, MatchKind.LeftmostLongest).find_matches_as_strings

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]], texts: Sequence[str]) -> tuple[Self, list[str]]:
        """Also the concepts' names, by id. Only those that the texts bring up can be learned.

        Entities that the texts lack stay: to know them is what the table is for.
        """
        isa: dict[str, list[str]] = defaultdict(list)
        for entity, concept in pairs:
            if len(entity) > 1:  # one character is part of too many words
                isa[fold(entity)].append(concept)
        find = AhoCorasick(isa, MatchKind.LeftmostLongest).find_matches_as_strings
        counts = Counter(name for text in texts for entity in find(text) for name in isa[entity])
        names = ["", *(name for name, count in counts.most_common() if count >= MIN_COUNT)]
        ids = {name: id for id, name in enumerate(names)}
        table = {
            entity: known[-PER_ENTITY:]  # the rarest say the most
            for entity, concepts in isa.items()
            if (known := sorted({ids[name] for name in concepts if name in ids}))
        }
        return cls(table), names

    def link(self, texts: Sequence[str]) -> np.ndarray:
        """A row of concept ids for each text, padded with zeros."""
        rows = [
            list(dict.fromkeys(chain.from_iterable(map(self.table.__getitem__, self._find(text)))))
            for text in texts
        ]
        return Ragged.of(rows).padded(np.arange(len(rows)), PER_MESSAGE)
