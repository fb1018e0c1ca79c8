"""How strongly a character, a pair of characters or a word speaks for a case.

A case is known only by how many of its messages have each feature. A small network, learned once
from many incidents (`recipes/routing.py`), turns that count into evidence by setting it against
general use and against the bundle's other cases.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from ..arrays import load_arrays
from ..text import Bag, Doc, Ragged
from ..text.ngrams import MIXER, code_points
from ..text.normalise import EMOTICON

LENGTH = 300  # characters read of a message
KINDS = 4  # character, pair of characters, word, emoticon: the low bits of a feature's key
MAX_POSTS = 10_000
MAX_FEATURES = 100_000
COMMON = 2e-5  # a case that lacks a feature of this rate says something by that
FLOOR = 0.3  # added to counts before their logarithm


def said(doc: Doc) -> str:
    """Its hashtags and what it reposts tell a message's case as well as its own words do."""
    return " ".join([*doc.tags, doc.text, doc.quoted])[:LENGTH].strip()


def features(docs: Sequence[Doc]) -> Bag:
    """A feature's column is its key."""
    texts = [EMOTICON.sub("", text) if "[" in text else text for text in map(said, docs)]
    codes, rows = code_points(texts)
    within = rows[1:] == rows[:-1]
    pairs = (codes[:-1] << 21 | codes[1:])[within] * MIXER >> 34
    words = [[word for word in doc.words[:LENGTH] if len(word) > 1] for doc in docs]
    hashes = [crc32(word.encode()) & ~3 | 2 + (word[0] == "[") for word in chain(*words)]
    keys = np.concatenate([codes << 2, pairs << 2 | 1, np.array(hashes, np.uint64)])
    word_rows = np.arange(len(docs)).repeat(list(map(len, words)))
    return Bag.tally(np.concatenate([rows, rows[1:][within], word_rows]), keys, len(docs))


def look_up(table: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's place in a sorted table, and whether it is there."""
    places = table.searchsorted(keys).clip(max=len(table) - 1)
    return places, table[places] == keys


class Usage(NamedTuple):
    """How many messages of a corpus have each feature."""

    keys: np.ndarray  # sorted
    counts: np.ndarray
    total: np.ndarray  # of all counts, before the rarest features were left out

    @classmethod
    def of(cls, docs: Sequence[Doc]) -> Self:
        keys, counts = np.unique(features(docs).columns, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_FEATURES])
        return cls(keys[kept], counts[kept].astype(np.int32), np.array(counts.sum()))

    def at(self, keys: np.ndarray) -> np.ndarray:
        places, known = look_up(self.keys, keys)
        return self.counts[places] * known


class Background(NamedTuple):
    keys: np.ndarray  # sorted
    # For each key, and last for any other, logarithms of: its rate in comments on incidents, its
    # rate in other text, and how much the first varies between incidents.
    statistics: np.ndarray

    def at(self, keys: np.ndarray) -> np.ndarray:
        places, known = look_up(self.keys, keys)
        return self.statistics[np.where(known, places, -1)].astype(np.float32)

    def rare(self, words: Sequence[str]) -> list[str]:
        """The words that few comments have, such as names: not 赔偿 or 媒体."""
        rates = (self.at(features([Doc(word)]).columns)[:, 0].min(initial=0) for word in words)
        return [word for word, rate in zip(words, rates, strict=True) if rate < np.log(COMMON / 2)]


class Judge(NamedTuple):
    background: Background
    hidden: np.ndarray  # the network's two layers, each with its biases as the last row
    output: np.ndarray
    length: np.ndarray  # how the sizes of a message and of the bundle scale and shift the sum

    def weights(self, cases: Sequence[Usage]) -> tuple[np.ndarray, Ragged, np.ndarray]:
        """Sorted keys; the cases that each one says anything of; and its evidence for those."""
        common = self.background.keys[self.background.statistics[:-1, 0] > np.log(COMMON)]
        every = np.concatenate([common, *(case.keys for case in cases)])
        keys, _ = np.unique(every, return_counts=True)  # sorts, ten times faster than it hashes
        rows, values = [], []
        for places, given in inputs(keys, cases, self.background):
            hidden = np.maximum(given @ self.hidden[:-1] + self.hidden[-1], 0)
            gate, shift = (hidden @ self.output[:-1] + self.output[-1]).T
            rows.append(places)
            values.append(given[:, 0] * (1 + np.tanh(gate)) + shift)
        owners = np.arange(len(cases), dtype=np.int32).repeat(list(map(len, rows)))
        places = np.concatenate(rows)
        order = places.argsort(kind="stable")
        bounds = places[order].searchsorted(np.arange(len(keys) + 1))
        return keys, Ragged(owners[order], bounds), np.concatenate(values)[order]


def inputs(
    keys: np.ndarray, cases: Sequence[Usage], background: Background
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each case, the keys that it uses or notably lacks, and the network's inputs."""
    comments, elsewhere, spread = background.at(keys).T
    general = 0.8 * np.exp(comments) + 0.2 * np.exp(elsewhere)
    rates = np.zeros(len(keys))
    for case in cases:
        rates += case.at(keys) / case.total
    for case in cases:
        counts, expected = case.at(keys), general * case.total
        used = np.flatnonzero((counts > 0) | (general > COMMON))
        others = (rates[used] * case.total - counts[used]).clip(0) / max(1, len(cases) - 1)
        own, usual, rivals = np.log(np.stack([counts[used], expected[used], others]) + FLOOR)
        constants = [np.log(case.total / 1e5), np.log(len(cases))]
        columns = [own - usual, own, rivals - usual, spread[used], (comments - elsewhere)[used]]
        columns += [keys[used] % KINDS == kind for kind in range(1, KINDS)]
        columns += [np.full(len(used), constant) for constant in constants]
        yield used, np.stack(columns, 1).astype(np.float32) / 4


@cache
def shipped() -> Judge:
    arrays = load_arrays(Path(__file__).with_name("routing.npz"))
    return Judge(Background(arrays.pop("keys"), arrays.pop("statistics")), **arrays)
