"""What every task's serving side offers. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .precise.encoder import Encoder
from .results import Verdict
from .text import Doc


class Model(ABC):
    """Opens the folder that training wrote. A result depends on no other message of the batch."""

    words: Collection[str] = ()  # the words that it knows
    labels: list[str]

    @abstractmethod
    def predict(self, docs: Sequence[Doc], *context: Any) -> Sequence[Any]:
        """One result for each doc. There is at least one doc, and none is blank."""

    def describe(self) -> dict[str, list[Any]]:
        """What `fengxiang inspect` shows of the model."""
        return {}


class Classifier(Model):
    """A fast model, which passes what it is unsure of to the folder's encoder, if there is one.

    `context` is empty, except for stance: the quotes, then the parents.
    """

    def __init__(self, folder: Path, labels: list[str]) -> None:
        self.labels = labels
        self.encoder = Encoder.open(folder)

    @abstractmethod
    def probabilities(self, docs: Sequence[Doc], *context: Any) -> np.ndarray:
        """Calibrated, one row a doc, in the order of `labels`."""

    def verdicts(
        self, labels: list[str], scores: list[float], docs: Sequence[Doc], *context: Any
    ) -> Sequence[Verdict]:
        return list(map(Verdict, labels, scores))

    def decide(self, probabilities: np.ndarray, *context: Any) -> np.ndarray:
        return probabilities.argmax(1)

    def predict(self, docs: Sequence[Doc], *context: Any) -> Sequence[Verdict]:
        probabilities = self.probabilities(docs, *context)
        unsure = self.encoder.revise(probabilities, docs, *context[:1]) if self.encoder else ()
        best = self.decide(probabilities, *context)
        labels = [self.labels[index] for index in best.tolist()]
        scores = rounded(probabilities[np.arange(len(docs)), best])
        verdicts = self.verdicts(labels, scores, docs, *context)
        for index in unsure:
            verdicts[index].tier = "precise"
        return verdicts


def rounded(scores: np.ndarray) -> list[float]:
    return scores.astype(np.float64).round(3).tolist()
