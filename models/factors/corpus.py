"""What training learns of the messages before it knows the domains."""

import re
import sys
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

import numpy as np
import rjieba
from scipy.sparse import csr_array

from ..errors import FengxiangError
from ..progress import track
from ..text import Doc, Vocabulary
from ..vectors import general
from .space import word_vectors
from .termhood import Termhood, termhood
from .terms import Terms, find_terms
from .weighting import Weighting

FEWEST = 20  # distinct messages
CHARACTERS = 400  # of a message: longer ones are mostly digests of unrelated news
OPENING = 15  # tokens: about a headline
GENERAL_WORDS = 30_000  # known to the model even if the corpus lacks them

_NOT_WORDS = re.compile(r"[\W\d]+")


class Corpus(NamedTuple):
    docs: list[Doc]
    terms: Terms
    occurs: csr_array  # messages by terms
    openings: csr_array  # the same, for each message's first words
    termhood: Termhood
    ids: dict[str, int]  # of the terms, and after them of general words
    vectors: np.ndarray  # a row for each id

    @classmethod
    def read(cls, texts: Iterable[str], given: Collection[str], seed: int) -> Self:
        docs = _distinct(texts)
        terms = find_terms(docs, given, min_count=int(np.clip(len(docs) / 5000, 2, 5)))
        occurs, hood = terms.matrix(), termhood(terms)
        usable = (terms.free > 0.3) & ~hood.name
        if usable.sum() < FEWEST:
            raise FengxiangError(
                "Too few words recur in these messages. Give more of them, in Chinese."
            )
        common = (w for w in general().vocabulary.words[:GENERAL_WORDS] if w[1:] and w.isalpha())
        words = list(dict.fromkeys([*terms.words, *common]))
        ids = {word: id for id, word in enumerate(words)}
        vectors = word_vectors(words, occurs, usable, seed)
        return cls(docs, terms, occurs, terms.matrix(OPENING), hood, ids, vectors)

    def weighting(self, seeds: Collection[str]) -> tuple[Weighting, np.ndarray]:
        """Over the words that the segmenter gives, and the seeds. Also, their vectors."""
        tokens = {*self.terms.tokens, *general().vocabulary.words, *seeds}
        vocabulary = Vocabulary(word for word in self.ids if word in tokens)
        rows = [0, *map(self.ids.__getitem__, vocabulary.words[1:])]
        frequency = np.pad(self.occurs.sum(0), (0, len(self.ids) - len(self.terms.words)))[rows]
        idf = np.log((len(self.docs) + 100) / (frequency + 1 + len(self.docs) / 20_000))
        idf[0] = 0
        compounds = [word for word in seeds if len(rjieba.cut(word)) > 1]
        return Weighting(vocabulary, idf.astype(np.float16).astype("f"), compounds), self.vectors[
            rows
        ]


def _distinct(texts: Iterable[str]) -> list[Doc]:
    """One of each repeated story, and of each template that only changes its figures."""
    first: dict[str, str] = {}
    for text in texts:
        first.setdefault(_NOT_WORDS.sub("", text[:100])[:24], text[:CHARACTERS])
    docs = []
    for text in track(list(first.values()), "Segmenting"):
        if not (doc := Doc(text)).blank:
            doc.words[:] = map(sys.intern, doc.words)  # halves the memory that training takes
            docs.append(doc)
    if len(docs) < FEWEST:
        raise FengxiangError(
            f"There are {len(docs)} distinct messages. Factor words need at least {FEWEST}, "
            "and tens of thousands to be good. Give more with --unlabelled."
        )
    return docs
