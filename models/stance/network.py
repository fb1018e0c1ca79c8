"""The paper's networks: BiLSTM-hybrid for the quote and response, and a deep memory network."""

from typing import Any

import torch
from torch import Tensor, nn

from ..layers import BiLSTM, masked_max, masked_softmax
from ..network import Network, example_ids
from .settings import LABELS
from .wording import CUES


class Reader(Network):
    """Hidden states of a quote, or of a sentence of knowledge. It runs once for all responses."""

    outputs = ("states",)

    def __init__(self, *, size: int, hidden: int) -> None:
        super().__init__(size=size, hidden=hidden)
        self.lstm = BiLSTM(size, hidden)

    def forward(self, ids: Tensor, vectors: Tensor) -> Tensor:
        return self.lstm(vectors, ids > 0)

    def example(self, batch: int, length: int) -> dict[str, Tensor]:
        vectors = torch.randn(batch, length, self.arguments["size"])
        return {"ids": example_ids(9, batch, length), "vectors": vectors}


class MemoryNetwork(nn.Module):
    """Equations 1 to 4."""

    def __init__(self, pair: int, width: int, hops: int, connection: str) -> None:
        super().__init__()
        self.hops = hops
        self.trans = nn.Linear(pair, width)
        layers = hops if connection == "stack" else 1
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))

    def forward(self, pair: Tensor, memory: Tensor, mask: Tensor) -> Tensor:
        z = self.trans(pair).tanh()  # (1)
        for hop in range(self.hops):
            key = self.layers[hop % len(self.layers)](z).tanh()  # (3)
            alpha = masked_softmax((memory @ key[..., None])[..., 0].tanh(), mask)  # (2)
            z = _weighted(alpha, memory)  # (4); zero where nothing was retrieved
        return z


class Judge(Network):
    """Reads the response, joins it with the quote's states into P, and classifies on P and Z."""

    def __init__(
        self, *, size: int, hidden: int, hops: int, connection: Any, matching: bool, dropout: float
    ) -> None:
        super().__init__(
            size=size,
            hidden=hidden,
            hops=hops,
            connection=connection,
            matching=matching,
            dropout=dropout,
        )
        width = 2 * hidden
        self.lstm = BiLSTM(size, hidden)
        self.quote_attention = nn.Linear(width, 1, bias=False)
        self.response_attention = nn.Linear(width, 1, bias=False)
        self.cross = nn.Linear(width, width, bias=False)
        self.matching = Matching(size, hidden) if matching else None
        pair = (5 if matching else 4) * width + (hidden if matching else 0)
        self.from_pair = nn.Linear(pair, width)
        self.from_cues = nn.Linear(CUES, width, bias=False)
        self.memory = MemoryNetwork(pair, width, hops, connection) if hops else None
        self.from_memory = nn.Linear(width, width, bias=False) if hops else None
        self.classify = nn.Linear(width, len(LABELS))
        self.dropout = nn.Dropout(dropout)

    def forward(
        self,
        ids: Tensor,
        vectors: Tensor,
        quote_ids: Tensor,
        quote: Tensor,
        cues: Tensor,
        memory_ids: Tensor | None = None,
        memory: Tensor | None = None,
    ) -> Tensor:
        mask, quote_mask = ids > 0, quote_ids > 0
        q = _weighted(masked_softmax(self.quote_attention(quote)[..., 0], quote_mask), quote)
        if self.matching:
            vectors = self.matching.condition(vectors, q)
        response = self.lstm(vectors, mask)
        r = _weighted(masked_softmax(self.response_attention(response)[..., 0], mask), response)

        affinity = self.cross(response) @ quote.transpose(1, 2)
        same = (ids[:, :, None] == quote_ids[:, None]).float() * mask[..., None]
        if self.matching:
            affinity = affinity + 3 * same
        toward_quote = masked_softmax(affinity, quote_mask[:, None])
        toward_response = masked_softmax(affinity.transpose(1, 2), mask[:, None])
        aligned = toward_response @ response  # what the response says of each word of the quote
        parts = [
            q,
            r,
            _weighted(_weighted(_even(mask), toward_quote), quote),
            _weighted(_even(quote_mask), aligned),
        ]
        if self.matching:
            parts += [masked_max(response, mask), self.matching(quote, aligned, same, quote_mask)]
        pair = self.dropout(torch.cat(parts, 1))

        joined = self.from_pair(pair) + self.from_cues(cues * float(bool(self.matching)))
        if self.memory and self.from_memory and memory_ids is not None:
            joined = joined + self.from_memory(self.memory(pair, memory, memory_ids > 0))
        return self.classify(joined.relu())

    def example(self, batch: int, length: int) -> dict[str, Tensor]:
        width = 2 * self.arguments["hidden"]
        inputs = {
            "ids": example_ids(9, batch, length),
            "vectors": torch.randn(batch, length, self.arguments["size"]),
            "quote_ids": example_ids(9, batch, length + 1),
            "quote": torch.randn(batch, length + 1, width) / 4,
            "cues": torch.rand(batch, CUES),
        }
        if self.memory:
            inputs["memory_ids"] = example_ids(9, batch, length + 2)
            inputs["memory"] = torch.randn(batch, length + 2, width) / 4
        return inputs


class Matching(nn.Module):
    """Our additions: the response is read in the light of the quote, and compared word by word."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * hidden, size)
        self.compare = nn.Linear(4 * hidden + 1, hidden)

    def condition(self, vectors: Tensor, q: Tensor) -> Tensor:
        return vectors * (1 + self.gate(q).tanh()[:, None])

    def forward(self, quote: Tensor, aligned: Tensor, same: Tensor, mask: Tensor) -> Tensor:
        differences = torch.cat([quote - aligned, quote * aligned, same.amax(1)[..., None]], 2)
        return masked_max(self.compare(differences).relu(), mask)


def _weighted(weights: Tensor, states: Tensor) -> Tensor:
    return (weights[:, None] @ states)[:, 0]


def _even(mask: Tensor) -> Tensor:
    return mask.float() / mask.float().sum(1, keepdim=True).clamp(min=1)
