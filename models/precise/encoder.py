"""Serving the encoder, for the messages that the fast model is unsure of."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct
from tokenizers import Tokenizer

from ..arrays import load_json
from ..runtime import Session, softmax
from ..text import Doc, Ragged

GATE = "encoder-gate.json"
TOKENIZER = "encoder-tokenizer.json"
CHARACTER_LIMIT = 4000  # far past the token limit, and spares the tokenizer a whole article
QUOTE_LIMIT = 64  # Chinese characters. The rest of a post would double the cost of each reply


class Gate(Struct):
    threshold: float  # the fast model answers alone from this probability up
    encoder_weight: float  # below it, the two models' logits are summed with these weights
    fast_weight: float

    def blend(self, logits: np.ndarray, fast: np.ndarray) -> np.ndarray:
        return softmax(self.encoder_weight * logits + self.fast_weight * logits_of(fast))


class Encoder:
    def __init__(self, folder: Path) -> None:
        self.gate = load_json(folder / GATE, Gate)
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._session = Session(folder, "encoder", threads=0)

    @classmethod
    def open(cls, folder: Path) -> Self | None:
        return cls(folder) if (folder / GATE).exists() else None

    def logits(self, docs: Sequence[Doc], quotes: Sequence[Doc] = ()) -> np.ndarray:
        ids, split = tokenise(self._tokenizer, docs, quotes)
        return self._session.map(ids, split=split)

    def revise(
        self, probabilities: np.ndarray, docs: Sequence[Doc], quotes: Sequence[Doc] = ()
    ) -> list[int]:
        """Replaces the unsure rows of `probabilities`, and says which they were."""
        rows = np.flatnonzero(probabilities.max(1) < self.gate.threshold).tolist()
        if rows:
            logits = self.logits([docs[r] for r in rows], quotes and [quotes[r] for r in rows])
            probabilities[rows] = self.gate.blend(logits, probabilities[rows])
        return rows


def tokenise(
    tokenizer: Tokenizer, docs: Sequence[Doc], quotes: Sequence[Doc]
) -> tuple[Ragged, np.ndarray]:
    """Token ids plus one, to leave 0 for padding; and where each row's second text starts."""
    texts = [doc.text[:CHARACTER_LIMIT] for doc in docs]
    pairs = [(_opening(quote.text), text) for quote, text in zip(quotes, texts, strict=False)]
    encodings = tokenizer.encode_batch(pairs or texts)
    ids = Ragged.of([encoding.ids for encoding in encodings])
    split = np.array([encoding.type_ids.count(0) for encoding in encodings])
    return Ragged(ids.values + 1, ids.bounds), split


def _opening(quote: str) -> str:
    return quote[: QUOTE_LIMIT * (4 if quote[:QUOTE_LIMIT].isascii() else 1)]


def logits_of(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities + 1e-6)
