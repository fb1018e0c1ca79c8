"""Serving: a message's domain, and its factor words with their directions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins

from .. import serving
from ..arrays import load_arrays, load_json
from ..results import Factor, Label
from ..runtime import softmax
from ..text import Doc, Vocabulary
from ..text.normalise import fold
from .direction import direction
from .lexicon import Lexicon
from .weighting import Weighting


class Entry(Struct):
    word: str  # as it is shown, such as M2
    domain: str
    weight: float


class Theme(Struct):
    """A topic outside the domains."""

    label: str
    words: list[str]


class Card(Struct):
    domains: list[str]
    factors: list[Entry]  # best first
    themes: list[Theme]
    hosts: dict[str, str]
    compounds: list[str]


class Model(serving.Model):
    def __init__(self, folder: Path) -> None:
        self.card = load_json(folder / "factors.json", Card)
        arrays = load_arrays(folder / "domains.npz")
        vocabulary = Vocabulary.load(folder / "words.json")
        self._weighting = Weighting(vocabulary, arrays["idf"].astype("f"), self.card.compounds)
        self._weights, self._bias = arrays["weights"].astype("f"), arrays["bias"]
        self._entries = {fold(entry.word): entry for entry in self.card.factors}
        self._lexicon = Lexicon(list(self._entries), self.card.hosts)
        self.labels = self.card.domains
        self.words = {*vocabulary.known, *self._entries}

    def predict(self, docs: Sequence[Doc], *_: Any) -> list[tuple[Label | None, list[Factor]]]:
        chances = softmax(self._weighting.transform(docs) @ self._weights + self._bias)
        best = chances.argmax(1).tolist()
        scores = serving.scores_of(chances, best)
        names = [*self.labels, None]
        return [
            (Label(name, score) if (name := names[index]) else None, self._factors(doc))
            for doc, index, score in zip(docs, best, scores, strict=True)
        ]

    def _factors(self, doc: Doc) -> list[Factor]:
        factors = []
        for word, start, end in self._lexicon.find(doc.text):
            entry, way = self._entries[word], direction(doc.text, start, end)
            factors.append(
                Factor(entry.word, entry.domain, *doc.span(start, end), entry.weight, way)
            )
        return factors

    def describe(self) -> dict[str, list[Any]]:
        return {"factors": to_builtins(self.card.factors), "themes": to_builtins(self.card.themes)}
