"""The networks and their word vectors, trained as one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding

from ..arrays import quantise, save_arrays
from ..network import Network
from ..text import Doc, Ragged, Vocabulary
from ..training import fit
from .network import Judge, Reader
from .settings import Settings


class Pairs(NamedTuple):
    """The network's inputs, for every row of training."""

    responses: Ragged
    quote_of: np.ndarray
    quotes: Ragged  # each different quote once
    sentences: Ragged  # each retrieved sentence once, after an empty one
    retrieved: Ragged  # the sentences of each quote
    cues: np.ndarray

    @classmethod
    def of(
        cls,
        vocabulary: Vocabulary,
        settings: Settings,
        responses: Sequence[Doc],
        quotes: Sequence[Doc],
        knowledge: dict[Doc, list[str]],
        cues: np.ndarray,
    ) -> Self:
        places = {quote: place for place, quote in enumerate(knowledge)}
        sentences = Vocabulary(sentence for found in knowledge.values() for sentence in found)
        return cls(
            vocabulary.spell([doc.words for doc in responses], settings.tokens),
            np.array([places[quote] for quote in quotes]),
            vocabulary.spell([doc.words for doc in knowledge], settings.quote_tokens),
            vocabulary.spell([Doc(text).words for text in sentences.words], settings.quote_tokens),
            sentences.encode(knowledge.values()),
            cues,
        )


class Words(nn.Module):
    """A word's vector: the starter's, plus a projection of its general vector.

    No word has weights of its own. Those learn what the n-grams already know, and blend worse.
    """

    def __init__(self, general: np.ndarray, start: np.ndarray) -> None:
        super().__init__()
        self.general, self.start = torch.from_numpy(general), torch.from_numpy(start)
        leading = torch.eye(general.shape[1], start.shape[1])  # the columns of most variance
        self.projection = nn.Parameter(leading * (0 if start.any() else 6))

    def forward(self, ids: Tensor) -> Tensor:
        return embedding(ids, self.start) + embedding(ids, self.general) @ self.projection


class Learner(nn.Module):
    def __init__(self, settings: Settings, words: Words, knowledge: bool) -> None:
        super().__init__()
        self.settings = settings
        self.words = words
        self.dropout = nn.Dropout(settings.dropout)
        self.networks = nn.ModuleDict()
        for name in ("quote", "memory") if knowledge else ("quote",):
            self.networks[name] = Reader(size=settings.size, hidden=settings.hidden)
        self.networks["judge"] = Judge(
            size=settings.size,
            hidden=settings.hidden,
            hops=settings.hops if knowledge else 0,
            connection=settings.connection,
            matching=settings.matching,
            dropout=settings.dropout,
        )

    def start_from(self, starter: Path) -> None:
        for name in ("quote", "judge"):
            self.networks[name].load_state_dict(Network.load(starter, name).state_dict(), False)

    def forward(self, pairs: Pairs, rows: np.ndarray) -> Tensor:
        quotes, quote_of = np.unique(pairs.quote_of[rows], return_inverse=True)
        quote_ids, quote = self._read("quote", pairs.quotes, quotes)
        memory_ids = memory = None
        if "memory" in self.networks:
            retrieved = pairs.retrieved.padded(quotes)
            sentences, places = np.unique(retrieved, return_inverse=True)
            memory_ids, memory = (
                values[places[quote_of]].flatten(1, 2)
                for values in self._read("memory", pairs.sentences, sentences)
            )
        ids = torch.from_numpy(pairs.responses.padded(rows))
        vectors, cues = self.dropout(self.words(ids)), torch.from_numpy(pairs.cues[rows])
        judge = self.networks["judge"]
        return judge(ids, vectors, quote_ids[quote_of], quote[quote_of], cues, memory_ids, memory)

    def _read(self, reader: str, texts: Ragged, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        ids = torch.from_numpy(texts.padded(rows))
        return ids, self.networks[reader](ids, self.dropout(self.words(ids)))

    def learn(self, pairs: Pairs, rows: np.ndarray, truth: np.ndarray, description: str) -> None:
        labels = torch.from_numpy(truth[rows])
        fit(
            self,
            lambda batch: cross_entropy(self(pairs, rows[batch]), labels[batch]),
            pairs.responses.lengths[rows],
            epochs=self.settings.epochs,
            rate=self.settings.rate,
            batch_size=int(np.clip(len(rows) // 80, 8, 64)),
            description=description,
        )

    @torch.no_grad()
    def logits(self, pairs: Pairs, rows: np.ndarray) -> np.ndarray:
        batches = np.array_split(rows, len(rows) // 128 + 1)
        return np.concatenate([self(pairs, batch).numpy() for batch in batches])

    @torch.no_grad()
    def save(self, folder: Path) -> None:
        codes, scales = quantise(self.words(torch.arange(len(self.words.start))).numpy())
        save_arrays(folder / "vectors.npz", codes=codes, scales=scales)
        for name, network in self.networks.items():
            assert isinstance(network, Network)
            network.save(folder, name)
