"""LABTM's semantic model: a BiLSTM with self-attention, and the concepts that agree with it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..layers import BiLSTM, WordTable, masked_max, masked_mean, masked_softmax
from ..network import Network, example_ids
from .concepts import PER_MESSAGE

D_A, D_B = 70, 35


class Knowledge(nn.Module):
    def __init__(self, concepts: int, size: int, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(concepts, size, padding_idx=0)
        self.w1_concept, self.w1_text = nn.Linear(size, D_A), nn.Linear(width, D_A, bias=False)
        self.attention = nn.Linear(D_A, 1, bias=False)
        self.project = nn.Sequential(nn.Linear(size, D_B), nn.Tanh(), nn.Linear(D_B, width))

    def forward(self, concepts: Tensor, q: Tensor) -> Tensor:
        c, mask = self.table(concepts), concepts > 0
        joined = self.w1_concept(c) + self.w1_text(q)[:, None]
        attention = masked_softmax(self.attention(joined.tanh())[..., 0], mask)  # λ, eq. 8
        eta = self.project(c)  # eq. 9
        cosine = functional.normalize(eta, dim=2) @ functional.normalize(q, dim=1)[..., None]
        weights = attention * cosine[..., 0].relu() * mask.float()  # eq. 10: none below zero
        return (weights[:, None] @ eta)[:, 0]


class Labtm(Network):
    def __init__(
        self, *, words: int, concepts: int, classes: int, size: int, hidden: int, shortcut: bool
    ) -> None:
        super().__init__(
            words=words,
            concepts=concepts,
            classes=classes,
            size=size,
            hidden=hidden,
            shortcut=shortcut,
        )
        self.table = WordTable(words, size)
        self.lstm = BiLSTM(size, hidden)
        self.knowledge = Knowledge(concepts, size, 2 * hidden) if concepts else None
        self.output = nn.Linear(2 * hidden * (2 if concepts else 1) + size * shortcut, classes)

    def forward(self, ids: Tensor, concepts: Tensor | None = None) -> Tensor:
        return self.classify(self.table(ids), ids > 0, concepts)

    def classify(
        self, vectors: Tensor, mask: Tensor, concepts: Tensor | None, dropout: float = 0
    ) -> Tensor:
        h = self.lstm(vectors, mask)  # eq. 1-3
        scores = h @ h.transpose(1, 2) * (2 * self.arguments["hidden"]) ** -0.5
        q = masked_max(masked_softmax(scores, mask[:, None]) @ h, mask)  # eq. 4
        parts = [q]
        if self.knowledge:
            parts.append(self.knowledge(concepts, q))
        if self.arguments["shortcut"]:
            parts.append(masked_mean(vectors, mask))
        return self.output(
            functional.dropout(torch.cat(parts, 1), dropout, self.training)
        )  # eq. 11

    def example(self, batch: int, length: int) -> dict[str, Tensor]:
        inputs = {"ids": example_ids(self.arguments["words"], batch, length)}
        if self.knowledge:
            inputs["concepts"] = example_ids(self.arguments["concepts"], batch, PER_MESSAGE)
        return inputs
