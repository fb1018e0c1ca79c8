"""Serving opinion targets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from ..arrays import load_arrays, load_json
from ..results import Target, Term
from ..runtime import Session, softmax
from ..serving import Classifier
from ..text import Doc, Ragged, Vocabulary
from ..text.ngrams import Ngrams
from .linear import WORD_LIMIT, Featuriser, Keywords, Wording

TERMS = 3


class Summary(Struct):
    labels: list[str]
    blend: list[float]  # the weights of the network's, the keywords' and the wording's logits
    terms: dict[str, list[str]]  # the words most telling of each class
    core_topics: list[list[str]]
    auxiliary_topics: list[list[str]]


class Model(Classifier):
    def __init__(self, folder: Path) -> None:
        self.summary = load_json(folder / "summary.json", Summary)
        super().__init__(folder, self.summary.labels)
        self.vocabulary = Vocabulary.load(folder / "words.json")
        self.words = self.vocabulary.ids
        self._network = Session(folder, "dual-topic")
        arrays = load_arrays(folder / "linear.npz")
        self._ngrams = Ngrams.of(arrays)
        arrays = {name: array.astype(np.float32) for name, array in arrays.items()}
        self._featurise = Featuriser(arrays["rarity"], arrays["role_odds"], self._ngrams)
        self.keywords = Keywords(*map(arrays.__getitem__, Keywords._fields))
        self._wording = Wording(*map(arrays.__getitem__, Wording._fields))
        self._evidence = arrays["evidence"]

    def probabilities(self, docs: Sequence[Doc], *context: Any) -> np.ndarray:
        ids = self._ids(docs)
        features = self._featurise(ids, [doc.text for doc in docs])
        network, keywords, wording = self.summary.blend
        logits = keywords * self.keywords.logits(features) + wording * self._wording.logits(
            features
        )
        return softmax(logits + network * self._network.map(ids) if network else logits)

    def verdicts(
        self, labels: list[str], scores: list[float], docs: Sequence[Doc], *context: Any
    ) -> list[Target]:
        terms = self._terms(docs, np.array(list(map(self.labels.index, labels))))
        return [
            Target(label, score, terms=found)
            for label, score, found in zip(labels, scores, terms, strict=True)
        ]

    def describe(self) -> dict[str, list[Any]]:
        levels = {"core": self.summary.core_topics, "auxiliary": self.summary.auxiliary_topics}
        return {
            "targets": [{"label": k, "words": words} for k, words in self.summary.terms.items()],
            "target_topics": [
                {"level": level, "words": words} for level in levels for words in levels[level]
            ],
        }

    def _ids(self, docs: Sequence[Doc]) -> Ragged:
        return self.vocabulary.spell((doc.words for doc in docs), WORD_LIMIT)

    def _terms(self, docs: Sequence[Doc], classes: np.ndarray) -> list[list[Term]]:
        """The words that speak most for each doc's class, strongest first."""
        ids = self._ids(docs)
        rows = np.repeat(np.arange(len(docs)), ids.lengths)
        evidence = self._evidence[ids.values, classes[rows]]
        strongest = np.zeros(len(docs), np.float32)
        np.maximum.at(strongest, rows, evidence)
        kept = np.flatnonzero(evidence > 0.6 * strongest[rows])
        kept = kept[np.argsort(-evidence[kept], kind="stable")]
        terms: list[list[Term]] = [[] for _ in docs]
        for row, id in dict.fromkeys(
            zip(rows[kept].tolist(), ids.values[kept].tolist(), strict=True)
        ):
            if len(terms[row]) < TERMS:
                terms[row].append(docs[row].term(self.vocabulary.words[id]))
        return terms
