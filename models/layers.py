"""Layers that several networks share. Each ignores padding, and exports to plain ONNX."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .arrays import quantise


class WordTable(nn.Module):
    """Word vectors stored as bytes, a quarter of the size. Id 0 is the padding, and is zero."""

    codes: Tensor
    scales: Tensor

    def __init__(self, words: int, size: int) -> None:
        super().__init__()
        self.register_buffer("codes", torch.zeros(words, size, dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(words, 1))

    def fill(self, vectors: np.ndarray) -> None:
        codes, scales = quantise(vectors)
        self.codes, self.scales = torch.from_numpy(codes), torch.from_numpy(scales)
        self.scales[0] = 0

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.codes).float() * functional.embedding(
            ids, self.scales
        )


class BiLSTM(nn.Module):
    """Two one-way LSTMs over padded rows, which train much faster on a CPU than packed ones."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(inputs, hidden, batch_first=True)
        self.behind = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """(batch, length, 2 × hidden), with zeros at the padding."""
        if torch.onnx.is_in_onnx_export():
            biases = torch.cat([self._stacked("bias_ih"), self._stacked("bias_hh")], 1)
            weights = self._stacked("weight_ih"), self._stacked("weight_hh"), biases
            return _OnnxLstm.apply(vectors, *weights, mask.int().sum(1, dtype=torch.int32))  # type: ignore[return-value]
        batch, length = mask.shape
        steps = torch.arange(length)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - steps, steps)
        rows = mirrored + length * torch.arange(batch)[:, None]

        def reverse(sequences: Tensor) -> Tensor:
            return functional.embedding(rows, sequences.reshape(-1, sequences.shape[2]))

        behind = reverse(self.behind(reverse(vectors))[0])
        return torch.cat([self.ahead(vectors)[0], behind], 2) * mask[..., None]

    def _stacked(self, name: str) -> Tensor:
        """Both directions' parameter, with its gates in ONNX's order."""
        both = torch.stack([getattr(lstm, f"{name}_l0") for lstm in (self.ahead, self.behind)])
        entry, forget, cell, output = both.split(self.ahead.hidden_size, 1)
        return torch.cat([entry, output, forget, cell], 1)


class _OnnxLstm(torch.autograd.Function):
    """ONNX's own two-way LSTM knows each row's length, which spares 35 nodes of reversing."""

    @staticmethod
    def forward(_: Any, vectors: Tensor, inputs: Tensor, states: Tensor, *rest: Tensor) -> Tensor:
        return vectors.new_zeros(*vectors.shape[:2], 2 * states.shape[2])  # tracing needs a shape

    @staticmethod
    def symbolic(graph: Any, vectors: Any, inputs: Any, states: Any, *rest: Any) -> Any:
        steps = graph.op("Transpose", vectors, perm_i=[1, 0, 2])
        hidden = states.type().sizes()[2]
        read = graph.op(
            "LSTM", steps, inputs, states, *rest, direction_s="bidirectional", hidden_size_i=hidden
        )
        shape = graph.op("Constant", value_t=torch.tensor([0, 0, -1]))
        return graph.op("Reshape", graph.op("Transpose", read, perm_i=[2, 0, 1, 3]), shape)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Over the last axis."""
    return (scores + (mask.float() - 1) * 1e4).softmax(-1)


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    """Over the tokens, of values above -10. A row without tokens gives zeros."""
    weights = mask.float()[..., None]
    return (states + (weights - 1) * 20).amax(1) * weights[:, 0]


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    weights = mask.float()[:, None]
    return (weights @ states)[:, 0] / weights.sum(2).clamp(min=1)
