"""How good a set of topics is."""

from collections.abc import Sequence

import numpy as np
from ahocorasick_rs import AhoCorasick
from scipy.sparse import csr_array

from ..text import Ragged

TOP = 10


def topic_quality(word_lists: Sequence[Sequence[str]], texts: Sequence[str]) -> float:
    """Mean NPMI over the pairs of each topic's top ten words, times the share that are distinct."""
    tops = [words[:TOP] for words in word_lists]
    words = list(dict.fromkeys(word for top in tops for word in top))
    pairs = npmi(occurrences(words, texts))
    columns = [[words.index(word) for word in top] for top in tops]
    coherences = [coherence(pairs[np.ix_(top, top)]) for top in columns]
    return float(np.mean(coherences)) * len(words) / sum(map(len, tops))


def coverage(word_lists: Sequence[Sequence[str]], texts: Sequence[str]) -> float:
    """The share of the messages that have one of the topics' top ten words."""
    words = list({word for words in word_lists for word in words[:TOP]})
    return float((occurrences(words, texts).sum(1) > 0).mean())


def occurrences(words: list[str], texts: Sequence[str]) -> csr_array:
    """Which words each distinct message has as substrings."""
    find = AhoCorasick(words).find_matches_as_indexes
    rows = [list({hit[0] for hit in find(text, overlapping=True)}) for text in dict.fromkeys(texts)]
    return Ragged.of(rows).counts(len(words))


def npmi(present: csr_array) -> np.ndarray:
    """For each pair of columns. A pair that never occurs together scores -1."""
    joint = (present.T @ present).toarray().astype(np.float64) / present.shape[0]  # type: ignore[index]
    alone = joint.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.log(joint / np.outer(alone, alone)) / -np.log(joint)
    return np.where(joint > 0, np.nan_to_num(scores, nan=1), -1)


def coherence(pairs: np.ndarray) -> float:
    return float(pairs[np.triu_indices(len(pairs), 1)].mean())
