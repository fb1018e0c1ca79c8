"""Background knowledge: building a query, and TF-IDF retrieval of documents, paragraphs, sentences.

One inverted index, over sentences, serves all three levels: a paragraph's vector is the sum of its
sentences', and a document's the sum of its paragraphs'.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
import rjieba

from ..arrays import load_arrays, save_arrays
from ..text import Doc
from ..text.ragged import spans

FILE = "knowledge.npz"
DOCUMENTS = 5
PARAGRAPHS = 10
POSTINGS = 8000  # read for one query, rarest terms first, so that a large index is no slower


def terms(words: Sequence[str]) -> list[str]:
    """Unigrams and bigrams."""
    return [*words, *map(" ".join, pairwise(words))]


def hashed(terms: Iterable[str]) -> list[int]:
    return [crc32(term.encode()) for term in terms]


def query_words(doc: Doc) -> list[str]:
    """Nouns, names and verbs, without stop words. The tagger does not tell English words apart."""
    tagged = rjieba.tag(doc.text[:500])
    content = set(doc.content_words())
    return [word for word, tag in tagged if word in content and tag[0] in "nvjlixe"]


class Index(NamedTuple):
    hashes: np.ndarray  # of the terms, sorted
    idf: np.ndarray
    starts: np.ndarray  # term i's postings are starts[i]:starts[i + 1]
    postings: np.ndarray  # sentences
    counts: np.ndarray  # of the term in each
    paragraph_of: np.ndarray  # by sentence
    document_of: np.ndarray
    sentence_norms: np.ndarray
    paragraph_norms: np.ndarray
    document_norms: np.ndarray
    text: np.ndarray  # the sentences' UTF-8 bytes, end to end
    bounds: np.ndarray
    topics: np.ndarray  # a recurring quote's digest, for each of...
    related: np.ndarray  # ...the hashes of the phrases that join its query

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        return cls(**load_arrays(folder / FILE)) if (folder / FILE).exists() else None

    def save(self, folder: Path) -> None:
        save_arrays(folder / FILE, **self._asdict())

    def retrieve(self, quote: Doc, limit: int) -> list[str]:
        """The sentences most like the quote, of the best paragraphs of the best documents."""
        related = self.related[self.topics == hashed([quote.text])[0]]
        own = np.array(hashed(terms(query_words(quote))), np.uint32)
        sentences, products = self._products(np.concatenate([own, own, related]))
        for groups, norms, size in (
            (self.document_of, self.document_norms, DOCUMENTS),
            (self.paragraph_of, self.paragraph_norms, PARAGRAPHS),
        ):
            kept = np.isin(groups[sentences], _best(groups[sentences], products, norms, size))
            sentences, products = sentences[kept], products[kept]
        best = _best(sentences, products, self.sentence_norms, limit).tolist()
        return [self.text[self.bounds[i] : self.bounds[i + 1]].tobytes().decode() for i in best]

    def _products(self, query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each posting of the query's terms, its sentence and its part of the dot product."""
        hashes, counts = np.unique(query, return_counts=True)
        ids = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        known = self.hashes[ids] == hashes
        ids, weights = ids[known], np.log1p(counts[known]) * self.idf[ids[known]] ** 2
        order = np.argsort(-self.idf[ids], kind="stable")
        ids, weights = ids[order], weights[order]
        ends = np.cumsum(self.starts[ids + 1] - self.starts[ids]).clip(max=POSTINGS)
        sizes = np.diff(ends, prepend=0)
        cells = spans(self.starts[ids], sizes)
        products = np.repeat(weights, sizes) * np.log1p(self.counts[cells], dtype=np.float32)
        return self.postings[cells], products


def _best(groups: np.ndarray, products: np.ndarray, norms: np.ndarray, size: int) -> np.ndarray:
    found, positions = np.unique(groups, return_inverse=True)
    similarity = np.bincount(positions, products) / norms[found]
    return found[np.argsort(-similarity, kind="stable")[:size]]
