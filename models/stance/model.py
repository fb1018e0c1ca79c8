"""Serving stance."""

from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from ..arrays import load_arrays, load_json
from ..results import Stance
from ..runtime import Session, by_length, softmax
from ..serving import Classifier
from ..text import Doc, Vocabulary
from .knowledge import Index
from .linear import STEP, Linear
from .settings import LABELS, Summary
from .wording import Wording, cues

CACHED_QUOTES = 1024


class Quote(NamedTuple):
    """All that follows from a quote alone. Arrays have one width, whatever the quote."""

    wording: Wording
    knowledge: list[str]
    inputs: dict[str, np.ndarray]


class Read(NamedTuple):
    docs: Sequence[Doc]
    quotes: list[Quote]
    parents: Sequence[Doc | None]
    kinds: np.ndarray


def load_vectors(folder: Path) -> np.ndarray:
    arrays = load_arrays(folder / "vectors.npz")
    return arrays["codes"] * arrays["scales"]


class Model(Classifier[Read]):
    def __init__(self, folder: Path) -> None:
        summary = load_json(folder / "stance.json", Summary)
        super().__init__(folder, summary.labels)
        self.settings, self.blends = summary.settings, summary.blends
        self._columns = np.array(list(map(LABELS.index, self.labels)))
        self._branches = np.array([blend.branches for blend in self.blends])
        self._classes = np.array([blend.classes for blend in self.blends])[:, self._columns]
        self.vocabulary = Vocabulary.load(folder / "words.json")
        self.words = self.vocabulary.known
        self.vectors = load_vectors(folder)
        self.index = Index.open(folder)
        self.linear = Linear.load(folder) if self.settings.ngrams else None
        names = ("quote", "judge", "memory") if self.index else ("quote", "judge")
        self.sessions = {name: Session(folder, name) for name in names}
        self._quotes: OrderedDict[str, Quote] = OrderedDict()
        self._lock = Lock()

    def read(self, docs: Sequence[Doc], *context: Any) -> Read:
        quotes = self._recall(context[0])
        return Read(docs, quotes, context[1], np.array([quote.wording.kind for quote in quotes]))

    def judge(self, read: Read) -> np.ndarray:
        wordings = list(map(Wording.of, read.docs)), [quote.wording for quote in read.quotes]
        weights = self._branches[read.kinds]
        logits = weights[:, :1] * self._network(read.docs, read.quotes, cues(*wordings))
        if self.linear:
            features = self.linear.features(*wordings, read.parents)
            logits += weights[:, 1:] * STEP * (features @ self.linear.codes)
        return softmax(logits.take(self._columns, 1))

    def decide(self, probabilities: np.ndarray, read: Read) -> np.ndarray:
        return (probabilities * self._classes[read.kinds]).argmax(1)

    def verdicts(self, classes: list[int], scores: list[float], read: Read) -> list[Stance]:
        return [
            Stance(self.labels[index], score, knowledge=list(quote.knowledge))
            for index, score, quote in zip(classes, scores, read.quotes, strict=True)
        ]

    def _network(self, docs: Sequence[Doc], quotes: list[Quote], cues: np.ndarray) -> np.ndarray:
        responses = self.vocabulary.spell([doc.words for doc in docs], self.settings.tokens)
        logits = np.empty((len(docs), len(LABELS)), np.float32)
        for rows, width in by_length(responses.lengths):
            ids = responses.padded(rows, width)
            own = [quotes[row].inputs for row in rows.tolist()]
            inputs = {name: np.array([arrays[name] for arrays in own]) for name in own[0]}
            inputs.update(ids=ids, vectors=self.vectors.take(ids, 0), cues=cues[rows])
            logits[rows] = self.sessions["judge"].run(**inputs)[0]
        return logits

    def _recall(self, docs: Sequence[Doc]) -> list[Quote]:
        """Each different quote is read once, and kept while it is among the latest used."""
        different = {doc.text: doc for doc in docs}
        with self._lock:
            known = {text: self._quotes.pop(text) for text in different if text in self._quotes}
            self._quotes.update(known)
        if new := [doc for text, doc in different.items() if text not in known]:
            known.update(zip((doc.text for doc in new), self._read_quotes(new), strict=True))
            with self._lock:
                self._quotes.update(known)
                while len(self._quotes) > CACHED_QUOTES:
                    self._quotes.popitem(last=False)
        return [known[doc.text] for doc in docs]

    def _read_quotes(self, docs: list[Doc]) -> list[Quote]:
        quotes = []
        for doc, (ids, states) in zip(docs, self._states("quote", docs), strict=True):
            quote = Quote(Wording.of(doc), [], {"quote_ids": ids, "quote": states})
            if self.index:
                quote.knowledge.extend(self.index.retrieve(doc, self.settings.sentences))
                blanks = [""] * (self.settings.sentences - len(quote.knowledge))
                read = self._states("memory", list(map(Doc, quote.knowledge + blanks)))
                ids, states = map(np.concatenate, zip(*read, strict=True))
                quote.inputs.update(memory_ids=ids, memory=states)
            quotes.append(quote)
        return quotes

    def _states(self, reader: str, docs: list[Doc]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each text's word ids and hidden states, padded to `quote_tokens`."""
        limit = self.settings.quote_tokens
        texts = self.vocabulary.spell([doc.words for doc in docs], limit)
        ids = texts.padded(np.arange(len(docs)), limit)
        states = [np.zeros((limit, 2 * self.settings.hidden), np.float32) for _ in docs]
        for rows, width in by_length(texts.lengths):
            short = ids[rows, :width]
            read = self.sessions[reader].run(ids=short, vectors=self.vectors.take(short, 0))[0]
            for row, found in zip(rows.tolist(), read, strict=True):
                states[row][:width] = found
        return list(zip(ids, states, strict=True))
