"""Serving one case's topics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from .. import serving
from ..arrays import load_arrays, load_json
from ..results import Topic
from ..text import Doc, Vocabulary
from .btm import Btm
from .evidence import Usage
from .terms import Terms

SHOWN = 3
FAINT = 0.15  # a smaller share of a message's biterms does not make it the topic's


class Description(Struct):
    label: str
    words: list[str]
    posts: list[str]
    share: float  # of the training messages


class Case(Struct):
    topics: list[Description]  # the first columns of the BTM; the rest are its spare ones
    elements: list[str]
    names: list[str]


class Model(serving.Model):
    def __init__(self, folder: Path) -> None:
        self.case = load_json(folder / "case.json", Case)
        self.vocabulary = Vocabulary.load(folder / "words.json")
        self.btm = Btm.of(load_arrays(folder / "btm.npz"))
        self.usage = Usage(**load_arrays(folder / "usage.npz"))
        self.terms = Terms(self.case.names)
        self.words, self.elements = self.vocabulary.known, self.case.elements

    def membership(self, docs: Sequence[Doc]) -> np.ndarray:
        """P(z|d) for the shown topics. A message with no known word gets zeros."""
        ids = self.vocabulary.encode(map(self.terms, docs))
        return self.btm.posterior(ids)[:, : len(self.case.topics)] * (ids.lengths > 0)[:, None]

    def predict(self, docs: Sequence[Doc], *context: Any) -> list[Topic | None]:
        membership = self.membership(docs)
        best = membership.argmax(1).tolist()
        topics = map(self.case.topics.__getitem__, best)
        return [
            Topic(topic.label, score, topic.words[:SHOWN]) if score >= FAINT else None
            for topic, score in zip(topics, serving.scores_of(membership, best), strict=True)
        ]

    def describe(self) -> dict[str, list[Any]]:
        return {"topics": msgspec.to_builtins(self.case.topics), "elements": self.elements}
