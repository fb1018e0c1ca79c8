"""Serving categories."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from ..arrays import load_arrays, load_json
from ..results import Verdict
from ..runtime import Session, softmax
from ..serving import Classifier
from ..text import Doc, Vocabulary
from ..text.ngrams import Ngrams
from ..topics.btm import Btm
from .concepts import Linker


class Reading(Struct):
    """How a message becomes the network's input."""

    characters: int  # no more of a message is read than the training rows had
    tokens: int
    concepts: dict[str, list[int]] = {}


class Card(Struct):
    labels: list[str]
    reading: Reading
    delta: float


class Reader:
    def __init__(self, reading: Reading, vocabulary: Vocabulary) -> None:
        self.reading, self.vocabulary = reading, vocabulary
        self._linker = Linker(reading.concepts) if reading.concepts else None

    def texts(self, docs: Sequence[Doc]) -> list[str]:
        """Line breaks, which no text has left, let n-grams see where it starts and ends."""
        return [f"\n{doc.text[: self.reading.characters]}\n" for doc in docs]

    def inputs(self, docs: Sequence[Doc]) -> dict[str, Any]:
        ids = self.vocabulary.spell([doc.words for doc in docs], self.reading.tokens)
        if self._linker:
            return {"ids": ids, "concepts": self._linker.link(self.texts(docs))}
        return {"ids": ids}


class Linear(NamedTuple):
    """The branch that we add: a linear model on character n-grams."""

    ngrams: Ngrams
    weights: np.ndarray
    bias: np.ndarray

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return self.ngrams.transform(texts) @ self.weights + self.bias


class Topical(NamedTuple):
    """The BTM branch."""

    vocabulary: Vocabulary
    btm: Btm
    classes: np.ndarray  # P(c|z)

    def probabilities(self, docs: Sequence[Doc], limit: int) -> np.ndarray:
        """q: P(c|d) = Σ P(c|z) P(z|d)."""
        ids = self.vocabulary.encode(doc.content_words()[:limit] for doc in docs)
        return np.einsum("dz,zc->dc", self.btm.posterior(ids), self.classes)


class Model(Classifier[Sequence[Doc]]):
    def __init__(self, folder: Path) -> None:
        self.card = load_json(folder / "category.json", Card)
        super().__init__(folder, self.card.labels)
        self.reader = Reader(self.card.reading, Vocabulary.load(folder / "words.json"))
        self.words = self.reader.vocabulary.known
        self.network = Session(folder, "labtm")
        self.linear = self.topical = None
        if (folder / "ngrams.npz").exists():
            arrays = load_arrays(folder / "ngrams.npz")
            weights = np.ascontiguousarray(arrays["codes"].T * arrays["scales"].T)
            self.linear = Linear(Ngrams.of(arrays), weights, arrays["bias"])
        if self.card.delta < 1:
            arrays = load_arrays(folder / "btm.npz")
            vocabulary = Vocabulary.load(folder / "btm.json")
            self.topical = Topical(vocabulary, Btm.of(arrays), arrays["classes"])

    def predict(self, docs: Sequence[Doc], *context: Any) -> list[Verdict | None]:  # type: ignore[override]
        verdicts = zip(super().predict(docs), docs, strict=True)
        return [verdict if self._knows(doc) else None for verdict, doc in verdicts]

    def _knows(self, doc: Doc) -> bool:
        return any(map(self.words.__contains__, filter(str.isalnum, chain(doc.words, doc.text))))

    def read(self, docs: Sequence[Doc], *context: Any) -> Sequence[Doc]:
        return docs

    def judge(self, read: Sequence[Doc]) -> np.ndarray:
        logits = self.network.map(**self.reader.inputs(read))
        if self.linear:
            logits += self.linear.logits(self.reader.texts(read))
        p = softmax(logits)
        if self.topical:
            q = self.topical.probabilities(read, self.card.reading.tokens)
            return self.card.delta * p + (1 - self.card.delta) * q  # eq. 12
        return p
