"""What every task's serving side offers. Nothing here needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from .precise.encoder import Encoder
from .results import Verdict
from .text import Doc

Read = TypeVar("Read")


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


class Classifier(Model, Generic[Read]):
    """A fast model, which passes what it is unsure of to the folder's encoder, if there is one.

    `context` is empty, except for stance: the quotes, then the parents.
    """

    def __init__(self, folder: Path, labels: list[str]) -> None:
        self.labels = labels
        self.encoder = Encoder.open(folder)

    @abstractmethod
    def read(self, docs: Sequence[Doc], *context: Any) -> Read:
        """What the methods below need of a batch, worked out once."""

    @abstractmethod
    def judge(self, read: Read) -> np.ndarray:
        """Calibrated probabilities, one row a doc, in the order of `labels`."""

    def decide(self, probabilities: np.ndarray, read: Read) -> np.ndarray:
        return probabilities.argmax(1)

    def verdicts(self, classes: list[int], scores: list[float], read: Read) -> Sequence[Verdict]:
        return list(map(Verdict, map(self.labels.__getitem__, classes), scores))

    def probabilities(self, docs: Sequence[Doc], *context: Any) -> np.ndarray:
        """Of the fast model alone."""
        return self.judge(self.read(docs, *context))

    def predict(self, docs: Sequence[Doc], *context: Any) -> Sequence[Verdict]:
        read = self.read(docs, *context)
        probabilities = self.judge(read)
        unsure = self.encoder.revise(probabilities, docs, *context[:1]) if self.encoder else ()
        best = self.decide(probabilities, read).tolist()
        verdicts = self.verdicts(best, scores_of(probabilities, best), read)
        for index in unsure:
            verdicts[index].tier = "precise"
        return verdicts


def scores_of(probabilities: np.ndarray, classes: list[int]) -> list[float]:
    """Each row's probability of its class, to three places."""
    return [round(p * 1000) / 1000 for p in map(probabilities.item, count(), classes)]
