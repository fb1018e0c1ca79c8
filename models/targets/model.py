"""Serving opinion targets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from ..arrays import load_arrays, load_json
from ..results import Target, Term
from ..runtime import Session, softmax
from ..serving import Classifier
from ..text import Bag, Doc, Ragged, Vocabulary
from ..text.ngrams import Ngrams
from .linear import WORD_LIMIT, Features, Featuriser, Keywords, Wording

TERMS = 3


class Summary(Struct):
    labels: list[str]
    blend: list[float]  # the weights of the network's, the keywords' and the wording's logits
    terms: dict[str, list[str]]  # the words most telling of each class
    core_topics: list[list[str]]
    auxiliary_topics: list[list[str]]


class Read(NamedTuple):
    docs: Sequence[Doc]
    ids: Ragged
    features: Features[Bag]


class Model(Classifier[Read]):
    def __init__(self, folder: Path) -> None:
        self.summary = load_json(folder / "summary.json", Summary)
        super().__init__(folder, self.summary.labels)
        self.vocabulary = Vocabulary.load(folder / "words.json")
        self.words = self.vocabulary.known
        self._network = Session(folder, "dual-topic")
        arrays = load_arrays(folder / "linear.npz")
        self._ngrams = Ngrams.of(arrays)
        arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
        self._featurise = Featuriser(arrays["rarity"], arrays["role_odds"], self._ngrams)
        self.keywords = Keywords(*map(arrays.__getitem__, Keywords._fields))
        self._wording = Wording(*map(arrays.__getitem__, Wording._fields))
        self._evidence = arrays["evidence"]

    def read(self, docs: Sequence[Doc], *context: Any) -> Read:
        ids = self.vocabulary.spell([doc.words for doc in docs], WORD_LIMIT)
        return Read(docs, ids, self._featurise(ids, [doc.text for doc in docs]))

    def judge(self, read: Read) -> np.ndarray:
        network, keywords, wording = self.summary.blend
        logits = keywords * self.keywords.logits(read.features)
        logits += wording * self._wording.logits(read.features)
        return softmax(logits + network * self._network.map(read.ids) if network else logits)

    def verdicts(self, classes: list[int], scores: list[float], read: Read) -> list[Target]:
        return [
            Target(self.labels[index], score, terms=terms)
            for index, score, terms in zip(classes, scores, self._terms(read, classes), strict=True)
        ]

    def describe(self) -> dict[str, list[Any]]:
        levels = {"core": self.summary.core_topics, "auxiliary": self.summary.auxiliary_topics}
        return {
            "targets": [{"label": k, "words": words} for k, words in self.summary.terms.items()],
            "target_topics": [
                {"level": level, "words": words} for level in levels for words in levels[level]
            ],
        }

    def _terms(self, read: Read, classes: list[int]) -> list[list[Term]]:
        """The words that speak most for each doc's class, strongest first."""
        rows, ids, *_ = read.features.mentions
        evidence = self._evidence[ids, np.array(classes)[rows]]
        strongest = np.zeros(len(classes), np.float32)
        np.maximum.at(strongest, rows, evidence)
        kept = (evidence > 0.6 * strongest[rows]).nonzero()[0]
        kept = kept[(-evidence[kept]).argsort(kind="stable")]
        terms: list[list[Term]] = [[] for _ in classes]
        for row, id in zip(rows[kept].tolist(), ids[kept].tolist(), strict=True):
            if len(terms[row]) < TERMS:
                terms[row].append(read.docs[row].term(self.vocabulary.words[id]))
        return terms
