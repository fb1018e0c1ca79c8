"""Training the semantic model."""

from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..arrays import unit
from ..layers import masked_mean
from ..text import Vocabulary
from ..training import fit, seed_torch
from ..vectors import Vectors
from .network import Labtm
from .settings import Settings

MIN_STEPS, MAX_EPOCHS = 500, 25  # few rows are gone through more often


class Start(NamedTuple):
    """What another category model has learned of words, and of reading them."""

    vectors: Tensor
    lstm: dict[str, Tensor]

    @classmethod
    def of(cls, folder: Path, vocabulary: Vocabulary, settings: Settings) -> Self | None:
        """None if that model has other sizes."""
        network = Labtm.load(folder, "labtm")
        if any(network.arguments[name] != getattr(settings, name) for name in ("size", "hidden")):
            return None
        known = Vocabulary.load(folder / "words.json")
        spelled = known.spell([[word] for word in vocabulary.words], limit=4)
        ids = torch.from_numpy(spelled.padded(np.arange(len(vocabulary))))
        return cls(masked_mean(network.table(ids), ids > 0), network.lstm.state_dict())


class Words(nn.Module):
    """A word's vector while training: its fixed features, projected, plus a part of its own.

    The projection carries what is learned over to words that no labelled row has.
    """

    def __init__(self, features: np.ndarray, settings: Settings, start: Start | None) -> None:
        super().__init__()
        self.features = torch.from_numpy(features.astype(np.float32))
        self.project: nn.Module = nn.Linear(features.shape[1], settings.size, bias=False)
        if settings.vectors == "corpus":
            self.project = nn.Identity()
        self.own = nn.Embedding(len(features), settings.size, sparse=True)
        nn.init.zeros_(self.own.weight)
        self.scale = settings.own
        if start:
            self.own.weight.data += start.vectors / self.scale
            for weight in self.project.parameters():
                nn.init.zeros_(weight)

    def forward(self, ids: Tensor) -> Tensor:
        # A batch repeats its words, so each is worked out once.
        words, places = ids.unique(return_inverse=True)
        vectors = self.project(self.features[words]) + self.scale * self.own(words)
        return functional.embedding(places, vectors)


def word_features(vocabulary: Vocabulary, vectors: Vectors, settings: Settings) -> np.ndarray:
    words = vectors.of(vocabulary.words)
    if settings.vectors == "corpus":
        return words
    spelled = vectors.vocabulary.encode(vocabulary.words).padded(np.arange(len(vocabulary)), 4)
    characters = unit(reduce(np.add, (vectors.matrix[column] for column in spelled.T)))
    return 3 * np.hstack([words, characters])


def fit_network(
    inputs: dict[str, Any],
    truth: np.ndarray,
    rows: np.ndarray,
    features: np.ndarray,
    concepts: int,
    settings: Settings,
    seed: int,
    start: Start | None,
) -> Labtm:
    """Learns from `rows` of the inputs."""
    seed_torch(seed)
    network = Labtm(
        words=len(features),
        concepts=concepts,
        classes=int(truth.max()) + 1,
        size=settings.size,
        hidden=settings.hidden,
        shortcut=settings.shortcut,
    )
    words = Words(features, settings, start)
    if start:
        network.lstm.load_state_dict(start.lstm)

    def loss(batch: np.ndarray) -> Tensor:
        batch = rows[batch]
        ids = torch.from_numpy(inputs["ids"].padded(batch))
        linked = torch.from_numpy(inputs["concepts"][batch]) if concepts else None
        kept = torch.rand(*ids.shape, 1) >= settings.word_dropout
        channels = functional.dropout(torch.ones(len(ids), 1, settings.size), settings.dropout)
        logits = network.classify(words(ids) * kept * channels, ids > 0, linked, settings.dropout)
        return functional.cross_entropy(logits, torch.from_numpy(truth[batch]))

    epochs = max(settings.epochs, min(MIN_STEPS * 64 // len(rows), MAX_EPOCHS))
    both = nn.ModuleList([network, words])
    fit(both, loss, inputs["ids"].lengths[rows], epochs=epochs, rate=settings.rate)
    with torch.no_grad():
        network.table.fill((1 - settings.word_dropout) * words(torch.arange(len(features))).numpy())
    return network
