"""A case's comments, with the vocabulary and vectors that every branch learns from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..arrays import load_arrays, unit
from ..text import Doc, Vocabulary
from ..text.doc import segment
from ..text.ngrams import Ngrams
from ..text.normalise import fold
from ..vectors import Vectors, general
from .linear import CHARACTER_LIMIT, WORD_LIMIT, Features, Featuriser

GENERAL_WORDS = 20_000  # so that tomorrow's comments are understood too
NGRAMS = 40_000


class Corpus:
    """`spaces` are joined side by side, each with its weight: general vectors, the case's own."""

    def __init__(
        self, docs: Sequence[Doc], spaces: list[tuple[Vectors, float]], starter: Path | None
    ) -> None:
        self._spaces = spaces
        words = Vocabulary.count((doc.words for doc in docs), min_count=2, size=30_000).words
        if spaces[0][0] is general():
            words += general().vocabulary.words[:GENERAL_WORDS]
        self.vocabulary = Vocabulary(words)
        self.ids = self.vocabulary.spell((doc.words for doc in docs), WORD_LIMIT)
        self.vectors = self.vectors_of(self.vocabulary.words)
        self.role_scores = self._role_scores(starter)

        counts = self.ids.counts(len(self.vocabulary))
        self.frequency = np.bincount(counts.indices, minlength=len(self.vocabulary))
        rarity = np.log((2 + len(docs)) / (1 + self.frequency)).astype(np.float32) ** 0.3
        texts = [doc.text[:CHARACTER_LIMIT] for doc in docs]
        ngrams = Ngrams.fit(texts, min_count=2, size=NGRAMS)
        self.featurise = Featuriser(rarity, np.exp(self.role_scores), ngrams)
        mentions, bag, said, roles = self.featurise(self.ids, texts)
        by_word = mentions.matrix(len(rarity)), bag.matrix(len(rarity))
        self.features = Features(*by_word, said.matrix(len(ngrams.hashes)), roles)

    def vectors_of(self, words: Sequence[str]) -> np.ndarray:
        return unit(np.hstack([weight * space.of(words) for space, weight in self._spaces]))

    def closeness(self, seeds: list[list[str]]) -> np.ndarray:
        """From 0 to 1, how near each word is to the nearest seed of each class."""
        columns = []
        for words in seeds:
            pieces = [piece for word in map(fold, words) for piece in self._pieces(word)]
            columns.append((self.vectors @ self.vectors_of(pieces).T).max(1, initial=0))
        return np.maximum(np.stack(columns, 1) - 0.25, 0) / 0.75

    def _pieces(self, word: str) -> list[str]:
        if word in self.vocabulary.ids:
            return [word]
        return [piece for piece in segment(word) if len(piece) > 1 and piece.isalnum()] or [word]

    def _role_scores(self, starter: Path | None) -> np.ndarray:
        """How much each word speaks for each of the starter's roles."""
        if starter is None:
            return np.zeros((len(self.vocabulary), 1), np.float32)
        known = Vocabulary.load(starter / "words.json")
        scores = np.log(load_arrays(starter / "linear.npz")["odds"].astype(np.float32) + 1e-4)
        scores -= scores.mean(1, keepdims=True)
        # A word that the starter lacks is scored by its general vector.
        vectors = general().of(known.words)
        ridge = vectors.T @ vectors + np.eye(vectors.shape[1], dtype=np.float32)
        words = self.vocabulary.words
        guessed = general().of(words) @ np.linalg.solve(ridge, vectors.T @ scores)
        ids = np.array([known.ids.get(word, 0) for word in words])
        return np.where(ids[:, None] > 0, scores[ids], guessed)
