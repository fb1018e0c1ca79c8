"""A corpus's terms: its tokens, and the runs of tokens that behave as one word."""

import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from ..text import Doc, Ragged, Vocabulary

LONGEST_RUN = 5  # tokens
LONGEST_TERM = 10  # characters
MOST_TERMS = 150_000

_WORD = re.compile(r"[a-z\u4e00-\u9fff][a-z0-9\u4e00-\u9fff]*|\*")
# Numerals, pronouns, prepositions and particles are no part of a term (jieba's tags).
_FUNCTION_TAGS = tuple("mrpcuyeo")
_FUNCTION_CHARACTERS = set("的了和与及等或为将是在对从向把被于年月日也都已就其之个据该达拟占未正")


class Terms(NamedTuple):
    words: list[str]  # the given ones, then the commonest first
    rows: Ragged  # each message's terms in reading order; a run comes with its parts
    places: np.ndarray  # the token at which each of `rows.values` starts
    free: np.ndarray  # of each term: the share of its occurrences without its commonest neighbour
    before: csr_array  # terms by tokens: how often the token comes just before the term
    after: csr_array
    tokens: list[str]

    def share(self, side: csr_array, pattern: str) -> np.ndarray:
        """Of each term's occurrences, the share whose neighbour on that side fits the pattern."""
        fits = np.array([bool(re.fullmatch(pattern, token)) for token in self.tokens])
        return side @ fits.astype(np.int32) / np.maximum(side.sum(1), 1)

    def matrix(self, opening: int | None = None) -> csr_array:
        """Messages by terms: 1 where a term occurs, or occurs in the first `opening` tokens."""
        present = np.ones(len(self.places), "f") if opening is None else self.places < opening
        shape = len(self.rows.lengths), len(self.words)
        matrix = csr_array(
            (present, self.rows.values, self.rows.bounds.astype("i")), shape, "f", True
        )
        matrix.sum_duplicates()
        matrix.data = np.sign(matrix.data)
        return matrix


def find_terms(docs: Sequence[Doc], given: Collection[str], min_count: int) -> Terms:
    """`given` words are terms wherever their tokens occur, however rare they are."""
    spelled = Vocabulary.count(doc.words for doc in docs)
    # Spaces, and the gap after each message, are token 0.
    bounds = np.cumsum([0, *(len(doc.words) + 1 for doc in docs)])
    stream = chain.from_iterable((*doc.words, "") for doc in docs)
    tokens = np.fromiter(map(spelled.ids.get, stream, repeat(0)), np.int32)
    found: dict[str, list[np.ndarray]] = {word: [] for word in given}
    unbound: Counter[str] = Counter()
    for word, starts, length, free in _runs(tokens, spelled.words, given, min_count):
        unbound[word] += free
        found.setdefault(word, []).append(starts + np.array([[0], [length]], np.int32))
    spans = {word: np.hstack([np.zeros((2, 0), np.int32), *found[word]]) for word in found}
    words = sorted(spans, key=lambda word: (word not in given, -spans[word].shape[1]))[:MOST_TERMS]
    counts = np.array([spans[word].shape[1] for word in words])
    ids = np.repeat(np.arange(len(words), dtype=np.int32), counts)
    starts, ends = np.hstack([spans[word] for word in words])
    order = np.argsort(starts, kind="stable")
    rows = Ragged(ids[order], starts[order].searchsorted(bounds))
    before, after = (
        csr_array((np.ones_like(ids), (ids, tokens[places])), shape=(len(words), len(spelled)))
        for places in (starts - 1, ends)
    )
    places = (starts[order] - np.repeat(bounds[:-1], rows.lengths)).astype(np.int32)
    free = np.array([unbound[word] for word in words]) / np.maximum(counts, 1)
    return Terms(words, rows, places, free, before, after, spelled.words)


def _runs(
    tokens: np.ndarray, spelling: list[str], given: Collection[str], min_count: int
) -> Iterator[tuple[str, np.ndarray, int, int]]:
    """Each term, where it starts, its length in tokens and how often it is free of its neighbours.

    A run is a term if its parts hold together (PMI) and no one neighbour goes with it always.
    """
    is_word = np.array([bool(_WORD.fullmatch(word)) for word in spelling])
    is_part = is_word & [_is_content(word) for word in spelling]
    token_counts = np.bincount(tokens)
    prefixes = {word[:end] for word in given for end in range(1, len(word) + 1)}
    pieces = {word[a:b] for word in given for b in range(len(word) + 1) for a in range(b)}
    may_continue = is_part | [word in pieces for word in spelling]
    starts = np.arange(len(tokens), dtype=np.int32)
    runs, words, counts, sound = np.zeros(len(starts), np.int64), [""], [0], [True]
    for length in range(1, LONGEST_RUN + 1):
        # Most runs end in punctuation or a particle: dropping them first halves time and memory.
        going = may_continue[tokens[starts + length - 1]]
        starts = starts[going]
        if not len(starts):
            return
        keys = runs[going] * len(spelling) + tokens[starts + length - 1]
        keys, runs, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        heads, lasts = np.divmod(keys, len(spelling))
        expected = np.take(counts, heads) * token_counts[lasts] / len(tokens)
        sound = np.take(sound, heads) & is_part[lasts] & (sizes >= min_count)
        words = [
            words[h] + spelling[t] for h, t in zip(heads.tolist(), lasts.tolist(), strict=True)
        ]
        held = sound & (sizes >= 8 * expected)
        bound = np.maximum(
            _commonest(runs, tokens[starts - 1], is_word),
            _commonest(runs, tokens[starts + length], is_word),
        )
        ordered, ends = starts[np.argsort(runs, kind="stable")], np.cumsum(sizes)
        begun = np.array([word in prefixes for word in words], bool)
        for run in np.flatnonzero(held | begun).tolist():
            word, free = words[run], int(sizes[run] - bound[run])
            whole = free >= 3 or word in dictionary()
            if word in given or (held[run] and whole and 2 <= len(word) <= LONGEST_TERM):
                yield word, ordered[ends[run] - sizes[run] : ends[run]], length, free
        alive = (sound | begun)[runs]
        starts, runs, counts = starts[alive], runs[alive], sizes


def _commonest(runs: np.ndarray, neighbours: np.ndarray, is_word: np.ndarray) -> np.ndarray:
    """How often each run has its commonest neighbouring word."""
    pairs = coo_array((is_word[neighbours].astype(np.int32), (runs, neighbours)))
    return pairs.tocsr().max(axis=1).toarray().ravel()


def _is_content(token: str) -> bool:
    if len(token) == 1:
        return token not in _FUNCTION_CHARACTERS
    return not dictionary().get(token, "").startswith(_FUNCTION_TAGS)


@cache
def dictionary() -> dict[str, str]:
    """jieba's words and their parts of speech. Importing jieba would write a cache file."""
    spec = find_spec("jieba")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name="jieba")
    with Path(spec.origin).with_name("dict.txt").open(encoding="utf-8") as lines:
        return {word: sys.intern(tag) for word, _, tag in map(str.split, lines)}
